//! Trees arranged so that all messages of one height and position are one matrix product.

use std::ops::Range;

use rustc_hash::FxHashMap;
use xifold_structures::{EMPTY, Forest};

use super::{Plan, Shape};
use crate::MAX_POSITIONS;

/// The position of a root.
pub(super) const ROOT: usize = MAX_POSITIONS;

/// A row stands for equal subtrees; a leaf's also has one position. A link is a row in a position.
pub(crate) struct TreePlan {
    /// By height, leaves first.
    pub(super) levels: Vec<Level>,
    /// Links of one height and position.
    pub(super) runs: Vec<(usize, Range<usize>)>,
    /// The position of each row of the first level.
    pub(super) leaves: Vec<u8>,
    /// The child's row and the position of each link.
    pub(super) links: Vec<(u32, u8)>,
    pub(super) roots: Vec<u32>,
    pub(super) row_of: Vec<u32>,
    bounds: Vec<u32>,
    children: Vec<u32>,
}

pub(super) struct Level {
    pub(super) rows: Range<usize>,
    /// The runs whose children are these rows.
    pub(super) runs: Range<usize>,
}

impl TreePlan {
    /// Nodes to which `subtree` gives the same number are merged.
    pub(super) fn plan(
        forest: &Forest,
        items: Range<usize>,
        subtree: impl Fn(usize) -> u32,
    ) -> Plan {
        let all = forest.nodes(items.start).start..forest.nodes(items.end - 1).end;
        let local = |node: usize| node - all.start;
        let children = |node: usize| {
            let slots = forest.children(node).iter().enumerate().filter(|it| *it.1 != EMPTY);
            slots.map(|(at, &child)| (local(child as usize), at.min(MAX_POSITIONS - 1) as u8))
        };
        let (mut heights, mut positions) = (vec![0u32; all.len()], vec![ROOT as u8; all.len()]);
        for node in all.clone() {
            for (child, position) in children(node) {
                positions[child] = position;
                heights[local(node)] = heights[local(node)].max(heights[child] + 1);
            }
        }
        let height = |node: u32| heights[local(node as usize)];
        let (nodes, row_of) = ranked(all.clone().map(|node| {
            let (height, position) = (heights[local(node)], positions[local(node)]);
            (height, subtree(node), if height == 0 { position } else { 0 })
        }));
        let nodes: Vec<_> = nodes.iter().map(|it| it.1 + all.start as u32).collect();

        let (mut bounds, mut edges) = (vec![0], Vec::new());
        for &node in &nodes {
            edges.extend(children(node as usize).map(|(it, at)| (heights[it], at, row_of[it])));
            bounds.push(edges.len() as u32);
        }
        let (links, children) = ranked(edges.into_iter());
        let (mut levels, mut runs) = (Vec::new(), Vec::new());
        let mut pending = links.chunk_by(|a, b| (a.0.0, a.0.1) == (b.0.0, b.0.1)).peekable();
        let (mut row, mut link) = (0, 0);
        for level in nodes.chunk_by(|&a, &b| height(a) == height(b)) {
            let first = runs.len();
            while let Some(run) = pending.next_if(|run| run[0].0.0 == height(level[0])) {
                runs.push((usize::from(run[0].0.1), link..link + run.len()));
                link += run.len();
            }
            levels.push(Level { rows: row..row + level.len(), runs: first..runs.len() });
            row += level.len();
        }
        let leaves = nodes.iter().take_while(|&&node| height(node) == 0);
        let roots = items.clone().filter_map(|item| forest.root(item));
        let plan = Self {
            levels,
            runs,
            leaves: leaves.map(|&node| positions[local(node as usize)]).collect(),
            links: links.iter().map(|&((_, position, row), _)| (row, position)).collect(),
            roots: roots.map(|root| row_of[local(root)]).collect(),
            row_of,
            bounds,
            children,
        };
        let items = items.filter(|&item| forest.root(item).is_some()).collect();
        Plan { nodes, items, shape: Shape::Trees(Box::new(plan)) }
    }

    /// The links to the children of `row`.
    #[inline(always)]
    pub(super) fn children(&self, row: usize) -> &[u32] {
        &self.children[self.bounds[row] as usize..self.bounds[row + 1] as usize]
    }
}

/// The distinct keys in ascending order, each with its first place, and the rank of every key.
fn ranked<K: Ord + Copy + std::hash::Hash>(
    keys: impl ExactSizeIterator<Item = K>,
) -> (Vec<(K, u32)>, Vec<u32>) {
    let mut seen = FxHashMap::with_capacity_and_hasher(keys.len(), Default::default());
    let mut ranks: Vec<u32> =
        keys.zip(0..).map(|(key, at)| *seen.entry(key).or_insert(at)).collect();
    let mut distinct: Vec<_> = seen.into_iter().collect();
    distinct.sort_unstable();
    let mut rank_of_first = vec![0; ranks.len()];
    distinct.iter().zip(0..).for_each(|(it, rank)| rank_of_first[it.1 as usize] = rank);
    ranks.iter_mut().for_each(|it| *it = rank_of_first[*it as usize]);
    (distinct, ranks)
}
