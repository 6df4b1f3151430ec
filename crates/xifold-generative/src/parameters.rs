use serde::{Deserialize, Serialize};
use xifold_structures::{Labels, Structures};

use crate::cholesky::Cholesky;
use crate::{ModelError, Result};

/// The most child positions that a model tells apart. Later ones share its last.
pub const MAX_POSITIONS: usize = 32;
/// The most hidden states of a model.
pub const MAX_STATES: usize = 4096;

/// How hidden states depend on one another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// A hidden Markov model of sequences: each state depends on the one before.
    Chain,
    /// Trees: each state depends on the parent's, through a matrix for each child position.
    TopDown,
    /// Trees: each state depends on that of one child, drawn by the weights of the positions.
    BottomUp,
}

impl Kind {
    /// Its name in kernel expressions.
    pub fn name(self) -> &'static str {
        match self {
            Self::Chain => "hmm",
            Self::TopDown => "top_down",
            Self::BottomUp => "bottom_up",
        }
    }

    pub(crate) fn check(self, data: &Structures) -> Result<()> {
        let needs = match (self, data) {
            (_, _) if matches!(data.labels(), Labels::Sparse(_)) => "symbols or dense vectors",
            (Self::Chain, Structures::Sequences(_)) => return Ok(()),
            (Self::Chain, _) => "sequences",
            (_, Structures::Trees(_)) => return Ok(()),
            _ => "trees",
        };
        Err(ModelError::WrongData { model: self.name(), needs, found: data.kind() })
    }
}

/// The numbers that make a [`Model`](crate::Model). Arrays are flat, with the last index fastest.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Parameters {
    /// How states depend on one another.
    pub kind: Kind,
    /// The number of hidden states.
    pub states: usize,
    /// The distribution of the first step's or the root's state. Bottom-up: one for the leaves at
    /// each position, then one for trees of one node.
    pub start: Vec<f64>,
    /// `[position][from][to]`. A chain has one position. Bottom-up, `from` is the child's state.
    pub transitions: Vec<f64>,
    /// Bottom-up: each position's weight, divided at each node by the sum over its children.
    /// Otherwise empty.
    pub switching: Vec<f64>,
    /// What each state emits.
    pub emissions: Emissions,
}

/// The distribution of labels in each state.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Emissions {
    /// Symbols.
    Categorical {
        /// The known symbols, ascending.
        symbols: Vec<String>,
        /// `[state][symbol]`, with a last column for any unknown symbol.
        probabilities: Vec<f64>,
    },
    /// Gaussians with independent channels.
    Diagonal {
        /// `[state][channel]`.
        means: Vec<f64>,
        /// `[state][channel]`.
        variances: Vec<f64>,
    },
    /// Gaussians with correlated channels.
    Full {
        /// `[state][channel]`.
        means: Vec<f64>,
        /// `[state][channel][channel]`, of which the lower triangles are read.
        covariances: Vec<f64>,
    },
}

fn ensure(holds: bool, fault: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(ModelError::Invalid(fault)) }
}

fn are_distributions(values: &[f64], rows: usize, width: usize) -> bool {
    values.len() == rows * width
        && values.iter().all(|&value| value >= 0.0)
        && values.chunks(width).all(|row| (row.iter().sum::<f64>() - 1.0).abs() < 1e-4)
}

impl Parameters {
    /// The number of child positions that have a transition matrix.
    pub fn positions(&self) -> usize {
        self.transitions.len() / (self.states * self.states).max(1)
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let states = self.states;
        ensure((1..=MAX_STATES).contains(&states), "the number of states is out of range")?;
        let positions = self.positions();
        let most = if self.kind == Kind::Chain { 1 } else { MAX_POSITIONS };
        ensure((1..=most).contains(&positions), "the number of positions is out of range")?;
        let weights = if self.kind == Kind::BottomUp { positions } else { 0 };
        ensure(
            are_distributions(&self.start, weights + 1, states),
            "start must hold distributions over the states",
        )?;
        ensure(
            are_distributions(&self.transitions, positions * states, states),
            "transitions must hold a distribution for each position and state",
        )?;
        let positive = |values: &[f64]| values.iter().all(|&it| it.is_normal() && it > 0.0);
        ensure(
            self.switching.len() == weights && positive(&self.switching),
            "only a bottom-up model has switching weights, a positive one for each position",
        )?;
        let channels = |means: &[f64]| {
            let whole = !means.is_empty() && means.len().is_multiple_of(states);
            let finite = means.iter().all(|it| it.is_finite());
            ensure(whole && finite, "each state needs a finite mean").map(|()| means.len() / states)
        };
        match &self.emissions {
            Emissions::Categorical { symbols, probabilities } => {
                ensure(symbols.is_sorted_by(|a, b| a < b), "symbols must ascend")?;
                ensure(
                    are_distributions(probabilities, states, symbols.len() + 1),
                    "each state needs a distribution over the symbols and the unknown one",
                )
            }
            Emissions::Diagonal { means, variances } => ensure(
                variances.len() == states * channels(means)? && positive(variances),
                "each mean needs a positive variance",
            ),
            Emissions::Full { means, covariances } => {
                let size = channels(means)?;
                let definite = |matrix| Cholesky::new(matrix, size).is_some();
                ensure(
                    covariances.len() == states * size * size
                        && covariances.chunks(size * size).all(definite),
                    "each state needs a positive definite covariance",
                )
            }
        }
    }
}
