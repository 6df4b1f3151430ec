use std::sync::Arc;

use xifold_kernels::{Batch, Features, Kernel};

use super::{Blocks, Result, at_least_one, engines};
use crate::emitter::{Emitter, Gaussians};
use crate::error::require;
use crate::pass::{Engine, Plan, Scratch};
use crate::{Emissions, Model};

/// The dot product of the gradients of log P(x) under each model.
///
/// | parameter | score |
/// |---|---|
/// | a probability θ with expected count n | θ^(1 − power) ∂/∂θ = n / θ^power |
/// | a switching weight φ | ∂/∂ log φ |
/// | a Gaussian μ + L(I + E)z + Lm | ∂/∂m, and ∂/∂E on the diagonal or the lower triangle |
///
/// Power 1 is the plain gradient, ½ scales it by the information of a multinomial, and 0 is the
/// gradient in log θ. Features take one pass each way over each item for each model.
///
/// ```
/// use xifold_core::Control;
/// use xifold_generative::{Fisher, Kind, Settings};
/// use xifold_kernels::{Gram, KernelExt};
/// use xifold_structures::{Sequences, Structures};
///
/// let reads = Structures::from(Sequences::from_strings(["ACACAC", "CACACA", "GGGTTT"])?);
/// let control = Control::default();
/// let (model, _) = Settings::new(Kind::Chain, 2).fit(&reads, &control)?;
/// let kernel = Fisher::new([model.into()], 0.5)?.normalize();
/// let matrix = Gram::new(&kernel, &reads, &control)?.matrix(&control)?;
/// assert!(matrix.row(0)[1] > matrix.row(0)[2]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct Fisher {
    models: Vec<Arc<Model>>,
    power: f64,
}

impl Fisher {
    /// Fails unless `power` is from 0 to 1.
    pub fn check(power: f64) -> Result<()> {
        Ok(require((0.0..=1.0).contains(&power), "power", "from 0 to 1", power)?)
    }

    /// Needs one model or more, of any kinds.
    pub fn new(models: impl IntoIterator<Item = Arc<Model>>, power: f64) -> Result<Self> {
        Self::check(power)?;
        Ok(Self { models: at_least_one(models)?, power })
    }
}

/// Expected counts below this are left out, which keeps the features sparse.
const NEGLIGIBLE: f64 = 1e-12;

impl Kernel for Fisher {
    fn features(&self, batch: &Batch) -> Result<Features> {
        let data = batch.structures()?;
        let scorer = |engine| Scorer::new(engine, self.power);
        let scorers: Vec<_> = engines(&self.models, batch)?.into_iter().map(scorer).collect();
        let blocks = Blocks::new(scorers.iter().map(Scorer::width))?;
        let features = Features::collect(batch, blocks.width(), |item, row| {
            let (plan, mut scratch) = (Plan::single(data, item), Scratch::default());
            for (scorer, &first) in scorers.iter().zip(&blocks.starts) {
                scorer.score(&plan, &mut scratch, |at, value| row.push((first + at as u32, value)));
            }
        })?;
        Ok(blocks.named(features, &self.models, name))
    }
}

/// Features are the starts, the transitions, the weights, and rows over the states for emissions.
struct Scorer<'a> {
    engine: Engine<'a>,
    /// θ^−power for each feature that has a probability.
    factors: Vec<f64>,
    emitted: usize,
}

impl<'a> Scorer<'a> {
    fn new(engine: Engine<'a>, power: f64) -> Self {
        let model = engine.model;
        let mut factors = [&model.start[..], &model.transitions, &model.switching].concat();
        let emitted = factors.len();
        if let Emitter::Symbols { probabilities, .. } = &engine.emitter {
            factors.extend(probabilities.chunks(engine.width).flat_map(|it| &it[..model.states]));
        }
        factors.iter_mut().for_each(|it| *it = it.powf(-power));
        Self { engine, factors, emitted }
    }

    fn width(&self) -> usize {
        let Engine { emitter, width, model, .. } = &self.engine;
        let mass = usize::from(matches!(emitter, Emitter::Gaussians(_)));
        self.emitted + (emitter.statistics(*width) - mass) * model.states
    }

    fn score(&self, plan: &Plan, scratch: &mut Scratch, mut push: impl FnMut(usize, f64)) {
        let (engine, model, states) = (&self.engine, self.engine.model, self.engine.model.states);
        let mut counts = engine.counts(matches!(engine.emitter, Emitter::Gaussians(_)));
        engine.run(plan, scratch, Some(&mut counts));
        let mut push_counts = |first: usize, counts: &[f64]| {
            for (at, &count) in (first..).zip(counts).filter(|it| *it.1 > NEGLIGIBLE) {
                push(at, count * self.factors[at]);
            }
        };
        let transitions = engine.transitions(&counts);
        push_counts(0, &engine.starts(&counts));
        push_counts(model.start.len(), &transitions);
        match &engine.emitter {
            Emitter::Symbols { symbols, known, .. } => {
                let symbol =
                    |row: usize| known[symbols[plan.nodes[row] as usize] as usize] as usize;
                let mut rows: Vec<_> = (0..plan.nodes.len()).map(|it| (symbol(it), it)).collect();
                rows.sort_unstable();
                let mut sums = vec![0.0; states];
                for same in rows.chunk_by(|a, b| a.0 == b.0) {
                    sums.fill(0.0);
                    for posterior in same.iter().map(|it| scratch.posteriors.row(it.1)) {
                        sums.iter_mut().zip(posterior).for_each(|(sum, it)| *sum += it);
                    }
                    push_counts(self.emitted + same[0].0 * states, &sums);
                }
            }
            Emitter::Gaussians(gaussians) => {
                for state in 0..states {
                    let scores = whitened(gaussians, state, |it| counts.emissions.row(it)[state]);
                    let places = (self.emitted + state..).step_by(states);
                    places.zip(scores).for_each(|(at, score)| push(at, score));
                }
            }
        }
        let weights = model.switching.iter().zip(&counts.offered);
        let places = self.emitted - model.switching.len()..;
        for ((at, chosen), it) in places.zip(transitions.chunks(states * states)).zip(weights) {
            push(at, chosen.iter().sum::<f64>() - it.0 * it.1);
        }
    }
}

/// Σ γ z and Σ γ (z zᵀ − I) for the whitened labels z, from a state's moments about its mean.
fn whitened(gaussians: &Gaussians, state: usize, moment: impl Fn(usize) -> f64) -> Vec<f64> {
    let (size, full) = (gaussians.labels.width(), gaussians.full);
    let entry =
        |a: usize, b: usize| if full { a.max(b) * (a.max(b) + 1) / 2 + a.min(b) } else { a };
    let apply = |a: usize, x: &dyn Fn(usize) -> f64| {
        let terms = if full { 0..=a } else { a..=a };
        terms.map(|b| gaussians.whitening.row(entry(a, b))[state] * x(b)).sum::<f64>()
    };
    let mut scores: Vec<_> = (0..size).map(|a| apply(a, &|b| moment(1 + b))).collect();
    let second = |a, b| moment(1 + size + entry(a, b));
    let half: Vec<_> = gaussians.entries().map(|(a, b)| apply(a, &|c| second(c, b))).collect();
    for (a, b) in gaussians.entries() {
        scores.push(apply(b, &|c| half[entry(a, c)]) - if a == b { moment(0) } else { 0.0 });
    }
    scores
}

fn name(Model(model): &Model, mut at: usize) -> String {
    let states = model.states;
    if at < model.start.len() {
        return format!("start{}:{}", at / states + 1, at % states + 1);
    }
    at -= model.start.len();
    if at < model.transitions.len() {
        let (position, from) = (at / states / states + 1, at / states % states + 1);
        return format!("transition{position}:{from}>{}", at % states + 1);
    }
    at -= model.transitions.len();
    if at < model.switching.len() {
        return format!("weight{}", at + 1);
    }
    at -= model.switching.len();
    let (row, state) = (at / states, at % states + 1);
    match &model.emissions {
        Emissions::Categorical { symbols, .. } => match symbols.get(row) {
            Some(symbol) => format!("emission{state}:{symbol}"),
            None => format!("unknown{state}"),
        },
        Emissions::Diagonal { means, .. } | Emissions::Full { means, .. } => {
            match row.checked_sub(means.len() / states) {
                None => format!("mean{state}:{}", row + 1),
                Some(entry) => format!("spread{state}:{}", entry + 1),
            }
        }
    }
}
