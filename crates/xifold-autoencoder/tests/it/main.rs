//! The autoencoder against its laws, and at its edges.

mod edges;
mod graphs;
mod label_kernel;
mod laws;
#[path = "../../../xifold-xi/tests/it/naive.rs"]
mod naive;
mod statistics;
