//! The one driver of expectation-maximisation.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use xifold_core::Control;
use xifold_structures::Structures;

use crate::error::require;
use crate::estimate::{Estimator, Free, log_sum, normalize};
use crate::pass::{Counts, Engine, Plan, Scratch, reserve};
use crate::{Model, ModelError, Parameters, Result};

/// How expectation-maximisation runs. Results do not depend on the number of threads.
///
/// It maximises the log likelihood plus the log of a prior of strength `smoothing`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Em {
    /// The most steps from each start. Default 500.
    pub iterations: usize,
    /// It has converged when a step gains less than this for each node. At 0 it takes every step.
    /// Default 10⁻⁴.
    pub tolerance: f64,
    /// Added to every count. A Gaussian gets this many points with the variance of all the data.
    /// At 0 the fit is plain maximum likelihood. Default 0.01.
    pub smoothing: f64,
    /// The number of random starts, of which the best is kept. Default 1.
    pub restarts: usize,
    /// Seeds the starts. Default 0.
    pub seed: u64,
}

impl Default for Em {
    fn default() -> Self {
        Self { iterations: 500, tolerance: 1e-4, smoothing: 0.01, restarts: 1, seed: 0 }
    }
}

/// How a fit went.
#[derive(Debug, Clone, PartialEq)]
pub struct Report {
    /// The objective before each step, and after the last.
    pub objectives: Vec<f64>,
    /// The log likelihood of the data under the fitted model.
    pub log_likelihood: f64,
    /// Whether the tolerance was met.
    pub converged: bool,
}

/// The steps before the tolerance applies: a random start lies near a saddle, where gains are small.
const WARM_UP: usize = 10;

impl Em {
    /// Fails if a setting is out of range.
    pub fn check(&self) -> Result<()> {
        require(self.restarts >= 1, "restarts", "at least 1", self.restarts)?;
        require(self.tolerance >= 0.0, "tolerance", "at least 0", self.tolerance)?;
        let smoothing = self.smoothing;
        require((0.0..=1e6).contains(&smoothing), "smoothing", "from 0 to 1000000", smoothing)
    }

    /// Continues from `model`. A state or position that the data never uses keeps its parameters
    /// if there is no smoothing.
    pub fn refine(
        &self,
        model: &Model,
        data: &Structures,
        control: &Control,
    ) -> Result<(Model, Report)> {
        model.0.kind.check(data)?;
        reserve(data, model.0.states, model.0.transitions.len(), control)?;
        let start = |_: &mut _| Ok((model.0.clone(), Free::new(data, self.smoothing)));
        Self { restarts: self.restarts.min(1), ..*self }.best(data, start, control)
    }

    /// The best of the runs from what `start` draws.
    pub(crate) fn best<E: Estimator>(
        &self,
        data: &Structures,
        start: impl Fn(&mut ChaCha8Rng) -> Result<(Parameters, E)>,
        control: &Control,
    ) -> Result<(Model, Report)> {
        self.check()?;
        if data.labels().is_empty() {
            return Err(ModelError::NoNodes);
        }
        let (shares, mut random) = (Plan::shares(data), ChaCha8Rng::seed_from_u64(self.seed));
        let mut run = || {
            let (mut model, mut estimator) = start(&mut random)?;
            let report = self.climb(&mut model, &mut estimator, data, &shares, control)?;
            Ok::<_, ModelError>((model, report))
        };
        let mut best = run()?;
        for _ in 1..self.restarts {
            let next = run()?;
            if next.1.objectives.last() > best.1.objectives.last() {
                best = next;
            }
        }
        Ok((Model::new(best.0)?, best.1))
    }

    fn climb(
        &self,
        model: &mut Parameters,
        estimator: &mut dyn Estimator,
        data: &Structures,
        shares: &[Vec<Plan>],
        control: &Control,
    ) -> Result<Report> {
        let stage = control.stage("fitting a hidden Markov model", self.iterations);
        let (least, mut objectives) = (self.tolerance * data.labels().len() as f64, Vec::new());
        loop {
            let (engine, steps) = (Engine::new(model, data)?, objectives.len());
            let last = steps == self.iterations;
            let (log_likelihood, counts) = expect(&engine, shares, !last, control)?;
            let objective = log_likelihood + self.log_prior(model) + estimator.log_prior(&engine);
            if log_likelihood <= f64::MIN || !log_likelihood.is_finite() {
                return Err(ModelError::NotFinite);
            }
            let converged =
                least > 0.0 && steps >= WARM_UP && objective - objectives[steps - 1] < least;
            objectives.push(objective);
            if converged || last {
                return Ok(Report { objectives, log_likelihood, converged });
            }
            *model = self.maximize(&engine, &counts, estimator)?;
            stage.advance(1)?;
        }
    }

    fn log_prior(&self, model: &Parameters) -> f64 {
        if self.smoothing == 0.0 {
            return 0.0;
        }
        let weights = log_sum(&model.switching) - model.switching.iter().sum::<f64>();
        self.smoothing * (log_sum(&model.start) + log_sum(&model.transitions) + weights)
    }

    fn maximize(
        &self,
        engine: &Engine,
        counts: &Counts,
        estimator: &mut dyn Estimator,
    ) -> Result<Parameters> {
        let (old, states) = (engine.model, engine.model.states);
        let (start, transitions) = (engine.starts(counts), engine.transitions(counts));
        // Weights are divided by their sum at each node, so there is no closed form. This step
        // maximises a bound that touches the objective, under a gamma prior.
        let chosen = transitions.chunks(states * states).map(|it| it.iter().sum::<f64>());
        let weight = |((chosen, offered), &old): ((f64, &f64), &f64)| {
            let weight = (chosen + self.smoothing) / (offered + self.smoothing);
            if weight.is_nan() { old } else { weight.max(1e-100) }
        };
        Ok(Parameters {
            kind: old.kind,
            states,
            switching: chosen.zip(&counts.offered).zip(&old.switching).map(weight).collect(),
            start: normalize(start, states, self.smoothing, &old.start),
            transitions: normalize(transitions, states, self.smoothing, &old.transitions),
            emissions: estimator.estimate(engine, &counts.emissions)?,
        })
    }
}

/// The log likelihood and, if `counting`, the expected counts.
fn expect(
    engine: &Engine,
    shares: &[Vec<Plan>],
    counting: bool,
    control: &Control,
) -> Result<(f64, Counts)> {
    let of_share = |share: &Vec<Plan>| {
        let (mut scratch, mut counts, mut log) = (Scratch::default(), engine.counts(true), 0.0);
        for plan in share {
            control.check()?;
            engine.run(plan, &mut scratch, counting.then_some(&mut counts));
            log += scratch.log_likelihoods.iter().sum::<f64>();
        }
        Ok((log, counts))
    };
    let mut total = (0.0, engine.counts(true));
    // Shares are added in order, and only as many wait as are cheap to hold.
    let held = (1 << 22) / (engine.forward.len() + total.1.emissions.len());
    for wave in shares.chunks(held.max(rayon::current_num_threads())) {
        for (log, counts) in wave.par_iter().map(of_share).collect::<Result<Vec<_>>>()? {
            total.0 += log;
            total.1.absorb(&counts);
        }
    }
    Ok(total)
}
