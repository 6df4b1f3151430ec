//! Reduced systems against the kernel expansions that they replace.

#[expect(dead_code, reason = "only the generators and the rows are used here")]
#[path = "../../../xifold-xi/tests/it/naive.rs"]
mod naive;

use faer::Mat;
use naive::{Node, Row, Sample, assert_close, config, samples};
use proptest::prelude::*;
use xifold_core::Control;
use xifold_kernels::{Kernel, KernelExt, Linear, Transform};
use xifold_learn::{Machine, Machines};
use xifold_reduction::{Reduced, ReductionError, RouteMachines};
use xifold_structures::Sequences;

fn rows(sample: &Sample) -> Vec<Row> {
    let row =
        |item: &Option<Node>| item.as_ref().map_or_else(Row::new, |root| root.row(usize::MAX));
    sample.items.iter().map(row).collect()
}

fn dot(a: &Row, b: &Row) -> f64 {
    a.iter().map(|(key, value)| value * b.get(key).unwrap_or(&0.0)).sum()
}

fn cosine(a: &Row, b: &Row) -> f64 {
    let norms = (dot(a, a) * dot(b, b)).sqrt();
    if norms > 0.0 { dot(a, b) / norms } else { 0.0 }
}

fn machines(support: usize, count: usize) -> Vec<Machine> {
    let machine = |at: usize| {
        let terms = (0..support).filter(|item| (item + at) % 3 != 2);
        let terms = terms.map(|item| (item as u32, ((7 * item + 3 * at + 1) as f64).sin()));
        Machine { terms: terms.collect(), bias: at as f64 - 0.5 }
    };
    (0..count).map(machine).collect()
}

fn accepted<K>(reduced: Result<Reduced<K>, ReductionError>) -> Result<Reduced<K>, TestCaseError> {
    prop_assume!(!matches!(reduced, Err(ReductionError::Constant)));
    Ok(reduced.unwrap())
}

#[track_caller]
fn assert_scores<K: Kernel>(
    reduced: &Reduced<K>,
    machines: &[Machine],
    [support, data]: [&Sample; 2],
    kernel: impl Fn(&Row, &Row) -> f64,
) {
    let (support, items) = (rows(support), rows(data));
    let expected = Mat::from_fn(items.len(), machines.len(), |item, machine| {
        let Machine { terms, bias } = &machines[machine];
        bias + terms
            .iter()
            .map(|&(at, value)| value * kernel(&support[at as usize], &items[item]))
            .sum::<f64>()
    });
    let found = reduced.scores(&data.structures(), &Control::default()).unwrap();
    let found = Mat::from_fn(items.len(), machines.len(), |i, j| found[i * machines.len() + j]);
    assert_close(&found, &expected, 1e-9);
}

/// The rank of the weight vectors and of all their images under the transposed pushes.
fn hankel_rank(support: &Sample, machines: &[Machine]) -> usize {
    let (rows, keys) = (rows(support), support.keys(usize::MAX));
    let mut prefixes: Vec<_> =
        keys.iter().flat_map(|(route, _)| (0..=route.len()).map(|end| &route[..end])).collect();
    prefixes.sort();
    prefixes.dedup();
    let matrix = Mat::from_fn(machines.len() * prefixes.len(), keys.len(), |i, j| {
        let key = ([prefixes[i / machines.len()], &keys[j].0].concat(), keys[j].1);
        let terms = machines[i % machines.len()].terms.iter();
        terms
            .map(|&(item, value)| value * rows[item as usize].get(&key).unwrap_or(&0.0))
            .sum::<f64>()
    });
    matrix.singular_values().unwrap().iter().filter(|&&value| value > 1e-9).count()
}

proptest! {
    #![proptest_config(config(96))]

    #[test]
    fn both_linear_systems_score_unseen_items_alike((support, unseen) in samples(12), count in 1..4usize, normalized: bool) {
        let (machines, control) = (machines(support.items.len(), count), Control::default());
        let expansion = RouteMachines { support: &support.structures(), machines: &Machines::new(machines.clone()).unwrap() };
        let full: Reduced = accepted(expansion.reduce(normalized, &control))?;
        let minimal: Reduced = accepted(expansion.minimal(normalized, &control))?;
        for (system, data) in [(&full, &support), (&full, &unseen), (&minimal, &support), (&minimal, &unseen)] {
            assert_scores(system, &machines, [&support, data], if normalized { cosine } else { dot });
        }
    }

    #[test]
    fn the_minimal_system_has_the_rank_of_the_hankel_matrix((support, _) in samples(5), count in 1..4usize) {
        let machines = machines(support.items.len(), count);
        let expansion = RouteMachines { support: &support.structures(), machines: &Machines::new(machines.clone()).unwrap() };
        let minimal: Reduced = accepted(expansion.minimal(false, &Control::default()))?;
        prop_assert_eq!(minimal.dimension(), hankel_rank(&support, &machines));
    }

    #[test]
    fn kernels_of_products_and_distances_carry_over((support, unseen) in samples(12), count in 1..4usize) {
        let (machines, control) = (machines(support.items.len(), count), Control::default());
        let expansion = RouteMachines { support: &support.structures(), machines: &Machines::new(machines.clone()).unwrap() };
        let bell = accepted(expansion.reduce_under(Linear.transform(Transform::gaussian(3.0).unwrap()), &control))?;
        let distance = |a: &Row, b: &Row| dot(a, a) + dot(b, b) - 2.0 * dot(a, b);
        assert_scores(&bell, &machines, [&support, &unseen], |a, b| (-distance(a, b) / 18.0).exp());
        let cubic = Linear.normalize().transform(Transform::poly(3, 1.0).unwrap());
        let cubic = accepted(expansion.reduce_under(cubic, &control))?;
        assert_scores(&cubic, &machines, [&support, &unseen], |a, b| (cosine(a, b) + 1.0).powi(3));
    }
}

#[test]
fn unknown_symbols_count_in_the_norm_and_bad_terms_are_refused() {
    let (support, control) =
        (Sequences::from_strings(["a", "b"]).unwrap().into(), Control::default());
    let machine =
        |item| Machines::new(vec![Machine { terms: vec![(item, 1.0)], bias: 0.0 }]).unwrap();
    let system: Reduced =
        RouteMachines { support: &support, machines: &machine(1) }.minimal(true, &control).unwrap();
    let scores = system.scores(&Sequences::from_strings(["xyzb", ""]).unwrap().into(), &control);
    assert_eq!(scores.unwrap(), [0.5, 0.0]);
    let refused =
        RouteMachines { support: &support, machines: &machine(2) }.reduce::<Linear>(true, &control);
    assert!(matches!(refused, Err(ReductionError::MissingSupport)));
}
