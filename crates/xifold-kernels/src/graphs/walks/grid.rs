//! The product as a grid of all pairs of states: best where few labels prevail.
//!
//! A step is X ← M ∘ (A X Bᵀ), with M marking the pairs that match. Multiplying from the left adds
//! whole rows, which vectorises, so a step computes M ∘ (B (A X)ᵀ) and the graphs change places.

use bytemuck::{Pod, Zeroable};

use xifold_core::simd::vectorized;

use super::automaton::Automaton;
use super::product::{Gaussian, Mix, Product};
use crate::lists::Lists;

const LANES: usize = 8;
/// A grid takes a pass for each edge label.
const MOST_EDGE_LABELS: usize = 8;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([f64; LANES]);

const ZERO: Line = Line([0.0; LANES]);

type Rows = Lists<(u32, f64)>;

/// An automaton laid out for a grid.
pub(super) struct Axis {
    /// The lines that its states take.
    width: usize,
    starts: Vec<Line>,
    stops: Vec<Line>,
    /// The arcs with each edge label.
    by_label: Vec<(u32, Rows)>,
    /// All arcs, whose targets count through a stack of one grid for each edge label.
    stacked: Rows,
    /// The block of each state.
    blocks: Vec<usize>,
}

fn lines(values: &[f64]) -> Vec<Line> {
    let mut lines = vec![ZERO; values.len().div_ceil(LANES)];
    bytemuck::cast_slice_mut(&mut lines)[..values.len()].copy_from_slice(values);
    lines
}

impl Axis {
    pub(super) fn new(automaton: &Automaton) -> Option<Self> {
        let (arcs, width) = (&automaton.arcs, automaton.len().div_ceil(LANES));
        let mut labels: Vec<_> = arcs.values.iter().map(|arc| arc.0).collect();
        labels.sort_unstable();
        labels.dedup();
        if !(1..=MOST_EDGE_LABELS).contains(&labels.len()) {
            return None;
        }
        let with = |label: u32| -> Rows {
            arcs.iter()
                .map(|own| own.iter().filter(|it| it.0 == label).map(|it| (it.1, it.2)))
                .collect()
        };
        let level = |label| (labels.partition_point(|&it| it < label) * width * LANES) as u32;
        let blocks = automaton.blocks.iter().enumerate();
        Some(Self {
            width,
            starts: lines(&automaton.starts),
            stops: lines(&automaton.stops),
            by_label: labels.iter().map(|&label| (label, with(label))).collect(),
            stacked: arcs
                .iter()
                .map(|own| own.iter().map(|it| (level(it.0) + it.1, it.2)))
                .collect(),
            blocks: blocks.flat_map(|(at, block)| block.1.clone().map(move |_| at)).collect(),
        })
    }

    /// Roughly the cycles of a step against `other`, and the bytes of the grid.
    pub(super) fn cost(&self, other: &Self) -> (usize, usize) {
        let labels = self.by_label.len().max(other.by_label.len());
        let rows = |a: &Self, b: &Self| {
            a.stacked.values.len() * (b.width + 2) + a.width * 32 * (labels + 1)
        };
        let tiles = self.width * other.width;
        (
            rows(self, other) + rows(other, self) + tiles * (24 + 40 * labels),
            tiles * 512 * (5 + labels),
        )
    }
}

#[derive(Default)]
pub(super) struct Buffers {
    current: Vec<Line>,
    previous: Vec<Line>,
    half: Vec<Line>,
    stack: Vec<Line>,
    /// The rows of M for each graph: one per block or, with attributes, one per state.
    masks: [Vec<Line>; 2],
}

pub(super) struct Grid<'a> {
    axes: [&'a Axis; 2],
    /// The graph whose states are the rows of the current grid.
    rows: usize,
    mask_per_state: bool,
    buffers: &'a mut Buffers,
}

impl<'a> Grid<'a> {
    pub(super) fn new(
        automata: [&Automaton; 2],
        axes: [&'a Axis; 2],
        gaussian: Option<&Gaussian>,
        buffers: &'a mut Buffers,
    ) -> Self {
        let Buffers { current, previous, half, stack, masks } = buffers;
        let reset = |lines: &mut Vec<Line>, count| {
            lines.clear();
            lines.resize(count, ZERO);
        };
        let [a, b] = automata;
        let strides = [axes[1].width * LANES, axes[0].width * LANES];
        for side in 0..2 {
            let rows =
                if gaussian.is_some() { automata[side].len() } else { automata[side].blocks.len() };
            reset(&mut masks[side], rows * axes[1 - side].width);
        }
        let [ours, theirs] = masks.each_mut().map(|it| bytemuck::cast_slice_mut::<_, f64>(it));
        for (at, (label, rows)) in a.blocks.iter().enumerate() {
            let Ok(other) = b.blocks.binary_search_by_key(label, |block| block.0) else { continue };
            let columns = b.blocks[other].1.clone();
            let Some(gaussian) = gaussian else {
                ours[at * strides[0]..][columns].fill(1.0);
                theirs[other * strides[1]..][rows.clone()].fill(1.0);
                continue;
            };
            for (row, column) in
                rows.clone().flat_map(|row| columns.clone().map(move |it| (row, it)))
            {
                let likeness = gaussian.between(a.nodes[row], b.nodes[column]);
                (ours[row * strides[0] + column], theirs[column * strides[1] + row]) =
                    (likeness, likeness);
            }
        }
        let size = axes[0].width * axes[1].width * LANES;
        reset(current, size);
        reset(previous, size);
        half.resize(size.max(half.len()), ZERO);
        let levels = axes[0].by_label.len().max(axes[1].by_label.len());
        stack.resize((levels * size).max(stack.len()), ZERO);
        let width = axes[1].width;
        for (state, row) in current.chunks_exact_mut(width).take(a.len()).enumerate() {
            let mask =
                &masks[0][width * if gaussian.is_some() { state } else { axes[0].blocks[state] }..];
            for ((line, mask), stops) in row.iter_mut().zip(mask).zip(&axes[1].stops) {
                line.0 = std::array::from_fn(|at| mask.0[at] * stops.0[at] * a.stops[state]);
            }
        }
        Self { axes, rows: 0, mask_per_state: gaussian.is_some(), buffers }
    }

    #[inline(always)]
    fn step(&mut self, mix: Mix, transpose: impl Fn([Line; LANES]) -> [Line; LANES]) {
        let (a, b) = (self.axes[self.rows], self.axes[1 - self.rows]);
        let Buffers { current, previous, half, stack, masks } = &mut *self.buffers;
        let size = a.width * b.width * LANES;
        let half = &mut half[..size];
        half[a.blocks.len() * b.width..].fill(ZERO);
        for ((label, _), turned) in b.by_label.iter().zip(stack.chunks_exact_mut(size)) {
            let Some((_, arcs)) = a.by_label.iter().find(|it| it.0 == *label) else {
                turned.fill(ZERO);
                continue;
            };
            multiply(arcs, current, b.width, half, &Plain);
            for (row, tiles) in half.chunks_exact(LANES * b.width).enumerate() {
                for (column, out) in turned.chunks_exact_mut(LANES * a.width).enumerate() {
                    let mut tile = [ZERO; LANES];
                    for (at, line) in tile.iter_mut().enumerate() {
                        *line = tiles[at * b.width + column];
                    }
                    for (at, line) in transpose(tile).iter().enumerate() {
                        out[at * a.width + row] = *line;
                    }
                }
            }
        }
        let blocks = if self.mask_per_state { &[][..] } else { &b.blocks };
        let masked = Masked {
            mix,
            masks: &masks[1 - self.rows],
            blocks,
            stops: [bytemuck::cast_slice(&b.stops), bytemuck::cast_slice(&a.stops)],
        };
        multiply(&b.stacked, stack, a.width, previous, &masked);
        std::mem::swap(current, previous);
        self.rows = 1 - self.rows;
    }
}

/// What becomes of `STRIP` lines of sums, which lie in `row` from line `first` of `width`.
trait Store {
    fn store<const STRIP: usize>(
        &self,
        row: usize,
        first: usize,
        width: usize,
        sums: &[Line; STRIP],
        out: &mut [Line],
    );
}

struct Plain;

impl Store for Plain {
    #[inline(always)]
    fn store<const STRIP: usize>(
        &self,
        _: usize,
        _: usize,
        _: usize,
        sums: &[Line; STRIP],
        out: &mut [Line],
    ) {
        out[..STRIP].copy_from_slice(sums);
    }
}

struct Masked<'a> {
    mix: Mix,
    masks: &'a [Line],
    /// Each row's mask, unless each has its own.
    blocks: &'a [usize],
    /// Those of the rows, and of the columns.
    stops: [&'a [f64]; 2],
}

impl Store for Masked<'_> {
    #[inline(always)]
    fn store<const STRIP: usize>(
        &self,
        row: usize,
        first: usize,
        width: usize,
        sums: &[Line; STRIP],
        out: &mut [Line],
    ) {
        let (Mix { previous, step, .. }, stop) = (self.mix, self.mix.stop * self.stops[0][row]);
        let masks = &self.masks[self.blocks.get(row).unwrap_or(&row) * width + first..][..STRIP];
        let (stops, out) =
            (&self.stops[1].as_chunks::<LANES>().0[first..][..STRIP], &mut out[..STRIP]);
        for at in 0..STRIP {
            let (mut line, mask, stops) = (out[at].0, masks[at].0, stops[at]);
            for lane in 0..LANES {
                line[lane] = previous * line[lane]
                    + mask[lane] * (step * sums[at].0[lane] + stop * stops[lane]);
            }
            out[at].0 = line;
        }
    }
}

/// Multiplies sparse `rows` with a grid of `width` lines a row, in strips that stay in registers.
#[inline(always)]
fn multiply(rows: &Rows, grid: &[Line], width: usize, out: &mut [Line], store: &impl Store) {
    #[inline(always)]
    fn strip<const STRIP: usize>(
        rows: &Rows,
        grid: &[Line],
        (first, width): (usize, usize),
        out: &mut [Line],
        store: &impl Store,
    ) {
        for row in 0..rows.len() {
            let mut sums = [ZERO; STRIP];
            for &(to, weight) in rows.get(row) {
                let start = to as usize * width + first;
                let lines = &grid[start..start + STRIP];
                for at in 0..STRIP {
                    for lane in 0..LANES {
                        sums[at].0[lane] += weight * lines[at].0[lane];
                    }
                }
            }
            store.store(row, first, width, &sums, &mut out[row * width + first..]);
        }
    }
    let mut first = 0;
    while width - first > 5 {
        strip::<4>(rows, grid, (first, width), out, store);
        first += 4;
    }
    match width - first {
        1 => strip::<1>(rows, grid, (first, width), out, store),
        2 => strip::<2>(rows, grid, (first, width), out, store),
        3 => strip::<3>(rows, grid, (first, width), out, store),
        4 => strip::<4>(rows, grid, (first, width), out, store),
        _ => strip::<5>(rows, grid, (first, width), out, store),
    }
}

/// Three rounds of interleaving. Compilers do not find these shuffles on their own.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn transpose_avx512(simd: pulp::x86::V4, tile: [Line; LANES]) -> [Line; LANES] {
    use std::arch::x86_64::__m512d;
    let (low, high) =
        (pulp::cast([0_u64, 8, 1, 9, 2, 10, 3, 11]), pulp::cast([4_u64, 12, 5, 13, 6, 14, 7, 15]));
    let mut rows: [__m512d; LANES] = pulp::cast(tile);
    for _ in 0..3 {
        let old = rows;
        for at in 0..LANES / 2 {
            rows[2 * at] = simd.avx512f._mm512_permutex2var_pd(old[at], low, old[at + 4]);
            rows[2 * at + 1] = simd.avx512f._mm512_permutex2var_pd(old[at], high, old[at + 4]);
        }
    }
    pulp::cast(rows)
}

#[inline(always)]
fn transpose(tile: [Line; LANES]) -> [Line; LANES] {
    std::array::from_fn(|row| Line(std::array::from_fn(|column| tile[column].0[row])))
}

impl Product for Grid<'_> {
    fn advance(&mut self, mix: Mix) {
        #[cfg(target_arch = "x86_64")]
        if let Some(simd) = pulp::x86::V4::try_new() {
            return crate::simd::with_avx512(
                simd,
                #[inline(always)]
                || {
                    self.step(
                        mix,
                        #[inline(always)]
                        |tile| transpose_avx512(simd, tile),
                    )
                },
            );
        }
        vectorized(
            #[inline(always)]
            || self.step(mix, transpose),
        );
    }

    fn total(&self) -> f64 {
        let (rows, columns) = (self.axes[self.rows], self.axes[1 - self.rows]);
        let starts: &[f64] = bytemuck::cast_slice(&rows.starts);
        vectorized(
            #[inline(always)]
            || {
                let mut sums = [0.0; LANES];
                for (row, start) in self.buffers.current.chunks_exact(columns.width).zip(starts) {
                    for (line, starts) in row.iter().zip(&columns.starts) {
                        sums =
                            std::array::from_fn(|at| sums[at] + start * starts.0[at] * line.0[at]);
                    }
                }
                sums.iter().sum()
            },
        )
    }

    fn iterates(&mut self) -> (&mut [f64], &[f64]) {
        let Buffers { current, previous, .. } = &mut *self.buffers;
        (bytemuck::cast_slice_mut(current), bytemuck::cast_slice(previous))
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
#[test]
fn both_transpositions_agree() {
    let tile: [Line; LANES] = pulp::cast(std::array::from_fn::<_, 64, _>(|at| at as f64));
    assert_eq!(transpose(tile)[1].0[2], 17.0);
    if let Some(simd) = pulp::x86::V4::try_new() {
        assert_eq!(transpose_avx512(simd, tile).map(|it| it.0), transpose(tile).map(|it| it.0));
    }
}
