use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};
use xifold_core::{Bytes, Control};

use super::{Strings, side_by_side, spelled};
use crate::error::{affordable, decay, within};
use crate::kernel::per_item;
use crate::lists::Lists;
use crate::simd::Lanes;
use crate::{Batch, Features, Index, Kernel, KernelError, Result};

const LANES: usize = 16;

const LONGEST: usize = 100;
/// Strings whose total weight has a natural logarithm within this need no scale.
const SAFE_LOG: f64 = 100.0;

/// The gap-weighted subsequence kernel: the features are the strings of length n, and an occurrence
/// that spans s positions adds decay^s.
///
/// Small alphabets go through those features. Otherwise a pair costs n times the product of its
/// lengths, for 16 columns at once.
#[derive(Debug, Clone, Copy)]
pub struct Subsequence {
    n: usize,
    decay: f64,
}

impl Subsequence {
    /// The kernel for `n` from 1 to 100, and 0 < `decay` ≤ 1.
    pub fn new(n: usize, decay_per_position: f64) -> Result<Self> {
        Ok(Self { n: within("n", n, 1..=LONGEST)?, decay: decay("decay", decay_per_position)? })
    }

    /// What to weigh each matched symbol by in place of the decay, so that values stay in range.
    fn symbol_weight(&self, length: usize) -> f64 {
        let (n, log_decay) = (self.n as f64, self.decay.ln());
        if length < self.n || n * (length as f64).ln().max(-log_decay) < SAFE_LOG {
            return self.decay;
        }
        let add = |a: f64, b: f64| {
            if a.min(b).is_finite() { a.max(b) + (-(a - b).abs()).exp().ln_1p() } else { a.max(b) }
        };
        // The logarithm of the total weight of the subsequences of each length, counting only gaps.
        let mut logs = vec![f64::NEG_INFINITY; self.n + 1];
        logs[0] = 0.0;
        for _ in 0..length {
            for level in (1..=self.n).rev() {
                let gap = if level < self.n { log_decay } else { 0.0 };
                logs[level] = add(logs[level] + gap, logs[level - 1]);
            }
        }
        if (logs[self.n] + n * log_decay).abs() < SAFE_LOG {
            self.decay
        } else {
            (-logs[self.n] / n).exp()
        }
    }

    fn features_of(&self, strings: &Strings, batch: &Batch) -> Result<Features> {
        let (symbols, n) = (strings.alphabet.len(), self.n as u32);
        let width = (symbols as u32).checked_pow(n).ok_or(KernelError::NoFeatures)?;
        batch
            .control()
            .reserve("the feature matrix", Bytes::of::<[u8; 24]>(entries(strings, self.n)))?;
        let features = Features::collect(batch, width as usize, |item, row| {
            // Over the string's own symbols, with the last one as the most significant digit.
            let own = own_symbols(strings.forward.get(item));
            let mut levels: Vec<_> = (0..=n).map(|level| vec![0.0; own.len().pow(level)]).collect();
            levels[0][0] = 1.0;
            for symbol in strings.forward.get(item) {
                let digit = own.partition_point(|other| other < symbol);
                for level in (1..=self.n).rev() {
                    let (shorter, longer) = levels.split_at_mut(level);
                    let (shorter, longer) = (&shorter[level - 1], &mut longer[0]);
                    if level < self.n {
                        longer.iter_mut().for_each(|value| *value *= self.decay);
                    }
                    let extended = longer[digit * shorter.len()..].iter_mut().zip(shorter);
                    extended.for_each(|(value, prefix)| *value += self.decay * prefix);
                }
            }
            let extend = |codes: Vec<u32>, level| {
                let unit = (symbols as u32).pow(level);
                own.iter()
                    .flat_map(|last| codes.iter().map(move |code| last * unit + code))
                    .collect()
            };
            row.extend(
                (0..n).fold(vec![0], extend).into_iter().zip(levels[self.n].iter().copied()),
            );
        })?;
        let base = symbols as u32;
        Ok(spelled(features, &strings.alphabet, move |code| {
            (None, (0..n).map(|at| code / base.pow(at) % base).collect())
        }))
    }
}

fn own_symbols(string: &[u32]) -> Vec<u32> {
    let mut own = string.to_vec();
    own.sort_unstable();
    own.dedup();
    own
}

/// A bound on the number of features of all strings together.
fn entries(strings: &Strings, n: usize) -> f64 {
    strings.forward.iter().map(|string| (own_symbols(string).len() as f64).powi(n as i32)).sum()
}

impl Kernel for Subsequence {
    fn features(&self, batch: &Batch) -> Result<Features> {
        Ok(self.features_of(&Strings::new("subsequence", batch)?, batch)?.compacted())
    }

    fn index(&self, batch: &Batch) -> Result<Arc<dyn Index>> {
        let strings = Strings::new("subsequence", batch)?;
        let weights =
            per_item(strings.len(), |item| self.symbol_weight(strings.forward.get(item).len()));
        let width = (strings.alphabet.len() as f64).powi(self.n as i32);
        let (length, items) = (strings.typical_length(), strings.len().max(1) as f64);
        // An entry of a sparse row costs about twice the time and memory of one in a full row.
        let each = width.min(2.0 * entries(&strings, self.n) / items);
        let size = 8.0 * each * items;
        // How many times faster features would be. A great gain is worth more than the usual memory.
        let gain =
            4.0 * self.n as f64 * length * length / each / (1.0 + length / batch.columns() as f64);
        let fits =
            size <= batch.room() || gain > 200.0 && 4.0 * size < batch.control().memory().0 as f64;
        if gain > 1.0 && fits && width < 1e9 && weights.iter().all(|&weight| weight == self.decay) {
            return Ok(self.features_of(&strings, batch)?.into_index(batch));
        }
        let longest = strings.forward.iter().map(<[u32]>::len).max().unwrap_or(0);
        affordable(longest, self.n as f64 * (longest as f64).powi(2), "spectrum or substrings")?;
        let lines = (self.n * rayon::current_num_threads()) as f64 * longest as f64;
        batch.control().reserve("the subsequence tables", Bytes::of::<[f64; LANES]>(lines))?;
        let tiles = side_by_side(&strings.forward, batch.columns(), f64::from);
        let control = batch.control().silent();
        Ok(Arc::new(Programs { kernel: *self, strings: strings.forward, tiles, weights, control }))
    }
}

struct Programs {
    kernel: Subsequence,
    strings: Lists<u32>,
    tiles: Lists<Lanes<f64, LANES>>,
    weights: Vec<f64>,
    control: Control,
}

impl Programs {
    /// The values of `item` against a tile of strings, whose symbol weights start `others`.
    fn against(&self, item: usize, ys: &[Lanes<f64, LANES>], others: &[f64]) -> [f64; LANES] {
        let weights = Lanes(std::array::from_fn(|lane| {
            self.weights[item] * others.get(lane).unwrap_or(&0.0)
        }));
        let (x, kernel, control) = (self.strings.get(item), self.kernel, &self.control);
        pulp::Arch::new().dispatch(Program { kernel, x, ys, weights, control })
    }
}

impl Index for Programs {
    fn fill(&self, rows: &[usize], width: usize, out: &mut [f64]) {
        for (first, tile) in (0..width).step_by(LANES).zip(self.tiles.iter()) {
            for (&row, out) in rows.iter().zip(out.chunks_mut(width)) {
                let values = self.against(row, tile, &self.weights[first..]);
                out[first..].iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
            }
        }
    }

    fn own(&self, item: usize) -> f64 {
        let tile: Vec<_> =
            self.strings.get(item).iter().map(|&it| Lanes([f64::from(it); LANES])).collect();
        self.against(item, &tile, &self.weights[item..=item])[0]
    }

    fn log_scale(&self, item: usize) -> f64 {
        self.kernel.n as f64 * (self.kernel.decay / self.weights[item]).ln()
    }
}

/// The dynamic program of one string against a tile.
struct Program<'a> {
    kernel: Subsequence,
    x: &'a [u32],
    ys: &'a [Lanes<f64, LANES>],
    /// What a pair of equal symbols weighs in each lane.
    weights: Lanes<f64, LANES>,
    control: &'a Control,
}

impl WithSimd for Program<'_> {
    type Output = [f64; LANES];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> [f64; LANES] {
        // With a length known when compiling, all levels stay in registers.
        match self.kernel.n {
            n if self.x.len().min(self.ys.len()) < n => [0.0; LANES],
            2 => self.run::<S, 1>(simd, 1),
            3 => self.run::<S, 2>(simd, 2),
            4 => self.run::<S, 3>(simd, 3),
            5 => self.run::<S, 4>(simd, 4),
            6 => self.run::<S, 5>(simd, 5),
            n => self.run::<S, LONGEST>(simd, n - 1),
        }
    }
}

impl Program<'_> {
    /// Works on two vectors at a time, which hides the latency of the sums along a row.
    #[inline(always)]
    fn run<S: Simd, const MOST: usize>(&self, simd: S, levels: usize) -> [f64; LANES] {
        let (zero, decay) = (simd.splat_f64s(0.0), simd.splat_f64s(self.kernel.decay));
        let mut totals = Lanes([0.0; LANES]);
        for (part, totals) in
            cast_slice_mut::<_, [S::f64s; 2]>(&mut totals.0).iter_mut().enumerate()
        {
            let weights = cast_slice::<_, [S::f64s; 2]>(&self.weights.0)[part];
            // For each position of y and each shorter length, the decayed weight of the common
            // subsequences that end before that position and before this symbol of x.
            let mut before = vec![[zero; 2]; levels.max(1) * self.ys.len()];
            for &symbol in self.x {
                let symbol = simd.splat_f64s(f64::from(symbol));
                let (mut left, mut sums) = ([[zero; 2]; MOST], [zero; 2]);
                for (y, before) in self.ys.iter().zip(before.chunks_exact_mut(levels.max(1))) {
                    let y = cast_slice::<_, [S::f64s; 2]>(&y.0)[part];
                    for half in 0..2 {
                        let matched =
                            simd.select_f64s(simd.equal_f64s(y[half], symbol), weights[half], zero);
                        let mut ending = matched;
                        for (before, left) in before.iter_mut().zip(&mut left[..levels]) {
                            let old = before[half];
                            before[half] = simd.mul_add_e_f64s(old, decay, left[half]);
                            left[half] = simd.mul_add_e_f64s(left[half], decay, ending);
                            ending = simd.mul_f64s(matched, old);
                        }
                        sums[half] = simd.add_f64s(sums[half], ending);
                    }
                }
                *totals = [simd.add_f64s(totals[0], sums[0]), simd.add_f64s(totals[1], sums[1])];
                if self.control.check().is_err() {
                    break;
                }
            }
        }
        totals.0
    }
}
