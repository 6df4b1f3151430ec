//! Learning from features, against the kernel solvers on their dot products.

use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use xifold_core::{Control, KernelRows};
use xifold_learn::{DotProducts, Example, FeatureRows, Nystrom, RowCache, Rows, Svm, ridge};

use crate::samples::{Plane, ROOMY, assert_close, config};

const WIDTH: usize = 20;

/// Counts, of which some rows are full and some empty, as a matrix and as rows.
fn counts(items: usize, seed: u64) -> (Vec<f64>, FeatureRows) {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let (mut matrix, mut rows) = (Vec::new(), FeatureRows::default());
    for item in 0..items {
        let density = [0.2, 0.5, 0.2, 1.0, 0.3, 0.02][item % 6];
        let mut count =
            |_| f64::from(random.random_bool(density)) * f64::from(random.random_range(1..4)) / 8.0;
        let row: Vec<_> = (0..WIDTH).map(&mut count).collect();
        let mut one = FeatureRows::default();
        one.push(&(0..).zip(row.iter().copied()).filter(|it| it.1 != 0.0).collect::<Vec<_>>());
        rows.append(&one);
        matrix.extend(row);
    }
    (matrix, rows)
}

/// For each learner and C, the objectives, and the scores less the first, since the bias may be a range.
fn results(rows: Rows<'_>, values: &[Example<f64>]) -> Vec<Vec<f64>> {
    let (all, control) = (Vec::from_iter(0..values.len()), Control::default());
    let class =
        |it: &Example<f64>| if it.item < 2 { it.item } else { usize::from(it.target > 0.0) };
    let classes: Vec<_> = values
        .iter()
        .map(|it| Example { target: class(it), item: it.item, weight: it.weight })
        .collect();
    let bare: Vec<_> =
        values.iter().map(|it| Example { target: (), item: it.item, weight: it.weight }).collect();
    let svms = [
        Svm::classifier(rows, &classes),
        Svm::regressor(rows, values, 0.1),
        Svm::one_class(rows, &bare, 0.3, &control),
    ];
    let mut results = Vec::new();
    for (svm, costs) in svms.into_iter().zip([&[0.01, 1.0, 10.0][..], &[0.3, 3.0], &[1.0]]) {
        for fit in svm.unwrap().with_tolerance(1e-9).unwrap().fit_each(costs, &control).unwrap() {
            assert!(fit.converged);
            let scores = fit.machines.score_items(rows, &all, &control).unwrap();
            results
                .push(scores.iter().map(|score| score - scores[0]).chain(fit.objectives).collect());
        }
    }
    let fit = ridge(rows, values, 0.5, &control).unwrap();
    assert!(fit.converged);
    results.push(fit.machines.score_items(rows, &all, &control).unwrap());
    results
}

proptest! {
    #![proptest_config(config(24))]

    #[test]
    fn features_give_the_kernel_solutions(items in 4..120_usize, seed: u64) {
        let (matrix, features) = counts(items, seed);
        let products = DotProducts::new(&matrix, WIDTH).unwrap();
        let values = Plane::new(items, seed).examples(|x| x);
        let expected = results((&RowCache::new(&products, ROOMY)).into(), &values);
        for (found, expected) in results((&features).into(), &values).iter().zip(&expected) {
            assert_close(found, expected, 1e-3);
        }
    }

    #[test]
    fn nystrom_on_all_items_is_the_kernel(items in 4..40_usize, seed: u64) {
        let (mut plane, control) = (Plane::new(items, seed), Control::default());
        let values = plane.examples(|x| x);
        let mut matrix = vec![0.0; items * items];
        matrix.chunks_mut(items).enumerate().for_each(|(item, row)| plane.fill_row(item, row));
        let (map, mut rows) = (Nystrom::new(&matrix, &control).unwrap(), FeatureRows::default());
        let against = |support: &[usize]| -> Vec<f64> {
            matrix.chunks(items).flat_map(|row| support.iter().map(|&at| row[at])).collect()
        };
        map.push(&against(map.landmarks()), &mut rows);
        let machines = map.machines(&rows, &ridge(&rows, &values, 0.5, &control).unwrap().machines).unwrap();
        let support: Vec<_> = machines.support().iter().map(|&at| map.landmarks()[at]).collect();
        let exact = ridge(&RowCache::new(&plane, ROOMY), &values, 0.5, &control).unwrap().machines;
        let expected = exact.score(items, &against(exact.support()));
        assert_close(&machines.score(items, &against(&support)), &expected, 1e-3);
    }
}

#[test]
fn features_far_apart_keep_their_weights() {
    let mut rows = FeatureRows::default();
    rows.push(&[(70_000, 1.0), (3, 2.0)]);
    rows.push(&[(4464, 1.0), (3, 2.0)]);
    let fit =
        Svm::classifier(&rows, &Example::each([0, 1])).unwrap().fit(10.0, &Control::default());
    let weights = rows.weights(&fit.unwrap().machines, 0);
    assert_close(&[weights[70_000], weights[4464], weights[3]], &[1.0, -1.0, 0.0], 0.01);
}

#[test]
fn badly_scaled_features_converge() {
    let (mut plane, mut rows, control) =
        (Plane::new(3000, 1), FeatureRows::default(), Control::default());
    plane.points.iter().for_each(|[x, y]| rows.push(&[(0, x / 10.0 + y), (1, 300.0 * y + 50.0)]));
    let examples = plane.examples(|x| usize::from(x > 0.0));
    let fit = Svm::classifier(&rows, &examples).unwrap().fit(100.0, &control).unwrap();
    let scores = fit.machines.score_items(&rows, &Vec::from_iter(0..3000), &control).unwrap();
    let right =
        scores.iter().zip(&plane.points).filter(|(score, it)| (**score < 0.0) == (it[0] > 0.0));
    assert!(fit.converged && right.count() > 2900);
}

#[test]
fn a_descent_that_is_cut_short_says_so() {
    let examples = Example::each((0..200).map(|item| item % 7 % 2));
    let (_, rows) = counts(200, 1);
    let mut svm = Svm::classifier(&rows, &examples).unwrap().with_iteration_limit(10);
    assert!(!svm.fit(100.0, &Control::default()).unwrap().converged);
}

#[test]
fn more_rows_than_the_cache_holds_find_the_boundary() {
    let (mut plane, mut rows) = (Plane::new(140_000, 1), FeatureRows::default());
    plane.points.iter().for_each(|&[x, y]| rows.push(&[(0, x), (1, y)]));
    let examples = plane.examples(|x| usize::from(x > 0.5));
    let fit = Svm::classifier(&rows, &examples).unwrap().fit(0.01, &Control::default()).unwrap();
    let (weights, bias) = (rows.weights(&fit.machines, 0), fit.machines.machines()[0].bias);
    assert!(fit.converged);
    assert_close(&[-bias / weights[0], weights[1] / weights[0]], &[0.5, 0.0], 0.03);
}
