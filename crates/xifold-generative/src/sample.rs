use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use xifold_structures::{DenseLabels, Labels, Structures, SymbolLabels};

use crate::cholesky::Cholesky;
use crate::viterbi::{children, upward};
use crate::{Emissions, Kind, Model, ModelError, Result};

/// An index drawn in proportion to `weights`.
pub(crate) fn draw(weights: &[f64], random: &mut ChaCha8Rng) -> usize {
    let mut left = random.random::<f64>() * weights.iter().sum::<f64>();
    let reached = weights.iter().position(|weight| {
        left -= weight;
        left < 0.0
    });
    reached.or_else(|| weights.iter().rposition(|&weight| weight > 0.0)).unwrap_or(0)
}

/// A standard normal value, by the Box-Muller transform.
fn normal(random: &mut ChaCha8Rng) -> f64 {
    let radius = (-2.0 * (1.0 - random.random::<f64>()).ln()).sqrt();
    radius * (std::f64::consts::TAU * random.random::<f64>()).cos()
}

impl Model {
    /// Draws new labels for the sequences or trees of `shapes`, and gives each node's hidden state.
    /// The unknown symbol is never drawn.
    pub fn sample(&self, shapes: &Structures, seed: u64) -> Result<(Structures, Vec<u32>)> {
        self.0.kind.check(shapes)?;
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let mut hidden = vec![0; shapes.labels().len()];
        (0..shapes.len()).for_each(|item| self.draw_states(shapes, item, &mut hidden, random));
        let labels = self.draw_labels(&hidden, random)?;
        Ok((shapes.with_labels(labels)?, hidden.into_iter().map(|it| it as u32).collect()))
    }

    fn draw_states(
        &self,
        shapes: &Structures,
        item: usize,
        hidden: &mut [usize],
        random: &mut ChaCha8Rng,
    ) {
        let (model, states, last) = (&self.0, self.0.states, self.0.positions() - 1);
        let start = |row: usize| &model.start[row * states..][..states];
        let next = |at: usize, from| &model.transitions[(at * states + from) * states..][..states];
        let children = |node| children(shapes, item, node).map(|(at, it)| (at.min(last), it));
        let Some(root) = upward(shapes, item).next_back() else { return };
        hidden[root] = draw(start(model.switching.len()), random);
        for node in upward(shapes, item).rev() {
            for (at, child) in children(node) {
                let leaf = model.kind == Kind::BottomUp;
                hidden[child] = draw(if leaf { start(at) } else { next(at, hidden[node]) }, random);
            }
        }
        if model.kind == Kind::BottomUp {
            // Every node now has a leaf's state, which those with children replace.
            for node in upward(shapes, item) {
                let weights: Vec<_> = children(node).map(|it| model.switching[it.0]).collect();
                if let Some((at, child)) = children(node).nth(draw(&weights, random)) {
                    hidden[node] = draw(next(at, hidden[child]), random);
                }
            }
        }
    }

    fn draw_labels(&self, hidden: &[usize], random: &mut ChaCha8Rng) -> Result<Labels> {
        let mut values = Vec::new();
        let size = match &self.0.emissions {
            Emissions::Categorical { symbols, .. } if symbols.is_empty() => {
                return Err(ModelError::Invalid("it knows no symbol to draw"));
            }
            Emissions::Categorical { symbols, probabilities } => {
                let known = |state| &probabilities[state * (symbols.len() + 1)..][..symbols.len()];
                let texts = hidden.iter().map(|&state| &symbols[draw(known(state), random)]);
                return Ok(texts.collect::<SymbolLabels>().into());
            }
            Emissions::Diagonal { means, variances } => {
                let size = means.len() / self.0.states;
                for at in hidden.iter().flat_map(|state| state * size..(state + 1) * size) {
                    values.push(means[at] + variances[at].sqrt() * normal(random));
                }
                size
            }
            Emissions::Full { means, covariances } => {
                let size = means.len() / self.0.states;
                let factors = covariances.chunks(size * size).map(|it| Cholesky::new(it, size));
                let factors = factors.collect::<Option<Vec<_>>>().ok_or(ModelError::NotFinite)?;
                for &state in hidden {
                    let noise: Vec<_> = (0..size).map(|_| normal(random)).collect();
                    let gap = |a| (0..=a).map(|b| factors[state].get(a, b) * noise[b]).sum::<f64>();
                    values.extend((0..size).map(|a| means[state * size + a] + gap(a)));
                }
                size
            }
        };
        Ok(DenseLabels::new(size, values)?.into())
    }
}
