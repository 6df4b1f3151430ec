use std::ops::RangeInclusive;

use xifold_core::Stop;
use xifold_structures::StructureError;

use crate::Result;

/// Why a kernel could not be built or computed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum KernelError {
    /// A parameter lies outside its range.
    #[error("{name} must be {allowed}, not {value}")]
    Parameter {
        /// The parameter.
        name: &'static str,
        /// Its range, in words.
        allowed: String,
        /// What was given.
        value: String,
    },
    /// The kernel is for another kind of data.
    #[error("{kernel} needs {needs}, but the data holds {found}")]
    WrongData {
        /// The kernel.
        kernel: &'static str,
        /// What it works on.
        needs: &'static str,
        /// What it was given.
        found: String,
    },
    /// Rows and columns are of different kinds.
    #[error("cannot compare {rows} with {columns}")]
    Incomparable {
        /// What the rows hold.
        rows: String,
        /// What the columns hold.
        columns: String,
    },
    /// The data has several fields, and the kernel names none.
    #[error("the data has the fields {}; choose one with field(NAME, KERNEL)", .0.join(", "))]
    SeveralFields(Vec<String>),
    /// The kernel names a field that the data lacks.
    #[error("there is no field {name:?}; the data has {}", .fields.join(", "))]
    NoSuchField {
        /// The name asked for.
        name: String,
        /// The names that exist.
        fields: Vec<String>,
    },
    /// The kernel has no finite feature map.
    #[error("this kernel has no explicit features")]
    NoFeatures,
    /// Minima of negative features make no kernel.
    #[error("jaccard and intersection need features that are not negative")]
    NegativeFeatures,
    /// A raw value is beyond `f64`.
    #[error(
        "a kernel value of about 1e{exponent:.0} overflows 64-bit floats; wrap the kernel that \
         produces it in normalize(...)"
    )]
    Overflow {
        /// The decimal logarithm of the value.
        exponent: f64,
    },
    /// A geometric series of walks has no sum.
    #[error(
        "the walks diverge at lambda={lambda} on these graphs; the largest usable lambda is {largest}, or give a finite number of steps"
    )]
    Divergent {
        /// What was given.
        lambda: f64,
        /// The largest value that these graphs allow.
        largest: f64,
    },
    /// Tree patterns would take too long.
    #[error(
        "a node has too many neighbours with the same label for tree_pattern at this depth; lower the depth, or use unfolded or wl"
    )]
    TooDense,
    /// One item is too large for a kernel whose time is quadratic in it.
    #[error(
        "comparing an item of {nodes} nodes with itself takes about {steps:.0e} steps under this kernel, \
     and the limit is {MOST_STEPS:.0e}; cut it up, or use {instead}"
    )]
    TooSlow {
        /// The size of the item.
        nodes: usize,
        /// The estimate.
        steps: f64,
        /// The kernels that take linear time.
        instead: &'static str,
    },
    /// The kernel returned NaN or an infinity.
    #[error("the kernel returned a value that is not finite; scale the data down")]
    NotFinite,
    /// The system refused memory that was within the budget.
    #[error("cannot allocate the matrix: {0}")]
    Allocation(std::io::Error),
    /// The work was cancelled or refused.
    #[error(transparent)]
    Stop(#[from] Stop),
    /// A derived collection outgrew its indices.
    #[error(transparent)]
    Structure(StructureError),
    /// A kernel from outside this crate failed.
    #[error(transparent)]
    Other(Box<dyn std::error::Error + Send + Sync>),
}

impl From<StructureError> for KernelError {
    fn from(error: StructureError) -> Self {
        match error {
            StructureError::Unlike { expected, found } => {
                Self::Incomparable { rows: found, columns: expected }
            }
            other => Self::Structure(other),
        }
    }
}

impl KernelError {
    /// `None` in place of the errors that only say that features cannot be listed, because there are
    /// none or too many. For callers with another way to the result.
    pub fn unless_unlisted<T>(result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(Self::NoFeatures | Self::Stop(Stop::OverBudget { .. })) => Ok(None),
            other => other.map(Some),
        }
    }
}

/// A few minutes of work for one value.
const MOST_STEPS: f64 = 1e11;

pub(crate) fn affordable(nodes: usize, steps: f64, instead: &'static str) -> Result<()> {
    if steps > MOST_STEPS { Err(KernelError::TooSlow { nodes, steps, instead }) } else { Ok(()) }
}

pub(crate) fn require(name: &'static str, value: f64, holds: bool, allowed: &str) -> Result<f64> {
    if holds && value.is_finite() {
        return Ok(value);
    }
    Err(KernelError::Parameter { name, allowed: allowed.to_owned(), value: value.to_string() })
}

pub(crate) fn positive(name: &'static str, value: f64) -> Result<f64> {
    require(name, value, value > 0.0, "a number above 0")
}

pub(crate) fn decay(name: &'static str, value: f64) -> Result<f64> {
    require(name, value, value > 0.0 && value <= 1.0, "above 0 and at most 1")
}

pub(crate) fn within(
    name: &'static str,
    value: usize,
    range: RangeInclusive<usize>,
) -> Result<usize> {
    let allowed = match *range.end() {
        usize::MAX => format!("at least {}", range.start()),
        end => format!("from {} to {end}", range.start()),
    };
    require(name, value as f64, range.contains(&value), &allowed).map(|_| value)
}
