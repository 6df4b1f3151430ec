use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use xifold_core::Control;
use xifold_structures::{DenseLabels, Labels, Structures, SymbolLabels};

use crate::error::require;
use crate::estimate::{Free, moments};
use crate::pass::reserve;
use crate::sample::draw;
use crate::{Em, Emissions, Kind, MAX_POSITIONS, MAX_STATES, Model, Parameters, Report, Result};

/// The shape of Gaussian emissions.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Covariance {
    /// A variance for each channel.
    #[default]
    Diagonal,
    /// A covariance for each pair of channels.
    Full,
}

/// What to fit. Symbols get categorical emissions, and dense vectors Gaussian ones.
///
/// The crate's front page has an example.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Settings {
    /// How states depend on one another.
    pub kind: Kind,
    /// The number of hidden states.
    pub states: usize,
    /// Used where labels are vectors.
    pub covariance: Covariance,
    /// How to fit.
    pub em: Em,
}

impl Settings {
    /// With diagonal covariances and the default [`Em`].
    pub fn new(kind: Kind, states: usize) -> Self {
        Self { kind, states, covariance: Covariance::default(), em: Em::default() }
    }

    /// Fails if a setting is out of range.
    pub fn check(&self) -> Result<()> {
        let allowed = format_args!("from 1 to {MAX_STATES}");
        require((1..=MAX_STATES).contains(&self.states), "states", allowed, self.states)?;
        self.em.check()
    }

    /// Fits a model from random starts. A step takes time O(states²) for each step of a sequence,
    /// or for each distinct subtree and position.
    pub fn fit(&self, data: &Structures, control: &Control) -> Result<(Model, Report)> {
        self.admit(data, control)?;
        let start = |random: &mut ChaCha8Rng| {
            let emissions = match data.labels() {
                Labels::Symbols(labels) => random_symbols(labels, self.states, random),
                Labels::Dense(labels) => self.random_gaussians(labels, random),
                Labels::Sparse(_) => unreachable!("sparse labels are refused"),
            };
            Ok((self.random_start(data, emissions, random), Free::new(data, self.em.smoothing)))
        };
        self.em.best(data, start, control)
    }

    /// Checks the settings, the kind of data and the memory needed.
    pub(crate) fn admit(&self, data: &Structures, control: &Control) -> Result<()> {
        self.check()?;
        self.kind.check(data)?;
        let width = data.labels().width();
        let full = self.covariance == Covariance::Full && data.labels().as_symbols().is_none();
        let emitted = width.saturating_mul(if full { width } else { 2 });
        let per_state = emitted.saturating_add(positions(data) * self.states);
        reserve(data, self.states, per_state.saturating_mul(self.states), control)
    }

    pub(crate) fn random_start(
        &self,
        data: &Structures,
        emissions: Emissions,
        random: &mut ChaCha8Rng,
    ) -> Parameters {
        let Self { kind, states, .. } = *self;
        let (positions, even) = (positions(data), vec![1.0; states]);
        let switching = vec![1.0; if kind == Kind::BottomUp { positions } else { 0 }];
        let mut transitions = random_rows(positions * states, &even, random);
        if kind == Kind::Chain {
            // States that persist lead away from the saddle where all are alike.
            for (at, value) in transitions.iter_mut().enumerate() {
                *value = 0.5 * (*value + f64::from(at / states == at % states));
            }
        }
        let start = random_rows(switching.len() + 1, &even, random);
        Parameters { kind, states, start, transitions, switching, emissions }
    }

    /// Means spread over a sample of the labels as by k-means++, with the variances of all of them.
    fn random_gaussians(&self, labels: &DenseLabels, random: &mut ChaCha8Rng) -> Emissions {
        let (size, variances) = (labels.width(), moments(labels).1);
        let nodes = labels.values().len() / size;
        let sample: Vec<_> =
            (0..32 * self.states).map(|_| labels.row(random.random_range(0..nodes))).collect();
        let (mut means, mut nearest) = (Vec::new(), vec![1e100; sample.len()]);
        for _ in 0..self.states {
            let mean = sample[draw(&nearest, random)];
            means.extend(mean);
            for (nearest, point) in nearest.iter_mut().zip(&sample) {
                let gaps = (0..size).map(|a| (point[a] - mean[a]).powi(2) / variances[a]);
                *nearest = gaps.sum::<f64>().min(*nearest);
            }
        }
        if self.covariance == Covariance::Diagonal {
            return Emissions::Diagonal { means, variances: variances.repeat(self.states) };
        }
        let mut matrix = vec![0.0; size * size];
        (0..size).for_each(|a| matrix[a * size + a] = variances[a]);
        Emissions::Full { means, covariances: matrix.repeat(self.states) }
    }
}

fn positions(data: &Structures) -> usize {
    match data {
        Structures::Trees(forest) => forest.widest().clamp(1, MAX_POSITIONS),
        _ => 1,
    }
}

/// Distributions that scatter about the proportions of `weights`.
fn random_rows(rows: usize, weights: &[f64], random: &mut ChaCha8Rng) -> Vec<f64> {
    let mut all = weights.repeat(rows);
    for row in all.chunks_mut(weights.len()) {
        row.iter_mut().for_each(|it| *it *= 0.01 - (1.0 - random.random::<f64>()).ln());
        let total: f64 = row.iter().sum();
        row.iter_mut().for_each(|it| *it /= total);
    }
    all
}

/// `rows` distributions over the symbols that occur, whatever their numbers in the vocabulary.
pub(crate) fn random_symbols(
    labels: &SymbolLabels,
    rows: usize,
    random: &mut ChaCha8Rng,
) -> Emissions {
    let mut counts = vec![0u32; labels.vocabulary().len()];
    labels.symbols().iter().for_each(|&symbol| counts[symbol as usize] += 1);
    let mut used: Vec<_> = labels.vocabulary().texts().zip(counts).filter(|it| it.1 > 0).collect();
    used.sort_unstable();
    let weights: Vec<_> = used.iter().map(|it| f64::from(it.1)).chain([0.01]).collect();
    Emissions::Categorical {
        symbols: used.iter().map(|it| it.0.to_owned()).collect(),
        probabilities: random_rows(rows, &weights, random),
    }
}
