//! The largest values of each row, without the matrix.

use std::cmp::Ordering;
use std::sync::Mutex;

use rayon::prelude::*;
use xifold_core::simd::vectorized;
use xifold_core::{Bytes, Control};

use super::Gram;
use crate::lists::Lists;
use crate::{KernelError, Result};

/// Rows computed together, and the most values in such a block.
const BLOCK_ROWS: usize = 32;
const BLOCK_VALUES: usize = 1 << 20;
/// Values that are compared with the floors at once.
const LANES: usize = 32;

/// A column and its value.
type Entry = (usize, f64);

impl Gram {
    /// The `top` largest values of each row with their columns, largest first and, among equals,
    /// earliest first. With `skip_own`, row i leaves out column i.
    ///
    /// Every distinct pair is computed once. Memory is `top` entries per row and thread.
    pub fn nearest(
        &self,
        top: usize,
        skip_own: bool,
        control: &Control,
    ) -> Result<Vec<Vec<Entry>>> {
        let (items, width) = self.indexed;
        let top = top.min(self.columns.len());
        if top == 0 {
            return Ok(vec![Vec::new(); self.rows.len()]);
        }
        let (kept, threads) = (top + usize::from(skip_own), rayon::current_num_threads());
        let lists = (self.rows.len() * (2 * threads + 1)) as f64;
        control.reserve("listing the neighbours", Bytes::of::<Entry>(lists * (kept + 2) as f64))?;

        // Equal columns are one item of the index, which goes by the first of them.
        let copies = Lists::grouped(width, self.columns.iter().copied().zip(0_usize..));
        let firsts: Vec<_> = copies.iter().map(|columns| columns.first().copied()).collect();
        let mut rows = self.rows.clone();
        rows.sort_unstable();
        rows.dedup();
        let square = self.rows == self.columns && rows.len() == width;
        let pairs = if square { width * (width + 1) / 2 } else { rows.len() * width };
        let (factors, stage) = (self.factors()?, control.stage("neighbours", pairs));
        let scaled = factors.iter().any(|&factor| factor != 1.0);
        let height = (rows.len() / (16 * threads)).min(BLOCK_VALUES / width).clamp(1, BLOCK_ROWS);
        // Items ascend in size, so each meets those most like it early, and its floor rises soon.
        let queue = Mutex::new(rows.chunks(height));
        let all_wanted = firsts.iter().all(Option::is_some);
        let next = || queue.lock().ok()?.next();
        let search = |_| {
            let (mut best, mut block) = (Best::new(items, kept), Vec::new());
            while let Some(rows) = next() {
                let width = if square { rows[rows.len() - 1] + 1 } else { width };
                block.clear();
                block.resize(rows.len() * width, 0.0);
                self.index.fill(rows, width, &mut block);
                for (&row, values) in rows.iter().zip(block.chunks_mut(width)) {
                    let values = &mut values[..if square { row + 1 } else { width }];
                    if scaled {
                        values
                            .iter_mut()
                            .zip(&factors)
                            .for_each(|(it, by)| *it = *it * factors[row] * by);
                    }
                    if all_wanted {
                        best.raise_floor(row, values);
                    }
                    best.scan(row, values, &firsts, square)?;
                    stage.advance(values.len())?;
                }
            }
            Ok(best)
        };
        let found: Vec<_> =
            (0..threads).into_par_iter().with_max_len(1).map(search).collect::<Result<_>>()?;
        self.built_under.check()?;

        let list = |(row, &item): (usize, &usize)| {
            let mut all: Vec<_> =
                found.iter().flat_map(|best| &best.entries[item]).copied().collect();
            all.sort_unstable_by(by_rank);
            let mut list = Vec::new();
            for equals in all.chunk_by(|a, b| a.1 == b.1) {
                if list.len() >= top {
                    break;
                }
                for &(first, value) in equals {
                    let columns = copies.get(self.columns[first]).iter().take(kept);
                    list.extend(
                        columns.filter(|&&it| !skip_own || it != row).map(|&it| (it, value)),
                    );
                }
            }
            list.sort_unstable_by(by_rank);
            list[..top.min(list.len())].to_vec()
        };
        Ok(self.rows.par_iter().enumerate().map(list).collect())
    }
}

fn by_rank(a: &Entry, b: &Entry) -> Ordering {
    b.1.total_cmp(&a.1).then(a.0.cmp(&b.0))
}

/// What one thread has found for each item.
struct Best {
    kept: usize,
    /// The best `kept`, and up to as many more that came since they were sorted out.
    entries: Vec<Vec<Entry>>,
    /// A value below this is not among the best.
    floors: Vec<f64>,
}

impl Best {
    fn new(items: usize, kept: usize) -> Self {
        Self { kept, entries: vec![Vec::new(); items], floors: vec![f64::NEG_INFINITY; items] }
    }

    /// Finds `kept` large ones among `values` in one quick pass, which spares the scan most offers.
    fn raise_floor(&mut self, row: usize, values: &[f64]) {
        let mut largest = vectorized(
            #[inline(always)]
            move || {
                let mut largest = [f64::NEG_INFINITY; LANES];
                for chunk in values.as_chunks::<LANES>().0 {
                    for (largest, &value) in largest.iter_mut().zip(chunk) {
                        *largest = if value > *largest { value } else { *largest };
                    }
                }
                largest
            },
        );
        if let Some(rank) = LANES.checked_sub(self.kept) {
            let floor = *largest.select_nth_unstable_by(rank, f64::total_cmp).1;
            self.floors[row] = self.floors[row].max(floor);
        }
    }

    /// Takes in the `values` of `row` and, if `mirrored`, the same values as those of the columns.
    fn scan(
        &mut self,
        row: usize,
        values: &[f64],
        firsts: &[Option<usize>],
        mirrored: bool,
    ) -> Result<()> {
        let mut start = 0;
        while let Some(chunk) = self.next_chance(row, values, start, mirrored) {
            start = values.len().min(chunk + LANES);
            for (column, &value) in (chunk..).zip(&values[chunk..start]) {
                if !value.is_finite() {
                    return Err(KernelError::NotFinite);
                }
                self.offer(row, firsts[column], value);
                if mirrored && column != row {
                    self.offer(column, firsts[row], value);
                }
            }
        }
        Ok(())
    }

    /// The first chunk from `start` on with a value that is not below a floor, as NaN never is.
    fn next_chance(
        &self,
        row: usize,
        values: &[f64],
        start: usize,
        mirrored: bool,
    ) -> Option<usize> {
        let (floor, floors) = (self.floors[row], &self.floors[start..values.len()]);
        let chunks = values[start..].chunks(LANES).zip(floors.chunks(LANES));
        vectorized(
            #[inline(always)]
            move || {
                for (at, (values, floors)) in chunks.enumerate() {
                    let mut below = true;
                    for (&value, &other) in values.iter().zip(floors) {
                        below &= (value < floor) & (!mirrored | (value < other));
                    }
                    if !below {
                        return Some(start + at * LANES);
                    }
                }
                None
            },
        )
    }

    #[inline]
    fn offer(&mut self, item: usize, column: Option<usize>, value: f64) {
        let Some(column) = column.filter(|_| value >= self.floors[item]) else { return };
        let entries = &mut self.entries[item];
        // Adding zero turns −0 into 0, which would rank apart.
        entries.push((column, value + 0.0));
        if entries.len() == 2 * self.kept {
            self.floors[item] =
                self.floors[item].max(entries.select_nth_unstable_by(self.kept - 1, by_rank).1.1);
            entries.truncate(self.kept);
        }
    }
}
