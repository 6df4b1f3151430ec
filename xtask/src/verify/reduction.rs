//! Reduced models against the SVMs that they replace, on the test files.

use std::time::Instant;

use anyhow::{Result, ensure};
use xifold::formats::ItemOptions;
use xifold::pipeline::{Fitted, Predictions, Trainer};
use xifold::prelude::*;

use super::Checks;
use crate::data::Data;

const SETS: [(&str, &str); 3] = [
    ("INEX 2005", "inex2005/inex05.{}.elastic.tree.gz"),
    ("INEX 2006", "inex2006/inex06.{}.elastic.tree.gz"),
    ("EP300", "dna-ep300/EP300.{}.fasta.gz"),
];

pub(super) fn check(data: &Data, checks: &mut Checks) {
    for (name, pattern) in SETS {
        checks.run(&format!("reduction of {name}"), || {
            let class_from_header = pattern.contains("fasta").then_some(true);
            let item = ItemOptions { class_from_header, ..ItemOptions::default() };
            let options = ReadOptions { item, ..ReadOptions::default() };
            let load = |split| data.dataset(&pattern.replace("{}", split), &options);
            compare(&load("train")?, &load("test")?)
        });
    }
}

/// The predictions, and the least time of three for making them, as items a second.
fn timed<E>(
    items: usize,
    predict: impl Fn() -> Result<Predictions, E>,
) -> Result<(Predictions, f64), E> {
    let mut fastest = f64::INFINITY;
    for _ in 0..3 {
        let start = Instant::now();
        predict()?;
        fastest = fastest.min(start.elapsed().as_secs_f64());
    }
    Ok((predict()?, items as f64 / fastest))
}

fn compare(training: &Dataset, test: &Dataset) -> Result<String> {
    let control = Control::default();
    let kilobytes = |fitted: Fitted| Model::from(fitted).to_bytes().len() / 1000;
    let trainer = Trainer { kernels: vec!["normalize(routes)".parse()?], ..Trainer::default() };
    let svm = trainer.train(training, &control)?.predictor;
    let (expected, rate) = timed(test.len(), || svm.predict(test, &control))?;
    let (support, size) = (svm.dimension(), kilobytes(Fitted::Predictor(svm.clone())));
    let mut found = format!("\n    SVM: {support} support items, {size} kB, {rate:.0} items/s");
    for (name, minimal) in [("reduced", false), ("minimal", true)] {
        let reduced = svm.reduce(minimal, &control)?;
        let (predictions, rate) = timed(test.len(), || reduced.predict(test, &control))?;
        let errors = predictions.scores.iter().zip(&expected.scores).map(|(a, b)| (a - b).abs());
        let worst = errors.fold(0.0, f64::max);
        ensure!(
            worst <= 1e-8 && predictions.classes == expected.classes,
            "the {name} model is off by {worst:.1e}"
        );
        let (states, size) = (reduced.system().dimension(), kilobytes(Fitted::Reduced(reduced)));
        found += &format!(
            "\n    {name}: {states} states, {size} kB, {rate:.0} items/s, scores within {worst:.1e}"
        );
    }
    Ok(found)
}
