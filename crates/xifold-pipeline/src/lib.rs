//! What xifold's front ends share, so that each piece of logic exists once.
//!
//! - [`Model`]: a fitted model with the settings that shaped its data, and its file.
//! - [`Expression`]: a kernel as users type it, which fits to data as a [`FittedKernel`].
//! - [`ShardedFit`]: an autoencoder of data that comes in parts.
//! - [`Trainer`]: from labelled data to a tuned [`Predictor`], how good that is, and what drove its scores.
//! - [`ReducedPredictor`]: the same scores from a dynamical system.
//! - [`project`] and [`cluster`]: kernel PCA and kernel k-means.
//! - [`neighbors`]: the most similar items.
//! - [`pick_field`] and [`Summary`]: which part of a dataset to use, and what it holds.

mod autoencoding;
mod field;
mod kernels;
mod learning;
mod model;
mod neighbors;
mod reduction;
mod sharded;
mod summary;

pub use field::{FieldError, pick_field};
pub use kernels::{
    Expression, ExpressionError, FeatureMatrix, FittedKernel, KernelInfo, ParameterInfo,
    kernel_table,
};
pub use learning::first_default;
pub use learning::{
    Basis, ClassWeights, Clustering, Evaluation, Expansion, Explanation, Explanations, Learner,
    Predictions, Predictor, Projection, Quality, Readout, Route, Solution, Strongest, Task,
    TrainError, Trained, Trainer, Trial, cluster, default_kernels, project,
};
pub use model::{FORMAT_VERSION, Fitted, Model, ModelError, seal, unseal};
pub use neighbors::{Neighbors, neighbors};
pub use reduction::{ReduceError, ReducedPredictor};
pub use sharded::ShardedFit;
pub use summary::{FieldSummary, Summary};
pub use xifold_kernels::Part;
