//! Products of rows that are mostly full.

use xifold_core::simd::vectorized;

use super::Features;
use crate::Index;
use crate::simd::Lanes;

/// A patch of `HEIGHT` × `LANES` sums stays in registers.
const LANES: usize = 16;
const HEIGHT: usize = 4;

pub(super) struct Dense {
    features: usize,
    /// For each tile of items, a line per feature.
    lines: Vec<Lanes<f64, LANES>>,
    weights: Vec<f64>,
}

impl Dense {
    pub(super) fn new(source: &Features) -> Self {
        let features = source.width;
        let mut lines = vec![Lanes([0.0; LANES]); features * source.items().div_ceil(LANES)];
        for item in 0..source.items() {
            let tile = &mut lines[item / LANES * features..];
            source
                .unweighted(item)
                .for_each(|(at, value)| tile[at as usize].0[item % LANES] = value);
        }
        Self {
            features,
            lines,
            weights: (0..features as u32).map(|at| source.weight(at)).collect(),
        }
    }

    fn row(&self, item: usize) -> impl Iterator<Item = (f64, f64)> {
        let tile = self.lines[item / LANES * self.features..].iter();
        tile.map(move |line| line.0[item % LANES]).zip(self.weights.iter().copied())
    }
}

impl Index for Dense {
    fn fill(&self, rows: &[usize], width: usize, out: &mut [f64]) {
        let mut packed = vec![[0.0; HEIGHT]; self.features * rows.len().div_ceil(HEIGHT)];
        for (at, &row) in rows.iter().enumerate() {
            let lines = packed[at / HEIGHT * self.features..].iter_mut().zip(self.row(row));
            lines.for_each(|(line, (value, weight))| line[at % HEIGHT] = value * weight);
        }
        for (first, tile) in (0..width).step_by(LANES).zip(self.lines.chunks(self.features)) {
            for (rows, out) in packed.chunks(self.features).zip(out.chunks_mut(HEIGHT * width)) {
                for (sums, out) in patch(rows, tile).iter().zip(out.chunks_mut(width)) {
                    out[first..].iter_mut().zip(sums).for_each(|(value, sum)| *value = *sum);
                }
            }
        }
    }

    fn own(&self, item: usize) -> f64 {
        self.row(item).fold(0.0, |sum, (value, weight)| sum + value * weight * value)
    }
}

fn patch(rows: &[[f64; HEIGHT]], tile: &[Lanes<f64, LANES>]) -> [[f64; LANES]; HEIGHT] {
    #[inline(always)]
    fn add(sums: &mut [f64; LANES], value: f64, line: &[f64; LANES]) {
        sums.iter_mut().zip(line).for_each(|(sum, other)| *sum += value * other);
    }
    vectorized(
        #[inline(always)]
        || {
            let [mut a, mut b, mut c, mut d] = [[0.0; LANES]; HEIGHT];
            for (values, line) in rows.iter().zip(tile) {
                add(&mut a, values[0], &line.0);
                add(&mut b, values[1], &line.0);
                add(&mut c, values[2], &line.0);
                add(&mut d, values[3], &line.0);
            }
            [a, b, c, d]
        },
    )
}
