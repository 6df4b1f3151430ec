//! ΞᵀΞ as a value that can be stored, and added to that of other sequences.

use std::num::NonZeroUsize;

use faer::Mat;
use serde::{Deserialize, Serialize};
use xifold_core::{Bytes, Control, Stop};
use xifold_structures::Sequences;

use super::{Toeplitz, lagged_columns};
use crate::Columns;

/// ΞᵀΞ of some sequences. Every step is a row of Ξ, so that of a union is the sum of its parts'.
///
/// With c columns, at most the features times the horizon, it holds c² / 2 values however many
/// sequences went in. Making it takes one pass, with a product per pair of values within a horizon.
///
/// ```
/// use xifold_core::Control;
/// use xifold_structures::Sequences;
/// use xifold_xi::{ColumnGram, Placed};
///
/// let control = Control::default();
/// let of = |series: &[&[f64]]| -> Result<_, Box<dyn std::error::Error>> {
///     Ok(ColumnGram::new(&Sequences::from_series(1, series)?, None, &control)?)
/// };
/// let (short, long) = (of(&[&[2.0]])?, of(&[&[1.0, 3.0]])?);
/// let parts = [&short, &long].map(|gram| Placed { gram, features: vec![(0, 1.0)] });
/// assert_eq!(ColumnGram::sum(&parts, 3.0, &control)?, of(&[&[2.0], &[1.0, 3.0]])?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored")]
pub struct ColumnGram {
    depth: usize,
    /// The number of columns of each feature. They lie feature after feature, each by rising lag.
    lags: Vec<usize>,
    unit: f64,
    /// The lower triangle, column after column.
    values: Vec<f64>,
}

/// A term of [`ColumnGram::sum`].
#[derive(Debug, Clone)]
pub struct Placed<'a> {
    /// The matrix.
    pub gram: &'a ColumnGram,
    /// For each of its features, a different feature of the sum, and a factor on its values.
    pub features: Vec<(usize, f64)>,
}

#[derive(Deserialize)]
struct Stored {
    depth: usize,
    lags: Vec<usize>,
    unit: f64,
    values: Vec<f64>,
}

impl TryFrom<Stored> for ColumnGram {
    type Error = &'static str;

    fn try_from(Stored { depth, lags, unit, values }: Stored) -> Result<Self, Self::Error> {
        let size = lags.iter().try_fold(0_usize, |sum, &lags| sum.checked_add(lags));
        let expected = size.and_then(|size| Some(size.checked_mul(size.checked_add(1)?)? / 2));
        let sound = expected == Some(values.len())
            && u32::try_from(depth).is_ok()
            && lags.iter().all(|&lags| lags <= depth)
            && unit.is_normal()
            && unit > 0.0
            && values.iter().all(|value| value.is_finite());
        sound
            .then_some(Self { depth, lags, unit, values })
            .ok_or("the lagged sums are inconsistent")
    }
}

/// A power of two, so that dividing by it rounds nothing.
fn unit_near(magnitude: f64) -> f64 {
    2f64.powi(magnitude.log2().round().clamp(-1020.0, 1020.0) as i32)
}

fn reserve(size: usize, copies: f64, control: &Control) -> Result<(), Stop> {
    let needed = Bytes::of::<f64>(copies * (size as f64).powi(2));
    control.reserve(&format!("summing the products of {size} columns"), needed)
}

impl ColumnGram {
    /// That of `sequences`, without the lags of `horizon` steps or more.
    pub fn new(
        sequences: &Sequences,
        horizon: Option<NonZeroUsize>,
        control: &Control,
    ) -> Result<Self, Stop> {
        let toeplitz = Toeplitz::new(sequences, horizon.map_or(usize::MAX, NonZeroUsize::get));
        let (size, unit) = (toeplitz.shape().1, unit_near(toeplitz.magnitude));
        reserve(size, 3.0, control)?;
        let mut values = Vec::with_capacity(size * (size + 1) / 2);
        if size > 0 {
            let lower = toeplitz.column_gram(unit.recip(), control)?;
            (0..size).for_each(|column| values.extend(&lower.col_as_slice(column)[column..]));
        }
        Ok(Self { depth: toeplitz.depth, lags: toeplitz.lags(), unit, values })
    }

    /// That of the sequences of all `parts`, which had one horizon, and whose largest value is about
    /// `magnitude` after their factors. Takes time linear in the result.
    pub fn sum(parts: &[Placed<'_>], magnitude: f64, control: &Control) -> Result<Self, Stop> {
        let mut lags = Vec::new();
        for Placed { gram, features } in parts {
            for (&own, &(feature, _)) in gram.lags.iter().zip(features) {
                lags.resize(lags.len().max(feature + 1), 0);
                lags[feature] = own.max(lags[feature]);
            }
        }
        let mut size = 0;
        let mut start = |lags: &usize| {
            size += lags;
            size - lags
        };
        let starts: Vec<_> = lags.iter().map(&mut start).collect();
        reserve(size, 1.5, control)?;

        let (unit, mut values) = (unit_near(magnitude), vec![0.0; size * (size + 1) / 2]);
        for Placed { gram, features } in parts {
            let of_feature = |(&lags, &(feature, factor)): (&usize, &(usize, f64))| {
                (starts[feature]..).take(lags).map(move |at| (at, factor * (gram.unit / unit)))
            };
            let columns: Vec<_> = gram.lags.iter().zip(features).flat_map(of_feature).collect();
            for (first, &(one, by)) in columns.iter().enumerate() {
                for (&(other, factor), value) in columns[first..].iter().zip(gram.column(first)) {
                    let (column, row) = (one.min(other), one.max(other));
                    values[column_start(size, column) + row - column] += value * by * factor;
                }
                control.check()?;
            }
        }
        let depth = parts.iter().map(|part| part.gram.depth).max().unwrap_or(0);
        Ok(Self { depth, lags, unit, values })
    }

    /// The number of features, whether they have columns or not.
    pub fn features(&self) -> usize {
        self.lags.len()
    }

    /// The number of columns.
    pub fn size(&self) -> usize {
        (2 * self.values.len()).isqrt()
    }

    /// What the columns stand for.
    pub fn columns(&self) -> Columns {
        lagged_columns(self.depth, &self.lags)
    }

    /// What Ξ was divided by, to keep its squares in range.
    pub fn unit(&self) -> f64 {
        self.unit
    }

    /// The Frobenius norm of Ξ.
    pub fn norm(&self) -> f64 {
        (0..self.size()).map(|at| self.column(at)[0]).sum::<f64>().sqrt() * self.unit
    }

    /// ΞᵀΞ / [`unit`](Self::unit)², on these rows and the same columns.
    pub fn matrix(&self, columns: &[u32]) -> Mat<f64> {
        let size = self.size();
        Mat::from_fn(columns.len(), columns.len(), |one, other| {
            let (one, other) = (columns[one] as usize, columns[other] as usize);
            self.values[column_start(size, one.min(other)) + one.abs_diff(other)]
        })
    }

    /// From the diagonal down.
    fn column(&self, column: usize) -> &[f64] {
        let size = self.size();
        &self.values[column_start(size, column)..][..size - column]
    }
}

fn column_start(size: usize, column: usize) -> usize {
    column * (2 * size + 1 - column) / 2
}
