//! The pipeline's tests.

mod expressions;
mod model_file;
