//! ΞᵀΞ from sums over the sequences, in memory that does not grow with the data.
//!
//! Write r for a sequence reversed. The block of lags (i, j) is Σ_m r_(i+m) r_(j+m)ᵀ, so it is
//! r_i r_jᵀ plus the block (i+1, j+1). That leaves the Gram matrix of the last rows and, where a
//! horizon cuts the diagonals short, the lagged products that lie beyond it.

use std::ops::Range;

use faer::{Accum, Mat, MatRef, Par};
use rayon::prelude::*;
use xifold_core::{Control, Stage, Stop};
use xifold_svd::algebra::{add_gram, multiply_into};

use super::Toeplitz;
use super::partition::pieces;

/// Rows in one dense product.
const ROWS: usize = 256;

/// The work of one product of two values that is added at a place of its own.
const SCATTERED: f64 = 40.0;

/// The work of a sum from dense products, and from the non-zero values alone.
struct Work {
    dense: f64,
    sparse: f64,
}

impl Work {
    fn least(&self) -> f64 {
        self.dense.min(self.sparse)
    }

    fn is_sparse(&self) -> bool {
        self.sparse < self.dense
    }
}

impl Toeplitz<'_> {
    /// The work of [`Self::column_gram`].
    pub(crate) fn column_gram_work(&self) -> f64 {
        let beyond: usize = self.sequences.ranges().map(|steps| self.beyond(steps).len()).sum();
        self.sequences.len() as f64 * self.last_row_work().least()
            + beyond as f64 * self.step_work().least()
            + 200.0 * (self.shape().1 as f64).powi(2)
    }

    fn values_per_step(&self) -> f64 {
        self.values / self.shape().0.max(1) as f64
    }

    fn last_row_work(&self) -> Work {
        let entries = self.values_per_step() * self.depth as f64;
        let dense = 1.2 * (self.shape().1 as f64).powi(2);
        Work { dense, sparse: 2.0 * SCATTERED * entries * entries }
    }

    /// For one step beyond the horizon.
    fn step_work(&self) -> Work {
        let features = self.features().count() as f64;
        Work {
            dense: 2.5 * features * features * (self.depth + self.fold()) as f64,
            sparse: SCATTERED * self.values_per_step().powi(2) * (self.depth + 8) as f64,
        }
    }

    /// The lower triangle of `factor`² ΞᵀΞ.
    pub(crate) fn column_gram(&self, factor: f64, control: &Control) -> Result<Mat<f64>, Stop> {
        let stage = control.stage("summing lagged products", self.shape().0);
        let mut gram = self.last_rows_gram(factor, &stage)?;
        let lagged = self.lagged_products(factor, &stage)?;

        let features: Vec<Range<usize>> = self.features().map(|it| self.columns_of(it)).collect();
        // Σ over the steps u beyond the horizon of x_(u+ahead)[later] × x_u[earlier].
        let beyond = |later: usize, earlier: usize, ahead: usize| {
            lagged.as_ref().map_or(0.0, |it| it[(ahead * features.len() + later, earlier)])
        };
        for (b, of_b) in features.iter().enumerate() {
            for (j, column) in of_b.clone().enumerate().rev() {
                for (a, of_a) in features.iter().enumerate().skip(b) {
                    for (i, row) in of_a.clone().enumerate().skip(if a == b { j } else { 0 }) {
                        gram[(row, column)] += if row + 1 < of_a.end && column + 1 < of_b.end {
                            gram[(row + 1, column + 1)]
                        } else if j + 1 == self.depth {
                            beyond(a, b, j - i)
                        } else if i + 1 == self.depth {
                            beyond(b, a, i - j)
                        } else {
                            0.0
                        };
                    }
                }
            }
        }
        Ok(gram)
    }

    /// The steps that the last row of their sequence does not reach.
    fn beyond(&self, steps: Range<usize>) -> Range<usize> {
        steps.start..steps.start + steps.len().saturating_sub(self.depth)
    }

    /// Steps laid side by side in one row, so that few channels still fill a dense product's tiles.
    fn fold(&self) -> usize {
        (32 / self.features().count().max(1)).max(1)
    }

    fn last_rows_gram(&self, factor: f64, stage: &Stage<'_>) -> Result<Mat<f64>, Stop> {
        let columns = self.shape().1;
        let mut gram = Mat::zeros(columns, columns);
        if self.last_row_work().is_sparse() {
            let mut row = Vec::new();
            for steps in self.sequences.ranges() {
                row.clear();
                self.for_each_in_row(steps.clone(), |at, value| row.push((at, value * factor)));
                row.sort_unstable_by_key(|entry| entry.0);
                for (first, &(column, by)) in row.iter().enumerate() {
                    let sums = gram.col_as_slice_mut(column);
                    row[first..].iter().for_each(|&(at, value)| sums[at] += by * value);
                }
                stage.advance(steps.len().min(self.depth))?;
            }
            return Ok(gram);
        }
        for items in pieces(0..self.sequences.len(), 4 * ROWS) {
            let mut rows = Mat::zeros(columns, items.len());
            rows.par_col_iter_mut().zip(items.clone()).for_each(|(mut row, item)| {
                self.for_each_in_row(self.sequences.nodes(item), |at, value| {
                    row[at] = value * factor
                });
            });
            add_gram(gram.as_mut(), rows.transpose());
            stage.advance(
                items.map(|item| self.sequences.nodes(item).len().min(self.depth)).sum(),
            )?;
        }
        Ok(gram)
    }

    /// A row per (steps ahead, feature) and a column per feature, or `None` if no horizon bites.
    fn lagged_products(&self, factor: f64, stage: &Stage<'_>) -> Result<Option<Mat<f64>>, Stop> {
        let sparse = self.step_work().is_sparse();
        let fold = if sparse { 1 } else { self.fold() };
        let beyond = self.sequences.ranges().map(|steps| self.beyond(steps));
        let windows: Vec<_> = beyond.flat_map(|steps| pieces(steps, ROWS * fold)).collect();
        if windows.is_empty() {
            return Ok(None);
        }
        let mut place = vec![0; self.starts.len()];
        self.features().enumerate().for_each(|(at, feature)| place[feature] = at);
        let width = self.features().count();
        let (narrow, wide) = (fold * width, (fold + self.depth) * width);

        let scatter_over = |windows: &[Range<usize>]| {
            let mut sums = Mat::zeros(wide, narrow);
            let (mut entries, mut bounds) = (Vec::new(), Vec::new());
            for window in windows {
                entries.clear();
                bounds.clear();
                for (ahead, step) in (window.start..window.end + self.depth).enumerate() {
                    bounds.push(entries.len());
                    entries.extend(self.sequences.labels().get(step).entries().map(
                        |(feature, value)| {
                            (ahead * width + place[feature as usize], value * factor)
                        },
                    ));
                }
                for step in 0..window.len() {
                    let (first, later) =
                        (step * width, &entries[bounds[step]..bounds[step + self.depth]]);
                    for &(earlier, by) in &entries[bounds[step]..bounds[step + 1]] {
                        let sums = sums.col_as_slice_mut(earlier - first);
                        later.iter().for_each(|&(at, value)| sums[at - first] += by * value);
                    }
                }
                stage.advance(window.len())?;
            }
            Ok(sums)
        };
        let multiply_over = |windows: &[Range<usize>]| {
            let mut sums = Mat::zeros(wide, narrow);
            let (mut later, mut earlier) = (Vec::new(), Vec::new());
            for window in windows {
                let rows = window.len().div_ceil(fold);
                later.clear();
                later.resize((rows - 1) * narrow + wide, 0.0);
                for (step, values) in
                    (window.start..window.end + self.depth).zip(later.chunks_mut(width))
                {
                    let label = self.sequences.labels().get(step).entries();
                    label.for_each(|(feature, value)| {
                        values[place[feature as usize]] = value * factor
                    });
                }
                earlier.clear();
                earlier.extend_from_slice(&later[..window.len() * width]);
                earlier.resize(rows * narrow, 0.0);
                // The columns of this view overlap.
                let later = MatRef::from_column_major_slice_with_stride(&later, wide, rows, narrow);
                let earlier = MatRef::from_row_major_slice(&earlier, rows, narrow);
                multiply_into(sums.as_mut(), Accum::Add, later, earlier, 1.0, Par::Seq);
                stage.advance(window.len())?;
            }
            Ok(sums)
        };
        // A fixed split, so that the rounding does not depend on the threads.
        let shares = windows.par_chunks(windows.len().div_ceil(self.depth.clamp(2, 16)));
        let mut products = Mat::zeros(self.depth * width, width);
        let sum_over = |share| if sparse { scatter_over(share) } else { multiply_over(share) };
        for sums in shares.map(sum_over).collect::<Result<Vec<_>, Stop>>()? {
            for start in (0..narrow).step_by(width) {
                products += sums.submatrix(start, start, self.depth * width, width);
            }
        }
        Ok(Some(products))
    }
}
