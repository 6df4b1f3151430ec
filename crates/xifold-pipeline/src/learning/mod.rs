//! From labelled data to a tuned model, and from unlabelled data to coordinates and clusters.

mod defaults;
mod error;
mod evaluate;
mod expansion;
mod explain;
mod explore;
mod fitting;
mod job;
mod large;
mod occlusion;
mod predictor;
mod quality;
mod race;
mod readout;
mod scorer;
mod search;
mod source;
mod targets;
mod trainer;
mod weights;

pub use defaults::default_kernels;
pub use defaults::first_default;
pub use error::TrainError;
pub use evaluate::Evaluation;
pub use expansion::Expansion;
pub use explain::{Basis, Explanation, Explanations, Strongest};
pub use explore::{Clustering, Projection, cluster, project};
pub use large::{Route, Solution};
pub use predictor::Predictor;
pub use quality::Quality;
pub use readout::{Predictions, Readout};
pub(crate) use source::used_fields;
pub use targets::Task;
pub(crate) use targets::items_by_class;
pub use trainer::{ClassWeights, Learner, Trained, Trainer, Trial};

type Result<T, E = TrainError> = std::result::Result<T, E>;

/// The entries of `values` at `positions`.
fn picked<T: Copy>(values: &[T], positions: &[usize]) -> Vec<T> {
    positions.iter().map(|&at| values[at]).collect()
}
