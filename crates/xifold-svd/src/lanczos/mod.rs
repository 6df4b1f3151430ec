//! Block Lanczos for the largest eigenpairs of a positive semidefinite operator.
//!
//! One Krylov space is not always enough, for two reasons. It holds at most [`BLOCK`] copies of a
//! repeated value, and it cannot resolve values far below its largest. Both have one cure: lock the
//! pairs found, and start again from random vectors orthogonal to them.

mod basis;
mod run;

use faer::Mat;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use xifold_core::{Bytes, Control};

use crate::{BLOCK, Options, Spectrum, SvdError, SymmetricOperator};
use run::Run;

/// The share of the largest singular value that rounding in the locked vectors can fake.
pub(crate) const NOISE: f64 = 1e-12;

pub(crate) fn generator(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

/// Entries uniform on (−1, 1).
pub(crate) fn random_block(rows: usize, columns: usize, random: &mut ChaCha8Rng) -> Mat<f64> {
    Mat::from_fn(rows, columns, |_, _| (f64::from(random.random::<i32>()) + 0.5) / 2f64.powi(31))
}

/// Whether `count` locked vectors, as many wanted ones and a few blocks fit in the space.
pub(crate) fn has_room(size: usize, count: usize) -> bool {
    size >= 2 * count + 6 * BLOCK
}

/// The size of Krylov space that the flat spectra of real data call for.
pub(crate) fn expected_vectors(count: usize) -> usize {
    3 * count + 10 * BLOCK
}

fn least_capacity(count: usize) -> usize {
    3 * count / 2 + 4 * BLOCK
}

/// The basis, the result, the locked vectors' copy and the projected problem.
fn memory(size: usize, count: usize, capacity: usize) -> Bytes {
    let (size, capacity) = (size as f64, capacity as f64);
    Bytes::of::<f64>(size * (capacity + (count + 3 * BLOCK) as f64) + 6.0 * capacity * capacity)
}

pub(crate) fn least_memory(size: usize, count: usize) -> Bytes {
    memory(size, count, least_capacity(count))
}

/// The `count` largest eigenpairs, but none at or below the share `zero` of the largest.
/// `held` is the memory already in use.
pub(crate) fn leading(
    operator: &dyn SymmetricOperator,
    count: usize,
    zero: f64,
    held: Bytes,
    options: &Options,
    control: &Control,
) -> Result<Spectrum, SvdError> {
    let size = operator.size();
    let mut capacity = 5 * count + 20 * BLOCK;
    while capacity > least_capacity(count)
        && held + memory(size, count, capacity) > control.memory()
    {
        capacity -= BLOCK;
    }
    let stage = control.stage("block Lanczos", expected_vectors(count));
    let mut random = generator(options.seed);
    let mut found = Spectrum::empty(size);
    loop {
        let floor = found.values.first().map_or(0.0, |largest| largest * zero);
        let run = Run { operator, locked: &found, count, floor, capacity, options, stage: &stage };
        let (more, complete) = run.solve(&mut random)?;
        let crowded = largest_cluster_above(&more.values, &found.values, count, options) >= BLOCK;
        let exhausted = more.values.is_empty();
        found = merge(found, more, count);
        if exhausted || !found.converged || (complete && !crowded) {
            let floor = found.values.first().map_or(0.0, |largest| largest * zero);
            found.truncate(found.values.partition_point(|&value| value > floor));
            return Ok(found);
        }
    }
}

/// The most of the `new` values that are too close to tell apart, leaving out any that tie for the
/// last of the `count` places, where further copies would change nothing.
fn largest_cluster_above(new: &[f64], old: &[f64], count: usize, options: &Options) -> usize {
    let mut all = [new, old].concat();
    all.sort_by(|a, b| b.total_cmp(a));
    let last = all.get(count - 1).map_or(0.0, |last| last * (1.0 + options.tolerance));
    let close = |a: &f64, b: &f64| a - b <= 100.0 * options.tolerance.min(1e-5) * a;
    let clusters = new.chunk_by(close).filter(|cluster| cluster[0] > last);
    clusters.map(<[f64]>::len).max().unwrap_or(0)
}

fn merge(old: Spectrum, new: Spectrum, count: usize) -> Spectrum {
    if old.values.is_empty() {
        return new;
    }
    let mut pairs: Vec<_> = [&old, &new]
        .into_iter()
        .flat_map(|part| part.values.iter().copied().zip(part.vectors.col_iter()))
        .collect();
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    pairs.truncate(count);
    let vectors = Mat::from_fn(old.vectors.nrows(), pairs.len(), |row, pair| pairs[pair].1[row]);
    let values = pairs.iter().map(|pair| pair.0).collect();
    Spectrum { values, vectors, converged: new.converged }
}
