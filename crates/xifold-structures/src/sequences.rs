use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::error::expect_count;
use crate::offsets::Offsets;
use crate::{DenseLabels, Labels, StructureError, SymbolLabels};

/// Sequences of any lengths, empty ones included. Their steps lie end to end as the nodes.
///
/// ```
/// use xifold_structures::Sequences;
///
/// let dna = Sequences::from_strings(["GATTACA", "CAT"])?;
/// assert_eq!((dna.len(), dna.nodes(1)), (2, 7..10));
///
/// let series = Sequences::from_series(2, [vec![0.0, 1.0, 0.5, 0.5], vec![1.0, 0.0]])?;
/// assert_eq!(series.labels().len(), 3);
/// # Ok::<(), xifold_structures::StructureError>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored")]
pub struct Sequences {
    labels: Labels,
    items: Offsets,
}

#[derive(Deserialize)]
struct Stored {
    labels: Labels,
    items: Offsets,
}

impl TryFrom<Stored> for Sequences {
    type Error = StructureError;

    fn try_from(Stored { labels, items }: Stored) -> Result<Self, StructureError> {
        expect_count("labels", items.total(), labels.len())?;
        Ok(Self { labels, items })
    }
}

impl Sequences {
    /// Cuts `labels` into sequences of the given lengths.
    pub fn new(
        labels: impl Into<Labels>,
        lengths: impl IntoIterator<Item = usize>,
    ) -> Result<Self, StructureError> {
        Stored { labels: labels.into(), items: Offsets::from_lengths(lengths)? }.try_into()
    }

    /// A sequence per string, with a symbol per Unicode code point.
    pub fn from_strings<S: AsRef<str>>(
        strings: impl IntoIterator<Item = S>,
    ) -> Result<Self, StructureError> {
        let mut vocabulary = crate::Vocabulary::default();
        let (mut symbols, mut lengths) = (Vec::new(), Vec::new());
        // Genomes run to billions of ASCII letters, too many to hash one by one.
        let mut ascii = [None; 128];
        for string in strings {
            let start = symbols.len();
            symbols.extend(string.as_ref().chars().map(|letter| {
                let mut intern = || vocabulary.intern(letter.encode_utf8(&mut [0; 4]));
                match ascii.get_mut(letter as usize) {
                    Some(symbol) => *symbol.get_or_insert_with(intern),
                    None => intern(),
                }
            }));
            lengths.push(symbols.len() - start);
        }
        Self::new(SymbolLabels::new(vocabulary, symbols)?, lengths)
    }

    /// A sequence per list of tokens, with a symbol per token.
    pub fn from_tokens<S: AsRef<str>>(
        lists: impl IntoIterator<Item = impl IntoIterator<Item = S>>,
    ) -> Result<Self, StructureError> {
        let (mut labels, mut lengths) = (SymbolLabels::default(), Vec::new());
        for tokens in lists {
            let start = labels.symbols().len();
            tokens.into_iter().for_each(|token| labels.push(token.as_ref()));
            lengths.push(labels.symbols().len() - start);
        }
        Self::new(labels, lengths)
    }

    /// A sequence per series, each given step after step with `channels` values a step.
    pub fn from_series<S: AsRef<[f64]>>(
        channels: usize,
        series: impl IntoIterator<Item = S>,
    ) -> Result<Self, StructureError> {
        let (mut values, mut lengths) = (Vec::new(), Vec::new());
        for one in series {
            let one = one.as_ref();
            let steps = one.len().checked_div(channels).unwrap_or(0);
            expect_count("values in a series", steps * channels, one.len())?;
            values.extend_from_slice(one);
            lengths.push(steps);
        }
        Self::new(DenseLabels::new(channels, values)?, lengths)
    }

    /// Plain vectors: a sequence of one step per label.
    pub fn from_vectors(labels: impl Into<Labels>) -> Result<Self, StructureError> {
        let labels = labels.into();
        let count = labels.len();
        Self::new(labels, std::iter::repeat_n(1, count))
    }

    /// The number of sequences.
    #[inline]
    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// Whether there are no sequences.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The labels of all steps.
    #[inline]
    pub fn labels(&self) -> &Labels {
        &self.labels
    }

    /// The steps of sequence `item`, first to last.
    #[inline]
    pub fn nodes(&self, item: usize) -> Range<usize> {
        self.items.range(item)
    }

    /// The steps of each sequence in turn.
    pub fn ranges(&self) -> impl ExactSizeIterator<Item = Range<usize>> + Clone + '_ {
        (0..self.len()).map(|item| self.nodes(item))
    }

    /// The length of the longest sequence.
    pub fn longest(&self) -> usize {
        self.ranges().map(|steps| steps.len()).max().unwrap_or(0)
    }

    /// Whether every sequence has exactly one step.
    pub fn are_vectors(&self) -> bool {
        self.ranges().all(|steps| steps.len() == 1)
    }

    /// The same sequences with other labels.
    pub fn with_labels(&self, labels: impl Into<Labels>) -> Result<Self, StructureError> {
        Stored { labels: labels.into(), items: self.items.clone() }.try_into()
    }

    /// A copy of `items`, in that order.
    pub fn select(&self, items: &[usize]) -> Result<Self, StructureError> {
        let ranges = items.iter().map(|&item| self.nodes(item));
        Self::new(self.labels.select(ranges.clone().flatten())?, ranges.map(|steps| steps.len()))
    }
}
