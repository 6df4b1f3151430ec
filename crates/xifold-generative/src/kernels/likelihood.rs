use std::sync::Arc;

use xifold_kernels::{Batch, Index, Kernel, KernelError};

use super::{Result, at_least_one};
use crate::Model;

/// Σ P(x) P(y) over models of any kind: two items are alike if the same models find both probable.
///
/// True values underflow on all but small items; under `normalize` they do not. Each item is scored
/// once by each model.
#[derive(Debug, Clone)]
pub struct Likelihood(Vec<Arc<Model>>);

impl Likelihood {
    /// Needs one model or more.
    pub fn new(models: impl IntoIterator<Item = Arc<Model>>) -> Result<Self> {
        at_least_one(models).map(Self)
    }
}

impl Kernel for Likelihood {
    fn index(&self, batch: &Batch) -> Result<Arc<dyn Index>> {
        let (data, mut logs) = (batch.structures()?, Vec::new());
        for model in &self.0 {
            logs.push(model.log_likelihoods(data, batch.control())?);
        }
        if logs.iter().flatten().any(|log| log.is_nan()) {
            return Err(KernelError::NotFinite);
        }
        let mut index = Scaled { models: logs.len(), values: Vec::new(), scales: Vec::new() };
        for item in 0..data.len() {
            let largest = logs.iter().map(|logs| logs[item]).fold(f64::NEG_INFINITY, f64::max);
            let scale = if largest.is_finite() { largest } else { 0.0 };
            index.values.extend(logs.iter().map(|logs| (logs[item] - scale).exp()));
            index.scales.push(scale);
        }
        Ok(Arc::new(index))
    }
}

/// Each item's likelihoods over its largest.
struct Scaled {
    models: usize,
    values: Vec<f64>,
    scales: Vec<f64>,
}

impl Scaled {
    fn value(&self, x: usize, y: usize) -> f64 {
        let row = |item: usize| &self.values[item * self.models..][..self.models];
        row(x).iter().zip(row(y)).map(|(a, b)| a * b).sum()
    }
}

impl Index for Scaled {
    fn fill(&self, rows: &[usize], width: usize, out: &mut [f64]) {
        for (&row, out) in rows.iter().zip(out.chunks_mut(width)) {
            out.iter_mut().enumerate().for_each(|(column, it)| *it = self.value(row, column));
        }
    }

    fn own(&self, item: usize) -> f64 {
        self.value(item, item)
    }

    fn log_scale(&self, item: usize) -> f64 {
        self.scales[item]
    }
}
