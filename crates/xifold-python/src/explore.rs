//! Kernel PCA and kernel k-means.

use std::sync::Arc;

use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyDict;
use xifold_learn::Clusters;
use xifold_pipeline::Expansion;

use crate::arrays::{Positions, Rows, positions, rows};
use crate::collection::Collection;
use crate::job::{Pickled, pickled, run, unpickled};
use crate::kernels::expression;

/// A function per principal component, or per cluster.
#[pyclass(frozen, module = "xifold._xifold")]
pub(crate) struct Functions(Arc<Expansion>);

#[pymethods]
impl Functions {
    #[new]
    fn new(py: Python<'_>, bytes: PyBackedBytes) -> PyResult<Self> {
        unpickled(py, bytes).map(Self)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> Pickled<'py> {
        pickled(py, &self.0)
    }

    fn kernel(&self) -> String {
        self.0.kernel().expression().to_string()
    }

    fn scores<'py>(&self, py: Python<'py>, items: Collection) -> PyResult<Rows<'py>> {
        Ok(rows(py, self.flat_scores(py, items)?, self.count()))
    }

    fn nearest<'py>(&self, py: Python<'py>, items: Collection) -> PyResult<Positions<'py>> {
        Ok(positions(py, self.flat_scores(py, items)?.chunks(self.count()).map(Clusters::nearest)))
    }
}

impl Functions {
    fn count(&self) -> usize {
        self.0.machines().machines().len()
    }

    fn flat_scores(&self, py: Python<'_>, items: Collection) -> PyResult<Vec<f64>> {
        let expansion = Arc::clone(&self.0);
        run(py, move |control| Ok(expansion.scores(&items.data, control)?))
    }
}

#[pyfunction]
pub(crate) fn project<'py>(
    py: Python<'py>,
    items: Collection,
    kernel: Option<&str>,
    dimension: usize,
    seed: u64,
) -> PyResult<(Functions, Bound<'py, PyDict>)> {
    let (kernel, facts) = (expression(kernel)?, PyDict::new(py));
    let found = run(py, move |control| {
        Ok(xifold_pipeline::project(&items.data, kernel.as_ref(), dimension, seed, control)?)
    })?;
    facts.set_item("coordinates", rows(py, found.coordinates, found.eigenvalues.len()))?;
    facts.set_item("eigenvalues", found.eigenvalues.into_pyarray(py))?;
    facts.set_item("shares", found.shares.into_pyarray(py))?;
    facts.set_item("converged", found.converged)?;
    Ok((Functions(Arc::new(found.expansion)), facts))
}

/// The centres, each item's cluster, the inertia, and whether it converged.
#[pyfunction]
pub(crate) fn cluster<'py>(
    py: Python<'py>,
    items: Collection,
    kernel: Option<&str>,
    clusters: usize,
    seed: u64,
) -> PyResult<(Functions, Positions<'py>, f64, bool)> {
    let kernel = expression(kernel)?;
    let found = run(py, move |control| {
        Ok(xifold_pipeline::cluster(&items.data, kernel.as_ref(), clusters, seed, control)?)
    })?;
    let centres = Functions(Arc::new(found.expansion));
    Ok((centres, positions(py, found.assignments), found.inertia, found.converged))
}
