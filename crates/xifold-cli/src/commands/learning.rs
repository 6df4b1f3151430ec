//! What the commands that learn share: their messages and reports.

use std::path::Path;

use anyhow::anyhow;
use serde_json::{Value, json};
use xifold_pipeline::{Learner, Predictor, Quality, Readout, Solution, Task, TrainError, Trained};

use crate::report::{Report, number, percent};
use crate::session::Session;

/// Beyond this many classes, only the JSON form and the plot have a line for each.
const LISTED_CLASSES: usize = 30;

/// Names the file that `error` is about, and the option that would help.
pub(super) fn explained(error: TrainError, file: &Path) -> anyhow::Error {
    match error {
        TrainError::Kernel(error) => super::kernel_options::explained(error, file),
        TrainError::Stopped(stop) => super::kernel_options::explained(stop.into(), file),
        _ => anyhow!("{}: {error}", file.display()),
    }
}

pub(super) fn warn_unless_converged(converged: bool, session: &Session) {
    if !converged {
        session.warn("warning: a solver did not converge, so the result is approximate");
    }
}

/// Adds what a model predicts.
pub(super) fn describe_readout(readout: &Readout, report: &mut Report) {
    report.fact("task", readout.task().to_string());
    if let Readout::Classes { names, positive } = readout {
        match names.len() {
            ..=LISTED_CLASSES => report.line("classes", names.join(", ")),
            count => report.line("classes", count),
        };
        report.json("classes", &names[..]);
        if names.len() == 2 {
            report.fact("positive", &*names[*positive]);
        }
    }
}

pub(super) fn describe(predictor: &Predictor) -> Report {
    let mut report = Report::default();
    report.fact("model", if predictor.learner() == Learner::Svm { "svm" } else { "ridge" });
    describe_readout(predictor.readout(), &mut report);
    let (support, fields) = (predictor.dimension(), predictor.items().fields());
    let kinds: Vec<_> = fields.iter().map(|field| field.structures.kind()).collect();
    report.fact("takes", kinds.join(" and "));
    report.fact("kernel", predictor.kernel().expression().to_string()).fact("C", predictor.c());
    describe_route(predictor.solution(), &mut report);
    let (items, kept) = (predictor.training_items(), predictor.expansion().map(|_| support));
    match kept {
        Some(_) => report.line("support items", format_args!("{support} of {items}")),
        None => report.line("weights", format_args!("for {support} features, from {items} items")),
    };
    report.json("support_items", kept).json("dimension", support);
    report.json("items", predictor.training_items());
    report.json("nodes", fields.iter().map(|it| it.structures.labels().len()).sum::<usize>());
    if !predictor.converged() {
        report.line("converged", "no: the scores are approximate");
    }
    report.json("converged", predictor.converged());
    report
}

pub(super) fn describe_route(solution: Solution, report: &mut Report) {
    if solution != Solution::Kernel {
        report.line("route", solution);
    }
    report.json("route", if solution == Solution::Kernel { "kernel" } else { "linear" });
    report.json("approximation", (!solution.is_exact()).then(|| solution.to_string()));
}

/// Says so if the linear route changed the problem.
pub(super) fn note_route(solution: Solution, session: &Session) {
    match solution {
        Solution::Kernel | Solution::Features => {}
        _ => session
            .note(format_args!("the route is {solution}; --route kernel is exact and slower")),
    }
}

/// The name of a task's main score, and how to show one.
pub(super) fn measure(task: Task) -> (&'static str, fn(f64) -> String) {
    if task == Task::Regress { ("rmse", number) } else { ("accuracy", percent) }
}

/// Adds the kernels that were tried.
pub(super) fn describe_search(trained: &Trained, report: &mut Report) {
    let (name, shown) = measure(trained.predictor.readout().task());
    let mut rows = Vec::new();
    if trained.folds > 0 {
        report.line("", "");
        let method = match trained.folds {
            1 => "on held-out items".to_owned(),
            folds => format!("by {folds}-fold cross-validation"),
        };
        report.line("search", format_args!("{name:>8} {:>7}  kernel, {method}", "C"));
    }
    for (at, trial) in trained.trials.iter().enumerate() {
        let Some(score) = trial.score else { continue };
        let label = if at == trained.best {
            "  chosen"
        } else if trial.dropped {
            "  dropped early"
        } else {
            ""
        };
        report.line(label, format_args!("{:>8} {:>7}  {}", shown(score), trial.c, trial.kernel));
        rows.push(json!({ "kernel": trial.kernel.to_string(), "C": trial.c, name: score, "dropped": trial.dropped }));
    }
    if trained.searched < trained.predictor.training_items() {
        report.line("", format_args!("on a sample of {} items", trained.searched));
    }
    report.json("search", rows);
}

pub(super) fn describe_quality(quality: &Quality, report: &mut Report) {
    let mut add = |key: &str, label: &str, value: Option<f64>, shown: fn(f64) -> String| {
        if let Some(value) = value {
            report.line(label, shown(value));
        }
        report.json(key, value);
    };
    match quality {
        Quality::Classes { confusion, auc, .. } => {
            add("accuracy", "accuracy", Some(confusion.accuracy()), percent);
            add(
                "balanced_accuracy",
                "balanced accuracy",
                Some(confusion.balanced_accuracy()),
                percent,
            );
            add("macro_f1", "macro F1", Some(confusion.macro_f1()), number);
            add("auc", "AUC", *auc, number);
        }
        Quality::Values { errors, .. } => {
            add("rmse", "RMSE", Some(errors.rmse), number);
            add("mae", "MAE", Some(errors.mae), number);
            add("r2", "R²", errors.r2, number);
        }
    }
}

/// Adds a line per class, with its row of the confusion matrix.
pub(super) fn describe_classes(quality: &Quality, report: &mut Report) {
    let Quality::Classes { names, confusion, .. } = quality else { return };
    let counts = confusion.counts();
    let class = |at: usize| {
        json!({
            "class": names[at], "items": confusion.size(at),
            "precision": confusion.precision(at), "recall": confusion.recall(at), "f1": confusion.f1(at),
        })
    };
    report
        .json("by_class", (0..names.len()).map(class).collect::<Value>())
        .json("confusion", counts);
    if names.len() > LISTED_CLASSES {
        return;
    }
    let width = |at: usize| {
        counts
            .iter()
            .map(|row| row[at].to_string().len())
            .fold(names[at].chars().count(), usize::max)
    };
    let cells = |cell: &dyn Fn(usize) -> String| {
        (0..names.len()).map(|at| format!(" {:>1$}", cell(at), width(at))).collect::<String>()
    };
    report.line("", "");
    report.line(
        "true class",
        format_args!("precision  recall  predicted as{}", cells(&|at| names[at].clone())),
    );
    for (class, name) in names.iter().enumerate() {
        let (precision, recall) =
            (percent(confusion.precision(class)), percent(confusion.recall(class)));
        let row = cells(&|at| counts[class][at].to_string());
        report
            .line(&format!("  {name}"), format_args!("{precision:>9} {recall:>7} {:13}{row}", ""));
    }
}
