use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;
use xifold_core::{Bytes, KernelRows};
use xifold_svd::algebra::multiply_into;
use xifold_svd::faer::{Accum, Mat, MatMut, MatRef, Par};

/// The most that a solver keeps of the rows it is working on. More would not stay near the processor.
const MAX_WORKSPACE: u64 = 64 << 20;

/// A kernel's rows, of which the recently used are kept within a budget.
///
/// Threads share it, so folds and pairs of classes compute a row once between them. Rows that the
/// kernel already [stores](KernelRows::stored) are not copied. The budget also covers the
/// solvers' working copies; however small it is, each thread holds a few rows.
pub struct RowCache<'a> {
    kernel: &'a dyn KernelRows,
    diagonal: Vec<f64>,
    capacity: usize,
    workspace: Bytes,
    kept: Mutex<Kept>,
}

/// The second-chance approximation to dropping the least recently used row.
struct Kept {
    rows: Vec<Option<Arc<Vec<f64>>>>,
    used: Vec<bool>,
    queue: VecDeque<usize>,
}

pub(crate) enum Row<'a> {
    Stored(&'a [f64]),
    Cached(Arc<Vec<f64>>),
}

impl Deref for Row<'_> {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        match self {
            Self::Stored(row) => row,
            Self::Cached(row) => row,
        }
    }
}

impl<'a> RowCache<'a> {
    /// Keeps at most `budget` of `kernel`'s values.
    pub fn new(kernel: &'a dyn KernelRows, budget: Bytes) -> Self {
        let (items, threads) = (kernel.items(), rayon::current_num_threads() as u64);
        let stored = items > 0 && kernel.stored().is_some();
        let workspace = (budget.0 / if stored { 1 } else { 2 } / threads).min(MAX_WORKSPACE);
        let capacity = ((budget.0 - workspace * threads) / (8 * items.max(1) as u64)) as usize;
        let kept = Kept { rows: vec![None; items], used: vec![false; items], queue: [].into() };
        let (diagonal, workspace) = (kernel.diagonal(), Bytes(workspace));
        Self { kernel, diagonal, capacity, workspace, kept: Mutex::new(kept) }
    }

    /// The number of rows, and of columns.
    pub fn items(&self) -> usize {
        self.diagonal.len()
    }

    /// k(x, x) for every item.
    pub fn diagonal(&self) -> &[f64] {
        &self.diagonal
    }

    /// What one thread may spend on copies of rows.
    pub(crate) fn workspace(&self) -> Bytes {
        self.workspace
    }

    pub(crate) fn row(&self, item: usize) -> Row<'a> {
        if let Some(row) =
            self.kernel.stored().map(|all| &all[item * self.items()..][..self.items()])
        {
            return Row::Stored(row);
        }
        if let Some(row) = self.lock().get(item) {
            return Row::Cached(row);
        }
        let mut row = vec![0.0; self.items()];
        self.kernel.fill_row(item, &mut row);
        let row = Arc::new(row);
        self.lock().insert(item, &row, self.capacity);
        Row::Cached(row)
    }

    /// Writes the values of `item` against `columns` to the start of `out`.
    pub(crate) fn gather(&self, item: usize, columns: &[usize], out: &mut [f64]) {
        let row = &*self.row(item);
        out.iter_mut().zip(columns).for_each(|(value, &column)| *value = row[column]);
    }

    /// Sets `out` to K `x`, where K has the rows and columns `items`, which ascend.
    pub(crate) fn multiply(&self, items: &[usize], x: MatRef<'_, f64>, out: MatMut<'_, f64>) {
        const HEIGHT: usize = 16;
        let width = items.len();
        if let Some(values) = self.kernel.stored().filter(|_| width == self.items()) {
            const BAND: usize = 64;
            let across = x.transpose().to_owned();
            let bands = out.par_row_chunks_mut(BAND).zip(values.par_chunks(BAND * width));
            return bands.for_each(|(out, band)| {
                // With the long rows on the right, the product reads them in place.
                let band = MatRef::from_column_major_slice(band, width, out.nrows());
                let mut turned = Mat::zeros(x.ncols(), out.nrows());
                multiply_into(
                    turned.as_mut(),
                    Accum::Replace,
                    across.as_ref(),
                    band,
                    1.0,
                    Par::Seq,
                );
                { out }.copy_from(turned.transpose());
            });
        }
        let parts = out.par_row_chunks_mut(HEIGHT).zip(items.par_chunks(HEIGHT));
        parts.for_each_init(Vec::new, |block, (out, part)| {
            block.resize(part.len() * width, 0.0);
            for (&item, row) in part.iter().zip(block.chunks_mut(width)) {
                self.gather(item, items, row);
            }
            let block = MatRef::from_row_major_slice(block, part.len(), width);
            multiply_into(out, Accum::Replace, block, x, 1.0, Par::Seq);
        });
    }

    fn lock(&self) -> MutexGuard<'_, Kept> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Kept {
    fn get(&mut self, item: usize) -> Option<Arc<Vec<f64>>> {
        self.used[item] = self.rows[item].is_some();
        self.rows[item].clone()
    }

    fn insert(&mut self, item: usize, row: &Arc<Vec<f64>>, capacity: usize) {
        if self.rows[item].replace(Arc::clone(row)).is_none() {
            self.queue.push_back(item);
        }
        while self.queue.len() > capacity
            && let Some(oldest) = self.queue.pop_front()
        {
            if std::mem::take(&mut self.used[oldest]) {
                self.queue.push_back(oldest);
            } else {
                self.rows[oldest] = None;
            }
        }
    }
}
