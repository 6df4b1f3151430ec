//! Sums over the partial matchings of two multisets.

use crate::trees::Number;

/// Members, each with how often it occurs.
pub(super) type Multiset = [(u32, u32)];

/// The number of sub-multisets.
pub(super) fn subsets(members: &Multiset) -> f64 {
    members.iter().map(|member| f64::from(member.1) + 1.0).product()
}

/// The sum, over all matchings of at least one pair, of the product of the pairs' weights. This is a
/// permanent in disguise, so it takes time proportional to the sub-multisets of one side.
#[inline]
pub(super) fn sum<N: Number>(
    ours: &Multiset,
    theirs: &Multiset,
    weight: impl Fn(u32, u32) -> N,
    sums: &mut Vec<N>,
) -> N {
    let times = |count: u32| N::of(count.into());
    match (ours, theirs) {
        (&[(only, 1)], _) => {
            theirs.iter().fold(times(0), |sum, it| sum + weight(only, it.0) * times(it.1))
        }
        (_, &[(only, 1)]) => {
            ours.iter().fold(times(0), |sum, it| sum + weight(it.0, only) * times(it.1))
        }
        _ if subsets(theirs) <= subsets(ours) => by_subsets(ours, theirs, weight, sums),
        _ => by_subsets(theirs, ours, |a, b| weight(b, a), sums),
    }
}

/// Takes `ours` one at a time. `sums` has an entry for each sub-multiset of `theirs` that may be
/// matched so far, numbered in mixed radix.
fn by_subsets<N: Number>(
    ours: &Multiset,
    theirs: &Multiset,
    weight: impl Fn(u32, u32) -> N,
    sums: &mut Vec<N>,
) -> N {
    let count = subsets(theirs) as usize;
    sums.clear();
    sums.resize(2 * count, N::of(0.0));
    let (new, old) = sums.split_at_mut(count);
    new[0] = N::of(1.0);
    for member in
        ours.iter().flat_map(|&(member, times)| std::iter::repeat_n(member, times as usize))
    {
        old.iter_mut().zip(&*new).for_each(|(old, new)| *old = *new);
        let mut stride = 1;
        for &(other, times) in theirs {
            let (weight, mut at) = (weight(member, other), 0);
            while at < count {
                for free in (1..=times).rev() {
                    let factor = weight * N::of(free.into());
                    for from in at..at + stride {
                        new[from + stride] = new[from + stride] + old[from] * factor;
                    }
                    at += stride;
                }
                at += stride;
            }
            stride *= times as usize + 1;
        }
    }
    new[1..].iter().fold(N::of(0.0), |sum, &term| sum + term)
}
