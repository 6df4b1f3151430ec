use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::expect_below;
use crate::{StructureError, Vocabulary};

/// A symbol per node, as numbers in a [`Vocabulary`].
///
/// ```
/// use xifold_structures::SymbolLabels;
///
/// let mut labels = SymbolLabels::default();
/// ["NP", "VP", "NP"].into_iter().for_each(|tag| labels.push(tag));
/// assert_eq!(labels.symbols(), [0, 1, 0]);
/// assert_eq!(labels.text(2), "NP");
/// ```
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(try_from = "Stored")]
pub struct SymbolLabels {
    vocabulary: Arc<Vocabulary>,
    symbols: Vec<u32>,
}

#[derive(Deserialize)]
struct Stored {
    vocabulary: Vocabulary,
    symbols: Vec<u32>,
}

impl TryFrom<Stored> for SymbolLabels {
    type Error = StructureError;

    fn try_from(stored: Stored) -> Result<Self, StructureError> {
        Self::new(stored.vocabulary, stored.symbols)
    }
}

impl SymbolLabels {
    /// Labels from numbers in `vocabulary`, which may also hold unused symbols.
    pub fn new(
        vocabulary: impl Into<Arc<Vocabulary>>,
        symbols: Vec<u32>,
    ) -> Result<Self, StructureError> {
        let vocabulary = vocabulary.into();
        expect_below("symbol", &symbols, vocabulary.len())?;
        Ok(Self { vocabulary, symbols })
    }

    /// Adds a label.
    pub fn push(&mut self, text: &str) {
        let known = self.vocabulary.get(text);
        self.symbols
            .push(known.unwrap_or_else(|| Arc::make_mut(&mut self.vocabulary).intern(text)));
    }

    /// The texts that the numbers stand for.
    #[inline]
    pub fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    /// Every node's symbol.
    #[inline]
    pub fn symbols(&self) -> &[u32] {
        &self.symbols
    }

    /// The text of `node`'s symbol.
    #[inline]
    pub fn text(&self, node: usize) -> &str {
        self.vocabulary.text(self.symbols[node])
    }

    pub(crate) fn select(&self, nodes: impl IntoIterator<Item = usize>) -> Self {
        // Unlike `collect`, this runs through chained ranges as nested loops.
        let mut symbols = Vec::new();
        nodes.into_iter().for_each(|node| symbols.push(self.symbols[node]));
        Self { vocabulary: Arc::clone(&self.vocabulary), symbols }
    }
}

/// Compares by text, however the symbols are numbered.
impl PartialEq for SymbolLabels {
    fn eq(&self, other: &Self) -> bool {
        self.symbols.len() == other.symbols.len()
            && (0..self.symbols.len()).all(|node| self.text(node) == other.text(node))
    }
}

impl<S: AsRef<str>> FromIterator<S> for SymbolLabels {
    fn from_iter<I: IntoIterator<Item = S>>(texts: I) -> Self {
        let mut labels = Self::default();
        texts.into_iter().for_each(|text| labels.push(text.as_ref()));
        labels
    }
}
