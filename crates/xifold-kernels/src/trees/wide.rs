//! Numbers beyond the range of `f64`.

use std::ops::{Add, Mul};

/// A number that is not negative: `f64` for speed, or [`Wide`] once that overflows.
pub(crate) trait Number: Copy + Add<Output = Self> + Mul<Output = Self> {
    fn of(value: f64) -> Self;
}

impl Number for f64 {
    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }
}

/// 2²⁵⁶. Multiplying by it rounds nothing.
const BASE: f64 = f64::from_bits((1023 + 256) << 52);

/// `digits` · `BASE`^`power`, with `digits` below `BASE`, and at least 1 unless `power` is 0.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Wide {
    digits: f64,
    power: i64,
}

impl Wide {
    #[inline(always)]
    fn new(mut digits: f64, mut power: i64) -> Self {
        if digits >= BASE {
            return Self { digits: digits / BASE, power: power + 1 };
        }
        while power > 0 && digits < 1.0 {
            (digits, power) = (digits * BASE, if digits == 0.0 { 0 } else { power - 1 });
        }
        Self { digits, power }
    }

    /// Any finite `f64`.
    pub(crate) fn large(value: f64) -> Self {
        (0..3).fold(Self { digits: value, power: 0 }, |it, _| Self::new(it.digits, it.power))
    }

    pub(crate) fn ln(self) -> f64 {
        self.digits.ln() + Self::log_of_half_steps(2 * self.power)
    }

    /// A number of halves of `BASE` that is about the square root.
    pub(crate) fn half_steps(self) -> i64 {
        self.power
    }

    /// This number divided by √`BASE`^`half_steps`.
    pub(crate) fn reduced(self, half_steps: i64) -> f64 {
        let steps = (2 * self.power - half_steps).clamp(-14, 14) as i32;
        self.digits * BASE.sqrt().powi(steps / 2) * BASE.sqrt().powi(steps - steps / 2)
    }

    pub(crate) fn log_of_half_steps(half_steps: i64) -> f64 {
        half_steps as f64 * 128.0 * std::f64::consts::LN_2
    }
}

impl Number for Wide {
    #[inline(always)]
    fn of(digits: f64) -> Self {
        Self { digits, power: 0 }
    }
}

impl Add for Wide {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let (large, small) = if self.power >= other.power { (self, other) } else { (other, self) };
        match large.power - small.power {
            0 => Self::new(large.digits + small.digits, large.power),
            1 => Self::new(large.digits + small.digits / BASE, large.power),
            _ => large,
        }
    }
}

impl Mul for Wide {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self::new(self.digits * other.digits, self.power + other.power)
    }
}
