//! What xifold's front ends share, so that each piece of logic exists once.
//!
//! - [`Model`]: a fitted model with the settings that shaped its data, and its file.
//! - [`Expression`]: a kernel as users type it, which fits to data as a [`FittedKernel`].
//! - [`pick_field`] and [`Summary`]: which part of a dataset to use, and what it holds.

mod field;
mod kernels;
mod model;
mod summary;

pub use field::{FieldError, pick_field};
pub use kernels::{
    Expression, ExpressionError, FeatureMatrix, FittedKernel, KernelInfo, ParameterInfo,
    kernel_table,
};
pub use model::{FORMAT_VERSION, Fitted, Model, ModelError};
pub use summary::{FieldSummary, Summary};
