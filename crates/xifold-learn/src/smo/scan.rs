//! The two passes over the active variables that make up an iteration.
//!
//! All slices have one length, a multiple of [`PAD`], but a kernel row may lack the padding.

use pulp::Simd;

/// The widest vector, in values.
pub(super) const PAD: usize = 8;
const LANE_NUMBERS: [f64; PAD] = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0];

/// The greatest value seen in each lane, and where.
struct Greatest<S: Simd> {
    simd: S,
    values: S::f64s,
    places: S::f64s,
    next: S::f64s,
}

impl<S: Simd> Greatest<S> {
    const LANES: usize = size_of::<S::f64s>() / 8;

    #[inline(always)]
    fn new(simd: S) -> Self {
        let next = S::as_simd_f64s(&LANE_NUMBERS).0[0];
        Self { simd, values: simd.splat_f64s(f64::NEG_INFINITY), places: next, next }
    }

    #[inline(always)]
    fn see(&mut self, values: S::f64s) {
        let simd = self.simd;
        let greater = simd.greater_than_f64s(values, self.values);
        self.places = simd.select_f64s(greater, self.next, self.places);
        self.values = simd.max_f64s(values, self.values);
        self.next = simd.add_f64s(self.next, simd.splat_f64s(Self::LANES as f64));
    }

    /// The first place of the greatest value, so that ties fall alike at any vector width.
    #[inline(always)]
    fn finish(self) -> (usize, f64) {
        let simd = self.simd;
        let best = simd.reduce_max_f64s(self.values);
        let lesser = simd.less_than_f64s(self.values, simd.splat_f64s(best));
        let places = simd.select_f64s(lesser, simd.splat_f64s(f64::MAX), self.places);
        (simd.reduce_min_f64s(places) as usize, best)
    }
}

/// A closure can be marked for inlining only as an argument. One that is not inlined loses its
/// caller's instruction set.
#[inline(always)]
fn inlined<F>(closure: F) -> F {
    closure
}

/// Takes `step` × (`raised` − `lowered`) from `residuals`. Returns the variable that then gains most
/// by rising, and that gain.
#[inline(always)]
pub(super) fn update<S: Simd>(
    simd: S,
    residuals: &mut [f64],
    rise: &[f64],
    step: f64,
    (raised, lowered): (&[f64], &[f64]),
) -> (usize, f64) {
    let (mut greatest, step) = (Greatest::new(simd), simd.splat_f64s(step));
    let ((raised, raised_end), (lowered, lowered_end)) =
        (S::as_simd_f64s(raised), S::as_simd_f64s(lowered));
    let (residuals, rise) = (S::as_mut_simd_f64s(residuals).0, S::as_simd_f64s(rise).0);
    let mut see = inlined(
        #[inline(always)]
        |residual: &mut S::f64s, rise, raised, lowered| {
            *residual = simd.mul_add_e_f64s(step, simd.sub_f64s(lowered, raised), *residual);
            greatest.see(simd.add_f64s(*residual, rise));
        },
    );
    for ((residual, &rise), (&raised, &lowered)) in
        residuals.iter_mut().zip(rise).zip(raised.iter().zip(lowered))
    {
        see(residual, rise, raised, lowered);
    }
    if !raised_end.is_empty() {
        let at = raised.len();
        see(
            &mut residuals[at],
            rise[at],
            simd.partial_load_f64s(raised_end),
            simd.partial_load_f64s(lowered_end),
        );
    }
    greatest.finish()
}

/// The variable that is about to rise.
pub(super) struct Rising<'a> {
    pub(super) slope: f64,
    pub(super) own: f64,
    pub(super) row: &'a [f64],
}

/// The variable whose fall, paired with `rising`, lowers the objective most; and the largest
/// violation of optimality.
#[inline(always)]
pub(super) fn partner<S: Simd>(
    simd: S,
    residuals: &[f64],
    fall: &[f64],
    diagonal: &[f64],
    rising: &Rising<'_>,
    least_curvature: f64,
) -> (usize, f64) {
    let (slope, own) = (simd.splat_f64s(rising.slope), simd.splat_f64s(rising.own));
    let (zero, minus_two) = (simd.splat_f64s(0.0), simd.splat_f64s(-2.0));
    let floor = simd.splat_f64s(least_curvature);
    let (mut greatest, mut violation) = (Greatest::new(simd), zero);
    let [residuals, fall, diagonal] = [residuals, fall, diagonal].map(|it| S::as_simd_f64s(it).0);
    let (row, row_end) = S::as_simd_f64s(rising.row);
    let mut see = inlined(
        #[inline(always)]
        |residual, fall, other, value| {
            let gap = simd.max_f64s(simd.sub_f64s(slope, simd.add_f64s(residual, fall)), zero);
            let curvature = simd.mul_add_e_f64s(minus_two, value, simd.add_f64s(own, other));
            violation = simd.max_f64s(violation, gap);
            greatest.see(simd.div_f64s(simd.mul_f64s(gap, gap), simd.max_f64s(curvature, floor)));
        },
    );
    for ((&residual, &fall), (&other, &value)) in
        residuals.iter().zip(fall).zip(diagonal.iter().zip(row))
    {
        see(residual, fall, other, value);
    }
    if !row_end.is_empty() {
        let at = row.len();
        see(residuals[at], fall[at], diagonal[at], simd.partial_load_f64s(row_end));
    }
    (greatest.finish().0, simd.reduce_max_f64s(violation))
}
