//! The dense products that xifold's numerical crates share.
//!
//! The products are not generic, so faer's kernels are compiled once for the whole workspace.

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::reborrow::ReborrowMut;
use faer::{Accum, Mat, MatMut, MatRef, Par};
use rayon::prelude::*;

/// Below this many multiplications, waking another thread costs more than it saves.
const THREADED_WORK: usize = 1 << 20;

/// All of rayon's threads for `multiplications` of work, if that is enough to share.
pub fn threads_for(multiplications: usize) -> Par {
    if multiplications < THREADED_WORK || rayon::current_num_threads() == 1 {
        Par::Seq
    } else {
        Par::rayon(0)
    }
}

/// Sets `out` to `factor × left × right`, or adds that to it.
pub fn multiply_into(
    mut out: MatMut<'_, f64>,
    mode: Accum,
    left: MatRef<'_, f64>,
    right: MatRef<'_, f64>,
    factor: f64,
    threads: Par,
) {
    if left.ncols() > 0 {
        matmul(out, mode, left, right, factor, threads);
    } else if mode == Accum::Replace {
        out.fill(0.0);
    }
}

/// `left × right`, on all threads if it is large.
///
/// ```
/// use xifold_svd::{algebra::multiply, faer::mat};
///
/// assert_eq!(multiply(mat![[1.0, 2.0]].as_ref(), mat![[3.0], [4.0]].as_ref()), mat![[11.0]]);
/// ```
pub fn multiply(left: MatRef<'_, f64>, right: MatRef<'_, f64>) -> Mat<f64> {
    let mut out = Mat::zeros(left.nrows(), right.ncols());
    let threads = threads_for(left.nrows() * left.ncols() * right.ncols());
    multiply_into(out.as_mut(), Accum::Replace, left, right, 1.0, threads);
    out
}

/// `leftᵀ × right` for tall matrices. Threads share the rows, since the result is too small to split.
pub fn inner_products(left: MatRef<'_, f64>, right: MatRef<'_, f64>) -> Mat<f64> {
    let (rows, result) = (left.nrows(), left.ncols() * right.ncols());
    if rows * result < THREADED_WORK || rows < 512 {
        return multiply(left.transpose(), right);
    }
    let half = (rows / 2).next_multiple_of(8);
    if rows < 8192 {
        let part = |start, count| {
            // In this order faer repacks `right`, which is the thin one, and streams `left`.
            let mut out = Mat::zeros(right.ncols(), left.ncols());
            let (left, right) = (left.subrows(start, count), right.subrows(start, count));
            multiply_into(out.as_mut(), Accum::Replace, right.transpose(), left, 1.0, Par::Seq);
            out.transpose().to_owned()
        };
        let (top, bottom) = rayon::join(|| part(0, half), || part(half, rows - half));
        return top + bottom;
    }
    let ((left_top, left_bottom), (right_top, right_bottom)) =
        (left.split_at_row(half), right.split_at_row(half));
    let (top, bottom) = rayon::join(
        || inner_products(left_top, right_top),
        || inner_products(left_bottom, right_bottom),
    );
    top + bottom
}

/// Adds `rowsᵀ × rows` to the lower triangle of `gram`.
pub fn add_gram(gram: MatMut<'_, f64>, rows: MatRef<'_, f64>) {
    let full = BlockStructure::Rectangular;
    let threads = threads_for(rows.nrows() * rows.ncols() * rows.ncols() / 2);
    let lower = BlockStructure::TriangularLower;
    triangular::matmul(gram, lower, Accum::Add, rows.transpose(), full, rows, full, 1.0, threads);
}

/// A square orthogonal matrix that starts with the orthonormal columns of `basis`.
pub fn completed(basis: MatRef<'_, f64>) -> Mat<f64> {
    let factors = basis.qr();
    let mut square = factors.compute_Q();
    for (column, &pivot) in
        square.col_iter_mut().zip(factors.thin_R().diagonal().column_vector().iter())
    {
        scale(column.as_mat_mut(), pivot.signum());
    }
    square
}

/// Projects the orthonormal `vectors` out of `block`, and returns how much of each it held.
pub(crate) fn project_out(vectors: MatRef<'_, f64>, block: MatMut<'_, f64>) -> Mat<f64> {
    project_out_above(0.0, vectors, block)
}

/// The same, but runs of vectors that `block` holds at most `negligible` of are left in it.
pub(crate) fn project_out_above(
    negligible: f64,
    vectors: MatRef<'_, f64>,
    block: MatMut<'_, f64>,
) -> Mat<f64> {
    let overlap = inner_products(vectors, block.as_ref());
    subtract_combinations(block, vectors, overlap.as_ref(), negligible);
    overlap
}

/// Subtracts `basis × weights` from the thin matrix `block`, but for runs of `negligible` weights.
pub(crate) fn subtract_combinations(
    block: MatMut<'_, f64>,
    basis: MatRef<'_, f64>,
    weights: MatRef<'_, f64>,
    negligible: f64,
) {
    const ROWS: usize = 1024;
    // The hardware prefetcher follows only so many columns at once.
    const COLUMNS: usize = 32;
    let runs = (0..basis.ncols())
        .step_by(COLUMNS)
        .map(|start| (start, COLUMNS.min(basis.ncols() - start)));
    let runs: Vec<_> = runs
        .filter(|&(start, count)| weights.subrows(start, count).norm_max() > negligible)
        .collect();
    let parts = block.par_row_chunks_mut(ROWS).zip(basis.par_row_chunks(ROWS));
    parts.for_each(|(mut block, basis)| {
        for &(start, count) in &runs {
            let (basis, weights) = (basis.subcols(start, count), weights.subrows(start, count));
            multiply_into(block.rb_mut(), Accum::Add, basis, weights, -1.0, Par::Seq);
        }
    });
}

/// Multiplies `matrix` by `factor` in place.
pub(crate) fn scale(mut matrix: MatMut<'_, f64>, factor: f64) {
    if factor != 1.0 {
        matrix *= faer::Scale(factor);
    }
}

/// Copies the lower triangle of `matrix` over the upper.
pub(crate) fn mirror_lower(matrix: &mut Mat<f64>) {
    for column in 1..matrix.ncols() {
        let (done, rest) = matrix.as_mut().split_at_col_mut(column);
        rest.col_mut(0).subrows_mut(0, column).copy_from(done.row(column).transpose());
    }
}
