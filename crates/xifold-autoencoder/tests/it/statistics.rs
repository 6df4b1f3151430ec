//! Fits from sums over shards, against fits on all the data at once.

use faer::Mat;
use proptest::prelude::*;
use xifold_autoencoder::{Autoencoder, AutoencoderError, Dimension, Pool, Settings, Statistics};
use xifold_core::{Bytes, Control};
use xifold_structures::{Forest, Sequences, SparseLabels, Structures};

use crate::naive::{assert_close, config, samples};

/// Each shard's statistics travel as text, as they would between machines.
fn summed(shards: &[Structures], settings: &Settings) -> Result<Statistics, AutoencoderError> {
    let control = Control::default();
    let mut all = shards.iter().map(|shard| {
        let text = serde_json::to_string(&Statistics::new(shard, settings, &control)?).unwrap();
        Ok::<Statistics, AutoencoderError>(serde_json::from_str(&text).unwrap())
    });
    let first = all.next().unwrap()?;
    all.try_fold(first, |sum, next| sum.merged(&next?, &control))
}

fn fit(shards: &[Structures], settings: &Settings) -> Result<Autoencoder, AutoencoderError> {
    summed(shards, settings)?.fit(settings, &Control::default())
}

fn assert_same(found: &Autoencoder, expected: &Autoencoder) {
    assert_eq!(found.label_template().names(), expected.label_template().names());
    assert_eq!((found.kind(), found.presence()), (expected.kind(), expected.presence()));
    assert!(found.converged() && (found.energy() - expected.energy()).abs() < 1e-12);
    assert_close(&found.input_matrix(), &expected.input_matrix(), 1e-8);
    let transition = |model: &Autoencoder| model.transitions().next().unwrap();
    assert_close(&transition(found), &transition(expected), 1e-8);
}

fn with_horizon(horizon: usize, dimension: Dimension) -> Settings {
    Settings { horizon: Some(horizon), ..Settings::new(dimension) }
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn any_split_spans_what_the_whole_does(
        (sample, _) in samples(14),
        horizon in prop::option::of(1..8usize),
        presence in any::<bool>(),
        cuts in prop::array::uniform2(0..9usize),
    ) {
        let (data, control) = (sample.structures(), Control::default());
        let settings = Settings { horizon, presence, ..Settings::new(Dimension::Exact) };
        let (false, Ok(whole)) = (sample.trees, settings.fit(&data, &control)) else { return Ok(()) };
        let (items, mut cuts): (Vec<_>, _) = ((0..data.len()).collect(), cuts.map(|it| it.min(data.len())));
        cuts.sort_unstable();
        let parts = [&items[..cuts[0]], &items[cuts[0]..cuts[1]], &items[cuts[1]..]];
        let found = fit(&parts.map(|part| data.select(part).unwrap()), &settings).unwrap();
        prop_assume!(found.converged());

        prop_assert_eq!(found.kind(), whole.kind());
        let values = |model: &Autoencoder| Mat::from_fn(model.dimension(), 1, |i, _| model.singular_values()[i]);
        assert_close(&values(&found), &values(&whole), 1e-9);
        // Equal singular values leave the basis free, but not the products of states.
        let products = |model: &Autoencoder| {
            let states = model.encode(&data, Pool::Root, &control).unwrap();
            states.as_matrix() * states.as_matrix().transpose()
        };
        assert_close(&products(&found), &products(&whole), 1e-7);
    }
}

#[test]
fn shards_may_differ_in_symbols_and_lengths() {
    let word = |seed: usize, letters: &str, length: usize| -> String {
        let at = |step: usize| (((seed * 97 + step) as f64).powi(2).sin().abs() * 1e4) as usize;
        (0..length).map(|step| letters.as_bytes()[at(step) % letters.len()] as char).collect()
    };
    let shard =
        |letters, length| (0..40).map(|seed| word(seed, letters, length)).collect::<Vec<_>>();
    let texts = [shard("ab", 2), shard("zyxwvutsrqponmlkjihgfb", 300), shard("ca", 9)];
    let shards = texts.each_ref().map(|it| Sequences::from_strings(it).unwrap().into());
    let all = Sequences::from_strings(texts.concat()).unwrap().into();
    for dimension in [Dimension::Fixed(12), Dimension::Energy(0.6)] {
        let mut settings = with_horizon(6, dimension);
        settings.solver.tolerance = 1e-11;
        assert_same(
            &fit(&shards, &settings).unwrap(),
            &settings.fit(&all, &Control::default()).unwrap(),
        );
    }
    let statistics = summed(&shards, &with_horizon(6, Dimension::Exact)).unwrap();
    assert_eq!((statistics.items(), statistics.steps()), (120, 40 * 311));
}

#[test]
fn shards_may_differ_in_named_features() {
    let rows = [
        [("b", 1.0), ("a", 2.0)],
        [("a", 0.5), ("b", 3.0)],
        [("c", 1.5), ("a", -1.0)],
        [("d", 4.0), ("c", 1.0)],
    ];
    let sequences = |rows: &[[(&str, f64); 2]]| {
        let mut labels = SparseLabels::named(Default::default());
        rows.iter().for_each(|&row| labels.push_named(row).unwrap());
        Structures::from(Sequences::new(labels, vec![2; rows.len() / 2]).unwrap())
    };
    let settings = Settings { presence: true, ..with_horizon(2, Dimension::Fixed(3)) };
    let found = fit(&[sequences(&rows[..2]), sequences(&rows[2..])], &settings).unwrap();
    assert_same(&found, &settings.fit(&sequences(&rows), &Control::default()).unwrap());
}

#[test]
fn shards_may_differ_in_scale() {
    for scales in [[1.0, 1e9], [1e-170, 3e-170], [1e170, 1e168], [0.0, 1e-20]] {
        let series =
            scales.map(|by| (0..60).map(|it| by * f64::from(it * it).sin()).collect::<Vec<_>>());
        let of = |series: &[Vec<f64>]| Structures::from(Sequences::from_series(2, series).unwrap());
        let settings = Settings { presence: true, ..with_horizon(3, Dimension::Fixed(4)) };
        let found = fit(&[of(&series[..1]), of(&series[1..])], &settings).unwrap();
        assert_same(&found, &settings.fit(&of(&series), &Control::default()).unwrap());
    }
}

#[test]
fn a_value_that_squaring_blurs_is_not_converged() {
    let values = (0..400).map(|it| f64::from(it * it).sin() * if it % 2 == 0 { 1.0 } else { 1e-5 });
    let data = [Sequences::from_series(2, [values.collect::<Vec<_>>()]).unwrap().into()];
    let converged =
        |count| fit(&data, &with_horizon(1, Dimension::Fixed(count))).unwrap().converged();
    assert_eq!([converged(1), converged(2)], [true, false]);
}

#[test]
fn what_does_not_add_up_is_refused() {
    let (settings, control) = (with_horizon(2, Dimension::Fixed(1)), Control::default());
    let text = Structures::from(Sequences::from_strings(["abc"]).unwrap());
    let series = Sequences::from_series(1, [[1.0, 2.0]]).unwrap().into();
    assert_eq!(
        summed(&[text.clone(), series], &settings).unwrap_err().to_string(),
        "this part of the data holds vectors of width 1, but earlier parts hold symbols"
    );
    let tree = Forest::from_roots([()], |_| "x", |_| []).unwrap().into();
    assert!(matches!(
        Statistics::new(&tree, &settings, &control),
        Err(AutoencoderError::Setting(_))
    ));
    let of = |horizon, control: &Control| {
        Statistics::new(&text, &with_horizon(horizon, Dimension::Exact), control)
    };
    assert!(of(1, &control).unwrap().merged(&of(2, &control).unwrap(), &control).is_err());
    assert!(matches!(
        of(2, &control.clone().with_memory(Bytes(100))),
        Err(AutoencoderError::Stopped(_))
    ));

    let mut stored = serde_json::to_value(of(2, &control).unwrap()).unwrap();
    stored["gram"]["lags"][0] = 1.into();
    assert!(serde_json::from_value::<Statistics>(stored).is_err());
}
