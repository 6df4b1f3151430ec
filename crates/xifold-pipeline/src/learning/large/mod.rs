//! Training on many items, from features in place of a kernel matrix.

mod columns;
mod features;
mod route;
mod search;

pub(super) use columns::{Columns, chunks};
pub(super) use features::{Featured, cheap_features};
pub(super) use route::{MOST_PAIRED, is_linear};
pub use route::{Route, Solution};
pub(super) use search::search;
