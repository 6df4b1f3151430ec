/// Compiles `work` for each instruction set, and runs the best that this processor has. The closure
/// and what it calls must be `#[inline(always)]`.
#[inline(always)]
pub(crate) fn vectorized<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}

/// Values of `LANES` neighbouring columns, aligned so that no load straddles two cache lines.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(crate) struct Lanes<T, const LANES: usize>(pub(crate) [T; LANES]);
