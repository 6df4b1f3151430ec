//! Generative topographic maps of trees.

mod smooth;

use serde::{Deserialize, Serialize};
use xifold_core::Control;
use xifold_structures::Structures;

use self::smooth::Smooth;
use crate::error::require;
use crate::{Em, Kind, Model, ModelError, Report, Result, Settings};

/// A topographic map of trees (GTM-SD): a bottom-up model whose states lie on a square grid over
/// [−1, 1]², and whose emissions vary smoothly across it. Like subtrees land close together.
///
/// ```
/// use xifold_core::Control;
/// use xifold_generative::{Em, Map};
/// use xifold_structures::Forest;
///
/// let children = |&size: &u32| (0..size).map(Some).collect::<Vec<_>>();
/// let trees = Forest::from_roots([2, 3], |size| size.to_string(), children)?.into();
/// let (map, _) = Map::fit(4, &Em::default(), &trees, &Control::default())?;
/// let points = map.project(&trees, &Control::default())?;
/// assert_eq!(points.len(), 12);
/// assert_eq!(points[3], points[10]); // The first tree is a subtree of the second.
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Model")]
pub struct Map(Model);

impl TryFrom<Model> for Map {
    type Error = ModelError;

    fn try_from(model: Model) -> Result<Self> {
        let (kind, states) = (model.0.kind, model.0.states);
        if kind != Kind::BottomUp || states < 4 || states.isqrt().pow(2) != states {
            return Err(ModelError::Invalid("a map is a bottom-up model on a square grid"));
        }
        Ok(Self(model))
    }
}

/// The points of a square grid over [−1, 1]², row after row.
fn grid_points(side: usize) -> Vec<[f64; 2]> {
    let place = |at: usize| 2.0 * at as f64 / (side - 1) as f64 - 1.0;
    (0..side * side).map(|at| [place(at % side), place(at / side)]).collect()
}

impl Map {
    /// Fails unless a map can have `grid` points a side.
    pub fn check(grid: usize) -> Result<()> {
        require((2..=64).contains(&grid), "grid", "from 2 to 64", grid)
    }

    /// Fits a map of `grid` × `grid` states. A step takes time O(grid⁴) for each distinct subtree.
    pub fn fit(
        grid: usize,
        em: &Em,
        data: &Structures,
        control: &Control,
    ) -> Result<(Self, Report)> {
        Self::check(grid)?;
        if !matches!(data, Structures::Trees(_)) {
            let (model, found) = ("a topographic map", data.kind());
            return Err(ModelError::WrongData { model, needs: "trees", found });
        }
        let settings = Settings { em: *em, ..Settings::new(Kind::BottomUp, grid * grid) };
        settings.admit(data, control)?;
        let start = |random: &mut _| {
            let smooth = Smooth::random(grid, data.labels(), em.smoothing, random);
            Ok((settings.random_start(data, smooth.emissions(), random), smooth))
        };
        em.best(data, start, control).map(|(model, report)| (Self(model), report))
    }

    /// The number of points along a side.
    pub fn grid(&self) -> usize {
        self.0.0.states.isqrt()
    }

    /// The model, whose states are the grid's points row after row.
    pub fn model(&self) -> &Model {
        &self.0
    }

    /// The place of every node: the mean of the grid's points under its state given its subtree.
    pub fn project(&self, data: &Structures, control: &Control) -> Result<Vec<[f64; 2]>> {
        let grid = grid_points(self.grid());
        self.0.filter(data, control, |plan, scratch| {
            let mean = |row| {
                let weighted = scratch.beliefs.row(row).iter().zip(&grid);
                weighted.fold([0.0; 2], |[x, y], (p, at)| [x + p * at[0], y + p * at[1]])
            };
            let rows: Vec<_> = (0..plan.nodes.len()).map(mean).collect();
            let nodes = plan.items.iter().map(|&item| data.nodes(item).len()).sum();
            (0..nodes).map(|at| rows[plan.row(at)]).collect()
        })
    }
}
