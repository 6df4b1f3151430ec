//! A kernel on vectors whose channels are first brought to one scale.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use xifold_core::Control;
use xifold_kernels::{Batch, Features, Index, Kernel, KernelError, KernelExt};
use xifold_learn::metrics::spread;
use xifold_structures::{Dataset, DenseLabels, Labels, Structures};

use super::fitted::{Arguments, State, mismatched};

type Result<T> = std::result::Result<T, KernelError>;

/// Each channel's mean, and the inverse of its standard deviation or 0 if it is constant.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Scaling(Vec<(f64, f64)>);

fn dense(structures: &Structures) -> Result<&DenseLabels> {
    let Labels::Dense(labels) = structures.labels() else {
        let (needs, found) = ("dense vectors as labels", structures.kind());
        return Err(KernelError::WrongData { kernel: "standardize", needs, found });
    };
    Ok(labels)
}

impl Scaling {
    fn of(structures: &Structures) -> Result<Self> {
        let labels = dense(structures)?;
        let channel = |at: usize| {
            let values: Vec<_> =
                labels.values().chunks(labels.width()).map(|row| row[at]).collect();
            let mean = values.iter().map(|value| value / values.len() as f64).sum();
            (mean, Some(spread(&values).recip()).filter(|it| it.is_finite()).unwrap_or(0.0))
        };
        Ok(Self((0..labels.width()).map(channel).collect()))
    }

    fn apply(&self, structures: &Structures) -> Result<Structures> {
        let labels = dense(structures)?;
        if labels.width() != self.0.len() {
            let describe = |width: usize| format!("vectors of width {width}");
            let (rows, columns) = (describe(labels.width()), describe(self.0.len()));
            return Err(KernelError::Incomparable { rows, columns });
        }
        let channels = labels.values().iter().zip(self.0.iter().cycle());
        let values = channels.map(|(value, (mean, factor))| (value - mean) * factor).collect();
        Ok(structures.with_labels(DenseLabels::new(labels.width(), values)?)?)
    }
}

pub(super) fn learn(_: &Arguments, data: &Dataset, control: &Control) -> Result<State> {
    Scaling::of(Batch::new(data, control).structures()?).map(State::Scaling)
}

/// The data that the inner kernel learns from.
pub(super) fn apply(_: &Arguments, data: &Dataset, control: &Control) -> Result<Dataset> {
    let batch = Batch::new(data, control);
    let scaled = Dataset::single(Scaling::of(batch.structures()?)?.apply(batch.structures()?)?);
    Ok(match data.targets() {
        Some(targets) => scaled.with_targets(targets.to_vec())?,
        None => scaled,
    })
}

pub(super) fn build(arguments: &Arguments, state: &State) -> Result<Arc<dyn Kernel>> {
    let State::Scaling(scaling) = state else { return Err(mismatched()) };
    Ok(Standardized { scaling: scaling.clone(), inner: arguments.inner() }.shared())
}

struct Standardized {
    scaling: Scaling,
    inner: Arc<dyn Kernel>,
}

impl Standardized {
    fn scaled(&self, batch: &Batch) -> Result<Batch> {
        Ok(batch.derive(self.scaling.apply(batch.structures()?)?, batch.columns()))
    }
}

impl Kernel for Standardized {
    fn features(&self, batch: &Batch) -> Result<Features> {
        self.inner.features(&self.scaled(batch)?)
    }

    fn index(&self, batch: &Batch) -> Result<Arc<dyn Index>> {
        self.inner.index(&self.scaled(batch)?)
    }
}
