//! The table of topographic maps and activation masks.
//!
//! A map sees no classes, so one map of the whole training file serves every fold and every ε.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use xifold::generative::{ActivationMask, Em, Map};
use xifold::learn::{Example, Folds, RowCache, Svm, Voting};
use xifold::prelude::*;

use super::{COSTS, Runs, summary};
use crate::accuracy::BENCHMARKS;
use crate::data::Data;

const EPSILONS: [f64; 3] = [0.05, 0.1, 0.2];
/// The published test errors of the map alone, and of the masks at each ε.
const PUBLISHED: [(usize, [f64; 4]); 4] = [
    (9, [13.13, 3.45, 3.30, 3.37]),
    (10, [7.21, 3.51, 3.41, 3.65]),
    (15, [9.12, 3.88, 3.47, 3.45]),
    (20, [7.52, 3.37, 3.35, 3.43]),
];

/// Trees with their classes, numbered from 0.
struct Trees(Structures, Vec<usize>);

impl Trees {
    fn new(data: Dataset) -> Result<Self> {
        let class = |it: &Option<String>| it.as_ref()?.parse::<usize>().ok()?.checked_sub(1);
        let classes = data.targets().and_then(|all| all.iter().map(class).collect());
        Ok(Self(data.fields()[0].structures.clone(), classes.context("classes count from 1")?))
    }

    /// In percent.
    fn error(&self, predicted: impl Iterator<Item = usize>) -> f64 {
        let wrong = predicted.zip(&self.1).filter(|(found, class)| found != *class).count();
        100.0 * wrong as f64 / self.1.len() as f64
    }
}

pub(crate) fn table(data: &Data, runs: &Runs) -> Result<()> {
    let ([training, test], control) = (BENCHMARKS[0].load(data)?, Control::default());
    let (training, test) = (Trees::new(training)?, Trees::new(test)?);
    println!("| grid | | map alone | ε = 0.05 | ε = 0.1 | ε = 0.2 |\n|---|---|---|---|---|---|");
    for (grid, published) in PUBLISHED {
        if !format!("{grid}x{grid}").contains(&runs.filter) {
            continue;
        }
        let mut errors = [const { Vec::new() }; 4];
        for seed in 0..runs.seeds {
            let (map, report) =
                Map::fit(grid, &Em { seed, ..Em::default() }, &training.0, &control)?;
            ensure!(report.converged, "the map did not converge");
            errors[0].push(nearest_root_error(&map, &training, &test)?);
            let map = Arc::new(map);
            for (errors, epsilon) in errors[1..].iter_mut().zip(EPSILONS) {
                let kernel = ActivationMask::new(Arc::clone(&map), epsilon, 1.0)?.normalize();
                errors.push(svm_error(&kernel, &training, &test)?);
            }
        }
        let published = published.map(|error| format!("{error:.2}")).join(" | ");
        println!("| {grid} × {grid} | published | {published} |");
        println!("| | xifold | {} |", errors.map(|it| summary(&it)).join(" | "));
    }
    Ok(())
}

/// The map's own classifier: the commonest class among the training roots that lie nearest.
fn nearest_root_error(map: &Map, training: &Trees, test: &Trees) -> Result<f64> {
    let roots = |Trees(trees, _): &Trees| {
        let points = map.project(trees, &Control::default())?;
        anyhow::Ok(Vec::from_iter((0..trees.len()).map(|it| points[trees.nodes(it).end - 1])))
    };
    let known = roots(training)?;
    let classify = |[x, y]: [f64; 2]| {
        let distances = known.iter().map(|it| (it[0] - x).powi(2) + (it[1] - y).powi(2));
        let (least, mut votes) = (distances.clone().fold(f64::MAX, f64::min), BTreeMap::new());
        for (_, &class) in distances.zip(&training.1).filter(|it| it.0 == least) {
            *votes.entry(class).or_insert(0) += 1;
        }
        votes.into_iter().max_by_key(|it| it.1).map_or(0, |it| it.0)
    };
    Ok(test.error(roots(test)?.into_iter().map(classify)))
}

fn svm_error(kernel: &dyn Kernel, training: &Trees, test: &Trees) -> Result<f64> {
    let control = &Control::default();
    let matrix = Gram::new(kernel, &training.0, control)?.matrix(control)?;
    let rows = RowCache::new(&matrix, control.memory());
    let examples =
        |items: &[usize]| Vec::from_iter(items.iter().map(|&it| Example::new(it, training.1[it])));
    let voting = Voting::new(training.1.iter().max().map_or(0, |last| last + 1));
    let decide = |scores: &[f64]| voting.decide(scores).0;
    let (folds, mut wrong) = (Folds::stratified(&training.1, 3, 0)?, [0; COSTS.len()]);
    for (known, held_out) in (0..folds.count()).map(|fold| folds.split(fold)) {
        let fits = Svm::classifier(&rows, &examples(&known))?.fit_each(&COSTS, control)?;
        for (wrong, fit) in wrong.iter_mut().zip(fits) {
            let scores = fit.machines.score_items(&rows, &held_out, control)?;
            let classes = scores.chunks(voting.machines()).map(decide).zip(&held_out);
            *wrong += classes.filter(|&(class, &item)| class != training.1[item]).count();
        }
    }
    let c = COSTS[(0..COSTS.len()).min_by_key(|&at| wrong[at]).unwrap_or(0)];
    let fit =
        Svm::classifier(&rows, &Example::each(training.1.iter().copied()))?.fit(c, control)?;
    ensure!(fit.converged, "the SVM did not converge");
    let support = training.0.select(fit.machines.support())?;
    let values = Gram::between(kernel, &test.0, &support, control)?.matrix(control)?;
    let scores = fit.machines.score(test.1.len(), values.values());
    Ok(test.error(scores.chunks(voting.machines()).map(decide)))
}
