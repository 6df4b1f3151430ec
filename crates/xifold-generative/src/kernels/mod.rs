//! Kernels defined by fitted models.

mod fisher;
mod hidden_states;
mod joint;
mod likelihood;
mod mask;

pub use fisher::Fisher;
pub use hidden_states::{Counting, HiddenStates};
pub use joint::Joint;
pub use likelihood::Likelihood;
pub use mask::ActivationMask;

use std::sync::Arc;

use xifold_kernels::{Batch, Features, KernelError};
use xifold_structures::StructureError;

use crate::Model;
use crate::error::require;
use crate::pass::Engine;

type Result<T> = std::result::Result<T, KernelError>;

fn at_least_one(models: impl IntoIterator<Item = Arc<Model>>) -> Result<Vec<Arc<Model>>> {
    let models: Vec<_> = models.into_iter().collect();
    require(!models.is_empty(), "models", "one model or more", "none")?;
    Ok(models)
}

fn engines<'a>(models: &'a [Arc<Model>], batch: &'a Batch) -> Result<Vec<Engine<'a>>> {
    let data = batch.structures()?;
    models.iter().map(|model| Ok(model.engine(data, batch.control())?)).collect()
}

/// The features of each model, one after another.
struct Blocks {
    /// The first feature of each model, and the number of all.
    starts: Vec<u32>,
}

impl Blocks {
    fn new(widths: impl Iterator<Item = usize>) -> Result<Self> {
        let (mut starts, mut total) = (vec![0], 0);
        for width in widths {
            total += width;
            starts.push(u32::try_from(total).map_err(|_| StructureError::TooLarge)?);
        }
        Ok(Self { starts })
    }

    fn width(&self) -> usize {
        self.starts[self.starts.len() - 1] as usize
    }

    /// Names each feature `model3:` and what `name` calls it within its model.
    fn named(
        self,
        features: Features,
        models: &[Arc<Model>],
        name: fn(&Model, usize) -> String,
    ) -> Features {
        let models = models.to_vec();
        features.with_names(move |feature| {
            let at = self.starts.partition_point(|&start| start <= feature) - 1;
            format!("model{}:{}", at + 1, name(&models[at], (feature - self.starts[at]) as usize))
        })
    }
}
