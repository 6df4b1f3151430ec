//! Learning from sequences, trees and graphs.
//!
//! Each module is a crate of its own, which can be used without the rest.
//!
//! ```
//! use xifold::prelude::*;
//!
//! let trees = Structures::from(parse_brackets(["(+ x (* 2 y))", "(* (+ x 1) y)"])?);
//! let control = Control::default();
//! let model = Settings::new(Dimension::Exact).fit(&trees, &control)?;
//! let states = model.encode(&trees, Pool::Root, &control)?;
//! assert_eq!(model.decode(&states, &control)?, trees);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use xifold_autoencoder as autoencoder;
pub use xifold_core as core;
pub use xifold_formats as formats;
pub use xifold_generative as generative;
pub use xifold_kernels as kernels;
pub use xifold_learn as learn;
pub use xifold_pipeline as pipeline;
pub use xifold_reduction as reduction;
pub use xifold_structures as structures;
pub use xifold_svd as svd;
pub use xifold_xi as xi;

/// The names that most programs need.
pub mod prelude {
    pub use xifold_autoencoder::{Autoencoder, Dimension, Pool, Settings, States};
    pub use xifold_core::Control;
    pub use xifold_formats::{ReadOptions, parse_brackets, read};
    pub use xifold_kernels::{Gram, Kernel, KernelExt};
    pub use xifold_pipeline::{Expression, Model, Predictor, Trainer};
    pub use xifold_structures::{Dataset, Forest, Graphs, Sequences, Structures};
}
