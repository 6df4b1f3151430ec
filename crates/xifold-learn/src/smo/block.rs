use super::scan::PAD;
use crate::RowCache;

const ABSENT: usize = usize::MAX;

/// The kernel among the active variables, as contiguous rows that are gathered on first use.
#[derive(Default)]
pub(crate) struct Block {
    items: Vec<usize>,
    /// Slot after slot. It grows as slots are used, and is reused from problem to problem.
    values: Vec<f64>,
    budget: usize,
    slot_of: Vec<usize>,
    owners: Vec<usize>,
    next_evicted: usize,
}

impl Block {
    /// Forgets every row, for a problem that may be on another kernel.
    pub(crate) fn clear(&mut self) {
        self.items.clear();
    }

    /// Turns to the rows and columns `items`. Rows are kept if those are as they were.
    pub(super) fn cover(&mut self, items: Vec<usize>, rows: &RowCache<'_>) {
        if items != self.items {
            self.slot_of = vec![ABSENT; items.len()];
            self.owners.clear();
            self.items = items;
            self.budget = (rows.workspace().0 / 8) as usize;
            let size = self.capacity() * self.width() + PAD;
            if self.values.len() < size {
                // Zeroed pages cost nothing until they are touched.
                self.values = vec![0.0; size];
            }
        }
    }

    /// Narrows to the variables at the ascending positions `kept`, without asking for a row again.
    pub(super) fn narrow(&mut self, kept: &[usize]) {
        let (old_width, origin) = (self.width(), self.origin());
        let mut moved_to = vec![ABSENT; self.items.len()];
        kept.iter().enumerate().for_each(|(new, &old)| moved_to[old] = new);
        self.items = kept.iter().map(|&old| self.items[old]).collect();
        self.slot_of = vec![ABSENT; kept.len()];
        let mut row = vec![0.0; self.width()];
        for (slot, owner) in std::mem::take(&mut self.owners).into_iter().enumerate() {
            if moved_to[owner] != ABSENT {
                let old = &self.values[origin + slot * old_width..][..old_width];
                row.iter_mut().zip(kept).for_each(|(value, &at)| *value = old[at]);
                let start = origin + self.owners.len() * row.len();
                self.values[start..][..row.len()].copy_from_slice(&row);
                self.slot_of[moved_to[owner]] = self.owners.len();
                self.owners.push(moved_to[owner]);
            }
        }
    }

    /// Makes the row of `variable` present without evicting that of `pinned`.
    #[inline(always)]
    pub(super) fn load(&mut self, variable: usize, pinned: usize, rows: &RowCache<'_>) {
        if self.slot_of[variable] == ABSENT {
            self.gather(variable, pinned, rows);
        }
    }

    #[inline(always)]
    pub(super) fn row(&self, variable: usize) -> &[f64] {
        &self.values[self.origin() + self.slot_of[variable] * self.width()..][..self.width()]
    }

    #[inline(never)]
    fn gather(&mut self, variable: usize, pinned: usize, rows: &RowCache<'_>) {
        let mut slot = self.owners.len();
        let room = (self.values.len() - PAD) / self.width();
        if slot < self.capacity().min(room) {
            self.owners.push(variable);
        } else {
            slot = self.next_evicted % self.owners.len();
            if self.owners[slot] == pinned {
                slot = (slot + 1) % self.owners.len();
            }
            self.next_evicted = slot + 1;
            self.slot_of[std::mem::replace(&mut self.owners[slot], variable)] = ABSENT;
        }
        self.slot_of[variable] = slot;
        let (start, width) = (self.origin() + slot * self.width(), self.width());
        let row = &mut self.values[start..][..width];
        rows.gather(self.items[variable], &self.items, row);
        row[self.items.len()..].fill(0.0);
    }

    fn capacity(&self) -> usize {
        (self.budget / self.width()).min(self.items.len()).max(2)
    }

    #[inline(always)]
    fn width(&self) -> usize {
        self.items.len().next_multiple_of(PAD)
    }

    /// Rows start on cache lines.
    #[inline(always)]
    fn origin(&self) -> usize {
        self.values.as_ptr().align_offset(8 * PAD) % PAD
    }
}
