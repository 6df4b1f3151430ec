//! Chooses the chunk length of the partitioned convolution.

use std::ops::Range;

use rustc_hash::FxHashSet;
use xifold_core::Bytes;
use xifold_svd::{BLOCK, Costs};

use super::Toeplitz;

/// Work per product term and frequency, and per point of an FFT with its transposition.
const TERM_WORK: f64 = 11.0;
const POINT_WORK: f64 = 180.0;

/// A chunk length, and what products cost with it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Partition {
    pub(super) length: usize,
    pub(crate) costs: Costs,
}

impl Partition {
    /// Long chunks waste work on padding, and short ones multiply the terms.
    pub(crate) fn cheapest(toeplitz: &Toeplitz<'_>) -> Self {
        let longest = toeplitz.depth.next_power_of_two().clamp(8, 1 << 16);
        let lengths = (3..=longest.ilog2()).map(|power| 1 << power);
        let partitions = lengths.map(|length| Self::with_length(toeplitz, length));
        partitions.min_by(|a, b| a.costs.product.total_cmp(&b.costs.product)).expect("8 is tried")
    }

    fn with_length(toeplitz: &Toeplitz<'_>, length: usize) -> Self {
        let parts = toeplitz.depth.div_ceil(length) as f64;
        let (mut chunks, mut pairs) = (0.0, 0.0);
        for steps in toeplitz.sequences.ranges() {
            let own = steps.len().div_ceil(length) as f64;
            let reach = own.min(parts);
            chunks += own;
            pairs += reach * (reach + 1.0) / 2.0 + (own - reach) * reach;
        }
        let filters = toeplitz.features().map(|it| toeplitz.columns_of(it).len().div_ceil(length));
        let transforms = chunks + filters.sum::<usize>() as f64;
        let features = features_per_chunk(toeplitz, length, chunks as usize);
        let frequencies = (length + 1) as f64;

        let product = (TERM_WORK * pairs * features + POINT_WORK * 2.0 * transforms) * frequencies;
        let spectra = 2.0 * frequencies * (chunks * features + BLOCK as f64 * transforms);
        let memory = Bytes::of::<f64>(spectra + 3.0 * pairs * features);
        let (rows, columns) = toeplitz.shape();
        Self {
            length,
            costs: Costs { product, gram: 2.0 * product * rows.min(columns) as f64, memory },
        }
    }
}

/// `whole`, cut into pieces of `length` and a remainder.
pub(super) fn pieces(whole: Range<usize>, length: usize) -> impl Iterator<Item = Range<usize>> {
    whole.clone().step_by(length).map(move |start| start..whole.end.min(start + length))
}

/// The mean number of features in a sample of the chunks.
fn features_per_chunk(toeplitz: &Toeplitz<'_>, length: usize, chunks: usize) -> f64 {
    let sequences = toeplitz.sequences;
    let all = sequences.ranges().flat_map(|steps| pieces(steps, length));
    let (mut features, mut samples) = (0, 0);
    for chunk in all.step_by(chunks / 24 + 1) {
        let entries = chunk.flat_map(|step| sequences.labels().get(step).entries());
        features += entries.map(|entry| entry.0).collect::<FxHashSet<_>>().len();
        samples += 1;
    }
    features as f64 / f64::from(samples.max(1))
}
