use memmap2::MmapMut;
use rayon::prelude::*;
use xifold_core::{Bytes, Control, KernelRows};

use crate::{KernelError, Result};

const HUGE_PAGE: usize = 2 << 20;

/// Kernel values, row after row. A square one serves a learner as [`KernelRows`].
#[derive(Debug)]
pub struct Matrix {
    rows: usize,
    columns: usize,
    memory: MmapMut,
}

impl Matrix {
    pub(super) fn zeros(rows: usize, columns: usize, control: &Control) -> Result<Self> {
        let size = Bytes::of::<f64>(rows as f64 * columns as f64);
        control.reserve(&format!("a {rows} × {columns} Gram matrix"), size)?;
        let mut memory =
            MmapMut::map_anon(size.0.max(8) as usize).map_err(KernelError::Allocation)?;
        // With small pages, page faults take longer than most kernels. It is only a hint.
        #[cfg(target_os = "linux")]
        let _ = memory.advise(memmap2::Advice::HugePage);
        // Two threads that first touch a page together would both clear it.
        memory.par_chunks_mut(HUGE_PAGE).try_for_each(|page| {
            page[0] = 0;
            control.check()
        })?;
        Ok(Self { rows, columns, memory })
    }

    /// The numbers of rows and of columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.rows, self.columns)
    }

    /// All values, row after row.
    #[inline]
    pub fn values(&self) -> &[f64] {
        &bytemuck::cast_slice(&self.memory)[..self.rows * self.columns]
    }

    /// All values, row after row, to be changed.
    pub fn values_mut(&mut self) -> &mut [f64] {
        &mut bytemuck::cast_slice_mut(&mut self.memory)[..self.rows * self.columns]
    }

    /// The values of one row.
    #[inline]
    pub fn row(&self, row: usize) -> &[f64] {
        &self.values()[row * self.columns..][..self.columns]
    }
}

impl KernelRows for Matrix {
    fn items(&self) -> usize {
        self.rows
    }

    fn diagonal(&self) -> Vec<f64> {
        (0..self.rows).map(|item| self.row(item)[item]).collect()
    }

    fn fill_row(&self, item: usize, row: &mut [f64]) {
        row.copy_from_slice(self.row(item));
    }

    fn stored(&self) -> Option<&[f64]> {
        Some(self.values())
    }
}
