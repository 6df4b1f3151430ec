use std::hash::{Hash, Hasher};
use std::ops::Range;

use hashbrown::HashTable;
use rustc_hash::FxHasher;
use serde::{Deserialize, Serialize};

use crate::{EMPTY, Forest, Graphs, Labels, Sequences, StructureError};

/// A collection of any one kind.
///
/// ```
/// use xifold_structures::{Sequences, Structures};
///
/// let words = Structures::from(Sequences::from_strings(["ab", "c", "ab"])?);
/// assert_eq!(words.kind(), "sequences of symbols");
/// assert_eq!(words.first_equal(), [0, 1, 0]);
/// # Ok::<(), xifold_structures::StructureError>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Structures {
    /// Sequences, or plain vectors.
    Sequences(Sequences),
    /// Ordered trees.
    Trees(Forest),
    /// Graphs.
    Graphs(Graphs),
}

impl Structures {
    /// The number of items.
    pub fn len(&self) -> usize {
        match self {
            Self::Sequences(sequences) => sequences.len(),
            Self::Trees(forest) => forest.len(),
            Self::Graphs(graphs) => graphs.len(),
        }
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The labels of all nodes.
    #[inline]
    pub fn labels(&self) -> &Labels {
        match self {
            Self::Sequences(sequences) => sequences.labels(),
            Self::Trees(forest) => forest.labels(),
            Self::Graphs(graphs) => graphs.labels(),
        }
    }

    /// The nodes of `item`.
    #[inline]
    pub fn nodes(&self, item: usize) -> Range<usize> {
        match self {
            Self::Sequences(sequences) => sequences.nodes(item),
            Self::Trees(forest) => forest.nodes(item),
            Self::Graphs(graphs) => graphs.nodes(item),
        }
    }

    /// The kind of structure and of label, as a plural noun for messages.
    pub fn kind(&self) -> String {
        let labels = self.labels();
        match self {
            Self::Sequences(it) if labels.as_symbols().is_none() && it.are_vectors() => {
                labels.kind().to_owned()
            }
            Self::Sequences(_) => format!("sequences of {}", labels.kind()),
            Self::Trees(_) => format!("trees of {}", labels.kind()),
            Self::Graphs(_) => format!("graphs of {}", labels.kind()),
        }
    }

    /// The same structures with other labels, given in node order.
    pub fn with_labels(&self, labels: impl Into<Labels>) -> Result<Self, StructureError> {
        Ok(match self {
            Self::Sequences(sequences) => sequences.with_labels(labels)?.into(),
            Self::Trees(forest) => forest.with_labels(labels)?.into(),
            Self::Graphs(graphs) => graphs.with_labels(labels)?.into(),
        })
    }

    /// A copy of `items`, in that order. Panics if one is out of range.
    pub fn select(&self, items: &[usize]) -> Result<Self, StructureError> {
        Ok(match self {
            Self::Sequences(sequences) => sequences.select(items)?.into(),
            Self::Trees(forest) => forest.select(items)?.into(),
            Self::Graphs(graphs) => graphs.select(items)?.into(),
        })
    }

    /// For each item, the first item that equals it. Takes linear time. Graphs are equal only if their
    /// nodes are also in the same order.
    pub fn first_equal(&self) -> Vec<usize> {
        let mut known: HashTable<(u64, usize)> = HashTable::with_capacity(self.len());
        let mut first_of = |item: usize| {
            let mut hasher = FxHasher::default();
            self.labels_of(item).for_each(|label| label.hash(&mut hasher));
            self.links_of(item).for_each(|link| link.hash(&mut hasher));
            let hash = hasher.finish();
            let same = |&(other_hash, other): &(u64, usize)| {
                other_hash == hash
                    && self.labels_of(item).eq(self.labels_of(other))
                    && self.links_of(item).eq(self.links_of(other))
            };
            known.entry(hash, same, |entry| entry.0).or_insert((hash, item)).get().1
        };
        (0..self.len()).map(&mut first_of).collect()
    }

    fn labels_of(&self, item: usize) -> impl Iterator<Item = crate::Label<'_>> {
        let labels = self.labels();
        let attributes = if let Self::Graphs(graphs) = self { graphs.attributes() } else { None };
        let rows = attributes.into_iter().flat_map(move |rows| {
            self.nodes(item).map(move |node| crate::Label::Dense(rows.row(node)))
        });
        self.nodes(item).map(|node| labels.get(node)).chain(rows)
    }

    /// What fixes the shape of `item` beyond its node count, independent of its place in the arena.
    fn links_of(&self, item: usize) -> impl Iterator<Item = usize> {
        let forest = if let Self::Trees(forest) = self { Some(forest) } else { None };
        let graphs = if let Self::Graphs(graphs) = self { Some(graphs) } else { None };
        let arcs = graphs.into_iter().flat_map(move |graphs| {
            let nodes = graphs.nodes(item);
            nodes.clone().flat_map(move |node| {
                let links =
                    graphs.links(node).flat_map(move |it| [it.0 - nodes.start, it.1 as usize]);
                std::iter::once(graphs.arcs(node).len()).chain(links)
            })
        });
        let slots = forest.into_iter().flat_map(move |forest| {
            forest.nodes(item).flat_map(|node| {
                let children = forest.children(node);
                let filled = children.iter().map(|&child| usize::from(child != EMPTY));
                std::iter::once(children.len()).chain(filled)
            })
        });
        slots.chain(arcs)
    }
}

impl From<Sequences> for Structures {
    fn from(sequences: Sequences) -> Self {
        Self::Sequences(sequences)
    }
}

impl From<Forest> for Structures {
    fn from(forest: Forest) -> Self {
        Self::Trees(forest)
    }
}

impl From<Graphs> for Structures {
    fn from(graphs: Graphs) -> Self {
        Self::Graphs(graphs)
    }
}
