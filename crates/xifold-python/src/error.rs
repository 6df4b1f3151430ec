//! xifold's errors as Python's.

use std::fmt::Display;
use std::io;

use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyValueError};
use pyo3::prelude::*;
use xifold_autoencoder::AutoencoderError;
use xifold_core::Stop;
use xifold_formats::{ReadError, UnknownName, WriteError};
use xifold_generative::ModelError as HiddenError;
use xifold_kernels::KernelError;
use xifold_pipeline::{ExpressionError, FieldError, ModelError, ReduceError, TrainError};
use xifold_reduction::ReductionError;
use xifold_structures::StructureError;

/// An exception that can be made on any thread, from any of xifold's errors.
pub(crate) struct Failure(PyErr);

pub(crate) type Outcome<T> = Result<T, Failure>;

impl Failure {
    pub(crate) fn value(message: impl Display) -> Self {
        Self(PyValueError::new_err(message.to_string()))
    }

    /// The subclass of `OSError` that goes with `cause`.
    fn io(cause: &io::Error, message: impl Display) -> Self {
        Self(io::Error::new(cause.kind(), message.to_string()).into())
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Self {
        Self(match stop {
            Stop::Cancelled => PyKeyboardInterrupt::new_err(()),
            _ => {
                PyMemoryError::new_err(format!("{stop}; xifold.set_config(memory=...) changes it"))
            }
        })
    }
}

/// `message`, with the options of the command line that it names as keyword arguments.
pub(crate) fn with_keywords(message: impl Display) -> String {
    let keyword = |word: &str| match word.strip_prefix("--") {
        Some(name) if name.starts_with(|it: char| it.is_ascii_lowercase()) => {
            let (name, rest) =
                name.split_at(name.trim_end_matches([',', ';', ':', '.', ')']).len());
            match name {
                "as" => format!("read_as={rest}"),
                "no-header" => format!("header=False{rest}"),
                _ => format!("{}={rest}", name.replace('-', "_")),
            }
        }
        _ => word.to_owned(),
    };
    message.to_string().split(' ').map(keyword).collect::<Vec<_>>().join(" ")
}

/// The listed cases are what is not a `ValueError`, or may hold something that is not.
macro_rules! failures {
    ($($kind:ty { $($case:pat => $failure:expr),* })*) => {$(
        impl From<$kind> for Failure {
            fn from(error: $kind) -> Self {
                match error {
                    $($case => $failure,)*
                    other => Self::value(with_keywords(other)),
                }
            }
        }
    )*};
}

failures! {
    StructureError {}
    ExpressionError {}
    UnknownName {}
    FieldError {
        FieldError::Several(names) => Self::value(format_args!(
            "the items have several fields ({}); choose one with items[NAME]", names.join(", ")
        ))
    }
    KernelError { KernelError::Stop(stop) => stop.into() }
    HiddenError { HiddenError::Stopped(stop) => stop.into() }
    AutoencoderError {
        AutoencoderError::Stopped(stop) => stop.into(),
        error @ AutoencoderError::NeedsShapes => Self::value(format_args!(
            "{error}; give the shapes with like=ITEMS, or fit with presence=True"
        ))
    }
    TrainError {
        TrainError::Stopped(stop) => stop.into(),
        TrainError::Field(error) => error.into(),
        TrainError::OneClass(name) => Self::value(format_args!(
            "the items are all of one class, {name}, and a classifier needs two; OneClassSVM learns from one"
        ))
    }
    ReduceError {
        ReduceError::Reduction(ReductionError::System(error)) => error.into(),
        ReduceError::Kernel(error) => error.into()
    }
    ReadError {
        ReadError::Stop(stop) => stop.into(),
        ref error @ ReadError::Io { ref cause, .. } => Self::io(cause, error)
    }
    ModelError {
        ModelError::Stopped(stop) => stop.into(),
        ref error @ ModelError::Io { ref cause, .. } => Self::io(cause, error)
    }
    WriteError { WriteError::Io(cause) => Self::io(&cause, &cause) }
}
