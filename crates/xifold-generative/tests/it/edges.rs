use xifold_core::{Bytes, Control};
use xifold_generative::{Covariance, Em, Emissions, Kind, Model, Parameters, Settings};
use xifold_structures::{Forest, Sequences, Structures};

use crate::cases::{KINDS, assert_near, data, model, steps};

#[track_caller]
fn assert_finite(model: &Model, data: &Structures) {
    let control = Control::default();
    let mut logs = model.log_likelihoods(data, &control).unwrap();
    logs.extend(model.viterbi(data, &control).unwrap().log_probabilities);
    assert!(logs.iter().all(|it| it.is_finite()), "{logs:?}");
    for row in model.posteriors(data, &control).unwrap().chunks(model.parameters().states) {
        assert_near(row.iter().sum(), 1.0, 1e-8);
    }
}

/// A root labelled `a` above leaves with the given labels.
fn bush(leaves: &[&str]) -> Structures {
    let children =
        |at: &Option<usize>| (0..at.map_or(leaves.len(), |_| 0)).map(|it| Some(Some(it)));
    Forest::from_roots([None], |at| at.map_or("a", |at| leaves[at]), children).unwrap().into()
}

#[test]
fn unseen_symbols_and_positions_and_extreme_shapes_stay_finite() {
    let long = Sequences::from_strings(["ab?c".repeat(250_000)]).unwrap().into();
    assert_finite(&model(Kind::Chain, None, 2, 0), &long);
    let fitted = Settings { em: steps(2, 0), ..Settings::new(Kind::Chain, 2) };
    assert!(fitted.fit(&long, &Control::default()).unwrap().1.log_likelihood.is_finite());
    let below = |&depth: &u32| depth.checked_sub(1).map(Some);
    let deep = Forest::from_roots([50_000], |_| "?", below).unwrap().into();
    for kind in [Kind::TopDown, Kind::BottomUp] {
        let lone = Settings::new(kind, 3).fit(&bush(&[]), &Control::default()).unwrap().0;
        for data in [&bush(&[]), &bush(&["?"; 5000]), &deep] {
            assert_finite(&model(kind, None, 3, 0), data);
            assert_finite(&lone, data);
        }
    }
}

#[test]
fn empty_states_constant_channels_and_outliers_stay_finite() {
    let series = |values: &[f64]| Structures::from(Sequences::from_series(2, [values]).unwrap());
    let flat = series(&[0.1, 7.0, 0.1, 7.0, 0.1, 9.0]);
    for covariance in [Covariance::Diagonal, Covariance::Full] {
        let settings = Settings { covariance, ..Settings::new(Kind::Chain, 12) };
        let model = settings.fit(&flat, &Control::default()).unwrap().0;
        assert_finite(&model, &flat);
        assert_finite(&model, &series(&[1e9, -1e9, 0.1, 7.0]));
        assert!(settings.fit(&series(&[1e300, 0.0, -1e300, 1.0]), &Control::default()).is_err());
    }
}

/// Two states that never change, each of which favours one of the symbols `a` and `b`.
fn stubborn(kind: Kind, start: [f64; 2]) -> Parameters {
    let (symbols, probabilities) = (vec!["a".into(), "b".into()], vec![0.9, 0.1, 0., 0.1, 0.9, 0.]);
    Parameters {
        kind,
        states: 2,
        start: start.into(),
        transitions: vec![1.0, 0.0, 0.0, 1.0],
        switching: Vec::new(),
        emissions: Emissions::Categorical { symbols, probabilities },
    }
}

#[test]
fn late_children_can_outvote_early_ones() {
    let model = Model::new(stubborn(Kind::TopDown, [0.5; 2])).unwrap();
    let tree = bush(&[["a"; 1000], ["b"; 1000], ["b"; 1000]].concat());
    let expected = 0.5f64.ln() + 1001.0 * 0.1f64.ln() + 2000.0 * 0.9f64.ln();
    assert_near(model.log_likelihoods(&tree, &Control::default()).unwrap()[0], expected, 1e-12);
}

#[test]
fn exact_zeros_give_no_nan() {
    let (model, control) =
        (Model::new(stubborn(Kind::Chain, [1.0, 0.0])).unwrap(), Control::default());
    let unlikely = Sequences::from_strings(["b".repeat(2000)]).unwrap().into();
    assert_finite(&model, &unlikely);
    let plain = Em { smoothing: 0.0, ..steps(1, 0) };
    assert_near(plain.refine(&model, &unlikely, &control).unwrap().1.log_likelihood, 0.0, 1e-9);
    let impossible = Sequences::from_strings(["a?a"]).unwrap().into();
    assert_eq!(model.log_likelihoods(&impossible, &control).unwrap(), [f64::NEG_INFINITY]);
    assert_eq!(model.posteriors(&impossible, &control).unwrap(), [0.0; 6]);
    assert!(plain.refine(&model, &impossible, &control).is_err());
}

#[test]
fn stored_models_are_checked() {
    for kind in KINDS {
        let model = model(kind, Some(Covariance::Full), 3, 0);
        let stored = serde_json::to_value(&model).unwrap();
        assert_eq!(serde_json::from_value::<Model>(stored.clone()).unwrap(), model);
        let gaussian = "/emissions/Full";
        let arrays = [
            "/start",
            "/transitions",
            &format!("{gaussian}/means"),
            &format!("{gaussian}/covariances"),
        ];
        for array in arrays {
            let mut short = stored.clone();
            short.pointer_mut(array).unwrap().as_array_mut().unwrap().pop();
            assert!(serde_json::from_value::<Model>(short).is_err(), "{array}");
        }
    }
    assert!(Model::new(stubborn(Kind::Chain, [0.5, 0.6])).is_err());
    assert!(Model::new(Parameters { states: 0, ..stubborn(Kind::Chain, [0.5; 2]) }).is_err());
}

#[test]
fn refusals_name_the_cause() {
    let (trees, control) = (data(Kind::TopDown, false, 5, 5, 0), Control::default());
    let fault = |kind, states, data: &Structures, control: &Control| {
        Settings::new(kind, states).fit(data, control).unwrap_err().to_string()
    };
    assert!(fault(Kind::Chain, 2, &trees, &control).starts_with("hmm needs sequences"));
    assert!(fault(Kind::TopDown, 0, &trees, &control).starts_with("states must be from 1"));
    let empty = Sequences::from_strings([""]).unwrap().into();
    assert!(fault(Kind::Chain, 2, &empty, &control).ends_with("without any nodes"));
    let small = Control::default().with_memory(Bytes(1 << 20));
    assert!(fault(Kind::TopDown, 4000, &trees, &small).contains("of memory"));
    let narrow = Sequences::from_series(1, [[0.0]]).unwrap().into();
    let gaussian = model(Kind::Chain, Some(Covariance::Diagonal), 2, 0);
    assert!(gaussian.viterbi(&narrow, &control).unwrap_err().to_string().contains("2 values"));
    control.cancel();
    assert_eq!(fault(Kind::TopDown, 2, &trees, &control), "cancelled");
}
