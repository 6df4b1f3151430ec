//! Fills a matrix in place: each distinct pair once, and no second copy of anything large.

use std::sync::Mutex;

use rayon::prelude::*;
use xifold_core::Stage;
use xifold_core::simd::vectorized;

use crate::{Index, KernelError, Result};

/// Rows computed together, so that they share the index's passes through the cache.
const BLOCK_ROWS: usize = 32;
/// The most values in one thread's block.
const BLOCK_VALUES: usize = 1 << 20;
/// Rows mirrored together: two cache lines of each row that is read.
const MIRROR_ROWS: usize = 16;

pub(super) struct Filler<'a> {
    pub(super) index: &'a dyn Index,
    /// What each item's values are multiplied by.
    pub(super) factors: &'a [f64],
    /// Advances by the number of values finished.
    pub(super) stage: &'a Stage<'a>,
}

/// The rows of the output, sorted into the first of each item and the repeats.
struct Targets<'a> {
    /// Distinct and ascending.
    items: Vec<usize>,
    firsts: Vec<&'a mut [f64]>,
    /// A row and the place in `firsts` that it copies.
    repeats: Vec<(&'a mut [f64], usize)>,
}

impl<'a> Targets<'a> {
    fn new(rows: &[usize], out: &'a mut [f64]) -> Self {
        let mut all: Vec<_> = rows.iter().zip(out.chunks_mut(out.len() / rows.len())).collect();
        all.sort_by_key(|target| target.0);
        let mut targets = Self { items: Vec::new(), firsts: Vec::new(), repeats: Vec::new() };
        for (item, row) in all {
            if targets.items.last() == Some(item) {
                targets.repeats.push((row, targets.items.len() - 1));
            } else {
                targets.items.push(*item);
                targets.firsts.push(row);
            }
        }
        targets
    }

    fn copy_repeats(self) {
        self.repeats
            .into_par_iter()
            .for_each(|(row, first)| row.copy_from_slice(self.firsts[first]));
    }
}

impl Filler<'_> {
    pub(super) fn fill(&self, rows: &[usize], columns: &[usize], out: &mut [f64]) -> Result<()> {
        if out.is_empty() {
            return Ok(());
        }
        let total = out.len();
        let mut targets = Targets::new(rows, out);
        if rows == columns {
            let items = targets.items.clone();
            self.compute(&mut targets, total, |place| &items[..=place])?;
            mirror(&mut targets.firsts);
            let places: Vec<_> =
                columns.iter().map(|item| items.partition_point(|it| it < item) as u32).collect();
            spread(&mut targets.firsts, &places);
        } else {
            self.compute(&mut targets, total, |_| columns)?;
        }
        targets.copy_repeats();
        Ok(())
    }

    /// Starts each first row with its values against `columns_of(its place)`.
    fn compute<'c>(
        &self,
        targets: &mut Targets<'_>,
        total: usize,
        columns_of: impl Fn(usize) -> &'c [usize] + Sync,
    ) -> Result<()> {
        let count = targets.items.len();
        let width_of = |place| columns_of(place).iter().max().map_or(0, |last| last + 1);
        let pairs: usize = (0..count).map(|place| columns_of(place).len()).sum();
        let in_order = columns_of(count - 1).iter().copied().eq(0..columns_of(count - 1).len());
        let plain = in_order && self.factors.iter().all(|&factor| factor == 1.0);
        let threads = rayon::current_num_threads();
        let height = (count / (16 * threads)).min(BLOCK_VALUES / width_of(count - 1));
        let height = height.clamp(1, BLOCK_ROWS);
        // The costliest blocks go first, so that the threads finish together.
        let blocks = targets.items.chunks(height).zip(targets.firsts.chunks_mut(height));
        let queue = Mutex::new(blocks.enumerate().rev());
        let next = || queue.lock().ok()?.next();
        (0..threads).into_par_iter().with_max_len(1).try_for_each(|_| {
            let mut block = Vec::new();
            while let Some((number, (items, rows))) = next() {
                let first = number * height;
                let width = width_of(first + items.len() - 1);
                block.clear();
                block.resize(items.len() * width, 0.0);
                self.index.fill(items, width, &mut block);
                let (mut done, mut finite) = (0, true);
                for (at, (row, values)) in rows.iter_mut().zip(block.chunks(width)).enumerate() {
                    let columns = columns_of(first + at);
                    let row = &mut row[..columns.len()];
                    if plain {
                        row.copy_from_slice(&values[..columns.len()]);
                    } else {
                        gather(self.factors, items[at], values, columns, row);
                    }
                    finite &= all_finite(row);
                    done += columns.len();
                }
                self.stage.advance((done as f64 / pairs as f64 * total as f64) as usize)?;
                if !finite {
                    return Err(KernelError::NotFinite);
                }
            }
            Ok(())
        })
    }
}

/// Picks the true values of `item` against `columns` out of its scaled `values`.
pub(super) fn gather(
    factors: &[f64],
    item: usize,
    values: &[f64],
    columns: &[usize],
    row: &mut [f64],
) {
    let factor = factors[item];
    for (value, &column) in row.iter_mut().zip(columns) {
        *value = values[column] * factor * factors[column];
    }
}

fn all_finite(values: &[f64]) -> bool {
    vectorized(
        #[inline(always)]
        || values.iter().fold(true, |all, value| all & value.is_finite()),
    )
}

/// Copies the lower triangle to the upper.
fn mirror(rows: &mut [&mut [f64]]) {
    let count = rows.len();
    let halves = rows.iter_mut().enumerate().map(|(at, row)| row[..count].split_at_mut(at + 1));
    let (lower, mut upper): (Vec<_>, Vec<_>) = halves.unzip();
    upper.par_chunks_mut(MIRROR_ROWS).enumerate().for_each(|(number, upper)| {
        let first = number * MIRROR_ROWS;
        let end = first + upper.len();
        for (row, upper) in (first..).zip(upper.iter_mut()) {
            (row + 1..end).for_each(|column| upper[column - row - 1] = lower[column][row]);
        }
        // Reading a whole patch before writing keeps many cache misses in flight.
        let mut patch = [[0.0; MIRROR_ROWS]; 64];
        for start in (end..count).step_by(patch.len()) {
            let patch = &mut patch[..(count - start).min(64)];
            for (line, lower) in patch.iter_mut().zip(&lower[start..]) {
                line.copy_from_slice(&lower[first..first + MIRROR_ROWS]);
            }
            for (at, upper) in upper.iter_mut().enumerate().take(MIRROR_ROWS) {
                let values = upper[start - first - at - 1..].iter_mut();
                values.zip(&*patch).for_each(|(value, line)| *value = line[at]);
            }
        }
    });
}

/// Moves each row's values from the order of the distinct items to that of the columns.
fn spread(rows: &mut [&mut [f64]], places: &[u32]) {
    if places.iter().copied().eq(0..places.len() as u32) {
        return;
    }
    let count = rows.len();
    rows.par_iter_mut().for_each_init(Vec::new, |copy, row| {
        copy.clear();
        copy.extend_from_slice(&row[..count]);
        row.iter_mut().zip(places).for_each(|(value, &place)| *value = copy[place as usize]);
    });
}
