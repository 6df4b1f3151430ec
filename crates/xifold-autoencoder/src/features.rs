//! Labels to the system's inputs, and back.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use xifold_structures::{DenseLabels, Labels, SparseLabels, Structures, SymbolLabels};

use crate::AutoencoderError;
use crate::error::Result;

/// What the columns of A stand for: the features that are kept, then any presence channel.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Features {
    /// No labels, but the kind, width and names of the training labels.
    pub(crate) template: Labels,
    /// Ascending. Sparse features that never occur are left out; all others are kept.
    pub(crate) kept: Vec<u32>,
    /// The constant in the presence channel.
    pub(crate) presence: Option<f64>,
}

/// A collection's labels as inputs. Features that the model does not know are dropped.
pub(crate) struct Inputs<'a> {
    labels: &'a Labels,
    /// The input of each feature, unless features are numbered and sparse, which are searched for.
    table: Option<Vec<Option<u32>>>,
    features: &'a Features,
}

/// The largest magnitude of any value.
pub(crate) fn largest(labels: &Labels) -> f64 {
    if labels.as_symbols().is_some() {
        return 1.0;
    }
    let entries = (0..labels.len()).flat_map(|node| labels.get(node).entries());
    entries.fold(0.0, |largest, entry| entry.1.abs().max(largest))
}

/// Beside values many orders away from 1, either they or a 1 would be lost to rounding.
pub(crate) fn presence_beside(largest: f64) -> f64 {
    if largest == 0.0 || (1e-6..=1e6).contains(&largest) { 1.0 } else { largest }
}

impl Features {
    pub(crate) fn of(labels: &Labels, presence: bool) -> Result<Self> {
        let entries = || (0..labels.len()).flat_map(|node| labels.get(node).entries());
        let kept = match labels {
            Labels::Sparse(_) => {
                let mut kept: Vec<u32> = entries().map(|entry| entry.0).collect();
                kept.sort_unstable();
                kept.dedup();
                kept
            }
            _ => (0..labels.width() as u32).collect(),
        };
        // A symbol marks its own presence.
        let presence =
            (presence && labels.as_symbols().is_none()).then(|| presence_beside(largest(labels)));
        Ok(Self { template: labels.select([])?, kept, presence })
    }

    /// The number of inputs.
    pub(crate) fn len(&self) -> usize {
        self.kept.len() + usize::from(self.presence.is_some())
    }

    pub(crate) fn are_symbols(&self) -> bool {
        self.template.as_symbols().is_some()
    }

    pub(crate) fn input_of(&self, feature: u32) -> Option<u32> {
        self.kept.binary_search(&feature).ok().map(|input| input as u32)
    }

    pub(crate) fn presence_input(&self) -> Option<(u32, f64)> {
        self.presence.map(|value| (self.kept.len() as u32, value))
    }

    pub(crate) fn is_valid(&self) -> bool {
        self.is_consistent() && self.len() > 0
    }

    pub(crate) fn is_consistent(&self) -> bool {
        let width = self.template.width();
        let all_kept = matches!(self.template, Labels::Sparse(_)) || self.kept.len() == width;
        self.template.is_empty()
            && all_kept
            && self.kept.is_sorted_by(|a, b| a < b)
            && self.kept.last().is_none_or(|&last| (last as usize) < width)
            && self.presence.is_none_or(|it| it.is_finite() && it > 0.0 && !self.are_symbols())
    }

    /// The training data with its labels as inputs.
    pub(crate) fn training_data<'a>(&self, data: &'a Structures) -> Result<Cow<'a, Structures>> {
        let labels: Labels = match (data.labels(), self.presence) {
            (Labels::Symbols(_), _) | (Labels::Dense(_), None) => return Ok(Cow::Borrowed(data)),
            (Labels::Dense(dense), Some(presence)) => {
                let rows = dense.values().chunks(dense.width());
                let values = rows.flat_map(|row| row.iter().copied().chain([presence]));
                DenseLabels::new(self.len(), values.collect())?.into()
            }
            (labels, _) => {
                let (inputs, mut sparse) =
                    (self.inputs(labels)?, SparseLabels::numbered(self.len()));
                (0..labels.len()).try_for_each(|node| sparse.push(inputs.of(node)))?;
                sparse.into()
            }
        };
        Ok(Cow::Owned(data.with_labels(labels)?))
    }

    pub(crate) fn inputs<'a>(&'a self, labels: &'a Labels) -> Result<Inputs<'a>> {
        let same_kind = self.are_symbols() == labels.as_symbols().is_some();
        let table = match (labels, labels.names(), self.template.names()) {
            (_, Some(theirs), Some(ours)) if same_kind => {
                Some(theirs.translate(ours).into_iter().map(|it| self.input_of(it?)).collect())
            }
            (Labels::Dense(_), _, _)
                if !self.are_symbols() && labels.width() == self.template.width() =>
            {
                Some((0..labels.width() as u32).map(|feature| self.input_of(feature)).collect())
            }
            (Labels::Sparse(_), None, None) => None,
            _ => {
                let (expected, found) = (describe(&self.template), describe(labels));
                return Err(AutoencoderError::WrongKind { expected, found });
            }
        };
        Ok(Inputs { labels, table, features: self })
    }

    pub(crate) fn symbol_labels(&self, symbols: Vec<u32>) -> Result<Labels> {
        let vocabulary = self.template.names().cloned().unwrap_or_default();
        Ok(SymbolLabels::new(vocabulary, symbols)?.into())
    }

    /// Labels from a value per kept feature.
    pub(crate) fn vector_labels<'a>(
        &self,
        rows: impl Iterator<Item = &'a [f64]>,
    ) -> Result<Labels> {
        let Labels::Sparse(template) = &self.template else {
            return Ok(DenseLabels::new(self.kept.len(), rows.flatten().copied().collect())?.into());
        };
        let mut labels = template.clone();
        for row in rows {
            let entries = self.kept.iter().copied().zip(row.iter().copied());
            labels.push(entries.filter(|entry| entry.1 != 0.0))?;
        }
        Ok(labels.into())
    }
}

pub(crate) fn describe(labels: &Labels) -> String {
    match (labels, labels.names()) {
        (Labels::Symbols(_), _) => "symbols".to_owned(),
        (Labels::Dense(_), _) => format!("vectors of width {}", labels.width()),
        (Labels::Sparse(_), Some(_)) => "sparse vectors with named features".to_owned(),
        (Labels::Sparse(_), None) => "sparse vectors with numbered features".to_owned(),
    }
}

impl Inputs<'_> {
    /// The inputs of `node` that are not zero.
    #[inline]
    pub(crate) fn of(&self, node: usize) -> impl Iterator<Item = (u32, f64)> + '_ {
        let known = self.labels.get(node).entries().filter_map(|(feature, value)| {
            let input = match &self.table {
                Some(table) => table[feature as usize],
                None => self.features.input_of(feature),
            };
            Some((input?, value))
        });
        known.chain(self.features.presence_input())
    }

    pub(crate) fn are_dense(&self) -> bool {
        matches!(self.labels, Labels::Dense(_))
    }
}
