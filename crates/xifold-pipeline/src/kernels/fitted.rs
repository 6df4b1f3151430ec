use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use xifold_autoencoder::Autoencoder;
use xifold_core::Control;
use xifold_generative::Map;
use xifold_kernels::{
    Batch, Decomposition, Features, Gram, Index, Kernel, KernelError, KernelExt, LabelCounts,
};
use xifold_structures::Dataset;

use super::expression::Expression;
use super::generative::{Learned, Models, models};
use super::info::{Build, KernelInfo, Learn};
use super::standardize::Scaling;
use super::value::Value;

type Result<T> = std::result::Result<T, KernelError>;

/// A model that a kernel has learned.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum State {
    Autoencoder(Arc<Autoencoder>),
    Scaling(Scaling),
    Models(Learned<Models>),
    Map(Learned<Arc<Map>>),
}

/// A [`Kernel`] made from an [`Expression`]. It holds no items.
///
/// It is stored as its expression, with all learned parameters written out, and any learned models.
///
/// ```
/// use xifold_core::Control;
/// use xifold_kernels::Gram;
/// use xifold_pipeline::Expression;
/// use xifold_structures::{Dataset, Sequences};
///
/// let (data, control) = (Dataset::single(Sequences::from_strings(["GAT", "TAG"])?), Control::default());
/// let kernel = "mismatch(k=2)".parse::<Expression>()?.fit(&data, &control)?;
/// assert_eq!(kernel.expression().to_string(), "mismatch(k=2,m=1,alphabet=AGT,revcomp=false)");
/// assert_eq!(Gram::new(&kernel, &data, &control)?.diagonal()?, [14.0, 14.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct FittedKernel {
    expression: Expression,
    /// In the order that their kernels end in the expression.
    states: Vec<State>,
    kernel: Arc<dyn Kernel>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    expression: String,
    states: Vec<State>,
}

impl From<FittedKernel> for Stored {
    fn from(fitted: FittedKernel) -> Self {
        Self { expression: fitted.expression.to_string(), states: fitted.states }
    }
}

impl TryFrom<Stored> for FittedKernel {
    type Error = Box<dyn std::error::Error + Send + Sync>;

    fn try_from(Stored { expression, states }: Stored) -> std::result::Result<Self, Self::Error> {
        let (expression, mut used) = (expression.parse()?, 0);
        let kernel = rebuild(&expression, &states, &mut used)?;
        if used < states.len() {
            return Err(mismatched().into());
        }
        Ok(Self { expression, states, kernel })
    }
}

pub(super) fn mismatched() -> KernelError {
    KernelError::Other("the stored kernel does not match what it has learned".into())
}

/// `used` counts the `states` that earlier kernels have taken.
fn rebuild(expression: &Expression, states: &[State], used: &mut usize) -> Result<Arc<dyn Kernel>> {
    let mut arguments = Arguments::of(expression)?;
    for inner in &expression.kernels {
        arguments.kernels.push(rebuild(inner, states, used)?);
    }
    match expression.info.learn {
        Some(Learn::State(_)) => *used += 1,
        _ if expression.learns() => return Err(mismatched()),
        _ => {}
    }
    arguments.build(states.get(..*used).ok_or_else(mismatched)?)
}

impl Expression {
    /// Learns what was left open from `data` and its targets. Fails if the expression has lists.
    pub fn fit(&self, data: &Dataset, control: &Control) -> Result<FittedKernel> {
        let (mut expression, mut states) = (self.clone(), Vec::new());
        let kernel = expression.resolve(data, &mut states, control)?;
        Ok(FittedKernel { expression, states, kernel })
    }

    fn resolve(
        &mut self,
        data: &Dataset,
        states: &mut Vec<State>,
        control: &Control,
    ) -> Result<Arc<dyn Kernel>> {
        let mut arguments = Arguments::of(self)?;
        let inner_data = match self.info.inner_data.filter(|_| self.is_learned()) {
            Some(inner_data) => Cow::Owned(inner_data(&arguments, data, control)?),
            None => Cow::Borrowed(data),
        };
        for inner in &mut self.kernels {
            arguments.kernels.push(inner.resolve(&inner_data, states, control)?);
        }
        match self.info.learn.filter(|_| self.learns()) {
            Some(Learn::Parameter(name, learn)) => {
                arguments.set(name, learn(&arguments, data, control)?)
            }
            Some(Learn::FromValues(name, learn)) => {
                let sample = data.select(&Gram::median_sample(data.len()))?;
                arguments
                    .set(name, learn(&Gram::new(&arguments.inner(), &sample, control)?, control)?);
            }
            Some(Learn::State(learn)) => states.push(learn(&arguments, data, control)?),
            None => {}
        }
        self.values = arguments.values.iter().map(|value| vec![value.clone()]).collect();
        arguments.build(states)
    }
}

impl FittedKernel {
    /// Whether the solver of every learned model reached its tolerance.
    pub fn converged(&self) -> bool {
        self.states.iter().all(|state| match state {
            State::Autoencoder(model) => model.converged(),
            State::Scaling(_) => true,
            State::Models(learned) => learned.converged,
            State::Map(learned) => learned.converged,
        })
    }

    /// The expression with every learned parameter written out.
    pub fn expression(&self) -> &Expression {
        &self.expression
    }
}

impl Kernel for FittedKernel {
    fn features(&self, batch: &Batch) -> Result<Features> {
        self.kernel.features(batch)
    }

    fn index(&self, batch: &Batch) -> Result<Arc<dyn Index>> {
        self.kernel.index(batch)
    }

    fn decompose(&self, batch: &Batch) -> Result<Decomposition> {
        self.kernel.decompose(batch)
    }
}

impl PartialEq for FittedKernel {
    fn eq(&self, other: &Self) -> bool {
        (&self.expression, &self.states) == (&other.expression, &other.states)
    }
}

impl fmt::Debug for FittedKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("FittedKernel").field(&self.expression).finish()
    }
}

/// One value for each parameter of a kernel, and its inner kernels.
///
/// A value that is yet to be learned reads as a harmless one, so that the others can be checked.
pub(super) struct Arguments {
    pub(super) info: &'static KernelInfo,
    pub(super) values: Vec<Value>,
    pub(super) kernels: Vec<Arc<dyn Kernel>>,
}

impl Arguments {
    /// Without the inner kernels.
    pub(super) fn of(expression: &Expression) -> Result<Self> {
        let info = expression.info;
        if let Some(at) = expression.values.iter().position(|values| values.len() > 1) {
            let (name, allowed) =
                (info.parameters[at].name, "one value outside a search".to_owned());
            return Err(KernelError::Parameter { name, allowed, value: "a list".to_owned() });
        }
        Ok(Self { info, values: expression.values.concat(), kernels: Vec::new() })
    }

    pub(super) fn check(&self) -> Result<()> {
        match self.info.build {
            Build::State(check, _) | Build::Models(check) | Build::OverModels(check, _) => {
                check(self)
            }
            _ => self.build(&[]).map(drop),
        }
    }

    /// `states` are all that were learned up to the end of this kernel.
    fn build(&self, states: &[State]) -> Result<Arc<dyn Kernel>> {
        match self.info.build {
            Build::Kernel(build) => build(self),
            Build::Transform(transform) => Ok(self.inner().transform(transform(self)?).shared()),
            Build::State(_, build) => build(self, states.last().ok_or_else(mismatched)?),
            // This only holds the place: the kernel around it reads the state.
            Build::Models(_) => Ok(LabelCounts.shared()),
            Build::OverModels(_, build) => {
                build(self, models(&states[states.len() - self.kernels.len()..])?)
            }
        }
    }

    pub(super) fn inner(&self) -> Arc<dyn Kernel> {
        Arc::clone(&self.kernels[0])
    }

    pub(super) fn get(&self, name: &str) -> &Value {
        &self.values[self.info.position(name)]
    }

    pub(super) fn set(&mut self, name: &str, value: Value) {
        self.values[self.info.position(name)] = value;
    }

    pub(super) fn count(&self, name: &str) -> usize {
        if let Value::Count(count) = self.get(name) { *count } else { 1 }
    }

    pub(super) fn number(&self, name: &str) -> f64 {
        if let Value::Number(number) = self.get(name) { *number } else { 1.0 }
    }

    pub(super) fn flag(&self, name: &str) -> bool {
        *self.get(name) == Value::Flag(true)
    }

    pub(super) fn word(&self, name: &str) -> &str {
        if let Value::Word(word) = self.get(name) { word } else { "" }
    }

    pub(super) fn symbols(&self, name: &str) -> &[String] {
        if let Value::Symbols(symbols) = self.get(name) { symbols } else { &[] }
    }
}
