//! The search over kernels, for several training sets at once so that they share kernel values.

use xifold_core::Control;

use super::fitting::Fitting;
use super::job::Job;
use super::race::{Entry, Race};
use super::source::{self, Source, Values};
use super::targets::Targets;
use super::{Expansion, Predictor, Readout, Result, Trained, Trial};
use crate::{Expression, FittedKernel};

/// Kernel values grow with the square of the items, and the choice of a model hardly changes. So beyond
/// `MOST_SEARCHED` items, the search runs on a sample.
const MOST_SEARCHED: usize = 12_000;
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
    if job.has_choice() && parts.iter().any(|items| items.len() > MOST_SEARCHED) {
        return parts.iter().map(|items| search_on_sample(job, items, control)).collect();
    }
    let mut contests = Vec::new();
    for items in parts {
        let race = Race::new(job, job.inner_splits(items)?);
        contests.push(Contest { items, race, trials: Vec::new(), leader: None, predictor: None });
    }
    let stage = control.stage("choosing a model", job.kernels.len() * parts.len());
    for kernels in job.kernels.chunk_by(|a, b| a.core() == b.core()) {
        let mut source = Source::new(&job.data, kernels.len() > 1, control);
        for kernel in kernels {
            for contest in &mut contests {
                contest.enter(job, kernel, &mut source, control)?;
                stage.advance(1)?;
            }
        }
    }
    drop(stage);
    contests.into_iter().map(|contest| contest.finish(job, control)).collect()
}

fn search_on_sample(job: &Job<'_>, items: &[usize], control: &Control) -> Result<Trained> {
    let sampled = job.sample(items, SAMPLE)?.train(control)?;
    Ok(Trained { predictor: refit(job, &sampled.trials[sampled.best], items, control)?, ..sampled })
}

fn refit(job: &Job<'_>, trial: &Trial, items: &[usize], control: &Control) -> Result<Predictor> {
    let fitted = source::fit(&trial.kernel, &job.data, items, control)?;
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
            (0, None) => Entry { c: job.costs.first().copied().unwrap_or(1.0), losses: Vec::new() },
            _ => race.run(kernel, source, leader, control)?,
        };
        let (c, complete) = (entry.c, race.is_complete(&entry));
        let score = (race.folds() > 0).then(|| match job.targets {
            Targets::Values(_) => race.mean(&entry).sqrt() * job.unit,
            _ => race.mean_of(entry.losses.iter().map(|loss| 1.0 - loss.round())),
        });
        if complete && leader.is_none_or(|leader| race.mean(&entry) < race.mean(leader)) {
            self.leader = Some((self.trials.len(), entry));
            self.predictor = None;
            if !kernel.is_learned() {
                let (fitted, values) =
                    (kernel.fit(&job.data, control)?, source.values(kernel, self.items, 1)?);
                self.predictor = Some(predictor(job, fitted, &values, self.items, c, control)?);
            }
        }
        self.trials.push(Trial { kernel: kernel.clone(), c, score, dropped: !complete });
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
    let mut fitting = Fitting::new(job, &rows, &values.places, items, control)?;
    let fit = fitting.fit(c, control)?;
    let readout = match &job.targets {
        Targets::Classes(all, _) => Readout::Classes {
            names: fitting.classes().iter().map(|&class| all.names[class].clone()).collect(),
            positive: fitting
                .classes()
                .iter()
                .position(|&class| Some(class) == job.positive)
                .unwrap_or(1),
        },
        Targets::Values(_) => Readout::Value,
        Targets::None => Readout::Novelty,
    };
    Ok(Predictor {
        converged: fit.converged && kernel.converged(),
        expansion: Expansion::new(kernel, fit.machines, &job.data, items, &values.places)?,
        readout,
        learner: job.settings.learner,
        c,
        training_items: items.len(),
    })
}
