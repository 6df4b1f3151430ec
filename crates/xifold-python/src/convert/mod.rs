//! Python's values to collections, and back.

pub(crate) mod graphs;
mod labels;
pub(crate) mod sequences;
pub(crate) mod trees;
pub(crate) mod values;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyList;

/// Hands `add` each of `items`, and names the item in whatever it finds wrong.
fn each<'py>(
    items: &Bound<'py, PyList>,
    mut add: impl FnMut(Bound<'py, PyAny>) -> PyResult<()>,
) -> PyResult<()> {
    let py = items.py();
    for (at, item) in items.iter().enumerate() {
        py.check_signals()?;
        add(item).map_err(|error| {
            let message = format!("the item at index {at}: {}", error.value(py));
            if error.is_instance_of::<PyTypeError>(py) {
                PyTypeError::new_err(message)
            } else if error.is_instance_of::<PyValueError>(py) {
                PyValueError::new_err(message)
            } else {
                error
            }
        })?;
    }
    Ok(())
}

fn expected(what: &str, found: &Bound<'_, PyAny>) -> PyErr {
    match found.get_type().name() {
        Ok(name) => PyTypeError::new_err(format!("expected {what}, found {name}")),
        Err(error) => error,
    }
}

fn invalid(cause: impl ToString) -> PyErr {
    PyValueError::new_err(cause.to_string())
}

fn expect_finite(values: &[f64]) -> PyResult<()> {
    // No early exit, so that the loop is vectorised.
    match values.iter().fold(true, |all, value| all & value.is_finite()) {
        true => Ok(()),
        false => Err(invalid("it holds NaN or an infinity")),
    }
}
