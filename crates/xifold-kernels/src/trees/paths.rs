use std::sync::Arc;

use xifold_core::Bytes;
use xifold_structures::{EMPTY, Forest, Sequences, Structures, SymbolLabels};

use super::symbol_trees;
use crate::generic::spell_route;
use crate::kernel::per_item;
use crate::lists::Interner;
use crate::{Batch, Features, Index, Kernel, KernelError, Result};

/// Paths whose rows are computed together.
const BLOCK: usize = 32;

/// The distinct label paths, each `[parent path, symbol]` below the empty path 0, and each node's.
fn label_paths(forest: &Forest, labels: &SymbolLabels) -> (Interner, Vec<u32>) {
    let (mut paths, mut of_node) = (Interner::default(), vec![0; labels.symbols().len()]);
    paths.intern(&[]);
    for node in (0..forest.len()).flat_map(|item| forest.nodes(item).rev()) {
        let path = paths.intern(&[of_node[node], labels.symbols()[node]]);
        of_node[node] = path;
        let children = forest.children(node).iter().filter(|&&child| child != EMPTY);
        children.for_each(|&child| of_node[child as usize] = path);
    }
    (paths, of_node)
}

/// The dot product of the counts of root-to-node label paths. It ignores the order of children.
/// Features take linear time, and are named like `S/NP/DT`.
#[derive(Debug, Clone, Copy, Default)]
pub struct Paths;

impl Paths {
    /// The distinct root-to-leaf label paths of `batch`: the strings that [`LeafPaths`] compares.
    pub fn to_leaves(batch: &Batch) -> Result<Structures> {
        Ok(Structures::clone(leaf_paths(batch)?.0.structures()?))
    }
}

impl Kernel for Paths {
    fn features(&self, batch: &Batch) -> Result<Features> {
        let (forest, labels) = symbol_trees("paths", batch.structures()?)?;
        let (paths, of_node) = label_paths(forest, labels);
        let features = Features::collect(batch, paths.keys.len() - 1, |item, row| {
            row.extend(of_node[forest.nodes(item)].iter().map(|&path| (path - 1, 1.0)));
        })?;
        let names = labels.vocabulary().clone();
        Ok(features
            .with_names(move |at| spell_route(&paths, at + 1, |it| names.text(it).to_owned())))
    }
}

/// A string kernel summed over all pairs of root-to-leaf label paths.
///
/// Where the string kernel's features are small they are added up per tree. Otherwise a row costs
/// its distinct paths times those of all columns.
#[derive(Debug, Clone)]
pub struct LeafPaths<K>(pub K);

/// The distinct root-to-leaf paths, those of the columns first, and how often each tree has each.
fn leaf_paths(batch: &Batch) -> Result<(Batch, Features)> {
    let (forest, labels) = symbol_trees("paths", batch.structures()?)?;
    let (paths, mut of_node) = label_paths(forest, labels);
    let leaves = |item| forest.nodes(item).filter(|&node| forest.children(node).is_empty());
    let (mut places, mut used, mut columns) = (vec![EMPTY; paths.keys.len()], Vec::new(), 0);
    let (depths, mut total) = (forest.depths(), 0.0);
    for item in 0..forest.len() {
        for leaf in leaves(item) {
            let place = &mut places[of_node[leaf] as usize];
            if *place == EMPTY {
                *place = used.len() as u32;
                used.push((of_node[leaf], depths[leaf] as usize + 1));
                total += f64::from(depths[leaf]) + 1.0;
            }
            of_node[leaf] = *place;
        }
        columns = if item < batch.columns() { used.len() } else { columns };
    }
    batch.control().reserve("listing the root-to-leaf paths", Bytes::of::<[u32; 8]>(total))?;
    let mut symbols = Vec::new();
    for &(mut path, _) in used.iter().rev() {
        while let &[parent, symbol] = paths.keys.get(path as usize) {
            symbols.push(symbol);
            path = parent;
        }
    }
    symbols.reverse();
    let symbols = SymbolLabels::new(labels.vocabulary().clone(), symbols)?;
    let strings = Sequences::new(symbols, used.iter().map(|path| path.1))?;
    let counts = Features::collect(batch, used.len(), |item, row| {
        row.extend(leaves(item).map(|leaf| (of_node[leaf], 1.0)));
    })?;
    Ok((batch.derive(strings, columns), counts))
}

impl<K: Kernel> Kernel for LeafPaths<K> {
    fn features(&self, batch: &Batch) -> Result<Features> {
        let (paths, counts) = leaf_paths(batch)?;
        self.0.features(&paths)?.summed(batch, &counts)
    }

    fn index(&self, batch: &Batch) -> Result<Arc<dyn Index>> {
        let (paths, counts) = leaf_paths(batch)?;
        let small = paths.clone().with_memory(Bytes(4 * batch.room() as u64));
        match self.0.features(&small) {
            Ok(features) => return Ok(features.summed(batch, &counts)?.into_index(batch)),
            Err(KernelError::NoFeatures | KernelError::Stop(_)) => batch.control().check()?,
            Err(error) => return Err(error),
        }
        let inner = self.0.index(&paths)?;
        let strings = paths.structures()?;
        let summarise = |item| {
            let (own, counts): (Vec<_>, Vec<_>) =
                counts.row(item).map(|it| (it.0 as usize, it.1)).unzip();
            let scale =
                own.iter().map(|&path| inner.log_scale(path)).reduce(f64::max).unwrap_or(0.0);
            let weigh = |index: &dyn Index, path, count: f64| {
                (path, count * (index.log_scale(path) - scale).exp())
            };
            let index = self.0.index(&paths.derive(strings.select(&own)?, own.len()))?;
            let local: Vec<_> = (0..own.len()).map(|at| weigh(&*index, at, counts[at])).collect();
            let total = dot(&local, &weighted_rows(&*index, &local, own.len()));
            let parts = own.iter().zip(counts).map(|(&path, count)| weigh(&*inner, path, count));
            Ok(Whole { parts: parts.collect(), own: total, log_scale: scale })
        };
        let wholes = per_item(batch.items(), summarise).into_iter().collect::<Result<_>>()?;
        Ok(Arc::new(Wholes { inner, wholes }))
    }
}

/// An item as a weighted sum of parts, which ascend.
struct Whole {
    parts: Vec<(usize, f64)>,
    own: f64,
    log_scale: f64,
}

struct Wholes {
    inner: Arc<dyn Index>,
    wholes: Vec<Whole>,
}

fn weighted_rows(index: &dyn Index, parts: &[(usize, f64)], width: usize) -> Vec<f64> {
    let mut sums = vec![0.0; width];
    for parts in parts.chunks(BLOCK).filter(|_| width > 0) {
        let rows: Vec<_> = parts.iter().map(|part| part.0).collect();
        let mut values = vec![0.0; rows.len() * width];
        index.fill(&rows, width, &mut values);
        for (part, values) in parts.iter().zip(values.chunks(width)) {
            sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += part.1 * value);
        }
    }
    sums
}

fn dot(parts: &[(usize, f64)], values: &[f64]) -> f64 {
    parts.iter().fold(0.0, |sum, &(part, weight)| sum + weight * values[part])
}

impl Index for Wholes {
    fn fill(&self, rows: &[usize], width: usize, out: &mut [f64]) {
        let columns = &self.wholes[..width];
        let last = columns.iter().filter_map(|whole| Some(whole.parts.last()?.0)).max();
        for (&row, out) in rows.iter().zip(out.chunks_mut(width)) {
            let sums =
                weighted_rows(&*self.inner, &self.wholes[row].parts, last.map_or(0, |it| it + 1));
            out.iter_mut()
                .zip(columns)
                .for_each(|(value, whole)| *value = dot(&whole.parts, &sums));
        }
    }

    fn own(&self, item: usize) -> f64 {
        self.wholes[item].own
    }

    fn log_scale(&self, item: usize) -> f64 {
        self.wholes[item].log_scale
    }
}
