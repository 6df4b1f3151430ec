use pulp::{Simd, WithSimd};

use super::block::Block;
use super::scan::{self, PAD, Rising};
use super::{Problem, Variable};
use crate::RowCache;

/// The variables that are being optimised, laid out for the vector passes.
pub(super) struct Active {
    /// Positions among the problem's variables.
    pub(super) members: Vec<usize>,
    /// Residuals, offsets for a rise, offsets for a fall and the diagonal, each padded and aligned.
    columns: Vec<f64>,
}

impl Active {
    pub(super) fn new(members: Vec<usize>, problem: &Problem, rows: &RowCache<'_>) -> Self {
        let columns = vec![0.0; 4 * members.len().next_multiple_of(PAD) + PAD];
        let mut active = Self { members, columns };
        let (members, [residuals, rise, fall, diagonal]) = active.parts();
        rise.fill(f64::NEG_INFINITY);
        fall.fill(f64::INFINITY);
        for (at, &member) in members.iter().enumerate() {
            let variable = &problem.variables[member];
            (rise[at], fall[at]) = variable.offsets(problem.epsilon);
            (residuals[at], diagonal[at]) = (variable.residual, rows.diagonal()[variable.item]);
        }
        active
    }

    #[inline(always)]
    fn parts(&mut self) -> (&[usize], [&mut [f64]; 4]) {
        let width = self.members.len().next_multiple_of(PAD);
        let origin = self.columns.as_ptr().align_offset(8 * PAD) % PAD;
        let mut columns = self.columns[origin..].chunks_exact_mut(width);
        (&self.members, std::array::from_fn(|_| columns.next().expect("four columns")))
    }
}

/// Up to `steps` iterations on the active variables. Yields how many it took: fewer means that the
/// variables are optimal among themselves.
pub(super) struct Descent<'a, 'k> {
    pub(super) active: &'a mut Active,
    pub(super) problem: &'a mut Problem,
    pub(super) block: &'a mut Block,
    pub(super) rows: &'a RowCache<'k>,
    pub(super) tolerance: f64,
    pub(super) steps: usize,
}

impl WithSimd for Descent<'_, '_> {
    type Output = usize;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> usize {
        let Self { active, problem, block, rows, tolerance, steps } = self;
        let Problem { variables, epsilon, least_curvature, .. } = problem;
        let (members, [residuals, rise, fall, diagonal]) = active.parts();
        let (mut up, mut slope) = scan::update(simd, residuals, rise, 0.0, (diagonal, diagonal));
        let mut taken = 0;
        while taken < steps && slope.is_finite() {
            block.load(up, up, rows);
            let rising = Rising { slope, own: diagonal[up], row: block.row(up) };
            let (down, violation) =
                scan::partner(simd, residuals, fall, diagonal, &rising, *least_curvature);
            if violation <= tolerance || !violation.is_finite() {
                break;
            }
            block.load(down, up, rows);
            let pair = (block.row(up), block.row(down));
            let curvature =
                (diagonal[up] + diagonal[down] - 2.0 * pair.0[down]).max(*least_curvature);
            let Ok([raised, lowered]) = variables.get_disjoint_mut([members[up], members[down]])
            else {
                break;
            };
            let step = shift(raised, lowered, (slope - residuals[down] - fall[down]) / curvature);
            (rise[up], fall[up]) = raised.offsets(*epsilon);
            (rise[down], fall[down]) = lowered.offsets(*epsilon);
            (up, slope) = scan::update(simd, residuals, rise, step, pair);
            taken += 1;
        }
        for (&member, &residual) in members.iter().zip(&*residuals) {
            variables[member].residual = residual;
        }
        taken
    }
}

/// Moves up to `wanted` from one coefficient to another, stopping exactly at a bound or at the kink
/// that |c| has at 0. Returns how much moved.
#[inline(always)]
fn shift(raised: &mut Variable, lowered: &mut Variable, wanted: f64) -> f64 {
    let ceiling = if raised.coefficient < 0.0 { 0.0 } else { raised.upper };
    let floor = if lowered.coefficient > 0.0 { 0.0 } else { lowered.lower };
    let (above, below) = (ceiling - raised.coefficient, lowered.coefficient - floor);
    let step = wanted.min(above).min(below);
    // A coefficient left a rounding error short of its bound would count as free, and set the bias.
    let reach = step * (1.0 + 1e-13);
    raised.coefficient = if reach >= above { ceiling } else { raised.coefficient + step };
    lowered.coefficient = if reach >= below { floor } else { lowered.coefficient - step };
    step
}
