//! A trained model as an equivalent dynamical system.

use serde::{Deserialize, Serialize};
use xifold_autoencoder::Autoencoder;
use xifold_core::Control;
use xifold_kernels::KernelError;
use xifold_reduction::{Reduced, ReductionError, RouteMachines};
use xifold_structures::{Dataset, Graphs, Structures};

use crate::{FieldError, FittedKernel, Predictions, Predictor, Readout, pick_field};

/// Why a model could not be reduced, or a reduced one could not predict.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReduceError {
    /// No dynamical system gives this kernel's values.
    #[error("only a function of the routes kernel can be reduced, and this model's kernel is {0}")]
    NotRoutes(String),
    /// The minimal system needs one weight vector per machine.
    #[error("the minimal system needs routes or normalize(routes), and this model's kernel is {0}")]
    NotLinear(String),
    /// The data lacks the model's field.
    #[error(transparent)]
    Field(#[from] FieldError),
    /// The kernel on states could not be made.
    #[error(transparent)]
    Kernel(#[from] KernelError),
    /// The construction or the system failed.
    #[error(transparent)]
    Reduction(#[from] ReductionError),
}

/// A model that gives a [`Predictor`]'s scores from a dynamical system, with no support items.
///
/// ```
/// use xifold_core::Control;
/// use xifold_pipeline::Trainer;
/// use xifold_structures::{Dataset, Sequences};
///
/// let words = Sequences::from_strings(["ring", "sing", "king", "red", "bed", "fed"])?;
/// let endings = ["g", "g", "g", "d", "d", "d"].map(|it| Some(it.to_owned()));
/// let (data, control) = (Dataset::single(words).with_targets(endings.into())?, Control::default());
/// let trainer = Trainer { kernels: vec!["routes".parse()?], ..Trainer::default() };
/// let reduced = trainer.train(&data, &control)?.predictor.reduce(true, &control)?;
/// assert_eq!(reduced.system().dimension(), 4);
/// assert_eq!(reduced.predict(&data, &control)?.class(0), Some("g"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored")]
pub struct ReducedPredictor {
    reduced: Reduced<FittedKernel>,
    readout: Readout,
    field: String,
    kernel: String,
    /// The system then takes the graphs as their steps, as `routes` does.
    on_graphs: bool,
}

#[derive(Deserialize)]
struct Stored {
    reduced: Reduced<FittedKernel>,
    readout: Readout,
    field: String,
    kernel: String,
    on_graphs: bool,
}

impl TryFrom<Stored> for ReducedPredictor {
    type Error = &'static str;

    fn try_from(
        Stored { reduced, readout, field, kernel, on_graphs }: Stored,
    ) -> Result<Self, Self::Error> {
        let fits = readout.takes(reduced.machines());
        fits.then_some(Self { reduced, readout, field, kernel, on_graphs })
            .ok_or("the system does not match the classes")
    }
}

impl Predictor {
    /// The equivalent system: that of the support items or, if `minimal`, the smallest there is.
    ///
    /// The kernel must be `routes`, perhaps under `normalize` and, unless `minimal`, under `scale`,
    /// `poly`, `exp` or `gaussian`. Costs an exact autoencoder fit.
    pub fn reduce(
        &self,
        minimal: bool,
        control: &Control,
    ) -> Result<ReducedPredictor, ReduceError> {
        let expression = self.kernel().expression();
        let kernel = expression.to_string();
        let (Some(routes), Some(expansion)) = (expression.over_routes(), self.expansion()) else {
            return Err(ReduceError::NotRoutes(kernel));
        };
        let field = pick_field(expansion.support(), routes.field.as_deref())?;
        let steps = match &field.structures {
            Structures::Graphs(graphs) => Some(steps(graphs)?),
            _ => None,
        };
        let support = steps.as_ref().unwrap_or(&field.structures);
        let machines = RouteMachines { support, machines: expansion.machines() };
        let reduced = match (routes.linear(), minimal) {
            (Some(normalized), true) => machines.minimal(normalized, control)?,
            (Some(normalized), false) => machines.reduce(normalized, control)?,
            (None, true) => return Err(ReduceError::NotLinear(kernel)),
            // Every parameter is known by now, so the fit reads no data.
            (None, false) => machines
                .reduce_under(routes.on_vectors.fit(expansion.support(), control)?, control)?,
        };
        Ok(ReducedPredictor {
            reduced,
            readout: self.readout().clone(),
            field: field.name.clone(),
            kernel,
            on_graphs: steps.is_some(),
        })
    }
}

fn steps(graphs: &Graphs) -> Result<Structures, KernelError> {
    Ok(graphs.to_steps()?.into())
}

impl ReducedPredictor {
    /// A prediction per item. Where `data` has several fields, that of the training data is used.
    pub fn predict(&self, data: &Dataset, control: &Control) -> Result<Predictions, ReduceError> {
        Ok(self.readout.decide(&self.scores(data, control)?))
    }

    /// Every machine's score, item after item.
    pub fn scores(&self, data: &Dataset, control: &Control) -> Result<Vec<f64>, ReduceError> {
        let field = pick_field(data, (data.fields().len() > 1).then_some(&self.field))?;
        Ok(match (&field.structures, self.on_graphs) {
            (Structures::Graphs(graphs), true) => self.reduced.scores(&steps(graphs)?, control)?,
            (other, true) => {
                return Err(
                    KernelError::Incomparable { rows: other.kind(), columns: self.kind() }.into()
                );
            }
            (items, false) => self.reduced.scores(items, control)?,
        })
    }

    /// What the model takes, as a plural noun for messages.
    pub fn kind(&self) -> String {
        if self.on_graphs { "graphs".to_owned() } else { self.system().kind() }
    }

    /// The system, with its matrices A and B.
    pub fn system(&self) -> &Autoencoder {
        self.reduced.system()
    }

    /// The step from scores to predictions.
    pub fn readout(&self) -> &Readout {
        &self.readout
    }

    /// The kernel of the model that was reduced.
    pub fn kernel(&self) -> &str {
        &self.kernel
    }
}
