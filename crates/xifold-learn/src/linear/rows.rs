use rayon::prelude::*;
use xifold_core::Bytes;
use xifold_svd::algebra::vectorised;

use crate::{Machine, Machines};

/// Sums that a dot product keeps apart, so that no addition waits for the one before.
const LANES: usize = 16;
/// The entries that repay a task of their own.
const TASK_ENTRIES: usize = 1 << 17;

/// A feature vector per item, packed for many passes.
///
/// Most counts in a sparse row are 1, so the entries of its smallest value take 4 bytes each and the
/// others 12. A full row has no indices.
///
/// ```
/// use xifold_core::Control;
/// use xifold_learn::{Example, FeatureRows, Svm};
///
/// let mut rows = FeatureRows::default();
/// rows.push(&[(0, 1.0), (2, 1.0)]);
/// rows.push(&[(1, 1.0), (2, 1.0)]);
/// let fit = Svm::classifier(&rows, &Example::each([0, 1]))?.fit(10.0, &Control::default())?;
/// let weights = rows.weights(&fit.machines, 0);
/// assert!((weights[0] - 1.0).abs() < 0.01 && weights[2].abs() < 0.01);
/// # Ok::<(), xifold_learn::LearnError>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct FeatureRows {
    width: usize,
    places: Vec<Place>,
    squares: Vec<f64>,
    columns: Vec<u32>,
    values: Vec<f64>,
    rounded: Vec<f32>,
}

#[derive(Debug, Clone, Copy)]
enum Place {
    Sparse { columns: usize, values: usize, plain: u32, others: u32, common: f64 },
    Full { values: usize, count: usize },
    Rounded { values: usize, count: usize },
}

#[derive(Clone, Copy)]
pub(super) enum Row<'a> {
    /// The `plain` columns hold the `common` value, and the `others` their `values`.
    Sparse {
        plain: &'a [u32],
        common: f64,
        others: &'a [u32],
        values: &'a [f64],
    },
    Full(&'a [f64]),
    Rounded(&'a [f32]),
}

impl FeatureRows {
    /// Adds an item's `(feature, value)` pairs, in any order. No feature may repeat.
    pub fn push(&mut self, entries: &[(u32, f64)]) {
        let (columns, values) = (self.columns.len(), self.values.len());
        let place = if entries.iter().zip(0..).all(|(entry, at)| entry.0 == at) {
            self.values.extend(entries.iter().map(|entry| entry.1));
            Place::Full { values, count: entries.len() }
        } else {
            let least = |least: f64, it: &(u32, f64)| if it.1 < least { it.1 } else { least };
            let common = entries.iter().fold(f64::INFINITY, least);
            self.columns.extend(entries.iter().filter(|it| it.1 == common).map(|it| it.0));
            let plain = self.columns.len() - columns;
            for &(at, value) in entries.iter().filter(|it| it.1 != common) {
                self.columns.push(at);
                self.values.push(value);
            }
            let (plain, others) = (plain as u32, (entries.len() - plain) as u32);
            Place::Sparse { columns, values, plain, others, common }
        };
        self.width = entries.iter().map(|it| it.0 as usize + 1).fold(self.width, usize::max);
        self.places.push(place);
        self.squares.push(entries.iter().map(|entry| entry.1 * entry.1).sum());
    }

    /// Adds a full row in half the space, for features that are approximate anyway.
    pub(super) fn push_rounded(&mut self, row: &[f64]) {
        let values = self.rounded.len();
        self.rounded.extend(row.iter().map(|&value| value as f32));
        self.places.push(Place::Rounded { values, count: row.len() });
        self.squares.push(self.rounded[values..].iter().map(|&it| f64::from(it).powi(2)).sum());
        self.width = self.width.max(row.len());
    }

    /// Adds the items of `other`, whose features have the same numbers.
    pub fn append(&mut self, other: &Self) {
        self.places.extend(other.places.iter().copied().map(|mut place| {
            match &mut place {
                Place::Sparse { columns, values, .. } => {
                    *columns += self.columns.len();
                    *values += self.values.len();
                }
                Place::Full { values, .. } => *values += self.values.len(),
                Place::Rounded { values, .. } => *values += self.rounded.len(),
            }
            place
        }));
        self.width = self.width.max(other.width);
        self.squares.extend_from_slice(&other.squares);
        self.columns.extend_from_slice(&other.columns);
        self.values.extend_from_slice(&other.values);
        self.rounded.extend_from_slice(&other.rounded);
    }

    /// Makes room to grow to `times` the present size without moving.
    pub fn grow_by(&mut self, times: f64) {
        fn grow<T>(values: &mut Vec<T>, times: f64) {
            // Only a hint: without the room, the values move when they must.
            let _ = values.try_reserve_exact((values.len() as f64 * (times - 1.0)) as usize);
        }
        grow(&mut self.places, times);
        grow(&mut self.columns, times);
        grow(&mut self.values, times);
        grow(&mut self.rounded, times);
    }

    /// The number of items.
    pub fn items(&self) -> usize {
        self.places.len()
    }

    /// One more than the last feature that occurs.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The memory that the rows take.
    pub fn size(&self) -> Bytes {
        let entries = 4 * (self.columns.len() + self.rounded.len()) + 8 * self.values.len();
        Bytes((entries + self.items() * (size_of::<Place>() + 8)) as u64)
    }

    /// The weight vector of machine number `machine`, which was trained on these rows.
    pub fn weights(&self, machines: &Machines, machine: usize) -> Vec<f64> {
        let Machine { terms, .. } = &machines.machines()[machine];
        let term = |&(at, by): &(u32, f64)| (machines.support()[at as usize], by);
        let mut weights = Vec::new();
        self.combine(terms, term, &mut weights);
        weights
    }

    pub(super) fn squares(&self) -> &[f64] {
        &self.squares
    }

    #[inline(always)]
    pub(super) fn row(&self, item: usize) -> Row<'_> {
        match self.places[item] {
            Place::Sparse { columns, values, plain, others, common } => {
                let (plain, rest) = self.columns[columns..].split_at(plain as usize);
                let (others, values) =
                    (&rest[..others as usize], &self.values[values..][..others as usize]);
                Row::Sparse { plain, common, others, values }
            }
            Place::Full { values, count } => Row::Full(&self.values[values..][..count]),
            Place::Rounded { values, count } => Row::Rounded(&self.rounded[values..][..count]),
        }
    }

    pub(super) fn entries_per_item(&self) -> usize {
        (self.columns.len().max(self.values.len()) + self.rounded.len()) / self.items().max(1) + 1
    }

    pub(super) fn items_per_task(&self) -> usize {
        TASK_ENTRIES.div_ceil(self.entries_per_item())
    }

    /// The dot product of `weights` with the `item` of each of `things`.
    pub(crate) fn dots<T: Sync>(
        &self,
        things: &[T],
        item: impl Fn(&T) -> usize + Sync,
        weights: &[f64],
        out: &mut [f64],
    ) {
        let count = self.items_per_task();
        out.par_chunks_mut(count).zip(things.par_chunks(count)).for_each(|(out, things)| {
            vectorised(
                #[inline(always)]
                || {
                    for (out, thing) in out.iter_mut().zip(things) {
                        *out = self.row(item(thing)).dot(weights);
                    }
                },
            );
        });
    }

    /// Sets `sum` to Σ factor × item over the `term` of each of `things`.
    pub(crate) fn combine<T: Sync>(
        &self,
        things: &[T],
        term: impl Fn(&T) -> (usize, f64) + Sync,
        sum: &mut Vec<f64>,
    ) {
        let add = |things: &[T], sum: &mut Vec<f64>| {
            sum.clear();
            sum.resize(self.width, 0.0);
            vectorised(
                #[inline(always)]
                || {
                    for thing in things {
                        let (item, factor) = term(thing);
                        if factor != 0.0 {
                            self.row(item).add_to(factor, sum);
                        }
                    }
                },
            );
        };
        // A split that does not depend on the threads, so that the rounding does not either.
        let tasks = things.len() / self.items_per_task();
        let shares = (tasks * TASK_ENTRIES / (8 * self.width).max(TASK_ENTRIES)).clamp(1, 16);
        let (first, rest) = things.split_at(things.len() / shares);
        let share = |things| {
            let mut sum = Vec::new();
            add(things, &mut sum);
            sum
        };
        let rest = || rest.par_chunks(first.len() + 1).map(share).collect::<Vec<_>>();
        for share in rayon::join(|| add(first, sum), rest).1 {
            sum.iter_mut().zip(share).for_each(|(sum, part)| *sum += part);
        }
    }
}

impl Row<'_> {
    #[inline(always)]
    pub(super) fn dot(self, weights: &[f64]) -> f64 {
        match self {
            Self::Sparse { plain, common, others, values } => {
                let ((fours, rest), mut sums) = (plain.as_chunks::<4>(), [0.0; 4]);
                for four in fours {
                    sums = std::array::from_fn(|lane| sums[lane] + weights[four[lane] as usize]);
                }
                let rest: f64 = rest.iter().map(|&at| weights[at as usize]).sum();
                let others = others.iter().zip(values).map(|(&at, it)| it * weights[at as usize]);
                common * ((sums[0] + sums[1]) + (sums[2] + sums[3]) + rest) + others.sum::<f64>()
            }
            Self::Full(values) => full_dot(values, weights),
            Self::Rounded(values) => full_dot(values, weights),
        }
    }

    #[inline(always)]
    pub(super) fn add_to(self, factor: f64, weights: &mut [f64]) {
        match self {
            Self::Sparse { plain, common, others, values } => {
                let step = factor * common;
                plain.iter().for_each(|&at| weights[at as usize] += step);
                others.iter().zip(values).for_each(|(&at, it)| weights[at as usize] += factor * it);
            }
            Self::Full(values) => full_add(factor, values, weights),
            Self::Rounded(values) => full_add(factor, values, weights),
        }
    }

    /// Reads from the first cache lines. Doing so for many rows at once overlaps their waits for memory.
    #[inline(always)]
    pub(super) fn touch(self) -> u64 {
        fn lines<T: Copy>(values: &[T]) -> impl Iterator<Item = T> {
            values.iter().copied().step_by(64 / size_of::<T>()).take(8)
        }
        let bits = |sum, value: f64| sum ^ value.to_bits();
        match self {
            Self::Sparse { plain, others, values, .. } => {
                let columns =
                    lines(plain).fold(0, |a, b| a ^ b) ^ lines(others).fold(0, |a, b| a ^ b);
                lines(values).fold(columns.into(), bits)
            }
            Self::Full(values) => lines(values).fold(0, bits),
            Self::Rounded(values) => lines(values).map(f64::from).fold(0, bits),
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
