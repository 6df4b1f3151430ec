use pulp::{Simd, WithSimd};

use super::block::Block;
use super::scan::{self, PAD, Rising};
use super::{Problem, SMALL, Variable};
use crate::RowCache;

/// The variables that are being optimised, laid out for the vector passes.
pub(super) struct Active {
    /// Positions among the problem's variables.
    pub(super) members: Vec<usize>,
    /// The variable at each place of a row, if any.
    places: Vec<Option<usize>>,
    /// Whether rows are the kernel's own, and not those of a [`Block`].
    pub(super) in_place: bool,
    /// Residuals, offsets for a rise, offsets for a fall and the diagonal, each padded and aligned.
    columns: Vec<f64>,
}

impl Active {
    /// Variables that take up most of a long row work on the kernel's rows as they are, since a
    /// compact copy would cost more memory traffic than it saves.
    pub(super) fn spread(members: Vec<usize>, problem: &Problem, rows: &RowCache<'_>) -> Self {
        if members.len() > SMALL && 3 * members.len() > 2 * rows.items() {
            let mut places = vec![None; rows.items()];
            let mut take =
                |&member: &usize| places[problem.variables[member].item].replace(member).is_none();
            if members.iter().all(&mut take) {
                return Self::new(members, places, true, problem, rows);
            }
        }
        Self::compact(members, problem, rows)
    }

    pub(super) fn compact(members: Vec<usize>, problem: &Problem, rows: &RowCache<'_>) -> Self {
        let places = members.iter().copied().map(Some).collect();
        Self::new(members, places, false, problem, rows)
    }

    fn new(
        members: Vec<usize>,
        places: Vec<Option<usize>>,
        in_place: bool,
        problem: &Problem,
        rows: &RowCache<'_>,
    ) -> Self {
        let columns = vec![0.0; 4 * places.len().next_multiple_of(PAD) + PAD];
        let mut active = Self { members, places, in_place, columns };
        let (places, [residuals, rise, fall, diagonal]) = active.parts();
        rise.fill(f64::NEG_INFINITY);
        fall.fill(f64::INFINITY);
        for (at, member) in places.iter().enumerate() {
            let Some(variable) = member.map(|member| &problem.variables[member]) else { continue };
            (rise[at], fall[at]) = variable.offsets(problem.epsilon);
            (residuals[at], diagonal[at]) = (variable.residual, rows.diagonal()[variable.item]);
        }
        active
    }

    /// The length of a row.
    pub(super) fn width(&self) -> usize {
        self.places.len()
    }

    #[inline(always)]
    fn parts(&mut self) -> (&[Option<usize>], [&mut [f64]; 4]) {
        let width = self.width().next_multiple_of(PAD);
        let origin = self.columns.as_ptr().align_offset(8 * PAD) % PAD;
        let mut columns = self.columns[origin..].chunks_exact_mut(width);
        (&self.places, std::array::from_fn(|_| columns.next().expect("four columns")))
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
        let in_place = active.in_place;
        let (places, [residuals, rise, fall, diagonal]) = active.parts();
        let load = |block: &mut Block, place: usize, pinned: usize| {
            if in_place {
                return Some(rows.row(place));
            }
            block.load(place, pinned, rows);
            None
        };
        let (mut up, mut slope) = scan::update(simd, residuals, rise, 0.0, (diagonal, diagonal));
        let mut taken = 0;
        while taken < steps && slope.is_finite() {
            let up_row = load(block, up, up);
            let row = up_row.as_deref().unwrap_or_else(|| block.row(up));
            let rising = Rising { slope, own: diagonal[up], row };
            let (down, violation) =
                scan::partner(simd, residuals, fall, diagonal, &rising, *least_curvature);
            if violation <= tolerance || !violation.is_finite() {
                break;
            }
            // Only values that are not finite can lead to an empty place, or to the same one twice.
            let pair = places[up].zip(places.get(down).copied().flatten());
            let Some(Ok([raised, lowered])) =
                pair.map(|pair| variables.get_disjoint_mut(pair.into()))
            else {
                break;
            };
            let down_row = load(block, down, up);
            let pair = match (&up_row, &down_row) {
                (Some(up), Some(down)) => (&**up, &**down),
                _ => (block.row(up), block.row(down)),
            };
            let curvature =
                (diagonal[up] + diagonal[down] - 2.0 * pair.0[down]).max(*least_curvature);
            let step = shift(raised, lowered, (slope - residuals[down] - fall[down]) / curvature);
            (rise[up], fall[up]) = raised.offsets(*epsilon);
            (rise[down], fall[down]) = lowered.offsets(*epsilon);
            (up, slope) = scan::update(simd, residuals, rise, step, pair);
            taken += 1;
        }
        for (member, &residual) in places.iter().zip(&*residuals) {
            member.iter().for_each(|&member| variables[member].residual = residual);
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
