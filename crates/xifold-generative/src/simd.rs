//! Rows of one value per state, padded to whole cache lines, and arithmetic on them.

use std::ops::{Deref, DerefMut, Range};

use pulp::Simd;

/// The values in a cache line, which every vector width divides.
pub(crate) const LINE: usize = 8;

pub(crate) fn padded(states: usize) -> usize {
    states.next_multiple_of(LINE)
}

/// Rows that start on cache lines.
#[derive(Default)]
pub(crate) struct Table {
    values: Vec<f64>,
    used: Range<usize>,
    width: usize,
}

impl Table {
    pub(crate) fn zeros(rows: usize, width: usize) -> Self {
        let mut table = Self::default();
        table.reshape(rows, width);
        table
    }

    /// Padded copies of the rows of `values`.
    pub(crate) fn from_rows(values: &[f64], states: usize) -> Self {
        let mut table = Self::zeros(values.len() / states, padded(states));
        for (at, row) in values.chunks(states).enumerate() {
            table.row_mut(at)[..states].copy_from_slice(row);
        }
        table
    }

    /// The transposes of the matrices of `states` × `columns` in `values`, one after another.
    pub(crate) fn from_columns(values: &[f64], states: usize, columns: usize) -> Self {
        let mut table = Self::zeros(values.len() / states, padded(states));
        for (at, row) in values.chunks(columns).enumerate() {
            for (column, &value) in row.iter().enumerate() {
                table.row_mut(at / states * columns + column)[at % states] = value;
            }
        }
        table
    }

    /// Changes the shape and leaves the values arbitrary.
    pub(crate) fn reshape(&mut self, rows: usize, width: usize) {
        if self.values.len() < rows * width + LINE {
            self.values = vec![0.0; rows * width + LINE];
        }
        let first = self.values.as_ptr().align_offset(8 * LINE).min(LINE);
        (self.used, self.width) = (first..first + rows * width, width);
    }

    #[inline(always)]
    pub(crate) fn row(&self, at: usize) -> &[f64] {
        self.rows(at..at + 1)
    }

    #[inline(always)]
    pub(crate) fn row_mut(&mut self, at: usize) -> &mut [f64] {
        self.rows_mut(at..at + 1)
    }

    #[inline(always)]
    pub(crate) fn rows(&self, rows: Range<usize>) -> &[f64] {
        &self.values[self.used.start + rows.start * self.width..][..rows.len() * self.width]
    }

    #[inline(always)]
    pub(crate) fn rows_mut(&mut self, rows: Range<usize>) -> &mut [f64] {
        &mut self.values[self.used.start + rows.start * self.width..][..rows.len() * self.width]
    }
}

impl Deref for Table {
    type Target = [f64];

    #[inline(always)]
    fn deref(&self) -> &[f64] {
        &self.values[self.used.clone()]
    }
}

impl DerefMut for Table {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.values[self.used.clone()]
    }
}

#[inline(always)]
pub(crate) fn vectors<S: Simd>(row: &[f64]) -> &[S::f64s] {
    S::as_simd_f64s(row).0
}

#[inline(always)]
pub(crate) fn vectors_mut<S: Simd>(row: &mut [f64]) -> &mut [S::f64s] {
    S::as_mut_simd_f64s(row).0
}

/// row ← row ∘ other. Returns the new sum.
#[inline(always)]
pub(crate) fn multiply<S: Simd>(simd: S, row: &mut [f64], other: &[f64]) -> f64 {
    let mut sum = simd.splat_f64s(0.0);
    for (value, &other) in vectors_mut::<S>(row).iter_mut().zip(vectors::<S>(other)) {
        *value = simd.mul_f64s(*value, other);
        sum = simd.add_f64s(sum, *value);
    }
    simd.reduce_sum_f64s(sum)
}

#[inline(always)]
pub(crate) fn scale<S: Simd>(simd: S, row: &mut [f64], factor: f64) {
    for value in vectors_mut::<S>(row) {
        *value = simd.mul_f64s(*value, simd.splat_f64s(factor));
    }
}

/// row ← row + factor · other.
#[inline(always)]
pub(crate) fn add<S: Simd>(simd: S, row: &mut [f64], factor: f64, other: &[f64]) {
    for (value, &other) in vectors_mut::<S>(row).iter_mut().zip(vectors::<S>(other)) {
        *value = simd.mul_add_e_f64s(simd.splat_f64s(factor), other, *value);
    }
}

/// row ← row / other, where 0 / 0 is 0.
#[inline(always)]
pub(crate) fn divide<S: Simd>(simd: S, row: &mut [f64], other: &[f64]) {
    for (value, &other) in vectors_mut::<S>(row).iter_mut().zip(vectors::<S>(other)) {
        *value = simd.div_f64s(*value, simd.max_f64s(other, simd.splat_f64s(1e-290)));
    }
}

/// 1 / sum, kept finite so that the rows of an impossible item stay zero.
#[inline(always)]
pub(crate) fn reciprocal(sum: f64) -> f64 {
    1.0 / if sum > f64::MIN_POSITIVE { sum } else { f64::MIN_POSITIVE }
}

/// out ← rows · matrix, where the matrix has a row for each state.
#[inline(always)]
pub(crate) fn product<S: Simd>(simd: S, width: usize, rows: &[f64], by: &[f64], out: &mut [f64]) {
    let mut at = 0;
    while at + 4 * width <= rows.len() {
        product_rows::<S, 4>(simd, width, &rows[at..], by, &mut out[at..]);
        at += 4 * width;
    }
    while at < rows.len() {
        product_rows::<S, 1>(simd, width, &rows[at..], by, &mut out[at..]);
        at += width;
    }
}

#[inline(always)]
fn product_rows<S: Simd, const ROWS: usize>(
    simd: S,
    width: usize,
    rows: &[f64],
    by: &[f64],
    out: &mut [f64],
) {
    let mut at = 0;
    // With 32 registers, a patch of 4 × 4 sums stays in them.
    while S::REGISTER_COUNT >= 32 && at + 4 * S::F64_LANES <= width {
        product_patch::<S, ROWS, 4>(simd, width, at, rows, by, out);
        at += 4 * S::F64_LANES;
    }
    while at + 2 * S::F64_LANES <= width {
        product_patch::<S, ROWS, 2>(simd, width, at, rows, by, out);
        at += 2 * S::F64_LANES;
    }
    if at < width {
        product_patch::<S, ROWS, 1>(simd, width, at, rows, by, out);
    }
}

#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "constant bounds keep the sums in registers")]
fn product_patch<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    width: usize,
    column: usize,
    rows: &[f64],
    by: &[f64],
    out: &mut [f64],
) {
    let mut sums = [[simd.splat_f64s(0.0); VECTORS]; ROWS];
    let mut lefts = [rows; ROWS];
    for row in 0..ROWS {
        lefts[row] = &rows[row * width..][..width];
    }
    let mut rest = by;
    for state in 0..width {
        let Some((line, after)) = rest.split_at_checked(width) else { break };
        rest = after;
        let line = vectors::<S>(&line[column..column + VECTORS * S::F64_LANES]);
        for row in 0..ROWS {
            let left = simd.splat_f64s(lefts[row][state]);
            for at in 0..VECTORS {
                sums[row][at] = simd.mul_add_e_f64s(left, line[at], sums[row][at]);
            }
        }
    }
    for row in 0..ROWS {
        vectors_mut::<S>(&mut out[row * width + column..])[..VECTORS].copy_from_slice(&sums[row]);
    }
}

/// sums ← sums + leftᵀ · right. `sums` is square, padding included.
#[inline(always)]
pub(crate) fn outer<S: Simd>(simd: S, width: usize, left: &[f64], right: &[f64], sums: &mut [f64]) {
    // Blocks of rows stay in the cache while every patch passes over them.
    let block = 64 * width;
    for (left, right) in left.chunks(block).zip(right.chunks(block)) {
        let mut first = 0;
        while first < width {
            let mut at = 0;
            while S::REGISTER_COUNT >= 32 && at + 2 * S::F64_LANES <= width {
                outer_patch::<S, 2>(simd, width, (first, at), left, right, sums);
                at += 2 * S::F64_LANES;
            }
            while at < width {
                outer_patch::<S, 1>(simd, width, (first, at), left, right, sums);
                at += S::F64_LANES;
            }
            first += LINE;
        }
    }
}

#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "constant bounds keep the sums in registers")]
fn outer_patch<S: Simd, const VECTORS: usize>(
    simd: S,
    width: usize,
    (first, column): (usize, usize),
    mut left: &[f64],
    mut right: &[f64],
    out: &mut [f64],
) {
    let mut sums = [[simd.splat_f64s(0.0); VECTORS]; LINE];
    while left.len() >= width && right.len() >= width {
        let lefts = &left[..width][first..first + LINE];
        let line = vectors::<S>(&right[..width][column..column + VECTORS * S::F64_LANES]);
        for row in 0..LINE {
            for at in 0..VECTORS {
                let left = simd.splat_f64s(lefts[row]);
                sums[row][at] = simd.mul_add_e_f64s(left, line[at], sums[row][at]);
            }
        }
        (left, right) = (&left[width..], &right[width..]);
    }
    for row in 0..LINE {
        let out = vectors_mut::<S>(&mut out[(first + row) * width + column..]);
        for at in 0..VECTORS {
            out[at] = simd.add_f64s(out[at], sums[row][at]);
        }
    }
}
