//! The frame of a product that works on whole rows of a block of vectors, which fill the SIMD lanes.

use faer::{MatMut, MatRef};
use rayon::prelude::*;
use xifold_svd::BLOCK;

/// Rows of a result that one task computes. They stay in the first-level cache.
pub(crate) const TILE: usize = 192;

/// One row of a block of vectors.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Lanes([f64; BLOCK]);

impl Lanes {
    #[inline(always)]
    pub(crate) fn add(&mut self, factor: f64, other: &Self) {
        for lane in 0..BLOCK {
            self.0[lane] += factor * other.0[lane];
        }
    }
}

/// Fills `out` on all threads. `fill` gets a tile's number, the rows of `x`, and the tile's rows,
/// which start at zero.
pub(crate) fn by_tiles(
    x: MatRef<'_, f64>,
    out: MatMut<'_, f64>,
    fill: impl Fn(usize, &[Lanes], &mut [Lanes]) + Sync,
) {
    let lanes = |row: faer::RowRef<'_, f64>| {
        let mut lanes = Lanes::default();
        match row.try_as_row_major().and_then(|row| row.as_slice().first_chunk()) {
            Some(whole) => lanes.0 = *whole,
            None => {
                lanes.0.iter_mut().enumerate().take(row.ncols()).for_each(|(at, it)| *it = row[at])
            }
        }
        lanes
    };
    let rows = (0..x.nrows()).into_par_iter().with_min_len(4 * TILE).map(|row| lanes(x.row(row)));
    let rows: Vec<Lanes> = rows.collect();
    out.par_row_chunks_mut(TILE).enumerate().for_each(|(number, out)| {
        let mut tile = [Lanes::default(); TILE];
        fill(number, &rows, &mut tile[..out.nrows()]);
        if out.col_stride() == 1 {
            for (mut row, lanes) in out.row_iter_mut().zip(&tile) {
                row.copy_from(faer::RowRef::from_slice(&lanes.0[..row.ncols()]));
            }
        } else {
            for (lane, column) in out.col_iter_mut().enumerate() {
                column.iter_mut().zip(&tile).for_each(|(value, lanes)| *value = lanes.0[lane]);
            }
        }
    });
}
