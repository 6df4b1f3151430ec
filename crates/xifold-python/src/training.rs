//! The fits whose results are models, which the command line can open too.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use xifold_autoencoder::{Dimension, Settings};
use xifold_pipeline::{ClassWeights, Fitted, Learner, Route, Task, Trainer};

use crate::collection::Collection;
use crate::error::Outcome;
use crate::job::run;
use crate::kernels::expression;
use crate::model::Model;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct AutoencoderOptions {
    dimension: Option<usize>,
    energy: Option<f64>,
    horizon: Option<usize>,
    presence: bool,
    seed: u64,
}

impl AutoencoderOptions {
    pub(crate) fn settings(&self) -> Settings {
        let dimension = self.dimension.map(Dimension::Fixed).or(self.energy.map(Dimension::Energy));
        let mut settings = Settings::new(dimension.unwrap_or(Dimension::Exact));
        (settings.horizon, settings.presence, settings.solver.seed) =
            (self.horizon, self.presence, self.seed);
        settings
    }
}

#[pyfunction]
pub(crate) fn fit_autoencoder(
    py: Python<'_>,
    items: Collection,
    options: AutoencoderOptions,
    label_kernel: Option<&str>,
) -> PyResult<Model> {
    let label_kernel = expression(label_kernel)?;
    run(py, move |control| {
        let (data, settings) = (items.structures(None)?, options.settings());
        let fitted = Fitted::autoencoder(data, &settings, label_kernel.as_ref(), control)?;
        Ok(items.origin.model(fitted))
    })
}

#[derive(FromPyObject)]
pub(crate) struct TrainerOptions {
    #[pyo3(item)]
    task: String,
    #[pyo3(item)]
    kernels: Vec<String>,
    #[pyo3(item, default)]
    seed: u64,
    #[pyo3(item)]
    weights: Option<Vec<f64>>,
    #[pyo3(item, default)]
    costs: Vec<f64>,
    #[pyo3(item, default)]
    ridge: bool,
    #[pyo3(item, default)]
    linear: Option<bool>,
    #[pyo3(item, default)]
    landmarks: Option<usize>,
    #[pyo3(item, default)]
    groups: Option<Vec<String>>,
    #[pyo3(item, default)]
    balanced: bool,

    #[pyo3(item, default)]
    epsilon: Option<f64>,
    #[pyo3(item, default = Trainer::default().folds)]
    folds: usize,
    #[pyo3(item, default = Trainer::default().nu)]
    nu: f64,
    #[pyo3(item, default = Trainer::default().tolerance)]
    tolerance: f64,
}

impl TrainerOptions {
    fn trainer(self) -> Outcome<Trainer> {
        let tasks = [Task::Classify, Task::Regress, Task::Novelty];
        Ok(Trainer {
            task: tasks.into_iter().find(|task| task.to_string() == self.task),
            kernels: self.kernels.iter().map(|text| text.parse()).collect::<Result<_, _>>()?,
            costs: self.costs,
            learner: if self.ridge { Learner::Ridge } else { Learner::Svm },
            folds: self.folds,
            groups: self.groups,
            weights: self.weights,
            class_weights: if self.balanced { ClassWeights::Balanced } else { ClassWeights::Equal },
            epsilon: self.epsilon,
            nu: self.nu,
            tolerance: self.tolerance,
            route: self
                .linear
                .map_or(Route::Auto, |it| if it { Route::Linear } else { Route::Kernel }),
            landmarks: self.landmarks,
            seed: self.seed,
            ..Trainer::default()
        })
    }
}

/// The model, and each kernel that was tried.
#[pyfunction]
pub(crate) fn train(
    py: Python<'_>,
    items: Collection,
    targets: Option<Vec<String>>,
    options: TrainerOptions,
) -> PyResult<(Model, Vec<Bound<'_, PyDict>>)> {
    let (trainer, origin) = (options.trainer()?, items.origin.clone());
    let trained =
        run(py, move |control| Ok(trainer.train(&*items.with_targets(targets)?, control)?))?;
    let mut trials = Vec::new();
    for trial in trained.trials {
        let row = PyDict::new(py);
        row.set_item("kernel", trial.kernel.to_string())?;
        row.set_item("C", trial.c)?;
        row.set_item("score", trial.score)?;
        row.set_item("dropped", trial.dropped)?;
        trials.push(row);
    }
    Ok((origin.model(Fitted::Predictor(trained.predictor)), trials))
}
