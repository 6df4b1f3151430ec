//! Products with Ξ straight from the non-zero values, each of which lies along one diagonal run.

use bytemuck::{cast_slice, cast_slice_mut};
use faer::{MatMut, MatRef};
use xifold_core::Bytes;
use xifold_core::simd::vectorized;
use xifold_svd::{BLOCK, Costs};

use super::Toeplitz;
use crate::tiles::{TILE, by_tiles};

/// `value` times `length` rows of the argument, from row `from`, is added from row `to` of a tile.
#[derive(Clone, Copy)]
struct Run {
    value: f64,
    from: u32,
    to: u16,
    length: u16,
}

/// The runs that fall in each tile of the result, for Ξ and for its transpose.
pub(crate) struct Diagonals([Vec<Vec<Run>>; 2]);

impl Diagonals {
    pub(crate) fn estimate(toeplitz: &Toeplitz<'_>) -> Costs {
        let (rows, columns) = toeplitz.shape();
        let runs = toeplitz.values + toeplitz.entries / TILE as f64;
        // An entry costs more once the block of vectors outgrows the second-level cache.
        let per_entry = 5.0 + (rows.max(columns) as f64 / 100_000.0).min(2.0);
        let product = per_entry * toeplitz.entries + 40.0 * runs + 60.0 * (rows + columns) as f64;
        let memory =
            Bytes::of::<Run>(3.0 * runs) + Bytes::of::<f64>((BLOCK * rows.max(columns)) as f64);
        Costs { product, gram: 2.0 * product * rows.min(columns) as f64, memory }
    }

    pub(crate) fn new(toeplitz: &Toeplitz<'_>) -> Self {
        let (rows, columns) = toeplitz.shape();
        let mut tiles = [rows, columns].map(|height| vec![Vec::new(); height.div_ceil(TILE)]);
        toeplitz.for_each_value(|step, feature, value, seen_from| {
            let column = toeplitz.columns_of(feature).start;
            for (tiles, (to, from)) in tiles.iter_mut().zip([(step, column), (column, step)]) {
                let mut done = 0;
                while done < seen_from {
                    let (tile, offset) = ((to + done) / TILE, (to + done) % TILE);
                    let length = (seen_from - done).min(TILE - offset);
                    let from = (from + done) as u32;
                    tiles[tile].push(Run { value, from, to: offset as u16, length: length as u16 });
                    done += length;
                }
            }
        });
        Self(tiles)
    }

    pub(crate) fn multiply(&self, transposed: bool, x: MatRef<'_, f64>, out: MatMut<'_, f64>) {
        by_tiles(x, out, |tile, x, sums| {
            vectorized(
                #[inline(always)]
                || {
                    for &Run { value, from, to, length } in &self.0[usize::from(transposed)][tile] {
                        let terms = &x[from as usize..][..usize::from(length)];
                        let sums = &mut sums[usize::from(to)..][..terms.len()];
                        // Left as rows, the loop is vectorised across them, with gathers.
                        let (sums, terms): (&mut [f64], &[f64]) =
                            (cast_slice_mut(sums), cast_slice(terms));
                        for at in 0..sums.len().min(terms.len()) {
                            sums[at] += value * terms[at];
                        }
                    }
                },
            );
        });
    }
}
