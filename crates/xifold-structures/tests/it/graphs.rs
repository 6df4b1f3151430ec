use petgraph::algo::is_isomorphic_matching;
use petgraph::graph::DiGraph;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use xifold_structures::{Graphs, GraphsBuilder, SymbolLabels};

type Edges = Vec<(usize, usize)>;

/// A renumbering of `count` nodes.
fn shuffle(count: usize, seed: u64) -> Vec<usize> {
    let mut places: Vec<_> = (0..count).collect();
    let scramble = |it: u64| (it ^ it >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    places.sort_by_key(|&it| scramble(scramble(scramble(it as u64 + (seed << 32)))));
    places
}

fn plain(edges: &Edges, seed: u64) -> Graphs {
    let count = edges.iter().map(|it| it.0.max(it.1) + 1).max().unwrap();
    let (places, mut builder) = (shuffle(count, seed), GraphsBuilder::default());
    builder.graph(count).unwrap();
    edges.iter().for_each(|it| builder.edge(places[it.0], places[it.1], "").unwrap());
    builder.finish(SymbolLabels::from_iter(vec![""; count])).unwrap()
}

fn where_joined(count: usize, joined: impl Fn(usize, usize) -> bool) -> Edges {
    let pairs = (0..count).flat_map(|a| (0..a).map(move |b| (a, b)));
    pairs.filter(|&(a, b)| joined(a, b)).collect()
}

/// The graph of Cai, Fürer and Immerman over a prism of `2 * side` corners.
fn gadgets(side: usize, twisted: bool) -> Edges {
    let mut edges = Vec::new();
    for corner in 0..2 * side {
        let (ring, at) = (corner / side, corner % side);
        let wires = [corner, ring * side + (at + 1) % side, 2 * side + at];
        for (inner, bits) in [0, 3, 5, 6].into_iter().enumerate() {
            let bits = bits ^ usize::from(twisted && corner == 0);
            let ends = (0..3).map(|k| 8 * side + 2 * wires[k] + (bits >> k & 1));
            edges.extend(ends.map(|end| (4 * corner + inner, end)));
        }
    }
    edges
}

#[test]
fn regular_and_symmetric_graphs_have_one_form_each() {
    let rook =
        |side| where_joined(side * side, |a, b| a / side == b / side || a % side == b % side);
    let shrikhande = where_joined(16, |a, b| {
        let step = ((a / 4 + 4 - b / 4) % 4, (a + 4 - b % 4) % 4);
        [(0, 1), (0, 3), (1, 0), (3, 0), (1, 1), (3, 3)].contains(&step)
    });
    let cycle = |first: usize, count: usize| {
        (0..count).map(move |it| (first + it, first + (it + 1) % count))
    };
    let beside = shrikhande.iter().map(|it| (it.0 + 16, it.1 + 16));
    let chords = shuffle(200, 9);
    let all: Vec<Edges> = vec![
        rook(4),
        rook(4).into_iter().chain(beside).chain((0..16).map(|it| (it, it + 16))).collect(),
        shrikhande,
        rook(14),
        cycle(0, 6).collect(),
        cycle(0, 3).chain(cycle(3, 3)).collect(),
        cycle(0, 3000).collect(),
        cycle(0, 200).chain(chords.chunks(2).map(|it| (it[0], it[1]))).collect(),
        cycle(0, 60).chain((60..600).map(|it| (it, it % 60))).collect(),
        where_joined(101, |a, b| (1..101).any(|it| it * it % 101 == a - b)),
        where_joined(512, |a, b| (a ^ b).is_power_of_two()),
        where_joined(150, |_, _| true),
        (1..8191).map(|it| (it, (it - 1) / 2)).collect(),
        (1..20_000).map(|it| (0, it)).collect(),
        gadgets(10, false),
        gadgets(10, true),
    ];
    let forms: Vec<_> = all.iter().map(|edges| plain(edges, 0).canonical().unwrap()).collect();
    for (at, edges) in all.iter().enumerate() {
        assert!((1..5).all(|seed| plain(edges, seed).canonical().unwrap() == forms[at]), "{at}");
        assert!(!forms[..at].contains(&forms[at]), "{at}");
    }
}

fn labelled(labels: &[&str], arcs: &[(usize, usize, bool, &str)], seed: u64) -> Graphs {
    let (count, mut builder) = (labels.len(), GraphsBuilder::default());
    let (places, mut moved) = (shuffle(count, seed), labels.to_vec());
    builder.graph(count).unwrap();
    for &(from, to, both, label) in arcs {
        let add = if both { GraphsBuilder::edge } else { GraphsBuilder::arc };
        add(&mut builder, places[from % count], places[to % count], label).unwrap();
    }
    (0..count).for_each(|node| moved[places[node]] = labels[node]);
    builder.finish(SymbolLabels::from_iter(moved)).unwrap()
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn forms_and_steps_ignore_numbering_and_company(
        labels in vec(prop::sample::select(vec!["b", "b", "b", "b", "a"]), 1..9),
        arcs in vec((0..8_usize, 0..8_usize, prop::bool::weighted(0.8), prop::sample::select(vec!["", "", "", "x:y"])), 0..12),
    ) {
        let (one, other) = (labelled(&labels, &arcs, 1), labelled(&labels, &arcs, 2));
        let form = one.canonical().unwrap();
        let company = labelled(&["c", "A"], &[(0, 1, false, "w")], 0);
        let texts = |it: &Graphs| {
            let labels = it.labels().as_symbols().unwrap();
            (0..labels.symbols().len()).map(|node| labels.text(node).to_owned()).collect::<Vec<_>>()
        };
        let both = SymbolLabels::from_iter([texts(&company), texts(&other)].concat());
        let joined = Graphs::joined(&[&company, &other], both).unwrap();
        prop_assert_eq!(&joined.canonical().unwrap().select(&[1]).unwrap(), &form);
        prop_assert_eq!(&Graphs::from_steps(&other.to_steps().unwrap()).unwrap(), &form);
        let stored: Graphs = serde_json::from_str(&serde_json::to_string(&one).unwrap()).unwrap();
        prop_assert_eq!(&stored, &one);

        // petgraph's test does not take parallel arcs.
        let simple = one.without_edge_labels();
        let form = simple.canonical().unwrap();
        let (before, after): (DiGraph<_, _>, DiGraph<_, _>) = (simple.to_petgraph(0), form.to_petgraph(0));
        prop_assert!(is_isomorphic_matching(&before, &after, PartialEq::eq, PartialEq::eq));
    }
}

#[test]
fn an_edge_between_graphs_is_refused() {
    let mut builder = GraphsBuilder::default();
    (0..2).for_each(|_| _ = builder.graph(1).unwrap());
    assert!(builder.arc(0, 2, "").is_err());
    builder.arc(0, 1, "").unwrap();
    assert!(builder.finish(SymbolLabels::from_iter(["a", "a"])).is_err());
}
