//! Tests of the models, their fitting and their kernels.

mod cases;
mod edges;
mod fitting;
mod inference;
mod kernels;

#[allow(dead_code, reason = "the laws and their samples serve every crate of kernels")]
#[path = "../../../xifold-kernels/tests/it/laws.rs"]
mod laws;
#[allow(dead_code)]
#[path = "../../../xifold-kernels/tests/it/samples.rs"]
mod samples;
