use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::{EMPTY, Forest};

/// The distinct subtrees of a forest, each stored once, children before parents.
///
/// Two subtrees are equal when their labels and all their child slots are. Building takes time
/// linear in the forest. Labels stay in the forest: see [`SubtreeDag::example`].
///
/// ```
/// use xifold_structures::{Forest, SubtreeDag};
///
/// // A full binary tree of four levels has 15 nodes but 4 distinct subtrees.
/// let children = |&levels: &u32| vec![Some(levels - 1); if levels > 1 { 2 } else { 0 }];
/// let forest = Forest::from_roots([4], |_| "x", children)?;
/// let dag = SubtreeDag::new(&forest);
/// assert_eq!(dag.counts(), [8, 4, 2, 1]);
/// assert_eq!(dag.children(3), [2, 2]);
/// # Ok::<(), xifold_structures::StructureError>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SubtreeDag {
    bounds: Vec<u32>,
    children: Vec<u32>,
    examples: Vec<u32>,
    counts: Vec<u32>,
    of_node: Vec<u32>,
}

impl SubtreeDag {
    /// Merges the equal subtrees of `forest`.
    pub fn new(forest: &Forest) -> Self {
        let labels = forest.labels();
        let (children, examples, counts) = Default::default();
        let of_node = Vec::with_capacity(labels.len());
        let mut dag = Self { bounds: vec![0], children, examples, counts, of_node };
        let mut known: HashTable<(u64, u32)> = HashTable::new();
        let mut slots = Vec::new();
        for node in 0..labels.len() {
            let merged = |&it: &u32| if it == EMPTY { EMPTY } else { dag.of_node[it as usize] };
            slots.clear();
            slots.extend(forest.children(node).iter().map(merged));
            let label = labels.get(node);
            let hash = FxBuildHasher.hash_one((label, &slots));
            let same = |&(other_hash, other): &(u64, u32)| {
                other_hash == hash
                    && dag.children(other as usize) == slots
                    && labels.get(dag.example(other as usize)) == label
            };
            let subtree = known.find(hash, same).map(|entry| entry.1).unwrap_or_else(|| {
                let subtree = dag.len() as u32;
                known.insert_unique(hash, (hash, subtree), |entry| entry.0);
                dag.children.extend_from_slice(&slots);
                dag.bounds.push(dag.children.len() as u32);
                dag.examples.push(node as u32);
                dag.counts.push(0);
                subtree
            });
            dag.counts[subtree as usize] += 1;
            dag.of_node.push(subtree);
        }
        dag
    }

    /// The number of distinct subtrees.
    #[inline]
    pub fn len(&self) -> usize {
        self.examples.len()
    }

    /// Whether the forest had no nodes.
    pub fn is_empty(&self) -> bool {
        self.examples.is_empty()
    }

    /// The child slots of `subtree`: subtrees, or [`EMPTY`].
    #[inline]
    pub fn children(&self, subtree: usize) -> &[u32] {
        &self.children[self.bounds[subtree] as usize..self.bounds[subtree + 1] as usize]
    }

    /// The forest's first node at which `subtree` occurs. Its label is the subtree's root label.
    #[inline]
    pub fn example(&self, subtree: usize) -> usize {
        self.examples[subtree] as usize
    }

    /// How often each subtree occurs in the forest.
    #[inline]
    pub fn counts(&self) -> &[u32] {
        &self.counts
    }

    /// The subtree at each node of the forest.
    #[inline]
    pub fn of_node(&self) -> &[u32] {
        &self.of_node
    }
}
