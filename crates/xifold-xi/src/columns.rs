use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// A list of child positions, as a node of the tree of all routes in some [`Columns`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Route(u32);

impl Route {
    /// The route from a node to itself.
    pub const EMPTY: Self = Self(0);

    /// The route's number, below [`Columns::routes`]. A route comes after its prefixes.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The push map of one child position: it moves column `from[i]` to column `to[i]`, and drops the
/// columns that it does not list.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Push {
    /// The columns whose route starts with the position.
    pub to: Vec<u32>,
    /// The same columns with that first step removed.
    pub from: Vec<u32>,
}

/// The (route, feature) pairs that occur in some data: the columns of its Ξ.
///
/// ```
/// use xifold_core::Control;
/// use xifold_structures::Sequences;
/// use xifold_xi::{Route, Xi};
///
/// let data = Sequences::from_strings(["ab"])?.into();
/// let columns = Xi::new(&data, None, &Control::default())?.into_columns();
/// // "a" is seen from itself and from one step on, "b" only from itself.
/// assert_eq!(columns.len(), 3);
/// let one_back = columns.extended(Route::EMPTY, 0).unwrap();
/// assert_eq!(columns.pushes()[0].to, [columns.find(one_back, 0).unwrap()]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored")]
pub struct Columns {
    /// The prefix and last position of every route but the empty one.
    steps: Vec<(Route, u32)>,
    columns: Vec<(Route, u32)>,
    #[serde(skip)]
    route_index: FxHashMap<(Route, u32), Route>,
    #[serde(skip)]
    column_index: FxHashMap<(Route, u32), u32>,
}

#[derive(Deserialize)]
struct Stored {
    steps: Vec<(Route, u32)>,
    columns: Vec<(Route, u32)>,
}

impl TryFrom<Stored> for Columns {
    type Error = &'static str;

    fn try_from(stored: Stored) -> Result<Self, Self::Error> {
        let mut columns = Self::default();
        for (before, (prefix, position)) in stored.steps.into_iter().enumerate() {
            if prefix.index() > before
                || columns.intern_route(prefix, position).index() != before + 1
            {
                return Err("the routes do not form a tree");
            }
        }
        for (column, (route, feature)) in stored.columns.into_iter().enumerate() {
            if route.index() >= columns.routes()
                || columns.intern(route, feature) as usize != column
            {
                return Err("a column is repeated or has no route");
            }
        }
        Ok(columns)
    }
}

impl Columns {
    pub(crate) fn intern_route(&mut self, prefix: Route, position: u32) -> Route {
        *self.route_index.entry((prefix, position)).or_insert_with(|| {
            self.steps.push((prefix, position));
            Route(self.steps.len() as u32)
        })
    }

    pub(crate) fn intern(&mut self, route: Route, feature: u32) -> u32 {
        *self.column_index.entry((route, feature)).or_insert_with(|| {
            self.columns.push((route, feature));
            self.columns.len() as u32 - 1
        })
    }

    /// The number of columns.
    pub fn len(&self) -> usize {
        self.columns.len()
    }

    /// Whether there are no columns.
    pub fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    /// The route and feature of each column.
    pub fn keys(&self) -> &[(Route, u32)] {
        &self.columns
    }

    /// The column of `feature` at the end of `route`, if it occurs.
    #[inline]
    pub fn find(&self, route: Route, feature: u32) -> Option<u32> {
        self.column_index.get(&(route, feature)).copied()
    }

    /// The number of routes, the empty one included.
    pub fn routes(&self) -> usize {
        self.steps.len() + 1
    }

    /// `route` followed by `position`, if that occurs.
    #[inline]
    pub fn extended(&self, route: Route, position: u32) -> Option<Route> {
        self.route_index.get(&(route, position)).copied()
    }

    /// Every route but the empty one, in order, with its prefix and its last position.
    pub fn steps(&self) -> impl Iterator<Item = (Route, Route, u32)> + '_ {
        (1..).zip(&self.steps).map(|(route, &(prefix, position))| (Route(route), prefix, position))
    }

    /// The length of each column's route.
    pub fn depths(&self) -> Vec<u32> {
        let mut of_route = vec![0];
        self.steps().for_each(|(_, prefix, _)| of_route.push(of_route[prefix.index()] + 1));
        self.columns.iter().map(|(route, _)| of_route[route.index()]).collect()
    }

    /// For each length of route in turn, its columns.
    pub fn levels(&self) -> Vec<Vec<u32>> {
        let depths = self.depths();
        let mut levels = vec![Vec::new(); depths.iter().max().map_or(0, |&last| last as usize + 1)];
        (0..).zip(depths).for_each(|(column, depth)| levels[depth as usize].push(column));
        levels
    }

    /// The number of child positions.
    pub fn positions(&self) -> usize {
        self.steps.iter().map(|step| step.1 as usize + 1).max().unwrap_or(0)
    }

    /// The push map of each child position. Takes time linear in the columns.
    pub fn pushes(&self) -> Vec<Push> {
        // Each route's first position, and the rest of it.
        let mut splits: Vec<Option<(u32, Route)>> = vec![None];
        for (_, prefix, position) in self.steps() {
            splits.push(match prefix {
                Route::EMPTY => Some((position, Route::EMPTY)),
                _ => splits[prefix.index()]
                    .and_then(|(first, rest)| Some((first, self.extended(rest, position)?))),
            });
        }
        let mut pushes = vec![Push::default(); self.positions()];
        for (column, &(route, feature)) in (0..).zip(&self.columns) {
            if let Some((first, rest)) = splits[route.index()]
                && let Some(from) = self.find(rest, feature)
            {
                pushes[first as usize].to.push(column);
                pushes[first as usize].from.push(from);
            }
        }
        pushes
    }
}
