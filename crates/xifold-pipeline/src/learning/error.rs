use xifold_core::Stop;
use xifold_kernels::KernelError;
use xifold_learn::LearnError;
use xifold_structures::StructureError;

use crate::FieldError;

/// Why a model could not be trained, applied or assessed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TrainError {
    /// No item has a target.
    #[error(
        "no item has a class or value to learn; name it with --target, --class-from-header or --class-from-root"
    )]
    NoTargets,
    /// There is nothing to tell apart.
    #[error(
        "every item is of class {0:?}; a classifier needs two classes, and --task novelty learns from one"
    )]
    OneClass(String),
    /// Holding out a fold leaves one class.
    #[error(
        "without fold {fold}, every item is of class {class:?}; the other classes need more items or groups"
    )]
    OneClassInFold {
        /// The fold, from 1.
        fold: usize,
        /// The class that is left.
        class: String,
    },
    /// A value to predict is not one.
    #[error("the target of item {id} is {target:?}, which is not a finite number{}", if *.guessed { " as most others are; correct it, or give --task classify" } else { "" })]
    NotANumber {
        /// The item.
        id: String,
        /// Its target.
        target: String,
        /// Whether the task was left to be guessed.
        guessed: bool,
    },
    /// The targets look like names.
    #[error(
        "{items} items have {classes} different targets, which is too many to be classes; if they are, give --task classify"
    )]
    TooManyClasses {
        /// The items with a target.
        items: usize,
        /// The distinct targets.
        classes: usize,
    },
    /// A setting names a class that no item has.
    #[error("there is no class {name:?}; the classes are {}", .classes.join(", "))]
    UnknownClass {
        /// The name given.
        name: String,
        /// The classes that exist.
        classes: Vec<String>,
    },
    /// A list does not have an entry per item.
    #[error("there are {found} {what} for {items} items")]
    Count {
        /// What the list holds.
        what: &'static str,
        /// Its length.
        found: usize,
        /// The number of items.
        items: usize,
    },
    /// The settings do not go together, or not with this data.
    #[error("{0}")]
    Settings(&'static str),
    /// The fault is in the test data, not in the training data.
    #[error("in the test data, {0}")]
    TestData(Box<Self>),
    /// No one field could be chosen.
    #[error(transparent)]
    Field(#[from] FieldError),
    /// The kernel failed, or does not suit the data.
    #[error(transparent)]
    Kernel(KernelError),
    /// The learner failed.
    #[error(transparent)]
    Learn(LearnError),
    /// Cancelled, or over the memory budget.
    #[error(transparent)]
    Stopped(#[from] Stop),
}

impl From<KernelError> for TrainError {
    fn from(error: KernelError) -> Self {
        if let KernelError::Stop(stop) = error { stop.into() } else { Self::Kernel(error) }
    }
}

impl From<LearnError> for TrainError {
    fn from(error: LearnError) -> Self {
        if let LearnError::Stopped(stop) = error { stop.into() } else { Self::Learn(error) }
    }
}

impl From<StructureError> for TrainError {
    fn from(error: StructureError) -> Self {
        Self::Kernel(error.into())
    }
}
