//! Ξ of sequences, which is block Toeplitz: row t holds x_t, x_(t−1), and so on back.

mod column_gram;
mod convolution;
mod diagonals;
mod partition;
mod statistics;

use std::ops::Range;

use faer::MatMut;
use xifold_structures::Sequences;

pub use column_gram::{ColumnGram, Placed};
pub(crate) use convolution::Convolution;
pub(crate) use diagonals::Diagonals;
pub(crate) use partition::Partition;

use crate::{Columns, Route, SparseMatrix};

/// Sequences and the layout of their columns: feature after feature, each by rising lag.
#[derive(Debug)]
pub(crate) struct Toeplitz<'a> {
    sequences: &'a Sequences,
    /// The number of lags: the horizon, or the longest length if that is less.
    depth: usize,
    /// Where each feature's columns start, and after them the total.
    starts: Vec<usize>,
    /// The non-zero values in the labels.
    values: f64,
    /// The non-zero entries in Ξ.
    pub(crate) entries: f64,
    /// The largest magnitude of any value.
    pub(crate) magnitude: f64,
}

/// The columns of features with so many `lags` each, none of which exceeds `depth`.
fn lagged_columns(depth: usize, lags: &[usize]) -> Columns {
    let mut columns = Columns::default();
    let mut routes = vec![Route::EMPTY];
    (1..depth).for_each(|lag| routes.push(columns.intern_route(routes[lag - 1], 0)));
    for (feature, &lags) in (0..).zip(lags) {
        for &route in &routes[..lags] {
            columns.intern(route, feature);
        }
    }
    columns
}

impl<'a> Toeplitz<'a> {
    pub(crate) fn new(sequences: &'a Sequences, horizon: usize) -> Self {
        let depth = horizon.min(sequences.longest());
        let mut layout = Self {
            sequences,
            depth,
            starts: Vec::new(),
            values: 0.0,
            entries: 0.0,
            magnitude: 0.0,
        };
        let mut lags = vec![0; sequences.labels().width()];
        let (mut values, mut entries, mut magnitude) = (0u64, 0u64, 0.0f64);
        layout.for_each_value(|_, feature, value, seen_from| {
            lags[feature] = lags[feature].max(seen_from);
            values += 1;
            entries += seen_from as u64;
            magnitude = magnitude.max(value.abs());
        });
        layout.starts.push(0);
        lags.iter().for_each(|lags| layout.starts.push(layout.shape().1 + lags));
        Self { values: values as f64, entries: entries as f64, magnitude, ..layout }
    }

    /// Visits each non-zero value: its step, its feature, itself, and the number of rows it is in.
    fn for_each_value(&self, mut visit: impl FnMut(usize, usize, f64, usize)) {
        for steps in self.sequences.ranges() {
            for step in steps.clone() {
                let seen_from = self.depth.min(steps.end - step);
                let label = self.sequences.labels().get(step).entries();
                label.for_each(|(feature, value)| visit(step, feature as usize, value, seen_from));
            }
        }
    }

    pub(crate) fn shape(&self) -> (usize, usize) {
        (self.sequences.labels().len(), self.starts[self.starts.len() - 1])
    }

    fn columns_of(&self, feature: usize) -> Range<usize> {
        self.starts[feature]..self.starts[feature + 1]
    }

    /// The features that are not zero everywhere.
    fn features(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.starts.len() - 1).filter(|&feature| !self.columns_of(feature).is_empty())
    }

    pub(crate) fn norm(&self) -> f64 {
        let mut sum = 0.0;
        self.for_each_value(|_, _, value, seen_from| {
            sum += (value / self.magnitude).powi(2) * seen_from as f64;
        });
        sum.sqrt() * self.magnitude
    }

    pub(crate) fn columns(&self) -> Columns {
        lagged_columns(self.depth, &self.lags())
    }

    /// The number of columns of each feature.
    fn lags(&self) -> Vec<usize> {
        self.starts.windows(2).map(|pair| pair[1] - pair[0]).collect()
    }

    /// The columns whose lag is in `lags`, stored by columns.
    pub(crate) fn sparse(&self, lags: Range<usize>) -> SparseMatrix {
        let mut occurrences = vec![Vec::new(); self.starts.len() - 1];
        self.for_each_value(|step, feature, value, seen_from| {
            occurrences[feature].push((step as u32, seen_from as u32, value));
        });
        let (mut bounds, mut rows, mut values) = (vec![0], Vec::new(), Vec::new());
        for (feature, mut alive) in occurrences.into_iter().enumerate() {
            for lag in lags.start as u32..lags.end.min(self.columns_of(feature).len()) as u32 {
                alive.retain(|&(_, seen_from, _)| lag < seen_from);
                rows.extend(alive.iter().map(|&(step, _, _)| step + lag));
                values.extend(alive.iter().map(|&(_, _, value)| value));
                bounds.push(rows.len());
            }
        }
        SparseMatrix::new_csc((self.shape().0, bounds.len() - 1), bounds, rows, values)
    }

    pub(crate) fn copy_rows(&self, first: usize, mut out: MatMut<'_, f64>) {
        out.fill(0.0);
        let end = first + out.nrows();
        for steps in self.sequences.ranges().take_while(|steps| steps.start < end) {
            for step in steps.start.max(first)..steps.end.min(end) {
                self.for_each_in_row(steps.start..step + 1, |column, value| {
                    out[(step - first, column)] = value;
                });
            }
        }
    }

    /// Visits the entries in the row of the last of `steps`, which start where its sequence does.
    fn for_each_in_row(&self, steps: Range<usize>, mut visit: impl FnMut(usize, f64)) {
        for (lag, step) in steps.rev().take(self.depth).enumerate() {
            let label = self.sequences.labels().get(step).entries();
            label.for_each(|(feature, value)| visit(self.starts[feature as usize] + lag, value));
        }
    }
}
