//! The pipeline's tests.

mod model_file;
