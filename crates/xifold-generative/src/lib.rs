//! Hidden Markov models of sequences and trees, topographic maps, and the kernels they define.
//!
//! ```
//! use xifold_core::Control;
//! use xifold_generative::{Kind, Settings};
//! use xifold_structures::{Sequences, Structures};
//!
//! let reads = Structures::from(Sequences::from_strings(["AAAAACCCCC", "AAACCCCCCC"])?);
//! let control = Control::default();
//! let (model, report) = Settings::new(Kind::Chain, 2).fit(&reads, &control)?;
//! assert!(report.converged);
//! let path = model.viterbi(&reads, &control)?.states;
//! assert!(path[0] == path[4] && path[4] != path[5]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | to | use |
//! |---|---|
//! | fit a model | [`Settings`], [`Em`] |
//! | give its parameters | [`Model::new`], [`Parameters`] |
//! | score, decode and sample | [`Model`] |
//! | place the nodes of trees on a map | [`Map`] |
//! | compare items | [`Likelihood`], [`Joint`], [`Fisher`], [`HiddenStates`], [`ActivationMask`] |

mod cholesky;
mod em;
mod emitter;
mod error;
mod estimate;
mod kernels;
mod map;
mod model;
mod parameters;
mod pass;
mod sample;
mod settings;
mod simd;
mod viterbi;

pub use em::{Em, Report};
pub use error::ModelError;
pub use kernels::{ActivationMask, Counting, Fisher, HiddenStates, Joint, Likelihood};
pub use map::Map;
pub use model::Model;
pub use parameters::{Emissions, Kind, MAX_POSITIONS, MAX_STATES, Parameters};
pub use settings::{Covariance, Settings};
pub use viterbi::Decoded;

type Result<T, E = ModelError> = std::result::Result<T, E>;
