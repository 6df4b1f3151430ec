use std::sync::Arc;

use xifold_core::Bytes;
use xifold_core::simd::vectorized;

use super::{Strings, side_by_side, spelled};
use crate::error::within;
use crate::lists::{Interner, Lists};
use crate::simd::Lanes;
use crate::{Batch, Features, Index, Kernel, Result};

const LANES: usize = 32;
const HIGHEST_DEGREE: usize = 1000;
/// Positions whose gains a `u32` can add up.
const RUN: usize = 4096;

/// The weighted-degree kernel, for strings aligned at their starts: each position where both have
/// the same k-mer adds `degree` − k + 1, for k up to `degree`.
///
/// A pair costs the shorter length, whatever the degree. Features are named `12:ACG`, by position.
#[derive(Debug, Clone, Copy)]
pub struct WeightedDegree {
    degree: usize,
}

impl WeightedDegree {
    /// The kernel for a `degree` from 1 to 1,000.
    pub fn new(degree: usize) -> Result<Self> {
        Ok(Self { degree: within("degree", degree, 1..=HIGHEST_DEGREE)? })
    }
}

impl Kernel for WeightedDegree {
    fn features(&self, batch: &Batch) -> Result<Features> {
        let strings = Strings::new("weighted_degree", batch)?;
        let count = strings.forward.values.len() as f64 * self.degree as f64;
        let size = Bytes(((2.0 * self.degree as f64 + 48.0) * count) as u64);
        batch.control().reserve("listing the features", size)?;
        // A key is a position and then a k-mer.
        let (mut known, mut ids, mut key, mut row) =
            (Interner::default(), Lists::default(), vec![], vec![]);
        for string in strings.forward.iter() {
            for start in 0..string.len() {
                key.clear();
                key.push(start as u32);
                for &symbol in string[start..].iter().take(self.degree) {
                    key.push(symbol);
                    row.push(known.intern(&key));
                }
            }
            ids.push(row.drain(..));
            batch.control().check()?;
        }
        let known = known.keys;
        let features = Features::collect(batch, known.len(), |item, row| {
            row.extend(ids.get(item).iter().map(|&id| (id, 1.0)));
        })?;
        let features =
            features.weighted(|id| (self.degree + 2 - known.get(id as usize).len()) as f64);
        let features = features.with_sites(batch, |item, sites| {
            sites.extend(ids.get(item).iter().map(|&id| {
                let key = known.get(id as usize);
                (id, key[0] as usize..key[0] as usize + key.len() - 1, 1.0)
            }));
        });
        Ok(spelled(features, &strings.alphabet, move |id| {
            let key = known.get(id as usize);
            (Some(key[0]), key[1..].to_vec())
        }))
    }

    fn index(&self, batch: &Batch) -> Result<Arc<dyn Index>> {
        let strings = Strings::new("weighted_degree", batch)?.forward;
        let lines = (batch.largest() + strings.values.len() / LANES) as f64;
        batch.control().reserve("aligning the strings", Bytes::of::<[u32; LANES]>(lines))?;
        let tiles = side_by_side(&strings, batch.columns(), |symbol| symbol);
        Ok(Arc::new(Aligned { degree: self.degree as u32, strings, tiles }))
    }
}

struct Aligned {
    degree: u32,
    strings: Lists<u32>,
    tiles: Lists<Lanes<u32, LANES>>,
}

impl Aligned {
    #[inline(always)]
    fn against(&self, x: &[u32], tile: &[Lanes<u32, LANES>], out: &mut [f64]) {
        // The length of the run of matches that ends here, and the weights of its k-mers that do.
        let (mut runs, mut gains) = ([0u32; LANES], [0u32; LANES]);
        for (x, tile) in x.chunks(RUN).zip(tile.chunks(RUN)) {
            let mut sums = [0u32; LANES];
            for (&symbol, line) in x.iter().zip(tile) {
                for lane in 0..LANES {
                    let same = u32::from(line.0[lane] == symbol).wrapping_neg();
                    gains[lane] = (gains[lane] + self.degree.saturating_sub(runs[lane])) & same;
                    runs[lane] = (runs[lane] + 1) & same;
                    sums[lane] += gains[lane];
                }
            }
            out.iter_mut().zip(sums).for_each(|(value, sum)| *value += f64::from(sum));
        }
    }
}

impl Index for Aligned {
    fn fill(&self, rows: &[usize], width: usize, out: &mut [f64]) {
        vectorized(
            #[inline(always)]
            || {
                for (first, tile) in (0..width).step_by(LANES).zip(self.tiles.iter()) {
                    for (&row, out) in rows.iter().zip(out.chunks_mut(width)) {
                        self.against(self.strings.get(row), tile, &mut out[first..]);
                    }
                }
            },
        );
    }

    fn own(&self, item: usize) -> f64 {
        let (length, degree) = (self.strings.get(item).len(), self.degree as usize);
        (0..degree.min(length)).map(|k| (degree - k) * (length - k)).sum::<usize>() as f64
    }
}
