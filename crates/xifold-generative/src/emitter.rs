//! A model's emissions applied to the labels of one collection.

use pulp::Simd;
use xifold_core::simd::exp;
use xifold_structures::{DenseLabels, Labels, Structures};

use crate::cholesky::Cholesky;
use crate::simd::{Table, add, padded, vectors, vectors_mut};
use crate::{Emissions, ModelError, Parameters, Result};

pub(crate) enum Emitter<'a> {
    Symbols {
        symbols: &'a [u32],
        /// The model's number of each of the data's symbols.
        known: Vec<u32>,
        /// A row per symbol of the model.
        probabilities: Table,
    },
    Gaussians(Gaussians<'a>),
}

/// Rows run over the states, so that one instruction serves several of them.
pub(crate) struct Gaussians<'a> {
    pub(crate) labels: &'a DenseLabels,
    pub(crate) full: bool,
    /// A row per channel.
    pub(crate) means: Table,
    /// The inverse Cholesky factors: a row per entry of [`Self::entries`].
    pub(crate) whitening: Table,
    /// The log density at the mean.
    peaks: Table,
}

impl<'a> Emitter<'a> {
    pub(crate) fn new(model: &Parameters, data: &'a Structures) -> Result<Self> {
        let states = model.states;
        let needs = match (&model.emissions, data.labels()) {
            (Emissions::Categorical { symbols, probabilities }, Labels::Symbols(labels)) => {
                let place = |text| symbols.binary_search_by(|it| it.as_str().cmp(text));
                let texts = labels.vocabulary().texts();
                return Ok(Self::Symbols {
                    symbols: labels.symbols(),
                    known: texts.map(|it| place(it).unwrap_or(symbols.len()) as u32).collect(),
                    probabilities: Table::from_columns(probabilities, states, symbols.len() + 1),
                });
            }
            (Emissions::Categorical { .. }, _) => "symbols",
            (Emissions::Diagonal { means, variances: spreads }, Labels::Dense(labels))
            | (Emissions::Full { means, covariances: spreads }, Labels::Dense(labels)) => {
                return Gaussians::new(states, means, spreads, labels).map(Self::Gaussians);
            }
            _ => "dense vectors",
        };
        Err(ModelError::WrongData { model: "the model", needs, found: data.kind() })
    }

    /// The rows of the statistics that [`Self::count`] adds to.
    pub(crate) fn statistics(&self, width: usize) -> usize {
        match self {
            Self::Symbols { probabilities, .. } => probabilities.len() / width,
            Self::Gaussians(it) => 1 + (it.means.len() + it.whitening.len()) / width,
        }
    }

    /// Writes a row of densities for each of `nodes`. Gaussian rows are divided by their largest
    /// value, whose logarithm goes to `shifts`.
    #[inline(always)]
    pub(crate) fn fill<S: Simd>(
        &self,
        simd: S,
        width: usize,
        nodes: &[u32],
        out: &mut [f64],
        shifts: &mut Vec<f64>,
    ) {
        shifts.clear();
        shifts.resize(nodes.len(), 0.0);
        let rows = out.chunks_exact_mut(width).zip(nodes);
        match self {
            Self::Symbols { symbols, known, probabilities } => {
                let probabilities = &**probabilities;
                for (row, &node) in rows {
                    let symbol = known[symbols[node as usize] as usize] as usize;
                    row.copy_from_slice(&probabilities[symbol * width..][..width]);
                }
            }
            Self::Gaussians(gaussians) => {
                let mut gaps = vec![simd.splat_f64s(0.0); gaussians.labels.width()];
                for ((row, &node), shift) in rows.zip(shifts) {
                    *shift = gaussians.log_densities(simd, node, &mut gaps, row);
                }
                for value in out {
                    *value = exp(*value);
                }
            }
        }
    }

    /// Adds the `posteriors` of `nodes` to each symbol's counts, or to the moments about the means
    /// of order 0, 1 and 2.
    #[inline(always)]
    pub(crate) fn count<S: Simd>(
        &self,
        simd: S,
        width: usize,
        nodes: &[u32],
        posteriors: &[f64],
        sums: &mut [f64],
    ) {
        let rows = posteriors.chunks_exact(width).zip(nodes);
        match self {
            Self::Symbols { symbols, known, .. } => {
                for (row, &node) in rows {
                    let symbol = known[symbols[node as usize] as usize] as usize;
                    add(simd, &mut sums[symbol * width..][..width], 1.0, row);
                }
            }
            Self::Gaussians(gaussians) => {
                let mut gaps = vec![simd.splat_f64s(0.0); gaussians.labels.width()];
                for (row, &node) in rows {
                    gaussians.add_moments(simd, node, &mut gaps, row, sums);
                }
            }
        }
    }
}

impl<'a> Gaussians<'a> {
    fn new(states: usize, means: &[f64], spreads: &[f64], labels: &'a DenseLabels) -> Result<Self> {
        let size = means.len() / states;
        if labels.width() != size {
            return Err(ModelError::Width { expected: size, found: labels.width() });
        }
        let (full, width) = (spreads.len() > means.len(), padded(states));
        let mut whitening = Table::zeros(if full { size * (size + 1) / 2 } else { size }, width);
        let mut peaks = Table::zeros(1, width);
        peaks[..states].fill(-0.5 * size as f64 * std::f64::consts::TAU.ln());
        peaks[states..].fill(f64::MIN);
        for (state, spread) in spreads.chunks(spreads.len() / states).enumerate() {
            let inverse: Vec<_> = if full {
                Cholesky::new(spread, size).ok_or(ModelError::NotFinite)?.inverse().collect()
            } else {
                spread.iter().enumerate().map(|(a, it)| (a, a, it.sqrt().recip())).collect()
            };
            for (a, b, value) in inverse {
                whitening.row_mut(if full { a * (a + 1) / 2 + b } else { a })[state] = value;
                peaks[state] += if a == b { value.ln() } else { 0.0 };
            }
        }
        Ok(Self { labels, full, means: Table::from_columns(means, states, size), whitening, peaks })
    }

    /// The pairs of channels that have a covariance: the diagonal, or the lower triangle by rows.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let full = self.full;
        (0..self.labels.width())
            .flat_map(move |a| (if full { 0 } else { a }..=a).map(move |b| (a, b)))
    }

    /// The label of `node` less the means of the states in vector `at` of `stride` in a row.
    #[inline(always)]
    fn gaps<S: Simd>(&self, simd: S, node: u32, at: usize, stride: usize, gaps: &mut [S::f64s]) {
        let means = vectors::<S>(&self.means);
        for (a, (gap, &value)) in gaps.iter_mut().zip(self.labels.row(node as usize)).enumerate() {
            *gap = simd.sub_f64s(simd.splat_f64s(value), means[a * stride + at]);
        }
    }

    /// Writes the log densities less the largest, which it returns.
    #[inline(always)]
    fn log_densities<S: Simd>(
        &self,
        simd: S,
        node: u32,
        gaps: &mut [S::f64s],
        row: &mut [f64],
    ) -> f64 {
        let (row, whitening) = (vectors_mut::<S>(row), vectors::<S>(&self.whitening));
        let (stride, mut largest) = (row.len(), simd.splat_f64s(f64::MIN));
        for (at, (out, &peak)) in row.iter_mut().zip(vectors::<S>(&self.peaks)).enumerate() {
            self.gaps(simd, node, at, stride, gaps);
            let (mut square, mut entry) = (simd.splat_f64s(0.0), at);
            for (a, &gap) in gaps.iter().enumerate() {
                let mut white = simd.splat_f64s(0.0);
                if self.full {
                    for &earlier in &gaps[..a] {
                        white = simd.mul_add_e_f64s(whitening[entry], earlier, white);
                        entry += stride;
                    }
                }
                white = simd.mul_add_e_f64s(whitening[entry], gap, white);
                entry += stride;
                square = simd.mul_add_e_f64s(white, white, square);
            }
            *out = simd.mul_add_e_f64s(simd.splat_f64s(-0.5), square, peak);
            largest = simd.max_f64s(largest, *out);
        }
        let largest = simd.reduce_max_f64s(largest);
        for value in row {
            *value = simd.sub_f64s(*value, simd.splat_f64s(largest));
        }
        largest
    }

    #[inline(always)]
    fn add_moments<S: Simd>(
        &self,
        simd: S,
        node: u32,
        gaps: &mut [S::f64s],
        posterior: &[f64],
        sums: &mut [f64],
    ) {
        let (posterior, sums) = (vectors::<S>(posterior), vectors_mut::<S>(sums));
        let stride = posterior.len();
        for (at, &weight) in posterior.iter().enumerate() {
            self.gaps(simd, node, at, stride, gaps);
            sums[at] = simd.add_f64s(sums[at], weight);
            let mut entry = (1 + gaps.len()) * stride + at;
            for (a, &gap) in gaps.iter().enumerate() {
                let (weighted, first) = (simd.mul_f64s(weight, gap), (1 + a) * stride + at);
                sums[first] = simd.add_f64s(sums[first], weighted);
                if self.full {
                    for &earlier in &gaps[..a] {
                        sums[entry] = simd.mul_add_e_f64s(weighted, earlier, sums[entry]);
                        entry += stride;
                    }
                }
                sums[entry] = simd.mul_add_e_f64s(weighted, gap, sums[entry]);
                entry += stride;
            }
        }
    }
}
