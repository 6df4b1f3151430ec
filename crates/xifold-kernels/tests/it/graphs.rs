use std::collections::HashMap;

use proptest::collection::vec;
use proptest::prelude::*;
use xifold_core::Control;
use xifold_kernels::{
    Gram, Intersection, Kernel, KernelError, KernelExt, LabelCounts, Marginalized, RandomWalk,
    Routes, ShortestPath, SubsetTree, Subtree, TreePattern, Unfolded, Unfolding, WeisfeilerLehman,
};
use xifold_structures::{DenseLabels, GraphsBuilder, Structures, SymbolLabels};

use crate::laws::{self, assert_close, obeys_on, values};
use crate::samples::{Sample, Tree, matches, pairs};

type Text = &'static str;
/// Both ends, the label, and whether it is one-way in a directed graph.
type Edge = (usize, usize, Text, bool);

/// Each node has a symbol and an attribute. Arcs may repeat.
#[derive(Debug, Clone)]
struct Graph {
    labels: Vec<(Text, f64)>,
    arcs: Vec<(usize, usize, Text)>,
}

impl Graph {
    fn undirected(labels: Vec<Text>, edges: impl Iterator<Item = (usize, usize)>) -> Self {
        let arcs = edges.flat_map(|(a, b)| [(a, b, ""), (b, a, "")]).collect();
        Self { labels: labels.into_iter().map(|label| (label, 0.0)).collect(), arcs }
    }

    fn nodes(&self) -> Vec<usize> {
        (0..self.labels.len()).collect()
    }

    fn out(&self, node: usize) -> Vec<(Text, usize)> {
        let mut all: Vec<_> =
            self.arcs.iter().filter(|it| it.0 == node).map(|it| (it.2, it.1)).collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    fn bare(&self) -> Self {
        Self { arcs: self.arcs.iter().map(|it| (it.0, it.1, "")).collect(), ..self.clone() }
    }

    fn backwards(&self) -> Self {
        let flip = |node| self.labels.len() - 1 - node;
        let arcs = self.arcs.iter().rev().map(|it| (flip(it.0), flip(it.1), it.2)).collect();
        Self { labels: self.labels.iter().rev().copied().collect(), arcs }
    }
}

impl Sample for Graph {
    fn random() -> BoxedStrategy<Self> {
        let label = (prop::sample::select(vec!["b", "b", "b", "a"]), 0.0..2.0);
        let edge =
            (0..6_usize, 0..6_usize, prop::sample::select(vec!["y", "y", "x", ""]), any::<bool>());
        let graph = (vec(label, 0..6), vec(edge, 0..7), prop::bool::weighted(0.3));
        let build = |(labels, edges, directed): (Vec<_>, Vec<Edge>, bool)| {
            let (count, mut arcs) = (labels.len(), Vec::new());
            for (from, to, label, one_way) in edges.into_iter().filter(|_| count > 0) {
                arcs.push((from % count, to % count, label));
                arcs.extend((!(directed && one_way)).then_some((to % count, from % count, label)));
            }
            Self { labels, arcs }
        };
        graph.prop_map(build).boxed()
    }

    fn extremes() -> Structures {
        Self::collect(&[
            Self::undirected(vec![], [].into_iter()),
            Self::undirected(vec!["a"], [].into_iter()),
            Self::undirected(vec!["a"; 300], (1..300).map(|it| (it - 1, it))),
            Self::undirected(vec!["a"; 60], (1..60).map(|it| (0, it))),
        ])
    }

    fn collect(items: &[Self]) -> Structures {
        let mut builder = GraphsBuilder::default();
        for graph in items {
            let first = builder.graph(graph.labels.len()).unwrap();
            graph.arcs.iter().for_each(|it| builder.arc(first + it.0, first + it.1, it.2).unwrap());
        }
        let nodes = items.iter().flat_map(|graph| &graph.labels);
        let attributes = DenseLabels::new(1, nodes.clone().map(|it| it.1).collect()).unwrap();
        let graphs = builder.finish(nodes.map(|it| it.0).collect::<SymbolLabels>()).unwrap();
        graphs.with_attributes(Some(attributes)).unwrap().into()
    }
}

/// The laws of all kernels. The definition sees the nodes in another order than the kernel does.
fn obeys(kernel: impl Kernel + 'static, definition: impl Fn(&Graph, &Graph) -> f64) {
    laws::obeys(kernel, |x: &Graph, y: &Graph| definition(&x.backwards(), &y.backwards()));
}

#[test]
fn labels_and_routes() {
    let labels = |x: &Graph| x.labels.iter().map(|it| it.0).collect::<Vec<_>>();
    obeys(LabelCounts, |x, y| matches(&labels(x), &labels(y)));
    obeys(Routes, |x, y| {
        let Structures::Graphs(both) = Graph::collect(&[x.clone(), y.clone()]) else { panic!() };
        values(&Routes, &both.to_steps().unwrap().into())[1]
    });
}

fn colour(x: &Graph, node: usize, round: usize) -> String {
    if round == 0 {
        return x.labels[node].0.to_owned();
    }
    let mut around = Vec::new();
    for other in x.nodes() {
        for edge in ["", "x", "y"] {
            let ways = [(node, other, edge), (other, node, edge)].map(|it| x.arcs.contains(&it));
            around.extend(ways.contains(&true).then(|| (ways, edge, colour(x, other, round - 1))));
        }
    }
    around.sort();
    format!("{}{around:?}", colour(x, node, round - 1)).replace(['\\', '"'], "")
}

/// The best sum over one-to-one assignments.
fn assignment(scores: &[Vec<f64>], used: u32) -> f64 {
    let Some((first, rest)) = scores.split_first() else { return 0.0 };
    let free = (0..first.len()).filter(|at| used >> at & 1 == 0);
    free.map(|at| first[at] + assignment(rest, used | 1 << at))
        .fold(assignment(rest, used), f64::max)
}

#[test]
fn weisfeiler_lehman() {
    let scores = |x: &Graph, y: &Graph| -> Vec<Vec<f64>> {
        let colours = |x: &Graph| -> Vec<Vec<_>> {
            x.nodes()
                .iter()
                .map(|&it| (0..=2).map(|round| (round, colour(x, it, round))).collect())
                .collect()
        };
        let theirs = colours(y);
        colours(x).iter().map(|u| theirs.iter().map(|v| matches(u, v)).collect()).collect()
    };
    let kernel = WeisfeilerLehman::new(2).unwrap();
    obeys(kernel, |x, y| scores(x, y).concat().iter().sum());
    obeys(kernel.edge_labels(false), |x, y| scores(&x.bare(), &y.bare()).concat().iter().sum());
    obeys(Intersection(kernel), |x, y| assignment(&scores(x, y), 0));
}

/// Every walk of up to `steps` steps: its nodes and its edges.
fn walks(x: &Graph, steps: usize) -> Vec<(Vec<usize>, Vec<Text>)> {
    let (mut all, mut done): (Vec<_>, _) =
        (x.nodes().iter().map(|&it| (vec![it], vec![])).collect(), 0);
    while let Some((nodes, edges)) = all.get(done).filter(|it| it.1.len() < steps).cloned() {
        for (edge, to) in x.out(nodes[edges.len()]) {
            all.push(([&nodes[..], &[to]].concat(), [&edges[..], &[edge]].concat()));
        }
        done += 1;
    }
    all
}

#[test]
fn shortest_paths() {
    let paths = |x: &Graph| {
        let (mut all, mut best) = (walks(x, 4), HashMap::new());
        all.sort_by_key(|it| (it.1.len(), it.1.clone()));
        for (nodes, edges) in all {
            best.entry((nodes[0], nodes[edges.len()])).or_insert(edges);
        }
        let proper = best.into_iter().filter(|it| !it.1.is_empty());
        proper.map(|((a, b), edges)| (x.labels[a].0, x.labels[b].0, edges)).collect::<Vec<_>>()
    };
    obeys(ShortestPath::default(), |x, y| matches(&paths(x), &paths(y)));
    obeys(ShortestPath::default().edge_labels(false), |x, y| {
        matches(&paths(&x.bare()), &paths(&y.bare()))
    });
    let path = Graph::undirected(vec!["a"; 150], (1..150).map(|it| (it - 1, it)));
    let expected: f64 = (1..150).map(|it| f64::from(4 * it * it)).sum();
    assert_eq!(values(&ShortestPath::default(), &Graph::collect(&[path])), [expected]);
}

fn likeness(x: &Graph, u: usize, y: &Graph, v: usize, sigma: f64) -> f64 {
    let (a, b) = (x.labels[u], y.labels[v]);
    f64::from(a.0 == b.0) * (-0.5 * ((a.1 - b.1) / sigma).powi(2)).exp()
}

/// The sum over pairs of walks, a length at a time. A walk's state is its last two nodes, and `rule`
/// gives its weights of stopping and of each step from the number of ways on.
fn joint_walks(
    (x, y): (&Graph, &Graph),
    (steps, sigma, tottering): (usize, f64, bool),
    rule: impl Fn(usize) -> (f64, f64),
) -> f64 {
    let onward = |x: &Graph, (before, node): (usize, usize)| {
        let mut links = x.out(node);
        links.retain(|it| it.1 != before);
        (rule(links.len()), links)
    };
    let starts = x.nodes().into_iter().flat_map(|u| y.nodes().into_iter().map(move |v| (u, v)));
    let mut mass: HashMap<_, _> =
        starts.map(|(u, v)| (((usize::MAX, u), (usize::MAX, v)), 1.0)).collect();
    let mut total = 0.0;
    for _ in 0..=steps {
        let mut next = HashMap::new();
        for ((a, b), weight) in mass {
            let weight = weight * likeness(x, a.1, y, b.1, sigma);
            let ((our_rule, ours), (their_rule, theirs)) = (onward(x, a), onward(y, b));
            total += weight * our_rule.0 * their_rule.0;
            let from = |node| if tottering { usize::MAX } else { node };
            for (edge, u) in ours.into_iter().filter(|_| weight > 1e-18) {
                for (_, v) in theirs.iter().filter(|it| it.0 == edge) {
                    *next.entry(((from(a.1), u), (from(b.1), *v))).or_insert(0.0) +=
                        weight * our_rule.1 * their_rule.1;
                }
            }
        }
        mass = next;
    }
    total
}

fn geometric(x: &Graph, y: &Graph, lambda: f64, steps: usize, sigma: f64) -> f64 {
    joint_walks((x, y), (steps, sigma, true), |_| (1.0, lambda.sqrt()))
}

fn marginalized(x: &Graph, y: &Graph, q: f64, sigma: f64, tottering: bool) -> f64 {
    let rule = |ways| if ways == 0 { (1.0, 0.0) } else { (q, (1.0 - q) / ways as f64) };
    joint_walks((x, y), (200, sigma, tottering), rule)
        / (x.labels.len() * y.labels.len()).max(1) as f64
}

const BLIND: f64 = f64::INFINITY;

#[test]
fn random_walks() {
    let spelled = |x: &Graph| -> Vec<_> {
        let labels = |nodes: Vec<usize>| nodes.iter().map(|&it| x.labels[it].0).collect::<Vec<_>>();
        walks(x, 3).into_iter().map(|it| (labels(it.0), it.1)).collect()
    };
    obeys(RandomWalk::finite(0.3, 3).unwrap(), |x, y| {
        pairs(&spelled(x), &spelled(y), |a, b| f64::from(a == b) * 0.3_f64.powi(a.1.len() as i32))
    });
    obeys(RandomWalk::finite(0.3, 14).unwrap(), |x, y| geometric(x, y, 0.3, 14, BLIND));
    obeys(RandomWalk::finite(0.3, 3).unwrap().sigma(0.7).unwrap(), |x, y| {
        geometric(x, y, 0.3, 3, 0.7)
    });
    let kernel = RandomWalk::geometric(0.016).unwrap();
    obeys(kernel, |x, y| geometric(x, y, 0.016, 500, BLIND));
    obeys(kernel.edge_labels(false), |x, y| geometric(&x.bare(), &y.bare(), 0.016, 500, BLIND));
}

#[test]
fn marginalized_walks() {
    let kernel = Marginalized::new(0.4).unwrap();
    obeys(kernel, |x, y| marginalized(x, y, 0.4, BLIND, true));
    obeys(kernel.tottering(false), |x, y| marginalized(x, y, 0.4, BLIND, false));
    obeys(kernel.sigma(0.7).unwrap(), |x, y| marginalized(x, y, 0.4, 0.7, true));
}

/// These are large and alike enough for the product to be a grid, of each width.
#[test]
fn walks_on_larger_graphs() {
    let graph = |count: usize| {
        let labels =
            (0..count).map(|it| (if it % 7 == 3 { "a" } else { "b" }, (it * it % 11) as f64 / 9.0));
        let label = |it: usize| if count > 20 && it.is_multiple_of(9) { "x" } else { "" };
        let edges = (0..count).flat_map(|it| {
            [1, it * it + 2, it * it * it + 5].map(|by| (it, (it + by) % count, label(it)))
        });
        let arcs = edges.flat_map(|it| [it, if count == 27 { it } else { (it.1, it.0, it.2) }]);
        Graph { labels: labels.collect(), arcs: arcs.collect() }
    };
    let graphs = [8, 15, 22, 27, 38, 50].map(graph);
    obeys_on(&RandomWalk::geometric(0.002).unwrap(), &graphs, |x, y| {
        geometric(x, y, 0.002, 99, BLIND)
    });
    let kernel = Marginalized::new(0.8).unwrap().sigma(0.7).unwrap();
    obeys_on(&kernel, &graphs, |x, y| marginalized(x, y, 0.8, 0.7, true));
}

#[test]
fn divergence_names_the_largest_usable_lambda() {
    // A cycle has radius 2. Its product with itself has 4, or 2 if all labels differ.
    let cycle = |labels: Vec<Text>| {
        Graph::collect(&[Graph::undirected(labels, (0..5).map(|it| (it, (it + 1) % 5)))])
    };
    for (graphs, limit) in
        [(cycle(vec!["a"; 5]), 0.25), (cycle(vec!["a", "b", "c", "d", "e"]), 0.5)]
    {
        let gram = |lambda| {
            Gram::new(&RandomWalk::geometric(lambda).unwrap(), &graphs, &Control::default())
        };
        let Err(KernelError::Divergent { largest, .. }) = gram(limit) else {
            panic!("it diverges")
        };
        assert!(largest < limit && largest > 0.998 * limit, "{largest}");
        let walks = values(&LabelCounts, &graphs)[0] / (1.0 - largest / limit);
        assert!((gram(largest).unwrap().diagonal().unwrap()[0] / walks - 1.0).abs() < 1e-9);
    }
    let chain = Graph { labels: vec![("a", 0.0); 3], arcs: vec![(0, 1, ""), (1, 2, "")] };
    assert_eq!(
        values(&RandomWalk::geometric(4.0).unwrap(), &Graph::collect(&[chain])),
        [9.0 + 16.0 + 16.0]
    );
}

#[test]
fn values_beyond_f64_normalise() {
    let clique = |count| {
        Graph::undirected(vec!["a"; count], (0..count).flat_map(|a| (0..a).map(move |b| (a, b))))
    };
    let with_loner = |mut graph: Graph| {
        graph.labels.push(("b", 0.0));
        graph
    };
    let graphs = Graph::collect(&[clique(40), with_loner(clique(40)), clique(30)]);
    for kernel in
        [RandomWalk::finite(1.0, 400).unwrap().shared(), TreePattern::new(4, 1.0).unwrap().shared()]
    {
        let control = Control::default();
        let raw = Gram::new(&kernel, &graphs, &control).unwrap().matrix(&control);
        assert!(matches!(raw, Err(KernelError::Overflow { .. })));
        assert_close(&values(&kernel.normalize(), &graphs)[..2], &[1.0, 1.0], "scaled");
    }
    // Both series are geometric, and all but their last terms vanish in comparison.
    let tail = |ratio: f64| ratio / (ratio - 1.0);
    let found = values(&RandomWalk::finite(1.0, 400).unwrap().normalize(), &graphs)[2];
    assert_close(
        &[found],
        &[tail(39.0 * 29.0) / (tail(39.0 * 39.0) * tail(29.0 * 29.0)).sqrt()],
        "tails",
    );
}

fn patterns((x, u): (&Graph, usize), (y, v): (&Graph, usize), depth: usize, shallow: bool) -> f64 {
    fn matchings(weights: &[Vec<f64>], used: u32) -> f64 {
        let Some((first, rest)) = weights.split_first() else { return f64::from(used != 0) };
        let free = (0..first.len()).filter(|&at| used >> at & 1 == 0 && first[at] > 0.0);
        matchings(rest, used)
            + free.map(|at| first[at] * matchings(rest, used | 1 << at)).sum::<f64>()
    }
    if x.labels[u].0 != y.labels[v].0 || depth == 1 {
        return 0.4 * f64::from(x.labels[u].0 == y.labels[v].0);
    }
    let weight = |a: &(Text, usize), b: &(Text, usize)| {
        if a.0 == b.0 { patterns((x, a.1), (y, b.1), depth - 1, shallow) } else { 0.0 }
    };
    let weights: Vec<_> =
        x.out(u).iter().map(|a| y.out(v).iter().map(|b| weight(a, b)).collect()).collect();
    0.4 * (f64::from(shallow) + matchings(&weights, 0))
}

#[test]
fn tree_patterns() {
    let total = |x: &Graph, y: &Graph, depth, shallow| {
        pairs(&x.nodes(), &y.nodes(), |&u, &v| patterns((x, u), (y, v), depth, shallow))
    };
    obeys(TreePattern::new(3, 0.4).unwrap(), |x, y| total(x, y, 3, false) / 0.064);
    obeys(TreePattern::new(1, 0.4).unwrap(), |x, y| total(x, y, 1, false) / 0.4);
    obeys(TreePattern::new(3, 0.4).unwrap().shallow(true).edge_labels(false), |x, y| {
        total(&x.bare(), &y.bare(), 3, true)
    });
    let ladder =
        Graph::undirected(vec!["a"; 60], (0..60).flat_map(|a| (60 - a..a).map(move |b| (a, b))));
    let refused = Gram::new(
        &TreePattern::new(3, 0.4).unwrap(),
        &Graph::collect(&[ladder]),
        &Control::default(),
    );
    assert!(matches!(refused, Err(KernelError::TooDense)));
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Walks(Text, Text, Vec<Walks>);

impl Walks {
    fn new(x: &Graph, (edge, node): (Text, usize), depth: usize) -> Self {
        let links = x.out(node).into_iter().filter(|_| depth > 0);
        let mut children: Vec<_> = links.map(|link| Self::new(x, link, depth - 1)).collect();
        children.sort();
        Self(edge, x.labels[node].0, children)
    }

    fn tree(&self) -> Tree {
        let known = ["a", "b", "x|a", "x|b", "y|a", "y|b"];
        let name = format!("{}|{}", self.0, self.1);
        let label = known.into_iter().find(|&it| it == name.trim_start_matches('|')).unwrap();
        Tree(label, self.2.iter().map(|child| Some(child.tree())).collect())
    }
}

#[test]
fn unfolded_trees() {
    for inner in [SubsetTree::new(0.5).unwrap().shared(), Subtree::new(0.5).unwrap().shared()] {
        obeys(Unfolded(inner.clone(), Unfolding::new(2).unwrap()), |x, y| {
            let trees = |x: &Graph| {
                Tree::collect(
                    &x.nodes()
                        .iter()
                        .map(|&it| Walks::new(x, ("", it), 2).tree())
                        .collect::<Vec<_>>(),
                )
            };
            let control = Control::default();
            let gram = Gram::between(&inner, &trees(x), &trees(y), &control).unwrap();
            gram.matrix(&control).unwrap().values().iter().sum()
        });
    }
}
