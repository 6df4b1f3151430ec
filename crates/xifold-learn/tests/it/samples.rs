use proptest::test_runner::{Config, RngSeed};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use xifold_core::{Bytes, KernelRows};
use xifold_learn::Example;

pub(crate) const ROOMY: Bytes = Bytes(1 << 28);

pub(crate) fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Points in the plane, many of them equal if `coarse`, under a Gaussian or the linear kernel.
pub(crate) struct Plane {
    pub(crate) points: Vec<[f64; 2]>,
    gaussian: bool,
    random: ChaCha8Rng,
}

impl Plane {
    pub(crate) fn new(items: usize, seed: u64) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let (gaussian, coarse) = (seed & 1 == 0, seed & 6 == 6);
        let mut coordinate = || {
            let value = random.random_range(-2.0..2.0_f64);
            if coarse { value.round() } else { value }
        };
        let points = (0..items).map(|_| [coordinate(), coordinate()]).collect();
        Self { points, gaussian, random }
    }

    pub(crate) fn value(&self, a: usize, b: usize) -> f64 {
        let ([x, y], [u, v]) = (self.points[a], self.points[b]);
        if self.gaussian { (-(x - u).powi(2) - (y - v).powi(2)).exp() } else { x * u + y * v }
    }

    /// An example per point, with a random weight and a target from a noisy first coordinate.
    pub(crate) fn examples<T>(&mut self, target: impl Fn(f64) -> T) -> Vec<Example<T>> {
        let example = |(item, point): (usize, &[f64; 2])| Example {
            item,
            target: target(point[0] + self.random.random_range(-1.0..1.0)),
            weight: self.random.random_range(0.5..2.0),
        };
        self.points.iter().enumerate().map(example).collect()
    }
}

impl KernelRows for Plane {
    fn items(&self) -> usize {
        self.points.len()
    }

    fn diagonal(&self) -> Vec<f64> {
        (0..self.items()).map(|item| self.value(item, item)).collect()
    }

    fn fill_row(&self, item: usize, row: &mut [f64]) {
        row.iter_mut().enumerate().for_each(|(other, value)| *value = self.value(item, other));
    }
}

/// A machine's coefficient for every point, and its score there, summed term by term.
pub(crate) fn expand(
    plane: &Plane,
    machines: &xifold_learn::Machines,
    index: usize,
) -> (Vec<f64>, Vec<f64>) {
    let (machine, items) = (&machines.machines()[index], plane.items());
    let mut coefficients = vec![0.0; items];
    machine.terms.iter().for_each(|&(at, by)| coefficients[machines.support()[at as usize]] = by);
    let score = |a| (0..items).map(|b| coefficients[b] * plane.value(a, b)).sum::<f64>();
    let scores = (0..items).map(|item| score(item) + machine.bias).collect();
    (coefficients, scores)
}

pub(crate) fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        assert!((found - expected).abs() <= tolerance, "{found} is not {expected}");
    }
}
