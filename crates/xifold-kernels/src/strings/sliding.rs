//! Hamming distances between all windows of one string and of 64 others, a byte per column.
//!
//! Along a diagonal the distance changes by the pair that enters the window and the pair that leaves.
//! A byte shuffle then looks up one byte of each weight.

use std::sync::Arc;

use xifold_core::Control;

use super::{Strings, side_by_side};
use crate::lists::Lists;
use crate::simd::Lanes;
use crate::{Batch, Index};

/// The most symbols; one more value pads.
pub(super) const SYMBOLS: usize = 255;
const LANES: usize = 64;
/// Added to a distance, these set the high bit, which looks up zero, from 16 on or always.
const INSIDE: u8 = 0x70;
const PAST_END: u8 = 0x80;
/// The most bytes that 16 bits can add up.
const RUN: usize = 256;

type Line = Lanes<u8, LANES>;

pub(super) struct Sliding {
    strings: Arc<Strings>,
    length: usize,
    weights: Vec<f64>,
    /// The weights' bytes, least significant first.
    planes: Vec<[u8; 16]>,
    /// For each strand and tile: the symbols, and which of them lie inside their strings.
    strands: Vec<[Lists<Line>; 2]>,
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
        let tiles = |strand| {
            let bias = |symbol| if symbol == super::BLANK { PAST_END } else { INSIDE };
            [
                side_by_side(strand, batch.columns(), |it| it as u8),
                side_by_side(strand, batch.columns(), bias),
            ]
        };
        let reverse = strings.complements.is_some().then_some(&strings.reverse);
        Self {
            planes: (0..bytes).map(plane).collect(),
            strands: std::iter::once(&strings.forward).chain(reverse).map(tiles).collect(),
            strings: Arc::clone(strings),
            weights: weights.to_vec(),
            control: batch.control().silent(),
            length,
        }
    }
}

impl Index for Sliding {
    fn fill(&self, rows: &[usize], width: usize, out: &mut [f64]) {
        for (&row, out) in rows.iter().zip(out.chunks_mut(width)) {
            // Four copies of a byte can be broadcast by a plain load.
            let x: Vec<_> =
                self.strings.forward.get(row).iter().map(|it| it * 0x0101_0101).collect();
            for (tile, out) in out.chunks_mut(LANES).enumerate() {
                for [y, bias] in &self.strands {
                    for (byte, plane) in self.planes.iter().enumerate() {
                        let (y, bias, control) = (y.get(tile), bias.get(tile), &self.control);
                        let sums =
                            Job { x: &x, y, bias, length: self.length, plane, control }.dispatch();
                        let unit = (1u64 << (8 * byte)) as f64;
                        out.iter_mut()
                            .zip(sums)
                            .for_each(|(value, sum)| *value += unit * sum as f64);
                    }
                }
            }
        }
    }

    fn own(&self, item: usize) -> f64 {
        let (x, mut counts) = (self.strings.forward.get(item), [0u64; 256]);
        for y in self.strings.strands(item) {
            for (i, j) in diagonals(x.len(), y.len(), self.length) {
                let (x, y) = (&x[i..], &y[j..]);
                let differ =
                    |from: usize| x[from..].iter().zip(&y[from..]).map(|(a, b)| u8::from(a != b));
                let mut distance: u8 = differ(0).take(self.length - 1).sum();
                for (entering, leaving) in differ(self.length - 1).zip(differ(0)) {
                    counts[usize::from(distance + entering)] += 1;
                    distance = distance + entering - leaving;
                }
                if self.control.check().is_err() {
                    break;
                }
            }
        }
        self.weights.iter().zip(counts).map(|(weight, count)| weight * count as f64).sum()
    }
}

/// Where each diagonal that holds a window starts.
#[inline(always)]
fn diagonals(x: usize, y: usize, length: usize) -> impl Iterator<Item = (usize, usize)> {
    let windows = |size: usize| if x.min(y) < length { 0 } else { size - length + 1 };
    (0..windows(x)).map(|i| (i, 0)).chain((1..windows(y)).map(|j| (0, j)))
}

#[derive(Clone, Copy)]
struct Job<'a> {
    x: &'a [u32],
    y: &'a [Line],
    bias: &'a [Line],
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
        let (zero, lead) = (bytes.load(&Lanes([0; LANES])), self.length - 1);
        let table = bytes.load(&Lanes(std::array::from_fn(|at| self.plane[at % 16])));
        let mut totals = [0; LANES];
        let (mut sums, mut room) = ([zero; 2], RUN);
        for (i, j) in diagonals(self.x.len(), self.y.len(), self.length) {
            let (x, y, bias) = (&self.x[i..], &self.y[j..], &self.bias[j..]);
            let mut distance = zero;
            for (&a, b) in x[..lead].iter().zip(y) {
                distance = bytes.add(distance, bytes.differ(a, bytes.load(b)));
            }
            let (mut at, windows) = (0, x.len().min(y.len()) - lead);
            while at < windows {
                let end = windows.min(at + room);
                let entering =
                    x[at + lead..end + lead].iter().zip(&y[at + lead..]).zip(&bias[at + lead..]);
                for (((&a, b), bias), (&c, d)) in entering.zip(x[at..].iter().zip(&y[at..])) {
                    let enters = bytes.differ(a, bytes.load(b));
                    let index = bytes.add(bytes.add(distance, enters), bytes.load(bias));
                    sums = bytes.accumulate(sums, bytes.look_up(table, index));
                    distance =
                        bytes.add(distance, bytes.sub(enters, bytes.differ(c, bytes.load(d))));
                }
                (room, at) = (room - (end - at), end);
                if room == 0 {
                    flush(bytes, sums, &mut totals);
                    (sums, room) = ([zero; 2], RUN);
                }
            }
            if windows > RUN && self.control.check().is_err() {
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

/// Wrapping arithmetic on 64 bytes.
trait Bytes: Copy {
    type Vector: bytemuck::Pod;

    /// 1 where a byte differs from that of `symbol`, else 0.
    fn differ(self, symbol: u32, other: Self::Vector) -> Self::Vector;
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn sub(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// `table` at the low four bits of `index`, or 0 where its high bit is set.
    fn look_up(self, table: Self::Vector, index: Self::Vector) -> Self::Vector;
    /// Adds `bytes`, read as 16-bit words, to the first sum, and their high bytes to the second.
    fn accumulate(self, sums: [Self::Vector; 2], bytes: Self::Vector) -> [Self::Vector; 2];

    #[inline(always)]
    fn load(self, line: &Line) -> Self::Vector {
        bytemuck::cast(line.0)
    }

    #[inline(always)]
    fn words(self, vector: Self::Vector) -> [u16; LANES / 2] {
        bytemuck::cast(vector)
    }
}

#[derive(Clone, Copy)]
struct Portable;

impl Bytes for Portable {
    type Vector = [u8; LANES];

    fn differ(self, symbol: u32, other: Self::Vector) -> Self::Vector {
        other.map(|byte| u8::from(byte != symbol as u8))
    }

    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        std::array::from_fn(|at| a[at].wrapping_add(b[at]))
    }

    fn sub(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        std::array::from_fn(|at| a[at].wrapping_sub(b[at]))
    }

    fn look_up(self, table: Self::Vector, index: Self::Vector) -> Self::Vector {
        index.map(|at| if at < 0x80 { table[usize::from(at % 16)] } else { 0 })
    }

    fn accumulate(self, sums: [Self::Vector; 2], bytes: Self::Vector) -> [Self::Vector; 2] {
        let (mut both, mut odd) = (self.words(sums[0]), self.words(sums[1]));
        for at in 0..LANES / 2 {
            both[at] =
                both[at].wrapping_add(u16::from_le_bytes([bytes[2 * at], bytes[2 * at + 1]]));
            odd[at] += u16::from(bytes[2 * at + 1]);
        }
        [bytemuck::cast(both), bytemuck::cast(odd)]
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{__m256i, __m512i};

    use pulp::x86::{V3, V4};

    use super::Bytes;

    impl Bytes for V4 {
        type Vector = __m512i;

        #[inline(always)]
        fn differ(self, symbol: u32, other: __m512i) -> __m512i {
            let bits =
                self.avx512f._mm512_xor_si512(self.avx512f._mm512_set1_epi32(symbol as i32), other);
            self.avx512bw._mm512_min_epu8(bits, self.avx512f._mm512_set1_epi8(1))
        }

        #[inline(always)]
        fn add(self, a: __m512i, b: __m512i) -> __m512i {
            self.avx512bw._mm512_add_epi8(a, b)
        }

        #[inline(always)]
        fn sub(self, a: __m512i, b: __m512i) -> __m512i {
            self.avx512bw._mm512_sub_epi8(a, b)
        }

        #[inline(always)]
        fn look_up(self, table: __m512i, index: __m512i) -> __m512i {
            self.avx512bw._mm512_shuffle_epi8(table, index)
        }

        #[inline(always)]
        fn accumulate(self, [both, odd]: [__m512i; 2], bytes: __m512i) -> [__m512i; 2] {
            let high = self.avx512bw._mm512_srli_epi16::<8>(bytes);
            [self.avx512bw._mm512_add_epi16(both, bytes), self.avx512bw._mm512_add_epi16(odd, high)]
        }
    }

    type Halves = [__m256i; 2];

    impl Bytes for V3 {
        type Vector = Halves;

        #[inline(always)]
        fn differ(self, symbol: u32, [low, high]: Halves) -> Halves {
            let symbol = self.avx._mm256_set1_epi32(symbol as i32);
            let equal = [
                self.avx2._mm256_cmpeq_epi8(symbol, low),
                self.avx2._mm256_cmpeq_epi8(symbol, high),
            ];
            self.add(equal, [self.avx._mm256_set1_epi8(1); 2])
        }

        #[inline(always)]
        fn add(self, a: Halves, b: Halves) -> Halves {
            [self.avx2._mm256_add_epi8(a[0], b[0]), self.avx2._mm256_add_epi8(a[1], b[1])]
        }

        #[inline(always)]
        fn sub(self, a: Halves, b: Halves) -> Halves {
            [self.avx2._mm256_sub_epi8(a[0], b[0]), self.avx2._mm256_sub_epi8(a[1], b[1])]
        }

        #[inline(always)]
        fn look_up(self, [table, _]: Halves, [low, high]: Halves) -> Halves {
            [self.avx2._mm256_shuffle_epi8(table, low), self.avx2._mm256_shuffle_epi8(table, high)]
        }

        #[inline(always)]
        fn accumulate(self, [mut both, mut odd]: [Halves; 2], bytes: Halves) -> [Halves; 2] {
            for half in 0..2 {
                let high = self.avx2._mm256_srli_epi16::<8>(bytes[half]);
                both[half] = self.avx2._mm256_add_epi16(both[half], bytes[half]);
                odd[half] = self.avx2._mm256_add_epi16(odd[half], high);
            }
            [both, odd]
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instruction_sets_agree() {
        let symbol = |at: usize| (at * at / 7 % 3) as u8;
        let x: Vec<_> = (0..300).map(|at| u32::from(symbol(at)) * 0x0101_0101).collect();
        let y: Vec<_> =
            (0..280).map(|at| Lanes(std::array::from_fn(|lane| symbol(at + lane)))).collect();
        let bias = vec![Lanes([INSIDE; LANES]); y.len()];
        let plane = std::array::from_fn(|h| 255 - h as u8);
        let job = Job {
            x: &x,
            y: &y,
            bias: &bias,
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
