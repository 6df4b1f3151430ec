use faer::MatRef;
use rayon::prelude::*;

use crate::AutoencoderError;
use crate::error::Result;

/// Finite state vectors of one dimension, stored row after row.
///
/// ```
/// use xifold_autoencoder::States;
///
/// let states = States::new(2, vec![1.0, 2.0, 3.0, 4.0])?;
/// assert_eq!((states.len(), states.row(1)), (2, &[3.0, 4.0][..]));
/// # Ok::<(), xifold_autoencoder::AutoencoderError>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct States {
    dimension: usize,
    values: Vec<f64>,
}

impl States {
    /// States from rows of `dimension` values each.
    pub fn new(dimension: usize, values: Vec<f64>) -> Result<Self> {
        if dimension == 0 || !values.len().is_multiple_of(dimension) {
            return Err(AutoencoderError::Setting("states need whole rows of at least one value"));
        }
        // No early exit within a row, so that the loop is vectorised.
        let broken = |row: &[f64]| row.iter().fold(false, |any, value| any | !value.is_finite());
        let rows = values.par_chunks(dimension).with_min_len(1 + (1 << 16) / dimension);
        match rows.position_first(broken) {
            Some(item) => Err(AutoencoderError::NotFinite { item }),
            None => Ok(Self { dimension, values }),
        }
    }

    /// The number of states.
    pub fn len(&self) -> usize {
        self.values.len() / self.dimension
    }

    /// Whether there are no states.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// The number of values in a state.
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    /// One state. Panics if there is no such row.
    pub fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.dimension..][..self.dimension]
    }

    /// All values, row after row.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// All values, row after row, without a copy.
    pub fn into_values(self) -> Vec<f64> {
        self.values
    }

    /// A view with a row per state.
    pub fn as_matrix(&self) -> MatRef<'_, f64> {
        MatRef::from_row_major_slice(&self.values, self.len(), self.dimension)
    }
}
