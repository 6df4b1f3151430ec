//! The recurrence x ← b + W x on the product of two automata, where x has a value for each pair of
//! states, b holds the weights of stopping there, and W those of a joint step.

use xifold_structures::DenseLabels;

/// Sums are taken to this relative error.
const TOLERANCE: f64 = 1e-12;
/// Sums above this are scaled.
pub(super) const LARGE: f64 = 1e100;

/// The Gaussian kernel on the attributes of two nodes.
#[derive(Clone)]
pub(super) struct Gaussian {
    pub(super) attributes: DenseLabels,
    pub(super) sigma: f64,
}

impl Gaussian {
    pub(super) fn between(&self, one: usize, other: usize) -> f64 {
        let pairs = self.attributes.row(one).iter().zip(self.attributes.row(other));
        (-0.5 * pairs.map(|(a, b)| ((a - b) / self.sigma).powi(2)).sum::<f64>()).exp()
    }
}

/// The next x is `previous` times the one before this, plus `step` times W x, plus `stop` times b.
#[derive(Clone, Copy)]
pub(super) struct Mix {
    pub(super) previous: f64,
    pub(super) step: f64,
    pub(super) stop: f64,
}

/// It starts with x = b.
pub(super) trait Product {
    fn advance(&mut self, mix: Mix);

    /// The sum of x, weighted by where walks start.
    fn total(&self) -> f64;

    /// This x and the one before. For a graph with itself, they are laid out alike.
    fn iterates(&mut self) -> (&mut [f64], &[f64]);
}

/// The sum over walks of up to `steps` steps, as a value and the logarithm of a factor on it.
pub(super) fn finite_sum(product: &mut dyn Product, steps: usize) -> (f64, f64) {
    let (mut total, mut stop, mut log) = (product.total(), 1.0, 0.0);
    for _ in 0..steps {
        let step = if total > LARGE { total.recip() } else { 1.0 };
        (stop, log) = (stop * step, log - step.ln());
        product.advance(Mix { previous: 0.0, step, stop });
        total = product.total();
    }
    (total, log)
}

/// The sum over all walks, given a bound `radius` below 1 on the spectral radius of W.
pub(super) fn infinite_sum(product: &mut dyn Product, radius: f64, reversible: bool) -> f64 {
    if !reversible {
        let mut total = product.total();
        loop {
            product.advance(Mix { previous: 0.0, step: 1.0, stop: 1.0 });
            let before = std::mem::replace(&mut total, product.total());
            if !total.is_finite() || total - before <= TOLERANCE * (1.0 - radius) * total {
                return total;
            }
        }
    }
    // The eigenvalues are real, so Chebyshev's acceleration applies, and its error is known.
    let square = radius * radius;
    let rate = radius / (1.0 + (1.0 - square).sqrt());
    let (mut error, mut weight) = (2.0 * radius, 1.0);
    for step in 0.. {
        if error <= TOLERANCE {
            break;
        }
        product.advance(Mix { previous: 1.0 - weight, step: weight, stop: weight });
        weight = 1.0 / (1.0 - square * if step == 0 { 0.5 } else { weight / 4.0 });
        error *= rate;
    }
    product.total()
}

/// An upper bound on the spectral radius of a matrix W ≥ 0, by Collatz and Wielandt: the greatest
/// ratio of W x to x. `improve` calls [`shift`] on W x and x. It stops once the bound is `enough`.
pub(super) fn radius(enough: f64, rounds: usize, mut improve: impl FnMut() -> f64) -> f64 {
    let mut bound = f64::INFINITY;
    for _ in 0..rounds {
        let before = bound;
        bound = (0..16).map(|_| improve()).fold(bound, f64::min);
        if bound <= enough || bound > before * (1.0 - 1e-6) {
            break;
        }
    }
    bound
}

/// Returns the greatest ratio of `next` to `last`, and makes `next` a better vector to try. Mixing in
/// `last` keeps it positive, and damps the swing of bipartite graphs.
pub(super) fn shift(next: &mut [f64], last: &[f64]) -> f64 {
    let ratios = next.iter().zip(last).filter(|it| *it.1 > 0.0).map(|(next, last)| next / last);
    let bound = ratios.fold(0.0, f64::max);
    let largest = last.iter().fold(0.0, |most: f64, &it| most.max(it));
    for (next, &last) in next.iter_mut().zip(last).filter(|it| *it.1 > 0.0) {
        *next = ((*next / bound.max(f64::MIN_POSITIVE) + 0.25 * last) / largest).max(1e-150);
    }
    bound
}
