use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::{expect_below, expect_count};
use crate::offsets::Offsets;
use crate::{StructureError, Vocabulary};

/// A finite sparse vector per node.
///
/// Features are either numbered, and then mean the same in every collection, or named, and then
/// compare by name as symbols do. Rows are kept ascending and free of zeros.
///
/// ```
/// use xifold_structures::SparseLabels;
///
/// let mut chords = SparseLabels::numbered(128);
/// chords.push([(67, 1.0), (60, 1.0)])?;
/// assert_eq!(chords.row(0).0, [60, 67]);
///
/// let mut bags = SparseLabels::named(Default::default());
/// bags.push_named([("to", 1.0), ("be", 1.0), ("to", 1.0)])?;
/// assert_eq!(bags.row(0).1, [2.0, 1.0]);
/// # Ok::<(), xifold_structures::StructureError>(())
/// ```
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Stored")]
pub struct SparseLabels {
    width: usize,
    names: Option<Arc<Vocabulary>>,
    rows: Offsets,
    features: Vec<u32>,
    values: Vec<f64>,
}

#[derive(Deserialize)]
struct Stored {
    width: usize,
    names: Option<Vocabulary>,
    rows: Offsets,
    features: Vec<u32>,
    values: Vec<f64>,
}

impl TryFrom<Stored> for SparseLabels {
    type Error = StructureError;

    fn try_from(stored: Stored) -> Result<Self, StructureError> {
        expect_count("features", stored.rows.total(), stored.features.len())?;
        expect_count("values", stored.rows.total(), stored.values.len())?;
        let mut labels = stored.names.map_or(Self::numbered(stored.width), Self::named);
        for row in 0..stored.rows.len() {
            labels
                .push(stored.rows.range(row).map(|at| (stored.features[at], stored.values[at])))?;
        }
        Ok(labels)
    }
}

impl SparseLabels {
    /// No labels yet, over the features `0..width`.
    pub fn numbered(width: usize) -> Self {
        let (features, values) = Default::default();
        Self { width, names: None, rows: Offsets::default(), features, values }
    }

    /// No labels yet, over features that start as `names` and grow with [`Self::push_named`].
    pub fn named(names: Vocabulary) -> Self {
        let width = names.len();
        Self { names: Some(Arc::new(names)), ..Self::numbered(width) }
    }

    /// Adds a label from `(feature, value)` pairs in any order. Repeated features add up.
    /// After an error the labels are as they were.
    pub fn push(
        &mut self,
        entries: impl IntoIterator<Item = (u32, f64)>,
    ) -> Result<(), StructureError> {
        let start = self.features.len();
        for (feature, value) in entries {
            self.features.push(feature);
            self.values.push(value);
        }
        self.finish_row(start).inspect_err(|_| {
            self.features.truncate(start);
            self.values.truncate(start);
        })
    }

    /// Adds a label from `(name, value)` pairs, as [`Self::push`] does. Fails on numbered features.
    pub fn push_named<S: AsRef<str>>(
        &mut self,
        entries: impl IntoIterator<Item = (S, f64)>,
    ) -> Result<(), StructureError> {
        let unnamed = StructureError::Malformed("these sparse features are numbered, not named");
        let names = Arc::make_mut(self.names.as_mut().ok_or(unnamed)?);
        let entries: Vec<_> =
            entries.into_iter().map(|(name, value)| (names.intern(name.as_ref()), value)).collect();
        self.width = names.len();
        self.push(entries)
    }

    fn finish_row(&mut self, start: usize) -> Result<(), StructureError> {
        let ascending = self.features[start..].is_sorted_by(|a, b| a < b);
        if !ascending || self.values[start..].contains(&0.0) {
            let mut entries: Vec<_> =
                self.features.drain(start..).zip(self.values.drain(start..)).collect();
            entries.sort_by_key(|entry| entry.0);
            for repeats in entries.chunk_by(|a, b| a.0 == b.0) {
                let sum: f64 = repeats.iter().map(|entry| entry.1).sum();
                if sum != 0.0 {
                    self.features.push(repeats[0].0);
                    self.values.push(sum);
                }
            }
        }
        expect_below("feature", &self.features[start..], self.width)?;
        if !self.values[start..].iter().all(|value| value.is_finite()) {
            return Err(StructureError::NotFinite { node: self.len() });
        }
        self.rows.push(self.features.len() - start)
    }

    /// The number of features.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The names of the features, unless they are numbered.
    pub fn names(&self) -> Option<&Vocabulary> {
        self.names.as_deref()
    }

    /// The features and values of `node`.
    #[inline]
    pub fn row(&self, node: usize) -> (&[u32], &[f64]) {
        let range = self.rows.range(node);
        (&self.features[range.clone()], &self.values[range])
    }

    pub(super) fn len(&self) -> usize {
        self.rows.len()
    }

    pub(super) fn select(
        &self,
        nodes: impl IntoIterator<Item = usize>,
    ) -> Result<Self, StructureError> {
        let mut selected = Self { names: self.names.clone(), ..Self::numbered(self.width) };
        for node in nodes {
            let (features, values) = self.row(node);
            selected.rows.push(features.len())?;
            selected.features.extend_from_slice(features);
            selected.values.extend_from_slice(values);
        }
        Ok(selected)
    }

    fn named_row(&self, names: &Vocabulary, node: usize) -> Vec<(String, f64)> {
        let (features, values) = self.row(node);
        let texts = features.iter().map(|&feature| names.text(feature).to_owned());
        let mut row: Vec<_> = texts.zip(values.iter().copied()).collect();
        row.sort_by(|a, b| a.0.cmp(&b.0));
        row
    }
}

/// Compares the values, matching named features by name. Unused features do not count.
impl PartialEq for SparseLabels {
    fn eq(&self, other: &Self) -> bool {
        self.rows == other.rows
            && match (self.names(), other.names()) {
                (None, None) => self.features == other.features && self.values == other.values,
                (Some(ours), Some(theirs)) => (0..self.len())
                    .all(|node| self.named_row(ours, node) == other.named_row(theirs, node)),
                _ => false,
            }
    }
}
