//! A dense table of features by columns, which sparse rows are multiplied with.

use std::ops::{Add, Mul};

use xifold_core::simd::vectorized;

use crate::simd::Lanes;

/// `f32` holds every whole number below this.
pub(crate) const EXACT_IN_F32: f64 = (1 << 24) as f64;
const LANES: usize = 64;

/// `f64`, or `f32` where that is exact, at twice the speed.
pub(crate) trait Value:
    Copy
    + Default
    + PartialOrd
    + Add<Output = Self>
    + Mul<Output = Self>
    + Into<f64>
    + Send
    + Sync
    + 'static
{
    fn of(value: f64) -> Self;

    /// One feature's term: the product, or with `MIN` the minimum.
    #[inline(always)]
    fn meet<const MIN: bool>(self, other: Self) -> Self {
        match MIN {
            true if self < other => self,
            true => other,
            false => self * other,
        }
    }
}

impl Value for f32 {
    fn of(value: f64) -> Self {
        value as f32
    }
}

impl Value for f64 {
    fn of(value: f64) -> Self {
        value
    }
}

/// Stored in tiles of 64 columns, so that a tile stays in cache for a block of rows.
pub(crate) struct Tiles<T> {
    features: usize,
    lines: Vec<Lanes<T, LANES>>,
}

impl<T: Value> Tiles<T> {
    pub(crate) fn zeros(features: usize, columns: usize) -> Self {
        let lines = vec![Lanes([T::default(); LANES]); features * columns.div_ceil(LANES)];
        Self { features, lines }
    }

    pub(crate) fn set(&mut self, feature: u32, column: usize, value: T) {
        self.lines[column / LANES * self.features + feature as usize].0[column % LANES] = value;
    }

    pub(crate) fn get(&self, feature: u32, column: usize) -> T {
        self.lines[column / LANES * self.features + feature as usize].0[column % LANES]
    }

    /// Replaces each feature by a weighted sum of features.
    pub(crate) fn mix(&mut self, sums: &[&[(u32, T)]]) {
        use rayon::prelude::*;
        self.lines.par_chunks_mut(self.features.max(1)).for_each(|tile| {
            let old = tile.to_vec();
            vectorized(
                #[inline(always)]
                || {
                    for (line, sum) in tile.iter_mut().zip(sums) {
                        line.0 = combine::<T, false>(&old, sum);
                    }
                },
            );
        });
    }

    /// Overwrites `out` with the products of `rows` and the first `width` columns.
    pub(crate) fn multiply<const MIN: bool>(
        &self,
        rows: &[&[(u32, T)]],
        width: usize,
        out: &mut [f64],
    ) {
        vectorized(
            #[inline(always)]
            || {
                let tiles = self.lines.chunks(self.features.max(1));
                for (first, tile) in (0..width).step_by(LANES).zip(tiles) {
                    for (row, out) in rows.iter().zip(out.chunks_mut(width)) {
                        let sums = combine::<T, MIN>(tile, row).map(T::into);
                        match out[first..].first_chunk_mut() {
                            Some(out) => *out = sums,
                            None => out[first..].copy_from_slice(&sums[..width - first]),
                        }
                    }
                }
            },
        );
    }
}

#[inline(always)]
fn combine<T: Value, const MIN: bool>(tile: &[Lanes<T, LANES>], row: &[(u32, T)]) -> [T; LANES] {
    let mut sums = [T::default(); LANES];
    for &(feature, value) in row {
        for (sum, &other) in sums.iter_mut().zip(&tile[feature as usize].0) {
            *sum = *sum + value.meet::<MIN>(other);
        }
    }
    sums
}
