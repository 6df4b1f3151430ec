mod combine;
mod dense;
pub(crate) mod key;
mod sites;
mod sparse;
mod tally;
mod tiles;

use std::fmt;
use std::sync::Arc;

use rayon::prelude::*;

use xifold_core::Bytes;

pub(crate) use tiles::{EXACT_IN_F32, Tiles, Value};

use crate::lists::Lists;
use crate::{Batch, Index, KernelError, Result};

/// Items mapped by one task.
const CHUNK: usize = 64;
/// The characters of a [short name](Features::short_name).
pub(crate) const LONGEST_NAME: usize = 300;

/// A sparse vector per item. Each feature can name itself.
///
/// Features are numbered within one [`Batch`]; across batches they match by their [`keys`](Self::keys).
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
    keys: Arc<dyn Fn(u32) -> u64 + Send + Sync>,
    spread: Option<sites::Spread>,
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
        batch.reserve_row(1.0)?;
        let stage = control.stage("features", items);
        let map_chunk = |(tally, row): &mut (tally::Tally, Vec<_>), &first: &usize| {
            let mut rows = Lists::default();
            for item in first..items.min(first + CHUNK) {
                map(item, row);
                tally.merge(row);
                rows.reserve(
                    0,
                    if item == first { CHUNK.min(items - first) * row.len().min(4096) } else { 0 },
                );
                rows.push(row.drain(..));
            }
            stage.advance(rows.len()).map(|()| rows)
        };
        let scratch = || (tally::Tally::new(width), Vec::new());
        let mut all = Self::empty(width);
        let firsts: Vec<_> = (0..items).step_by(CHUNK).collect();
        for wave in firsts.chunks(4 * rayon::current_num_threads()) {
            let chunks: Result<Vec<_>, _> = wave.par_iter().map_init(scratch, map_chunk).collect();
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
        let (names, keys) = (Arc::new(|at: u32| (at + 1).to_string()), Arc::new(u64::from));
        let (features, values) = (Lists::default(), Vec::new());
        Self { width, features, values, weights: None, names, keys, spread: None }
    }

    /// Names the features, which otherwise go by their position from 1. It is called on demand. A
    /// feature must have the same name in every batch, and no other's.
    #[must_use]
    pub fn with_names(self, name: impl Fn(u32) -> String + Send + Sync + 'static) -> Self {
        self.described(name, |name| name, |name| key::of_text(&name))
    }

    /// Names and keys, both from what `look_up` knows of a feature.
    pub(crate) fn described<T>(
        self,
        look_up: impl Fn(u32) -> T + Send + Sync + 'static,
        name: impl Fn(T) -> String + Send + Sync + 'static,
        key: impl Fn(T) -> u64 + Send + Sync + 'static,
    ) -> Self {
        let look_up = Arc::new(look_up);
        let again = Arc::clone(&look_up);
        let keys = Arc::new(move |at| key(again(at)));
        Self { names: Arc::new(move |at| name(look_up(at))), keys, ..self }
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
        let factor = |at: u32| self.weights.as_ref().map_or(1.0, |all| all[at as usize].sqrt());
        self.unweighted(item).map(move |(at, value)| (at, value * factor(at)))
    }

    /// What `feature` stands for, as people write it. In a very long name, `…` stands for the rest.
    pub fn name(&self, feature: u32) -> String {
        (self.names)(feature)
    }

    /// Its [`name`](Self::name) or, if that has over 300 characters, their start with `…#` and its number.
    pub fn short_name(&self, feature: u32) -> String {
        let name = self.name(feature);
        match name.char_indices().nth(LONGEST_NAME) {
            Some((end, _)) => format!("{}…#{}", &name[..end], feature + 1),
            None => name,
        }
    }

    /// A 64-bit fingerprint of each feature, which is the same in every batch and release.
    pub fn keys(&self) -> Vec<u64> {
        (0..self.width as u32).map(&*self.keys).collect()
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

    /// The Euclidean length of a row, even where its square is beyond `f64`.
    pub(crate) fn length(&self, item: usize) -> f64 {
        let square: f64 = self.unweighted(item).map(|(at, it)| self.weight(at) * it * it).sum();
        if (1e-280..1e280).contains(&square) {
            return square.sqrt();
        }
        let largest = self.row(item).map(|it| it.1.abs()).fold(f64::MIN_POSITIVE, f64::max);
        largest * self.row(item).map(|it| (it.1 / largest).powi(2)).sum::<f64>().sqrt()
    }

    /// Scales each row that is not zero to length 1.
    pub(crate) fn normalized(mut self) -> Self {
        for item in 0..self.items() {
            let length = Some(self.length(item)).filter(|&it| it > 0.0).unwrap_or(f64::INFINITY);
            self.values[self.features.range(item)].iter_mut().for_each(|value| *value /= length);
        }
        self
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
