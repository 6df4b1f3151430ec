//! Loops that use the processor's vector instructions, chosen at run time.

/// Runs `work` compiled for the widest SIMD that the processor has. The closure, and whatever it calls
/// in its loops, must be `#[inline(always)]`.
///
/// ```
/// use xifold_core::simd::{exp, vectorized};
///
/// let mut values = [0.0, -1.0];
/// vectorized(#[inline(always)] || values.iter_mut().for_each(|it| *it = exp(*it)));
/// assert!((values[1] * std::f64::consts::E - values[0]).abs() < 1e-15);
/// ```
#[inline(always)]
pub fn vectorized<T>(work: impl FnOnce() -> T) -> T {
    // The bound matters: a closure inferred as `FnMut` goes through a shim that is not inlined.
    pulp::Arch::new().dispatch(work)
}

/// exp(x) for x ≤ 0, to rounding, with a floor at exp(−600). It has no branch, so loops vectorise.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    const ROUNDER: f64 = (3u64 << 51) as f64;
    const LN_2: (f64, f64) = (0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10);
    const TAYLOR: [f64; 13] = {
        let (mut terms, mut power) = ([1.0; 13], 1);
        while power < 13 {
            terms[power] = terms[power - 1] / power as f64;
            power += 1;
        }
        terms
    };
    let x = if x > -600.0 { x } else { -600.0 };
    let shifted = x * std::f64::consts::LOG2_E + ROUNDER;
    let halvings = shifted - ROUNDER;
    let rest = x - halvings * LN_2.0 - halvings * LN_2.1;
    let series = TAYLOR.iter().rfold(0.0, |sum, term| sum * rest + term);
    series * f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52)
}
