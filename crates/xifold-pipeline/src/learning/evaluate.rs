//! How well the whole of training, its search included, does on items that it has not seen.

use xifold_core::Control;
use xifold_kernels::Batch;
use xifold_structures::Dataset;

use super::defaults::baseline;
use super::job::Job;
use super::race::Split;
use super::search::search;
use super::targets::{Targets, labelled};
use super::{Predictions, Quality, Result, Task, TrainError, Trained, Trainer};

/// The result of [`Trainer::test`] or [`Trainer::cross_validate`].
#[derive(Debug, Clone, PartialEq)]
pub struct Evaluation {
    /// Over all test items. The AUC is the mean of the folds', where each has one.
    pub quality: Quality,
    /// Each fold's model and its quality; just one with a test set.
    pub folds: Vec<(Trained, Quality)>,
    /// The test items that have a target.
    pub items: usize,
    /// How many of those equal an item that their model was trained on.
    pub seen: usize,
    /// The quality of a model tuned in the same way that sees only which labels an item has.
    pub baseline: Quality,
}

impl Trainer {
    /// Trains on `data`, and predicts those items of `test` that have a target.
    pub fn test(&self, data: &Dataset, test: &Dataset, control: &Control) -> Result<Evaluation> {
        let mut job = self.job_to_assess(data, control)?;
        let checked = checked_test_data(test, &job, control);
        let (test, seen) = checked.map_err(|error| TrainError::TestData(error.into()))?;
        let assess = |job: &Job<'_>| {
            let trained = job.train(control)?;
            let quality = Quality::of(&trained.predictor.predict(&test, control)?, &test)?;
            Ok::<_, TrainError>((trained, quality))
        };
        let (trained, quality) = assess(&job)?;
        (job.kernels, job.costs) = (vec![baseline(&job.data)], Vec::new());
        let baseline = assess(&job)?.1;
        Ok(Evaluation {
            folds: vec![(trained, quality.clone())],
            quality,
            items: test.len(),
            seen,
            baseline,
        })
    }

    /// Nested cross-validation: each fold is predicted by a model that was chosen and trained on the
    /// others. By default there are 10 folds, or as many as there are items or groups if that is less.
    pub fn cross_validate(
        &self,
        data: &Dataset,
        folds: Option<usize>,
        control: &Control,
    ) -> Result<Evaluation> {
        let mut job = self.job_to_assess(data, control)?;
        let all: Vec<_> = (0..job.data.len()).collect();
        let splits =
            job.splits(&all, folds.unwrap_or_else(|| job.most_folds(&all).clamp(2, 10)), true, 0)?;
        let places = Batch::new(&*job.data, control).distinct()?.1;
        let mut seen = 0;
        for (fold, (training, held_out)) in (1..).zip(&splits) {
            if let (Some(only), Targets::Classes(classes, _)) =
                (job.targets.only_class(training), &job.targets)
            {
                return Err(TrainError::OneClassInFold {
                    fold,
                    class: classes.names[only].clone(),
                });
            }
            let mut trained_on = vec![false; places.len()];
            training.iter().for_each(|&item| trained_on[places[item]] = true);
            seen += held_out.iter().filter(|&&item| trained_on[places[item]]).count();
        }
        let (quality, folds) = nested(&job, &splits, control)?;
        (job.kernels, job.costs) = (vec![baseline(&job.data)], Vec::new());
        Ok(Evaluation {
            quality,
            folds,
            items: all.len(),
            seen,
            baseline: nested(&job, &splits, control)?.0,
        })
    }

    fn job_to_assess<'a>(&'a self, data: &'a Dataset, control: &Control) -> Result<Job<'a>> {
        if self.task == Some(Task::Novelty) {
            return Err(TrainError::Settings("novelty detection has no targets to be assessed by"));
        }
        Job::new(self, data, control)
    }
}

fn nested(
    job: &Job<'_>,
    splits: &[Split],
    control: &Control,
) -> Result<(Quality, Vec<(Trained, Quality)>)> {
    let parts: Vec<_> = splits.iter().map(|split| split.0.clone()).collect();
    let (mut folds, items) = (Vec::new(), job.data.len());
    let mut pooled = Predictions {
        names: vec![],
        classes: vec![0; items],
        scores: vec![0.0; items],
        positive: None,
    };
    if let Targets::Classes(classes, _) = &job.targets {
        pooled.names.clone_from(&classes.names);
        pooled.positive = (classes.names.len() == 2).then_some(job.positive.unwrap_or(1));
    }
    for (trained, (_, held_out)) in search(job, &parts, control)?.into_iter().zip(splits) {
        let test = job.data.select(held_out)?;
        let predictions = trained.predictor.predict(&test, control)?;
        for (at, &item) in held_out.iter().enumerate() {
            pooled.scores[item] = predictions.scores[at];
            pooled.classes[item] = pooled
                .names
                .iter()
                .position(|name| Some(&**name) == predictions.class(at))
                .unwrap_or(0);
        }
        folds.push((trained, Quality::of(&predictions, &test)?));
    }
    let mut quality = Quality::of(&pooled, &job.data)?;
    // Different models score on different scales, so ranking across folds would understate them.
    let total: Option<f64> = folds.iter().map(|fold| fold.1.auc()).sum();
    if let (Quality::Classes { auc: Some(auc), .. }, Some(total)) = (&mut quality, total) {
        *auc = total / folds.len() as f64;
    }
    Ok((quality, folds))
}

/// The items of `test` that have a target, and how many of them equal a training item. Data of the
/// wrong kind fails here, before the search.
fn checked_test_data(test: &Dataset, job: &Job<'_>, control: &Control) -> Result<(Dataset, usize)> {
    let test = test.select(&labelled(test)?)?;
    if let Targets::Values(_) = job.targets {
        Targets::new(&test, Task::Regress)?;
    }
    let (distinct, places) = Batch::joined(&*job.data, &test, control)?.distinct()?;
    Ok((test, places[job.data.len()..].iter().filter(|&&place| place < distinct.columns()).count()))
}
