use std::sync::Arc;

use xifold_core::Bytes;
use xifold_structures::{EMPTY, Forest, Sequences, Structures, SymbolLabels};

use super::symbol_trees;
use crate::features::key;
use crate::generic::{route_keys, spell_route};
use crate::lists::Interner;
use crate::parts::Parts;
use crate::{Batch, Features, Index, Kernel, Result};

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
        Ok(Structures::clone(leaf_paths(batch)?.distinct.structures()?))
    }
}

impl Kernel for Paths {
    fn features(&self, batch: &Batch) -> Result<Features> {
        let (forest, labels) = symbol_trees("paths", batch.structures()?)?;
        let (paths, of_node) = label_paths(forest, labels);
        let features = Features::collect(batch, paths.keys.len() - 1, |item, row| {
            row.extend(of_node[forest.nodes(item)].iter().map(|&path| (path - 1, 1.0)));
        })?;
        let features = features.with_sites(batch, |item, sites| {
            let paths = of_node[forest.nodes(item)].iter().enumerate();
            sites.extend(paths.map(|(at, &path)| (path - 1, at..at + 1, 1.0)));
        });
        let (paths, names) = (Arc::new(paths.keys), Arc::new(labels.vocabulary().clone()));
        let texts = Arc::clone(&names);
        let keys = route_keys(Arc::clone(&paths), move |it| key::of_text(texts.text(it)));
        let name = move |path| spell_route(&paths, path, |it| names.text(it).to_owned());
        Ok(features.described(|at| at + 1, name, keys))
    }
}

/// A string kernel summed over all pairs of root-to-leaf label paths.
///
/// Where the string kernel's features are small they are added up per tree. Otherwise a row costs
/// its distinct paths times those of all columns.
#[derive(Debug, Clone)]
pub struct LeafPaths<K>(pub K);

/// The distinct root-to-leaf paths, those of the columns first, and how often each tree has each.
fn leaf_paths(batch: &Batch) -> Result<Parts> {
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
    Ok(Parts { distinct: batch.derive(strings, columns), counts })
}

impl<K: Kernel> Kernel for LeafPaths<K> {
    fn features(&self, batch: &Batch) -> Result<Features> {
        leaf_paths(batch)?.features(&self.0, batch)
    }

    fn index(&self, batch: &Batch) -> Result<Arc<dyn Index>> {
        leaf_paths(batch)?.index(&self.0, batch)
    }
}
