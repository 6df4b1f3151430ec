//! The autoencoder's singular values and exact round trips.

use anyhow::{Result, anyhow, ensure};
use xifold::pipeline::Fitted;
use xifold::prelude::*;
use xifold::svd::faer::Mat;
use xifold::svd::{Method, Operator};
use xifold::xi::Xi;

use super::Checks;
use crate::data::Data;

const TOLERANCE: f64 = 1e-7;

/// The first and p-th singular values of each training split, from SciPy's PROPACK.
const PIANO_ROLLS: [(&str, usize, [f64; 2]); 3] = [
    ("jsb-chorales", 250, [508.54592408, 37.71719189]),
    ("nottingham", 100, [4499.08540103, 356.99894034]),
    ("piano-midi", 100, [3006.7820283, 289.6497025]),
];

const INEX_2005: &str = "inex2005/inex05.train.elastic.tree.gz";
const INEX_2006: &str = "inex2006/inex06.train.elastic.tree.gz";
const VOWELS: &str = "japanese-vowels/JapaneseVowels_TRAIN.ts.gz";
const TRAJECTORIES: &str = "character-trajectories/CharacterTrajectories_TRAIN.ts.gz";

pub(super) fn check(data: &Data, checks: &mut Checks) {
    let load = |name: &str| data.dataset(name, &ReadOptions::default());
    for (name, dimension, expected) in PIANO_ROLLS {
        checks.run(&format!("autoencoder spectrum of {name}"), || {
            let options = ReadOptions { split: Some("train".into()), ..ReadOptions::default() };
            let dataset = data.dataset(&format!("piano-rolls/{name}.json.gz"), &options)?;
            let model = fit(&dataset, Settings::new(Dimension::Fixed(dimension)))?;
            ensure!(model.dimension() == dimension, "only {} values", model.dimension());
            compare(
                &[model.singular_values()[0], model.singular_values()[dimension - 1]],
                &expected,
            )
        });
    }
    for (name, dimension) in [(INEX_2006, 256), (VOWELS, 100), (TRAJECTORIES, 200)] {
        checks.run(&format!("autoencoder against a dense SVD of {name}"), || {
            against_dense(&load(name)?, dimension)
        });
    }
    for name in [INEX_2006, INEX_2005, VOWELS, TRAJECTORIES] {
        checks.run(&format!("autoencoder round trip of {name}"), || round_trip(&load(name)?));
    }
}

fn fit(dataset: &Dataset, settings: Settings) -> Result<Autoencoder> {
    let model = settings.fit(&dataset.fields()[0].structures, &Control::default())?;
    ensure!(model.converged(), "the solver did not converge");
    Ok(model)
}

fn compare(found: &[f64], expected: &[f64]) -> Result<String> {
    let errors = found.iter().zip(expected).map(|(found, expected)| (found / expected - 1.0).abs());
    let worst = errors.max_by(f64::total_cmp).unwrap_or(f64::NAN);
    ensure!(worst <= TOLERANCE, "a singular value is off by {worst:.1e}");
    Ok(format!("within {worst:.1e}"))
}

fn against_dense(dataset: &Dataset, dimension: usize) -> Result<String> {
    let xi = Xi::new(&dataset.fields()[0].structures, None, &Control::default())?;
    let mut matrix = Mat::zeros(xi.shape().0, xi.shape().1);
    xi.copy_rows(0, matrix.as_mut());
    let expected = matrix.singular_values().map_err(|error| anyhow!("{error:?}"))?;
    let mut found = Vec::new();
    for method in [Method::Auto, Method::Lanczos] {
        let mut settings = Settings::new(Dimension::Fixed(dimension));
        settings.solver.method = method;
        let model = fit(dataset, settings)?;
        ensure!(model.dimension() == dimension, "only {} values", model.dimension());
        found.push(format!("{method:?} {}", compare(model.singular_values(), &expected)?));
    }
    Ok(found.join(", "))
}

fn round_trip(dataset: &Dataset) -> Result<String> {
    let model = fit(dataset, Settings { presence: true, ..Settings::new(Dimension::Exact) })?;
    let outcome = model.reconstruct(&dataset.fields()[0].structures, &Control::default())?;
    let (share, error, dimension) =
        (outcome.exact_share(), outcome.relative_error, model.dimension());
    ensure!(share == 1.0 && !outcome.shapes_supplied, "only {share} of the items are exact");
    let megabytes = Model::from(Fitted::Autoencoder(model)).to_bytes().len() as f64 / 1e6;
    ensure!(megabytes < 400.0, "the model takes {megabytes:.0} MB");
    Ok(format!("all exact at dimension {dimension}, error {error:.1e}, {megabytes:.1} MB"))
}
