use std::sync::Arc;

use rustc_hash::FxHashMap;
use xifold_structures::{EMPTY, SubtreeDag};

use super::blocks::Blocks;
use super::convolution::{Convolution, Node, Rule};
use super::group::Group;
use super::symbol_trees;
use super::wide::Number;
use crate::error::decay;
use crate::{Batch, Index, Kernel, Result};

/// Nodes with at most this many children are matched through lists of their pairs of children.
const NARROW: usize = 8;

/// Moschitti's partial-tree kernel: shared fragments in which a node keeps any subsequence of its
/// children, of any length.
///
/// k = Σ Δ(u, v) over pairs of nodes with the same label, where Δ = μ (λ² + Σ λ^gaps Π Δ(uᵢ, vⱼ)),
/// summed over all pairs of equally long subsequences of children; `gaps` counts the children skipped
/// inside both. A pair of distinct subtrees costs at most the product of their numbers of children.
#[derive(Debug, Clone, Copy)]
pub struct PartialTree {
    lambda: f64,
    mu: f64,
}

impl PartialTree {
    /// The kernel with decay `lambda` per skipped child and `mu` per node, both in (0, 1].
    pub fn new(lambda: f64, mu: f64) -> Result<Self> {
        Ok(Self { lambda: decay("lambda", lambda)?, mu: decay("mu", mu)? })
    }

    /// Σ λ^gaps Π Δ against the children `others`, by dynamic programming.
    fn subsequences<N: Number>(
        &self,
        node: &Node<'_, N>,
        others: &[u32],
        before: &mut Vec<N>,
    ) -> N {
        let (zero, lambda) = (N::of(0.0), N::of(self.lambda));
        // before[j]: the decayed sum of the matches that end in earlier rows and columns.
        before.clear();
        before.resize(others.len(), zero);
        let mut total = zero;
        for child in node.children() {
            let mut left = zero;
            for (before, &other) in before.iter_mut().zip(others) {
                let ending = child.map_or(zero, |it| it.against(other)) * (N::of(1.0) + *before);
                *before = *before * lambda + left;
                left = left * lambda + ending;
                total = total + ending;
            }
        }
        total
    }

    /// Adds the same sum against all narrow members, visiting only children whose labels match.
    fn add_narrow<N: Number>(
        &self,
        tables: &Tables,
        node: &Node<'_, N>,
        endings: &mut Vec<N>,
        out: &mut [N],
    ) {
        // For each child so far, its block and where its matches lie in `endings`.
        let mut earlier = [None; NARROW];
        endings.clear();
        for (slot, child) in node.children().enumerate() {
            let Some(child) = child else { continue };
            let Some(edges) = tables.edges.get(&[node.block, child.block]) else { continue };
            let edges = &edges[..edges.partition_point(|edge| (edge[0] as usize) < node.count)];
            let start = endings.len();
            endings.resize(start + edges.len(), N::of(1.0));
            let (old, new) = endings.split_at_mut(start);
            for (from, earlier) in earlier[..slot].iter().enumerate() {
                let &Some((block, first)) = earlier else { continue };
                let Some(links) = tables.links.get(&[node.block, block, child.block]) else {
                    continue;
                };
                let (old, gaps) = (&old[first..], &tables.powers[slot - from - 1..]);
                for &[to, from, gap] in links {
                    let Some(ending) = new.get_mut(to as usize) else { break };
                    *ending = *ending + old[from as usize] * N::of(gaps[gap as usize]);
                }
            }
            for (ending, &[parent, place]) in new.iter_mut().zip(edges) {
                *ending = *ending * child.deltas[place as usize];
                out[parent as usize] = out[parent as usize] + *ending;
            }
            earlier[slot] = Some((child.block, start));
        }
    }
}

impl Kernel for PartialTree {
    fn index(&self, batch: &Batch) -> Result<Arc<dyn Index>> {
        let (forest, labels) = symbol_trees("ptk", batch.structures()?)?;
        let dag = SubtreeDag::new(forest);
        let classes =
            (0..dag.len()).map(|subtree| labels.symbols()[dag.example(subtree)]).collect();
        Ok(Arc::new(Convolution::new(*self, forest, dag, classes, batch)?))
    }
}

/// The children of narrow subtrees, by label. Every list ascends by parent.
#[derive(Default)]
pub(super) struct Tables {
    /// By the blocks of a parent and a child: their places in those blocks.
    edges: FxHashMap<[usize; 2], Vec<[u32; 2]>>,
    /// By the blocks of a parent, a child and a later child: the later and the earlier one's places
    /// in `edges`, and the number of slots between them.
    links: FxHashMap<[usize; 3], Vec<[u32; 3]>>,
    /// For each block, its narrow members and its wide ones. Empty if nothing is listed.
    groups: Vec<[Group; 2]>,
    powers: [f64; 2 * NARROW],
}

impl Rule for PartialTree {
    type Tables = Tables;

    fn steps(_: f64, children: f64) -> f64 {
        children * children
    }

    fn tables(&self, blocks: &Blocks, once: bool) -> Tables {
        let mut tables = Tables::default();
        if once {
            return tables;
        }
        tables.powers = std::array::from_fn(|gaps| self.lambda.powi(gaps as i32));
        tables.groups.resize_with(blocks.len(), Default::default);
        let (block_of, mut earlier) = (blocks.of_positions(), Vec::new());
        for (children, (position, &parent)) in
            blocks.children.iter().zip(block_of.iter().enumerate())
        {
            let parent = parent as usize;
            let place = position - blocks.range(parent).start;
            let slots =
                (0u32..).zip(children).filter(|slot| *slot.1 != EMPTY).map(|(slot, &child)| {
                    let block = block_of[child as usize] as usize;
                    (slot, block, child - blocks.range(block).start as u32)
                });
            tables.groups[parent][usize::from(children.len() > NARROW)].push(place, slots.clone());
            if children.len() > NARROW {
                continue;
            }
            earlier.clear();
            for (slot, block, child) in slots {
                let edges = tables.edges.entry([parent, block]).or_default();
                let edge = edges.len() as u32;
                edges.push([place as u32, child]);
                for &(other, from, at) in &earlier {
                    tables.links.entry([parent, other, block]).or_default().push([
                        edge,
                        from,
                        slot - at - 1,
                    ]);
                }
                earlier.push((block, edge, slot));
            }
        }
        tables
    }

    fn deltas<N: Number>(
        &self,
        blocks: &Blocks,
        tables: &Tables,
        node: &Node<'_, N>,
        spare: &mut Vec<N>,
        out: &mut Vec<N>,
    ) {
        out.resize(node.count, N::of(self.lambda * self.lambda));
        match tables.groups.get(node.block) {
            _ if node.children().len() == 0 => {}
            Some([narrow, wide]) => {
                wide.add_subsequences(self.lambda, node, spare, out);
                if node.children().len() <= NARROW {
                    self.add_narrow(tables, node, spare, out);
                } else {
                    narrow.add_subsequences(self.lambda, node, spare, out);
                }
            }
            None => {
                for (delta, position) in out.iter_mut().zip(blocks.range(node.block)) {
                    *delta = *delta + self.subsequences(node, blocks.children.get(position), spare);
                }
            }
        }
        out.iter_mut().for_each(|delta| *delta = *delta * N::of(self.mu));
    }
}
