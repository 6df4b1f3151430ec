//! Readers and writers, through the public interface.

mod batches;
#[cfg(all(feature = "code", feature = "html"))]
mod code;
mod common;
mod folders;
mod graphs;
mod inputs;
mod outputs;
mod round_trips;
mod sequences;
mod tables;
mod trees;
