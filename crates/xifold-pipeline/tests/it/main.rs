//! The pipeline's tests.

mod expressions;
mod learning;
mod model_file;
