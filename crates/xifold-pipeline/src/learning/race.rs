//! The cross-validation of one kernel, which gives up on whatever cannot win.

use rayon::prelude::*;
use xifold_core::Control;
use xifold_learn::Rows;

use super::fitting::Fitting;
use super::job::Job;
use super::source::Source;
use super::targets::Targets;
use super::{Result, Trial, picked};
use crate::Expression;

/// The default costs, for a kernel with k(x, x) near 1 and targets of spread 1.
const COSTS: [f64; 9] = [0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0];
/// Below this many items, two folds say too little to drop anything by, and all folds are cheap.
pub(super) const LEAST_RACED: usize = 500;
/// The folds that every kernel gets.
const FIRST_FOLDS: usize = 2;
/// The most folds in memory at once.
const FOLDS_AT_ONCE: usize = 8;
/// How many standard errors behind is hopeless.
const HOPELESS: f64 = 2.0;
/// The default costs stop rising after this many in a row that make more errors than the best.
const PATIENCE: usize = 2;

/// A fold's training items and held-out items.
pub(super) type Split = (Vec<usize>, Vec<usize>);

/// A cost with the losses of the held-out items so far, in the order of the folds.
#[derive(Clone)]
pub(super) struct Entry {
    pub(super) c: f64,
    pub(super) losses: Vec<f64>,
}

pub(super) struct Race<'a> {
    job: &'a Job<'a>,
    splits: Vec<Split>,
    /// The number of items, each of which is held out once per repeat.
    items: usize,
    /// The weight of each held-out item, in the order of the folds.
    weights: Vec<f64>,
}

impl<'a> Race<'a> {
    pub(super) fn new(job: &'a Job<'a>, splits: Vec<Split>) -> Self {
        let held_out: Vec<_> = splits.iter().flat_map(|split| split.1.iter().copied()).collect();
        let items = splits.first().map_or(0, |split| split.0.len() + split.1.len());
        Self { weights: job.scoring_weights(&held_out), items, job, splits }
    }

    pub(super) fn folds(&self) -> usize {
        self.splits.len()
    }

    /// The best cost for `kernel`. If its losses are fewer than the items, it was dropped early for
    /// being far behind `leader`.
    pub(super) fn run(
        &self,
        kernel: &Expression,
        source: &mut Source<'_>,
        leader: Option<&Entry>,
        control: &Control,
    ) -> Result<Entry> {
        let first = if self.items < LEAST_RACED { FOLDS_AT_ONCE } else { FIRST_FOLDS };
        let (first, rest) = self.splits.split_at(first.min(self.splits.len()));
        let mut entries = Vec::new();
        self.heat(kernel, source, first, &mut entries, control)?;
        for splits in rest.chunks(FOLDS_AT_ONCE) {
            let best = self.best(&entries).clone();
            if leader.is_some_and(|leader| self.is_hopeless(&best, leader)) {
                break;
            }
            entries.retain(|entry| !self.is_hopeless(entry, &best));
            self.heat(kernel, source, splits, &mut entries, control)?;
        }
        Ok(self.best(&entries).clone())
    }

    /// Adds the losses on `splits` to each of `entries`. With none, it first finds the costs to try.
    fn heat(
        &self,
        kernel: &Expression,
        source: &mut Source<'_>,
        splits: &[Split],
        entries: &mut Vec<Entry>,
        control: &Control,
    ) -> Result<()> {
        let (job, control) = (self.job, &control.silent());
        source.prepare(kernel, &splits.iter().map(|split| &split.0[..]).collect::<Vec<_>>())?;
        let values = splits.iter().map(|split| source.values(kernel, &split.0, splits.len()));
        let values = values.collect::<Result<Vec<_>>>()?;
        let shared = values.iter().all(|it| std::sync::Arc::ptr_eq(it, &values[0]));
        let caches: Vec<_> = values
            .iter()
            .take(if shared { 1 } else { values.len() })
            .map(|it| it.cache())
            .collect();
        let climbing = entries.is_empty() && job.costs.is_empty();
        let start = |(at, split): (usize, &Split)| {
            let fitting = Fitting::new(
                job,
                (&caches[at % caches.len()]).into(),
                Some(&values[at].places),
                &split.0,
                control,
            )?;
            Ok(if climbing { fitting.limited(20_000 + 50 * split.0.len()) } else { fitting })
        };
        let mut fittings = splits.iter().enumerate().map(start).collect::<Result<Vec<_>>>()?;
        if entries.is_empty() {
            let costs = costs(job, (&caches[0]).into(), &picked(&values[0].places, &splits[0].0));
            entries.extend(costs.into_iter().map(|c| Entry { c, losses: Vec::new() }));
        }

        for step in 0..entries.len() {
            let c = entries[step].c;
            let fold = |(fitting, split): (&mut Fitting<'_>, &Split)| {
                let fit = fitting.fit(c, control)?;
                Ok((fitting.losses(&fit, &split.1, control)?, fit.converged, fit.saturated))
            };
            let folds = fittings.par_iter_mut().zip(splits).with_max_len(1).map(fold);
            let folds = folds.collect::<Result<Vec<_>>>()?;
            entries[step].losses.extend(folds.iter().flat_map(|fold| &fold.0));
            let (stuck, saturated) = (folds.iter().any(|it| !it.1), folds.iter().all(|it| it.2));
            if climbing && (stuck || saturated || self.is_past_best(&entries[..=step])) {
                entries.truncate(if stuck { step.max(1) } else { step + 1 });
                break;
            }
        }
        Ok(())
    }

    fn is_past_best(&self, entries: &[Entry]) -> bool {
        let best = self.mean(self.best(entries));
        let worse = entries.iter().rev().take_while(|entry| self.mean(entry) > best).count();
        self.items >= LEAST_RACED && worse >= PATIENCE
    }

    /// The first entry of least loss.
    fn best<'e>(&self, entries: &'e [Entry]) -> &'e Entry {
        let best = entries.iter().min_by(|a, b| self.mean(a).total_cmp(&self.mean(b)));
        best.expect("there is a cost")
    }

    pub(super) fn trial(&self, kernel: &Expression, entry: &Entry) -> Trial {
        let score = (self.folds() > 0).then(|| match self.job.targets {
            Targets::Values(_) => self.mean(entry).sqrt() * self.job.unit,
            _ => self.mean_of(entry.losses.iter().map(|loss| 1.0 - loss.round())),
        });
        let dropped = entry.losses.len() < self.weights.len();
        Trial { kernel: kernel.clone(), c: entry.c, score, dropped }
    }

    /// Whether `entry` makes clearly fewer errors than the most frequent class would, if there are classes.
    pub(super) fn beats_a_constant(&self, entry: &Entry) -> bool {
        let Targets::Classes(all, classes) = &self.job.targets else { return true };
        let held_out = self.splits.iter().flat_map(|split| &split.1).map(|&item| classes[item]);
        let mut shares = vec![0.0; all.names.len()];
        held_out.clone().zip(&self.weights).for_each(|(class, weight)| shares[class] += weight);
        let largest = (0..shares.len()).max_by(|&a, &b| shares[a].total_cmp(&shares[b]));
        let losses = held_out.map(|class| f64::from(Some(class) != largest)).collect();
        self.is_behind(&Entry { c: 0.0, losses }, entry, HOPELESS)
    }

    pub(super) fn mean(&self, entry: &Entry) -> f64 {
        self.mean_of(entry.losses.iter().copied())
    }

    fn mean_of(&self, losses: impl Iterator<Item = f64>) -> f64 {
        let add = |(sum, mass), (loss, weight): (f64, &f64)| (sum + weight * loss, mass + weight);
        let (sum, mass) = losses.zip(&self.weights).fold((0.0, 0.0), add);
        sum / mass
    }

    fn is_hopeless(&self, entry: &Entry, rival: &Entry) -> bool {
        self.is_behind(entry, rival, HOPELESS)
    }

    /// Whether it is behind by `errors` standard errors, in a paired test on the items that both have seen.
    pub(super) fn is_behind(&self, entry: &Entry, rival: &Entry, errors: f64) -> bool {
        let pairs = entry.losses.iter().zip(&rival.losses).zip(&self.weights);
        let gaps = pairs.map(|((ours, theirs), weight)| weight * (ours - theirs));
        let (sum, squares) =
            gaps.fold((0.0, 0.0), |(sum, squares), gap| (sum + gap, squares + gap * gap));
        // One item's worth of doubt keeps the losses that only break ties from deciding.
        let item = self.weights.iter().sum::<f64>() / self.weights.len() as f64;
        sum > errors * f64::sqrt(squares + self.job.least_loss().powi(2) * item * item)
    }
}

/// The costs that were given, or the default ones in the units of this kernel and these targets.
pub(super) fn costs(job: &Job<'_>, rows: Rows<'_>, places: &[usize]) -> Vec<f64> {
    if !job.costs.is_empty() {
        return job.costs.clone();
    }
    let mut own: Vec<_> =
        picked(rows.diagonal(), places).into_iter().filter(|&own| own > 0.0).collect();
    own.sort_by(f64::total_cmp);
    let unit = job.cost_unit() / own.get(own.len() / 2).unwrap_or(&1.0);
    let power = unit.log10().round().clamp(-300.0, 300.0);
    // Going through text keeps the costs round.
    COSTS.iter().filter_map(|cost| format!("{cost}e{power}").parse().ok()).collect()
}
