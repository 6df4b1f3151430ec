//! One graph as a weighted automaton.

use std::ops::Range;

use xifold_structures::{DenseLabels, Graphs};

use crate::graphs::colours::Level;
use crate::lists::Lists;

/// A graph that takes longer to refine, such as a long path, is left unmerged.
const MOST_ROUNDS: usize = 64;

/// What a walk weighs in one graph.
#[derive(Debug, Clone, Copy)]
pub(super) enum Weights {
    /// √λ a step.
    Uniform { lambda: f64 },
    /// Its probability.
    Markov { q: f64, tottering: bool },
}

/// An arc between two states, each counted from the first state with its label.
#[derive(Clone, Copy)]
pub(super) struct Arc {
    pub(super) from: u32,
    pub(super) to: u32,
    pub(super) weight: f64,
}

/// The arcs that share an edge label and the labels of both ends.
pub(super) struct Bundle {
    pub(super) key: [u32; 3],
    /// The blocks of both ends.
    pub(super) blocks: [usize; 2],
    pub(super) arcs: Vec<Arc>,
}

/// States are sorted by label, into blocks.
pub(super) struct Automaton {
    pub(super) starts: Vec<f64>,
    pub(super) stops: Vec<f64>,
    /// A node that each state stands at.
    pub(super) nodes: Vec<usize>,
    pub(super) blocks: Vec<(u32, Range<usize>)>,
    /// Each state's arcs: the edge label, the target and the weight.
    pub(super) arcs: Lists<(u32, u32, f64)>,
    pub(super) bundles: Vec<Bundle>,
    /// Whether the arcs form a matrix that is similar to a symmetric one.
    pub(super) reversible: bool,
}

impl Automaton {
    /// `symbols` has the label of every node, unless labels are vectors.
    pub(super) fn new(
        graphs: &Graphs,
        item: usize,
        symbols: Option<&[u32]>,
        attributes: Option<&DenseLabels>,
        weights: Weights,
    ) -> Self {
        let range = graphs.nodes(item);
        let remembers = matches!(weights, Weights::Markov { tottering: false, .. });
        let (nodes, links) = states(graphs, range.clone(), remembers);
        let label = |state: usize| symbols.map_or(0, |symbols| symbols[nodes[state]]);

        // States from which the same walks lead are merged. Attributes are taken to differ.
        let first = |state| if attributes.is_some() { nodes[state] as u32 } else { label(state) };
        let mut classes = Level::refine(nodes.len(), |state, _| first(state));
        for round in 1.. {
            let finer = Level::refine(nodes.len(), |state, pairs| {
                pairs.extend(links.get(state).iter().map(|it| [it.1, classes.of_node[it.0]]));
                classes.of_node[state]
            });
            if finer.len() == classes.len() {
                break;
            }
            if round == MOST_ROUNDS {
                classes = Level::refine(nodes.len(), |state, _| state as u32);
                break;
            }
            classes = finer;
        }
        let mut examples = vec![0; classes.len()];
        classes.of_node.iter().enumerate().for_each(|(state, &it)| examples[it as usize] = state);
        examples.sort_by_key(|&state| (label(state), links.get(state).len()));
        let mut places = vec![0; examples.len()];
        examples.iter().zip(0..).for_each(|(&it, at)| places[classes.of_node[it] as usize] = at);
        let place = |state: usize| places[classes.of_node[state] as usize];

        let (mut starts, mut stops, mut arcs) =
            (vec![0.0; places.len()], Vec::new(), Lists::default());
        let start =
            if let Weights::Uniform { .. } = weights { 1.0 } else { 1.0 / range.len() as f64 };
        (0..range.len()).for_each(|state| starts[place(state) as usize] += start);
        for &state in &examples {
            let mut own: Vec<_> = links.get(state).iter().map(|it| (it.1, place(it.0))).collect();
            own.sort_unstable();
            let (stop, step) = match weights {
                Weights::Uniform { lambda } => (1.0, lambda.sqrt()),
                Weights::Markov { .. } if own.is_empty() => (1.0, 0.0),
                Weights::Markov { q, .. } => (q, (1.0 - q) / own.len() as f64),
            };
            stops.push(stop);
            arcs.push(
                own.chunk_by(|a, b| a == b).map(|it| (it[0].0, it[0].1, step * it.len() as f64)),
            );
        }
        let mut blocks: Vec<(u32, Range<usize>)> = Vec::new();
        for same in examples.chunk_by(|&a, &b| label(a) == label(b)) {
            let start = blocks.last().map_or(0, |block| block.1.end);
            blocks.push((label(same[0]), start..start + same.len()));
        }
        let reversible = !remembers && is_symmetric(&links);
        let (nodes, bundles) =
            (examples.iter().map(|&it| nodes[it]).collect(), bundles(&blocks, &arcs));
        Self { starts, stops, nodes, blocks, arcs, bundles, reversible }
    }

    pub(super) fn len(&self) -> usize {
        self.nodes.len()
    }
}

/// The node of each state, and its targets with their edge labels. The nodes themselves come first.
/// A walk that `remembers` where it came from has a further state for each arc.
fn states(
    graphs: &Graphs,
    range: Range<usize>,
    remembers: bool,
) -> (Vec<usize>, Lists<(usize, u32)>) {
    let (first, mut nodes) = (range.start, Vec::from_iter(range.clone()));
    if !remembers || range.is_empty() {
        let local = |node| graphs.links(node).map(|(to, edge)| (to - first, edge));
        return (nodes, range.map(local).collect());
    }
    let (count, first_arc) = (range.len(), graphs.arcs(first).start);
    let onward = |node: usize, before: usize| {
        let arcs = graphs.arcs(node).zip(graphs.links(node)).filter(move |it| it.1.0 != before);
        arcs.map(move |(arc, (_, edge))| (count + arc - first_arc, edge))
    };
    let mut links: Lists<_> = range.clone().map(|node| onward(node, usize::MAX)).collect();
    for from in range {
        for (to, _) in graphs.links(from) {
            nodes.push(to);
            links.push(onward(to, from));
        }
    }
    (nodes, links)
}

fn is_symmetric(links: &Lists<(usize, u32)>) -> bool {
    let arcs =
        (0..links.len()).flat_map(|from| links.get(from).iter().map(move |it| (from, it.0, it.1)));
    let (mut forward, mut backward): (Vec<_>, Vec<_>) =
        arcs.map(|it| (it, (it.1, it.0, it.2))).unzip();
    forward.sort_unstable();
    backward.sort_unstable();
    forward == backward
}

fn bundles(blocks: &[(u32, Range<usize>)], arcs: &Lists<(u32, u32, f64)>) -> Vec<Bundle> {
    let mut all = Vec::new();
    for (source, (_, states)) in blocks.iter().enumerate() {
        for (state, from) in states.clone().zip(0..) {
            for &(edge, to, weight) in arcs.get(state) {
                let target = blocks.partition_point(|block| block.1.end <= to as usize);
                all.push((
                    ([source, target], edge),
                    Arc { from, to: to - blocks[target].1.start as u32, weight },
                ));
            }
        }
    }
    all.sort_by_key(|it| it.0);
    let bundle = |same: &[(([usize; 2], u32), Arc)]| {
        let (ends, edge) = same[0].0;
        let key = [blocks[ends[0]].0, blocks[ends[1]].0, edge];
        Bundle { key, blocks: ends, arcs: same.iter().map(|it| it.1).collect() }
    };
    all.chunk_by(|a, b| a.0 == b.0).map(bundle).collect()
}
