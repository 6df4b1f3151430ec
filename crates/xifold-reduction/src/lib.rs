//! A kernel machine on the root rows of Ξ, as an equivalent linear dynamical system.
//!
//! An exact autoencoder gives y = Uᵀξ for every structure, seen or not. If U spans the support items'
//! rows, their dot products with any ξ are those of the states, and so are the machine's scores.
//!
//! - [`RouteMachines::reduce`] takes U from the support items and all their subtrees.
//! - [`RouteMachines::minimal`] takes it from the weight vectors alone, which is the least that serves.
//! - [`RouteMachines::reduce_under`] keeps a kernel of dot products and distances on top of the states.
//!
//! ```
//! use xifold_core::Control;
//! use xifold_learn::{Machine, Machines};
//! use xifold_reduction::{Reduced, RouteMachines};
//! use xifold_structures::{Sequences, Structures};
//!
//! let support = Structures::from(Sequences::from_strings(["GAT", "CAT", "TAG"])?);
//! let machine = Machine { terms: vec![(0, 1.0), (1, 1.0), (2, -2.0)], bias: 0.5 };
//! let machines = Machines::new(vec![machine])?;
//! let expansion = RouteMachines { support: &support, machines: &machines };
//! let control = Control::default();
//! let system: Reduced = expansion.minimal(false, &control)?;
//! assert_eq!(system.dimension(), 3);
//!
//! let scores = system.scores(&Sequences::from_strings(["GGGAT"])?.into(), &control)?;
//! assert!((scores[0] - (3.0 + 2.0 - 2.0 + 0.5)).abs() < 1e-12);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod construct;
mod reduced;
mod weights;

pub use construct::RouteMachines;
pub use reduced::Reduced;
use xifold_autoencoder::AutoencoderError;
use xifold_core::Stop;
use xifold_kernels::KernelError;
use xifold_structures::StructureError;

/// Why a machine could not be reduced, or a reduced one could not score.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReductionError {
    /// Fitting or running the system failed, or was stopped.
    #[error(transparent)]
    System(#[from] AutoencoderError),
    /// A term names a support item that does not exist.
    #[error("the machines use more support items than there are")]
    MissingSupport,
    /// Every score is the same for all items.
    #[error("the model's scores do not depend on the item, so there is nothing to reduce")]
    Constant,
}

macro_rules! through_the_system {
    ($($cause:ty),*) => {$(
        impl From<$cause> for ReductionError {
            fn from(cause: $cause) -> Self {
                Self::System(cause.into())
            }
        }
    )*};
}
through_the_system!(Stop, KernelError, StructureError);

type Result<T> = std::result::Result<T, ReductionError>;
