use std::fmt::Display;

use xifold_core::Stop;
use xifold_kernels::KernelError;
use xifold_structures::StructureError;

/// Why a model could not be made or used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ModelError {
    /// A setting is out of range.
    #[error("{name} must be {allowed}, not {value}")]
    Setting {
        /// The setting.
        name: &'static str,
        /// Its range.
        allowed: String,
        /// What was given.
        value: String,
    },
    /// The data is not of the model's kind.
    #[error("{model} needs {needs}, but the data holds {found}")]
    WrongData {
        /// The kind of model.
        model: &'static str,
        /// What it works on.
        needs: &'static str,
        /// What it was given.
        found: String,
    },
    /// The labels are not of the width that the model emits.
    #[error("the model emits {expected} values a node, but the data has {found}")]
    Width {
        /// The model's width.
        expected: usize,
        /// The data's.
        found: usize,
    },
    /// Given or stored parameters do not make a model.
    #[error("invalid model: {0}")]
    Invalid(&'static str),
    /// There is nothing to learn from.
    #[error("cannot fit a model to data without any nodes")]
    NoNodes,
    /// The likelihood is zero or not a number.
    #[error("the likelihood is not finite: the values are too large, or impossible in the model")]
    NotFinite,
    /// The job was cancelled or refused.
    #[error(transparent)]
    Stopped(#[from] Stop),
    /// A collection could not be built.
    #[error(transparent)]
    Structure(#[from] StructureError),
}

pub(crate) fn require(
    holds: bool,
    name: &'static str,
    allowed: impl Display,
    value: impl Display,
) -> Result<(), ModelError> {
    if holds {
        return Ok(());
    }
    Err(ModelError::Setting { name, allowed: allowed.to_string(), value: value.to_string() })
}

impl From<ModelError> for KernelError {
    fn from(error: ModelError) -> Self {
        match error {
            ModelError::Setting { name, allowed, value } => {
                Self::Parameter { name, allowed, value }
            }
            ModelError::WrongData { model, needs, found } => {
                Self::WrongData { kernel: model, needs, found }
            }
            ModelError::Stopped(stop) => stop.into(),
            other => Self::Other(other.into()),
        }
    }
}
