//! Hidden Markov models against hmmlearn's values in `reference/hmm`.

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use xifold::generative::{Em, Emissions, Kind, Model, Parameters};
use xifold::prelude::{Control, Sequences, Structures};

use super::Checks;
use crate::data::Data;

pub(super) fn check(data: &Data, checks: &mut Checks) {
    for name in ["categorical", "categorical-left-right", "gaussian-diag", "gaussian-full"] {
        checks.run(&format!("hmm {name}"), || {
            let text = std::fs::read_to_string(data.path(&format!("reference/hmm/{name}.json")))?;
            compare(&serde_json::from_str(&text)?)
        });
    }
}

/// All numbers of nested arrays.
fn flat(value: &Value) -> Vec<f64> {
    match value {
        Value::Array(values) => values.iter().flat_map(flat).collect(),
        _ => value.as_f64().into_iter().collect(),
    }
}

fn parameters(given: &Value) -> Parameters {
    let (start, means) = (flat(&given["start"]), flat(&given["means"]));
    let emissions = if let Some(rows) = given["emission"].as_array() {
        Emissions::Categorical {
            symbols: (0..flat(&rows[0]).len()).map(|it| it.to_string()).collect(),
            probabilities: rows.iter().flat_map(|row| flat(row).into_iter().chain([0.0])).collect(),
        }
    } else if given["variances"].is_array() {
        Emissions::Diagonal { means, variances: flat(&given["variances"]) }
    } else {
        Emissions::Full { means, covariances: flat(&given["covariances"]) }
    };
    let (states, transitions) = (start.len(), flat(&given["transition"]));
    Parameters { kind: Kind::Chain, states, start, transitions, switching: Vec::new(), emissions }
}

fn numbers(model: &Parameters) -> Vec<f64> {
    let emitted = match &model.emissions {
        Emissions::Categorical { probabilities, .. } => probabilities.clone(),
        Emissions::Diagonal { means, variances: spreads }
        | Emissions::Full { means, covariances: spreads } => [&means[..], spreads].concat(),
    };
    [&model.start[..], &model.transitions, &emitted].concat()
}

fn compare(reference: &Value) -> Result<String> {
    let (model, control) = (Model::new(parameters(&reference["parameters"]))?, Control::default());
    let cases = reference["sequences"].as_array().context("no sequences")?;
    let all = |key: &str| cases.iter().flat_map(|case| flat(&case[key])).collect::<Vec<_>>();
    let observed = cases.iter().map(|case| flat(&case["observations"]));
    let data = Structures::from(match cases[0]["observations"][0].as_array() {
        Some(step) => Sequences::from_series(step.len(), observed)?,
        None => Sequences::from_tokens(observed.map(|it| it.into_iter().map(|it| it.to_string())))?,
    });
    let mut worst = 0.0f64;
    let mut agree = |what: &str, found: Vec<f64>, expected: Vec<f64>| {
        ensure!(found.len() == expected.len(), "{what}: the number of values differs");
        for gap in found.iter().zip(expected).map(|(a, b)| (a - b).abs()) {
            ensure!(gap <= 1e-9, "{what} is off by {gap:e}");
            worst = worst.max(gap);
        }
        Ok(())
    };
    agree("a likelihood", model.log_likelihoods(&data, &control)?, all("log_likelihood"))?;
    agree("a posterior", model.posteriors(&data, &control)?, all("posteriors"))?;
    let decoded = model.viterbi(&data, &control)?;
    agree("a path", decoded.states.into_iter().map(f64::from).collect(), all("viterbi_path"))?;
    agree("a path's score", decoded.log_probabilities, all("viterbi_log_probability"))?;
    for iterations in [1, 10] {
        let after = &reference[format!("after_{iterations}_em")];
        let em = Em { iterations, tolerance: 0.0, smoothing: 0.0, ..Em::default() };
        let (fitted, report) = em.refine(&model, &data, &control)?;
        let expected = numbers(&parameters(&after["parameters"]));
        agree("a fitted parameter", numbers(fitted.parameters()), expected)?;
        let totals = ["total_log_likelihood_before_each_step", "total_log_likelihood"];
        agree("an objective", report.objectives, totals.map(|key| flat(&after[key])).concat())?;
    }
    Ok(format!("likelihoods, posteriors, paths and 10 EM steps within {worst:.1e}"))
}
