use serde::{Deserialize, Serialize};

use crate::StructureError;

/// A finite vector per node, all of one width, stored row after row.
///
/// ```
/// use xifold_structures::DenseLabels;
///
/// let labels = DenseLabels::new(2, vec![1.0, 2.0, 3.0, 4.0])?;
/// assert_eq!(labels.row(1), [3.0, 4.0]);
/// # Ok::<(), xifold_structures::StructureError>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored")]
pub struct DenseLabels {
    width: usize,
    values: Vec<f64>,
}

#[derive(Deserialize)]
struct Stored {
    width: usize,
    values: Vec<f64>,
}

impl TryFrom<Stored> for DenseLabels {
    type Error = StructureError;

    fn try_from(stored: Stored) -> Result<Self, StructureError> {
        Self::new(stored.width, stored.values)
    }
}

impl DenseLabels {
    /// Labels from rows of `width` values each; `width` is at least 1.
    pub fn new(width: usize, values: Vec<f64>) -> Result<Self, StructureError> {
        if width == 0 || !values.len().is_multiple_of(width) {
            return Err(StructureError::Malformed(
                "dense labels need whole rows of at least one value",
            ));
        }
        // A pass with no early exit is vectorised.
        let are_finite = values.iter().fold(true, |all, value| all & value.is_finite());
        match values
            .iter()
            .position(|value| are_finite || !value.is_finite())
            .filter(|_| !are_finite)
        {
            Some(at) => Err(StructureError::NotFinite { node: at / width }),
            None => Ok(Self { width, values }),
        }
    }

    /// The number of values in a label.
    #[inline]
    pub fn width(&self) -> usize {
        self.width
    }

    /// All values, row after row.
    #[inline]
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The label of `node`.
    #[inline]
    pub fn row(&self, node: usize) -> &[f64] {
        &self.values[node * self.width..][..self.width]
    }

    pub(crate) fn len(&self) -> usize {
        self.values.len() / self.width
    }

    pub(crate) fn select(&self, nodes: impl IntoIterator<Item = usize>) -> Self {
        let mut values = Vec::new();
        nodes.into_iter().for_each(|node| values.extend_from_slice(self.row(node)));
        Self { width: self.width, values }
    }
}
