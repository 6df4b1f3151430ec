mod builder;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use builder::ForestBuilder;

use crate::error::expect_count;
use crate::offsets::Offsets;
use crate::{Labels, StructureError, SymbolLabels};

/// Stands for an empty slot in a list of children.
pub const EMPTY: u32 = u32::MAX;

/// Ordered trees. A child slot may be [`EMPTY`], and a tree may have no nodes.
///
/// Nodes are numbered in post-order, tree after tree. So children come before their parent, every
/// subtree is a range of nodes, and a root is the last node of its tree. A node's last slot is never
/// empty. Build a forest with [`Forest::from_roots`] or a [`ForestBuilder`].
///
/// ```
/// use xifold_structures::Forest;
///
/// struct Node(&'static str, Vec<Node>);
/// let tree = Node("+", vec![Node("x", vec![]), Node("1", vec![])]);
///
/// let forest = Forest::from_roots([&tree], |node| node.0, |node| node.1.iter().map(Some))?;
/// assert_eq!(forest.root(0), Some(2));
/// assert_eq!(forest.children(2), [0, 1]);
/// # Ok::<(), xifold_structures::StructureError>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored")]
pub struct Forest {
    labels: Labels,
    shape: Shape,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Shape {
    items: Offsets,
    slots: Offsets,
    children: Vec<u32>,
}

impl Shape {
    /// Appends the shape of one of `forest`'s trees.
    fn push(&mut self, forest: &Forest, item: usize) -> Result<(), StructureError> {
        let nodes = forest.nodes(item);
        let (from, to) = (nodes.start as u32, self.items.total() as u32);
        self.items.push(nodes.len())?;
        for children in nodes.map(|node| forest.children(node)) {
            self.slots.push(children.len())?;
            let moved = |&child: &u32| if child == EMPTY { EMPTY } else { child - from + to };
            self.children.extend(children.iter().map(moved));
        }
        Ok(())
    }
}

#[derive(Deserialize)]
struct Stored {
    labels: Labels,
    shape: Shape,
}

impl TryFrom<Stored> for Forest {
    type Error = StructureError;

    fn try_from(Stored { labels, shape }: Stored) -> Result<Self, StructureError> {
        expect_count("labels", shape.items.total(), labels.len())?;
        expect_count("child lists", shape.items.total(), shape.slots.len())?;
        expect_count("child slots", shape.slots.total(), shape.children.len())?;
        let forest = Self { labels, shape };
        if (0..forest.len()).all(|item| forest.is_in_post_order(item)) {
            Ok(forest)
        } else {
            Err(StructureError::Malformed("a tree's nodes are not in post-order"))
        }
    }
}

/// One event of a depth-first walk. See [`Forest::walk`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Visit {
    /// A node, before its children.
    Enter(usize),
    /// An empty slot, or a tree with no nodes.
    Empty,
    /// A node, after its children.
    Leave(usize),
}

impl Forest {
    /// Copies trees of any type, given each node's symbol and its child slots.
    pub fn from_roots<N, S: AsRef<str>, C: IntoIterator<Item = Option<N>>>(
        roots: impl IntoIterator<Item = N>,
        mut symbol: impl FnMut(&N) -> S,
        mut children: impl FnMut(&N) -> C,
    ) -> Result<Self, StructureError> {
        let (mut builder, mut labels) = (ForestBuilder::default(), SymbolLabels::default());
        let mut open = Vec::new();
        for root in roots {
            let mut next = Some(Some(root));
            loop {
                match next {
                    Some(Some(node)) => {
                        builder.open()?;
                        labels.push(symbol(&node).as_ref());
                        open.push(children(&node).into_iter());
                    }
                    Some(None) => builder.empty()?,
                    None => {
                        builder.close()?;
                        open.pop();
                    }
                }
                let Some(slots) = open.last_mut() else { break };
                next = slots.next();
            }
        }
        builder.finish(labels)
    }

    /// The number of trees.
    #[inline]
    pub fn len(&self) -> usize {
        self.shape.items.len()
    }

    /// Whether there are no trees.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The labels of all nodes.
    #[inline]
    pub fn labels(&self) -> &Labels {
        &self.labels
    }

    /// The nodes of tree `item`.
    #[inline]
    pub fn nodes(&self, item: usize) -> Range<usize> {
        self.shape.items.range(item)
    }

    /// The root of tree `item`, unless it has no nodes.
    #[inline]
    pub fn root(&self, item: usize) -> Option<usize> {
        self.nodes(item).next_back()
    }

    /// The child slots of `node`: nodes, or [`EMPTY`].
    #[inline]
    pub fn children(&self, node: usize) -> &[u32] {
        &self.shape.children[self.shape.slots.range(node)]
    }

    /// The most child slots of any node.
    pub fn widest(&self) -> usize {
        (0..self.labels.len()).map(|node| self.children(node).len()).max().unwrap_or(0)
    }

    /// Every node's distance from its root.
    pub fn depths(&self) -> Vec<u32> {
        let mut depths = vec![0; self.labels.len()];
        for node in (0..depths.len()).rev() {
            for &child in self.children(node).iter().filter(|&&child| child != EMPTY) {
                depths[child as usize] = depths[node] + 1;
            }
        }
        depths
    }

    /// Walks tree `item` depth first, in the order that brackets are written.
    pub fn walk(&self, item: usize) -> impl Iterator<Item = Visit> + '_ {
        let mut root = Some(self.root(item).map_or(EMPTY, |root| root as u32));
        let mut open: Vec<(usize, std::slice::Iter<'_, u32>)> = Vec::new();
        std::iter::from_fn(move || {
            let next = root.take().or_else(|| open.last_mut()?.1.next().copied());
            match next {
                Some(EMPTY) => Some(Visit::Empty),
                Some(node) => {
                    open.push((node as usize, self.children(node as usize).iter()));
                    Some(Visit::Enter(node as usize))
                }
                None => open.pop().map(|(node, _)| Visit::Leave(node)),
            }
        })
    }

    /// The same trees with other labels, given in node order.
    pub fn with_labels(&self, labels: impl Into<Labels>) -> Result<Self, StructureError> {
        let labels = labels.into();
        expect_count("labels", self.labels.len(), labels.len())?;
        Ok(Self { labels, shape: self.shape.clone() })
    }

    /// A copy of `items`, in that order.
    pub fn select(&self, items: &[usize]) -> Result<Self, StructureError> {
        let mut shape = Shape::default();
        items.iter().try_for_each(|&item| shape.push(self, item))?;
        let labels = self.labels.select(items.iter().flat_map(|&item| self.nodes(item)))?;
        Ok(Self { labels, shape })
    }

    /// The trees of all `parts`, with `labels` for all their nodes.
    pub(crate) fn joined(parts: &[&Self], labels: Labels) -> Result<Self, StructureError> {
        let mut shape = Shape::default();
        for part in parts {
            (0..part.len()).try_for_each(|item| shape.push(part, item))?;
        }
        Ok(Self { labels, shape })
    }

    fn is_in_post_order(&self, item: usize) -> bool {
        let mut orphans = Vec::new();
        for node in self.nodes(item) {
            let children = self.children(node);
            let mut present = children.iter().rev().filter(|&&child| child != EMPTY);
            if children.last() == Some(&EMPTY) || !present.all(|&it| orphans.pop() == Some(it)) {
                return false;
            }
            orphans.push(node as u32);
        }
        orphans.len() <= 1
    }
}
