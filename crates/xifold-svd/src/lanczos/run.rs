//! One Krylov space, grown until the pairs that matter have converged.

use faer::{Mat, MatRef};
use rand_chacha::ChaCha8Rng;
use xifold_core::Stage;

use super::basis::Basis;
use super::random_block;
use crate::algebra::{multiply, project_out};
use crate::{BLOCK, Options, Spectrum, SvdError, SymmetricOperator, dense};

/// When the wanted values are out of reach, those above this share of the largest are locked.
const LOCKED_SHARE: f64 = 1e-4;

pub(super) struct Run<'a> {
    pub(super) operator: &'a dyn SymmetricOperator,
    pub(super) locked: &'a Spectrum,
    /// The number of pairs wanted, counting the locked ones.
    pub(super) count: usize,
    /// Values up to this are zero.
    pub(super) floor: f64,
    pub(super) capacity: usize,
    pub(super) options: &'a Options,
    pub(super) stage: &'a Stage<'a>,
}

/// What the Ritz pairs of the space so far amount to.
struct Verdict {
    /// How many are worth keeping.
    kept: usize,
    /// How many of the leading ones must converge first, and have not.
    pending: usize,
    /// Whether no smaller values are needed.
    complete: bool,
}

impl Run<'_> {
    /// The pairs to add to the locked ones, and whether the wanted range is then covered.
    pub(super) fn solve(&self, random: &mut ChaCha8Rng) -> Result<(Spectrum, bool), SvdError> {
        let size = self.operator.size();
        let capacity = self.capacity.min(size - self.locked.values.len());
        let mut basis = Basis::new(self.locked.vectors.as_ref(), capacity);
        let mut block = random_block(size, BLOCK, random);
        basis.extend(&mut block, random)?;

        // The lower triangle of the operator in the basis, whose last block it does not cover yet.
        let mut projected = Mat::<f64>::zeros(0, 0);
        let missing = self.count - self.locked.values.len();
        let mut next_check = 5 * missing / 2 + 4 * BLOCK;
        let mut restarts = 0;
        loop {
            let covered = basis.len();
            self.operator.multiply(basis.vectors().subcols(covered - BLOCK, BLOCK), block.as_mut());
            let split = basis.extend(&mut block, random)?;
            if projected.nrows() < covered {
                let grown = (2 * covered).min(capacity);
                projected.resize_with(grown, grown, |_, _| 0.0);
            }
            projected
                .submatrix_mut(covered - BLOCK, 0, BLOCK, covered)
                .copy_from(split.along.transpose());
            self.stage.advance(BLOCK)?;

            let full = basis.len() + BLOCK > capacity;
            if covered < next_check && !full {
                continue;
            }
            let mut ritz = dense::eigenpairs(projected.submatrix(0, 0, covered, covered))?;
            let last_rows = ritz.vectors.subrows(covered - BLOCK, BLOCK);
            let residuals = multiply(split.across.as_ref(), last_rows);
            let verdict = self.judge(&ritz.values, |pair| residuals.col(pair).norm_l2());
            if verdict.pending == 0 || (full && restarts == self.options.restarts) {
                ritz.truncate(verdict.kept);
                ritz.vectors = multiply(basis.vectors().subcols(0, covered), ritz.vectors.as_ref());
                ritz.converged = verdict.pending == 0;
                if !verdict.complete {
                    drop(basis);
                    ritz.vectors = self.polish(ritz.vectors.as_ref());
                }
                return Ok((ritz, verdict.complete));
            }
            if full {
                restarts += 1;
                let kept = (verdict.kept + (covered - verdict.kept) / 3).min(covered - BLOCK);
                basis.restart(ritz.vectors.subcols(0, kept));
                projected.fill(0.0);
                (0..kept).for_each(|pair| projected[(pair, pair)] = ritz.values[pair]);
            }
            // Near the end, one more pair converges for every two or three vectors. Where a check costs
            // more than a few steps, it pays to overshoot.
            let pace = if covered * covered > 16 * size { 3 } else { 2 };
            next_check = basis.len() - BLOCK + (pace * verdict.pending).max(covered / 16).max(1);
        }
    }

    fn judge(&self, values: &[f64], residual: impl Fn(usize) -> f64) -> Verdict {
        let tolerance = self.options.tolerance;
        let largest = values[0];
        // A new value earns a place if it beats the locked one that would hold the last.
        let earns_a_place = |rank: usize| {
            let rival = self.locked.values.get(self.count - 1 - rank);
            rival.is_none_or(|rival| values[rank] > rival * (1.0 + tolerance))
        };
        let wanted = (0..self.count.min(values.len())).take_while(|&it| earns_a_place(it)).count();
        if largest <= self.floor {
            return Verdict { kept: 0, pending: 0, complete: true };
        }
        if wanted == 0 {
            let pending = usize::from(residual(0) > tolerance * largest);
            return Verdict { kept: 0, pending, complete: true };
        }
        if values[wanted - 1] >= largest * self.options.resolvable_share() {
            // The first loser must be known to lose, unless the winners alone fill every place.
            let checked = if wanted < self.count { (wanted + 1).min(values.len()) } else { wanted };
            let bound = |pair: usize| tolerance * values[pair.min(wanted - 1)];
            let pending = (0..checked).filter(|&pair| residual(pair) > bound(pair)).count();
            let complete = wanted < values.len() || wanted == self.count;
            return Verdict { kept: wanted, pending, complete };
        }
        let least = largest * LOCKED_SHARE.max(self.options.resolvable_share());
        let kept = values[..wanted].partition_point(|&value| value >= least);
        let pending = (0..kept).filter(|&pair| residual(pair) > tolerance * values[pair]).count();
        Verdict { kept, pending, complete: false }
    }

    /// One power step. It clears vectors that are about to be locked of any error towards the much
    /// smaller values still to come, which that error would swamp.
    fn polish(&self, vectors: MatRef<'_, f64>) -> Mat<f64> {
        let mut images = Mat::zeros(vectors.nrows(), vectors.ncols());
        for start in (0..vectors.ncols()).step_by(BLOCK) {
            let count = BLOCK.min(vectors.ncols() - start);
            self.operator.multiply(vectors.subcols(start, count), images.subcols_mut(start, count));
        }
        for _ in 0..2 {
            project_out(self.locked.vectors.as_ref(), images.as_mut());
        }
        images.qr().compute_thin_Q()
    }
}
