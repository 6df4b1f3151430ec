use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use crate::StructureError;

/// Distinct texts, numbered from 0 in the order of their first use.
///
/// Numbers mean nothing outside their own vocabulary: symbols of two collections compare by text,
/// through [`Vocabulary::translate`]. Look-ups take constant time.
///
/// ```
/// use xifold_structures::Vocabulary;
///
/// let mut words = Vocabulary::default();
/// assert_eq!([words.intern("to"), words.intern("be"), words.intern("to")], [0, 1, 0]);
/// assert_eq!(words.text(1), "be");
/// assert_eq!(words.translate(&["be", "or"].into_iter().collect()), [None, Some(0)]);
/// ```
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub struct Vocabulary {
    texts: Vec<String>,
    index: HashTable<u32>,
}

impl Vocabulary {
    /// The number of `text`, which is added if it is new.
    pub fn intern(&mut self, text: &str) -> u32 {
        if let Some(symbol) = self.get(text) {
            return symbol;
        }
        let symbol = self.texts.len() as u32;
        self.texts.push(text.to_owned());
        self.index.insert_unique(hash(text), symbol, |&other| hash(&self.texts[other as usize]));
        symbol
    }

    /// The number of `text`, if it has one.
    pub fn get(&self, text: &str) -> Option<u32> {
        // `memcmp` is very slow on the dangling pointer of an empty string, a common label.
        let same = |other: &str| if text.is_empty() { other.is_empty() } else { other == text };
        self.index.find(hash(text), |&symbol| same(self.text(symbol))).copied()
    }

    /// The text of `symbol`. Panics if there is no such symbol.
    #[inline]
    pub fn text(&self, symbol: u32) -> &str {
        &self.texts[symbol as usize]
    }

    /// All texts, in the order of their numbers.
    pub fn texts(&self) -> impl ExactSizeIterator<Item = &str> {
        self.texts.iter().map(String::as_str)
    }

    /// The number of texts.
    pub fn len(&self) -> usize {
        self.texts.len()
    }

    /// Whether there are no texts.
    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    /// The same texts in ascending order, and the number that each symbol has there.
    pub fn sorted(&self) -> (Self, Vec<u32>) {
        let mut texts: Vec<_> = self.texts().collect();
        texts.sort_unstable();
        let sorted: Self = texts.into_iter().collect();
        let ranks = self.translate(&sorted).into_iter().flatten().collect();
        (sorted, ranks)
    }

    /// For each symbol here, the number of the same text in `other`.
    pub fn translate(&self, other: &Self) -> Vec<Option<u32>> {
        self.texts().map(|text| other.get(text)).collect()
    }
}

fn hash(text: &str) -> u64 {
    FxBuildHasher.hash_one(text)
}

impl PartialEq for Vocabulary {
    fn eq(&self, other: &Self) -> bool {
        self.texts == other.texts
    }
}

impl<S: AsRef<str>> FromIterator<S> for Vocabulary {
    fn from_iter<I: IntoIterator<Item = S>>(texts: I) -> Self {
        let mut vocabulary = Self::default();
        for text in texts {
            vocabulary.intern(text.as_ref());
        }
        vocabulary
    }
}

impl TryFrom<Vec<String>> for Vocabulary {
    type Error = StructureError;

    fn try_from(texts: Vec<String>) -> Result<Self, StructureError> {
        let mut vocabulary = Self::default();
        for (position, name) in texts.into_iter().enumerate() {
            if vocabulary.intern(&name) as usize != position {
                return Err(StructureError::Repeated { what: "symbol", name });
            }
        }
        Ok(vocabulary)
    }
}

impl From<Vocabulary> for Vec<String> {
    fn from(vocabulary: Vocabulary) -> Self {
        vocabulary.texts
    }
}
