use serde::{Deserialize, Serialize};
use xifold_core::Control;
use xifold_structures::Dataset;

use super::weights::WeightVectors;
use super::{Expansion, Result};
use crate::FittedKernel;

/// The machines of a model, in either of the forms that are stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum Scorer {
    Expansion(Expansion),
    Weights(WeightVectors),
}

impl Scorer {
    pub(super) fn kernel(&self) -> &FittedKernel {
        match self {
            Self::Expansion(it) => it.kernel(),
            Self::Weights(it) => &it.kernel,
        }
    }

    /// The training items that are kept.
    pub(super) fn items(&self) -> &Dataset {
        match self {
            Self::Expansion(it) => it.support(),
            Self::Weights(it) => &it.examples,
        }
    }

    pub(super) fn biases(&self) -> Vec<f64> {
        match self {
            Self::Expansion(it) => it.machines().machines().iter().map(|it| it.bias).collect(),
            Self::Weights(it) => it.table.biases.clone(),
        }
    }

    pub(super) fn scores(&self, data: &Dataset, control: &Control) -> Result<Vec<f64>> {
        match self {
            Self::Expansion(it) => it.scores(data, control),
            Self::Weights(it) => it.table.scores(&it.kernel, &it.examples, data, control),
        }
    }
}
