use std::sync::Arc;

use xifold_structures::Vocabulary;

use super::windows::count_gapped;
use super::{Strings, binomial, hamming};
use crate::error::within;
use crate::{Batch, Features, Index, Kernel, Result};

/// The longest window of a kernel that allows differences.
pub(super) const LONGEST_WINDOW: usize = 64;

/// The dot product of the counts of substrings of length k. Features take linear time.
#[derive(Debug, Clone, Copy)]
pub struct Spectrum {
    k: usize,
    revcomp: bool,
}

impl Spectrum {
    /// The kernel for `k` ≥ 1.
    pub fn new(k: usize) -> Result<Self> {
        Ok(Self { k: within("k", k, 1..=usize::MAX)?, revcomp: false })
    }

    /// Whether to match both strands of DNA: k(x, y) + k(x, reverse complement of y).
    #[must_use]
    pub fn revcomp(self, revcomp: bool) -> Self {
        Self { revcomp, ..self }
    }
}

impl Kernel for Spectrum {
    fn features(&self, batch: &Batch) -> Result<Features> {
        let strings = Strings::with("spectrum", batch, self.revcomp, Vocabulary::default())?;
        count_gapped(&strings, batch, self.k, 0)
    }
}

/// The gapped k-mer kernel: each window of length g has a feature for each way of blanking m of its
/// positions, so two windows that differ in h places add C(g − h, g − m).
///
/// A pair costs the product of its lengths over 64, or its shared features if that is less.
#[derive(Debug, Clone, Copy)]
pub struct Gapped {
    g: usize,
    m: usize,
    revcomp: bool,
}

impl Gapped {
    /// The kernel for `m` < `g` ≤ 64, with `m` at most 15.
    pub fn new(g: usize, m: usize) -> Result<Self> {
        let g = within("g", g, 1..=LONGEST_WINDOW)?;
        Ok(Self { g, m: within("m", m, 0..=(g - 1).min(hamming::FARTHEST))?, revcomp: false })
    }

    /// Whether to match both strands of DNA: k(x, y) + k(x, reverse complement of y).
    #[must_use]
    pub fn revcomp(self, revcomp: bool) -> Self {
        Self { revcomp, ..self }
    }

    fn strings(&self, batch: &Batch) -> Result<Strings> {
        Strings::with("gapped", batch, self.revcomp, Vocabulary::default())
    }
}

impl Kernel for Gapped {
    fn features(&self, batch: &Batch) -> Result<Features> {
        count_gapped(&self.strings(batch)?, batch, self.g, self.m)
    }

    fn index(&self, batch: &Batch) -> Result<Arc<dyn Index>> {
        let weights: Vec<_> = (0..=self.m).map(|h| binomial(self.g - h, self.g - self.m)).collect();
        hamming::index(&Arc::new(self.strings(batch)?), batch, self.g, &weights)
    }
}
