use numpy::{
    AllowTypeChange, PyArrayLike2, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods,
};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyList, PyString};
use xifold_structures::{DenseLabels, Sequences, SparseLabels, StructureError};

use super::labels::Collector;
use super::{each, expected, invalid};
use crate::arrays::append;
use crate::collection::Collection;

pub(crate) fn strings(items: &Bound<'_, PyList>) -> PyResult<Vec<PyBackedStr>> {
    let mut all = Vec::with_capacity(items.len());
    each(items, |item| {
        let text = item.cast::<PyString>().map_err(|_| expected("a string", &item))?;
        all.push(text.clone().try_into()?);
        Ok(())
    })?;
    Ok(all)
}

/// A symbol per character.
#[pyfunction]
pub(crate) fn texts(items: &Bound<'_, PyList>) -> PyResult<Collection> {
    let all = strings(items)?;
    items.py().detach(|| Sequences::from_strings(&all)).map(Collection::single).map_err(invalid)
}

/// A label per entry.
#[pyfunction]
pub(crate) fn tokens(items: &Bound<'_, PyList>) -> PyResult<Collection> {
    let (mut labels, mut lengths) = (Collector::default(), Vec::new());
    each(items, |item| {
        let steps = item.try_iter().ok().filter(|_| !item.is_instance_of::<PyString>());
        let mut length = 0;
        for label in steps.ok_or_else(|| expected("a list of tokens", &item))? {
            labels.push(&label?)?;
            length += 1;
        }
        lengths.push(length);
        Ok(())
    })?;
    Sequences::new(labels.finish()?, lengths).map(Collection::single).map_err(invalid)
}

/// An array of steps × channels per item.
#[pyfunction]
pub(crate) fn series(items: &Bound<'_, PyList>) -> PyResult<Collection> {
    let (mut arrays, mut width) = (Vec::new(), None);
    each(items, |item| {
        let array = item.extract::<PyArrayLike2<'_, f64, AllowTypeChange>>();
        let array =
            array.map_err(|_| expected("a 2-D array of numbers, steps × channels", &item))?;
        let (found, earlier) = (array.shape()[1], *width.get_or_insert(array.shape()[1]));
        if found != earlier {
            return Err(invalid(format!(
                "it has {found} channels, but earlier items have {earlier}"
            )));
        }
        arrays.push(array);
        Ok(())
    })?;
    let mut values = Vec::with_capacity(arrays.iter().map(|array| array.len()).sum());
    arrays.iter().for_each(|array| append(&mut values, array));
    let lengths: Vec<_> = arrays.iter().map(|array| array.shape()[0]).collect();
    cut(DenseLabels::new(width.unwrap_or(1), values), &lengths)
}

/// So many `items` of equal length, whose steps are the rows of `array`.
#[pyfunction]
pub(crate) fn dense(array: PyReadonlyArray2<'_, f64>, items: usize) -> PyResult<Collection> {
    let mut values = Vec::with_capacity(array.len());
    append(&mut values, &array);
    let steps = array.shape()[0].checked_div(items).unwrap_or(0);
    cut(DenseLabels::new(array.shape()[1], values), &vec![steps; items])
}

/// Sequences of these `lengths`, whose steps are the rows of a matrix in CSR form.
#[pyfunction]
pub(crate) fn sparse(
    bounds: PyReadonlyArray1<'_, i64>,
    features: PyReadonlyArray1<'_, u32>,
    values: PyReadonlyArray1<'_, f64>,
    width: usize,
    lengths: Vec<usize>,
) -> PyResult<Collection> {
    let (features, values) = (features.as_slice()?, values.as_slice()?);
    let mut labels = SparseLabels::numbered(width);
    let pushed = bounds.as_slice()?.windows(2).try_for_each(|row| {
        let row = row[0] as usize..row[1] as usize;
        let entries = features.get(row.clone()).zip(values.get(row));
        let (features, values) =
            entries.ok_or(StructureError::Malformed("the sparse matrix is inconsistent"))?;
        labels.push(features.iter().copied().zip(values.iter().copied()))
    });
    cut(pushed.map(|()| labels), &lengths)
}

fn cut(
    labels: Result<impl Into<xifold_structures::Labels>, StructureError>,
    lengths: &[usize],
) -> PyResult<Collection> {
    let sequences = labels.and_then(|labels| Sequences::new(labels, lengths.iter().copied()));
    sequences.map(Collection::single).map_err(|error| {
        let StructureError::NotFinite { node } = error else { return invalid(error) };
        let ends = lengths.iter().scan(0, |end, length| {
            *end += length;
            Some(*end)
        });
        let item = ends.take_while(|&end| end <= node).count();
        invalid(format!("the item at index {item}: it holds NaN or an infinity"))
    })
}
