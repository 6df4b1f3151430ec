//! An ordered partition of the nodes, which is refined and restored in place.

use std::collections::VecDeque;

use super::{Piece, inverse};

/// A cell is named by its first place in `order`. Every choice follows places and kinds of edges,
/// never the numbers of nodes.
pub(super) struct Partition {
    order: Vec<u32>,
    places: Vec<u32>,
    cells: Vec<u32>,
    /// For each cell, the place after its last.
    ends: Vec<u32>,
    /// The cells that splits have made, oldest first.
    trail: Vec<u32>,
    /// The cells whose edges may still split others.
    queue: VecDeque<u32>,
    queued: Vec<bool>,
    /// For each node, a hash of its edges into the cell at hand, or 0 if it has none.
    sums: Vec<u64>,
}

/// The finaliser of SplitMix64.
fn mix(value: u64) -> u64 {
    let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ value >> 31
}

impl Partition {
    /// The colours of `piece`, refined until the nodes of a cell have the same edges into every cell.
    pub(super) fn refined(piece: &Piece) -> Self {
        let count = piece.len();
        // A loop must not pass for an edge to another node of the same cell.
        let colour = |node: u32| {
            let loops = piece.edges(node).iter().filter(|edge| edge.0 == node);
            let sum = loops.fold(0_u64, |sum, edge| sum.wrapping_add(mix(edge.1.into())));
            (piece.colours[node as usize], sum)
        };
        let mut keys: Vec<_> = (0..count as u32).map(|node| (colour(node), node)).collect();
        keys.sort_unstable();
        let order: Vec<_> = keys.iter().map(|key| key.1).collect();
        let mut this = Self {
            places: inverse(&order),
            order,
            cells: vec![0; count],
            ends: vec![0; count],
            trail: Vec::new(),
            queue: VecDeque::new(),
            queued: vec![false; count],
            sums: vec![0; count],
        };
        let mut start = 0;
        for same in keys.chunk_by(|a, b| a.0 == b.0) {
            this.name(start, start + same.len() as u32);
            this.enqueue(start);
            start += same.len() as u32;
        }
        this.refine(piece);
        this
    }

    pub(super) fn cell(&self, node: u32) -> u32 {
        self.cells[node as usize]
    }

    pub(super) fn size(&self, cell: u32) -> usize {
        (self.ends[cell as usize] - cell) as usize
    }

    pub(super) fn members(&self, cell: u32) -> &[u32] {
        &self.order[cell as usize..][..self.size(cell)]
    }

    pub(super) fn order(&self) -> &[u32] {
        &self.order
    }

    pub(super) fn into_order(self) -> Vec<u32> {
        self.order
    }

    /// The first cell of several nodes, given that none lies before the cell `from`.
    pub(super) fn first_open(&self, from: u32) -> Option<u32> {
        (from..self.order.len() as u32).find(|&cell| self.size(cell) > 1)
    }

    /// The state to [`restore`](Self::restore) later.
    pub(super) fn mark(&self) -> usize {
        self.trail.len()
    }

    pub(super) fn restore(&mut self, mark: usize) {
        while self.trail.len() > mark
            && let Some(cell) = self.trail.pop()
        {
            let (left, end) = (self.cell(self.order[cell as usize - 1]), self.ends[cell as usize]);
            (cell..end).for_each(|place| self.cells[self.order[place as usize] as usize] = left);
            self.ends[left as usize] = end;
        }
    }

    /// Gives `node` a cell of its own and refines. Returns a hash of all that happened.
    pub(super) fn individualize(&mut self, piece: &Piece, node: u32) -> u64 {
        self.split(&[(self.cell(node), 0, node)]);
        self.refine(piece)
    }

    fn refine(&mut self, piece: &Piece) -> u64 {
        let (mut trace, mut touched) = (0, Vec::new());
        while let Some(splitter) = self.queue.pop_front() {
            self.queued[splitter as usize] = false;
            touched.clear();
            for place in splitter..self.ends[splitter as usize] {
                for &(node, kind) in piece.edges(self.order[place as usize]) {
                    let sum = &mut self.sums[node as usize];
                    if *sum == 0 {
                        touched.push((self.cells[node as usize], 0, node));
                    }
                    // Terms of 31 bits never wrap round to 0.
                    *sum += mix(kind.into()) >> 33 | 1;
                }
            }
            touched.iter_mut().for_each(|it| it.1 = std::mem::take(&mut self.sums[it.2 as usize]));
            touched.sort_unstable();
            for &(cell, sum, _) in &touched {
                trace = mix(trace ^ sum).wrapping_add(cell.into());
            }
            touched.chunk_by(|a, b| a.0 == b.0).for_each(|same_cell| self.split(same_cell));
        }
        trace
    }

    /// Moves some nodes of one cell to its end, as a new cell for each sum.
    fn split(&mut self, touched: &[(u32, u64, u32)]) {
        let (cell, end) = (touched[0].0, self.ends[touched[0].0 as usize]);
        let mut start = end - touched.len() as u32;
        if start == cell && touched[0].1 == touched[touched.len() - 1].1 {
            return;
        }
        for (&(_, _, node), place) in touched.iter().zip(start..) {
            let (old, other) = (self.places[node as usize], self.order[place as usize]);
            self.order.swap(old as usize, place as usize);
            (self.places[other as usize], self.places[node as usize]) = (old, place);
        }
        let mark = self.trail.len();
        self.ends[cell as usize] = start;
        for same in touched.chunk_by(|a, b| a.1 == b.1) {
            self.name(start, start + same.len() as u32);
            self.trail.extend((start != cell).then_some(start));
            start += same.len() as u32;
        }
        // Edges into the largest part follow from those into the whole and into the others.
        let parts = self.trail[mark..].iter().copied().chain([cell]);
        let largest = parts.max_by_key(|&it| self.size(it)).filter(|_| !self.queued[cell as usize]);
        for at in mark..=self.trail.len() {
            let part = self.trail.get(at).copied().unwrap_or(cell);
            if Some(part) != largest {
                self.enqueue(part);
            }
        }
    }

    fn name(&mut self, start: u32, end: u32) {
        (start..end).for_each(|place| self.cells[self.order[place as usize] as usize] = start);
        self.ends[start as usize] = end;
    }

    fn enqueue(&mut self, cell: u32) {
        if !std::mem::replace(&mut self.queued[cell as usize], true) {
            self.queue.push_back(cell);
        }
    }
}
