use std::ops::Range;

use xifold_structures::EMPTY;

use crate::lists::Lists;

/// Distinct subtrees sorted by class, and within a class in their order of first use.
pub(super) struct Blocks {
    pub(super) classes: Vec<u32>,
    /// The subtrees of each block. A position is a place in all these lists together.
    pub(super) members: Lists<u32>,
    pub(super) positions: Vec<u32>,
    /// For each position, the positions of the children.
    pub(super) children: Lists<u32>,
}

impl Blocks {
    pub(super) fn new<'a>(classes: &[u32], children: impl Fn(usize) -> &'a [u32]) -> Self {
        let mut order: Vec<_> = (0..classes.len() as u32).collect();
        order.sort_by_key(|&subtree| classes[subtree as usize]);
        let blocks = order.chunk_by(|&a, &b| classes[a as usize] == classes[b as usize]);
        let mut positions = vec![0; order.len()];
        order.iter().zip(0..).for_each(|(&subtree, at)| positions[subtree as usize] = at);
        let position = |&child: &u32| positions.get(child as usize).copied().unwrap_or(EMPTY);
        Self {
            classes: blocks.clone().map(|block| classes[block[0] as usize]).collect(),
            members: blocks.map(|block| block.iter().copied()).collect(),
            children: order.iter().map(|&it| children(it as usize).iter().map(position)).collect(),
            positions,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.classes.len()
    }

    pub(super) fn range(&self, block: usize) -> Range<usize> {
        self.members.range(block)
    }

    /// The block of each position.
    pub(super) fn of_positions(&self) -> Vec<u32> {
        (0..self.len()).flat_map(|block| self.range(block).map(move |_| block as u32)).collect()
    }
}
