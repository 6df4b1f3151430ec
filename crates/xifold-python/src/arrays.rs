//! Results as NumPy arrays that own the memory in which they were computed.

use numpy::ndarray::{Array2, ArrayViewMut2};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray2};
use pyo3::prelude::*;
use xifold_kernels::Matrix;

pub(crate) type Rows<'py> = Bound<'py, PyArray2<f64>>;
pub(crate) type Values<'py> = Bound<'py, PyArray1<f64>>;
pub(crate) type Positions<'py> = Bound<'py, PyArray1<isize>>;

/// `values`, which are whole rows of at least one column.
pub(crate) fn rows(py: Python<'_>, values: Vec<f64>, columns: usize) -> Rows<'_> {
    let shape = (values.len() / columns, columns);
    Array2::from_shape_vec(shape, values).expect("whole rows").into_pyarray(py)
}

/// NumPy indexes with signed numbers.
pub(crate) fn positions(py: Python<'_>, all: impl IntoIterator<Item = usize>) -> Positions<'_> {
    PyArray1::from_iter(py, all.into_iter().map(|at| at as isize))
}

/// Adds the values of `array` to `values`, row after row.
pub(crate) fn append(values: &mut Vec<f64>, array: &PyReadonlyArray2<'_, f64>) {
    let view = array.as_array();
    match view.as_slice() {
        Some(all) => values.extend_from_slice(all),
        None => values.extend(view),
    }
}

#[pyclass(module = "xifold._xifold")]
struct GramMemory(Matrix);

#[allow(unsafe_code, reason = "a copy would double the memory of a Gram matrix")]
pub(crate) fn gram_matrix(py: Python<'_>, matrix: Matrix) -> PyResult<Rows<'_>> {
    let owner = Bound::new(py, GramMemory(matrix))?;
    let matrix = &mut owner.borrow_mut().0;
    let view = ArrayViewMut2::from_shape(matrix.shape(), matrix.values_mut()).expect("its shape");
    // SAFETY: the array keeps `owner` alive, and nothing else reads, moves or frees its values.
    Ok(unsafe { PyArray2::borrow_from_array(&view, owner.clone().into_any()) })
}
