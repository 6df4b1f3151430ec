//! The arithmetic on one packed row.

/// Sums that a dot product keeps apart, so that no addition waits for the one before.
const LANES: usize = 16;

#[derive(Clone, Copy)]
pub(super) enum Row<'a> {
    Narrow(Sparse<'a, u16>),
    Wide(Sparse<'a, u32>),
    Full(&'a [f64]),
    Rounded(&'a [f32]),
}

/// The `plain` columns hold the `common` value, and the `others` their `values`.
#[derive(Clone, Copy)]
pub(super) struct Sparse<'a, I> {
    pub(super) plain: &'a [I],
    pub(super) common: f64,
    pub(super) others: &'a [I],
    pub(super) values: &'a [f64],
}

impl Row<'_> {
    #[inline(always)]
    pub(super) fn dot(self, weights: &[f64]) -> f64 {
        match self {
            Self::Narrow(row) => row.dot(weights),
            Self::Wide(row) => row.dot(weights),
            Self::Full(values) => full_dot(values, weights),
            Self::Rounded(values) => full_dot(values, weights),
        }
    }

    #[inline(always)]
    pub(super) fn add_to(self, factor: f64, weights: &mut [f64]) {
        match self {
            Self::Narrow(row) => row.add_to(factor, weights),
            Self::Wide(row) => row.add_to(factor, weights),
            Self::Full(values) => full_add(factor, values, weights),
            Self::Rounded(values) => full_add(factor, values, weights),
        }
    }

    /// Reads from the first cache lines. Doing so for many rows at once overlaps their waits for memory.
    #[inline(always)]
    pub(super) fn touch(self) -> f64 {
        match self {
            Self::Narrow(row) => lines(row.plain) + lines(row.others) + lines(row.values),
            Self::Wide(row) => lines(row.plain) + lines(row.others) + lines(row.values),
            Self::Full(values) => lines(values),
            Self::Rounded(values) => lines(values),
        }
    }
}

#[inline(always)]
fn lines<T: Copy + Into<f64>>(values: &[T]) -> f64 {
    values
        .iter()
        .step_by(64 / size_of::<T>())
        .take(8)
        .chain(values.last())
        .map(|&it| it.into())
        .sum()
}

impl<I: Copy + Into<u32>> Sparse<'_, I> {
    #[inline(always)]
    fn dot(self, weights: &[f64]) -> f64 {
        let weight = |&at: &I| weights[at.into() as usize];
        let ((fours, rest), mut sums) = (self.plain.as_chunks::<4>(), [0.0; 4]);
        for four in fours {
            sums = std::array::from_fn(|lane| sums[lane] + weight(&four[lane]));
        }
        let plain =
            (sums[0] + sums[1]) + (sums[2] + sums[3]) + rest.iter().map(weight).sum::<f64>();
        let others = self.others.iter().zip(self.values).map(|(at, value)| value * weight(at));
        self.common * plain + others.sum::<f64>()
    }

    #[inline(always)]
    fn add_to(self, factor: f64, weights: &mut [f64]) {
        let step = factor * self.common;
        self.plain.iter().for_each(|&at| weights[at.into() as usize] += step);
        for (&at, value) in self.others.iter().zip(self.values) {
            weights[at.into() as usize] += factor * value;
        }
    }
}

#[inline(always)]
fn full_dot<T: Copy + Into<f64>>(values: &[T], weights: &[f64]) -> f64 {
    let (values, weights) =
        (values.as_chunks::<LANES>(), weights[..values.len()].as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (values, weights) in values.0.iter().zip(weights.0) {
        for lane in 0..LANES {
            sums[lane] += values[lane].into() * weights[lane];
        }
    }
    let rest = values.1.iter().zip(weights.1).map(|(&value, weight)| value.into() * weight);
    sums.into_iter().chain(rest).sum()
}

#[inline(always)]
fn full_add<T: Copy + Into<f64>>(factor: f64, values: &[T], weights: &mut [f64]) {
    for (weight, &value) in weights.iter_mut().zip(values) {
        *weight += factor * value.into();
    }
}
