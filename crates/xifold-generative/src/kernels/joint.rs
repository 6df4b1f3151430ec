use std::ops::Range;
use std::sync::Arc;

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;
use xifold_core::{Bytes, Control};
use xifold_kernels::{Batch, Index, Kernel};
use xifold_structures::Structures;

use super::{Result, at_least_one, engines};
use crate::error::require;
use crate::pass::{LogProduct, Scratch};
use crate::simd::{LINE, Table, multiply, padded, product, reciprocal, scale};
use crate::{Kind, Model};

/// The columns that advance in step.
const GROUP: usize = 16;

/// Σ P(x | z) P(y | z) P(z) over hidden paths z and over models: two sequences are alike if the
/// same states can emit both. Past its end, the shorter sequence's factor is 1.
///
/// A pair takes time O(states²) for each step of the longer. True values underflow on all but
/// short sequences; under `normalize` they do not.
#[derive(Debug, Clone)]
pub struct Joint(Vec<Arc<Model>>);

impl Joint {
    /// Needs one model or more, all of sequences.
    pub fn new(models: impl IntoIterator<Item = Arc<Model>>) -> Result<Self> {
        let models = at_least_one(models)?;
        for kind in models.iter().map(|model| model.0.kind) {
            require(kind == Kind::Chain, "M", "hmm", kind.name())?;
        }
        Ok(Self(models))
    }
}

impl Kernel for Joint {
    fn index(&self, batch: &Batch) -> Result<Arc<dyn Index>> {
        let (data, control) = (Arc::clone(batch.structures()?), batch.control().silent());
        let nodes: Vec<_> = (0..data.labels().len() as u32).collect();
        let width: usize = self.0.iter().map(|model| padded(model.0.states) + 1).sum();
        control
            .reserve("the emission densities", Bytes::of::<f64>((width * nodes.len()) as f64))?;
        let mut chains = Vec::new();
        for engine in engines(&self.0, batch)? {
            let mut scratch = Scratch::default();
            engine.emit(&nodes, &mut scratch);
            let Scratch { densities, shifts, .. } = scratch;
            chains.push(Chain { start: engine.start, forward: engine.forward, densities, shifts });
        }
        let mut index = Paths { data, chains, scales: Vec::new(), control };
        let own = |item| index.logs(item, item..item + 1)[0];
        index.scales = (0..batch.items()).into_par_iter().map(|item| 0.5 * own(item)).collect();
        batch.control().check()?;
        Ok(Arc::new(index))
    }
}

struct Chain {
    start: Table,
    forward: Table,
    densities: Table,
    shifts: Vec<f64>,
}

struct Paths {
    data: Arc<Structures>,
    chains: Vec<Chain>,
    /// Half the log of each item's own value: −∞ for an impossible one.
    scales: Vec<f64>,
    control: Control,
}

impl Paths {
    /// The logs of the values of `row` against at most [`GROUP`] columns.
    fn logs(&self, row: usize, columns: Range<usize>) -> [f64; GROUP] {
        let mut sums = [f64::NEG_INFINITY; GROUP];
        let columns: Vec<_> = columns.map(|column| self.data.nodes(column)).collect();
        for chain in self.chains.iter().take_while(|_| self.control.check().is_ok()) {
            let logs = Arch::new().dispatch(Forward(chain, self.data.nodes(row), &columns));
            for (sum, log) in sums.iter_mut().zip(logs).take(columns.len()) {
                let (low, high) = (sum.min(log.ln()), sum.max(log.ln()));
                *sum = if low.is_finite() { high + (low - high).exp().ln_1p() } else { high };
            }
        }
        sums
    }
}

struct Forward<'a>(&'a Chain, Range<usize>, &'a [Range<usize>]);

impl WithSimd for Forward<'_> {
    type Output = [LogProduct; GROUP];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        match self.0.start.len() {
            LINE => self.run(simd, LINE),
            width => self.run(simd, width),
        }
    }
}

impl Forward<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S, width: usize) -> [LogProduct; GROUP] {
        let (Self(chain, x, columns), mut logs) = (self, [LogProduct::ONE; GROUP]);
        let mut buffer = Table::zeros(2 * columns.len(), width);
        let (mut beliefs, mut next) = buffer.split_at_mut(columns.len() * width);
        beliefs.chunks_mut(width).for_each(|row| row.copy_from_slice(&chain.start));
        let densities = &*chain.densities;
        for step in 0..columns.iter().map(Range::len).fold(x.len(), usize::max) {
            for ((belief, y), log) in beliefs.chunks_exact_mut(width).zip(columns).zip(&mut logs) {
                let (mut sum, mut shift) = (1.0, 0.0);
                for nodes in [&x, y] {
                    let node = nodes.start + step;
                    if node < nodes.end {
                        sum = multiply(simd, belief, &densities[node * width..][..width]);
                        shift += chain.shifts[node];
                    }
                }
                scale(simd, belief, reciprocal(sum));
                log.times(sum, shift);
            }
            product(simd, width, beliefs, &chain.forward, next);
            (beliefs, next) = (next, beliefs);
        }
        logs
    }
}

impl Index for Paths {
    fn fill(&self, rows: &[usize], width: usize, out: &mut [f64]) {
        for (&row, out) in rows.iter().zip(out.chunks_mut(width)) {
            for (first, out) in (0..).step_by(GROUP).zip(out.chunks_mut(GROUP)) {
                let logs = self.logs(row, first..first + out.len());
                for ((value, log), column) in out.iter_mut().zip(logs).zip(first..) {
                    *value = (log - self.log_scale(row) - self.log_scale(column)).exp();
                }
            }
        }
    }

    fn own(&self, item: usize) -> f64 {
        f64::from(self.scales[item].is_finite())
    }

    fn log_scale(&self, item: usize) -> f64 {
        if self.scales[item].is_finite() { self.scales[item] } else { 0.0 }
    }
}
