//! The pipeline's tests.

mod explain;
mod expressions;
mod graphs;
mod large;
mod learning;
mod model_file;
mod neighbors;
mod planted;
