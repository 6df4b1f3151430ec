mod dense;
mod sparse;
mod symbols;

use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

pub use dense::DenseLabels;
pub use sparse::SparseLabels;
pub use symbols::SymbolLabels;

use crate::{StructureError, Vocabulary};

/// One label per node, all of one kind.
///
/// Every label is also a vector of [`Labels::width`] features; a symbol is a one-hot vector.
///
/// ```
/// use xifold_structures::{Labels, SymbolLabels};
///
/// let labels = Labels::from(["a", "b", "a"].into_iter().collect::<SymbolLabels>());
/// assert_eq!((labels.len(), labels.width()), (3, 2));
/// assert_eq!(labels.get(1).entries().collect::<Vec<_>>(), [(1, 1.0)]);
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Labels {
    /// Characters, words or tags.
    Symbols(SymbolLabels),
    /// Vectors of one width.
    Dense(DenseLabels),
    /// Vectors that are mostly zero.
    Sparse(SparseLabels),
}

impl Labels {
    /// The number of labels.
    pub fn len(&self) -> usize {
        match self {
            Self::Symbols(labels) => labels.symbols().len(),
            Self::Dense(labels) => labels.len(),
            Self::Sparse(labels) => labels.len(),
        }
    }

    /// Whether there are no labels.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of features.
    pub fn width(&self) -> usize {
        match self {
            Self::Symbols(labels) => labels.vocabulary().len(),
            Self::Dense(labels) => labels.width(),
            Self::Sparse(labels) => labels.width(),
        }
    }

    /// The names of the features, where features compare by name and not by position.
    pub fn names(&self) -> Option<&Vocabulary> {
        match self {
            Self::Symbols(labels) => Some(labels.vocabulary()),
            Self::Dense(_) => None,
            Self::Sparse(labels) => labels.names(),
        }
    }

    /// The labels as symbols, if that is their kind.
    pub fn as_symbols(&self) -> Option<&SymbolLabels> {
        match self {
            Self::Symbols(labels) => Some(labels),
            _ => None,
        }
    }

    /// The kind, as a plural noun for messages.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Symbols(_) => "symbols",
            Self::Dense(_) => "dense vectors",
            Self::Sparse(_) => "sparse vectors",
        }
    }

    /// The label of `node`. Panics if there is no such node.
    #[inline]
    pub fn get(&self, node: usize) -> Label<'_> {
        match self {
            Self::Symbols(labels) => Label::Symbol(labels.symbols()[node]),
            Self::Dense(labels) => Label::Dense(labels.row(node)),
            Self::Sparse(labels) => {
                let (features, values) = labels.row(node);
                Label::Sparse(features, values)
            }
        }
    }

    /// The labels of `nodes`, in that order and over the same features.
    pub fn select(&self, nodes: impl IntoIterator<Item = usize>) -> Result<Self, StructureError> {
        Ok(match self {
            Self::Symbols(labels) => labels.select(nodes).into(),
            Self::Dense(labels) => labels.select(nodes).into(),
            Self::Sparse(labels) => labels.select(nodes)?.into(),
        })
    }
}

impl From<SymbolLabels> for Labels {
    fn from(labels: SymbolLabels) -> Self {
        Self::Symbols(labels)
    }
}

impl From<DenseLabels> for Labels {
    fn from(labels: DenseLabels) -> Self {
        Self::Dense(labels)
    }
}

impl From<SparseLabels> for Labels {
    fn from(labels: SparseLabels) -> Self {
        Self::Sparse(labels)
    }
}

/// One node's label. Equality and hashing are meaningful within one collection.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Label<'a> {
    /// A number in the collection's vocabulary.
    Symbol(u32),
    /// A value for every feature.
    Dense(&'a [f64]),
    /// Ascending features and their values.
    Sparse(&'a [u32], &'a [f64]),
}

impl<'a> Label<'a> {
    /// The features that are not zero, ascending, with their values.
    #[inline]
    pub fn entries(self) -> impl Iterator<Item = (u32, f64)> + 'a {
        let values = match self {
            Self::Symbol(_) => &[1.0],
            Self::Dense(values) | Self::Sparse(_, values) => values,
        };
        values.iter().enumerate().filter(|(_, value)| **value != 0.0).map(move |(at, &value)| {
            let feature = match self {
                Self::Symbol(symbol) => symbol,
                Self::Dense(_) => at as u32,
                Self::Sparse(features, _) => features[at],
            };
            (feature, value)
        })
    }
}

// Collections hold no NaN.
impl Eq for Label<'_> {}

impl Hash for Label<'_> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        if let Self::Symbol(symbol) = self {
            return symbol.hash(state);
        }
        // Skipping zeros makes 0.0 and -0.0, which are equal, hash alike.
        self.entries().for_each(|(feature, value)| (feature, value.to_bits()).hash(state));
    }
}
