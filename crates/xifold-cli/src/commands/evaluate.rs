use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};
use xifold_learn::metrics::spread;
use xifold_pipeline::{Evaluation, Quality, TrainError, Trained};

use super::kernel_options::load;
use super::learning::{
    describe_classes, describe_quality, describe_route, describe_search, explained, measure,
    note_route, warn_unless_converged,
};
use super::training_options::Training;
use crate::data::Reader;
use crate::plot::{Plot, Scatter, confusion_chart};
use crate::report::{Report, number};
use crate::session::Session;

#[derive(clap::Args)]
pub(crate) struct Evaluate {
    /// The items with their classes or values
    data: PathBuf,
    /// Train on DATA and test on these items
    #[arg(long, value_name = "DATA2", conflicts_with = "folds")]
    test: Option<PathBuf>,
    /// Cross-validate on DATA, with a search of its own inside each fold [default: 10]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..))]
    folds: Option<u32>,
    /// Draw the confusion matrix, or the predicted values against the true ones
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    training: Training,
    #[command(flatten)]
    reader: Reader,
}

impl Evaluate {
    pub(super) fn run(self, session: &Session) -> Result<()> {
        let (plot, control) = (Plot::create(self.plot.as_deref())?, &session.control);
        let (trainer, data) = self.training.load(&self.reader, &self.data, session)?;
        let found = match &self.test {
            Some(path) => trainer.test(&data.dataset, &load(&self.reader, path, session)?, control),
            None => {
                trainer.cross_validate(&data.dataset, self.folds.map(|it| it as usize), control)
            }
        };
        let found = found.map_err(|error| match (error, &self.test) {
            (TrainError::TestData(error), Some(path)) => explained(*error, path),
            (error, _) => explained(error, &self.data),
        })?;
        let converged = found.folds.iter().all(|fold| fold.0.predictor.converged());
        note_route(found.folds[0].0.predictor.solution(), session);
        warn_unless_converged(converged, session);
        plot.draw(|| chart(&found.quality))?;
        describe(&found).json("converged", converged).print(session)
    }
}

fn describe(Evaluation { quality, folds, items, seen, baseline }: &Evaluation) -> Report {
    let (mut report, first) = (Report::default(), &folds[0].0);
    let task = first.predictor.readout().task();
    let (name, shown) = measure(task);
    report.fact("task", task.to_string());
    report.line("test items", format_args!("{items}, of which {seen} also occur in training"));
    report.json("items", *items).json("seen_in_training", *seen);
    if first.left_out > 0 {
        report.line("left out", format_args!("{} without a target or weight", first.left_out));
    }
    describe_quality(quality, &mut report);
    report.line(
        "labels baseline",
        format_args!("{}, with all structure ignored", shown(baseline.score())),
    );
    report.json("baseline", json!({ name: baseline.score(), "auc": baseline.auc() }));

    describe_route(first.predictor.solution(), &mut report);
    if let [_] = folds[..] {
        report.fact("kernel", first.predictor.kernel().expression().to_string());
        report.fact("C", first.predictor.c());
        describe_search(first, &mut report);
    } else {
        let choice = |trained: &Trained| trained.trials[trained.best].kernel.to_string();
        let scores: Vec<_> = folds.iter().map(|fold| fold.1.score()).collect();
        report.line(
            "folds",
            format_args!(
                "{}, whose scores have a standard deviation of {}",
                folds.len(),
                shown(spread(&scores))
            ),
        );
        let mut choices: Vec<_> = folds.iter().map(|fold| choice(&fold.0)).collect();
        choices.sort();
        let mut counted: Vec<_> = choices.chunk_by(String::eq).collect();
        counted.sort_by_key(|same| std::cmp::Reverse(same.len()));
        for same in counted {
            report.line(&format!("  {} chose", same.len()), &same[0]);
        }
        let fold = |(trained, quality): &(Trained, Quality)| json!({ "kernel": choice(trained), "C": trained.predictor.c(), name: quality.score() });
        report.json("folds", folds.iter().map(fold).collect::<Value>());
    }
    describe_classes(quality, &mut report);
    report
}

fn chart(quality: &Quality) -> String {
    match quality {
        Quality::Classes { names, confusion, .. } => confusion_chart(names, confusion),
        Quality::Values { errors, pairs } => Scatter {
            title: &format!("RMSE {} on {} items", number(errors.rmse), pairs.len()),
            labels: ["true value", "predicted value"],
            points: pairs.clone(),
            targets: None,
            diagonal: true,
        }
        .to_svg(),
    }
}
