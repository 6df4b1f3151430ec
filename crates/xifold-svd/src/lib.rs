//! Leading singular triplets and eigenpairs of an operator, to a tolerance.
//!
//! - [`svd`] takes any [`Operator`]: a dense matrix, or your own type that can multiply.
//! - [`eigen`] takes a positive semidefinite [`SymmetricOperator`], such as a kernel matrix.
//! - [`svd_from_gram`] takes MᵀM where M itself is gone.
//! - [`LowRank`] factorises such a matrix from only as many of its columns as it has rank.
//!
//! The first three choose between block Lanczos and a dense decomposition by estimated cost; see [`Method`].
//! Values that are zero to working precision are left out, so asking for more than the rank
//! returns the rank. Each vector's sign is fixed so that results repeat.
//!
//! ```
//! use xifold_core::Control;
//! use xifold_svd::{Options, Wanted, faer::mat, svd};
//!
//! let matrix = mat![[3.0, 0.0, 0.0], [0.0, 4.0, 0.0]];
//! let found = svd(&matrix.as_ref(), Wanted::Count(1), &Options::default(), &Control::default())?;
//! assert!((found.values[0] - 4.0).abs() < 1e-12);
//! assert!((found.vectors[(1, 0)] - 1.0).abs() < 1e-12);
//! # Ok::<(), xifold_svd::SvdError>(())
//! ```

pub mod algebra;
mod cholesky;
mod dense;
mod gram;
mod lanczos;
mod operator;
mod plan;
mod problem;
mod solve;

pub use cholesky::LowRank;
pub use faer;
pub use operator::{BLOCK, Costs, Operator, SymmetricOperator, gram_by_products};
pub use problem::{Method, Options, Spectrum, SvdError, Wanted};
pub use solve::{eigen, left_vectors, svd, svd_from_gram};
