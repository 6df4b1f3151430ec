//! One module per command.

mod autoencoder;
mod cluster;
mod decode;
mod demo;
mod encode;
mod evaluate;
mod explain;
mod export;
mod features;
mod fit;
mod gram;
mod inspect;
mod kernel_options;
mod kernels;
mod learning;
mod map;
mod neighbors;
mod predict;
mod project;
mod reconstruct;
mod reduce;
mod train;
mod training_options;

use anyhow::Result;

use crate::session::Session;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Fold generated trees and signals into vectors and back, and classify them
    Demo(demo::Demo),
    /// Describe a dataset or a model
    Inspect(inspect::Inspect),
    /// Train a classifier or regressor, choosing its kernel and C by cross-validation
    Train(train::Train),
    /// Apply a trained model to new items
    Predict(predict::Predict),
    /// Measure how well training works, on a test set or by nested cross-validation
    Evaluate(evaluate::Evaluate),
    /// Show the fragments that drove each score, or a model's strongest overall
    Explain(explain::Explain),
    /// Turn a trained model into an equivalent dynamical system
    Reduce(reduce::Reduce),
    /// List the most similar items of each item
    Neighbors(neighbors::Neighbors),
    /// Give each item coordinates by kernel PCA
    Project(project::Project),
    /// Group items by kernel k-means
    Cluster(cluster::Cluster),
    /// Fit an autoencoder
    Fit(fit::Fit),
    /// Fold each item into a state vector
    Encode(encode::Encode),
    /// Unfold state vectors into structures
    Decode(decode::Decode),
    /// Measure how well data survives encoding and decoding
    Reconstruct(reconstruct::Reconstruct),
    /// Write an autoencoder's matrices A and B for NumPy
    Export(export::Export),
    /// Compute a kernel between all pairs of items
    Gram(gram::Gram),
    /// Write the sparse features of a kernel
    Features(features::Features),
    /// List the kernels that -k takes
    Kernels(kernels::Kernels),
}

impl Command {
    pub(crate) fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Demo(command) => command.run(session),
            Self::Inspect(command) => command.run(session),
            Self::Train(command) => command.run(session),
            Self::Predict(command) => command.run(session),
            Self::Evaluate(command) => command.run(session),
            Self::Explain(command) => command.run(session),
            Self::Reduce(command) => command.run(session),
            Self::Neighbors(command) => command.run(session),
            Self::Project(command) => command.run(session),
            Self::Cluster(command) => command.run(session),
            Self::Fit(command) => command.run(session),
            Self::Encode(command) => command.run(session),
            Self::Decode(command) => command.run(session),
            Self::Reconstruct(command) => command.run(session),
            Self::Export(command) => command.run(session),
            Self::Gram(command) => command.run(session),
            Self::Features(command) => command.run(session),
            Self::Kernels(command) => command.run(session),
        }
    }
}
