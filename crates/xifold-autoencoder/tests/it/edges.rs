use faer::Mat;
use xifold_autoencoder::{Autoencoder, AutoencoderError, Dimension, Pool, Settings, States};
use xifold_core::{Bytes, Control, Stop};
use xifold_structures::{DenseLabels, Forest, Sequences, SparseLabels, Structures};
use xifold_svd::{Method, Options};

use crate::naive::assert_close;

fn fit(data: &Structures, dimension: Dimension) -> Autoencoder {
    Settings::new(dimension).fit(data, &Control::default()).unwrap()
}

fn roots(model: &Autoencoder, data: &Structures) -> States {
    model.encode(data, Pool::Root, &Control::default()).unwrap()
}

fn strings(texts: &[&str]) -> Structures {
    Sequences::from_strings(texts).unwrap().into()
}

fn noise(count: usize) -> Vec<f64> {
    (0..count).map(|it| ((it * it + it) as f64).sin()).collect()
}

#[test]
fn a_node_with_two_thousand_children_decodes_exactly() {
    let children = |&node: &u32| (1..=if node == 0 { 2000 } else { 0 }).map(Some);
    let data = Forest::from_roots([0], |node| (node % 50).to_string(), children).unwrap().into();
    let control = Control::default();
    for dimension in [Dimension::Exact, Dimension::Fixed(100)] {
        let model = fit(&data, dimension);
        assert_eq!(model.transitions().len(), 2000);
        assert_eq!(model.decode(&roots(&model, &data), &control).unwrap(), data);
    }
}

#[test]
fn plain_vectors_give_uncentred_pca() {
    let values = noise(60 * 7);
    let matrix = Mat::from_fn(60, 7, |i, j| values[7 * i + j]);
    let data = Sequences::from_vectors(DenseLabels::new(7, values).unwrap()).unwrap().into();
    let model = fit(&data, Dimension::Fixed(3));
    let factors = matrix.thin_svd().unwrap();
    let (axes, input) = (factors.V().subcols(0, 3), model.input_matrix());
    assert_close(&(input.transpose() * &input), &(axes * axes.transpose()), 1e-10);
    assert_close(
        &roots(&model, &data).as_matrix().to_owned(),
        &(&matrix * input.transpose()),
        1e-12,
    );

    let outcome = model.reconstruct(&data, &Control::default()).unwrap();
    assert!(!outcome.shapes_supplied);
    assert!((outcome.relative_error.powi(2) - (1.0 - model.energy())).abs() < 1e-10);
}

#[test]
fn smooth_and_badly_scaled_series_decode_exactly() {
    for scale in [1e-200, 1.0, 1e200] {
        let series = (1..20).map(|item| {
            let step = move |at: usize| (at as f64 * 0.01 * f64::from(item)).sin() * scale;
            (0..40).flat_map(|at| [step(at), 1e-7 * step(at * at)]).collect::<Vec<_>>()
        });
        let data = Sequences::from_series(2, series).unwrap().into();
        let settings = Settings { presence: true, ..Settings::new(Dimension::Exact) };
        let model = settings.fit(&data, &Control::default()).unwrap();
        let outcome = model.reconstruct(&data, &Control::default()).unwrap();
        assert!(outcome.exact_share() == 1.0 && outcome.relative_error < 1e-11, "{outcome:?}");
    }
}

#[test]
fn lanczos_and_the_dense_solver_agree_on_long_series() {
    let values = noise(3000);
    let data = Sequences::from_series(2, values.chunks(300)).unwrap().into();
    let [dense, lanczos] = [Method::Dense, Method::Lanczos].map(|method| {
        let solver = Options { method, ..Options::default() };
        Settings { solver, ..Settings::new(Dimension::Fixed(20)) }
            .fit(&data, &Control::default())
            .unwrap()
    });
    for (a, b) in dense.singular_values().iter().zip(lanczos.singular_values()) {
        assert!((a - b).abs() < 1e-9 * a);
    }
    assert_close(&lanczos.input_matrix(), &dense.input_matrix(), 1e-5);
}

#[test]
fn symbols_compare_by_text_and_unknown_ones_add_nothing() {
    let model = fit(&strings(&["abc", "cab"]), Dimension::Exact);
    let states = roots(&model, &strings(&["z", "cab", "zab", "ab"]));
    assert!(states.row(0).iter().all(|&value| value == 0.0));
    assert_close(
        &states.as_matrix().subrows(2, 1).to_owned(),
        &states.as_matrix().subrows(3, 1).to_owned(),
        1e-14,
    );
    let decoded = model.decode(&states, &Control::default()).unwrap();
    assert_eq!(decoded, strings(&["", "cab", "ab", "ab"]));

    let outcome = model.reconstruct(&strings(&["cab", "zab"]), &Control::default()).unwrap();
    assert_eq!(outcome.exact, [true, false]);
    assert_eq!(outcome.by_depth, [0.0, 0.0, 0.5f64.sqrt()]);
}

#[test]
fn named_sparse_features_compare_by_name() {
    let bags = |rows: &[&[(&str, f64)]]| -> Structures {
        let mut labels = SparseLabels::named(Default::default());
        rows.iter().for_each(|row| labels.push_named(row.iter().copied()).unwrap());
        Sequences::from_vectors(labels).unwrap().into()
    };
    let model = fit(&bags(&[&[("x", 1.0)], &[("y", 2.0), ("x", 3.0)]]), Dimension::Exact);
    let outcome = model.reconstruct(&bags(&[&[("y", 5.0)], &[("new", 1.0)]]), &Control::default());
    assert_eq!(outcome.unwrap().exact, [true, false]);
}

#[test]
fn misuse_is_an_error() {
    let control = Control::default();
    let text = strings(&["abc", "cab"]);
    let series: Structures = Sequences::from_series(1, [[1.0, 2.0]]).unwrap().into();
    let refused = |dimension| Settings::new(dimension).fit(&text, &control).unwrap_err();
    for dimension in [Dimension::Fixed(0), Dimension::Energy(f64::NAN), Dimension::Energy(1.5)] {
        assert!(matches!(refused(dimension), AutoencoderError::Setting(_)));
    }
    let exact = Settings::new(Dimension::Exact);
    assert!(matches!(exact.fit(&strings(&[""]), &control), Err(AutoencoderError::NoSignal)));
    let tight = exact.fit(&text, &Control::default().with_memory(Bytes(100)));
    assert!(matches!(tight, Err(AutoencoderError::Stopped(Stop::OverBudget { .. }))));

    let model = fit(&series, Dimension::Exact);
    let message = model.encode(&text, Pool::Root, &control).unwrap_err().to_string();
    assert_eq!(message, "the model is for vectors of width 1, but the data holds symbols");
    let shapeless = model.decode(&roots(&model, &series), &control);
    assert!(matches!(shapeless, Err(AutoencoderError::NeedsShapes)));
    let wide = model.decode_like(&States::new(3, vec![0.0; 3]).unwrap(), &series, &control);
    assert!(matches!(wide, Err(AutoencoderError::WrongDimension { expected: 2, found: 3 })));
    let broken = States::new(1, vec![0.0, f64::NAN]);
    assert!(matches!(broken, Err(AutoencoderError::NotFinite { item: 1 })));
}

#[test]
fn a_stored_model_is_validated() {
    let stored = serde_json::to_value(fit(&strings(&["abc", "cab"]), Dimension::Fixed(2))).unwrap();
    for (place, value) in [
        ("/singular_values", serde_json::json!([1.0])),
        ("/features/kept", serde_json::json!([0, 1, 7])),
        ("/weights/System/input/1", serde_json::json!(9)),
        ("/weights/System/transitions", serde_json::json!([])),
    ] {
        let mut damaged = stored.clone();
        *damaged.pointer_mut(place).unwrap() = value;
        assert!(serde_json::from_value::<Autoencoder>(damaged).is_err(), "{place}");
    }
}

#[test]
fn models_can_cross_threads() {
    fn shareable<T: Send + Sync>(value: T) -> T {
        value
    }
    let model = shareable(fit(&strings(&["ab"]), Dimension::Exact));
    assert_eq!(std::thread::spawn(move || model.dimension()).join().unwrap(), 2);
}
