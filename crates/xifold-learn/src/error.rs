use xifold_core::Stop;
use xifold_svd::SvdError;

use crate::Result;

/// Why a learner gave no result.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum LearnError {
    /// Cancelled, or over the memory budget.
    #[error(transparent)]
    Stopped(#[from] Stop),
    /// A setting or a value is out of range.
    #[error("{name} must be {range}, not {value}")]
    Range {
        /// What is out of range.
        name: &'static str,
        /// The values allowed, in words.
        range: String,
        /// The value given.
        value: f64,
    },
    /// No example has a weight above 0.
    #[error("there are no items to learn from")]
    Empty,
    /// A classifier got examples of one class only.
    #[error("all items are of one class, and a classifier needs two or more")]
    OneClass,
    /// There are fewer things than parts to divide them into.
    #[error("{wanted} {parts} need at least {wanted} {things}, but the data has {found}")]
    TooFew {
        /// How many parts were asked for.
        wanted: usize,
        /// What the parts are.
        parts: &'static str,
        /// What is divided.
        things: &'static str,
        /// How many of those there are.
        found: usize,
    },
    /// A sum of kernel values left the range of `f64`.
    #[error("the kernel's values are too large to learn from; wrap it in normalize(…)")]
    Overflow,
    /// The parts of a model do not fit together.
    #[error("a machine has a term that is out of range or not finite")]
    Inconsistent,
    /// The eigenvalue solver failed.
    #[error(transparent)]
    Eigen(#[from] SvdError),
}

pub(crate) fn require(holds: bool, name: &'static str, range: &str, value: f64) -> Result<()> {
    if holds { Ok(()) } else { Err(LearnError::Range { name, range: range.to_owned(), value }) }
}

pub(crate) fn require_positive(name: &'static str, value: f64) -> Result<()> {
    require(value > 0.0 && value.is_finite(), name, "a finite number above 0", value)
}
