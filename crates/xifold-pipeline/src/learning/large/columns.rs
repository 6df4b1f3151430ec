//! A feature map over more items than one batch should hold.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use xifold_core::{Bytes, Control};
use xifold_kernels::{Batch, Features, Kernel, KernelError};
use xifold_learn::FeatureRows;
use xifold_structures::{Dataset, StructureError};

/// The entries of a chunk. Its working memory then stays near the processor, and is used again.
const CHUNK_ENTRIES: f64 = 3e5;
/// What a column takes, in the tables here and in a solver's vectors.
const COLUMN_BYTES: usize = 80;

/// The features that some items have, numbered in their order of first use.
pub(in crate::learning) struct Columns {
    pub(in crate::learning) keys: Vec<u64>,
    /// An item that has each.
    pub(in crate::learning) witnesses: Vec<u32>,
}

/// `items` in runs that are worth a batch each, where a node has about `per_node` features.
pub(in crate::learning) fn chunks<'a>(
    data: &Dataset,
    items: &'a [usize],
    per_node: f64,
) -> Vec<&'a [usize]> {
    let (mut chunks, mut first, mut held) = (Vec::new(), 0, 0.0);
    for (at, &item) in items.iter().enumerate() {
        // A chunk lists its distinct windows or colours anew, which many items should share.
        held += (data.nodes(item) + 1) as f64 * per_node.clamp(1.0, 8.0);
        if held >= CHUNK_ENTRIES || at + 1 == items.len() {
            chunks.push(&items[first..=at]);
            (first, held) = (at + 1, 0.0);
        }
    }
    chunks
}

impl Columns {
    /// A row for each of `items`; `None` if there are no features, or as soon as it is clear that they cannot fit.
    pub(in crate::learning) fn rows(
        kernel: &dyn Kernel,
        items: (&Dataset, &[usize]),
        per_node: f64,
        control: &Control,
    ) -> Result<Option<(FeatureRows, Self)>, KernelError> {
        KernelError::unless_unlisted(Self::list(kernel, items, per_node, control))
    }

    fn list(
        kernel: &dyn Kernel,
        (data, items): (&Dataset, &[usize]),
        per_node: f64,
        control: &Control,
    ) -> Result<(FeatureRows, Self), KernelError> {
        let (stage, threads) =
            (control.stage("features", items.len()), rayon::current_num_threads());
        let inner = control.silent().with_memory(Bytes(control.memory().0 / 4));
        let (mut rows, mut places) = (FeatureRows::default(), FxHashMap::default());
        let mut columns = Self { keys: Vec::new(), witnesses: Vec::new() };
        let map = |chunk: &&[usize]| {
            let features = kernel.features(&Batch::part(data, chunk, &inner)?)?.compacted();
            Ok::<_, KernelError>((features.keys(), features))
        };
        let chunks = chunks(data, items, per_node);
        let (first, rest) = chunks.split_at(chunks.len().min(threads));
        let waves = rest.chunks(if per_node > 8.0 { threads } else { 4 * threads });
        for (number, wave) in std::iter::once(first).chain(waves).enumerate() {
            let mapped = wave.par_iter().map(map).collect::<Result<Vec<_>, _>>()?;
            let mut numbered = Vec::new();
            for ((keys, features), chunk) in mapped.into_iter().zip(wave) {
                let known = columns.keys.len();
                u32::try_from(known + keys.len()).map_err(|_| StructureError::TooLarge)?;
                let place = |key| {
                    *places.entry(key).or_insert_with(|| {
                        columns.keys.push(key);
                        columns.keys.len() as u32 - 1
                    })
                };
                let places: Vec<_> = keys.into_iter().map(place).collect();
                numbered.push((features, places, *chunk, known..columns.keys.len()));
            }
            let packed = numbered.into_par_iter().map(|it| pack(&it.0, &it.1, it.2, it.3));
            for (part, witnesses) in packed.collect::<Vec<_>>() {
                rows.append(&part);
                columns.witnesses.extend(witnesses);
                stage.advance(part.items())?;
            }
            let share = wave.iter().map(|it| it.len()).sum::<usize>().max(1) as f64;
            let times = if number == 0 { items.len() as f64 / share } else { 1.0 };
            let times = times.min(chunks.len() as f64 / wave.len().max(1) as f64);
            let size = rows.size().0 as f64 * times + (COLUMN_BYTES * columns.keys.len()) as f64;
            control.reserve("the feature matrix", Bytes(size as u64))?;
            rows.grow_by(if times > 1.0 { 1.2 * times } else { 1.0 });
        }
        Ok((rows, columns))
    }
}

/// The rows of a chunk under the columns in `places`, and a witness for each of the `new` columns.
fn pack(
    features: &Features,
    places: &[u32],
    items: &[usize],
    new: std::ops::Range<usize>,
) -> (FeatureRows, Vec<u32>) {
    let (mut rows, mut row, mut witnesses) =
        (FeatureRows::default(), Vec::new(), vec![0; new.len()]);
    for (at, &item) in items.iter().enumerate() {
        row.clear();
        row.extend(features.row(at).map(|(feature, value)| (places[feature as usize], value)));
        rows.push(&row);
        if !new.is_empty() {
            let fresh = row.iter().filter_map(|entry| (entry.0 as usize).checked_sub(new.start));
            fresh.for_each(|at| witnesses[at] = item as u32);
        }
        if at == 31 {
            rows.grow_by(1.1 * items.len() as f64 / 32.0);
        }
    }
    (rows, witnesses)
}
