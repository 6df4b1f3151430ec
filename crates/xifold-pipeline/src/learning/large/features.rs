//! Features for any kernel: its own if they fit, and otherwise the best approximation that does.

use xifold_core::{Bytes, Control};
use xifold_kernels::{Batch, Gram, Kernel, KernelError};
use xifold_learn::{FeatureRows, Folds, Machines, Nystrom};
use xifold_structures::Dataset;

use super::{Columns, Solution, chunks};
use crate::learning::fitting::Fitting;
use crate::learning::job::Job;
use crate::learning::scorer::Scorer;
use crate::learning::weights::WeightVectors;
use crate::learning::{Expansion, Predictor, Result, TrainError, picked, source};
use crate::{Expression, FittedKernel};

/// The items that show how many features a kernel has.
pub(super) const PROBED: usize = 64;
/// Features are cheap up to this many per node, or this many per item.
const CHEAP: (f64, f64) = (16.0, 4096.0);
/// The sizes of subset-tree fragments to try. Larger ones are seldom shared.
const FRAGMENT_SIZES: [usize; 3] = [4, 3, 2];
/// The most landmarks by default, and the most kernel values against them.
const LANDMARKS: (usize, usize) = (2048, 1 << 27);

/// At most `count` of `items`, evenly spread.
pub(super) fn spread(items: &[usize], count: usize) -> Vec<usize> {
    items.iter().copied().step_by(items.len().div_ceil(count).max(1)).collect()
}

/// The features per node of a few of `items`, and per item; `None` if there are none or far too many.
fn probe(
    kernel: &FittedKernel,
    data: &Dataset,
    items: &[usize],
    room: Bytes,
    control: &Control,
) -> Result<Option<(f64, f64)>, KernelError> {
    let few = spread(items, PROBED);
    let few = chunks(data, &few, 1.0).first().copied().unwrap_or_default();
    let nodes = few.iter().map(|&item| data.nodes(item)).sum::<usize>().max(1) as f64;
    let room = Bytes(room.0.max((128.0 * CHEAP.0 * nodes) as u64).min(control.memory().0));
    let features = kernel.features(&Batch::part(data, few, &control.silent().with_memory(room))?);
    let entries = KernelError::unless_unlisted(features)?.map(|it| it.entries() as f64);
    Ok(entries.map(|entries| (entries / nodes, entries / few.len() as f64)))
}

/// The features per node, if an item's features cost less than its kernel values against thousands.
pub(in crate::learning) fn cheap_features(
    kernel: &FittedKernel,
    data: &Dataset,
    items: &[usize],
    control: &Control,
) -> Result<Option<f64>, KernelError> {
    let found = probe(kernel, data, items, Bytes(8 << 20), control)?;
    Ok(found.filter(|it| it.0 <= CHEAP.0 || it.1 <= CHEAP.1).map(|it| it.0))
}

/// A feature row for every item of a job.
pub(in crate::learning) struct Featured {
    pub(super) rows: FeatureRows,
    solution: Solution,
    kernel: FittedKernel,
    basis: Basis,
}

enum Basis {
    Columns(Columns),
    /// With the item that each landmark is.
    Landmarks(Nystrom, Vec<usize>),
}

impl Featured {
    /// Whatever is learned, landmarks included, is learned from `training`.
    pub(super) fn new(
        job: &Job<'_>,
        expression: &Expression,
        training: &[usize],
        most_landmarks: usize,
        control: &Control,
    ) -> Result<Self> {
        let (data, kernel) = (&*job.data, source::fit(expression, &job.data, training, control)?);
        let own = probe(&kernel, data, training, Bytes(1 << 28), control)?;
        if let Some(featured) = Self::explicit(&kernel, data, own.map(|it| it.0), control)? {
            return Ok(featured);
        }
        for max_size in FRAGMENT_SIZES {
            let Some(smaller) = expression.with_small_fragments(max_size) else { break };
            let kernel = source::fit(&smaller, data, training, control)?;
            let per_node = probe(&kernel, data, training, Bytes(0), control)?.map(|it| it.0);
            let per_node = per_node.filter(|&it| it <= CHEAP.0);
            if let Some(featured) = Self::explicit(&kernel, data, per_node, control)? {
                return Ok(Self { solution: Solution::SmallFragments { max_size }, ..featured });
            }
        }
        let values = LANDMARKS.1.min(source::usable(control).0 as usize / 8);
        let count = job.settings.landmarks.unwrap_or((values / data.len()).clamp(128, LANDMARKS.0));
        Self::projected(
            job,
            kernel,
            training,
            count.min(most_landmarks).min(training.len()),
            control,
        )
    }

    /// The kernel's own features, if it has `per_node` of them and they fit.
    pub(in crate::learning) fn explicit(
        kernel: &FittedKernel,
        data: &Dataset,
        per_node: Option<f64>,
        control: &Control,
    ) -> Result<Option<Self>> {
        let (Some(per_node), all) = (per_node, Vec::from_iter(0..data.len())) else {
            return Ok(None);
        };
        let control = control.clone().with_memory(source::usable(control));
        Ok(Columns::rows(kernel, (data, &all), per_node, &control)?.map(|(rows, columns)| {
            let (kernel, basis) = (kernel.clone(), Basis::Columns(columns));
            Self { rows, solution: Solution::Features, kernel, basis }
        }))
    }

    fn projected(
        job: &Job<'_>,
        kernel: FittedKernel,
        training: &[usize],
        count: usize,
        control: &Control,
    ) -> Result<Self> {
        let (data, quiet) = (&*job.data, &control.silent());
        let size = Bytes::of::<f32>(count as f64 * (data.len() + 8 * count) as f64);
        control.reserve(&format!("projecting the items on {count} landmarks"), size)?;

        let strata = job.targets.strata(training);
        let mut chosen = picked(training, &Folds::sample(&strata, count, job.settings.seed));
        chosen.truncate(count);
        let matrix =
            Gram::new(&kernel, &Batch::part(data, &chosen, quiet)?, quiet)?.matrix(quiet)?;
        let map = Nystrom::new(matrix.values(), quiet)?;
        let chosen = picked(&chosen, map.landmarks());
        if chosen.is_empty() {
            return Err(TrainError::Settings("the kernel finds no features in the items"));
        }
        let (landmarks, all) = (Batch::part(data, &chosen, quiet)?, Vec::from_iter(0..data.len()));
        let (mut rows, stage) = (FeatureRows::default(), control.stage("features", all.len()));
        // The landmarks are indexed again for each chunk.
        for chunk in all.chunks(8 * chosen.len().max(1000)) {
            let gram =
                Gram::between(&kernel, &Batch::part(data, chunk, quiet)?, &landmarks, quiet)?;
            gram.for_each_block(quiet, |block| {
                let is_first = rows.items() == 0;
                map.push(block, &mut rows);
                rows.grow_by(if is_first {
                    1.001 * all.len() as f64 / rows.items() as f64
                } else {
                    1.0
                });
                Ok::<_, TrainError>(stage.advance(block.len() / chosen.len())?)
            })?;
        }
        let solution = Solution::Nystrom { landmarks: chosen.len() };
        Ok(Self { rows, solution, kernel, basis: Basis::Landmarks(map, chosen) })
    }

    /// The model of `items` for the cost `c`.
    pub(in crate::learning) fn predictor(
        &self,
        job: &Job<'_>,
        items: &[usize],
        c: f64,
        control: &Control,
    ) -> Result<Predictor> {
        let fitting = Fitting::new(job, (&self.rows).into(), None, items, control)?;
        fitting.finish((c, items.len(), self.solution), control, |it| self.scorer(it, &job.data))
    }

    /// `machines`, which were trained on these rows, in the smallest form that gives their scores.
    fn scorer(&self, machines: Machines, data: &Dataset) -> Result<Scorer> {
        let kernel = self.kernel.clone();
        let columns = match &self.basis {
            Basis::Columns(columns) => columns,
            Basis::Landmarks(map, items) => {
                let machines = map.machines(&self.rows, &machines)?;
                return Ok(Scorer::Expansion(Expansion::new(kernel, machines, data, |at| {
                    items[at]
                })?));
            }
        };
        let nodes = |&item: &usize| data.nodes(item);
        let terms: usize = machines.machines().iter().map(|machine| machine.terms.len()).sum();
        let as_items = 3 * machines.support().iter().map(nodes).sum::<usize>() + 12 * terms;
        let as_weights = columns.keys.len() * (10 + 9 * machines.machines().len());
        // Weights are ready at once when loaded, which is worth some size. `reduce` needs the items.
        let is_small = as_weights <= (2 * as_items).max(1 << 25);
        Ok(if is_small && kernel.expression().over_routes().is_none() {
            Scorer::Weights(WeightVectors::new(kernel, (&self.rows, columns), &machines, data)?)
        } else {
            Scorer::Expansion(Expansion::new(kernel, machines, data, |item| item)?)
        })
    }
}
