//! Kernels that sum over pairs of walks with the same labels.
//!
//! Each graph becomes a weighted automaton whose alike states are merged. A pair is then a linear
//! recurrence on the product of two automata, which is never a dense matrix.

mod automaton;
mod grid;
mod listed;
mod product;
mod series;
mod sparse;

use std::sync::Arc;

use xifold_core::Bytes;

use self::automaton::Weights;
use self::series::Series;
use super::graphs;
use crate::error::{positive, require, within};
use crate::{Batch, Features, Index, Kernel, KernelError, Result};

/// Longer walks are too many to list.
const LISTED_STEPS: usize = 12;

/// How nodes and edges compare.
#[derive(Debug, Clone, Copy)]
struct Matching {
    edge_labels: bool,
    sigma: Option<f64>,
}

impl Matching {
    const DEFAULT: Self = Self { edge_labels: true, sigma: None };
}

macro_rules! matching_options {
    () => {
        /// Whether edge labels count, as they do by default.
        #[must_use]
        pub fn edge_labels(mut self, edge_labels: bool) -> Self {
            self.matching.edge_labels = edge_labels;
            self
        }

        /// Weighs each pair of nodes by exp(−d² / 2σ²), with d the distance between their attributes.
        /// Symbols must still be equal. Labels that are vectors always compare so, by default with σ = 1.
        pub fn sigma(mut self, sigma: f64) -> Result<Self> {
            self.matching.sigma = Some(positive("sigma", sigma)?);
            Ok(self)
        }
    };
}

/// The random-walk kernel: pairs of walks with the same labels, each weighing λ to its number of
/// steps. Walks of no steps count.
///
/// A step for one pair of graphs costs the less of their pairs of like-labelled edges and the nodes
/// of one times the edges of the other, over 8. Short walks are listed as features where those are
/// small; they are named like `C|-|C|=|O`.
#[derive(Debug, Clone, Copy)]
pub struct RandomWalk {
    lambda: f64,
    steps: Option<usize>,
    matching: Matching,
}

impl RandomWalk {
    /// Walks of up to `steps` steps, at most 1000.
    pub fn finite(lambda: f64, steps: usize) -> Result<Self> {
        Ok(Self { steps: Some(within("steps", steps, 0..=1000)?), ..Self::geometric(lambda)? })
    }

    /// Walks of every length, to a relative error of about 1e-12. Graphs on which the series diverges
    /// are refused with the largest usable λ.
    pub fn geometric(lambda: f64) -> Result<Self> {
        let lambda =
            require("lambda", lambda, lambda > 0.0 && lambda <= 1e6, "above 0 and at most 1e6")?;
        Ok(Self { lambda, steps: None, matching: Matching::DEFAULT })
    }

    matching_options!();
}

impl Kernel for RandomWalk {
    fn features(&self, batch: &Batch) -> Result<Features> {
        let graphs = graphs("random_walk", batch, self.matching.edge_labels)?;
        match (self.steps, self.matching.sigma, graphs.labels().as_symbols()) {
            (Some(steps @ ..=LISTED_STEPS), None, Some(labels)) => {
                listed::features(batch, &graphs, labels, self.lambda, steps)
            }
            _ => Err(KernelError::NoFeatures),
        }
    }

    fn index(&self, batch: &Batch) -> Result<Arc<dyn Index>> {
        let room = Bytes((4.0 * batch.room()) as u64);
        let listed = self.features(&batch.clone().with_memory(room));
        if let Some(features) = KernelError::unless_unlisted(listed)? {
            return Ok(features.into_index(batch));
        }
        let weights = Weights::Uniform { lambda: self.lambda };
        Series::index("random_walk", batch, weights, self.steps, self.matching)
    }
}

/// Kashima's marginalized kernel: the probability that independent random walks on two graphs have
/// the same labels.
///
/// A walk starts at a uniformly chosen node. It stops with probability q, or else takes a uniformly
/// chosen edge; where it has none to take, it stops. The relative error is about 1e-12, after some
/// 20 steps of [`RandomWalk`]'s cost at q = 0.3.
#[derive(Debug, Clone, Copy)]
pub struct Marginalized {
    q: f64,
    tottering: bool,
    matching: Matching,
}

impl Marginalized {
    /// The kernel with stopping probability `q`, from 0.0001 to 1.
    pub fn new(q: f64) -> Result<Self> {
        let q = require("q", q, (1e-4..=1.0).contains(&q), "from 0.0001 to 1")?;
        Ok(Self { q, tottering: true, matching: Matching::DEFAULT })
    }

    /// Whether a walk may return to the node that it has just left, as it may by default. Without
    /// that (Mahé et al.), edges take the place of nodes in the cost.
    #[must_use]
    pub fn tottering(self, tottering: bool) -> Self {
        Self { tottering, ..self }
    }

    matching_options!();
}

impl Kernel for Marginalized {
    fn index(&self, batch: &Batch) -> Result<Arc<dyn Index>> {
        let weights = Weights::Markov { q: self.q, tottering: self.tottering };
        Series::index("marginalized", batch, weights, None, self.matching)
    }
}
