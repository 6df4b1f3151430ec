//! Ξ, the data matrix of the linear autoencoder.
//!
//! Ξ has a row ξ_u per node and a column per (route from that node, label feature). A route is a list
//! of child positions, and a sequence is a tree whose only child is the step before. With E placing
//! a label at the empty route and P_c prefixing every route with position c,
//!
//! ```text
//! ξ_u = E x_u + Σ_c P_c ξ_child(u,c)
//! ```
//!
//! [`Xi`] is the matrix, as an operator for `xifold-svd`. [`Columns`] holds E and the P_c.
//! [`ColumnGram`] is ΞᵀΞ of sequences, which adds up across shards of the data.

mod columns;
mod matrix;
mod sequences;
mod sparse;
mod tiles;
mod trees;

pub use columns::{Columns, Push, Route};
pub use matrix::{Products, Xi};
pub use sequences::{ColumnGram, Placed};
pub use sparse::{SparseMatrix, SparseOperator};
