//! The battery of laws over every kernel, and the engine's own behaviour.

mod combinators;
mod engine;
mod graphs;
mod laws;
mod samples;
mod strings;
mod trees;
