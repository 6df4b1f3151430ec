use std::sync::Arc;

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use xifold_kernels::Gram;
use xifold_pipeline::{Expression, FeatureMatrix, FittedKernel, first_default};

use crate::arrays::{Positions, Rows, Values, gram_matrix, positions};
use crate::collection::Collection;
use crate::error::Outcome;
use crate::job::{Pickled, pickled, run, unpickled};

pub(crate) fn expression(text: Option<&str>) -> Outcome<Option<Expression>> {
    Ok(text.map(str::parse).transpose()?)
}

/// The expression, checked and with its defaults written out.
#[pyfunction]
pub(crate) fn expand(text: &str) -> Outcome<String> {
    Ok(text.parse::<Expression>()?.to_string())
}

#[pyfunction]
pub(crate) fn is_learned(text: &str) -> Outcome<bool> {
    Ok(text.parse::<Expression>()?.is_learned())
}

type Parameter = (&'static str, Option<&'static str>, &'static str);

/// Each kernel's name, kind of data and summary, and its parameters' names, defaults and help.
#[pyfunction]
pub(crate) fn kernel_table() -> Vec<(&'static str, &'static str, &'static str, Vec<Parameter>)> {
    let row = |kernel: &'static xifold_pipeline::KernelInfo| {
        let parameters = kernel.parameters.iter().map(|it| (it.name, it.default, it.help));
        (kernel.name, kernel.on, kernel.summary, parameters.collect())
    };
    xifold_pipeline::kernel_table().iter().map(row).collect()
}

/// Without a `kernel`, the first default one.
#[pyfunction]
pub(crate) fn fit_kernel(
    py: Python<'_>,
    kernel: Option<&str>,
    items: Collection,
    targets: Option<Vec<String>>,
) -> PyResult<Kernel> {
    let kernel = expression(kernel)?;
    run(py, move |control| {
        let kernel = kernel.map_or_else(|| first_default(&items.data), Ok)?;
        let data = items.with_targets(targets.filter(|_| kernel.is_learned()))?;
        Ok(Kernel(Arc::new(kernel.fit(&data, control)?)))
    })
}

/// The similarities and the positions of each item's neighbours in turn, and whether the kernel's
/// model converged.
#[pyfunction]
pub(crate) fn neighbors<'py>(
    py: Python<'py>,
    items: Collection,
    against: Option<Collection>,
    kernel: Option<&str>,
    top: usize,
) -> PyResult<(Values<'py>, Positions<'py>, bool)> {
    let kernel = expression(kernel)?;
    let found = run(py, move |control| {
        let against = against.as_ref().map(|it| &*it.data);
        Ok(xifold_pipeline::neighbors(&items.data, against, kernel.as_ref(), top, control)?)
    })?;
    let (places, values): (Vec<_>, Vec<_>) = found.lists.into_iter().flatten().unzip();
    Ok((values.into_pyarray(py), positions(py, places), found.kernel.converged()))
}

#[pyclass(frozen, module = "xifold._xifold")]
pub(crate) struct Kernel(pub(crate) Arc<FittedKernel>);

/// The values, columns and row bounds of a CSR matrix, its width, and any names.
type Sparse<'py> = (Values<'py>, Bound<'py, PyArray1<u32>>, Positions<'py>, usize, Vec<String>);

#[pymethods]
impl Kernel {
    #[new]
    fn new(py: Python<'_>, bytes: PyBackedBytes) -> PyResult<Self> {
        unpickled(py, bytes).map(Self)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> Pickled<'py> {
        pickled(py, &self.0)
    }

    fn expression(&self) -> String {
        self.0.expression().to_string()
    }

    fn converged(&self) -> bool {
        self.0.converged()
    }

    fn gram<'py>(
        &self,
        py: Python<'py>,
        rows: Collection,
        columns: Option<Collection>,
    ) -> PyResult<Rows<'py>> {
        let kernel = Arc::clone(&self.0);
        let matrix = run(py, move |control| {
            let gram = match columns {
                Some(columns) => Gram::between(&*kernel, &*rows.data, &*columns.data, control)?,
                None => Gram::new(&*kernel, &*rows.data, control)?,
            };
            Ok(gram.matrix(control)?)
        })?;
        gram_matrix(py, matrix)
    }

    fn features<'py>(
        &self,
        py: Python<'py>,
        items: Collection,
        like: Option<Collection>,
        named: bool,
    ) -> PyResult<Sparse<'py>> {
        let kernel = Arc::clone(&self.0);
        let (matrix, names) = run(py, move |control| {
            let matrix = FeatureMatrix::new(
                &*kernel,
                &items.data,
                like.as_ref().map(|it| &*it.data),
                control,
            )?;
            let names = if named { matrix.names(control)? } else { Vec::new() };
            Ok((matrix, names))
        })?;
        let FeatureMatrix { columns, bounds, indices, values, .. } = matrix;
        Ok((
            values.into_pyarray(py),
            indices.into_pyarray(py),
            positions(py, bounds),
            columns,
            names,
        ))
    }
}
