//! A linear autoencoder for sequences, trees and graphs, solved in closed form.
//!
//! With U the leading p right singular vectors of the data matrix Ξ (see `xifold-xi`),
//!
//! ```text
//! A = Uᵀ E        B_c = Uᵀ P_c U
//! encode   y_u = A x_u + Σ_c B_c y_child(u,c)
//! decode   x_u = Aᵀ y_u        y_child(u,c) = B_cᵀ y_u
//! ```
//!
//! A sequence's only child is the step before, so its root is its last step. On plain vectors this
//! is uncentred PCA. At p = rank every training structure decodes exactly.
//! A graph is the sequence of its nodes in canonical order, and decodes to an isomorphic graph.
//! [`KernelAutoencoder`] does the same with a kernel on labels, and [`Statistics`] from sums
//! over shards of sequences.
//!
//! ```
//! use xifold_autoencoder::{Dimension, Pool, Settings};
//! use xifold_core::Control;
//! use xifold_structures::{Sequences, Structures};
//!
//! let words = Structures::from(Sequences::from_strings(["fold", "unfold", "old"])?);
//! let control = Control::default();
//! let model = Settings::new(Dimension::Exact).fit(&words, &control)?;
//! let states = model.encode(&words, Pool::Root, &control)?;
//! assert_eq!(model.decode(&states, &control)?, words);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod codec;
mod decode;
mod encode;
mod error;
mod features;
mod fit;
mod graphs;
mod label_kernel;
mod model;
mod reconstruct;
mod shape;
mod states;
mod statistics;
mod stored;
mod weights;

pub use codec::Codec;
pub use encode::{Pool, Stream};
pub use error::AutoencoderError;
pub use fit::{Dimension, Settings};
pub use label_kernel::{KernelAutoencoder, LabelView};
pub use model::Autoencoder;
pub use reconstruct::Reconstruction;
pub use states::States;
pub use statistics::Statistics;
