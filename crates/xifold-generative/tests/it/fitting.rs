use xifold_core::Control;
use xifold_generative::{Em, Fisher, Kind, Map, Report, Settings};
use xifold_kernels::{Batch, Kernel};

use crate::cases::{KINDS, assert_near, data, model, steps, variants};

#[track_caller]
fn assert_climbs(report: &Report) {
    let objectives = &report.objectives;
    assert!(objectives.is_sorted_by(|a, b| b - a >= -1e-11 * a.abs()), "{objectives:?}");
    assert!(objectives[0] < objectives[objectives.len() - 1]);
}

#[test]
fn the_objective_never_falls() {
    let control = Control::default();
    for ((kind, shape), seed) in variants().zip(0..) {
        let data = data(kind, shape.is_some(), 80, 14, seed);
        for (states, smoothing) in [(2, 0.0), (4, 0.01), (10, 2.0)] {
            let (covariance, em) = (shape.unwrap_or_default(), Em { smoothing, ..steps(40, seed) });
            let (model, report) =
                Settings { kind, states, covariance, em }.fit(&data, &control).unwrap();
            assert_climbs(&report);
            assert_eq!((report.objectives.len(), report.converged), (41, false));
            let total = model.log_likelihoods(&data, &control).unwrap().iter().sum();
            assert_near(report.log_likelihood, total, 1e-12);
        }
    }
}

#[test]
fn a_map_climbs_and_places_nodes_on_its_square() {
    let control = Control::default();
    for (dense, smoothing) in [(false, 0.0), (false, 0.5), (true, 0.0), (true, 0.5)] {
        let data = data(Kind::BottomUp, dense, 60, 9, 4);
        let (map, report) =
            Map::fit(4, &Em { smoothing, ..steps(30, 0) }, &data, &control).unwrap();
        assert_climbs(&report);
        let points = map.project(&data, &control).unwrap();
        assert_eq!(points.len(), data.labels().len());
        assert!(points.iter().flatten().all(|it| it.abs() <= 1.0 + 1e-12));
        // At a root, the state given the subtree is the posterior.
        let posteriors = map.model().posteriors(&data, &control).unwrap();
        for root in (0..data.len()).filter_map(|item| data.nodes(item).last()) {
            let weighted = posteriors[16 * root..][..16].iter().zip(0..);
            let x = weighted.map(|(p, at)| p * (f64::from(at % 4) / 1.5 - 1.0)).sum();
            assert_near(points[root][0], x, 1e-12);
        }
        let stored = serde_json::to_string(&map).unwrap();
        assert_eq!(serde_json::from_str::<Map>(&stored).unwrap(), map);
    }
}

/// Fitting merges subtrees and steps sequences together; Fisher scores take each item alone.
#[test]
fn a_step_uses_the_expected_counts_of_every_item() {
    let control = Control::default();
    for (kind, states) in KINDS.into_iter().flat_map(|kind| [(kind, 3), (kind, 17), (kind, 33)]) {
        let (model, data) = (model(kind, None, states, 1), data(kind, false, 200, 8, 2));
        let kernel = Fisher::new([model.clone().into()], 0.0).unwrap();
        let features = kernel.features(&Batch::new(&data, &control)).unwrap();
        let mut counts = vec![0.0; features.width()];
        (0..200).flat_map(|it| features.row(it)).for_each(|it| counts[it.0 as usize] += it.1);
        let next = steps(1, 0).refine(&model, &data, &control).unwrap().0;
        let (old, next) = (model.parameters(), next.parameters());
        let rows = next.start.chunks(states).chain(next.transitions.chunks(states));
        for (row, counts) in rows.zip(counts.chunks(states)) {
            let total: f64 = counts.iter().map(|it| it + 0.01).sum();
            row.iter().zip(counts).for_each(|(&p, n)| assert_near(p, (n + 0.01) / total, 1e-8));
        }
        for (at, (&new, weight)) in next.switching.iter().zip(&old.switching).enumerate() {
            let (transitions, scores) = counts[old.start.len()..].split_at(old.transitions.len());
            let chosen: f64 = transitions.chunks(states * states).nth(at).unwrap().iter().sum();
            assert_near(new, (chosen + 0.01) / ((chosen - scores[at]) / weight + 0.01), 1e-8);
        }
    }
}

#[test]
fn fits_repeat_on_any_number_of_threads() {
    for kind in KINDS {
        let data = data(kind, false, 8000, 20, 5);
        let fit = |threads, seed| {
            let settings = Settings { em: steps(2, seed), ..Settings::new(kind, 3) };
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| settings.fit(&data, &Control::default()).unwrap())
        };
        assert_eq!(fit(1, 0), fit(3, 0));
        assert_ne!(fit(1, 0), fit(1, 1));
    }
}

#[test]
fn restarts_keep_the_best_and_convergence_is_reported() {
    let data = data(Kind::TopDown, false, 60, 9, 6);
    let last = |restarts| {
        let em = Em { restarts, ..Em::default() };
        let settings = Settings { em, ..Settings::new(Kind::TopDown, 4) };
        let report = settings.fit(&data, &Control::default()).unwrap().1;
        assert!(report.converged);
        report.objectives[report.objectives.len() - 1]
    };
    let objectives = [1, 3, 12].map(last);
    assert!(objectives.is_sorted() && objectives[0] < objectives[2], "{objectives:?}");
}
