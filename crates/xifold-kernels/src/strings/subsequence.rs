use std::sync::Arc;

use xifold_core::{Bytes, Control};

use super::{Strings, side_by_side, speller};
use crate::error::{decay, within};
use crate::kernel::per_item;
use crate::lists::Lists;
use crate::simd::{Lanes, vectorized};
use crate::{Batch, Features, Index, Kernel, KernelError, Result};

const LANES: usize = 32;
/// So few columns are faster one by one than in lanes.
const FEW: usize = 3;
const LONGEST: usize = 100;
/// Strings whose total weight has a natural logarithm within this need no scale.
const SAFE_LOG: f64 = 100.0;

/// The gap-weighted subsequence kernel: the features are the strings of length n, and an occurrence
/// that spans s positions adds decay^s.
///
/// Small alphabets go through those features. Otherwise a pair costs n times the product of its
/// lengths, for 32 columns at once.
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
        let own_symbols = |item| {
            let mut own = strings.forward.get(item).to_vec();
            own.sort_unstable();
            own.dedup();
            own
        };
        let entries: f64 =
            (0..strings.len()).map(|item| own_symbols(item).len().pow(n) as f64).sum();
        batch.control().reserve("the feature matrix", Bytes::of::<[u8; 24]>(entries))?;
        let features = Features::collect(batch, width as usize, |item, row| {
            // Over the string's own symbols, with the last one as the most significant digit.
            let own = own_symbols(item);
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
        let (spell, base) = (speller(&strings.alphabet), symbols as u32);
        Ok(features.with_names(move |code| {
            spell(&(0..n).map(|at| code / base.pow(at) % base).collect::<Vec<_>>())
        }))
    }

    /// The kernel without the weights of matched symbols, which come in through `weights`.
    #[inline(always)]
    fn against<const N: usize, L: Line<N>>(
        &self,
        x: &[u32],
        ys: &[Lanes<u32, N>],
        weights: [f64; N],
        work: &mut Vec<L>,
        control: &Control,
    ) -> [f64; N] {
        let mut totals = [0.0; N];
        if x.len().min(ys.len()) < self.n {
            return totals;
        }
        // The first row holds this symbol's matches. Row l holds, for each position, the decayed
        // weight of the common subsequences of length l that end before it and before this symbol.
        work.clear();
        work.resize(self.n * ys.len(), L::of([0.0; N]));
        let (matches, levels) = work.split_at_mut(ys.len());
        for &symbol in x {
            for (matched, y) in matches.iter_mut().zip(ys) {
                *matched = L::of(each(
                    #[inline(always)]
                    |at| if y.0[at] == symbol { weights[at] } else { 0.0 },
                ));
            }
            for level in (0..self.n).rev() {
                let (below, above) = levels.split_at_mut(level * ys.len());
                let below = &below[below.len().saturating_sub(ys.len())..];
                let mut left = [0.0; N];
                for (at, matched) in matches.iter().enumerate() {
                    let mut ending = matched.get();
                    if let Some(before) = below.get(at) {
                        let before = before.get();
                        ending = each(
                            #[inline(always)]
                            |at| ending[at] * before[at],
                        );
                    }
                    if let Some(slot) = above.get_mut(at) {
                        let old = slot.get();
                        *slot = L::of(each(
                            #[inline(always)]
                            |at| old[at] * self.decay + left[at],
                        ));
                        left = each(
                            #[inline(always)]
                            |at| left[at] * self.decay + ending[at],
                        );
                    } else {
                        left = each(
                            #[inline(always)]
                            |at| left[at] + ending[at],
                        );
                    }
                }
                if above.is_empty() {
                    totals = each(
                        #[inline(always)]
                        |at| totals[at] + left[at],
                    );
                }
            }
            if control.check().is_err() {
                break;
            }
        }
        totals
    }
}

#[inline(always)]
fn each<const N: usize>(value: impl Fn(usize) -> f64) -> [f64; N] {
    let mut values = [0.0; N];
    for (at, slot) in values.iter_mut().enumerate() {
        *slot = value(at);
    }
    values
}

/// Storage for a value per lane: aligned for many lanes, bare for one.
trait Line<const N: usize>: Copy {
    fn of(values: [f64; N]) -> Self;
    fn get(&self) -> [f64; N];
}

impl Line<LANES> for Lanes<f64, LANES> {
    #[inline(always)]
    fn of(values: [f64; LANES]) -> Self {
        Self(values)
    }

    #[inline(always)]
    fn get(&self) -> [f64; LANES] {
        self.0
    }
}

impl Line<1> for f64 {
    fn of([value]: [f64; 1]) -> Self {
        value
    }

    fn get(&self) -> [f64; 1] {
        [*self]
    }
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
        let (length, size) = (strings.typical_length(), 8.0 * width * strings.len() as f64);
        // How many times faster features would be. A great gain is worth more than the usual memory.
        let gain =
            4.0 * self.n as f64 * length * length / width / (1.0 + length / batch.columns() as f64);
        let fits =
            size <= batch.room() || gain > 200.0 && 4.0 * size < batch.control().memory().0 as f64;
        if gain > 1.0 && fits && width < 1e9 && weights.iter().all(|&weight| weight == self.decay) {
            return Ok(self.features_of(&strings, batch)?.into_index(batch));
        }
        let longest = strings.forward.iter().map(<[u32]>::len).max().unwrap_or(0);
        let lines = (self.n * rayon::current_num_threads()) as f64 * longest as f64;
        batch.control().reserve("the subsequence tables", Bytes::of::<[f64; LANES]>(lines))?;
        let tiles = side_by_side(&strings.forward, batch.columns(), |symbol| symbol);
        let control = batch.control().silent();
        Ok(Arc::new(Programs { kernel: *self, strings: strings.forward, tiles, weights, control }))
    }
}

struct Programs {
    kernel: Subsequence,
    strings: Lists<u32>,
    tiles: Lists<Lanes<u32, LANES>>,
    weights: Vec<f64>,
    control: Control,
}

impl Programs {
    fn pair(&self, x: usize, y: usize) -> f64 {
        let lone: Vec<_> = self.strings.get(y).iter().map(|&symbol| Lanes([symbol])).collect();
        let weights = [self.weights[x] * self.weights[y]];
        self.kernel.against(
            self.strings.get(x),
            &lone,
            weights,
            &mut Vec::<f64>::new(),
            &self.control,
        )[0]
    }
}

impl Index for Programs {
    fn fill(&self, rows: &[usize], width: usize, out: &mut [f64]) {
        let mut work: Vec<Lanes<f64, LANES>> = Vec::new();
        for (&row, out) in rows.iter().zip(out.chunks_mut(width)) {
            for ((out, tile), first) in
                out.chunks_mut(LANES).zip(self.tiles.iter()).zip((0..).step_by(LANES))
            {
                if out.len() <= FEW {
                    (first..).zip(out).for_each(|(column, value)| *value = self.pair(row, column));
                    continue;
                }
                let others = &self.weights[first..];
                let weights = each(|lane| self.weights[row] * others.get(lane).unwrap_or(&0.0));
                let values = vectorized(
                    #[inline(always)]
                    || {
                        self.kernel.against(
                            self.strings.get(row),
                            tile,
                            weights,
                            &mut work,
                            &self.control,
                        )
                    },
                );
                out.copy_from_slice(&values[..out.len()]);
            }
        }
    }

    fn own(&self, item: usize) -> f64 {
        self.pair(item, item)
    }

    fn log_scale(&self, item: usize) -> f64 {
        self.kernel.n as f64 * (self.kernel.decay / self.weights[item]).ln()
    }
}
