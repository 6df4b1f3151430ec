use faer::{Col, Mat};
use proptest::prelude::*;
use xifold_autoencoder::{Autoencoder, AutoencoderError, Dimension, Pool, Settings, States};
use xifold_core::Control;
use xifold_structures::Structures;
use xifold_svd::{Options, Wanted, left_vectors, svd};
use xifold_xi::Xi;

use crate::naive::{Key, LabelKind, Node, Sample, WIDTH, assert_close, config, keys_of, samples};

const WHOLE: usize = usize::MAX;

fn fit(sample: &Sample, settings: Settings) -> Result<Autoencoder, TestCaseError> {
    let data = sample.structures();
    // Plain vectors take no longer sequences, and have tests of their own.
    prop_assume!(!matches!(&data, Structures::Sequences(it) if it.are_vectors()));
    match settings.fit(&data, &Control::default()) {
        Err(AutoencoderError::NoSignal) => Err(TestCaseError::reject("all labels are zero")),
        fitted => Ok(fitted.unwrap()),
    }
}

fn settings() -> impl Strategy<Value = Settings> {
    let dimension = prop_oneof![Just(Dimension::Exact), (1..12usize).prop_map(Dimension::Fixed)];
    let parts = (dimension, prop::option::of(1..5usize), any::<bool>());
    parts.prop_map(|(dimension, horizon, presence)| Settings {
        horizon,
        presence,
        ..Settings::new(dimension)
    })
}

fn matrix(states: Result<States, AutoencoderError>) -> Mat<f64> {
    states.unwrap().as_matrix().to_owned()
}

/// The system as exported, run one node at a time.
struct Plain {
    input: Mat<f64>,
    transitions: Vec<Mat<f64>>,
}

impl Plain {
    fn of(model: &Autoencoder) -> Self {
        Self { input: model.input_matrix(), transitions: model.transitions().collect() }
    }

    fn encode(&self, node: &Node) -> Col<f64> {
        let label = Col::from_fn(self.input.ncols(), |it| *node.label.get(it).unwrap_or(&1.0));
        let children = node.children.iter().zip(&self.transitions);
        let pushed =
            children.filter_map(|(child, matrix)| Some(matrix * self.encode(child.as_ref()?)));
        pushed.fold(&self.input * label, |sum, term| sum + term)
    }

    fn decode_like(&self, state: &Col<f64>, shape: &Node) -> Node {
        let label = self.input.transpose() * state;
        let children =
            shape.children.iter().enumerate().map(|(position, child)| {
                let below = self.transitions.get(position).map(|matrix| matrix.transpose() * state);
                Some(self.decode_like(
                    &below.unwrap_or_else(|| Col::zeros(state.nrows())),
                    child.as_ref()?,
                ))
            });
        Node { label: std::array::from_fn(|it| label[it]), children: children.collect() }
    }

    /// `None` inside means no node, and outside that a score was too close to call.
    fn decode_symbols(&self, state: &Col<f64>, bar: f64, levels: usize) -> Option<Option<Node>> {
        let mut scores: Vec<(f64, usize)> =
            (self.input.transpose() * state).iter().copied().zip(0..).collect();
        scores.sort_by(|a, b| b.0.total_cmp(&a.0));
        if levels == 0 || state.norm_l2() == 0.0 || scores[0].0 < bar - 1e-9 {
            return Some(None);
        }
        if scores[0].0 < bar.max(scores[1].0) + 1e-9 {
            return None;
        }
        let below = |it: &Mat<f64>| self.decode_symbols(&(it.transpose() * state), 0.5, levels - 1);
        let mut children: Vec<_> = self.transitions.iter().map(below).collect::<Option<_>>()?;
        while children.pop_if(|last| last.is_none()).is_some() {}
        Some(Some(Node { label: std::array::from_fn(|it| f64::from(it == scores[0].1)), children }))
    }
}

fn top(node: &Node, levels: usize) -> Node {
    let children = node.children.iter().filter(|_| levels > 1);
    Node {
        label: node.label,
        children: children.map(|it| Some(top(it.as_ref()?, levels - 1))).collect(),
    }
}

#[track_caller]
fn assert_same(found: &Structures, expected: &Structures) {
    let values = |data: &Structures| {
        let mut values = Mat::zeros(data.labels().len(), WIDTH);
        for node in 0..data.labels().len() {
            data.labels().get(node).entries().for_each(|(at, it)| values[(node, at as usize)] = it);
        }
        values
    };
    assert_close(&values(found), &values(expected), 1e-9);
    assert_eq!(&found.with_labels(expected.labels().clone()).unwrap(), expected);
}

proptest! {
    #![proptest_config(config(128))]

    #[test]
    fn singular_values_are_those_of_the_unmerged_matrix((sample, _) in samples(16), settings in settings()) {
        let model = fit(&sample, Settings { presence: false, ..settings })?;
        let horizon = settings.horizon.unwrap_or(WHOLE);
        let full = sample.matrix(&sample.keys(horizon), horizon);
        let mut expected = full.singular_values().unwrap();
        expected.resize(expected.len() + model.dimension(), 0.0);
        for (found, expected) in model.singular_values().iter().zip(&expected) {
            prop_assert!((found - expected).abs() <= 1e-7 * expected + 1e-12);
        }
        let kept: f64 = expected[..model.dimension()].iter().map(|it| it * it).sum();
        prop_assert!((model.energy() - kept / full.squared_norm_l2()).abs() < 1e-10);
    }

    #[test]
    fn a_share_of_energy_takes_the_fewest_dimensions((sample, _) in samples(16), share in 0.01..0.999f64) {
        let model = fit(&sample, Settings::new(Dimension::Energy(share)))?;
        let squares: Vec<f64> = model.singular_values().iter().map(|it| it * it).collect();
        let without_last = 1.0 - squares[squares.len() - 1] / squares.iter().sum::<f64>();
        prop_assert!(model.energy() >= share && model.energy() * without_last < share);
    }

    #[test]
    fn an_exact_fit_decodes_the_top_levels_of_all_it_saw((sample, _) in samples(16), horizon in prop::option::of(1..6usize)) {
        let model = fit(&sample, Settings { horizon, presence: true, ..Settings::new(Dimension::Exact) })?;
        let (data, control) = (sample.structures(), Control::default());
        let states = model.encode_nodes(&data, &control).unwrap();
        let items = sample.nodes().into_iter().map(|node| Some(top(node, horizon.unwrap_or(WHOLE)))).collect();
        assert_same(&model.decode(&states, &control).unwrap(), &Sample { items, ..sample.clone() }.structures());
        if horizon.is_none() {
            let outcome = model.reconstruct(&data, &control).unwrap();
            prop_assert!(outcome.exact_share() == 1.0 && outcome.relative_error < 1e-9);
        }
    }

    #[test]
    fn at_full_rank_a_state_is_the_projected_row_seen_or_not((sample, unseen) in samples(16)) {
        let model = fit(&sample, Settings::new(Dimension::Exact))?;
        let (keys, control) = (sample.keys(WHOLE), Control::default());
        let plain = Plain::of(&model);
        let image = |(route, feature): &Key| {
            let label = plain.input.col(*feature as usize).to_owned();
            route.iter().rev().fold(label, |state, &position| &plain.transitions[position as usize] * state)
        };
        // The paper's Ω must be an orthonormal basis of Ξ's rows, which makes it U.
        let images: Vec<_> = keys.iter().map(image).collect();
        let basis = Mat::from_fn(keys.len(), model.dimension(), |i, j| images[i][j]);
        let full = sample.matrix(&keys, WHOLE);
        assert_close(&(basis.transpose() * &basis), &Mat::identity(basis.ncols(), basis.ncols()), 1e-7);
        assert_close(&(&full * &basis * basis.transpose()), &full, 1e-9);
        for data in [sample, unseen] {
            let found = matrix(model.encode_nodes(&data.structures(), &control));
            assert_close(&found, &(data.matrix(&keys, WHOLE) * &basis), 1e-7);
        }
    }

    #[test]
    fn the_weights_follow_from_either_side_of_the_svd((sample, _) in samples(16), count in 1..8usize) {
        // Sparse labels are renumbered before the fit, which may turn a repeated value's vectors.
        let labels = if sample.labels == LabelKind::Sparse { LabelKind::Dense } else { sample.labels };
        let sample = Sample { labels, ..sample };
        let plain = Plain::of(&fit(&sample, Settings::new(Dimension::Fixed(count)))?);
        let (data, control, nodes) = (sample.structures(), Control::default(), sample.nodes());
        let xi = Xi::new(&data, None, &control).unwrap();
        let found = svd(&xi, Wanted::Count(count), &Options::default(), &control).unwrap();
        let (u, v) = (&found.vectors, left_vectors(&xi, &found, &control).unwrap());
        let lambda = Mat::from_fn(u.ncols(), u.ncols(), |i, j| f64::from(i == j) * found.values[i]);
        let inverse = lambda.map(|&it| if it == 0.0 { 0.0 } else { it.recip() });

        let rows: Vec<(&Node, f64)> = match xi.subtrees() {
            Some(dag) => (0..dag.len()).map(|it| (nodes[dag.example(it)], f64::from(dag.counts()[it]).sqrt())).collect(),
            None => nodes.iter().map(|&node| (node, 1.0)).collect(),
        };
        let weighted_labels = Mat::from_fn(rows.len(), WIDTH, |i, j| rows[i].0.label[j] * rows[i].1);
        assert_close(&plain.input, &(&inverse * v.transpose() * weighted_labels), 1e-8);

        let keys = keys_of(xi.columns());
        for (position, transition) in plain.transitions.iter().enumerate() {
            let child_row = |i: usize| {
                let child = rows[i].0.children.get(position)?.as_ref()?;
                rows.iter().position(|row| row.0 == child)
            };
            let picks = Mat::from_fn(rows.len(), rows.len(), |i, j| f64::from(child_row(i) == Some(j)) * rows[i].1 / rows[j].1);
            assert_close(transition, &(&inverse * v.transpose() * picks * &v * &lambda), 1e-8);
            let pushes = |i: usize, j: usize| keys[i] == ([vec![position as u32], keys[j].0.clone()].concat(), keys[j].1);
            let push = Mat::from_fn(keys.len(), keys.len(), |i, j| f64::from(pushes(i, j)));
            assert_close(transition, &(u.transpose() * push * u), 1e-10);
        }
    }

    #[test]
    fn the_system_is_stable((sample, _) in samples(16), settings in settings()) {
        let plain = Plain::of(&fit(&sample, settings)?);
        let gram = plain.transitions.iter().fold(&plain.input * plain.input.transpose(), |sum, it| sum + it * it.transpose());
        prop_assert!(gram.singular_values().unwrap()[0] <= 1.0 + 1e-10);
    }

    #[test]
    fn every_encoder_runs_the_recurrence((sample, _) in samples(16), (_, other) in samples(150), settings in settings()) {
        let sample = Sample { trees: sample.trees || other.trees, ..sample };
        let labels = if sample.labels == other.labels { other.labels } else { LabelKind::Sparse };
        let (sample, other) = (Sample { labels, ..sample.clone() }, Sample { labels, trees: sample.trees, ..other });
        let model = fit(&sample, settings)?;
        let (plain, data, control) = (Plain::of(&model), other.structures(), Control::default());
        let rows = |states: Vec<Col<f64>>| Mat::from_fn(states.len(), model.dimension(), |i, j| states[i][j]);
        let each_node = rows(other.nodes().into_iter().map(|node| plain.encode(node)).collect());
        assert_close(&matrix(model.encode_nodes(&data, &control)), &each_node, 1e-10);

        for pool in [Pool::Root, Pool::Mean] {
            let pooled = Mat::from_fn(data.len(), model.dimension(), |item, j| {
                let nodes = data.nodes(item).rev().take(if pool == Pool::Root { 1 } else { WHOLE });
                nodes.clone().map(|node| each_node[(node, j)]).sum::<f64>() / nodes.len().max(1) as f64
            });
            assert_close(&matrix(model.encode(&data, pool, &control)), &pooled, 1e-10);
        }
        if !other.trees {
            let (mut stream, nodes) = (model.stream().unwrap(), other.nodes());
            for item in 0..data.len() {
                stream.reset();
                for step in data.nodes(item) {
                    let state = Col::from_iter(stream.push_vector(&nodes[step].label).unwrap().iter().copied());
                    prop_assert!((state - each_node.row(step).transpose()).norm_max() < 1e-9);
                }
            }
        }
    }

    #[test]
    fn decoding_runs_the_transposed_system((sample, unseen) in samples(16), settings in settings()) {
        let model = fit(&sample, settings)?;
        let (plain, data, control) = (Plain::of(&model), unseen.structures(), Control::default());
        let states = model.encode(&data, Pool::Root, &control).unwrap();
        let state = |item: usize| Col::from_iter(states.row(item).iter().copied());
        if sample.labels != LabelKind::Symbols {
            let items = unseen.items.iter().enumerate().map(|(at, it)| Some(plain.decode_like(&state(at), it.as_ref()?)));
            let expected = Sample { items: items.collect(), ..unseen.clone() }.structures();
            assert_same(&model.decode_like(&states, &data, &control).unwrap(), &expected);
            return Ok(());
        }
        let decoded = model.decode(&states, &control).unwrap();
        let levels = sample.keys(settings.horizon.unwrap_or(WHOLE)).iter().map(|key| key.0.len() + 1).max().unwrap();
        for item in 0..data.len() {
            prop_assert!(decoded.nodes(item).len() as f64 <= 1.0 + 4.0 * state(item).squared_norm_l2());
            if let Some(expected) = plain.decode_symbols(&state(item), 0.0, levels) {
                let expected = Sample { items: vec![expected], ..unseen.clone() }.structures();
                prop_assert_eq!(decoded.select(&[item]).unwrap(), expected);
            }
        }
    }

    #[test]
    fn a_model_survives_serialisation((sample, _) in samples(10), settings in settings()) {
        let model = fit(&sample, settings)?;
        let text = serde_json::to_string(&model).unwrap();
        prop_assert_eq!(serde_json::from_str::<Autoencoder>(&text).unwrap(), model);
    }
}
