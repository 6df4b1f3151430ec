//! Files to datasets; structures and arrays to files.
//!
//! - [`read`] turns a file, a folder, a zip or standard input into a
//!   [`Dataset`](xifold_structures::Dataset), in any [`Format`], gzipped or not.
//! - [`read_batches`] yields the same items a few megabytes at a time.
//! - [`Output`] is a destination that never holds a partial result.
//! - [`write_dataset`], [`MatrixWriter`], [`NpzWriter`], [`TableWriter`] and [`SparseRows`] fill it.
//!
//! ```
//! use xifold_core::Control;
//! use xifold_formats::{Format, ReadOptions, read_bytes, write_dataset};
//!
//! let text = "yes\t(S (NP it) (VP works))\n";
//! let loaded = read_bytes("example", text, &ReadOptions::default(), &Control::default())?;
//! assert_eq!((loaded.format, loaded.dataset.len()), (Format::Brackets, 1));
//!
//! let mut copy = Vec::new();
//! write_dataset(&mut copy, &loaded.dataset, Format::Brackets)?;
//! assert_eq!(copy, text.as_bytes());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod escape;
mod format;
mod options;
mod read;
mod write;

pub use error::{ReadError, UnknownName, WriteError};
pub use format::{CODE_FIELD, Format, Language};
pub use options::{ItemOptions, Missing, Names, NodeLabels, ReadAs, ReadOptions, Unit};
pub use read::{
    Batches, Loaded, Matrix, parse_brackets, parse_items, read, read_batches, read_bytes,
    read_lines, read_matrix,
};
pub use write::{
    ArrayFormat, Cell, MatrixWriter, NpzWriter, Output, RowWriter, SparseRows, TableWriter,
    natural_format, to_brackets, write_dataset,
};
