use serde::{Deserialize, Serialize};
use xifold_core::Control;
use xifold_structures::Dataset;

use super::{Expansion, Learner, Predictions, Readout, Result};

/// A trained classifier, regressor or novelty detector. Of its training data it holds only the
/// support items. See [`Trainer`](super::Trainer) for an example.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored")]
pub struct Predictor {
    pub(super) expansion: Expansion,
    pub(super) readout: Readout,
    pub(super) learner: Learner,
    pub(super) c: f64,
    pub(super) training_items: usize,
    pub(super) converged: bool,
}

#[derive(Deserialize)]
struct Stored {
    expansion: Expansion,
    readout: Readout,
    learner: Learner,
    c: f64,
    training_items: usize,
    converged: bool,
}

impl TryFrom<Stored> for Predictor {
    type Error = &'static str;

    fn try_from(stored: Stored) -> Result<Self, Self::Error> {
        let Stored { expansion, readout, learner, c, training_items, converged } = stored;
        if !readout.takes(expansion.machines().machines().len()) {
            return Err("the machines do not match the classes");
        }
        Ok(Self { expansion, readout, learner, c, training_items, converged })
    }
}

impl Predictor {
    /// A prediction per item. Where `data` has several fields, those of the training data are used.
    pub fn predict(&self, data: &Dataset, control: &Control) -> Result<Predictions> {
        Ok(self.readout.decide(&self.expansion.scores(data, control)?))
    }

    /// The kernel, support items and machines, which give the scores.
    pub fn expansion(&self) -> &Expansion {
        &self.expansion
    }

    /// The step from scores to predictions.
    pub fn readout(&self) -> &Readout {
        &self.readout
    }

    /// How the machines were trained.
    pub fn learner(&self) -> Learner {
        self.learner
    }

    /// The cost of errors that was used.
    pub fn c(&self) -> f64 {
        self.c
    }

    /// The number of items that it was trained on.
    pub fn training_items(&self) -> usize {
        self.training_items
    }

    /// Whether every solver reached its tolerance.
    pub fn converged(&self) -> bool {
        self.converged
    }
}
