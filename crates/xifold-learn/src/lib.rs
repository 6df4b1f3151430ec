//! Learners that see only the rows of a kernel matrix, or of a feature matrix.
//!
//! | learner | finds |
//! |---|---|
//! | [`Svm`] | classes (one against one), values (ε-regression), or where the items lie (one-class) |
//! | [`ridge`] | values, by least squares |
//! | [`principal_components`] | the directions of greatest variance |
//! | [`KMeans`] | clusters |
//!
//! Each reads a [`RowCache`] and a list of [`Example`]s, which may be any part of the matrix, and
//! returns [`Machines`]: weighted sums of kernel values that score new items. [`Folds`] and
//! [`metrics`] tell how well they do. For many items, the first two also read [`FeatureRows`], which
//! [`Nystrom`] can make for any kernel.
//!
//! ```
//! use xifold_core::{Bytes, Control};
//! use xifold_learn::{DotProducts, Example, RowCache, Svm, Voting};
//!
//! let points = DotProducts::new(&[-2.0, -1.0, 1.0, 2.0, 0.5], 1)?;
//! let (rows, control) = (RowCache::new(&points, Bytes(1 << 20)), Control::default());
//! let fit = Svm::classifier(&rows, &Example::each([0, 0, 1, 1]))?.fit(10.0, &control)?;
//! assert_eq!(fit.machines.support(), [1, 2]);
//!
//! let scores = fit.machines.score_items(&rows, &[4], &control)?;
//! assert_eq!(Voting::new(2).decide(&scores), (1, 0.5));
//! # Ok::<(), xifold_learn::LearnError>(())
//! ```

mod cache;
mod dot;
mod error;
mod example;
mod folds;
mod kmeans;
mod linear;
mod machines;
pub mod metrics;
mod pca;
mod ridge;
mod smo;
mod svm;
mod voting;

pub use cache::RowCache;
pub use dot::DotProducts;
pub use error::LearnError;
pub use example::Example;
pub use folds::Folds;
pub use kmeans::{Clusters, KMeans};
pub use linear::{FeatureRows, Nystrom, Rows};
pub use machines::{Machine, Machines};
pub use pca::{Components, principal_components};
pub use ridge::{RidgeFit, ridge};
pub use svm::{Svm, SvmFit};
pub use voting::Voting;

type Result<T, E = LearnError> = std::result::Result<T, E>;
