//! Products of sparse rows: common features through a dense table, the rest through posting lists.

use std::cmp::Reverse;
use std::sync::Arc;

use super::{Features, Tiles, Value};
use crate::lists::Lists;
use crate::{Batch, Index};

/// A feature is common if one column in this many has it, for values of one byte.
const COMMON_SHARE: usize = 96;
const UNUSED: u32 = u32::MAX;

pub(super) fn index<const MIN: bool>(features: Features, batch: &Batch) -> Arc<dyn Index> {
    let features =
        if features.width > 2 * features.entries() { features.compacted() } else { features };
    if features.is_exact_in_f32() {
        Arc::new(Sparse::<f32, MIN>::new(features, batch))
    } else {
        Arc::new(Sparse::<f64, MIN>::new(features, batch))
    }
}

struct Sparse<T, const MIN: bool> {
    /// Each item's weighted values of the features in `table`, and of those in `postings`.
    common: Lists<(u32, T)>,
    rare: Lists<(u32, T)>,
    table: Tiles<T>,
    postings: Lists<(u32, T)>,
    own: Vec<f64>,
}

impl<T: Value, const MIN: bool> Sparse<T, MIN> {
    fn new(features: Features, batch: &Batch) -> Self {
        let (items, columns) = (features.items(), batch.columns());
        // For each feature, how many columns and how many items have it.
        let mut uses = vec![[0u32; 2]; features.width];
        for item in 0..items {
            for &feature in features.features.get(item) {
                uses[feature as usize][0] += u32::from(item < columns);
                uses[feature as usize][1] += 1;
            }
        }
        let is_shared = |&at: &usize| uses[at][0] > 0 && uses[at][1] > 1;
        let is_common =
            |&at: &usize| uses[at][0] as usize * COMMON_SHARE >= columns * size_of::<T>();
        let mut tabled: Vec<_> = (0..uses.len()).filter(is_shared).filter(is_common).collect();
        tabled.sort_by_key(|&at| Reverse(uses[at][0]));
        tabled.truncate(batch.room() as usize / 3 / (columns.max(64) * size_of::<T>()));
        let mut slots = vec![UNUSED; uses.len()];
        tabled.iter().zip(0..).for_each(|(&at, slot)| slots[at] = slot);
        let (split, mut end) = (tabled.len() as u32, tabled.len() as u32);
        for at in (0..uses.len()).filter(is_shared) {
            if slots[at] == UNUSED {
                (slots[at], end) = (end, end + 1);
            }
        }

        let entries = |item: usize, from: u32, to: u32| {
            let placed =
                features.unweighted(item).map(|(at, value)| (slots[at as usize], at, value));
            placed
                .filter(move |it| (from..to).contains(&it.0))
                .map(move |it| (it.0 - from, it.1, it.2))
        };
        let weighted =
            |(slot, at, value): (u32, u32, f64)| (slot, T::of(value * features.weight(at)));
        let mut table = Tiles::zeros(tabled.len(), columns);
        for column in 0..columns {
            entries(column, 0, split).for_each(|it| table.set(it.0, column, T::of(it.2)));
        }
        let postings = (0..columns).flat_map(|column| {
            entries(column, split, end).map(move |it| (it.0 as usize, (column as u32, T::of(it.2))))
        });
        let square = |(at, value): (u32, f64)| (value * features.weight(at)).meet::<MIN>(value);
        Self {
            common: (0..items).map(|item| entries(item, 0, split).map(weighted)).collect(),
            rare: (0..items).map(|item| entries(item, split, end).map(weighted)).collect(),
            table,
            postings: Lists::grouped((end - split) as usize, postings),
            own: (0..items)
                .map(|it| features.unweighted(it).map(square).fold(0.0, |a, b| a + b))
                .collect(),
        }
    }
}

impl<T: Value, const MIN: bool> Index for Sparse<T, MIN> {
    fn fill(&self, rows: &[usize], width: usize, out: &mut [f64]) {
        let common: Vec<_> = rows.iter().map(|&row| self.common.get(row)).collect();
        self.table.multiply::<MIN>(&common, width, out);
        for (&row, out) in rows.iter().zip(out.chunks_mut(width)) {
            for &(slot, value) in self.rare.get(row) {
                for &(column, other) in self.postings.get(slot as usize) {
                    let Some(sum) = out.get_mut(column as usize) else { break };
                    *sum += value.meet::<MIN>(other).into();
                }
            }
            // Features of one item alone are in no list.
            if let Some(own) = out.get_mut(row) {
                *own = self.own[row];
            }
        }
    }

    fn own(&self, item: usize) -> f64 {
        self.own[item]
    }
}
