use std::sync::Arc;

use pulp::Arch;
use xifold_kernels::{Batch, Index, Kernel, KernelError};
use xifold_structures::Structures;

use super::Result;
use crate::Map;
use crate::error::require;

/// Σ max(0, ε − d)^power over pairs of nodes, with d their distance on a [`Map`].
///
/// It is positive semidefinite from power 1.5 on; power 1 is the published weight, which is not.
/// A row takes time linear in the nodes of the columns, plus for each of its own nodes in the
/// distinct places within ε along one axis.
#[derive(Debug, Clone)]
pub struct ActivationMask {
    map: Arc<Map>,
    epsilon: f64,
    power: f64,
}

impl ActivationMask {
    /// Fails unless `epsilon` is from 0.001 to 10, and `power` from 1 to 10.
    pub fn check(epsilon: f64, power: f64) -> Result<()> {
        require((1e-3..=10.0).contains(&epsilon), "epsilon", "from 0.001 to 10", epsilon)?;
        Ok(require((1.0..=10.0).contains(&power), "power", "from 1 to 10", power)?)
    }

    /// The map's side has length 2.
    pub fn new(map: Arc<Map>, epsilon: f64, power: f64) -> Result<Self> {
        Self::check(epsilon, power).map(|()| Self { map, epsilon, power })
    }
}

impl Kernel for ActivationMask {
    fn index(&self, batch: &Batch) -> Result<Arc<dyn Index>> {
        let data = Arc::clone(batch.structures()?);
        let points = self.map.project(&data, batch.control())?;
        if !points.iter().flatten().all(|it| it.is_finite()) {
            return Err(KernelError::NotFinite);
        }
        let order = |a: &[f64; 2], b: &[f64; 2]| a[0].total_cmp(&b[0]).then(a[1].total_cmp(&b[1]));
        let mut distinct = points.clone();
        distinct.sort_unstable_by(order);
        distinct.dedup_by(|a, b| order(a, b).is_eq());
        let place = |point| distinct.partition_point(|it| order(it, point).is_lt()) as u32;
        let mut places: Vec<_> = points.iter().map(place).collect();
        (0..data.len()).for_each(|item| places[data.nodes(item)].sort_unstable());
        let (xs, ys) = distinct.iter().map(|&[x, y]| (x, y)).unzip();
        Ok(Arc::new(Masks { data, places, xs, ys, epsilon: self.epsilon, power: self.power }))
    }
}

struct Masks {
    data: Arc<Structures>,
    /// The places of each item's nodes, ascending.
    places: Vec<u32>,
    /// The distinct places, ascending in x.
    xs: Vec<f64>,
    ys: Vec<f64>,
    epsilon: f64,
    power: f64,
}

impl Masks {
    /// The distinct places of `item`, with the number of nodes at each.
    fn runs(&self, item: usize) -> impl Iterator<Item = (usize, f64)> {
        let runs = self.places[self.data.nodes(item)].chunk_by(|a, b| a == b);
        runs.map(|run| (run[0] as usize, run.len() as f64))
    }

    /// Adds the mask of `item` at the points (`xs`, `ys`), which ascend in x.
    fn add_mask(&self, item: usize, xs: &[f64], ys: &[f64], mask: &mut [f64]) {
        let Self { epsilon, power, .. } = *self;
        for (place, count) in self.runs(item) {
            let (x, y) = (self.xs[place], self.ys[place]);
            let near = xs.partition_point(|&it| it < x - epsilon)
                ..xs.partition_point(|&it| it < x + epsilon);
            let points = xs[near.clone()].iter().zip(&ys[near.clone()]).zip(&mut mask[near]);
            Arch::new().dispatch(
                #[inline(always)]
                || {
                    let gaps = points.map(|((a, b), sum)| {
                        ((epsilon - ((a - x) * (a - x) + (b - y) * (b - y)).sqrt()).max(0.0), sum)
                    });
                    match power {
                        1.0 => gaps.for_each(|(gap, sum)| *sum += count * gap),
                        2.0 => gaps.for_each(|(gap, sum)| *sum += count * gap * gap),
                        _ => gaps.for_each(|(gap, sum)| *sum += count * gap.powf(power)),
                    }
                },
            );
        }
    }
}

impl Index for Masks {
    fn fill(&self, rows: &[usize], width: usize, out: &mut [f64]) {
        let mut mask = vec![0.0; self.xs.len()];
        for (&row, out) in rows.iter().zip(out.chunks_mut(width)) {
            mask.fill(0.0);
            self.add_mask(row, &self.xs, &self.ys, &mut mask);
            for (column, value) in out.iter_mut().enumerate() {
                let places = &self.places[self.data.nodes(column)];
                *value = places.iter().fold(0.0, |sum, &place| sum + mask[place as usize]);
            }
        }
    }

    fn own(&self, item: usize) -> f64 {
        let (xs, ys): (Vec<_>, Vec<_>) =
            self.runs(item).map(|(place, _)| (self.xs[place], self.ys[place])).unzip();
        let mut mask = vec![0.0; xs.len()];
        self.add_mask(item, &xs, &ys, &mut mask);
        self.runs(item).zip(mask).fold(0.0, |sum, (run, value)| sum + run.1 * value)
    }
}
