use rayon::prelude::*;
use xifold_core::Bytes;
use xifold_core::simd::vectorized;

use super::row::{Row, Sparse};
use crate::{Machine, Machines};
/// The entries that repay a task of their own.
const TASK_ENTRIES: usize = 1 << 17;

/// A feature vector per item, packed for many passes.
///
/// Most counts in a sparse row are 1, so the entries of its smallest value take only an index, of 2 or
/// 4 bytes. A full row has no indices.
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
    narrow: Vec<u16>,
    wide: Vec<u32>,
    values: Vec<f64>,
    rounded: Vec<f32>,
}

#[derive(Debug, Clone, Copy)]
enum Place {
    Narrow(Span),
    Wide(Span),
    Full { values: usize, count: usize },
    Rounded { values: usize, count: usize },
}

/// Where a [`Sparse`] row starts, and how long its parts are.
#[derive(Debug, Clone, Copy)]
struct Span {
    columns: usize,
    values: usize,
    plain: u32,
    others: u32,
    common: f64,
}

impl Span {
    fn push<I>(
        entries: &[(u32, f64)],
        index: impl Fn(u32) -> I,
        columns: &mut Vec<I>,
        values: &mut Vec<f64>,
    ) -> Self {
        let least = |least: f64, it: &(u32, f64)| if it.1 < least { it.1 } else { least };
        let (common, starts) =
            (entries.iter().fold(f64::INFINITY, least), (columns.len(), values.len()));
        columns.extend(entries.iter().filter(|it| it.1 == common).map(|it| index(it.0)));
        let plain = columns.len() - starts.0;
        for &(at, value) in entries.iter().filter(|it| it.1 != common).take(entries.len() - plain) {
            columns.push(index(at));
            values.push(value);
        }
        let (plain, others) = (plain as u32, (entries.len() - plain) as u32);
        Self { columns: starts.0, values: starts.1, plain, others, common }
    }

    #[inline(always)]
    fn of<'a, I>(self, columns: &'a [I], values: &'a [f64]) -> Sparse<'a, I> {
        let (plain, rest) = columns[self.columns..].split_at(self.plain as usize);
        let count = self.others as usize;
        Sparse {
            plain,
            common: self.common,
            others: &rest[..count],
            values: &values[self.values..][..count],
        }
    }

    fn after(self, columns: usize, values: usize) -> Self {
        Self { columns: self.columns + columns, values: self.values + values, ..self }
    }
}

impl FeatureRows {
    /// Adds an item's `(feature, value)` pairs, in any order. No feature may repeat.
    pub fn push(&mut self, entries: &[(u32, f64)]) {
        let (last, values) = (entries.iter().fold(0, |last, it| it.0.max(last)), self.values.len());
        let place = if entries.iter().zip(0..).all(|(entry, at)| entry.0 == at) {
            self.values.extend(entries.iter().map(|entry| entry.1));
            Place::Full { values, count: entries.len() }
        } else if last <= u16::MAX.into() {
            Place::Narrow(Span::push(entries, |at| at as u16, &mut self.narrow, &mut self.values))
        } else {
            Place::Wide(Span::push(entries, |at| at, &mut self.wide, &mut self.values))
        };
        self.width = self.width.max(last as usize + usize::from(!entries.is_empty()));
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
        let (first, rounded) = (self.values.len(), self.rounded.len());
        self.places.extend(other.places.iter().map(|&place| match place {
            Place::Narrow(span) => Place::Narrow(span.after(self.narrow.len(), first)),
            Place::Wide(span) => Place::Wide(span.after(self.wide.len(), first)),
            Place::Full { values, count } => Place::Full { values: first + values, count },
            Place::Rounded { values, count } => Place::Rounded { values: rounded + values, count },
        }));
        self.width = self.width.max(other.width);
        self.squares.extend_from_slice(&other.squares);
        self.narrow.extend_from_slice(&other.narrow);
        self.wide.extend_from_slice(&other.wide);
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
        grow(&mut self.narrow, times);
        grow(&mut self.wide, times);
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
        let entries = 2 * self.narrow.len()
            + 4 * (self.wide.len() + self.rounded.len())
            + 8 * self.values.len();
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
            Place::Narrow(span) => Row::Narrow(span.of(&self.narrow, &self.values)),
            Place::Wide(span) => Row::Wide(span.of(&self.wide, &self.values)),
            Place::Full { values, count } => Row::Full(&self.values[values..][..count]),
            Place::Rounded { values, count } => Row::Rounded(&self.rounded[values..][..count]),
        }
    }

    pub(super) fn entries_per_item(&self) -> usize {
        ((self.narrow.len() + self.wide.len()).max(self.values.len()) + self.rounded.len())
            / self.items().max(1)
            + 1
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
            vectorized(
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
            vectorized(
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
