use xifold_core::Stop;
use xifold_kernels::KernelError;
use xifold_structures::StructureError;
use xifold_svd::SvdError;

/// Why fitting, encoding or decoding failed. Messages count items from 1.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AutoencoderError {
    /// Cancelled, or over the memory budget.
    #[error(transparent)]
    Stopped(#[from] Stop),
    /// The solver failed.
    #[error(transparent)]
    Solver(SvdError),
    /// The kernel on labels failed.
    #[error(transparent)]
    Kernel(KernelError),
    /// The result does not make a collection.
    #[error(transparent)]
    Structure(#[from] StructureError),
    /// A setting is out of range; the text gives the range.
    #[error("{0}")]
    Setting(&'static str),
    /// The data matrix is zero.
    #[error("there is nothing to fit: the data has no nodes, or all its labels are zero")]
    NoSignal,
    /// The data is not of the kind that the model was fitted on.
    #[error("the model is for {expected}, but the data holds {found}")]
    WrongKind {
        /// What the model takes.
        expected: String,
        /// What it was given.
        found: String,
    },
    /// Two shards of the data do not go together.
    #[error("this part of the data holds {found}, but earlier parts hold {expected}")]
    UnlikeShards {
        /// What came before.
        expected: String,
        /// What was added.
        found: String,
    },
    /// The states have the wrong number of values.
    #[error("the states have dimension {found}, but the model has dimension {expected}")]
    WrongDimension {
        /// The model's dimension.
        expected: usize,
        /// The states' dimension.
        found: usize,
    },
    /// There is not one shape for each state.
    #[error("the number of states is {states}, but the number of shapes is {shapes}")]
    ShapeCount {
        /// The number of states.
        states: usize,
        /// The number of structures that give the shapes.
        shapes: usize,
    },
    /// Vector labels were fitted without a presence channel, and no shapes were given.
    #[error("a zero vector looks like no node, so this model cannot tell shapes from states alone")]
    NeedsShapes,
    /// A state unfolds into more nodes than the training data had routes.
    #[error("state {} unfolds without end, so it does not come from this model", item + 1)]
    Endless {
        /// The state, from 0.
        item: usize,
    },
    /// A state holds NaN or an infinity, as given or after overflow.
    #[error("state {} holds a value that is not finite", item + 1)]
    NotFinite {
        /// The state, from 0.
        item: usize,
    },
}

impl From<SvdError> for AutoencoderError {
    fn from(error: SvdError) -> Self {
        match error {
            SvdError::Stopped(stop) => Self::Stopped(stop),
            other => Self::Solver(other),
        }
    }
}

impl From<KernelError> for AutoencoderError {
    fn from(error: KernelError) -> Self {
        match error {
            KernelError::Stop(stop) => Self::Stopped(stop),
            other => Self::Kernel(other),
        }
    }
}

pub(crate) type Result<T> = std::result::Result<T, AutoencoderError>;
