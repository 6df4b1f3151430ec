//! The generative tables of the lecture "Kernels for Structured Data", and the best kernel on its
//! data. Every choice is made by 3-fold cross-validation on the training file.

pub(crate) mod masks;

use anyhow::Result;
use xifold::pipeline::{Quality, Trained};
use xifold::prelude::*;

use crate::accuracy::BENCHMARKS;
use crate::data::Data;

#[derive(clap::Args)]
pub(crate) struct Runs {
    /// Run only the rows whose name contains this
    #[arg(default_value = "")]
    filter: String,
    /// The number of random starts to average over
    #[arg(long, default_value = "3", value_parser = clap::value_parser!(u64).range(1..))]
    seeds: u64,
}

/// The mean and the sample standard deviation.
fn summary(values: &[f64]) -> String {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    match values.len() {
        1 => format!("{mean:.2}"),
        count => format!("{mean:.2} ({:.2})", (squares / (count - 1) as f64).sqrt()),
    }
}

fn train(kernels: &[String], costs: &[f64], training: &Dataset) -> Result<Trained> {
    let kernels = kernels.iter().map(|text| text.parse()).collect::<Result<_, _>>()?;
    let trainer = Trainer { kernels, costs: costs.into(), folds: 3, ..Trainer::default() };
    Ok(trainer.train(training, &Control::default())?)
}

/// In percent.
fn accuracy(trained: &Trained, test: &Dataset) -> Result<f64> {
    Ok(100.0 * Quality::of(&trained.predictor.predict(test, &Control::default())?, test)?.score())
}

const COSTS: [f64; 6] = [1.0, 3.0, 10.0, 30.0, 100.0, 300.0];

/// Each row's name, the kinds of model whose states it counts, and its published accuracies.
#[rustfmt::skip]
const ROWS: [(&str, &[&str], [&str; 2]); 4] = [
    ("Fisher", &[], ["96.82 (0.1)", "39.47 (0.8)"]),
    ("Jac-BU", &["bottom_up"], ["94.22 (0.81)", "44.53 (0.09)"]),
    ("Jac-TD", &["top_down"], ["93.39 (2.19)", "44.38 (0.06)"]),
    ("Jac-TB", &["top_down", "bottom_up"], ["95.39 (0.14)", "44.78 (0.02)"]),
];

/// The kernels over the hidden states of `kinds`, or with none the Fisher kernels.
fn candidates(kinds: &[&str]) -> Vec<String> {
    if kinds.is_empty() {
        let models = ["top_down(2", "top_down(4", "bottom_up(2", "bottom_up(4,per_class=false"];
        return models.map(|model| format!("normalize(fisher({model},seed=SEED)))")).into();
    }
    let kernel = |(states, counts)| {
        let models: String = kinds.iter().map(|it| format!("{it}({states},seed=SEED),")).collect();
        format!("jaccard(hidden_states({models}counts={counts}))")
    };
    [(4, "expected"), (8, "expected"), (8, "viterbi"), (16, "viterbi")].map(kernel).into()
}

/// The first seed chooses the kernel and C; the others refit that choice from other starts.
pub(crate) fn kernels(data: &Data, runs: &Runs) -> Result<()> {
    println!("| data | kernel | published | xifold | chosen |\n|---|---|---|---|---|");
    for (at, benchmark) in BENCHMARKS[..2].iter().enumerate() {
        let [training, test] = benchmark.load(data)?;
        for (name, kinds, published) in ROWS {
            if !format!("{} {name}", benchmark.name).contains(&runs.filter) {
                continue;
            }
            let candidates = candidates(kinds);
            let seeded = |text: &str, seed: u64| text.replace("SEED", &seed.to_string());
            let first: Vec<_> = candidates.iter().map(|text| seeded(text, 0)).collect();
            let trained = train(&first, &COSTS, &training)?;
            let (chosen, c) = (&candidates[trained.best], trained.predictor.c());
            let mut scores = vec![accuracy(&trained, &test)?];
            for seed in 1..runs.seeds {
                scores.push(accuracy(&train(&[seeded(chosen, seed)], &[c], &training)?, &test)?);
            }
            let (data, ours) = (benchmark.name, summary(&scores));
            let chosen = chosen.replace(",seed=SEED", "");
            println!("| {data} | {name} | {} | {ours} | `{chosen}`, C = {c} |", published[at]);
        }
    }
    Ok(())
}

const MOST_PARTS: usize = 3;
const PARTS: [&str; 9] = [
    "jaccard(routes)",
    "jaccard(paths)",
    "normalize(ptk)",
    "gaussian(normalize(ptk))",
    "normalize(st)",
    "normalize(sst(lambda=0.1))",
    "normalize(fisher(top_down(2)))",
    "jaccard(fisher(top_down(2)))",
    "jaccard(hidden_states(top_down,bottom_up,counts=viterbi))",
];

/// Starts from the best of [`PARTS`], and adds the part that helps most for as long as one does.
pub(crate) fn best(data: &Data, filter: &str) -> Result<()> {
    for benchmark in BENCHMARKS[..2].iter().filter(|it| it.name.contains(filter)) {
        let ([training, test], name) = (benchmark.load(data)?, benchmark.name);
        let (mut chosen, mut leader) = (Vec::new(), None::<(f64, Trained)>);
        loop {
            let rest: Vec<_> = PARTS.into_iter().filter(|part| !chosen.contains(part)).collect();
            let sum = |&part| format!("sum({})", [&chosen[..], &[part]].concat().join(","));
            let trained = train(&rest.iter().map(sum).collect::<Vec<_>>(), &COSTS, &training)?;
            let (score, part) = (trained.trials[trained.best].score, rest[trained.best]);
            let (score, c) = (100.0 * score.unwrap_or(0.0), trained.predictor.c());
            println!("{name}: {score:.2} in cross-validation with {part} added, C = {c}");
            if leader.as_ref().is_some_and(|leader| leader.0 >= score) {
                break;
            }
            chosen.push(part);
            leader = Some((score, trained));
            if chosen.len() == MOST_PARTS {
                break;
            }
        }
        if let Some((_, trained)) = leader {
            let score = accuracy(&trained, &test)?;
            println!("{name}: {score:.2} on the test file with {}", chosen.join(" + "));
        }
    }
    Ok(())
}
