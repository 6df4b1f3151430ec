//! The contracts that all xifold crates share.
//!
//! - [`Control`] goes into every long call. It carries progress, cancellation and a memory budget.
//! - [`KernelRows`] is all that a learner sees of a kernel.
//! - [`simd`] lets one binary use each processor's vector instructions.

mod control;
mod memory;
mod rows;
pub mod simd;

pub use control::{Control, Observer, Progress, Stage, Stop};
pub use memory::Bytes;
pub use rows::KernelRows;
