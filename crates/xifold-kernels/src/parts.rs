//! A kernel summed over all pairs of the parts of two items.

use std::sync::Arc;

use xifold_core::Bytes;

use crate::kernel::per_item;
use crate::{Batch, Features, Index, Kernel, KernelError, Result};

/// Parts whose rows are computed together.
const BLOCK: usize = 32;

/// The items of a batch as bags of smaller structures.
pub(crate) struct Parts {
    /// Those of the columns come first.
    pub(crate) distinct: Batch,
    /// How often each item has each.
    pub(crate) counts: Features,
}

impl Parts {
    pub(crate) fn features(&self, kernel: &dyn Kernel, batch: &Batch) -> Result<Features> {
        kernel.features(&self.distinct)?.summed(batch, &self.counts)
    }

    pub(crate) fn index(self, kernel: &dyn Kernel, batch: &Batch) -> Result<Arc<dyn Index>> {
        let Self { distinct, counts } = self;
        let small = distinct.clone().with_memory(Bytes(4 * batch.room() as u64));
        if let Some(features) = KernelError::unless_unlisted(kernel.features(&small))? {
            return Ok(features.summed(batch, &counts)?.into_index(batch));
        }
        let inner = kernel.index(&distinct)?;
        let structures = distinct.structures()?;
        let summarise = |item| {
            let (own, counts): (Vec<_>, Vec<_>) =
                counts.row(item).map(|it| (it.0 as usize, it.1)).unzip();
            let scale =
                own.iter().map(|&part| inner.log_scale(part)).reduce(f64::max).unwrap_or(0.0);
            let weigh = |index: &dyn Index, part, count: f64| {
                (part, count * (index.log_scale(part) - scale).exp())
            };
            let index = kernel.index(&distinct.derive(structures.select(&own)?, own.len()))?;
            let local: Vec<_> = (0..own.len()).map(|at| weigh(&*index, at, counts[at])).collect();
            let total = dot(&local, &weighted_rows(&*index, &local, own.len()));
            let parts = own.iter().zip(counts).map(|(&part, count)| weigh(&*inner, part, count));
            Ok(Whole { parts: parts.collect(), own: total, log_scale: scale })
        };
        let wholes = per_item(batch.items(), summarise).into_iter().collect::<Result<_>>()?;
        Ok(Arc::new(Wholes { inner, wholes }))
    }
}

/// An item as a weighted sum of parts, which ascend.
struct Whole {
    parts: Vec<(usize, f64)>,
    own: f64,
    log_scale: f64,
}

struct Wholes {
    inner: Arc<dyn Index>,
    wholes: Vec<Whole>,
}

fn weighted_rows(index: &dyn Index, parts: &[(usize, f64)], width: usize) -> Vec<f64> {
    let mut sums = vec![0.0; width];
    for parts in parts.chunks(BLOCK).filter(|_| width > 0) {
        let rows: Vec<_> = parts.iter().map(|part| part.0).collect();
        let mut values = vec![0.0; rows.len() * width];
        index.fill(&rows, width, &mut values);
        for (part, values) in parts.iter().zip(values.chunks(width)) {
            sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += part.1 * value);
        }
    }
    sums
}

fn dot(parts: &[(usize, f64)], values: &[f64]) -> f64 {
    parts.iter().fold(0.0, |sum, &(part, weight)| sum + weight * values[part])
}

impl Index for Wholes {
    fn fill(&self, rows: &[usize], width: usize, out: &mut [f64]) {
        let columns = &self.wholes[..width];
        let last = columns.iter().filter_map(|whole| Some(whole.parts.last()?.0)).max();
        for (&row, out) in rows.iter().zip(out.chunks_mut(width)) {
            let sums =
                weighted_rows(&*self.inner, &self.wholes[row].parts, last.map_or(0, |it| it + 1));
            out.iter_mut()
                .zip(columns)
                .for_each(|(value, whole)| *value = dot(&whole.parts, &sums));
        }
    }

    fn own(&self, item: usize) -> f64 {
        self.wholes[item].own
    }

    fn log_scale(&self, item: usize) -> f64 {
        self.wholes[item].log_scale
    }
}
