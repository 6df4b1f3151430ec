//! The partial-tree kernel's dynamic program, for one node against many at once.

use rustc_hash::FxHashMap;

use xifold_core::simd::vectorized;

use super::convolution::Node;
use super::wide::Number;

const LANES: usize = 16;

/// Members of one block, in tiles of `LANES`.
#[derive(Default)]
pub(super) struct Group {
    places: Vec<usize>,
    /// The most child slots in each tile.
    widths: Vec<usize>,
    /// By the block of a child: its tile, its cell there (slot by slot), and its place in that block.
    cells: FxHashMap<usize, Vec<[u32; 3]>>,
}

impl Group {
    /// Adds the member at `place`, given the slot, block and place of each child.
    pub(super) fn push(&mut self, place: usize, children: impl Iterator<Item = (u32, usize, u32)>) {
        let (tile, lane) = (self.places.len() / LANES, self.places.len() % LANES);
        self.places.push(place);
        self.widths.resize(tile + 1, 0);
        for (slot, block, child) in children {
            self.widths[tile] = self.widths[tile].max(slot as usize + 1);
            self.cells.entry(block).or_default().push([
                tile as u32,
                slot * LANES as u32 + lane as u32,
                child,
            ]);
        }
    }

    /// Adds Σ λ^gaps Π Δ, over pairs of subsequences of children, to each member's place in `out`.
    pub(super) fn add_subsequences<N: Number>(
        &self,
        lambda: f64,
        node: &Node<'_, N>,
        spare: &mut Vec<N>,
        out: &mut [N],
    ) {
        let places = &self.places[..self.places.partition_point(|&place| place < out.len())];
        if places.is_empty() {
            return;
        }
        let cells = |block| self.cells.get(&block).map_or(&[][..], Vec::as_slice);
        let mut children: Vec<_> =
            node.children().map(|child| child.map(|it| (it, cells(it.block)))).collect();
        let (zero, lambda) = (N::of(0.0), N::of(lambda));
        vectorized(
            #[inline(always)]
            || {
                for ((places, &width), tile) in places.chunks(LANES).zip(&self.widths).zip(0..) {
                    spare.clear();
                    spare.resize(2 * width * LANES, zero);
                    let (deltas, before) = spare.split_at_mut(width * LANES);
                    // `before` lacks the decay of the rows since the last with a match.
                    let (mut totals, mut owed) = ([zero; LANES], N::of(1.0));
                    for child in &mut children {
                        let mut matched = false;
                        while let Some((done, cells)) = child
                            && let Some((&[_, cell, place], rest)) =
                                cells.split_first().filter(|it| it.0[0] == tile)
                        {
                            deltas[cell as usize] = done.at(place);
                            (*cells, matched) = (rest, true);
                        }
                        if matched {
                            add_row(
                                deltas.as_chunks_mut().0,
                                before.as_chunks_mut().0,
                                owed,
                                lambda,
                                &mut totals,
                            );
                        }
                        owed = if matched { N::of(1.0) } else { owed * lambda };
                    }
                    places
                        .iter()
                        .zip(totals)
                        .for_each(|(&place, total)| out[place] = out[place] + total);
                }
            },
        );
    }
}

/// One child against every slot. Leaves `deltas` zero.
#[inline(always)]
fn add_row<N: Number>(
    deltas: &mut [[N; LANES]],
    before: &mut [[N; LANES]],
    owed: N,
    lambda: N,
    totals: &mut [N; LANES],
) {
    let (mut left, mut sums) = ([N::of(0.0); LANES], *totals);
    for (deltas, before) in deltas.iter_mut().zip(before) {
        let (row, mut above) = (std::mem::replace(deltas, [N::of(0.0); LANES]), *before);
        for lane in 0..LANES {
            let earlier = above[lane] * owed;
            let ending = row[lane] * (N::of(1.0) + earlier);
            above[lane] = earlier * lambda + left[lane];
            left[lane] = left[lane] * lambda + ending;
            sums[lane] = sums[lane] + ending;
        }
        *before = above;
    }
    *totals = sums;
}
