//! Emissions that vary smoothly over a grid, as mixtures of a coarser grid's.
//!
//! A state's weights ψ are Gaussian bumps about the coarse points, scaled to sum to 1. Symbols
//! have the distribution Wᵀψ. Vectors have the mean Wᵀψ and one variance.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use xifold_structures::Labels;

use super::grid_points;
use crate::cholesky::Cholesky;
use crate::emitter::Emitter;
use crate::estimate::{Estimator, log_sum, moments, normalize};
use crate::pass::Engine;
use crate::settings::random_symbols;
use crate::simd::Table;
use crate::{Emissions, ModelError, Result};

pub(super) struct Smooth {
    bumps: usize,
    /// ψ: `[state][bump]`.
    basis: Vec<f64>,
    /// W: `[bump][symbol or channel]`.
    weights: Vec<f64>,
    smoothing: f64,
    noise: Noise,
}

enum Noise {
    Symbols(Vec<String>),
    /// Means are `centre` + Wᵀψ. `spread` is the mean variance of the data's channels.
    Gaussian {
        centre: Vec<f64>,
        spread: f64,
        variance: f64,
    },
}

impl Smooth {
    pub(super) fn random(
        grid: usize,
        labels: &Labels,
        smoothing: f64,
        random: &mut ChaCha8Rng,
    ) -> Self {
        let side = (2 * grid).div_ceil(3);
        let (coarse, bumps, width) = (grid_points(side), side * side, 1.0 / (side - 1) as f64);
        let bump = |a: [f64; 2], b: &[f64; 2]| {
            (-0.5 * ((a[0] - b[0]).hypot(a[1] - b[1]) / width).powi(2)).exp() + 1e-30
        };
        let points = grid_points(grid).into_iter();
        let basis: Vec<_> = points.flat_map(|a| coarse.iter().map(move |b| bump(a, b))).collect();
        let basis = normalize(basis.clone(), bumps, 0.0, &basis);
        let (weights, noise) = match labels {
            Labels::Dense(dense) => {
                // A flat sheet through the centre and two random labels.
                let (centre, variances) = moments(dense);
                let spread = variances.iter().sum::<f64>() / centre.len() as f64;
                let [u, v] = [(); 2].map(|()| dense.row(random.random_range(0..labels.len())));
                let mut weights = Vec::new();
                for [x, y] in &coarse {
                    let channels = centre.iter().enumerate();
                    weights.extend(channels.map(|(a, c)| x * (u[a] - c) + y * (v[a] - c)));
                }
                (weights, Noise::Gaussian { centre, spread, variance: spread })
            }
            _ => match labels.as_symbols().map(|it| random_symbols(it, bumps, random)) {
                Some(Emissions::Categorical { symbols, probabilities }) => {
                    (probabilities, Noise::Symbols(symbols))
                }
                _ => unreachable!("sparse labels are refused"),
            },
        };
        Self { bumps, basis, weights, smoothing, noise }
    }

    fn columns(&self) -> usize {
        self.weights.len() / self.bumps
    }

    pub(super) fn emissions(&self) -> Emissions {
        let columns = self.columns();
        let mut mixed = vec![0.0; self.basis.len() / self.bumps * columns];
        for (row, basis) in mixed.chunks_mut(columns).zip(self.basis.chunks(self.bumps)) {
            for (share, weights) in basis.iter().zip(self.weights.chunks(columns)) {
                row.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += share * weight);
            }
        }
        match &self.noise {
            Noise::Symbols(symbols) => {
                Emissions::Categorical { symbols: symbols.clone(), probabilities: mixed }
            }
            Noise::Gaussian { centre, variance, .. } => {
                mixed.iter_mut().zip(centre.iter().cycle()).for_each(|(mean, it)| *mean += it);
                Emissions::Diagonal { variances: vec![*variance; mixed.len()], means: mixed }
            }
        }
    }

    /// Ψᵀ times a column with a value for each state.
    fn gather(&self, value: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut sums = vec![0.0; self.bumps];
        for (state, basis) in self.basis.chunks(self.bumps).enumerate() {
            let value = value(state);
            sums.iter_mut().zip(basis).for_each(|(sum, share)| *sum += share * value);
        }
        sums
    }

    fn set_column(&self, weights: &mut [f64], column: usize, values: Vec<f64>) {
        let places = weights[column..].iter_mut().step_by(self.columns());
        places.zip(values).for_each(|(weight, value)| *weight = value);
    }

    /// The precision of the prior on W.
    fn ridge(&self, spread: f64) -> f64 {
        self.smoothing.max(1e-6) / spread
    }
}

impl Estimator for Smooth {
    fn estimate(&mut self, engine: &Engine, sums: &Table) -> Result<Emissions> {
        let (columns, mut weights) = (self.columns(), self.weights.clone());
        match (&engine.emitter, &self.noise) {
            // The bump that emits is one more hidden variable.
            (Emitter::Symbols { probabilities, .. }, _) => {
                for symbol in 0..columns {
                    let (counts, emitted) = (sums.row(symbol), probabilities.row(symbol));
                    let ratios = self.gather(|state| counts[state] / emitted[state].max(1e-290));
                    self.set_column(&mut weights, symbol, ratios);
                }
                weights.iter_mut().zip(&self.weights).for_each(|(ratio, old)| *ratio *= old);
                self.weights = normalize(weights, columns, self.smoothing, &self.weights);
            }
            // (ΨᵀGΨ + αI) W = ΨᵀRX, and then the variance about the new means.
            (Emitter::Gaussians(old), &Noise::Gaussian { ref centre, spread, variance }) => {
                let (bumps, mass) = (self.bumps, sums.row(0));
                let row =
                    |bump| self.gather(|state| mass[state] * self.basis[state * bumps + bump]);
                let mut normal: Vec<_> = (0..bumps).flat_map(row).collect();
                (0..bumps).for_each(|at| normal[at * bumps + at] += self.ridge(spread) * variance);
                let factor = Cholesky::new(&normal, bumps).ok_or(ModelError::NotFinite)?;
                let (mut scatter, mut count) = (self.smoothing * spread, self.smoothing);
                for (a, centre) in centre.iter().enumerate() {
                    let (means, first) = (old.means.row(a), sums.row(1 + a));
                    let mut solved = self.gather(|it| first[it] + mass[it] * (means[it] - centre));
                    factor.solve(&mut solved);
                    for (state, basis) in self.basis.chunks(bumps).enumerate() {
                        let mean: f64 = basis.iter().zip(&solved).map(|(a, b)| a * b).sum();
                        let step = mean + centre - means[state];
                        scatter += sums.row(1 + columns + a)[state];
                        scatter += step * (mass[state] * step - 2.0 * first[state]);
                        count += mass[state];
                    }
                    self.set_column(&mut weights, a, solved);
                }
                let variance = scatter / count;
                self.noise = Noise::Gaussian { centre: centre.clone(), spread, variance };
                self.weights = weights;
            }
            _ => unreachable!("the emitter is made from the emissions"),
        }
        Ok(self.emissions())
    }

    fn log_prior(&self, _: &Engine) -> f64 {
        match self.noise {
            Noise::Symbols(_) if self.smoothing == 0.0 => 0.0,
            Noise::Symbols(_) => self.smoothing * log_sum(&self.weights),
            Noise::Gaussian { spread, variance, .. } => {
                let size = self.ridge(spread) * self.weights.iter().map(|it| it * it).sum::<f64>();
                -0.5 * (size + self.smoothing * (variance.ln() + spread / variance))
            }
        }
    }
}
