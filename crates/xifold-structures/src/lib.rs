//! Flat, frozen collections of labelled structures.
//!
//! - [`Sequences`]: strings, token lists, time series. Plain vectors are sequences of one step.
//! - [`Forest`]: ordered trees whose child slots may be empty.
//! - [`Graphs`]: directed or undirected graphs with labels on nodes and edges.
//! - [`SubtreeDag`]: the distinct subtrees of a forest, each stored once.
//! - [`Labels`]: what the nodes of any of them carry: symbols, dense vectors or sparse vectors.
//! - [`Dataset`]: named fields of [`Structures`], with ids and targets.
//!
//! A collection is one arena with `u32` indices, so it holds at most [`MAX_NODES`] nodes. Nothing
//! here recurses, so trees may be of any depth.

mod dag;
mod dataset;
mod error;
mod forest;
mod graphs;
mod join;
mod labels;
mod offsets;
mod sequences;
mod structures;
mod vocabulary;

pub use dag::SubtreeDag;
pub use dataset::{Dataset, Field};
pub use error::StructureError;
pub use forest::{EMPTY, Forest, ForestBuilder, Visit};
pub use graphs::{Contact, Contacts, Graphs, GraphsBuilder, Way};
pub use labels::{DenseLabels, Label, Labels, SparseLabels, SymbolLabels};
pub use offsets::MAX_NODES;
pub use sequences::Sequences;
pub use structures::Structures;
pub use vocabulary::Vocabulary;
