use serde::{Deserialize, Serialize};
use xifold_core::Control;
use xifold_structures::Dataset;

use super::scorer::Scorer;
use super::{Expansion, Learner, Predictions, Readout, Result, Solution};
use crate::FittedKernel;

/// A trained classifier, regressor or novelty detector. It holds its support items or, where that is
/// smaller for many items, a weight per feature. See [`Trainer`](super::Trainer) for an example.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored")]
pub struct Predictor {
    pub(super) scorer: Scorer,
    pub(super) readout: Readout,
    pub(super) learner: Learner,
    pub(super) c: f64,
    pub(super) training_items: usize,
    pub(super) converged: bool,
    pub(super) solution: Solution,
}

#[derive(Deserialize)]
struct Stored {
    scorer: Scorer,
    readout: Readout,
    learner: Learner,
    c: f64,
    training_items: usize,
    converged: bool,
    solution: Solution,
}

impl TryFrom<Stored> for Predictor {
    type Error = &'static str;

    fn try_from(stored: Stored) -> Result<Self, Self::Error> {
        let Stored { scorer, readout, learner, c, training_items, converged, solution } = stored;
        if !readout.takes(scorer.biases().len()) {
            return Err("the machines do not match the classes");
        }
        Ok(Self { scorer, readout, learner, c, training_items, converged, solution })
    }
}

impl Predictor {
    /// A prediction per item. Where `data` has several fields, those of the training data are used.
    pub fn predict(&self, data: &Dataset, control: &Control) -> Result<Predictions> {
        Ok(self.readout.decide(&self.scores(data, control)?))
    }

    /// Every machine's score, item after item.
    pub fn scores(&self, data: &Dataset, control: &Control) -> Result<Vec<f64>> {
        self.scorer.scores(data, control)
    }

    /// The kernel.
    pub fn kernel(&self) -> &FittedKernel {
        self.scorer.kernel()
    }

    /// The support items and machines, unless the model holds weights in their place.
    pub fn expansion(&self) -> Option<&Expansion> {
        if let Scorer::Expansion(expansion) = &self.scorer { Some(expansion) } else { None }
    }

    /// The training items that the model holds: its support items, or a few that name its features.
    pub fn items(&self) -> &Dataset {
        self.scorer.items()
    }

    /// The number of support items, or of features that have a weight.
    pub fn dimension(&self) -> usize {
        match &self.scorer {
            Scorer::Expansion(it) => it.support().len(),
            Scorer::Weights(it) => it.table.features(),
        }
    }

    /// What it was trained from, and whether that is exact.
    pub fn solution(&self) -> Solution {
        self.solution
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
