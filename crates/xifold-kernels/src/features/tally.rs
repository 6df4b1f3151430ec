//! Sorts a row's entries by feature, and adds up those that repeat.

/// The most features for which a table replaces sorting.
const TABLED: usize = 1 << 16;

pub(super) struct Tally {
    width: usize,
    sums: Vec<f64>,
    /// A bit per feature.
    met: Vec<u64>,
}

impl Tally {
    pub(super) fn new(width: usize) -> Self {
        Self { width, sums: Vec::new(), met: Vec::new() }
    }

    /// Drops sums of 0 too. Panics if a feature is not below the width.
    pub(super) fn merge(&mut self, row: &mut Vec<(u32, f64)>) {
        if !row.is_sorted_by(|a, b| a.0 < b.0) {
            if self.width <= TABLED.min(256 * row.len()) {
                self.by_table(row);
            } else {
                row.sort_unstable_by_key(|entry| entry.0);
                row.dedup_by(|next, first| {
                    first.1 += if next.0 == first.0 { next.1 } else { 0.0 };
                    next.0 == first.0
                });
            }
        }
        assert!(row.last().is_none_or(|last| (last.0 as usize) < self.width), "unknown feature");
        row.retain(|entry| entry.1 != 0.0);
    }

    fn by_table(&mut self, row: &mut Vec<(u32, f64)>) {
        self.sums.resize(self.width, 0.0);
        self.met.resize(self.width.div_ceil(64), 0);
        for (feature, value) in row.drain(..) {
            self.sums[feature as usize] += value;
            self.met[feature as usize / 64] |= 1 << (feature % 64);
        }
        for (word, first) in self.met.iter_mut().zip((0..).step_by(64)) {
            let mut bits = std::mem::take(word);
            while bits != 0 {
                let feature = first + bits.trailing_zeros();
                row.push((feature, std::mem::take(&mut self.sums[feature as usize])));
                bits &= bits - 1;
            }
        }
    }
}
