use std::sync::Arc;

use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyDict;
use xifold_core::Control;
use xifold_generative::{Covariance, Em, Emissions, Kind, Model, ModelError, Parameters, Settings};
use xifold_structures::Structures;

use crate::arrays::{Positions, Rows, Values, positions, rows};
use crate::collection::Collection;
use crate::error::Failure;
use crate::job::{Pickled, pickled, run, unpickled};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Options {
    kind: String,
    states: usize,
    full_covariance: bool,
    iterations: usize,
    tolerance: f64,
    smoothing: f64,
    restarts: usize,
    seed: u64,
}

/// The model, the objective before each step and after the last, and whether it converged.
#[pyfunction]
pub(crate) fn fit_hidden_markov(
    py: Python<'_>,
    items: Collection,
    options: Options,
) -> PyResult<(HiddenMarkov, Vec<f64>, bool)> {
    let Options { kind, states, full_covariance, iterations, tolerance, smoothing, restarts, seed } =
        options;
    let kind =
        [Kind::Chain, Kind::TopDown, Kind::BottomUp].into_iter().find(|it| it.name() == kind);
    let settings = Settings {
        kind: kind.ok_or_else(|| Failure::value("there is no such kind of model"))?,
        states,
        covariance: if full_covariance { Covariance::Full } else { Covariance::Diagonal },
        em: Em { iterations, tolerance, smoothing, restarts, seed },
    };
    let (model, report) =
        run(py, move |control| Ok(settings.fit(items.structures(None)?, control)?))?;
    Ok((HiddenMarkov(Arc::new(model)), report.objectives, report.converged))
}

#[pyclass(frozen, module = "xifold._xifold")]
pub(crate) struct HiddenMarkov(Arc<Model>);

#[pymethods]
impl HiddenMarkov {
    #[new]
    fn new(py: Python<'_>, bytes: PyBackedBytes) -> PyResult<Self> {
        unpickled(py, bytes).map(Self)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> Pickled<'py> {
        pickled(py, &self.0)
    }

    /// Flat lists, by name.
    fn parameters<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let Parameters { start, transitions, switching, emissions, .. } = self.0.parameters();
        let all = PyDict::new(py);
        let mut arrays =
            vec![("start", start), ("transitions", transitions), ("switching", switching)];
        match emissions {
            Emissions::Categorical { symbols, probabilities } => {
                all.set_item("symbols", symbols)?;
                arrays.push(("probabilities", probabilities));
            }
            Emissions::Diagonal { means, variances: spread }
            | Emissions::Full { means, covariances: spread } => {
                arrays.extend([("means", means), ("spread", spread)]);
            }
        }
        for (name, values) in arrays {
            all.set_item(name, values.clone().into_pyarray(py))?;
        }
        Ok(all)
    }

    fn log_likelihoods<'py>(&self, py: Python<'py>, items: Collection) -> PyResult<Values<'py>> {
        Ok(self.apply(py, items, Model::log_likelihoods)?.into_pyarray(py))
    }

    fn posteriors<'py>(&self, py: Python<'py>, items: Collection) -> PyResult<Rows<'py>> {
        Ok(rows(py, self.apply(py, items, Model::posteriors)?, self.0.parameters().states))
    }

    fn viterbi<'py>(
        &self,
        py: Python<'py>,
        items: Collection,
    ) -> PyResult<(Values<'py>, Positions<'py>)> {
        let found = self.apply(py, items, Model::viterbi)?;
        Ok((found.log_probabilities.into_pyarray(py), states(py, &found.states)))
    }

    fn sample<'py>(
        &self,
        py: Python<'py>,
        shapes: Collection,
        seed: u64,
    ) -> PyResult<(Collection, Positions<'py>)> {
        let (items, hidden) =
            self.apply(py, shapes, move |model, shapes, _| model.sample(shapes, seed))?;
        Ok((Collection::single(items), states(py, &hidden)))
    }
}

fn states<'py>(py: Python<'py>, states: &[u32]) -> Positions<'py> {
    positions(py, states.iter().map(|&state| state as usize))
}

impl HiddenMarkov {
    fn apply<T: Send + 'static>(
        &self,
        py: Python<'_>,
        items: Collection,
        method: impl FnOnce(&Model, &Structures, &Control) -> Result<T, ModelError> + Send + 'static,
    ) -> PyResult<T> {
        let model = Arc::clone(&self.0);
        run(py, move |control| Ok(method(&model, items.structures(None)?, control)?))
    }
}
