//! The byte operations that have no portable SIMD form, for each instruction set.

use crate::simd::Lanes;

pub(super) const LANES: usize = 64;

pub(super) type Line = Lanes<u8, LANES>;

/// Wrapping arithmetic on 64 bytes.
pub(super) trait Bytes: Copy {
    type Vector: bytemuck::Pod;

    fn saturating_add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Whether any byte is 255.
    fn is_saturated(self, vector: Self::Vector) -> bool;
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
pub(super) struct Portable;

impl Bytes for Portable {
    type Vector = [u8; LANES];

    fn saturating_add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        std::array::from_fn(|at| a[at].saturating_add(b[at]))
    }

    fn is_saturated(self, vector: Self::Vector) -> bool {
        vector.iter().fold(0, |most, &byte| byte.max(most)) == u8::MAX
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
        fn saturating_add(self, a: __m512i, b: __m512i) -> __m512i {
            self.avx512bw._mm512_adds_epu8(a, b)
        }

        #[inline(always)]
        fn is_saturated(self, vector: __m512i) -> bool {
            self.avx512bw._mm512_cmpeq_epi8_mask(vector, self.avx512f._mm512_set1_epi8(-1)) != 0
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
        fn saturating_add(self, a: Halves, b: Halves) -> Halves {
            [self.avx2._mm256_adds_epu8(a[0], b[0]), self.avx2._mm256_adds_epu8(a[1], b[1])]
        }

        #[inline(always)]
        fn is_saturated(self, [low, high]: Halves) -> bool {
            let full = self.avx2._mm256_cmpeq_epi8(
                self.avx2._mm256_max_epu8(low, high),
                self.avx._mm256_set1_epi8(-1),
            );
            self.avx2._mm256_movemask_epi8(full) != 0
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
