use std::io;

use xifold_core::Stop;

use crate::Format;

/// Why data could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// The bytes could not be had.
    #[error("cannot read {file}: {cause}")]
    Io {
        /// The file's name.
        file: String,
        /// What the system said.
        cause: io::Error,
    },
    /// The contents break their format, or need an option.
    #[error("{file}{}: {cause}", line.map(|line| format!(", line {line}")).unwrap_or_default())]
    Invalid {
        /// The file's name.
        file: String,
        /// The line, from 1, if the fault has one.
        line: Option<usize>,
        /// What is wrong, and the option that would help.
        cause: String,
    },
    /// Reading was cancelled, or would not fit in memory.
    #[error(transparent)]
    Stop(#[from] Stop),
}

/// Why a result could not be written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum WriteError {
    /// The destination failed. Errors of an [`Output`](crate::Output) name it.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The format has no way to hold the data.
    #[error("the {format} format cannot hold {what}; jsonl holds any dataset")]
    Unsuitable {
        /// The format that was asked for.
        format: Format,
        /// What it cannot hold, as a noun phrase.
        what: String,
    },
    /// The values given do not fill the shape that was announced.
    #[error("expected {expected} values for the array, found {found}")]
    Shape {
        /// The number announced.
        expected: usize,
        /// The number given.
        found: usize,
    },
}

impl WriteError {
    /// Whether the reader of a pipe went away, as `head` does once it has enough.
    pub fn is_closed_pipe(&self) -> bool {
        matches!(self, Self::Io(error) if error.kind() == io::ErrorKind::BrokenPipe)
    }
}

/// A word that names none of an option's choices.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{given:?} is not one of {choices}")]
pub struct UnknownName {
    pub(crate) given: String,
    pub(crate) choices: String,
}
