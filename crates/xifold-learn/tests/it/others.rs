use proptest::prelude::*;
use xifold_core::{Bytes, Control};
use xifold_learn::metrics::{Errors, adjusted_rand, auc};
use xifold_learn::{Clusters, Example, Folds, KMeans, RowCache, principal_components, ridge};

use crate::samples::{Plane, ROOMY, assert_close, config, expand};

fn inertia(plane: &Plane, examples: &[Example], labels: &[usize]) -> f64 {
    let mut sum = 0.0;
    for a in examples {
        let peers = || examples.iter().filter(|b| labels[b.item] == labels[a.item]);
        let square = |b: usize| plane.value(a.item, a.item) - plane.value(a.item, b);
        let mass: f64 = peers().map(|b| b.weight).sum();
        sum += a.weight * peers().map(|b| b.weight * square(b.item)).sum::<f64>() / mass;
    }
    sum
}

proptest! {
    #![proptest_config(config(30))]

    #[test]
    fn ridge_is_stationary_by_either_method(items in 1..50_usize, seed: u64, memory in 0..2_u64) {
        let mut plane = Plane::new(items, seed);
        let examples = plane.examples(|x| x + 3.0);
        let control = Control::default().with_memory(Bytes(memory << 30));
        let fit = ridge(&RowCache::new(&plane, ROOMY), &examples, 0.1, &control).unwrap();
        let (coefficients, scores) = expand(&plane, &fit.machines, 0);
        let pulls: Vec<_> = examples.iter().map(|it| it.weight * (it.target - scores[it.item]) / 0.1).collect();
        assert!(fit.converged);
        assert_close(&coefficients, &pulls, 1e-6);
        assert_close(&[coefficients.iter().sum()], &[0.0], 1e-8);
    }

    #[test]
    fn components_are_eigenvectors_of_the_covariance(items in 1..200_usize, seed: u64) {
        let mut plane = Plane::new(items, seed);
        let examples = plane.examples(|_| ());
        let rows = RowCache::new(&plane, ROOMY);
        let found = principal_components(&rows, &examples, 3, 0, &Control::default()).unwrap();
        assert_close(&[found.total], &[inertia(&plane, &examples, &vec![0; items])], 1e-9);
        for (component, value) in found.eigenvalues.iter().enumerate() {
            let (coefficients, scores) = expand(&plane, &found.machines, component);
            let pulls: Vec<_> = examples.iter().map(|it| it.weight * scores[it.item] / value).collect();
            assert_close(&coefficients, &pulls, 1e-6);
            let square = examples.iter().map(|it| it.weight * scores[it.item].powi(2)).sum();
            assert_close(&[square], &[*value], 1e-6);
        }
        if seed & 1 == 1 {
            assert_close(&[found.eigenvalues.iter().sum()], &[found.total], 1e-8);
        }
    }

    #[test]
    fn no_single_move_improves_a_clustering(items in 12..30_usize, seed: u64, clusters in 1..5_usize) {
        let (mut plane, control) = (Plane::new(items, seed), Control::default());
        let examples = plane.examples(|_| ());
        let rows = RowCache::new(&plane, ROOMY);
        let found = KMeans::new(clusters).fit(&rows, &examples, &control).unwrap();
        assert_close(&[found.inertia], &[inertia(&plane, &examples, &found.assignments)], 1e-9);
        for item in 0..items {
            let scores = found.machines.score_items(&rows, &[item], &control).unwrap();
            assert_eq!(Clusters::nearest(&scores), found.assignments[item]);
            for cluster in 0..clusters {
                let mut moved = found.assignments.clone();
                moved[item] = cluster;
                assert!(inertia(&plane, &examples, &moved) > found.inertia - 1e-9);
            }
        }
    }

    #[test]
    fn folds_are_even_and_keep_groups_whole(strata in prop::collection::vec(0..4_usize, 15..60), seed: u64) {
        let groups: Vec<_> = (0..strata.len()).map(|item| item / 3).collect();
        let (plain, grouped) = (Folds::stratified(&strata, 5, seed)?, Folds::grouped(&groups, &strata, 5, seed)?);
        for fold in 0..5 {
            for stratum in 0..4 {
                let held = plain.split(fold).1.iter().filter(|&&item| strata[item] == stratum).count();
                let all = strata.iter().filter(|&&it| it == stratum).count();
                assert!((all / 5..=all.div_ceil(5)).contains(&held));
            }
            let (train, held) = grouped.split(fold);
            assert!(!held.is_empty() && train.iter().all(|a| held.iter().all(|b| a / 3 != b / 3)));
        }
    }

    #[test]
    fn auc_counts_ordered_pairs(items in prop::collection::vec((0..6_u8, any::<bool>()), 0..30)) {
        let side = |positive| items.iter().filter(move |it| it.1 == positive).map(|it| it.0);
        let wins: Vec<_> = side(true).flat_map(|a| side(false).map(move |b| f64::from(a.cmp(&b) as i8 + 1) / 2.0)).collect();
        let expected = (!wins.is_empty()).then(|| wins.iter().sum::<f64>() / wins.len() as f64);
        assert_eq!(auc(items.iter().map(|it| (f64::from(it.0), it.1))), expected);
    }
}

#[test]
fn metrics_of_worked_examples() {
    let errors = Errors::new(&[1.0, 5.0], &[2.0, 4.0]);
    assert_eq!(errors, Errors { rmse: 1.0, mae: 1.0, r2: Some(0.75) });
    assert_eq!(Errors::new(&[0.1; 3], &[0.0; 3]).r2, None);
    assert_close(&[adjusted_rand(&[0, 0, 1, 1], &[0, 0, 1, 2])], &[4.0 / 7.0], 1e-15);
}

#[test]
fn too_many_parts_are_refused() {
    let plane = Plane::new(2, 0);
    let found = KMeans::new(3).fit(
        &RowCache::new(&plane, ROOMY),
        &Example::each([(); 2]),
        &Control::default(),
    );
    assert!(found.unwrap_err().to_string().starts_with("3 clusters need at least 3 items"));
    let message = Folds::stratified(&[0, 1], 3, 0).unwrap_err().to_string();
    assert_eq!(message, "3 folds need at least 3 items, but the data has 2");
}
