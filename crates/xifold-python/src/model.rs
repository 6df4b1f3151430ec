//! What a model file holds: an autoencoder, or a predictor.

use std::path::PathBuf;
use std::sync::Arc;

use numpy::{IntoPyArray, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyDict;
use xifold_autoencoder::{Autoencoder, Codec, Pool, States};
use xifold_core::{Bytes, Control};
use xifold_formats::Output;
use xifold_learn::Voting;
use xifold_pipeline::{Fitted, Learner, Predictor, Readout};
use xifold_structures::Structures;

use crate::arrays::{Positions, Rows, Values, append, positions, rows};
use crate::collection::{Collection, Origin};
use crate::error::{Failure, Outcome};
use crate::job::{Pickled, pickled, run, unpickled};

#[pyclass(frozen, from_py_object, module = "xifold._xifold")]
#[derive(Clone)]
pub(crate) struct Model(pub(crate) Arc<xifold_pipeline::Model>);

#[pyfunction]
pub(crate) fn load_model(py: Python<'_>, path: PathBuf) -> PyResult<Model> {
    run(py, move |control| Ok(Model(Arc::new(xifold_pipeline::Model::load(path, control)?))))
}

#[pymethods]
impl Model {
    #[new]
    fn new(py: Python<'_>, bytes: PyBackedBytes) -> PyResult<Self> {
        unpickled(py, bytes).map(Self)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> Pickled<'py> {
        pickled(py, &self.0)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        self.run(py, move |model, _| Ok(model.0.save(Output::create(path)?)?))
    }

    /// Its settings and what it has learned, but for the large matrices.
    fn facts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let facts = PyDict::new(py);
        facts.set_item("field", &self.0.field)?;
        facts.set_item("columns", &self.0.reader.vector_columns)?;
        facts.set_item("has_matrices", self.plain_system().is_ok())?;
        if let Ok(system) = self.system() {
            facts.set_item("takes_vectors", system.takes_vectors())?;
            facts
                .set_item("singular_values", system.singular_values().to_vec().into_pyarray(py))?;
            facts.set_item("energy", system.energy())?;
            facts.set_item("horizon", system.horizon())?;
            facts.set_item("presence", system.presence().is_some())?;
            facts.set_item("converged", system.converged())?;
        }
        if let Ok(readout) = self.readout() {
            facts.set_item("task", readout.task().to_string())?;
            facts.set_item("classes", readout.decide(&[]).names)?;
        }
        match &self.0.fitted {
            Fitted::Predictor(predictor) => {
                facts.set_item("kernel", predictor.kernel().expression().to_string())?;
                facts.set_item("C", predictor.c())?;
                facts.set_item("ridge", predictor.learner() == Learner::Ridge)?;
                facts.set_item("converged", predictor.converged())?;
                facts.set_item("route", predictor.solution().to_string())?;
                facts.set_item("exact", predictor.solution().is_exact())?;
                let machine = predictor.expansion().and_then(|it| it.machines().machines().first());
                facts.set_item("bias", machine.map_or(0.0, |it| it.bias))?;
            }
            Fitted::Reduced(reduced) => facts.set_item("kernel", reduced.kernel())?,
            Fitted::KernelAutoencoder(model) => {
                facts.set_item("label_kernel", model.kernel().expression().to_string())?
            }
            Fitted::Autoencoder(_) => {}
        }
        Ok(facts)
    }

    /// The names of the columns of A, if the features have any.
    fn symbols(&self) -> Outcome<Option<Vec<&str>>> {
        Ok(self.plain_system()?.label_template().names().map(|names| names.texts().collect()))
    }

    /// The rows of A or, with `transitions`, of every B in turn.
    fn matrix<'py>(&self, py: Python<'py>, transitions: bool) -> PyResult<Rows<'py>> {
        let (values, width) = self.run(py, move |model, control| {
            let system = model.plain_system()?;
            let (p, inputs) = (
                system.dimension(),
                system.label_template().width() + usize::from(system.presence().is_some()),
            );
            let (count, width) =
                if transitions { (system.transitions().len(), p) } else { (1, inputs) };
            control.reserve(
                "the matrices",
                Bytes::of::<f64>((count + 2) as f64 * p as f64 * width as f64),
            )?;
            let mut values = Vec::with_capacity(count * p * width);
            let matrices = if transitions {
                system.transitions()
            } else {
                Box::new([system.input_matrix()].into_iter())
            };
            matrices.for_each(|matrix| matrix.row_iter().for_each(|row| values.extend(row.iter())));
            Ok((values, width))
        })?;
        Ok(rows(py, values, width))
    }

    /// A state per item or, without a `pool`, per node.
    fn encode<'py>(
        &self,
        py: Python<'py>,
        items: Collection,
        pool: Option<&str>,
    ) -> PyResult<Rows<'py>> {
        let pool = pool.map(|name| if name == "mean" { Pool::Mean } else { Pool::Root });
        let states = self.run(py, move |model, control| {
            Ok(model.codec()?.fold(model.field_of(&items)?, pool, control)?)
        })?;
        let dimension = states.dimension();
        Ok(rows(py, states.into_values(), dimension))
    }

    fn decode(
        &self,
        py: Python<'_>,
        states: PyReadonlyArray2<'_, f64>,
        shapes: Option<Collection>,
    ) -> PyResult<Collection> {
        let (mut values, dimension) = (Vec::new(), states.shape()[1]);
        append(&mut values, &states);
        self.run(py, move |model, control| {
            let shapes = shapes.as_ref().map(|it| model.field_of(it)).transpose()?;
            Ok(Collection::single(model.codec()?.unfold(
                &States::new(dimension, values)?,
                shapes,
                control,
            )?))
        })
    }

    /// The share of exact items, the relative error, the same by depth, and whether shapes were supplied.
    fn reconstruct<'py>(
        &self,
        py: Python<'py>,
        items: Collection,
    ) -> PyResult<(f64, f64, Values<'py>, bool)> {
        let found = self.run(py, move |model, control| {
            Ok(model.codec()?.round_trip(model.field_of(&items)?, control)?)
        })?;
        Ok((
            found.exact_share(),
            found.relative_error,
            found.by_depth.into_pyarray(py),
            found.shapes_supplied,
        ))
    }

    /// Each item's class, its score, and the class that a positive score speaks for.
    fn predict<'py>(
        &self,
        py: Python<'py>,
        items: Collection,
    ) -> PyResult<(Positions<'py>, Values<'py>, Option<usize>)> {
        let found = self.run(py, move |model, control| {
            Ok(model.readout()?.decide(&model.scores(&items, control)?))
        })?;
        Ok((positions(py, found.classes), found.scores.into_pyarray(py), found.positive))
    }

    /// A column per class of a classifier, the greatest of which wins.
    fn standings<'py>(&self, py: Python<'py>, items: Collection) -> PyResult<Rows<'py>> {
        let Readout::Classes { names, .. } = self.readout()? else {
            return Err(Failure::value("the model has no classes").into());
        };
        let voting = Voting::new(names.len());
        let standings = self.run(py, move |model, control| {
            let scores = model.scores(&items, control)?;
            Ok(scores
                .chunks(voting.machines())
                .flat_map(|scores| voting.standings(scores))
                .collect())
        })?;
        Ok(rows(py, standings, names.len()))
    }

    fn reduce(&self, py: Python<'_>, minimal: bool) -> PyResult<Self> {
        self.run(py, move |model, control| {
            let origin = Origin { reader: model.0.reader.clone(), field: model.0.field.clone() };
            Ok(origin.model(Fitted::Reduced(model.predictor()?.reduce(minimal, control)?)))
        })
    }
}

impl Model {
    pub(crate) fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Self, &Control) -> Outcome<T> + Send + 'static,
    ) -> PyResult<T> {
        let model = self.clone();
        run(py, move |control| work(&model, control))
    }

    fn field_of<'a>(&self, items: &'a Collection) -> Outcome<&'a Structures> {
        items.structures(self.0.field.as_deref())
    }

    fn codec(&self) -> Outcome<&dyn Codec> {
        self.0.fitted.codec().ok_or_else(|| Failure::value("the model is not an autoencoder"))
    }

    fn system(&self) -> Outcome<&Autoencoder> {
        match &self.0.fitted {
            Fitted::Reduced(reduced) => Ok(reduced.system()),
            _ => Ok(self.codec()?.system()),
        }
    }

    /// A system whose inputs are the labels themselves.
    fn plain_system(&self) -> Outcome<&Autoencoder> {
        match self.0.fitted {
            Fitted::KernelAutoencoder(_) => {
                Err(Failure::value("a model with a kernel on labels has no plain matrices"))
            }
            _ => self.system(),
        }
    }

    pub(crate) fn predictor(&self) -> Outcome<&Predictor> {
        match &self.0.fitted {
            Fitted::Predictor(predictor) => Ok(predictor),
            Fitted::Reduced(_) => {
                Err(Failure::value("a reduced model no longer has its kernel machines"))
            }
            _ => Err(Failure::value("an autoencoder predicts nothing")),
        }
    }

    fn readout(&self) -> Outcome<&Readout> {
        match &self.0.fitted {
            Fitted::Reduced(reduced) => Ok(reduced.readout()),
            _ => Ok(self.predictor()?.readout()),
        }
    }

    fn scores(&self, items: &Collection, control: &Control) -> Outcome<Vec<f64>> {
        Ok(match &self.0.fitted {
            Fitted::Reduced(reduced) => reduced.scores(&items.data, control)?,
            _ => self.predictor()?.scores(&items.data, control)?,
        })
    }
}
