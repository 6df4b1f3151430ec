use proptest::prelude::*;
use xifold_core::{Bytes, Control, Stop};
use xifold_learn::{Example, LearnError, Machines, RowCache, Svm, SvmFit, Voting};

use crate::samples::{Plane, ROOMY, assert_close, config, expand};

/// Checks the Karush-Kuhn-Tucker conditions, given each item's target and bounds.
fn assert_optimal(
    plane: &Plane,
    (fit, machine): (&SvmFit, usize),
    (epsilon, total): (f64, f64),
    variable: impl Fn(usize) -> (f64, f64, f64),
) {
    assert!(fit.converged);
    let (coefficients, scores) = expand(plane, &fit.machines, machine);
    assert_close(&[coefficients.iter().sum()], &[total], 1e-8);
    let bias = fit.machines.machines()[machine].bias;
    let mut objective = 0.0;
    for (item, (&c, score)) in coefficients.iter().zip(scores).enumerate() {
        let (target, lower, upper) = variable(item);
        assert!(lower - 1e-9 <= c && c <= upper + 1e-9);
        let error = target - score;
        assert!(c > upper - 1e-9 || error <= if c < 0.0 { -epsilon } else { epsilon } + 1e-5);
        assert!(c < lower + 1e-9 || error >= if c > 0.0 { epsilon } else { -epsilon } - 1e-5);
        objective += c * ((score - bias) / 2.0 - target) + epsilon * c.abs();
    }
    assert_close(&[fit.objectives[machine]], &[objective], 1e-6);
}

fn tight(svm: Result<Svm<'_>, LearnError>) -> Svm<'_> {
    svm.unwrap().with_tolerance(1e-7).unwrap()
}

const COSTS: [f64; 4] = [0.05, 1.0, 8.0, 0.3];

fn check_classifier(items: usize, seed: u64, budget: Bytes) {
    let mut plane = Plane::new(items, seed);
    let mut examples = plane.examples(|x| usize::from(x > -0.5) + usize::from(x > 1.5));
    (0..3).for_each(|class| examples[class].target = class);
    let rows = RowCache::new(&plane, budget);
    let fits = tight(Svm::classifier(&rows, &examples)).fit_each(&COSTS, &Control::default());
    for (fit, c) in fits.unwrap().iter().zip(COSTS) {
        for (machine, (low, high)) in Voting::new(3).pairs().enumerate() {
            assert_optimal(&plane, (fit, machine), (0.0, 0.0), |item| match examples[item] {
                Example { target, weight, .. } if target == low => (1.0, 0.0, c * weight),
                Example { target, weight, .. } if target == high => (-1.0, -c * weight, 0.0),
                _ => (0.0, 0.0, 0.0),
            });
        }
    }
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn classifiers_are_optimal_at_any_budget(items in 3..90_usize, seed: u64, budget in 0..40_000_u64) {
        check_classifier(items, seed, Bytes(budget));
    }

    #[test]
    fn regressors_are_optimal(items in 1..70_usize, seed: u64, epsilon in 0.0..0.6) {
        let mut plane = Plane::new(items, seed);
        let examples = plane.examples(|x| x + 5.0);
        let rows = RowCache::new(&plane, ROOMY);
        let mut svm = tight(Svm::regressor(&rows, &examples, epsilon));
        for c in COSTS {
            let fit = svm.fit(c, &Control::default()).unwrap();
            assert_optimal(&plane, (&fit, 0), (epsilon, 0.0), |item| {
                (examples[item].target, -c * examples[item].weight, c * examples[item].weight)
            });
        }
    }

    #[test]
    fn one_class_machines_are_optimal(items in 1..70_usize, seed: u64, nu in 0.05..1.2_f64) {
        let (mut plane, control, nu) = (Plane::new(items, seed), Control::default(), nu.min(1.0));
        let examples = plane.examples(|_| ());
        let rows = RowCache::new(&plane, ROOMY);
        let fit = tight(Svm::one_class(&rows, &examples, nu, &control)).fit(1.0, &control).unwrap();
        let total = nu * examples.iter().map(|it| it.weight).sum::<f64>();
        assert_optimal(&plane, (&fit, 0), (0.0, total), |item| (0.0, 0.0, examples[item].weight));
    }
}

#[test]
fn problems_large_enough_to_shrink_are_optimal() {
    check_classifier(1101, 0, ROOMY);
    check_classifier(1000, 1, Bytes(800_000));
}

#[test]
fn repeats_count_as_weight_and_scores_match_their_sums() {
    let (mut plane, control) = (Plane::new(40, 0), Control::default());
    let once = plane.examples(|x| usize::from(x > 0.0));
    let rows = RowCache::new(&plane, ROOMY);
    let twice = Svm::classifier(&rows, &once.repeat(2)).unwrap().fit(1.0, &control).unwrap();
    assert_eq!(twice, Svm::classifier(&rows, &once).unwrap().fit(2.0, &control).unwrap());
    let scores = twice.machines.score_items(&rows, &Vec::from_iter(0..40), &control).unwrap();
    assert_close(&scores, &expand(&plane, &twice.machines, 0).1, 1e-12);
}

#[test]
fn balanced_classes_weigh_the_same() {
    let mut examples = Example::each([0, 0, 0, 2]);
    Example::balance(&mut examples);
    assert_eq!((3.0 * examples[0].weight, examples[3].weight), (2.0, 2.0));
}

#[test]
fn limits_and_faults_are_reported() {
    let (mut plane, control) = (Plane::new(40, 0), Control::default());
    let examples = plane.examples(|x| usize::from(x > 0.0));
    let rows = RowCache::new(&plane, ROOMY);
    let svm = || Svm::classifier(&rows, &examples).unwrap();
    let cut_short = svm().with_iteration_limit(3).fit(1.0, &control).unwrap();
    assert_eq!((cut_short.converged, cut_short.iterations), (false, 3));
    assert!(matches!(svm().fit(0.0, &control), Err(LearnError::Range { name: "C", .. })));
    assert_eq!(Svm::classifier(&rows, &Example::each([1, 1])).err(), Some(LearnError::OneClass));
    assert_eq!(Svm::classifier(&rows, &[]).err(), Some(LearnError::Empty));
    assert!(Svm::classifier(&rows, &[Example::new(40, 0)]).is_err());
    assert!(Svm::regressor(&rows, &Example::each([f64::NAN, 1.0]), 0.1).is_err());
    control.cancel();
    assert_eq!(svm().fit(1.0, &control), Err(Stop::Cancelled.into()));
}

#[test]
fn stored_machines_are_checked() {
    let text = r#"{"support":[4],"machines":[{"terms":[[1,2.0]],"bias":0.0}]}"#;
    assert!(serde_json::from_str::<Machines>(text).is_err());
    assert!(serde_json::from_str::<Machines>(&text.replace("[1,", "[0,")).is_ok());
}
