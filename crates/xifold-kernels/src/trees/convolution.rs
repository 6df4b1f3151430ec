//! Kernels of the form Σ Δ(u, v) over pairs of nodes, where Δ is 0 between different classes.
//!
//! The distinct subtrees of all columns are sorted into a block per class. Going up a row's tree,
//! each distinct subtree gets its Δ against a whole block as one vector, from its children's vectors.

use std::ops::Range;

use rustc_hash::FxHashMap;
use xifold_core::Control;
use xifold_structures::{EMPTY, Forest, SubtreeDag};

use super::blocks::Blocks;
use super::wide::{Number, Wide};
use crate::Result;
use crate::error::affordable;
use crate::kernel::per_item;
use crate::lists::Lists;
use crate::{Batch, Index};

/// Self-values above this are scaled, which leaves room to add and multiply the others.
const LARGE: f64 = 1e200;

/// How Δ follows from the children's Δ.
pub(super) trait Rule: Send + Sync + 'static {
    /// What the rule precomputes about the blocks.
    type Tables: Send + Sync;

    /// Whether Δ of two equal leaves is above 0.
    fn counts_leaves(&self) -> bool {
        true
    }

    /// The steps for all pairs of so many `subtrees` of one class, with so many `children` in all.
    fn steps(subtrees: f64, children: f64) -> f64;

    /// Tables for `blocks`, which with `once` serve a single row and so repay no effort.
    fn tables(&self, blocks: &Blocks, once: bool) -> Self::Tables;

    /// Fills `out`, which starts empty, with Δ of `node` against its block's first `node.count`.
    fn deltas<N: Number>(
        &self,
        blocks: &Blocks,
        tables: &Self::Tables,
        node: &Node<'_, N>,
        spare: &mut Vec<N>,
        out: &mut Vec<N>,
    );
}

/// A subtree of the row, with its children done.
pub(super) struct Node<'a, N> {
    pub(super) block: usize,
    pub(super) count: usize,
    slots: &'a [u32],
    done: &'a [Done<N>],
}

/// Δ of a subtree against the start of its block, and then a zero.
pub(super) struct Done<N> {
    pub(super) block: usize,
    first: u32,
    pub(super) is_leaf: bool,
    pub(super) deltas: Vec<N>,
}

impl<N: Copy> Done<N> {
    /// Δ against the subtree at `place` in the block.
    #[inline(always)]
    pub(super) fn at(&self, place: u32) -> N {
        self.deltas[(place as usize).min(self.deltas.len() - 1)]
    }

    /// Δ against the subtree at `position`, which may be in another block, or [`EMPTY`].
    #[inline(always)]
    pub(super) fn against(&self, position: u32) -> N {
        self.at(position.wrapping_sub(self.first))
    }
}

impl<N> Node<'_, N> {
    /// Each child, unless its slot is empty or it matches nothing.
    pub(super) fn children(&self) -> impl ExactSizeIterator<Item = Option<&Done<N>>> {
        self.slots
            .iter()
            .map(|&slot| self.done.get(slot as usize).filter(|it| !it.deltas.is_empty()))
    }
}

/// The distinct subtrees of one tree, children first.
#[derive(Default)]
struct Tree {
    classes: Vec<u32>,
    counts: Vec<f64>,
    children: Lists<u32>,
    /// The last subtree that needs each one's vector.
    last_use: Vec<u32>,
}

pub(super) struct Convolution<R: Rule> {
    pub(super) rule: R,
    pub(super) dag: SubtreeDag,
    pub(super) classes: Vec<u32>,
    nodes: Vec<Range<usize>>,
    /// How many subtrees the first so many columns have. They are the first in the DAG.
    subtrees_before: Vec<u32>,
    blocks: Blocks,
    tables: R::Tables,
    /// For each block, by column: the column, a place in the block, and how often it is there.
    postings: Lists<[u32; 3]>,
    /// Each item's scale, and its scaled own value if that was needed to find the scale.
    own: Vec<(Option<f64>, i64)>,
    any_scaled: bool,
    control: Control,
}

impl<R: Rule> Convolution<R> {
    /// `classes` has the class of each subtree of `dag`.
    pub(super) fn new(
        rule: R,
        forest: &Forest,
        dag: SubtreeDag,
        classes: Vec<u32>,
        batch: &Batch,
    ) -> Result<Self> {
        let nodes: Vec<_> = (0..forest.len()).map(|item| forest.nodes(item)).collect();
        // No tree takes more steps than the square of its size.
        for nodes in nodes.iter().filter(|nodes| nodes.len() > 100_000) {
            let (mut subtrees, mut sizes) =
                (dag.of_node()[nodes.clone()].to_vec(), FxHashMap::default());
            subtrees.sort_unstable();
            subtrees.dedup();
            for subtree in subtrees.into_iter().map(|it| it as usize) {
                let (count, children) = sizes.entry(classes[subtree]).or_insert((0.0, 0.0));
                (*count, *children) =
                    (*count + 1.0, *children + dag.children(subtree).len() as f64);
            }
            let steps =
                sizes.into_values().map(|(count, children)| R::steps(count, children)).sum();
            affordable(nodes.len(), steps, "st, paths or routes")?;
        }
        let (mut subtrees_before, mut end) = (vec![0], 0);
        let mut uses = Vec::new();
        for (column, nodes) in (0..).zip(&nodes[..batch.columns()]) {
            let mut subtrees = dag.of_node()[nodes.clone()].to_vec();
            subtrees.sort_unstable();
            uses.extend(
                subtrees.chunk_by(u32::eq).map(|same| [column, same[0], same.len() as u32]),
            );
            end = subtrees.last().map_or(end, |last| end.max(last + 1));
            subtrees_before.push(end);
        }
        let blocks = Blocks::new(&classes[..end as usize], |subtree| dag.children(subtree));
        let block_of = blocks.of_positions();
        let postings = uses.iter().map(|&[column, subtree, count]| {
            let position = blocks.positions[subtree as usize];
            let block = block_of[position as usize] as usize;
            (block, [column, position - blocks.range(block).start as u32, count])
        });
        let mut index = Self {
            postings: Lists::grouped(blocks.len(), postings),
            tables: rule.tables(&blocks, false),
            control: batch.control().silent(),
            own: Vec::new(),
            any_scaled: false,
            rule,
            dag,
            classes,
            nodes,
            subtrees_before,
            blocks,
        };
        // No rule gives a pair more than the product of their numbers of connected fragments.
        let mut fragments = vec![1.0; index.dag.len()];
        for subtree in 0..fragments.len() {
            let below =
                index.dag.children(subtree).iter().filter_map(|&it| fragments.get(it as usize));
            fragments[subtree] = below.map(|count| 1.0 + count).product();
        }
        index.own = per_item(forest.len(), |item| {
            let subtrees = index.dag.of_node()[forest.nodes(item)].iter();
            let bound = subtrees.map(|&it| fragments[it as usize]).sum::<f64>().powi(2);
            if bound < LARGE { (None, 0) } else { index.scaled_own(&index.tree(item)) }
        });
        index.any_scaled = index.own.iter().any(|own| own.1 != 0);
        Ok(index)
    }

    fn tree(&self, item: usize) -> Tree {
        let nodes = &self.dag.of_node()[self.nodes[item].clone()];
        let mut places = FxHashMap::with_capacity_and_hasher(nodes.len(), Default::default());
        let mut tree = Tree::default();
        tree.classes.reserve(nodes.len());
        tree.counts.reserve(nodes.len());
        tree.last_use.reserve(nodes.len());
        tree.children.reserve(nodes.len(), nodes.len());
        for &subtree in nodes {
            let next = tree.classes.len() as u32;
            let place = *places.entry(subtree).or_insert(next);
            if place == next {
                let children = self.dag.children(subtree as usize).iter();
                tree.children
                    .push(children.map(|child| places.get(child).copied().unwrap_or(EMPTY)));
                for &child in tree.children.get(next as usize).iter().filter(|&&it| it != EMPTY) {
                    tree.last_use[child as usize] = next;
                }
                tree.classes.push(self.classes[subtree as usize]);
                tree.counts.push(0.0);
                tree.last_use.push(EMPTY);
            }
            tree.counts[place as usize] += 1.0;
        }
        tree
    }

    /// Adds up Δ of all nodes of `tree` against each subtree below `end`. Calls `take` with each
    /// block that is met and its sums, and before that `each` with every subtree, its block and its Δ.
    fn sweep<N: Number>(
        &self,
        tree: &Tree,
        (blocks, tables): (&Blocks, &R::Tables),
        end: u32,
        pool: &mut Vec<Vec<N>>,
        mut each: impl FnMut(usize, usize, &[N]),
        mut take: impl FnMut(usize, &[N]),
    ) {
        let mut done: Vec<Done<N>> = Vec::with_capacity(tree.classes.len());
        let mut sums: FxHashMap<usize, Vec<N>> = FxHashMap::default();
        let fresh = |pool: &mut Vec<Vec<N>>| {
            let mut vector = pool.pop().unwrap_or_default();
            vector.clear();
            vector
        };
        let mut spare = fresh(pool);
        for (at, class) in tree.classes.iter().enumerate() {
            let slots = tree.children.get(at);
            let mut this =
                Done { block: 0, first: 0, is_leaf: slots.is_empty(), deltas: Vec::new() };
            if (self.rule.counts_leaves() || !this.is_leaf)
                && self.control.check().is_ok()
                && let Ok(block) = blocks.classes.binary_search(class)
            {
                let count = blocks.members.get(block).partition_point(|&subtree| subtree < end);
                let (mut deltas, times) = (fresh(pool), N::of(tree.counts[at]));
                let node = Node { block, count, slots, done: &done };
                self.rule.deltas(blocks, tables, &node, &mut spare, &mut deltas);
                each(at, block, &deltas);
                let sums = sums.entry(block).or_insert_with(|| fresh(pool));
                if sums.is_empty() {
                    sums.extend(deltas.iter().map(|&delta| delta * times));
                } else {
                    sums.iter_mut()
                        .zip(&deltas)
                        .for_each(|(sum, &delta)| *sum = *sum + delta * times);
                }
                deltas.push(N::of(0.0));
                this = Done { block, first: blocks.range(block).start as u32, deltas, ..this };
            }
            done.push(this);
            for &child in
                slots.iter().filter(|&&it| tree.last_use.get(it as usize) == Some(&(at as u32)))
            {
                let deltas = std::mem::take(&mut done[child as usize].deltas);
                pool.extend((deltas.capacity() > 0).then_some(deltas));
            }
        }
        // In the tree's own order, so that rounding does not depend on the other items.
        for block in done.iter().map(|done| done.block) {
            if let Some(sums) = sums.remove(&block) {
                take(block, &sums);
                pool.push(sums);
            }
        }
        pool.push(spare);
    }

    fn own_in<N: Number>(&self, tree: &Tree) -> N {
        let blocks = Blocks::new(&tree.classes, |subtree| tree.children.get(subtree));
        let (tables, mut total) = (self.rule.tables(&blocks, true), N::of(0.0));
        self.sweep(
            tree,
            (&blocks, &tables),
            EMPTY,
            &mut Vec::new(),
            |_, _, _| {},
            |block, sums: &[N]| {
                for (&sum, &subtree) in sums.iter().zip(blocks.members.get(block)) {
                    total = total + sum * N::of(tree.counts[subtree as usize]);
                }
            },
        );
        total
    }

    fn scaled_own(&self, tree: &Tree) -> (Option<f64>, i64) {
        match self.own_in::<f64>(tree) {
            own if own < LARGE => (Some(own), 0),
            _ => {
                let own: Wide = self.own_in(tree);
                (Some(own.reduced(2 * own.half_steps())), own.half_steps())
            }
        }
    }

    fn add_row<N: Number>(&self, tree: &Tree, pool: &mut Vec<Vec<N>>, out: &mut [N]) {
        let end = self.subtrees_before[out.len()];
        self.sweep(
            tree,
            (&self.blocks, &self.tables),
            end,
            pool,
            |_, _, _| {},
            |block, sums| {
                for &[column, place, count] in self.postings.get(block) {
                    let Some(value) = out.get_mut(column as usize) else { break };
                    *value = *value + sums[place as usize] * N::of(f64::from(count));
                }
            },
        );
    }

    /// Adds to each node of `item` its part of Σ coefficient × exp(both logs) × k(column, `item`).
    /// `weights` has Σ coefficient × exp(log) × count for every subtree, which serves unless it underflows.
    pub(super) fn add_by_node(
        &self,
        item: usize,
        (coefficients, logs): (&[f64], &[f64]),
        weights: &[f64],
        nodes: &mut [f64],
    ) {
        let (tree, blocks) = (self.tree(item), (&self.blocks, &self.tables));
        let mut parts = vec![0.0; tree.classes.len()];
        if self.any_scaled {
            let each = |at: usize, block, deltas: &[Wide]| {
                let term = |&[column, place, count]: &[u32; 3]| {
                    let log = deltas[place as usize].ln() + logs[column as usize] + logs[item];
                    coefficients[column as usize] * f64::from(count) * log.exp()
                };
                parts[at] = self.postings.get(block).iter().map(term).sum();
            };
            self.sweep(&tree, blocks, EMPTY, &mut Vec::new(), each, |_, _| {});
        } else {
            let each = |at: usize, block, deltas: &[f64]| {
                let terms = self.blocks.members.get(block).iter().zip(deltas);
                let sum: f64 =
                    terms.map(|(&subtree, delta)| weights[subtree as usize] * delta).sum();
                parts[at] = sum * logs[item].exp();
            };
            self.sweep(&tree, blocks, EMPTY, &mut Vec::new(), each, |_, _| {});
        }
        let mut places = FxHashMap::default();
        for (node, subtree) in nodes.iter_mut().zip(&self.dag.of_node()[self.nodes[item].clone()]) {
            let next = places.len();
            *node += parts[*places.entry(subtree).or_insert(next)];
        }
    }
}

impl<R: Rule> Index for Convolution<R> {
    fn fill(&self, rows: &[usize], width: usize, out: &mut [f64]) {
        let mut pool = Vec::new();
        for (&row, out) in rows.iter().zip(out.chunks_mut(width)) {
            let tree = self.tree(row);
            self.add_row(&tree, &mut pool, out);
            if !self.any_scaled {
                continue;
            }
            let mut wide = vec![Wide::of(0.0); width];
            if out.iter().all(|value| value.is_finite()) {
                wide.iter_mut().zip(&*out).for_each(|(wide, &value)| *wide = Wide::large(value));
            } else {
                self.add_row(&tree, &mut Vec::new(), &mut wide);
            }
            for ((value, wide), own) in out.iter_mut().zip(wide).zip(&self.own) {
                *value = wide.reduced(self.own[row].1 + own.1);
            }
        }
    }

    fn own(&self, item: usize) -> f64 {
        self.own[item].0.unwrap_or_else(|| self.own_in(&self.tree(item)))
    }

    fn log_scale(&self, item: usize) -> f64 {
        Wide::log_of_half_steps(self.own[item].1)
    }
}
