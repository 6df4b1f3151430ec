mod dense;
mod sparse;
mod tiles;

use std::fmt;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use xifold_core::Bytes;

pub(crate) use tiles::{EXACT_IN_F32, Tiles, Value};

use crate::lists::Lists;
use crate::{Batch, Index, KernelError, Result};

/// Items mapped by one task.
const CHUNK: usize = 64;

/// A sparse vector per item. Each feature can name itself.
///
/// Features are numbered within one [`Batch`]; across batches they match by name.
///
/// ```
/// use xifold_core::Control;
/// use xifold_kernels::{Batch, Kernel, Spectrum};
/// use xifold_structures::{Sequences, Structures};
///
/// let words = Structures::from(Sequences::from_strings(["banana"])?);
/// let features = Spectrum::new(2)?.features(&Batch::new(&words, &Control::default()))?;
/// let named: Vec<_> = features.row(0).map(|(at, count)| (features.name(at), count)).collect();
/// assert_eq!(named, [("ba".into(), 1.0), ("an".into(), 2.0), ("na".into(), 2.0)]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Features {
    width: usize,
    features: Lists<u32>,
    values: Vec<f64>,
    /// The square of a factor on each feature. Keeping it apart leaves counts whole, and so exact.
    weights: Option<Vec<f64>>,
    names: Arc<dyn Fn(u32) -> String + Send + Sync>,
}

impl Features {
    /// Calls `map` on every item of `batch`, in parallel, to push `(feature, value)` pairs in any
    /// order. Repeated features add up. Panics if a feature is not below `width`.
    pub fn collect(
        batch: &Batch,
        width: usize,
        map: impl Fn(usize, &mut Vec<(u32, f64)>) + Sync,
    ) -> Result<Self> {
        let (items, control) = (batch.items(), batch.control());
        let stage = control.stage("features", items);
        let map_chunk = |first: usize| {
            let (mut rows, mut row) = (Lists::default(), Vec::new());
            for item in first..items.min(first + CHUNK) {
                row.clear();
                map(item, &mut row);
                row.sort_unstable_by_key(|entry| entry.0);
                assert!(row.last().is_none_or(|last| (last.0 as usize) < width), "unknown feature");
                let add =
                    |same: &[(u32, f64)]| (same[0].0, same.iter().map(|it| it.1).sum::<f64>());
                rows.push(row.chunk_by(|a, b| a.0 == b.0).map(add).filter(|it| it.1 != 0.0));
            }
            stage.advance(rows.len()).map(|()| rows)
        };
        let mut all = Self::empty(width);
        let firsts: Vec<_> = (0..items).step_by(CHUNK).collect();
        for wave in firsts.chunks(4 * rayon::current_num_threads()) {
            let chunks: Result<Vec<_>, _> = wave.par_iter().map(|&at| map_chunk(at)).collect();
            for row in chunks?.iter().flat_map(Lists::iter) {
                all.features.push(row.iter().map(|entry| entry.0));
                all.values.extend(row.iter().map(|entry| entry.1));
            }
            // An index holds the entries a second time, by feature.
            control.reserve("the feature matrix", Bytes::of::<[u8; 24]>(all.entries() as f64))?;
        }
        all.values.iter().all(|it| it.is_finite()).then_some(all).ok_or(KernelError::NotFinite)
    }

    fn empty(width: usize) -> Self {
        let names = Arc::new(|feature: u32| (feature + 1).to_string());
        Self { width, features: Lists::default(), values: Vec::new(), weights: None, names }
    }

    /// Names the features, which otherwise go by their position from 1. It is called on demand.
    #[must_use]
    pub fn with_names(self, name: impl Fn(u32) -> String + Send + Sync + 'static) -> Self {
        Self { names: Arc::new(name), ..self }
    }

    /// The number of items.
    pub fn items(&self) -> usize {
        self.features.len()
    }

    /// The number of features.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of values stored.
    pub fn entries(&self) -> usize {
        self.values.len()
    }

    /// The features of `item`, ascending, with their values.
    pub fn row(&self, item: usize) -> impl Iterator<Item = (u32, f64)> + Clone + '_ {
        self.unweighted(item).map(|(at, value)| (at, value * self.weight(at).sqrt()))
    }

    /// What `feature` stands for, as people write it.
    pub fn name(&self, feature: u32) -> String {
        (self.names)(feature)
    }

    /// An index of dot products. `batch` is the one that the features came from.
    pub fn into_index(self, batch: &Batch) -> Arc<dyn Index> {
        let full = 2.0 * self.entries() as f64 > self.items() as f64 * self.width as f64;
        if full && !self.is_exact_in_f32() {
            return Arc::new(dense::Dense::new(&self));
        }
        sparse::index::<false>(self, batch)
    }

    /// An index of the sums of minima.
    pub(crate) fn into_intersections(mut self, batch: &Batch) -> Result<Arc<dyn Index>> {
        if self.values.iter().any(|&value| value < 0.0) {
            return Err(KernelError::NegativeFeatures);
        }
        if let Some(weights) = self.weights.take() {
            let entries = self.values.iter_mut().zip(&self.features.values);
            entries.for_each(|(value, &at)| *value *= weights[at as usize].sqrt());
        }
        Ok(sparse::index::<true>(self, batch))
    }

    /// Multiplies each feature's term in the dot product by its weight.
    pub(crate) fn weighted(mut self, weight: impl Fn(u32) -> f64) -> Self {
        self.weights =
            Some((0..self.width as u32).map(|at| self.weight(at) * weight(at)).collect());
        self
    }

    /// Scales each row that is not zero to length 1.
    pub(crate) fn normalized(mut self) -> Self {
        for item in 0..self.items() {
            let largest = self.row(item).map(|it| it.1.abs()).fold(f64::MIN_POSITIVE, f64::max);
            let length = self.row(item).map(|it| (it.1 / largest).powi(2)).sum::<f64>().sqrt();
            let values = self.values[self.features.range(item)].iter_mut();
            values.for_each(|value| {
                *value = if length > 0.0 { *value / largest / length } else { 0.0 }
            });
        }
        self
    }

    /// The features of each of `parts`, one after another. `name` gets the part and its own name.
    pub(crate) fn side_by_side(
        batch: &Batch,
        parts: &[Self],
        name: fn(usize, String) -> String,
    ) -> Result<Self> {
        let mut starts = vec![0];
        parts.iter().for_each(|part| starts.push(starts[starts.len() - 1] + part.width));
        let mut all = Self::collect(batch, starts[parts.len()], |item, row| {
            for (part, &start) in parts.iter().zip(&starts) {
                row.extend(part.unweighted(item).map(|(at, value)| (start as u32 + at, value)));
            }
        })?;
        let weights =
            parts.iter().flat_map(|part| (0..part.width as u32).map(|at| part.weight(at)));
        all.weights = Some(weights.collect());
        let names: Vec<_> = parts.iter().map(|part| Arc::clone(&part.names)).collect();
        Ok(all.with_names(move |at| {
            let part = starts.partition_point(|&start| start <= at as usize) - 1;
            name(part, names[part](at - starts[part] as u32))
        }))
    }

    /// For each item of `batch`, the weighted sum of the rows that `parts` lists for it.
    pub(crate) fn summed(&self, batch: &Batch, parts: &Self) -> Result<Self> {
        let sums = Self::collect(batch, self.width, |item, row| {
            for (part, times) in parts.row(item) {
                row.extend(self.unweighted(part as usize).map(|(at, value)| (at, value * times)));
            }
        })?;
        Ok(Self { weights: self.weights.clone(), names: Arc::clone(&self.names), ..sums })
    }

    /// Drops the features that no item has.
    pub(crate) fn compacted(mut self) -> Self {
        let mut places: FxHashMap<_, _> = self.features.values.iter().map(|&at| (at, 0)).collect();
        let mut used: Vec<_> = places.keys().copied().collect();
        used.sort_unstable();
        places.extend(used.iter().copied().zip(0..));
        self.features.values.iter_mut().for_each(|at| *at = places[at]);
        let weights = self.weights.map(|all| used.iter().map(|&at| all[at as usize]).collect());
        let (width, names) = (used.len(), self.names);
        Self { width, weights, names: Arc::new(move |at| names(used[at as usize])), ..self }
    }

    #[inline]
    pub(crate) fn unweighted(&self, item: usize) -> impl Iterator<Item = (u32, f64)> + Clone + '_ {
        let values = &self.values[self.features.range(item)];
        self.features.get(item).iter().copied().zip(values.iter().copied())
    }

    #[inline]
    fn weight(&self, feature: u32) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[feature as usize])
    }

    /// Whether every partial sum of every dot product is a whole number that `f32` holds.
    fn is_exact_in_f32(&self) -> bool {
        let whole = |value: &f64| f64::from(*value as i32) == *value;
        let square = |(at, value): (u32, f64)| self.weight(at).abs() * value * value;
        self.values.iter().chain(self.weights.iter().flatten()).all(whole)
            && (0..self.items())
                .all(|it| self.unweighted(it).map(square).sum::<f64>() < EXACT_IN_F32)
    }
}

impl fmt::Debug for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shape = (self.items(), self.width);
        f.debug_struct("Features").field("shape", &shape).finish_non_exhaustive()
    }
}
