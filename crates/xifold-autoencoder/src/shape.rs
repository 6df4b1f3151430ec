//! Sequences and trees through one pair of eyes.

use xifold_structures::{EMPTY, Structures};

/// The nodes of a collection as rooted trees. A step's only child is the step before it.
#[derive(Clone, Copy)]
pub(crate) struct Shapes<'a>(pub(crate) &'a Structures);

impl Shapes<'_> {
    pub(crate) fn root(self, item: usize) -> Option<usize> {
        self.0.nodes(item).next_back()
    }

    /// The number of child slots of `node`, which belongs to `item`.
    pub(crate) fn slots(self, item: usize, node: usize) -> usize {
        match self.0 {
            Structures::Trees(forest) => forest.children(node).len(),
            steps => usize::from(node > steps.nodes(item).start),
        }
    }

    pub(crate) fn child(self, item: usize, node: usize, slot: usize) -> Option<usize> {
        match self.0 {
            Structures::Sequences(_) | Structures::Graphs(_) => {
                (slot < self.slots(item, node)).then(|| node - 1)
            }
            Structures::Trees(forest) => {
                forest.children(node).get(slot).filter(|&&it| it != EMPTY).map(|&it| it as usize)
            }
        }
    }
}

/// Cuts the items into consecutive batches of about `nodes` nodes, an empty item counting as one.
pub(crate) fn batches(data: &Structures, nodes: usize) -> Vec<std::ops::Range<usize>> {
    let (mut batches, mut start, mut held) = (Vec::new(), 0, 0);
    for item in 0..data.len() {
        held += data.nodes(item).len().max(1);
        if held >= nodes || item + 1 == data.len() {
            batches.push(start..item + 1);
            (start, held) = (item + 1, 0);
        }
    }
    batches
}
