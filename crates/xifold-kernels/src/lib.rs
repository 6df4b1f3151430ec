//! Kernels on structures, and the engine that turns them into Gram matrices.
//!
//! ```
//! use xifold_core::Control;
//! use xifold_kernels::{Gram, KernelExt, Spectrum};
//! use xifold_structures::{Sequences, Structures};
//!
//! let reads = Structures::from(Sequences::from_strings(["GATTACA", "TACA", "GG"])?);
//! let control = Control::default();
//! let matrix = Gram::new(&Spectrum::new(3)?.normalize(), &reads, &control)?.matrix(&control)?;
//! assert!((matrix.row(0)[1] - 0.4f64.sqrt()).abs() < 1e-15);
//! assert_eq!(matrix.row(2), [0.0; 3]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | on | kernels |
//! |---|---|
//! | any structure | [`LabelCounts`], [`Routes`] |
//! | vectors | [`Linear`] |
//! | strings | [`Spectrum`], [`Substrings`], [`Mismatch`], [`Gapped`], [`Subsequence`], [`WeightedDegree`] |
//! | trees | [`Subtree`], [`SubsetTree`], [`PartialTree`], [`Paths`], [`LeafPaths`] |
//! | graphs | [`WeisfeilerLehman`], [`ShortestPath`], [`RandomWalk`], [`Marginalized`], [`TreePattern`], [`Unfolded`], [`OnAttributes`] |
//! | kernels | [`Transform`], [`Sum`], [`Product`], [`OnField`], [`Intersection`], [`Jaccard`] |
//!
//! A kernel of your own is a function of a pair ([`from_fn`], [`PairKernel`]), a feature map
//! ([`Kernel::features`]) or an index that yields whole rows ([`Kernel::index`]). [`Gram`] gives each
//! of them threads, symmetry, merging of equal items, progress and cancellation.

mod batch;
mod combinators;
mod error;
mod explain;
mod features;
mod generic;
mod gram;
mod graphs;
mod kernel;
mod lists;
mod pairwise;
mod parts;
mod simd;
mod strings;
mod trees;

pub use batch::{Batch, Collection};
pub use combinators::{
    Intersection, Jaccard, KernelExt, OnField, Product, Sum, Transform, Transformed,
};
pub use error::KernelError;
pub use explain::{Attribution, Decomposition, Function, Part};
pub use features::Features;
pub use generic::{LabelCounts, Linear, Routes};
pub use gram::{Gram, Matrix, Rows};
pub use graphs::{
    Marginalized, OnAttributes, RandomWalk, ShortestPath, TreePattern, Unfolded, Unfolding,
    WeisfeilerLehman,
};
pub use kernel::{Index, Kernel};
pub use pairwise::{Item, PairKernel, Pairwise, from_fn};
pub use strings::{Gapped, Mismatch, Spectrum, Subsequence, Substrings, WeightedDegree};
pub use trees::{LeafPaths, PartialTree, Paths, SubsetTree, Subtree};

type Result<T, E = KernelError> = std::result::Result<T, E>;
