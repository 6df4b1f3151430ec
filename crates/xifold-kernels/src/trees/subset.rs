use std::sync::Arc;

use xifold_structures::{EMPTY, SubtreeDag};

use super::blocks::Blocks;
use super::convolution::{Convolution, Node, Rule};
use super::wide::Number;
use super::{SubsetIndex, small, symbol_trees};
use crate::error::{decay, within};
use crate::explain::Source;
use crate::lists::{Interner, Lists};
use crate::{Batch, Decomposition, Features, Index, Kernel, KernelError, Result};

/// The subset-tree kernel of Collins and Duffy: shared fragments in which a node keeps all its
/// children or none, each weighing λ to the number of its productions.
///
/// k = Σ Δ(u, v) over pairs of inner nodes, where Δ = λ Π (1 + Δ(uᵢ, vᵢ)) if u and v have the same
/// label and child labels, and 0 if not. Each pair of equal leaves adds λ. A row costs one step per
/// pair of distinct subtrees with the same production.
#[derive(Debug, Clone, Copy)]
pub struct SubsetTree {
    pub(super) lambda: f64,
    pub(super) leaves: bool,
    max_size: Option<usize>,
}

impl SubsetTree {
    /// The kernel with decay 0 < `lambda` ≤ 1.
    pub fn new(lambda: f64) -> Result<Self> {
        Ok(Self { lambda: decay("lambda", lambda)?, leaves: true, max_size: None })
    }

    /// Only the fragments of up to `max_size` productions, from 1 to 16, which makes it a feature map.
    /// A node with c inner children has at least C(c, `max_size` − 1) of them.
    pub fn up_to(self, max_size: usize) -> Result<Self> {
        Ok(Self { max_size: Some(within("max_size", max_size, 1..=16)?), ..self })
    }

    /// Whether a leaf alone is a fragment, as it is by default.
    #[must_use]
    pub fn leaves(self, leaves: bool) -> Self {
        Self { leaves, ..self }
    }
}

impl Kernel for SubsetTree {
    fn features(&self, batch: &Batch) -> Result<Features> {
        let trees = symbol_trees("sst", batch.structures()?)?;
        let most = self.max_size.ok_or(KernelError::NoFeatures)?;
        small::features(batch, trees, (self.lambda, self.leaves, most))
    }

    fn index(&self, batch: &Batch) -> Result<Arc<dyn Index>> {
        Ok(match self.max_size {
            Some(_) => self.features(batch)?.into_index(batch),
            None => Arc::new(self.convolution(batch)?),
        })
    }

    fn decompose(&self, batch: &Batch) -> Result<Decomposition> {
        if self.max_size.is_some() {
            return Ok(Decomposition::of(self.features(batch)?, batch));
        }
        let index =
            SubsetIndex { index: self.convolution(batch)?, items: batch.structures()?.clone() };
        Ok(Decomposition::single(Source::Trees(Box::new(index)), batch))
    }
}

impl SubsetTree {
    fn convolution(&self, batch: &Batch) -> Result<Convolution<Self>> {
        let (forest, labels) = symbol_trees("sst", batch.structures()?)?;
        let dag = SubtreeDag::new(forest);
        let label =
            |it: u32| if it == EMPTY { EMPTY } else { labels.symbols()[dag.example(it as usize)] };
        let (mut productions, mut key) = (Interner::default(), Vec::new());
        let production = |subtree: u32| {
            key.clear();
            key.extend([subtree].iter().chain(dag.children(subtree as usize)).map(|&it| label(it)));
            productions.intern(&key)
        };
        let classes = (0..dag.len() as u32).map(production).collect();
        Convolution::new(*self, forest, dag, classes, batch)
    }
}

impl Rule for SubsetTree {
    /// For each block, every member's first child, then every member's second, and so on.
    type Tables = Lists<u32>;

    fn counts_leaves(&self) -> bool {
        self.leaves
    }

    fn steps(subtrees: f64, children: f64) -> f64 {
        subtrees * children
    }

    fn tables(&self, blocks: &Blocks, _: bool) -> Lists<u32> {
        let by_slot = |block| {
            let members = blocks.range(block);
            (0..blocks.children.get(members.start).len())
                .flat_map(move |slot| members.clone().map(move |it| blocks.children.get(it)[slot]))
        };
        (0..blocks.len()).map(by_slot).collect()
    }

    fn deltas<N: Number>(
        &self,
        blocks: &Blocks,
        tables: &Lists<u32>,
        node: &Node<'_, N>,
        _: &mut Vec<N>,
        out: &mut Vec<N>,
    ) {
        out.resize(node.count, N::of(self.lambda));
        let slots = tables.get(node.block).chunks(blocks.range(node.block).len());
        for (child, others) in node.children().zip(slots) {
            let Some(child) = child.filter(|child| !child.is_leaf) else { continue };
            for (delta, &other) in out.iter_mut().zip(others) {
                *delta = *delta * (N::of(1.0) + child.against(other));
            }
        }
    }
}
