//! Hamming distances between all windows of one string and of 64 others, a byte per column.
//!
//! Along a diagonal the distance changes by the pair that enters the window and the pair that leaves.
//! A band of neighbouring diagonals moves together, and a byte shuffle looks up their weights.

use std::sync::Arc;

use xifold_core::Control;

use super::bytes::{Bytes, LANES, Line, Portable};
use super::{Strings, side_by_side};
use crate::lists::Lists;
use crate::simd::Lanes;
use crate::{Batch, Index};

/// The most symbols; one more value pads.
pub(super) const SYMBOLS: usize = 255;
const PADDING: u8 = u8::MAX;
/// Diagonals that move together.
const BAND: usize = 8;
/// Distances start here, so that from 16 on their high bit is set, which looks up zero.
const ORIGIN: u8 = 0x70;
/// Added to the distance of a window that reaches outside its string.
const OUTSIDE: u8 = 16;
/// The most bytes that 16 bits can add up.
const RUN: usize = 256;

pub(super) struct Sliding {
    strings: Arc<Strings>,
    length: usize,
    /// The weights' bytes, least significant first.
    planes: Vec<[u8; 16]>,
    /// The tiles of each strand.
    strands: Vec<Lists<Line>>,
    control: Control,
}

impl Sliding {
    pub(super) fn new(
        strings: &Arc<Strings>,
        batch: &Batch,
        length: usize,
        weights: &[f64],
    ) -> Self {
        let whole = |h: usize| weights.get(h).map_or(0, |&weight| weight as u64);
        let bytes = (0..16).map(whole).max().and_then(|it| it.checked_ilog(256)).unwrap_or(0) + 1;
        let plane = |byte| std::array::from_fn(|h| (whole(h) >> (8 * byte)) as u8);
        let tiles = |strand| side_by_side(strand, batch.columns(), |symbol| symbol as u8);
        let reverse = strings.complements.is_some().then_some(&strings.reverse);
        Self {
            planes: (0..bytes).map(plane).collect(),
            strands: std::iter::once(&strings.forward).chain(reverse).map(tiles).collect(),
            strings: Arc::clone(strings),
            control: batch.control().silent(),
            length,
        }
    }
}

impl Sliding {
    /// Adds the values of `item` against a tile's strings to `out`.
    fn add(&self, item: usize, profile: &Profile, out: &mut [f64]) {
        let (x, control) = (self.strings.forward.get(item), &self.control);
        for (byte, plane) in self.planes.iter().enumerate() {
            let sums = Job { x, profile, length: self.length, plane, control }.dispatch();
            let unit = (1u64 << (8 * byte)) as f64;
            out.iter_mut().zip(sums).for_each(|(value, sum)| *value += unit * sum as f64);
        }
    }
}

impl Index for Sliding {
    fn fill(&self, rows: &[usize], width: usize, out: &mut [f64]) {
        let mut profile = Profile::default();
        for strand in &self.strands {
            for (first, tile) in (0..width).step_by(LANES).zip(strand.iter()) {
                profile.rebuild(tile, self.strings.alphabet.len(), self.length);
                for (&row, out) in rows.iter().zip(out.chunks_mut(width)) {
                    self.add(row, &profile, &mut out[first..]);
                }
            }
        }
    }

    fn own(&self, item: usize) -> f64 {
        let (mut profile, mut own) = (Profile::default(), [0.0]);
        for strand in self.strings.strands(item) {
            let tile: Vec<_> = strand.iter().map(|&symbol| Lanes([symbol as u8; LANES])).collect();
            profile.rebuild(&tile, self.strings.alphabet.len(), self.length);
            self.add(item, &profile, &mut own);
        }
        own[0]
    }
}

/// A tile of strings, with a margin of `BAND` places on both sides.
#[derive(Default)]
struct Profile {
    places: usize,
    /// For each symbol and place, 1 where a string has another symbol.
    differs: Vec<Line>,
    /// For the window that starts at each place, [`OUTSIDE`] or 0.
    penalties: Vec<Line>,
    /// The numbers of windows in the shortest and the longest string.
    windows: (usize, usize),
}

impl Profile {
    fn rebuild(&mut self, tile: &[Line], symbols: usize, length: usize) {
        self.places = tile.len() + 2 * BAND;
        self.differs.resize(symbols * self.places, Lanes([0; LANES]));
        for (differs, symbol) in self.differs.chunks_mut(self.places).zip(0..PADDING) {
            for (differs, line) in differs[BAND..].iter_mut().zip(tile) {
                differs
                    .0
                    .iter_mut()
                    .zip(&line.0)
                    .for_each(|(it, &other)| *it = u8::from(other != symbol));
            }
            differs[..BAND].fill(Lanes([0; LANES]));
            differs[BAND + tile.len()..].fill(Lanes([0; LANES]));
        }
        let ends = tile.get(length - 1..).unwrap_or_default();
        self.penalties.clear();
        self.penalties.resize(self.places, Lanes([OUTSIDE; LANES]));
        for (penalties, end) in self.penalties[BAND..].iter_mut().zip(ends) {
            penalties.0 = end.0.map(|symbol| if symbol == PADDING { OUTSIDE } else { 0 });
        }
        self.windows = (ends.partition_point(|end| !end.0.contains(&PADDING)), ends.len());
    }

    #[inline(always)]
    fn band(&self, symbol: u32, place: usize) -> &[Line] {
        &self.differs[symbol as usize * self.places + place..][..BAND]
    }
}

#[derive(Clone, Copy)]
struct Job<'a> {
    x: &'a [u32],
    profile: &'a Profile,
    length: usize,
    plane: &'a [u8; 16],
    control: &'a Control,
}

impl Job<'_> {
    fn dispatch(self) -> [u64; LANES] {
        #[cfg(target_arch = "x86_64")]
        match pulp::Arch::new() {
            pulp::Arch::V4(simd) => {
                return simd.vectorize(
                    #[inline(always)]
                    || self.run(simd),
                );
            }
            pulp::Arch::V3(simd) => {
                return simd.vectorize(
                    #[inline(always)]
                    || self.run(simd),
                );
            }
            _ => {}
        }
        self.run(Portable)
    }

    #[inline(always)]
    fn run<B: Bytes>(self, bytes: B) -> [u64; LANES] {
        let Self { x, profile, length, .. } = self;
        let (rows, (shortest, longest)) = ((x.len() + 1).saturating_sub(length), profile.windows);
        let mut totals = [0; LANES];
        if rows == 0 || longest == 0 {
            return totals;
        }
        let zero = bytes.load(&Lanes([0; LANES]));
        let table = bytes.load(&Lanes(std::array::from_fn(|at| self.plane[at % 16])));
        let (mut sums, mut room) = ([zero; 2], RUN);
        // In band b, the window at row i meets those from place b + i − rows on.
        for band in (BAND + 1..BAND + rows + longest).step_by(BAND) {
            let first = (rows + 1).saturating_sub(band);
            let start = band + first - rows;
            let mut distances = [bytes.load(&Lanes([ORIGIN; LANES])); BAND];
            for (&symbol, place) in x[first..first + length].iter().zip(start..) {
                for (distance, differs) in distances.iter_mut().zip(profile.band(symbol, place)) {
                    *distance = bytes.add(*distance, bytes.load(differs));
                }
            }
            for (row, place) in (first..rows).zip(start..BAND + longest) {
                let mut indices = distances;
                if place < BAND || place > shortest {
                    for (index, penalty) in
                        indices.iter_mut().zip(&profile.penalties[place..][..BAND])
                    {
                        *index = bytes.add(*index, bytes.load(penalty));
                    }
                }
                // Most windows are far apart, so a byte nearly always holds the band's weights.
                let mut weights = zero;
                for index in indices {
                    weights = bytes.saturating_add(weights, bytes.look_up(table, index));
                }
                if bytes.is_saturated(weights) {
                    for index in indices {
                        sums = bytes.accumulate(sums, bytes.look_up(table, index));
                    }
                    room -= BAND;
                } else {
                    (sums, room) = (bytes.accumulate(sums, weights), room - 1);
                }
                if room < BAND {
                    flush(bytes, sums, &mut totals);
                    (sums, room) = ([zero; 2], RUN);
                }
                let Some(&next) = x.get(row + length) else { break };
                let (enters, leaves) =
                    (profile.band(next, place + length), profile.band(x[row], place));
                for ((distance, enters), leaves) in distances.iter_mut().zip(enters).zip(leaves) {
                    *distance =
                        bytes.add(*distance, bytes.sub(bytes.load(enters), bytes.load(leaves)));
                }
            }
            if self.control.check().is_err() {
                break;
            }
        }
        flush(bytes, sums, &mut totals);
        std::array::from_fn(|lane| totals[lane % 2 * LANES / 2 + lane / 2])
    }
}

/// Adds the even lanes to the first half of `totals`, and the odd ones to the second.
#[inline(always)]
fn flush<B: Bytes>(bytes: B, sums: [B::Vector; 2], totals: &mut [u64; LANES]) {
    let (both, odd) = (bytes.words(sums[0]), bytes.words(sums[1]));
    for at in 0..LANES / 2 {
        totals[at] += u64::from(both[at].wrapping_sub(odd[at] << 8));
        totals[LANES / 2 + at] += u64::from(odd[at]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instruction_sets_agree() {
        let symbol = |at: usize| (at * at / 7 % 3) as u8;
        let x: Vec<_> = (0..300).map(|at| u32::from(symbol(at))).collect();
        let tile: Vec<_> =
            (0..280).map(|at| Lanes(std::array::from_fn(|lane| symbol(at + lane)))).collect();
        let mut profile = Profile::default();
        profile.rebuild(&tile, 3, 20);
        let plane = std::array::from_fn(|h| 255 >> (h / 2));
        let job = Job {
            x: &x,
            profile: &profile,
            length: 20,
            plane: &plane,
            control: &Control::default(),
        };
        assert_eq!(job.dispatch(), job.run(Portable));
        #[cfg(target_arch = "x86_64")]
        if let Some(simd) = pulp::x86::V3::try_new() {
            assert_eq!(job.run(simd), job.run(Portable));
        }
    }
}
