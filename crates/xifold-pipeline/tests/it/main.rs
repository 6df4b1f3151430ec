//! The pipeline's tests.

mod expressions;
mod graphs;
mod learning;
mod model_file;
mod neighbors;
