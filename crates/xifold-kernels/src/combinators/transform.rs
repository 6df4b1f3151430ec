use std::f64::consts::LN_2;
use std::sync::Arc;

use xifold_core::simd::{exp, vectorized};

use crate::error::{positive, require, within};
use crate::kernel::{per_item, unscaling_factors};
use crate::{Batch, Decomposition, Features, Index, Kernel, KernelError, Result};

/// Values whose natural logarithm stays within this are left unscaled, and so exact.
pub(super) const SAFE_LOG: f64 = 300.0;

/// A function of a kernel's values that gives a kernel again. It costs constant time per value.
///
/// Apply it to a kernel with [`KernelExt::transform`](crate::KernelExt::transform), or to values
/// that are already there with [`Gram::transform`](crate::Gram::transform).
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Transform(Function);

#[derive(Debug, Clone, Copy, PartialEq)]
enum Function {
    Normalize,
    Scale(f64),
    Poly { degree: i32, c: f64 },
    Exp(f64),
    Gaussian(f64),
}

impl Transform {
    /// k(x, y) / √(k(x, x) k(y, y)), and 0 for an item with no features. Right even where k
    /// itself overflows.
    pub const NORMALIZE: Self = Self(Function::Normalize);

    /// `by` · k, for `by` > 0.
    pub fn scale(by: f64) -> Result<Self> {
        Ok(Self(Function::Scale(positive("by", by)?)))
    }

    /// (k + `c`)^`degree`, for `c` ≥ 0.
    pub fn poly(degree: usize, c: f64) -> Result<Self> {
        let degree = within("degree", degree, 1..=1000)? as i32;
        Ok(Self(Function::Poly { degree, c: require("c", c, c >= 0.0, "at least 0")? }))
    }

    /// exp(`s` · k), for `s` > 0.
    pub fn exp(s: f64) -> Result<Self> {
        Ok(Self(Function::Exp(positive("s", s)?)))
    }

    /// exp(−d² / 2`sigma`²), where d² = k(x, x) + k(y, y) − 2 k(x, y). A good `sigma` to start from
    /// is [`Gram::median_distance`](crate::Gram::median_distance).
    pub fn gaussian(sigma: f64) -> Result<Self> {
        Ok(Self(Function::Gaussian(positive("sigma", sigma)?)))
    }

    pub(crate) fn apply(self, inner: Arc<dyn Index>, items: usize) -> Result<Arc<dyn Index>> {
        let own = per_item(items, |item| inner.own(item));
        if !own.iter().all(|value| value.is_finite()) {
            return Err(KernelError::NotFinite);
        }
        let scale = |item| inner.log_scale(item);
        let terms = |term: &dyn Fn(usize) -> [f64; 3]| (0..items).map(term).collect::<Vec<_>>();
        let unscaled = || unscaling_factors(&*inner, items);
        Ok(match self.0 {
            Function::Normalize => {
                let inverse = |own: f64| if own > 0.0 { own.sqrt().recip() } else { 0.0 };
                let terms = terms(&|item| [inverse(own[item]), 0.0, 0.0]);
                let own = own.iter().map(|&own| f64::from(own > 0.0)).collect();
                Mapped::index(inner, own, &terms, Some, |value, _, _| value.clamp(-1.0, 1.0))
            }
            Function::Scale(by) => {
                let fits = |own: &f64| *own == 0.0 || (own.ln() + by.ln()).abs() < 2.0 * SAFE_LOG;
                let (by, log) = if own.iter().all(fits) { (by, 0.0) } else { (1.0, by.ln() / 2.0) };
                let terms = terms(&|item| [1.0, 0.0, scale(item) + log]);
                Mapped::index(inner, own, &terms, |_| None, move |value, _, _| value * by)
            }
            Function::Poly { degree, c } => {
                let terms = terms(&|item| {
                    let size = (own[item].ln() + 2.0 * scale(item)).max(c.ln());
                    let safe = size.is_infinite()
                        || (size.abs() + LN_2) * f64::from(degree + 1) < SAFE_LOG;
                    let log = if safe { 0.0 } else { size.midpoint(LN_2) };
                    let factor = if own[item] > 0.0 { (scale(item) - log).exp() } else { 0.0 };
                    [factor, if c > 0.0 { (-log).exp() } else { 0.0 }, log * f64::from(degree)]
                });
                Mapped::index(
                    inner,
                    own,
                    &terms,
                    |_| None,
                    #[inline(always)]
                    move |value, x, y| power(value + c * x * y, degree),
                )
            }
            Function::Exp(s) => {
                let factors = unscaled()?;
                let terms = terms(&|item| {
                    let size = s * own[item] * factors[item] * factors[item];
                    let log = if size < 2.0 * SAFE_LOG { 0.0 } else { size / 2.0 };
                    [factors[item], log, log]
                });
                Mapped::index(inner, own, &terms, |_| None, move |k, x, y| (s * k - (x + y)).exp())
            }
            Function::Gaussian(sigma) => {
                let factors = unscaled()?;
                let terms = terms(&|at| [factors[at], own[at] * factors[at] * factors[at], 0.0]);
                let rate = (0.5 / sigma / sigma).min(f64::MAX);
                Mapped::index(
                    inner,
                    vec![1.0; items],
                    &terms,
                    Some,
                    #[inline(always)]
                    move |k, x, y| {
                        let exponent = -((x - k) + (y - k)).max(0.0) * rate;
                        // Below this, `exp` has a floor.
                        if exponent > -600.0 { exp(exponent) } else { 0.0 }
                    },
                )
            }
        })
    }
}

/// `powi` for a degree below 1,024, without the branches that keep a loop from being vectorised.
#[inline(always)]
fn power(mut base: f64, degree: i32) -> f64 {
    let mut result = 1.0;
    for bit in 0..10 {
        result *= if degree >> bit & 1 == 1 { base } else { 1.0 };
        base *= if degree >> bit > 1 { base } else { 1.0 };
    }
    result
}

/// `function(value · factor of x · factor of y, term of x, term of y)`.
pub(super) struct Mapped<F> {
    inner: Arc<dyn Index>,
    factors: Vec<f64>,
    terms: Vec<f64>,
    log_scales: Vec<f64>,
    own: Vec<f64>,
    function: F,
}

impl<F: Fn(f64, f64, f64) -> f64 + Send + Sync + 'static> Mapped<F> {
    /// `items` holds each item's factor, term and log scale. `exact` may turn an entry of `own`
    /// straight into the result, where `function` would round.
    pub(super) fn index(
        inner: Arc<dyn Index>,
        own: Vec<f64>,
        items: &[[f64; 3]],
        exact: fn(f64) -> Option<f64>,
        function: F,
    ) -> Arc<dyn Index> {
        let mapped = |(own, &[factor, term, _]): (f64, &[f64; 3])| {
            exact(own).unwrap_or_else(|| function(own * factor * factor, term, term))
        };
        let own = own.into_iter().zip(items).map(mapped).collect();
        let [factors, terms, log_scales] =
            [0, 1, 2].map(|at| items.iter().map(|it| it[at]).collect());
        Arc::new(Self { inner, factors, terms, log_scales, own, function })
    }
}

impl<F: Fn(f64, f64, f64) -> f64 + Send + Sync> Index for Mapped<F> {
    fn fill(&self, rows: &[usize], width: usize, out: &mut [f64]) {
        self.inner.fill(rows, width, out);
        for (&row, out) in rows.iter().zip(out.chunks_mut(width)) {
            let (factor, term) = (self.factors[row], self.terms[row]);
            vectorized(
                #[inline(always)]
                || {
                    for ((value, other), &y) in out.iter_mut().zip(&self.factors).zip(&self.terms) {
                        *value = (self.function)(*value * factor * other, term, y);
                    }
                },
            );
            if let Some(own) = out.get_mut(row) {
                *own = self.own[row];
            }
        }
    }

    fn own(&self, item: usize) -> f64 {
        self.own[item]
    }

    fn log_scale(&self, item: usize) -> f64 {
        self.log_scales[item]
    }
}

/// A kernel under a [`Transform`]. Normalising and scaling keep its features.
#[derive(Debug, Clone)]
pub struct Transformed<K>(pub(super) K, pub(super) Transform);

impl<K: Kernel> Kernel for Transformed<K> {
    fn features(&self, batch: &Batch) -> Result<Features> {
        match self.1.0 {
            Function::Normalize => Ok(self.0.features(batch)?.normalized()),
            Function::Scale(by) => Ok(self.0.features(batch)?.weighted(|_| by)),
            _ => Err(KernelError::NoFeatures),
        }
    }

    fn index(&self, batch: &Batch) -> Result<Arc<dyn Index>> {
        self.1.apply(self.0.index(batch)?, batch.items())
    }

    fn decompose(&self, batch: &Batch) -> Result<Decomposition> {
        match self.1.0 {
            Function::Normalize => Ok(self.0.decompose(batch)?.normalized()),
            Function::Scale(by) => Ok(self.0.decompose(batch)?.scaled(by)),
            _ => Err(KernelError::NoFeatures),
        }
    }
}
