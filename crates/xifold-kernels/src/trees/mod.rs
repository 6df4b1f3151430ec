mod blocks;
mod brackets;
mod convolution;
mod group;
mod partial;
mod paths;
mod small;
mod strongest;
mod subset;
mod wide;

use std::sync::{Arc, LazyLock};

use xifold_structures::{Forest, Structures, SubtreeDag, SymbolLabels};

pub use partial::PartialTree;
pub use paths::{LeafPaths, Paths};
pub(crate) use strongest::{SubsetFunction, SubsetIndex};
pub use subset::SubsetTree;
pub(crate) use wide::{Number, Wide};

use crate::error::decay;
use crate::features::key;
use crate::{Batch, Features, Kernel, KernelError, Result};

fn symbol_trees<'a>(
    kernel: &'static str,
    items: &'a Structures,
) -> Result<(&'a Forest, &'a SymbolLabels)> {
    match (items, items.labels().as_symbols()) {
        (Structures::Trees(forest), Some(labels)) => Ok((forest, labels)),
        _ => Err(KernelError::WrongData { kernel, needs: "trees of symbols", found: items.kind() }),
    }
}

/// The subtree kernel: pairs of equal complete subtrees, each weighing λ to the number of its inner
/// nodes. A pair of equal leaves weighs λ. Features take linear time, and are named in brackets.
#[derive(Debug, Clone, Copy)]
pub struct Subtree {
    lambda: f64,
    leaves: bool,
}

impl Subtree {
    /// The kernel with decay 0 < `lambda` ≤ 1.
    pub fn new(lambda: f64) -> Result<Self> {
        Ok(Self { lambda: decay("lambda", lambda)?, leaves: true })
    }

    /// Whether a leaf alone is a subtree, as it is by default.
    #[must_use]
    pub fn leaves(self, leaves: bool) -> Self {
        Self { leaves, ..self }
    }
}

impl Kernel for Subtree {
    fn features(&self, batch: &Batch) -> Result<Features> {
        let (forest, labels) = symbol_trees("st", batch.structures()?)?;
        let dag = SubtreeDag::new(forest);
        let mut inner = vec![0u32; dag.len()];
        for subtree in (0..dag.len()).filter(|&subtree| !dag.children(subtree).is_empty()) {
            let below = dag.children(subtree).iter().filter_map(|&child| inner.get(child as usize));
            inner[subtree] = 1 + below.sum::<u32>();
        }
        let features = Features::collect(batch, dag.len(), |item, row| {
            let subtrees = dag.of_node()[forest.nodes(item)].iter();
            row.extend(
                subtrees.filter(|&&it| self.leaves || inner[it as usize] > 0).map(|&it| (it, 1.0)),
            );
        })?;
        let features = features.with_sites(batch, |item, sites| {
            let subtrees = dag.of_node()[forest.nodes(item)].iter().enumerate();
            sites.extend(subtrees.map(|(at, &subtree)| (subtree, at..at + 1, 1.0)));
        });
        let trees = Arc::new((dag, labels.clone()));
        let again = Arc::clone(&trees);
        let keys = LazyLock::new(move || subtree_keys(&again.0, &again.1));
        let name = move |root| brackets::spell((&trees.0, &trees.1), (root, ()), |(), _| Some(()));
        let features = features
            .weighted(|subtree| self.lambda.powf(inner[subtree as usize].max(1).into()))
            .described(|subtree| subtree, name, move |subtree| keys[subtree as usize]);
        Ok(if self.leaves { features } else { features.compacted() })
    }
}

fn subtree_keys(dag: &SubtreeDag, labels: &SymbolLabels) -> Vec<u64> {
    let mut keys = Vec::with_capacity(dag.len());
    for subtree in 0..dag.len() {
        let below = dag.children(subtree).iter().map(|&it| *keys.get(it as usize).unwrap_or(&0));
        keys.push(below.fold(key::of_text(labels.text(dag.example(subtree))), key::mix));
    }
    keys
}
