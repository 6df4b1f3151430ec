//! Kernel expressions: from text to a kernel that is fitted to data.

mod autoencoder;
mod expression;
mod fitted;
mod generative;
mod graphs;
mod info;
mod matrix;
mod parse;
mod routes;
mod standardize;
mod table;
mod value;

pub use expression::Expression;
pub use fitted::FittedKernel;
pub use info::{KernelInfo, ParameterInfo};
pub use matrix::FeatureMatrix;
pub use parse::ExpressionError;
pub use table::kernel_table;
