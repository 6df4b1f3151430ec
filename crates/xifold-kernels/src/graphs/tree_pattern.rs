use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use xifold_core::{Bytes, Control};

use super::colours::Level;
use super::{graphs, matchings, symbols};
use crate::error::{require, within};
use crate::kernel::per_item;
use crate::lists::Lists;
use crate::trees::{Number, Wide};
use crate::{Batch, Index, Kernel, KernelError, Result};

/// The distinct colours of rows, and of columns, that are compared in one table.
const ROW_COLOURS: usize = 512;
const COLUMN_COLOURS: usize = 4096;
/// The most steps that the matchings of one pair of nodes may take.
const MOST_WORK: f64 = (1 << 24) as f64;
/// Self-values above this are scaled.
const LARGE: f64 = 1e200;

/// The tree-pattern kernel of Ramon and Gärtner, weighted by size as by Mahé and Vert: pairs of equal
/// trees that can be walked in both graphs, in which siblings are distinct nodes.
///
/// k = λ^−depth Σ Δ_depth(u, v) over pairs of nodes with the same label, where Δ₁ = λ and
/// Δₙ = λ Σ Π Δₙ₋₁(u′, v′), summed over the matchings of at least one pair of neighbours behind
/// equally labelled edges. Each matching counts once. Nodes that unfold alike are compared once, so a
/// row of molecules costs far less than its pairs of atoms. Matchings take time exponential in the
/// number of neighbours that share a label but unfold differently; too many are refused.
#[derive(Debug, Clone, Copy)]
pub struct TreePattern {
    depth: usize,
    lambda: f64,
    shallow: bool,
    edge_labels: bool,
}

impl TreePattern {
    /// Patterns of `depth` levels, the root's included, from 1 to 20, with weight `lambda` per node.
    pub fn new(depth: usize, lambda: f64) -> Result<Self> {
        let lambda =
            require("lambda", lambda, (1e-6..=1.0).contains(&lambda), "from 0.000001 to 1")?;
        Ok(Self {
            depth: within("depth", depth, 1..=20)?,
            lambda,
            shallow: false,
            edge_labels: true,
        })
    }

    /// Whether a branch may end above the full depth, which adds the empty matching and drops the
    /// factor λ^−depth. By default it may not, so an isolated node has no pattern.
    #[must_use]
    pub fn shallow(self, shallow: bool) -> Self {
        Self { shallow, ..self }
    }

    /// Whether edge labels count, as they do by default.
    #[must_use]
    pub fn edge_labels(self, edge_labels: bool) -> Self {
        Self { edge_labels, ..self }
    }
}

/// Some colours of one level, in the order of their labels.
#[derive(Default)]
struct Layer {
    labels: Vec<u32>,
    /// For each colour, its children by their edge and label, as lists in `children`.
    groups: Lists<(u64, u32)>,
    /// Places in the layer below, each with how often it occurs.
    children: Lists<(u32, u32)>,
}

/// The colours of some graphs.
struct Patterns {
    /// From the roots down.
    layers: Vec<Layer>,
    /// For each graph, places in the first layer with their counts.
    roots: Lists<(u32, u32)>,
}

fn counted(sorted: &[u32]) -> impl Iterator<Item = (u32, u32)> {
    sorted.chunk_by(u32::eq).map(|same| (same[0], same.len() as u32))
}

impl Patterns {
    fn new<'a>(levels: &[Level], graphs: impl Iterator<Item = &'a [(u32, u32)]> + Clone) -> Self {
        let arrange = |level: &Level, colours: FxHashSet<u32>| {
            let mut colours = Vec::from_iter(colours);
            colours.sort_unstable_by_key(|&colour| (level.label(colour), colour));
            let places: FxHashMap<_, _> = colours.iter().copied().zip(0_u32..).collect();
            (colours, places)
        };
        let top = levels.len() - 1;
        let (mut colours, places) =
            arrange(&levels[top], graphs.clone().flatten().map(|it| it.0).collect());
        let roots = graphs.map(|own| own.iter().map(|it| (places[&it.0], it.1))).collect();
        let (mut layers, mut children) = (Vec::new(), Vec::new());
        for (at, level) in levels.iter().enumerate().rev() {
            let below = &levels[at.saturating_sub(1)];
            let (next, places) = arrange(
                below,
                colours.iter().flat_map(|&it| level.children(it)).map(|it| it[1]).collect(),
            );
            let mut layer = Layer::default();
            for colour in std::mem::replace(&mut colours, next) {
                let key = |edge, child| u64::from(edge) << 32 | u64::from(below.label(child));
                children.clear();
                children.extend(
                    level.children(colour).iter().map(|it| (key(it[0], it[1]), places[&it[1]])),
                );
                children.sort_unstable();
                layer.labels.push(level.label(colour));
                layer.groups.push(children.chunk_by(|a, b| a.0 == b.0).map(|group| {
                    layer
                        .children
                        .push(group.chunk_by(|a, b| a == b).map(|it| (it[0].1, it.len() as u32)));
                    (group[0].0, layer.children.len() as u32 - 1)
                }));
            }
            layers.push(layer);
        }
        Self { layers, roots }
    }

    /// The steps that the costliest group takes against itself.
    fn work(&self) -> f64 {
        let groups = self.layers.iter().flat_map(|layer| layer.children.iter());
        let members = |group: &[(u32, u32)]| group.iter().map(|it| f64::from(it.1)).sum::<f64>();
        groups.map(|it| matchings::subsets(it) * members(it) * it.len() as f64).fold(0.0, f64::max)
    }
}

/// Δ of each colour of one layer against those of another that have its label.
struct Table<N> {
    firsts: Vec<usize>,
    values: Lists<N>,
}

impl<N: Copy> Table<N> {
    #[inline]
    fn get(&self, row: u32, column: u32) -> N {
        self.values.get(row as usize)[column as usize - self.firsts[row as usize]]
    }
}

struct Indexed {
    kernel: TreePattern,
    levels: Vec<Level>,
    /// Each item's colours at the last level, with their counts.
    items: Lists<(u32, u32)>,
    tiles: Vec<(Range<usize>, Patterns)>,
    /// Each item's scaled own value and its scale.
    own: Vec<(f64, i64)>,
    control: Control,
}

impl Kernel for TreePattern {
    fn index(&self, batch: &Batch) -> Result<Arc<dyn Index>> {
        let (graphs, control) = (graphs("tree_pattern", batch, self.edge_labels)?, batch.control());
        let labels = symbols("tree_pattern", &graphs)?;
        let levels =
            Level::up_to(self.depth - 1, (&graphs, labels), |it| graphs.links(it), control)?;
        let mut items = Lists::default();
        for item in 0..graphs.len() {
            let mut colours = levels[self.depth - 1].of_node[graphs.nodes(item)].to_vec();
            colours.sort_unstable();
            items.push(counted(&colours));
        }
        let largest = items.iter().map(<[_]>::len).max().unwrap_or(0);
        let cells = (largest + ROW_COLOURS) as f64 * (largest + COLUMN_COLOURS) as f64;
        control.reserve("comparing the largest graphs", Bytes::of::<[f64; 2]>(cells))?;
        let too_large = Level::tree_sizes(&levels).iter().any(|&size| size > 1e15);
        let (tiles, own, control) = (Vec::new(), Vec::new(), control.silent());
        let mut index = Indexed { kernel: *self, levels, items, tiles, own, control };
        let alone = |item| index.patterns(&[item]);
        if too_large
            || per_item(graphs.len(), |item| alone(item).work()).iter().any(|&it| it > MOST_WORK)
        {
            return Err(KernelError::TooDense);
        }
        let own = per_item(graphs.len(), |item| {
            let patterns = alone(item);
            match index.compare::<f64>(&patterns, &patterns)[0] {
                own if own < LARGE => (own, 0),
                _ => {
                    let own: Wide = index.compare(&patterns, &patterns)[0];
                    (own.reduced(2 * own.half_steps()), own.half_steps())
                }
            }
        });
        let columns: Vec<_> = (0..batch.columns()).collect();
        let runs = index.runs(&columns, COLUMN_COLOURS).into_iter();
        index.tiles = runs.map(|run| (run.clone(), index.patterns(&columns[run]))).collect();
        Ok(Arc::new(Indexed { own, ..index }))
    }
}

impl Indexed {
    fn patterns(&self, items: &[usize]) -> Patterns {
        Patterns::new(&self.levels, items.iter().map(|&item| self.items.get(item)))
    }

    /// Cuts `items` into runs that end once they have so many distinct colours.
    fn runs(&self, items: &[usize], colours: usize) -> Vec<Range<usize>> {
        let (mut runs, mut start, mut seen) = (Vec::new(), 0, FxHashSet::default());
        for (end, &item) in (1..).zip(items) {
            seen.extend(self.items.get(item).iter().map(|it| it.0));
            if seen.len() >= colours || end == items.len() {
                runs.push(std::mem::replace(&mut start, end)..end);
                seen.clear();
            }
        }
        runs
    }

    /// The value of each graph of `rows` against each of `columns`.
    fn compare<N: Number>(&self, rows: &Patterns, columns: &Patterns) -> Vec<N> {
        let TreePattern { lambda, shallow, depth, .. } = self.kernel;
        let (zero, mut scratch) = (N::of(0.0), Vec::new());
        let mut below = Table { firsts: Vec::new(), values: Lists::default() };
        for (level, (ours, theirs)) in rows.layers.iter().zip(&columns.layers).rev().enumerate() {
            let empty = N::of(f64::from(shallow || level == 0));
            let mut table = Table { firsts: Vec::new(), values: Lists::default() };
            for (groups, label) in ours.groups.iter().zip(&ours.labels) {
                if self.control.check().is_err() {
                    return vec![zero; rows.roots.len() * columns.roots.len()];
                }
                let first = theirs.labels.partition_point(|it| it < label);
                table.firsts.push(first);
                table.values.push((first..theirs.labels.partition_point(|it| it <= label)).map(
                    |column| {
                        let (mut others, mut total) = (theirs.groups.get(column), zero);
                        for &(key, group) in groups {
                            others = &others[others.iter().take_while(|it| it.0 < key).count()..];
                            let Some(other) = others.first().filter(|it| it.0 == key) else {
                                continue;
                            };
                            let (one, other) = (
                                ours.children.get(group as usize),
                                theirs.children.get(other.1 as usize),
                            );
                            let sum =
                                matchings::sum(one, other, |a, b| below.get(a, b), &mut scratch);
                            total = total + sum + total * sum;
                        }
                        (empty + total) * N::of(lambda)
                    },
                ));
            }
            below = table;
        }
        let factor =
            (0..depth).filter(|_| !shallow).fold(N::of(1.0), |it, _| it * N::of(1.0 / lambda));
        let (mut values, mut sums) = (Vec::new(), vec![zero; columns.layers[0].labels.len()]);
        for roots in rows.roots.iter() {
            sums.fill(zero);
            for &(root, count) in roots {
                let pairs = sums[below.firsts[root as usize]..]
                    .iter_mut()
                    .zip(below.values.get(root as usize));
                pairs.for_each(|(sum, &delta)| *sum = *sum + delta * N::of(count.into()));
            }
            let add = |sum: N, it: &(u32, u32)| sum + sums[it.0 as usize] * N::of(it.1.into());
            values.extend(columns.roots.iter().map(|roots| roots.iter().fold(zero, add) * factor));
        }
        values
    }
}

impl Index for Indexed {
    fn fill(&self, rows: &[usize], width: usize, out: &mut [f64]) {
        let scale = |item: usize| self.own[item].1;
        for run in self.runs(rows, ROW_COLOURS) {
            let (out, rows) = (&mut out[run.start * width..], &rows[run]);
            let patterns = self.patterns(rows);
            for (columns, tile) in self.tiles.iter().take_while(|tile| tile.0.start < width) {
                let values = if rows.iter().copied().chain(columns.clone()).all(|it| scale(it) == 0)
                {
                    self.compare::<f64>(&patterns, tile)
                } else {
                    let scales = rows
                        .iter()
                        .flat_map(|&row| columns.clone().map(move |it| scale(row) + scale(it)));
                    let wide = self.compare::<Wide>(&patterns, tile).into_iter();
                    wide.zip(scales).map(|(value, scale)| value.reduced(scale)).collect()
                };
                for (out, values) in out.chunks_mut(width).zip(values.chunks(columns.len())) {
                    out[columns.start..]
                        .iter_mut()
                        .zip(values)
                        .for_each(|(out, value)| *out = *value);
                }
            }
        }
    }

    fn own(&self, item: usize) -> f64 {
        self.own[item].0
    }

    fn log_scale(&self, item: usize) -> f64 {
        Wide::log_of_half_steps(self.own[item].1)
    }
}
