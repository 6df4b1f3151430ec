//! The autoencoder against its laws, and at its edges.

mod edges;
mod laws;
#[path = "../../../xifold-xi/tests/it/naive.rs"]
mod naive;
