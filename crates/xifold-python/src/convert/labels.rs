use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyFloat, PyInt, PyString};
use xifold_structures::{DenseLabels, Labels, SparseLabels, SymbolLabels};

use super::{expect_finite, expected, invalid};

/// Labels of the kind that the first one has. Text and whole numbers are symbols, other numbers and
/// arrays are dense vectors, and dictionaries are sparse vectors with named features.
#[derive(Default)]
pub(super) enum Collector {
    #[default]
    Empty,
    Symbols(SymbolLabels),
    Dense {
        width: usize,
        values: Vec<f64>,
    },
    Sparse(SparseLabels),
}

/// The text of a string or a whole number.
fn symbol<'py>(label: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyString>>> {
    if let Ok(text) = label.cast::<PyString>() {
        return Ok(Some(text.clone()));
    }
    // NumPy's whole numbers have this too, and its arrays do not.
    let whole =
        label.is_instance_of::<PyInt>() || label.hasattr(intern!(label.py(), "denominator"))?;
    whole.then(|| label.str()).transpose()
}

impl Collector {
    pub(super) fn push(&mut self, label: &Bound<'_, PyAny>) -> PyResult<()> {
        if let Some(text) = symbol(label)? {
            return self.push_symbol(text.to_str()?);
        }
        if let Ok(entries) = label.cast::<PyDict>() {
            return self.push_sparse(entries);
        }
        if label.is_instance_of::<PyBytes>() || label.is_none() {
            return Err(expected("a label", label));
        }
        self.push_vector(label)
    }

    pub(super) fn push_symbol(&mut self, text: &str) -> PyResult<()> {
        if let Self::Empty = self {
            *self = Self::Symbols(SymbolLabels::default());
        }
        let Self::Symbols(labels) = self else { return Err(self.unlike("a symbol")) };
        labels.push(text);
        Ok(())
    }

    pub(super) fn push_vector(&mut self, label: &Bound<'_, PyAny>) -> PyResult<()> {
        let row: Vec<f64> = match label.is_instance_of::<PyFloat>() || label.len().is_err() {
            true => label.extract().map(|value| vec![value]),
            false => label.extract(),
        }
        .map_err(|_| expected("a label", label))?;
        expect_finite(&row)?;
        if let Self::Empty = self {
            *self = Self::Dense { width: row.len(), values: Vec::new() };
        }
        match self {
            Self::Dense { width, values } if *width == row.len() => values.extend(row),
            _ => return Err(self.unlike(&format!("a vector of width {}", row.len()))),
        }
        Ok(())
    }

    fn push_sparse(&mut self, entries: &Bound<'_, PyDict>) -> PyResult<()> {
        if let Self::Empty = self {
            *self = Self::Sparse(SparseLabels::named(Default::default()));
        }
        let Self::Sparse(labels) = self else { return Err(self.unlike("a dictionary")) };
        let entry = |(name, value): (Bound<'_, PyAny>, Bound<'_, PyAny>)| {
            let value =
                value.extract::<f64>().map_err(|_| expected("a number for each key", &value))?;
            expect_finite(&[value])?;
            Ok((name.str()?.to_string(), value))
        };
        labels.push_named(entries.iter().map(entry).collect::<PyResult<Vec<_>>>()?).map_err(invalid)
    }

    fn unlike(&self, found: &str) -> PyErr {
        let earlier = match self {
            Self::Dense { width, .. } => format!("vectors of width {width}"),
            Self::Sparse(_) => "dictionaries".to_owned(),
            _ => "symbols".to_owned(),
        };
        invalid(format!("a label is {found}, but earlier ones are {earlier}"))
    }

    pub(super) fn finish(self) -> PyResult<Labels> {
        Ok(match self {
            Self::Empty => SymbolLabels::default().into(),
            Self::Symbols(labels) => labels.into(),
            Self::Dense { width, values } => {
                DenseLabels::new(width, values).map_err(invalid)?.into()
            }
            Self::Sparse(labels) => labels.into(),
        })
    }
}
