use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use xifold_pipeline::Fitted;

use crate::collection::{Collection, Origin};
use crate::job::{Pickled, pickled, run, unpickled};
use crate::model::Model;
use crate::training::AutoencoderOptions;

#[pyclass(frozen, from_py_object, module = "xifold._xifold")]
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Statistics {
    sums: Arc<xifold_autoencoder::Statistics>,
    origin: Origin,
}

#[pyfunction]
pub(crate) fn statistics(
    py: Python<'_>,
    items: Collection,
    options: AutoencoderOptions,
) -> PyResult<Statistics> {
    run(py, move |control| {
        let sums = xifold_autoencoder::Statistics::new(
            items.structures(None)?,
            &options.settings(),
            control,
        )?;
        Ok(Statistics { sums: Arc::new(sums), origin: items.origin })
    })
}

#[pymethods]
impl Statistics {
    #[new]
    fn new(py: Python<'_>, bytes: PyBackedBytes) -> PyResult<Self> {
        unpickled(py, bytes)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> Pickled<'py> {
        pickled(py, self)
    }

    /// The numbers of items and of steps.
    fn sizes(&self) -> (u64, u64) {
        (self.sums.items(), self.sums.steps())
    }

    fn merged(&self, py: Python<'_>, other: Self) -> PyResult<Self> {
        let own = self.clone();
        run(py, move |control| {
            Ok(Self { sums: Arc::new(own.sums.merged(&other.sums, control)?), ..own })
        })
    }

    fn fit(&self, py: Python<'_>, options: AutoencoderOptions) -> PyResult<Model> {
        let Self { sums, origin } = self.clone();
        run(py, move |control| {
            Ok(origin.model(Fitted::Autoencoder(sums.fit(&options.settings(), control)?)))
        })
    }
}
