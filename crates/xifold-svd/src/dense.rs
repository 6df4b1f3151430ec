//! Full decompositions.

use faer::reborrow::ReborrowMut;
use faer::{Mat, MatRef, Scale, Side};
use xifold_core::{Bytes, Control};

use crate::algebra::{multiply, project_out, scale};
use crate::gram::singular_pairs;
use crate::lanczos::{generator, random_block};
use crate::{BLOCK, LowRank, Operator, Options, Spectrum, SvdError, Wanted};

/// All eigenvalues of the matrix with this lower triangle, descending, and their vectors.
pub(crate) fn eigenpairs(lower: MatRef<'_, f64>) -> Result<Spectrum, SvdError> {
    let found = lower.self_adjoint_eigen(Side::Lower).map_err(|_| SvdError::Dense)?;
    let values: Vec<f64> = found.S().column_vector().iter().rev().copied().collect();
    if !values.iter().all(|value| value.is_finite()) {
        return Err(SvdError::NotFinite);
    }
    Ok(Spectrum { values, vectors: found.U().reverse_cols().to_owned(), converged: true })
}

/// The share of the largest singular value at or below which another counts as zero.
pub(crate) fn zero_share((rows, columns): (usize, usize)) -> f64 {
    rows.max(columns) as f64 * f64::EPSILON
}

/// What came of working on the Gram matrix.
pub(crate) enum Squared {
    Solved(Spectrum),
    /// Squaring lost some wanted values, and left this many.
    Lost {
        resolved: usize,
    },
}

/// The SVD from all eigenpairs of the Gram matrix.
pub(crate) fn through_gram(
    operator: &dyn Operator,
    factor: f64,
    wanted: Wanted,
    options: &Options,
    control: &Control,
) -> Result<Squared, SvdError> {
    let gram = operator.gram(factor, control)?;
    let mut pairs = nonzero_eigenpairs(gram, wanted == Wanted::Rank, control)?;

    let (rows, columns) = operator.shape();
    let (size, largest) = (rows.min(columns), pairs.values[0]);
    let resolved = pairs.values.partition_point(|&it| it > largest * options.resolvable_share());
    let singular: Vec<f64> = pairs.values[..resolved].iter().map(|it| it.sqrt() / factor).collect();
    let count = wanted.satisfied_by(&singular);
    let needs_the_rest = count.is_none() && resolved < size;
    let above_noise = |value: &f64| *value > largest * size as f64 * f64::EPSILON;
    if needs_the_rest && pairs.values.get(resolved).is_some_and(above_noise) {
        return Ok(Squared::Lost { resolved });
    }
    pairs.truncate(count.unwrap_or(resolved));
    let spectrum = singular_pairs(operator, factor, pairs, control)?;
    let complete =
        || spans_all_rows(operator, spectrum.vectors.as_ref(), spectrum.values[0], options.seed);
    if needs_the_rest && !complete() {
        return Ok(Squared::Lost { resolved });
    }
    Ok(Squared::Solved(spectrum))
}

/// The eigenpairs of the Gram matrix with this lower triangle, perhaps without those that are zero.
///
/// The rows of tree data are often a third redundant. Cholesky finds that at a twentieth of the cost of
/// an eigendecomposition, which then shrinks to the rank.
fn nonzero_eigenpairs(
    gram: Mat<f64>,
    whole_rank: bool,
    control: &Control,
) -> Result<Spectrum, SvdError> {
    let size = gram.nrows();
    let decompose = |lower: Mat<f64>| {
        let stage = control.stage("dense eigendecomposition", 0);
        let pairs = eigenpairs(lower.as_ref())?;
        stage.advance(0)?;
        Ok(pairs)
    };
    if !whole_rank || size < 150 {
        return decompose(gram);
    }
    let entries = |rows: &[usize], columns: &[usize]| {
        let entry = |i: usize, j: usize| gram[(rows[i].max(columns[j]), rows[i].min(columns[j]))];
        Ok::<_, SvdError>(Mat::from_fn(rows.len(), columns.len(), entry))
    };
    let diagonal = gram.diagonal().column_vector().iter().copied().collect();
    let factor = LowRank::factorise(diagonal, &entries, zero_share((size, size)), control)?.factor;
    if factor.ncols() == 0 || 10 * factor.ncols() > 9 * size {
        return decompose(gram);
    }
    drop(gram);
    let mut small = decompose(factor.as_ref().gram(1.0, control)?)?;
    small.truncate(small.values.partition_point(|&value| value > 0.0));
    let values = small.values.clone();
    Ok(Spectrum { values, ..singular_pairs(&factor.transpose(), 1.0, small, control)? })
}

/// Whether the part of the operator outside the span of the vectors is numerically zero.
fn spans_all_rows(
    operator: &dyn Operator,
    vectors: MatRef<'_, f64>,
    largest: f64,
    seed: u64,
) -> bool {
    const PROBES: usize = 4;
    let (rows, columns) = operator.shape();
    let probes = random_block(rows, PROBES, &mut generator(seed));
    let mut images = Mat::zeros(columns, PROBES);
    operator.apply_transpose(probes.as_ref(), images.as_mut());
    for _ in 0..2 {
        project_out(vectors, images.as_mut());
    }
    // Entries of the probes have variance 1/3, so this estimates that part's Frobenius norm.
    let outside = images.norm_l2() * (3.0 / PROBES as f64).sqrt();
    outside <= largest * zero_share(operator.shape())
}

/// Rows taken into the running QR factorisation at a time.
fn rows_per_step(columns: usize) -> usize {
    (4 * columns).max(4096)
}

pub(crate) fn true_svd_memory((rows, columns): (usize, usize)) -> Bytes {
    let held = rows.min(columns + rows_per_step(columns)) as f64;
    let side = rows.min(columns) as f64;
    Bytes::of::<f64>(4.0 * held * columns as f64 + 8.0 * side * side)
}

/// An SVD that never squares the matrix, whose rank is at least `least_rank`.
///
/// While the rank may be well below the size, random combinations of the rows are tried as a basis of
/// them all, which leaves a much thinner matrix to decompose.
pub(crate) fn true_svd(
    operator: &dyn Operator,
    factor: f64,
    wanted: Wanted,
    least_rank: usize,
    options: &Options,
    control: &Control,
) -> Result<Spectrum, SvdError> {
    let (rows, columns) = operator.shape();
    let zero = zero_share((rows, columns));
    // Another stream than the probes', which must not be among the combinations.
    let mut random = generator(!options.seed);
    let mut count = least_rank + least_rank / 4 + 2 * BLOCK;
    let needed = |count: usize| Bytes::of::<f64>(4.0 * (rows + columns) as f64 * count as f64);
    while 3 * count < 2 * rows.min(columns) && needed(count) <= control.memory() {
        let mut mixed = Mat::zeros(columns, count);
        for start in (0..count).step_by(BLOCK) {
            let weights = random_block(rows, BLOCK.min(count - start), &mut random) * Scale(factor);
            operator.apply_transpose(weights.as_ref(), mixed.subcols_mut(start, weights.ncols()));
            control.check()?;
        }
        let basis = mixed.qr().compute_thin_Q();
        let mut thin = Mat::zeros(rows, count);
        for start in (0..count).step_by(BLOCK) {
            let width = BLOCK.min(count - start);
            operator.apply(basis.subcols(start, width), thin.subcols_mut(start, width));
            control.check()?;
        }
        let largest = thin.col_iter().map(|column| column.norm_l2()).fold(0.0, f64::max);
        if spans_all_rows(operator, basis.as_ref(), largest, options.seed) {
            let small = by_qr(&thin.as_ref(), factor, wanted, zero, control)?;
            return Ok(Spectrum {
                vectors: multiply(basis.as_ref(), small.vectors.as_ref()),
                ..small
            });
        }
        count += count / 2;
    }
    by_qr(operator, factor, wanted, zero, control)
}

/// A tall matrix is first reduced, in steps, to the R of its QR. Values up to the share `zero` of the
/// largest are dropped.
fn by_qr(
    operator: &dyn Operator,
    factor: f64,
    wanted: Wanted,
    zero: f64,
    control: &Control,
) -> Result<Spectrum, SvdError> {
    let (rows, columns) = operator.shape();
    control.reserve("a dense SVD", true_svd_memory((rows, columns)))?;
    let stage = control.stage("dense SVD", rows);
    let mut reduced = Mat::<f64>::zeros(0, columns);
    for first in (0..rows).step_by(rows_per_step(columns)) {
        let (held, count) = (reduced.nrows(), rows_per_step(columns).min(rows - first));
        reduced.resize_with(held + count, columns, |_, _| 0.0);
        let mut added = reduced.subrows_mut(held, count);
        operator.copy_rows(first, added.rb_mut());
        scale(added, factor);
        if reduced.nrows() > columns {
            reduced = reduced.qr().thin_R().to_owned();
        }
        stage.advance(count)?;
    }
    if !reduced.is_all_finite() {
        return Err(SvdError::NotFinite);
    }
    let found = reduced.thin_svd().map_err(|_| SvdError::Dense)?;
    control.check()?;
    let mut values: Vec<f64> = found.S().column_vector().iter().map(|it| it / factor).collect();
    let zero = values[0] * zero;
    values.retain(|&value| value > zero);
    values.truncate(wanted.satisfied_by(&values).unwrap_or(usize::MAX));
    let vectors = found.V().subcols(0, values.len()).to_owned();
    Ok(Spectrum { values, vectors, converged: true })
}
