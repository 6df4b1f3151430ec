//! The orthonormal basis of a Krylov space.

use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::reborrow::ReborrowMut;
use faer::{Accum, Mat, MatMut, MatRef, Par, Side};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::random_block;
use crate::algebra::{
    inner_products, multiply, multiply_into, project_out, project_out_above, scale,
};
use crate::{BLOCK, SvdError};

/// The cosine that two vectors of the basis may keep. Each step measures every overlap, but most stay
/// below this for several steps, and removing them is the dearer half of the work.
const OVERLAP: f64 = 1e-13;

/// Orthonormal vectors, all orthogonal to the locked ones too.
pub(super) struct Basis<'a> {
    locked: MatRef<'a, f64>,
    /// Reserved but not filled, so that only the vectors in use take memory.
    storage: Vec<f64>,
    stride: usize,
    len: usize,
}

/// A block, written as `basis × along + new vectors × across`.
pub(super) struct Split {
    pub(super) along: Mat<f64>,
    pub(super) across: Mat<f64>,
}

impl<'a> Basis<'a> {
    pub(super) fn new(locked: MatRef<'a, f64>, capacity: usize) -> Self {
        // An odd number of cache lines keeps the vectors out of each other's cache sets.
        let stride = (locked.nrows().div_ceil(8) | 1) * 8;
        Self { locked, storage: vec![0.0; stride * capacity], stride, len: 0 }
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn vectors(&self) -> MatRef<'_, f64> {
        let rows = self.locked.nrows();
        MatRef::from_column_major_slice_with_stride(&self.storage, rows, self.len, self.stride)
    }

    fn vectors_mut(&mut self) -> MatMut<'_, f64> {
        let (rows, storage) = (self.locked.nrows(), &mut self.storage[..self.stride * self.len]);
        MatMut::from_column_major_slice_mut(storage, self.stride, self.len).subrows_mut(0, rows)
    }

    /// Adds [`BLOCK`] vectors that span what `block` has outside the basis, and random ones where
    /// that falls short. `block` is left in no useful state.
    pub(super) fn extend(
        &mut self,
        block: &mut Mat<f64>,
        random: &mut ChaCha8Rng,
    ) -> Result<Split, SvdError> {
        let old = self.len;
        let mut along = Mat::zeros(old, BLOCK);
        let mut across = Mat::<f64>::identity(BLOCK, BLOCK);

        // Lanczos' recurrence removes nearly everything, so one pass over the whole basis then serves.
        let recent = old.min(2 * BLOCK);
        let overlap = project_out(self.vectors().subcols(old - recent, recent), block.as_mut());
        along.subrows_mut(old - recent, recent).copy_from(&overlap);

        for _ in 0..10 {
            let on_locked = project_out(self.locked, block.as_mut());
            let shortest =
                block.col_iter().map(|column| column.norm_l2()).fold(f64::INFINITY, f64::min);
            let on_basis = project_out_above(OVERLAP * shortest, self.vectors(), block.as_mut());
            along += multiply(on_basis.as_ref(), across.as_ref());
            let removed: Vec<f64> = (0..BLOCK)
                .map(|it| on_locked.col(it).norm_l2().hypot(on_basis.col(it).norm_l2()))
                .collect();
            let gram = inner_products(block.as_ref(), block.as_ref());
            if !gram.is_all_finite() {
                return Err(SvdError::NotFinite);
            }
            if let Some(lower) = safe_cholesky(&gram, &removed) {
                self.push(block.as_ref(), lower.as_ref());
                return Ok(Split { along, across: multiply(lower.transpose(), across.as_ref()) });
            }
            let upper = orthonormalise(block, &removed, random);
            across = multiply(upper.as_ref(), across.as_ref());
        }
        Err(SvdError::NotFinite)
    }

    /// Replaces all but the last block by their `combinations`, and moves that block up behind them.
    pub(super) fn restart(&mut self, combinations: MatRef<'_, f64>) {
        let (old, kept) = combinations.shape();
        self.vectors_mut().par_row_chunks_mut(512).for_each(|mut rows| {
            let mut new = Mat::zeros(rows.nrows(), kept + BLOCK);
            let (front, mut back) = new.as_mut().split_at_col_mut(kept);
            let (before, last) = rows.as_ref().split_at_col(old);
            multiply_into(front, Accum::Replace, before, combinations, 1.0, Par::Seq);
            back.copy_from(last);
            rows.rb_mut().subcols_mut(0, kept + BLOCK).copy_from(&new);
        });
        self.len = kept + BLOCK;
    }

    /// Appends `block × lower⁻ᵀ`.
    fn push(&mut self, block: MatRef<'_, f64>, lower: MatRef<'_, f64>) {
        let mut inverse = Mat::zeros(BLOCK, BLOCK);
        invert_lower_triangular(inverse.as_mut(), lower, Par::Seq);
        let start = self.len;
        self.len += BLOCK;
        let new = self.vectors_mut().subcols_mut(start, BLOCK);
        new.par_row_chunks_mut(4096).zip(block.par_row_chunks(4096)).for_each(|(new, block)| {
            multiply_into(new, Accum::Replace, block, inverse.transpose(), 1.0, Par::Seq);
        });
    }
}

/// The Cholesky factor of a block's Gram matrix, unless dividing by it would magnify rounding.
fn safe_cholesky(gram: &Mat<f64>, removed: &[f64]) -> Option<Mat<f64>> {
    let lower = gram.llt(Side::Lower).ok()?.L().to_owned();
    let safe = (0..BLOCK).all(|it| {
        let pivot = lower[(it, it)];
        pivot > 1e-100 && pivot > 10.0 * removed[it] && pivot * pivot > 1e-2 * gram[(it, it)]
    });
    safe.then_some(lower)
}

/// Gram-Schmidt, twice over, returning R. A column that vanishes is replaced by a random one.
fn orthonormalise(block: &mut Mat<f64>, removed: &[f64], random: &mut ChaCha8Rng) -> Mat<f64> {
    let mut upper = Mat::zeros(BLOCK, BLOCK);
    for column in 0..BLOCK {
        let (done, rest) = block.as_mut().split_at_col_mut(column);
        let mut vector = rest.subcols_mut(0, 1);
        let original = vector.norm_l2().hypot(removed[column]);
        for _ in 0..2 {
            let overlap = project_out(done.as_ref(), vector.rb_mut());
            let mut entries = upper.submatrix_mut(0, column, column, 1);
            entries += &overlap;
        }
        let norm = vector.norm_l2();
        if norm > 4.0 * f64::EPSILON * original && norm > 1e-100 {
            upper[(column, column)] = norm;
        } else {
            vector.copy_from(random_block(vector.nrows(), 1, random));
        }
        let norm = vector.norm_l2();
        scale(vector, norm.recip());
    }
    upper
}
