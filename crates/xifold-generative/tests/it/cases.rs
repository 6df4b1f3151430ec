//! Random data and models, and their probabilities from the definitions.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use xifold_core::Control;
use xifold_generative::{Covariance, Em, Emissions, Kind, Model, Parameters, Settings};
use xifold_structures::{
    DenseLabels, EMPTY, ForestBuilder, Label, Sequences, Structures, SymbolLabels,
};

pub(crate) const KINDS: [Kind; 3] = [Kind::Chain, Kind::TopDown, Kind::BottomUp];

/// Every kind, with symbols and with both shapes of Gaussian.
pub(crate) fn variants() -> impl Iterator<Item = (Kind, Option<Covariance>)> {
    let emissions = [None, Some(Covariance::Diagonal), Some(Covariance::Full)];
    KINDS.into_iter().flat_map(move |kind| emissions.map(|it| (kind, it)))
}

/// Items of up to `most` nodes, some with none. Trees have empty slots and equal subtrees.
pub(crate) fn data(kind: Kind, dense: bool, items: usize, most: usize, seed: u64) -> Structures {
    let random = &mut ChaCha8Rng::seed_from_u64(seed);
    let sizes: Vec<_> = (0..items).map(|_| random.random_range(0..=most)).collect();
    let nodes: usize = sizes.iter().sum();
    let symbols: SymbolLabels =
        (0..nodes).map(|_| ["a", "a", "b", "c"][random.random_range(0..4)]).collect();
    let mut builder = ForestBuilder::default();
    for &size in &sizes {
        for _ in 0..size {
            while builder.depth() > 1 && random.random_bool(0.7) {
                builder.close().unwrap();
            }
            if builder.depth() > 0 && random.random_bool(0.1) {
                builder.empty().unwrap();
            }
            builder.open().unwrap();
        }
        if size == 0 {
            builder.empty().unwrap();
        }
        (0..builder.depth()).for_each(|_| builder.close().unwrap());
    }
    let data: Structures = match kind {
        Kind::Chain => Sequences::new(symbols, sizes).unwrap().into(),
        _ => builder.finish(symbols).unwrap().into(),
    };
    let values = (0..2 * nodes).map(|_| random.random::<f64>()).collect();
    if dense { data.with_labels(DenseLabels::new(2, values).unwrap()).unwrap() } else { data }
}

pub(crate) fn steps(iterations: usize, seed: u64) -> Em {
    Em { iterations, tolerance: 0.0, seed, ..Em::default() }
}

/// Two steps from a random start on small items, so that larger ones have unseen positions.
pub(crate) fn model(kind: Kind, shape: Option<Covariance>, states: usize, seed: u64) -> Model {
    let (covariance, em) = (shape.unwrap_or_default(), Em { smoothing: 0.2, ..steps(2, seed) });
    let data = data(kind, shape.is_some(), 12, 3, seed);
    Settings { kind, states, covariance, em }.fit(&data, &Control::default()).unwrap().0
}

pub(crate) fn emission(model: &Parameters, data: &Structures, node: usize, state: usize) -> f64 {
    let (means, [a, b, c]) = match &model.emissions {
        Emissions::Categorical { symbols, probabilities } => {
            let text = data.labels().as_symbols().unwrap().text(node);
            let symbol = symbols.iter().position(|it| it == text).unwrap_or(symbols.len());
            return probabilities[state * (symbols.len() + 1) + symbol];
        }
        Emissions::Diagonal { means, variances } => {
            (means, [variances[2 * state], 0.0, variances[2 * state + 1]])
        }
        Emissions::Full { means, covariances } => {
            (means, [0, 2, 3].map(|at| covariances[4 * state + at]))
        }
    };
    let Label::Dense(label) = data.labels().get(node) else { panic!("not a vector") };
    let (x, y) = (label[0] - means[2 * state], label[1] - means[2 * state + 1]);
    let determinant = a * c - b * b;
    (-0.5 * (c * x * x - 2.0 * b * x * y + a * y * y) / determinant).exp()
        / (std::f64::consts::TAU * determinant.sqrt())
}

/// The position and the place within the item of each child of each node.
pub(crate) fn children(data: &Structures, item: usize) -> Vec<Vec<(usize, usize)>> {
    let nodes = data.nodes(item);
    let of_node = |node: usize| match data {
        Structures::Trees(forest) => {
            let slots = forest.children(node).iter().enumerate().filter(|it| *it.1 != EMPTY);
            slots.map(|(at, &child)| (at, child as usize - nodes.start)).collect()
        }
        _ => (node + 1..nodes.end).take(1).map(|next| (0, next - nodes.start)).collect(),
    };
    nodes.clone().map(of_node).collect()
}

/// P(labels, `path`). Bottom-up, `join` combines the choices of a child.
pub(crate) fn joint(
    model: &Parameters,
    (data, item): (&Structures, usize),
    path: &[usize],
    join: fn(f64, f64) -> f64,
) -> f64 {
    let (states, last, children) = (model.states, model.positions() - 1, children(data, item));
    let transition =
        |at: usize, from, to| model.transitions[(at.min(last) * states + from) * states + to];
    let factor = |(node, &state): (usize, &usize)| {
        let position = children.iter().flatten().find(|it| it.1 == node).map(|it| it.0.min(last));
        let below = children[node].iter();
        let weight = |at: usize| model.switching[at.min(last)];
        emission(model, data, data.nodes(item).start + node, state)
            * if model.kind != Kind::BottomUp {
                below.map(|&(at, child)| transition(at, state, path[child])).product::<f64>()
                    * position.map_or(model.start[state], |_| 1.0)
            } else if children[node].is_empty() {
                model.start[position.unwrap_or(last + 1) * states + state]
            } else {
                let total: f64 = below.clone().map(|it| weight(it.0)).sum();
                let terms = below.map(|&(at, it)| weight(at) * transition(at, path[it], state));
                terms.fold(0.0, join) / total
            }
    };
    path.iter().enumerate().map(factor).product()
}

pub(crate) fn paths(states: usize, nodes: usize) -> impl Iterator<Item = Vec<usize>> {
    let nodes = nodes as u32;
    (0..states.pow(nodes))
        .map(move |it| (0..nodes).map(|at| it / states.pow(at) % states).collect())
}

pub(crate) fn likelihood(model: &Parameters, data: &Structures, item: usize) -> f64 {
    let paths = paths(model.states, data.nodes(item).len());
    paths.map(|path| joint(model, (data, item), &path, |a, b| a + b)).sum()
}

#[track_caller]
pub(crate) fn assert_near(found: f64, expected: f64, tolerance: f64) {
    let near = (found - expected).abs() <= tolerance * expected.abs().max(1.0);
    assert!(near, "{found} is not {expected}");
}
