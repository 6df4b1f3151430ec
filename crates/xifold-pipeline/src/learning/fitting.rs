//! One learner on one set of training items, along a list of costs.

use xifold_core::Control;
use xifold_learn::metrics::spread;
use xifold_learn::{Example, Machines, Rows, Svm, Voting, ridge};

use super::job::Job;
use super::scorer::Scorer;
use super::targets::Targets;
use super::{ClassWeights, Learner, Predictor, Readout, Result, Solution};

/// The weight of the hinge loss beside the error, small enough to decide only ties.
const TIE_BREAK: f64 = 1e-5;

pub(super) struct Fitting<'a> {
    job: &'a Job<'a>,
    rows: Rows<'a>,
    /// Each item's row, where equal items share one.
    places: Option<&'a [usize]>,
    method: Method<'a>,
}

enum Method<'a> {
    Svm(Svm<'a>),
    Ridge(Vec<Example<f64>>),
    /// A fold that is left with one class can only predict it.
    Always(usize),
}

pub(super) struct Fit {
    pub(super) machines: Machines,
    pub(super) converged: bool,
    /// Whether a greater C would give the same machines.
    pub(super) saturated: bool,
}

fn row(places: Option<&[usize]>, item: usize) -> usize {
    places.map_or(item, |places| places[item])
}

impl<'a> Fitting<'a> {
    pub(super) fn new(
        job: &'a Job<'a>,
        rows: Rows<'a>,
        places: Option<&'a [usize]>,
        training: &[usize],
        control: &Control,
    ) -> Result<Self> {
        fn examples<T>(
            job: &Job<'_>,
            places: Option<&[usize]>,
            items: &[usize],
            of: impl Fn(usize) -> T,
        ) -> Vec<Example<T>> {
            let example = |&at: &usize| Example {
                item: row(places, at),
                target: of(at),
                weight: job.weights[at],
            };
            items.iter().map(example).collect()
        }
        let settings = job.settings;
        let svm = |svm: Svm<'a>| svm.with_tolerance(settings.tolerance).map(Method::Svm);
        let method = match (&job.targets, job.targets.only_class(training)) {
            (_, Some(class)) => Method::Always(class),
            (Targets::Classes(_, classes), _) => {
                let mut examples = examples(job, places, training, |at| classes[at]);
                if settings.class_weights == ClassWeights::Balanced {
                    Example::balance(&mut examples);
                }
                svm(Svm::classifier(rows, &examples)?)?
            }
            (Targets::Values(values), _) => {
                let examples = examples(job, places, training, |at| values[at]);
                let epsilon = settings
                    .epsilon
                    .unwrap_or_else(|| 0.1 * spread(&super::picked(values, training)));
                match settings.learner {
                    Learner::Svm => svm(Svm::regressor(rows, &examples, epsilon)?)?,
                    Learner::Ridge => Method::Ridge(examples),
                }
            }
            (Targets::None, _) => svm(Svm::one_class(
                rows,
                &examples(job, places, training, |_| ()),
                settings.nu,
                control,
            )?)?,
        };
        Ok(Self { job, rows, places, method })
    }

    /// Gives up on any one machine after `iterations`.
    pub(super) fn limited(self, iterations: usize) -> Self {
        match self.method {
            Method::Svm(svm) => {
                Self { method: Method::Svm(svm.with_iteration_limit(iterations)), ..self }
            }
            _ => self,
        }
    }

    /// Stops at `tolerance`, if that is sooner.
    pub(super) fn rough(self, tolerance: f64) -> Result<Self> {
        let Method::Svm(svm) = self.method else { return Ok(self) };
        let svm = svm.with_tolerance(tolerance.max(self.job.settings.tolerance))?;
        Ok(Self { method: Method::Svm(svm), ..self })
    }

    /// The model for the cost `c`, trained on `items` items. `keep` turns its machines into what is stored.
    pub(super) fn finish(
        mut self,
        (c, items, solution): (f64, usize, Solution),
        control: &Control,
        keep: impl FnOnce(Machines) -> Result<Scorer>,
    ) -> Result<Predictor> {
        let (fit, job) = (self.fit(c, control)?, self.job);
        let readout = match &job.targets {
            Targets::Classes(all, _) => Readout::Classes {
                names: self.classes().iter().map(|&class| all.names[class].clone()).collect(),
                positive: self
                    .classes()
                    .iter()
                    .position(|&it| Some(it) == job.positive)
                    .unwrap_or(1),
            },
            Targets::Values(_) => Readout::Value,
            Targets::None => Readout::Novelty,
        };
        drop(self);
        let scorer = keep(fit.machines)?;
        let (converged, learner) =
            (fit.converged && scorer.kernel().converged(), job.settings.learner);
        Ok(Predictor { scorer, readout, learner, c, training_items: items, converged, solution })
    }

    /// The classes that the machines tell apart.
    fn classes(&self) -> &[usize] {
        if let Method::Svm(svm) = &self.method { svm.classes() } else { &[] }
    }

    pub(super) fn fit(&mut self, c: f64, control: &Control) -> Result<Fit> {
        Ok(match &mut self.method {
            Method::Svm(svm) => {
                let fit = svm.fit(c, control)?;
                Fit { machines: fit.machines, converged: fit.converged, saturated: fit.bound == 0 }
            }
            Method::Ridge(examples) => {
                let fit = ridge(self.rows, examples, c.recip(), control)?;
                Fit { machines: fit.machines, converged: fit.converged, saturated: false }
            }
            Method::Always(_) => {
                Fit { machines: Machines::new(Vec::new())?, converged: true, saturated: true }
            }
        })
    }

    /// The loss of `fit` on each of `items`: about 0 or 1 for a class, and for a value the squared
    /// error in units of the targets' variance.
    pub(super) fn losses(&self, fit: &Fit, items: &[usize], control: &Control) -> Result<Vec<f64>> {
        let rows: Vec<_> = items.iter().map(|&item| row(self.places, item)).collect();
        let scores = fit.machines.score_items(self.rows, &rows, control)?;
        Ok(match (&self.job.targets, &self.method) {
            (Targets::Classes(_, truth), Method::Always(class)) => {
                items.iter().map(|&item| f64::from(truth[item] != *class)).collect()
            }
            (Targets::Classes(_, truth), _) => {
                let voting = Voting::new(self.classes().len());
                let loss = |(&item, scores): (&usize, &[f64])| match voting.decide(scores) {
                    (class, margin) if self.classes()[class] == truth[item] => {
                        TIE_BREAK * (1.0 - margin).clamp(0.0, 1.0)
                    }
                    _ => 1.0,
                };
                items.iter().zip(scores.chunks(voting.machines())).map(loss).collect()
            }
            (Targets::Values(truth), _) => items
                .iter()
                .zip(scores)
                .map(|(&item, score)| ((truth[item] - score) / self.job.unit).powi(2))
                .collect(),
            (Targets::None, _) => vec![0.0; items.len()],
        })
    }
}
