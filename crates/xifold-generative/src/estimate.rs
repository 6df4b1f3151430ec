//! The maximisation step for emissions.

use xifold_structures::{DenseLabels, Labels, Structures};

use crate::emitter::Emitter;
use crate::pass::{Engine, LogProduct};
use crate::simd::Table;
use crate::{Emissions, Result};

pub(crate) trait Estimator {
    /// The best emissions given the sums of [`Emitter::count`].
    fn estimate(&mut self, engine: &Engine, sums: &Table) -> Result<Emissions>;

    /// The log of the prior at the engine's emissions, up to a constant.
    fn log_prior(&self, engine: &Engine) -> f64;
}

/// Turns each row of `counts` into a distribution. A row without any mass becomes `old`'s.
pub(crate) fn normalize(mut counts: Vec<f64>, width: usize, extra: f64, old: &[f64]) -> Vec<f64> {
    for (row, old) in counts.chunks_mut(width).zip(old.chunks(width)) {
        let total = row.iter().sum::<f64>() + extra * width as f64;
        if total.is_normal() {
            row.iter_mut().for_each(|count| *count = (*count + extra) / total);
        } else {
            row.copy_from_slice(old);
        }
    }
    counts
}

/// The sum of the logarithms.
pub(crate) fn log_sum(values: &[f64]) -> f64 {
    let mut product = LogProduct::ONE;
    values.iter().for_each(|&value| product.times(value, 0.0));
    product.ln()
}

/// The mean and variance of each channel. A constant channel gets variance 1.
pub(crate) fn moments(labels: &DenseLabels) -> (Vec<f64>, Vec<f64>) {
    let of_channel = |channel: usize| {
        let values = labels.values().iter().skip(channel).step_by(labels.width());
        let (count, first) = (values.len() as f64, values.clone().next().copied().unwrap_or(0.0));
        let mean = first + values.clone().map(|it| it - first).sum::<f64>() / count;
        let variance = values.map(|it| (it - mean).powi(2)).sum::<f64>() / count;
        (mean, if variance > 1e-280 { variance } else { 1.0 })
    };
    (0..labels.width()).map(of_channel).unzip()
}

/// Emissions that each state has to itself.
pub(crate) struct Free {
    smoothing: f64,
    /// Of each channel over all the data.
    variances: Vec<f64>,
}

impl Free {
    pub(crate) fn new(data: &Structures, smoothing: f64) -> Self {
        let variances = match data.labels() {
            Labels::Dense(labels) => moments(labels).1,
            _ => Vec::new(),
        };
        Self { smoothing, variances }
    }
}

impl Estimator for Free {
    fn estimate(&mut self, engine: &Engine, sums: &Table) -> Result<Emissions> {
        let (states, mut emissions) = (engine.model.states, engine.model.emissions.clone());
        match (&mut emissions, &engine.emitter) {
            (Emissions::Categorical { symbols, probabilities }, _) => {
                let width = symbols.len() + 1;
                let counts = (0..states * width).map(|at| sums.row(at % width)[at / width]);
                *probabilities = normalize(counts.collect(), width, self.smoothing, probabilities);
            }
            (
                Emissions::Diagonal { means, variances: spreads }
                | Emissions::Full { means, covariances: spreads },
                Emitter::Gaussians(gaussians),
            ) => {
                let (size, stride) = (means.len() / states, spreads.len() / states);
                for (state, spread) in spreads.chunks_mut(stride).enumerate() {
                    let mass = sums.row(0)[state];
                    if mass + self.smoothing < 1e-200 {
                        continue;
                    }
                    let step = |a: usize| sums.row(1 + a)[state] / mass.max(1e-200);
                    for (entry, (a, b)) in gaussians.entries().enumerate() {
                        let scatter = sums.row(1 + size + entry)[state] - mass * step(a) * step(b);
                        let prior = if a == b { self.smoothing * self.variances[a] } else { 0.0 };
                        let value = (scatter + prior) / (mass + self.smoothing);
                        if gaussians.full {
                            (spread[a * size + b], spread[b * size + a]) = (value, value);
                        } else {
                            spread[a] = value;
                        }
                    }
                    (0..size).for_each(|a| means[state * size + a] += step(a));
                }
            }
            (_, Emitter::Symbols { .. }) => unreachable!("the emitter is made from the emissions"),
        }
        Ok(emissions)
    }

    fn log_prior(&self, engine: &Engine) -> f64 {
        if self.smoothing == 0.0 {
            return 0.0;
        }
        let log = match (&engine.model.emissions, &engine.emitter) {
            (Emissions::Categorical { probabilities, .. }, _) => log_sum(probabilities),
            // −(log |Σ| + tr(Σ⁻¹ V)) / 2, from the inverse of Σ's Cholesky factor.
            (_, Emitter::Gaussians(gaussians)) => {
                let rows = gaussians.entries().zip(gaussians.whitening.chunks(engine.width));
                let of_row = |((a, b), row): ((usize, usize), &[f64])| {
                    let term = |it: &f64| {
                        (if a == b { it.ln() } else { 0.0 }) - 0.5 * it * it * self.variances[b]
                    };
                    row[..engine.model.states].iter().map(term).sum::<f64>()
                };
                rows.map(of_row).sum()
            }
            (_, Emitter::Symbols { .. }) => unreachable!("the emitter is made from the emissions"),
        };
        self.smoothing * log
    }
}
