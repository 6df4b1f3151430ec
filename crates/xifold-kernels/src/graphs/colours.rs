//! Colour refinement: two nodes have one colour at level t if they unfold alike to depth t.

use xifold_core::{Bytes, Control};
use xifold_structures::{Graphs, SymbolLabels};

use crate::Result;
use crate::lists::{Interner, Lists};

/// Colours are numbered in the order of their first node.
pub(super) struct Level {
    /// For each colour, the label and then the ascending pairs of an edge and a colour one level down.
    keys: Lists<u32>,
    pub(super) of_node: Vec<u32>,
}

impl Level {
    /// One round over `nodes`. `around` gives a node's label and pushes its pairs.
    pub(super) fn refine(nodes: usize, around: impl Fn(usize, &mut Vec<[u32; 2]>) -> u32) -> Self {
        let (mut colours, mut pairs, mut key) = (Interner::default(), Vec::new(), Vec::new());
        let colour = |node| {
            pairs.clear();
            key.clear();
            key.push(around(node, &mut pairs));
            pairs.sort_unstable_by_key(|&[edge, colour]| u64::from(edge) << 32 | u64::from(colour));
            key.extend_from_slice(pairs.as_flattened());
            colours.intern(&key)
        };
        let of_node = (0..nodes).map(colour).collect();
        Self { keys: colours.keys, of_node }
    }

    /// Levels 0 to `depth`, where `links` gives the neighbours of a node, each with a kind of edge.
    pub(super) fn up_to<L: Iterator<Item = (usize, u32)>>(
        depth: usize,
        (graphs, labels): (&Graphs, &SymbolLabels),
        links: impl Fn(usize) -> L,
        control: &Control,
    ) -> Result<Vec<Self>> {
        let (labels, arcs) = (labels.symbols(), graphs.arc_labels().symbols().len());
        let size = depth as f64 * (4.0 * labels.len() as f64 + 2.0 * arcs as f64);
        control.reserve("the colours of all nodes", Bytes::of::<u32>(size))?;
        let mut levels = vec![Self::refine(labels.len(), |node, _| labels[node])];
        for level in 0..depth {
            control.check()?;
            let below = &levels[level].of_node;
            let next = Self::refine(labels.len(), |node, pairs| {
                links(node).for_each(|(to, edge)| pairs.push([edge, below[to]]));
                labels[node]
            });
            levels.push(next);
        }
        Ok(levels)
    }

    pub(super) fn len(&self) -> usize {
        self.keys.len()
    }

    pub(super) fn label(&self, colour: u32) -> u32 {
        self.keys.get(colour as usize)[0]
    }

    pub(super) fn children(&self, colour: u32) -> &[[u32; 2]] {
        self.keys.get(colour as usize)[1..].as_chunks().0
    }

    /// The number of nodes in the tree that each colour of the last level stands for.
    pub(super) fn tree_sizes(levels: &[Self]) -> Vec<f64> {
        levels.iter().fold(Vec::new(), |below: Vec<f64>, level| {
            let size = |it| level.children(it).iter().map(|it| below[it[1] as usize]).sum::<f64>();
            (0..level.len() as u32).map(|colour| 1.0 + size(colour)).collect()
        })
    }
}
