//! Boxed trees and Ξ straight from its definition. The autoencoder's tests use them too.

use std::collections::{BTreeMap, BTreeSet};

use faer::Mat;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use xifold_structures::{
    DenseLabels, ForestBuilder, Labels, Sequences, SparseLabels, Structures, SymbolLabels,
    Vocabulary,
};
use xifold_xi::Columns;

/// The number of features.
pub(crate) const WIDTH: usize = 3;

/// A route and a feature.
pub(crate) type Key = (Vec<u32>, u32);
pub(crate) type Row = BTreeMap<Key, f64>;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Node {
    pub(crate) label: [f64; WIDTH],
    pub(crate) children: Vec<Option<Node>>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum LabelKind {
    Symbols,
    Dense,
    Sparse,
}

/// A sequence is a chain from its last step.
#[derive(Debug, Clone)]
pub(crate) struct Sample {
    pub(crate) trees: bool,
    pub(crate) labels: LabelKind,
    pub(crate) items: Vec<Option<Node>>,
}

pub(crate) fn config(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

fn label(kind: LabelKind) -> BoxedStrategy<[f64; WIDTH]> {
    let value = prop_oneof![Just(0.0), Just(1.0), (-8..8).prop_map(|it| f64::from(it) / 4.0)];
    match kind {
        LabelKind::Symbols => {
            (0..WIDTH).prop_map(|one| std::array::from_fn(|it| f64::from(it == one))).boxed()
        }
        _ => prop::array::uniform(value).boxed(),
    }
}

fn item(trees: bool, kind: LabelKind, longest: usize) -> BoxedStrategy<Option<Node>> {
    if !trees {
        let chain = |labels: Vec<_>| {
            labels.into_iter().fold(None, |before: Option<Node>, label| {
                Some(Node { label, children: before.into_iter().map(Some).collect() })
            })
        };
        return prop::collection::vec(label(kind), 0..longest).prop_map(chain).boxed();
    }
    let leaf = label(kind).prop_map(|label| Node { label, children: Vec::new() });
    let tree = leaf.prop_recursive(4, 16, 3, move |inner| {
        let slots = prop::collection::vec(prop::option::weighted(0.8, inner), 0..5);
        (label(kind), slots).prop_map(|(label, mut children)| {
            while children.pop_if(|last| last.is_none()).is_some() {}
            Node { label, children }
        })
    });
    prop::option::weighted(0.9, tree).boxed()
}

/// Two samples of one kind, with sequences shorter than `longest`.
pub(crate) fn samples(longest: usize) -> impl Strategy<Value = (Sample, Sample)> {
    let kinds = prop::sample::select(&[LabelKind::Symbols, LabelKind::Dense, LabelKind::Sparse]);
    (any::<bool>(), kinds).prop_flat_map(move |(trees, labels)| {
        let sample = move || {
            let items = prop::collection::vec(item(trees, labels, longest), 1..8);
            items.prop_map(move |items| Sample { trees, labels, items })
        };
        (sample(), sample())
    })
}

impl Node {
    pub(crate) fn row(&self, horizon: usize) -> Row {
        let mut row = Row::new();
        if horizon > 0 {
            let own = (0..).zip(self.label).filter(|entry| entry.1 != 0.0);
            row.extend(own.map(|(feature, value)| ((Vec::new(), feature), value)));
            for (position, child) in (0..).zip(&self.children) {
                for ((route, feature), value) in child.iter().flat_map(|it| it.row(horizon - 1)) {
                    row.insert(([vec![position], route].concat(), feature), value);
                }
            }
        }
        row
    }

    pub(crate) fn post_order(&self) -> Vec<&Self> {
        let below = self.children.iter().flatten().flat_map(Self::post_order);
        below.chain([self]).collect()
    }
}

fn add_tree(node: Option<&Node>, builder: &mut ForestBuilder, labels: &mut Vec<[f64; WIDTH]>) {
    let Some(node) = node else { return builder.empty().unwrap() };
    builder.open().unwrap();
    labels.push(node.label);
    node.children.iter().for_each(|child| add_tree(child.as_ref(), builder, labels));
    builder.close().unwrap();
}

impl Sample {
    pub(crate) fn nodes(&self) -> Vec<&Node> {
        self.items.iter().flatten().flat_map(Node::post_order).collect()
    }

    fn to_labels(&self, vectors: &[[f64; WIDTH]]) -> Labels {
        match self.labels {
            LabelKind::Dense => DenseLabels::new(WIDTH, vectors.concat()).unwrap().into(),
            LabelKind::Sparse => {
                let mut labels = SparseLabels::numbered(WIDTH);
                vectors.iter().for_each(|&vector| labels.push((0..).zip(vector)).unwrap());
                labels.into()
            }
            LabelKind::Symbols => {
                let symbol = |it: &[f64; WIDTH]| it.iter().position(|&x| x == 1.0).unwrap() as u32;
                let vocabulary: Vocabulary = ["a", "b", "c"].into_iter().collect();
                SymbolLabels::new(vocabulary, vectors.iter().map(symbol).collect()).unwrap().into()
            }
        }
    }

    pub(crate) fn structures(&self) -> Structures {
        if self.trees {
            let (mut builder, mut labels) = (ForestBuilder::default(), Vec::new());
            self.items.iter().for_each(|it| add_tree(it.as_ref(), &mut builder, &mut labels));
            return builder.finish(self.to_labels(&labels)).unwrap().into();
        }
        let labels: Vec<_> = self.nodes().iter().map(|node| node.label).collect();
        let lengths = self.items.iter().map(|it| it.as_ref().map_or(0, |it| it.post_order().len()));
        Sequences::new(self.to_labels(&labels), lengths).unwrap().into()
    }

    /// The keys that occur, in order.
    pub(crate) fn keys(&self, horizon: usize) -> Vec<Key> {
        let all = self.nodes().into_iter().flat_map(|node| node.row(horizon).into_keys());
        all.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// A row per node, on the given columns.
    pub(crate) fn matrix(&self, keys: &[Key], horizon: usize) -> Mat<f64> {
        let rows: Vec<Row> = self.nodes().iter().map(|node| node.row(horizon)).collect();
        Mat::from_fn(rows.len(), keys.len(), |i, j| rows[i].get(&keys[j]).copied().unwrap_or(0.0))
    }
}

/// What each column stands for.
pub(crate) fn keys_of(columns: &Columns) -> Vec<Key> {
    let mut routes = vec![Vec::new()];
    for (_, prefix, position) in columns.steps() {
        routes.push([routes[prefix.index()].clone(), vec![position]].concat());
    }
    columns
        .keys()
        .iter()
        .map(|&(route, feature)| (routes[route.index()].clone(), feature))
        .collect()
}

#[track_caller]
pub(crate) fn assert_close(found: &Mat<f64>, expected: &Mat<f64>, tolerance: f64) {
    assert_eq!(found.shape(), expected.shape());
    let error = (found - expected).norm_max();
    assert!(error <= tolerance * (1.0 + expected.norm_max()), "off by {error}");
}
