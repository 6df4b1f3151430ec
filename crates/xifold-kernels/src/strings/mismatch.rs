use std::sync::Arc;

use xifold_core::Control;
use xifold_structures::Vocabulary;

use super::kmers::LONGEST_WINDOW;
use super::windows::{count_patterns, for_each_choice};
use super::{Strings, add_complements, binomial, hamming};
use crate::combinators::add;
use crate::error::within;
use crate::{Batch, Features, Index, Kernel, Result};

/// The mismatch kernel: each k-mer counts for every k-mer that it becomes when up to m of its symbols
/// are replaced by others from an alphabet.
///
/// A symbol outside the alphabet may stay or be replaced, but replaces nothing. A pair costs at most
/// the product of its lengths over 64, and much less where there are few distinct k-mers.
#[derive(Debug, Clone)]
pub struct Mismatch {
    k: usize,
    m: usize,
    alphabet: Vocabulary,
    revcomp: bool,
}

impl Mismatch {
    /// The kernel for `m` < `k` ≤ 64, with `m` at most 7.
    pub fn new<S: AsRef<str>>(
        k: usize,
        m: usize,
        alphabet: impl IntoIterator<Item = S>,
    ) -> Result<Self> {
        let k = within("k", k, 1..=LONGEST_WINDOW)?;
        let m = within("m", m, 0..=(k - 1).min(hamming::FARTHEST / 2))?;
        Ok(Self { k, m, alphabet: alphabet.into_iter().collect(), revcomp: false })
    }

    /// Whether to match both strands of DNA: k(x, y) + k(x, reverse complement of y). The alphabet
    /// then includes its complements.
    #[must_use]
    pub fn revcomp(self, revcomp: bool) -> Self {
        Self { revcomp, ..self }
    }

    /// The strings, and the number below which symbols are in the alphabet.
    fn strings(&self, batch: &Batch) -> Result<(Strings, u32)> {
        let mut alphabet = self.alphabet.clone();
        if self.revcomp {
            add_complements(&mut alphabet)?;
        }
        let native = alphabet.len() as u32;
        Ok((Strings::with("mismatch", batch, self.revcomp, alphabet)?, native))
    }
}

/// The number of k-mers within `m` replacements of both windows.
fn shared_neighbours(pairs: impl Iterator<Item = (u32, u32)>, m: usize, native: u32) -> f64 {
    // ways[i][j]: prefixes that cost the first window i replacements and the second j.
    let mut ways = [[0.0; hamming::FARTHEST / 2 + 1]; hamming::FARTHEST / 2 + 1];
    ways[0][0] = 1.0;
    for (x, y) in pairs {
        let (to_x, to_y) = (f64::from(x < native), f64::from(y < native && x != y));
        let neither = (f64::from(native) - to_x - to_y).max(0.0);
        for (i, j) in (0..=m).rev().flat_map(|i| (0..=m).rev().map(move |j| (i, j))) {
            let at = |di, dj| if i >= di && j >= dj { ways[i - di][j - dj] } else { 0.0 };
            let one = if x == y { at(0, 0) } else { to_x * at(0, 1) + to_y * at(1, 0) };
            ways[i][j] = one + neither * at(1, 1);
        }
    }
    ways.iter().flatten().sum()
}

impl Kernel for Mismatch {
    fn features(&self, batch: &Batch) -> Result<Features> {
        let (strings, native) = self.strings(batch)?;
        let ball = |changes| binomial(self.k, changes) * f64::from(native).powi(changes as i32);
        let mut pattern = Vec::new();
        count_patterns(&strings, batch, self.k, (0..=self.m).map(ball).sum(), |window, emit| {
            for changes in 0..=self.m {
                for_each_choice(self.k, changes, |chosen| {
                    window.clone_into(&mut pattern);
                    for code in 0..u64::from(native).saturating_pow(changes as u32) {
                        chosen.iter().fold(code, |rest, &at| {
                            pattern[at] = (rest % u64::from(native)) as u32;
                            rest / u64::from(native)
                        });
                        if chosen.iter().all(|&at| pattern[at] != window[at]) {
                            emit(&pattern);
                        }
                    }
                });
            }
        })
    }

    fn index(&self, batch: &Batch) -> Result<Arc<dyn Index>> {
        let (strings, native) = self.strings(batch)?;
        let strings = Arc::new(strings);
        // Two letters stand for any two; with fewer, all differences involve a foreign symbol.
        let weight =
            |h| shared_neighbours((0..self.k).map(|at| (0, u32::from(at < h))), self.m, native);
        let weights: Vec<_> = (0..=self.k.min(2 * self.m)).map(weight).collect();
        let by_distance = hamming::index(&strings, batch, self.k, &weights)?;
        let is_foreign = |string: &[u32]| string.iter().any(|&symbol| symbol >= native);
        let foreign: Vec<_> = strings.forward.iter().map(is_foreign).collect();
        if !foreign.contains(&true) {
            return Ok(by_distance);
        }
        let (k, m, control) = (self.k, self.m, batch.control().silent());
        let correction = Foreign { strings, foreign, k, m, native, weights, control };
        Ok(add(vec![by_distance, Arc::new(correction)], batch.items()))
    }
}

/// What weights by distance alone get wrong on windows with symbols outside the alphabet.
struct Foreign {
    strings: Arc<Strings>,
    foreign: Vec<bool>,
    k: usize,
    m: usize,
    native: u32,
    weights: Vec<f64>,
    control: Control,
}

impl Foreign {
    fn between(&self, x: usize, y: usize) -> f64 {
        if !(self.foreign[x] || self.foreign[y]) || self.control.check().is_err() {
            return 0.0;
        }
        let is_foreign = |window: &&[u32]| window.iter().any(|&symbol| symbol >= self.native);
        let error = |a: &[u32], b: &[u32]| {
            let pairs = a.iter().copied().zip(b.iter().copied());
            let weight = self.weights.get(pairs.clone().filter(|(x, y)| x != y).count());
            weight.map_or(0.0, |weight| shared_neighbours(pairs, self.m, self.native) - weight)
        };
        let ours = self.strings.forward.get(x).windows(self.k);
        let theirs = self.strings.strands(y).flat_map(|strand| strand.windows(self.k));
        let mut total = 0.0;
        for a in ours.clone().filter(is_foreign) {
            total += theirs.clone().map(|b| error(a, b)).sum::<f64>();
        }
        for b in theirs.filter(is_foreign) {
            total += ours.clone().filter(|a| !is_foreign(a)).map(|a| error(a, b)).sum::<f64>();
        }
        total
    }
}

impl Index for Foreign {
    fn fill(&self, rows: &[usize], width: usize, out: &mut [f64]) {
        for (&row, out) in rows.iter().zip(out.chunks_mut(width)) {
            out.iter_mut()
                .enumerate()
                .for_each(|(column, value)| *value = self.between(row, column));
        }
    }

    fn own(&self, item: usize) -> f64 {
        self.between(item, item)
    }
}
