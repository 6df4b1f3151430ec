//! The dot product of an autoencoder's states as a kernel.

use std::sync::Arc;

use xifold_autoencoder::{Autoencoder, AutoencoderError, Dimension, Pool, Settings};
use xifold_core::Control;
use xifold_kernels::{Batch, Features, Kernel, KernelError, KernelExt};
use xifold_structures::Dataset;

use super::fitted::{Arguments, State, mismatched};

pub(super) fn check(arguments: &Arguments) -> Result<(), KernelError> {
    match arguments.count("p") {
        0 => Err(KernelError::Parameter {
            name: "p",
            allowed: "at least 1".into(),
            value: "0".into(),
        }),
        _ => Ok(()),
    }
}

pub(super) fn learn(
    arguments: &Arguments,
    data: &Dataset,
    control: &Control,
) -> Result<State, KernelError> {
    let settings = Settings::new(Dimension::Fixed(arguments.count("p")));
    let model = settings.fit(Batch::new(data, control).structures()?, control).map_err(convert)?;
    Ok(State::Autoencoder(Arc::new(model)))
}

pub(super) fn build(arguments: &Arguments, state: &State) -> Result<Arc<dyn Kernel>, KernelError> {
    let State::Autoencoder(model) = state else { return Err(mismatched()) };
    let pool = if arguments.word("pool") == "mean" { Pool::Mean } else { Pool::Root };
    Ok(StateKernel { model: Arc::clone(model), pool }.shared())
}

struct StateKernel {
    model: Arc<Autoencoder>,
    pool: Pool,
}

impl Kernel for StateKernel {
    fn features(&self, batch: &Batch) -> Result<Features, KernelError> {
        let states =
            self.model.encode(batch.structures()?, self.pool, batch.control()).map_err(convert)?;
        let features = Features::collect(batch, states.dimension(), |item, row| {
            row.extend((0..).zip(states.row(item).iter().copied()));
        })?;
        Ok(features.with_names(|at| format!("state{}", at + 1)))
    }
}

fn convert(error: AutoencoderError) -> KernelError {
    match error {
        AutoencoderError::Stopped(stop) => stop.into(),
        other => KernelError::Other(other.into()),
    }
}
