/// [`vectorized`](xifold_core::simd::vectorized) for work that uses AVX-512 by name. Without the bound, a closure that could be called
/// twice is reached through a shim that is compiled for the baseline.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(crate) fn with_avx512<T>(simd: pulp::x86::V4, work: impl FnOnce() -> T) -> T {
    simd.vectorize(work)
}

/// Values of `LANES` neighbouring columns, aligned so that no load straddles two cache lines.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(crate) struct Lanes<T, const LANES: usize>(pub(crate) [T; LANES]);
