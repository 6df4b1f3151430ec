//! The choice of a kernel and C for many items. One held-out fifth of a large sample tells as much as
//! folds do on few items, and each kernel is judged by the features that it would be trained on.

use xifold_core::Control;
use xifold_learn::{FeatureRows, Folds};

use super::Featured;
use crate::Expression;
use crate::learning::fitting::Fitting;
use crate::learning::job::Job;
use crate::learning::race::{Entry, Race, Split, costs};
use crate::learning::{Result, Trained, Trial, picked};

/// The most items that kernels are compared on, and the most landmarks there.
const COMPARED: (usize, usize) = (20_000, 512);
/// The most items that the winner's C is chosen on, and the most bytes of their features.
const TUNED: (usize, f64) = (100_000, 1.5e8);
/// The solvers' tolerance in a search, which aims at a duality gap of 1%. Held-out errors have settled by then.
const ROUGH: f64 = 0.1;
/// The iterations per item after which a C is given up as too slow.
const ITERATIONS: usize = 80;
/// The default costs stop rising after this many in a row that are not clearly better.
const PATIENCE: usize = 2;

pub(in crate::learning) fn search(
    job: &Job<'_>,
    items: &[usize],
    control: &Control,
) -> Result<Trained> {
    let can_choose = job.has_choice() && items.len() >= 3;
    let (mut trials, mut best) = (vec![Trial::untried(&job.kernels[0], &job.costs)], 0);
    let mut searched = items.len();
    if can_choose && (job.kernels.len() > 1 || job.kernels[0].is_learned()) {
        let sample = job.sample(items, COMPARED.0)?;
        (trials, best) = compare(&sample, control)?;
        searched = sample.data.len();
    }
    let kernel = &job.kernels[best];
    let featured = Featured::new(job, kernel, items, usize::MAX, control)?;
    // What a kernel has learned from all items would flatter it on the held-out ones.
    if can_choose && job.costs.len() != 1 && !kernel.is_learned() {
        let fitting = job.data.len() as f64 * TUNED.1 / featured.rows.size().0 as f64;
        let count = (fitting as usize).clamp(COMPARED.0, TUNED.0);
        let sample =
            picked(items, &Folds::sample(&job.targets.strata(items), count, job.settings.seed));
        let tuned = tune(job, kernel, &featured.rows, held_out(job, &sample)?, control)?.0;
        trials[best].c = tuned.c;
        if trials.len() == 1 {
            (trials[0], searched) = (tuned, sample.len());
        }
    }
    let predictor = featured.predictor(job, items, trials[best].c, control)?;
    Ok(Trained {
        predictor,
        trials,
        best,
        folds: can_choose.into(),
        searched,
        left_out: job.left_out,
    })
}

fn held_out(job: &Job<'_>, items: &[usize]) -> Result<Split> {
    Ok(job.inner_splits(items)?.swap_remove(0))
}

/// A trial of each kernel on all items of `job`, and the position of the best.
fn compare(job: &Job<'_>, control: &Control) -> Result<(Vec<Trial>, usize)> {
    let (stage, control) =
        (control.stage("choosing a kernel", job.kernels.len()), &control.silent());
    let split = held_out(job, &Vec::from_iter(0..job.data.len()))?;
    let (mut trials, mut best) = (Vec::new(), (0, f64::INFINITY));
    for kernel in &job.kernels {
        let featured = Featured::new(job, kernel, &split.0, COMPARED.1, control)?;
        let (trial, loss) = tune(job, kernel, &featured.rows, split.clone(), control)?;
        if loss < best.1 {
            best = (trials.len(), loss);
        }
        trials.push(trial);
        stage.advance(1)?;
    }
    Ok((trials, best.0))
}

/// The best cost for `kernel`, and its loss.
fn tune(
    job: &Job<'_>,
    kernel: &Expression,
    rows: &FeatureRows,
    split: Split,
    control: &Control,
) -> Result<(Trial, f64)> {
    let (costs, climbing) = (costs(job, rows.into(), &split.0), job.costs.is_empty());
    let (stage, control) = (control.stage("choosing C", costs.len()), &control.silent());
    let mut fitting = Fitting::new(job, rows.into(), None, &split.0, control)?.rough(ROUGH)?;
    if climbing {
        fitting = fitting.limited(100_000 + ITERATIONS * split.0.len());
    }
    let race = Race::new(job, vec![split.clone()]);
    let (mut best, mut since): (Option<Entry>, _) = (None, 0);
    for (step, c) in costs.into_iter().enumerate() {
        let fit = fitting.fit(c, control)?;
        let entry = Entry { c, losses: fitting.losses(&fit, &split.1, control)? };
        let is_stuck = climbing && !fit.converged;
        // A greater C takes longer, so by default it has to be better by a standard error.
        let is_beaten = |best: &Entry| !is_stuck && race.is_behind(best, &entry, climbing.into());
        since += 1;
        if best.as_ref().is_none_or(is_beaten) {
            (best, since) = (Some(entry), 0);
        }
        // While a small C leaves every item in the largest class, nothing changes.
        let has_begun = step >= 2 * PATIENCE || best.iter().any(|it| race.beats_a_constant(it));
        if climbing && (is_stuck || fit.saturated || since >= PATIENCE && has_begun) {
            break;
        }
        stage.advance(1)?;
    }
    let best = best.expect("there is a cost");
    Ok((race.trial(kernel, &best), race.mean(&best)))
}
