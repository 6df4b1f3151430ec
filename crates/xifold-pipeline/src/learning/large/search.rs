//! The choice of a kernel and C for many items. One held-out fifth of a large sample tells as much as
//! folds do on few items, and each kernel is judged by the features that it would be trained on.

use xifold_core::Control;

use super::Featured;
use crate::Expression;
use crate::learning::fitting::Fitting;
use crate::learning::job::Job;
use crate::learning::race::{Entry, Race, costs};
use crate::learning::{Result, Trained, Trial};

/// The most items that kernels are compared on, and the most that C is then chosen on.
const SAMPLES: [usize; 2] = [20_000, 100_000];
/// The solvers' tolerance in a search, which aims at a duality gap of 1%. Held-out errors have settled by then.
const ROUGH: f64 = 0.1;
/// The iterations per item after which a C is given up as too slow.
const ITERATIONS: usize = 200;
/// The default costs stop rising after this many in a row that are not clearly better.
const PATIENCE: usize = 2;

pub(in crate::learning) fn search(
    job: &Job<'_>,
    items: &[usize],
    control: &Control,
) -> Result<Trained> {
    let (mut trials, mut best) = (Vec::new(), 0);
    if job.has_choice() && job.kernels.len() > 1 {
        let sample = job.sample(items, SAMPLES[0])?;
        let stage = control.stage("choosing a kernel", job.kernels.len());
        let mut least = f64::INFINITY;
        for kernel in &job.kernels {
            let all = Vec::from_iter(0..sample.data.len());
            let (trial, loss, _) = tune(&sample, kernel, &all, &control.silent())?;
            if loss < least {
                (best, least) = (trials.len(), loss);
            }
            trials.push(trial);
            stage.advance(1)?;
        }
    }
    let (kernel, mut featured, mut searched) = (&job.kernels[best], None, items.len());
    let mut trial = Trial::untried(kernel, &job.costs);
    if job.has_choice() && job.costs.len() != 1 {
        let positions =
            xifold_learn::Folds::sample(&job.targets.strata(items), SAMPLES[1], job.settings.seed);
        let sample = crate::learning::picked(items, &positions);
        searched = sample.len();
        (trial, _, featured) = tune(job, kernel, &sample, control)?;
    } else if let Some(tried) = trials.get(best) {
        (trial, searched) = (tried.clone(), items.len().min(SAMPLES[0]));
    }
    // Features that learned something must learn it from all items.
    let featured = match featured.filter(|_| !kernel.is_learned()) {
        Some(featured) => featured,
        None => Featured::new(job, kernel, items, control)?,
    };
    let predictor = featured.predictor(job, items, trial.c, control)?;
    let folds = usize::from(trial.score.is_some());
    if trials.is_empty() {
        trials.push(trial);
    } else {
        trials[best].c = trial.c;
    }
    Ok(Trained { predictor, trials, best, folds, searched, left_out: job.left_out })
}

/// The best cost for `kernel` with its loss, and the features of all the job's items.
fn tune(
    job: &Job<'_>,
    kernel: &Expression,
    items: &[usize],
    control: &Control,
) -> Result<(Trial, f64, Option<Featured>)> {
    let Some(split) = job.inner_splits(items)?.into_iter().next() else {
        return Ok((Trial::untried(kernel, &job.costs), 0.0, None));
    };
    let featured = Featured::new(job, kernel, &split.0, control)?;
    let (race, control, stage) =
        (Race::new(job, vec![split.clone()]), &control.silent(), control.stage("choosing C", 0));
    let climbing = job.costs.is_empty();
    let mut fitting =
        Fitting::new(job, (&featured.rows).into(), None, &split.0, control)?.rough(ROUGH)?;
    if climbing {
        fitting = fitting.limited(100_000 + ITERATIONS * split.0.len());
    }
    let (mut best, mut since): (Option<Entry>, _) = (None, 0);
    for c in costs(job, (&featured.rows).into(), &split.0) {
        let fit = fitting.fit(c, control)?;
        let entry = Entry { c, losses: fitting.losses(&fit, &split.1, control)? };
        let is_stuck = climbing && !fit.converged;
        since += 1;
        // A greater C takes longer, so it has to be clearly better.
        if best
            .as_ref()
            .is_none_or(|best| !is_stuck && race.is_behind(best, &entry, f64::from(climbing)))
        {
            (best, since) = (Some(entry), 0);
        }
        // While a small C leaves every item in the larger class, nothing changes.
        let has_begun = best.as_ref().is_some_and(|best| race.beats_a_constant(best))
            || c >= 10.0 * job.cost_unit();
        if climbing && (is_stuck || fit.saturated || since >= PATIENCE && has_begun) {
            break;
        }
        stage.advance(0)?;
    }
    let best = best.expect("there is a cost");
    drop(fitting);
    Ok((race.trial(kernel, &best), race.mean(&best), Some(featured)))
}
