//! The search over kernels, for several training sets at once so that they share kernel values.

use xifold_core::Control;

use super::fitting::Fitting;
use super::job::Job;
use super::large::{self, Featured, MOST_PAIRED, cheap_features};
use super::race::{Entry, Race};
use super::scorer::Scorer;
use super::source::{self, Source, Spare, Values};
use super::{Expansion, Predictor, Result, Route, Solution, Trained, Trial};
use crate::{Expression, FittedKernel};

/// The items that are searched on in place of many.
const SAMPLE: usize = 8_000;

/// The search on one training set.
struct Contest<'a> {
    items: &'a [usize],
    race: Race<'a>,
    trials: Vec<Trial>,
    leader: Option<(usize, Entry)>,
    /// The leader's model, if it was made while its values were at hand.
    predictor: Option<Predictor>,
}

/// A tuned model for each of `parts`, which knows nothing of the items outside that part.
pub(super) fn search(
    job: &Job<'_>,
    parts: &[Vec<usize>],
    control: &Control,
) -> Result<Vec<Trained>> {
    let largest = parts.iter().max_by_key(|items| items.len()).map_or(&[][..], |items| items);
    if large::is_linear(job, largest, control)? {
        return parts.iter().map(|items| large::search(job, items, control)).collect();
    }
    if job.has_choice() && largest.len() > MOST_PAIRED {
        return parts.iter().map(|items| search_on_sample(job, items, control)).collect();
    }
    let mut contests = Vec::new();
    for items in parts {
        let race = Race::new(job, job.inner_splits(items)?);
        contests.push(Contest { items, race, trials: Vec::new(), leader: None, predictor: None });
    }
    let stage = control.stage("choosing a model", job.kernels.len() * parts.len());
    let spare = Spare::default();
    for kernels in job.kernels.chunk_by(|a, b| a.core() == b.core()) {
        let mut source = Source::new(&job.data, kernels.len() > 1, spare.clone(), control);
        for kernel in kernels {
            for contest in &mut contests {
                contest.enter(job, kernel, &mut source, control)?;
                stage.advance(1)?;
            }
        }
    }
    drop((stage, spare));
    contests.into_iter().map(|contest| contest.finish(job, control)).collect()
}

fn search_on_sample(job: &Job<'_>, items: &[usize], control: &Control) -> Result<Trained> {
    let sampled = job.sample(items, SAMPLE)?.train(control)?;
    Ok(Trained { predictor: refit(job, &sampled.trials[sampled.best], items, control)?, ..sampled })
}

fn refit(job: &Job<'_>, trial: &Trial, items: &[usize], control: &Control) -> Result<Predictor> {
    let fitted = source::fit(&trial.kernel, &job.data, items, control)?;
    if job.settings.route == Route::Auto && items.len() > MOST_PAIRED {
        let per_node = cheap_features(&fitted, &job.data, items, control)?;
        if let Some(featured) = Featured::explicit(&fitted, &job.data, per_node, control)? {
            return featured.predictor(job, items, trial.c, control);
        }
    }
    let values = Values::of(&fitted, &job.data, control)?;
    predictor(job, fitted, &values, items, trial.c, control)
}

impl Contest<'_> {
    fn enter(
        &mut self,
        job: &Job<'_>,
        kernel: &Expression,
        source: &mut Source<'_>,
        control: &Control,
    ) -> Result<()> {
        let (race, leader) = (&self.race, self.leader.as_ref().map(|leader| &leader.1));
        let entry = match (race.folds(), leader) {
            (0, Some(_)) => return Ok(()),
            (0, None) => Entry { c: Trial::untried(kernel, &job.costs).c, losses: Vec::new() },
            _ => race.run(kernel, source, leader, control)?,
        };
        let trial = race.trial(kernel, &entry);
        if !trial.dropped && leader.is_none_or(|leader| race.mean(&entry) < race.mean(leader)) {
            self.leader = Some((self.trials.len(), entry));
            self.predictor = None;
            if !kernel.is_learned() {
                let (fitted, values) =
                    (kernel.fit(&job.data, control)?, source.values(kernel, self.items, 1)?);
                self.predictor =
                    Some(predictor(job, fitted, &values, self.items, trial.c, control)?);
            }
        }
        self.trials.push(trial);
        Ok(())
    }

    fn finish(self, job: &Job<'_>, control: &Control) -> Result<Trained> {
        let (best, _) = self.leader.expect("the first kernel is never dropped");
        let refitted = || refit(job, &self.trials[best], self.items, control);
        let predictor = self.predictor.map_or_else(refitted, Ok)?;
        Ok(Trained {
            predictor,
            trials: self.trials,
            best,
            folds: self.race.folds() / job.repeats(self.items),
            searched: self.items.len(),
            left_out: job.left_out,
        })
    }
}

fn predictor(
    job: &Job<'_>,
    kernel: FittedKernel,
    values: &Values,
    items: &[usize],
    c: f64,
    control: &Control,
) -> Result<Predictor> {
    let rows = values.cache();
    let fitting = Fitting::new(job, (&rows).into(), Some(&values.places), items, control)?;
    let item_at = values.item_at(items);
    fitting.finish((c, items.len(), Solution::Kernel), control, |machines| {
        Expansion::new(kernel, machines, &job.data, |row| item_at[row]).map(Scorer::Expansion)
    })
}
