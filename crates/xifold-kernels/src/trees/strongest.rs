//! The subset-tree fragments that weigh most in a function, found best first without listing all.
//!
//! A fragment grows by one production at a time, in breadth-first order, so each is met once. Growing
//! only loses occurrences, which bounds the weight of everything that a fragment can grow into.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use xifold_structures::{Structures, SubtreeDag};

use super::SubsetTree;
use super::brackets::spell;
use super::convolution::Convolution;
use crate::Index;

/// The occurrences that a search for an item's fragments may look at, and one for the whole function's.
const STEPS: [usize; 2] = [4_000_000, 200_000_000];
/// What a fragment costs beside its occurrences, in steps.
const FRAGMENT_STEPS: usize = 40;

pub(crate) struct SubsetIndex {
    pub(super) index: Convolution<SubsetTree>,
    pub(super) items: Arc<Structures>,
}

/// Subtrees that have a fragment at their top, each with a weight or a count.
type Occurrences = Vec<(u32, f64)>;

/// Σ coefficient × exp(log of the column + log of the item) × k(column, item).
pub(crate) struct SubsetFunction<'a> {
    source: &'a SubsetIndex,
    /// By column.
    coefficients: Vec<f64>,
    logs: &'a [f64],
    /// By subtree: what a pair of equal fragments adds, before the decay.
    weights: Vec<f64>,
    by_production: FxHashMap<u32, Occurrences>,
}

impl SubsetIndex {
    pub(crate) fn log_own(&self, item: usize) -> f64 {
        self.index.own(item).ln() + 2.0 * self.index.log_scale(item)
    }

    fn subtrees(&self, item: usize) -> &[u32] {
        &self.index.dag.of_node()[self.items.nodes(item)]
    }

    pub(crate) fn function<'a>(
        &'a self,
        terms: &[(usize, f64)],
        logs: &'a [f64],
    ) -> SubsetFunction<'a> {
        let (mut coefficients, mut weights) =
            (vec![0.0; logs.len()], vec![0.0; self.index.dag.len()]);
        for &(item, coefficient) in terms {
            coefficients[item] += coefficient;
            let weight = coefficient * logs[item].exp();
            self.subtrees(item).iter().for_each(|&it| weights[it as usize] += weight);
        }
        let by_production = self.grouped((0..).zip(weights.iter().copied()));
        SubsetFunction { source: self, coefficients, logs, weights, by_production }
    }

    /// The `subtrees` that count, by their production.
    fn grouped(&self, subtrees: impl Iterator<Item = (u32, f64)>) -> FxHashMap<u32, Occurrences> {
        let (index, mut groups) = (&self.index, FxHashMap::<_, Occurrences>::default());
        for (subtree, weight) in subtrees.filter(|it| it.1 != 0.0) {
            if index.rule.leaves || !index.dag.children(subtree as usize).is_empty() {
                groups.entry(index.classes[subtree as usize]).or_default().push((subtree, weight));
            }
        }
        groups
    }
}

impl SubsetFunction<'_> {
    pub(crate) fn explain(
        &self,
        item: usize,
        top: usize,
        nodes: Option<&mut [f64]>,
    ) -> Vec<(String, f64)> {
        let SubsetIndex { index, .. } = self.source;
        if let Some(nodes) = nodes {
            index.add_by_node(item, (&self.coefficients, self.logs), &self.weights, nodes);
        }
        let mut subtrees = self.source.subtrees(item).to_vec();
        subtrees.sort_unstable();
        let by = self.logs[item].exp();
        let counts = subtrees.chunk_by(u32::eq).map(|same| (same[0], by * same.len() as f64));
        let start = |(production, own): (u32, Occurrences)| {
            Some((self.by_production.get(&production)?.clone(), own))
        };
        let steps = STEPS[0].max(top.saturating_mul(10 * FRAGMENT_STEPS)).min(STEPS[1]);
        let starts = self.source.grouped(counts).into_iter().filter_map(start);
        Search::new(self.source, index.rule.lambda, top, steps).run(starts)
    }

    pub(crate) fn strongest(&self, top: usize) -> Vec<(String, f64)> {
        let starts = self.by_production.values().map(|model| (model.clone(), Vec::new()));
        Search::new(self.source, self.source.index.rule.lambda.sqrt(), top, STEPS[1]).run(starts)
    }
}

/// A value, ordered by a size alone.
struct By<T>(f64, T);

impl<T> Ord for By<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl<T> PartialOrd for By<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> PartialEq for By<T> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<T> Eq for By<T> {}

/// For each production but the root's, which is number 0, its parent's number and its slot. They ascend.
type Links = Vec<(usize, usize)>;

struct Growing {
    links: Links,
    model: Occurrences,
    /// Those in the item; none in a search of the whole function.
    own: Occurrences,
}

struct Search<'a> {
    source: &'a SubsetIndex,
    decay: f64,
    top: usize,
    steps: usize,
    /// By their bounds.
    open: BinaryHeap<By<Growing>>,
    /// An example, the links and the weight.
    best: BinaryHeap<Reverse<By<(u32, Links, f64)>>>,
}

impl<'a> Search<'a> {
    fn new(source: &'a SubsetIndex, decay: f64, top: usize, steps: usize) -> Self {
        Self { source, decay, top, steps, open: BinaryHeap::new(), best: BinaryHeap::new() }
    }

    fn run(
        mut self,
        starts: impl Iterator<Item = (Occurrences, Occurrences)>,
    ) -> Vec<(String, f64)> {
        starts.for_each(|(model, own)| self.meet(Growing { links: Vec::new(), model, own }));
        while let Some(By(bound, fragment)) = self.open.pop() {
            if bound <= self.least() || self.steps == 0 {
                break;
            }
            self.grow(&fragment);
        }
        let labels = self.source.items.labels().as_symbols().expect("checked when indexed");
        let named = |Reverse(By(_, (example, links, weight))): Reverse<By<(u32, Links, f64)>>| {
            let below = |parent, slot| Some(links.binary_search(&(parent, slot)).ok()? + 1);
            (spell((&self.source.index.dag, labels), (example, 0), below), weight)
        };
        self.best.into_sorted_vec().into_iter().map(named).collect()
    }

    /// What a fragment must weigh to be among the best.
    fn least(&self) -> f64 {
        match self.best.peek() {
            _ if self.best.len() < self.top => 0.0,
            last => last.map_or(f64::INFINITY, |last| last.0.0),
        }
    }

    fn meet(&mut self, fragment: Growing) {
        let Growing { links, model, own } = &fragment;
        let count = if own.is_empty() { 1.0 } else { own.iter().map(|it| it.1).sum() };
        let unit = count * self.decay.powi(links.len() as i32 + 1);
        let add =
            |(up, down): (f64, f64), it: &(u32, f64)| (up + it.1.max(0.0), down + it.1.min(0.0));
        let (up, down) = model.iter().fold((0.0, 0.0), add);
        let (weight, bound) = (unit * (up + down), unit * self.decay * up.max(-down));
        if weight.abs() > self.least() {
            let example = own.first().unwrap_or(&model[0]).0;
            self.best.push(Reverse(By(weight.abs(), (example, links.clone(), weight))));
            if self.best.len() > self.top {
                self.best.pop();
            }
        }
        self.steps = self.steps.saturating_sub(FRAGMENT_STEPS + links.len());
        if bound > self.least() {
            self.open.push(By(bound, fragment));
        }
    }

    fn grow(&mut self, Growing { links, model, own }: &Growing) {
        let (dag, productions) = (&self.source.index.dag, &self.source.index.classes);
        for parent in links.last().map_or(0, |last| last.0)..=links.len() {
            let route = route(links, parent);
            let nodes = |all: &Occurrences| -> Vec<_> {
                all.iter().map(|it| dag.children(follow(dag, it.0, &route))).collect()
            };
            let (in_model, in_item) = (nodes(model), nodes(own));
            for slot in (0..in_model[0].len()).filter(|&it| links.last() < Some(&(parent, it))) {
                let production = |children: &[u32]| {
                    let production = *productions.get(children[slot] as usize)?;
                    (!dag.children(children[slot] as usize).is_empty()).then_some(production)
                };
                let mut grown = FxHashMap::<u32, [Occurrences; 2]>::default();
                for (children, &it) in in_item.iter().zip(own) {
                    production(children)
                        .into_iter()
                        .for_each(|at| grown.entry(at).or_default()[1].push(it));
                }
                if self.steps == 0 || grown.is_empty() && !own.is_empty() {
                    continue;
                }
                for (children, &it) in in_model.iter().zip(model) {
                    match production(children) {
                        Some(at) if own.is_empty() => grown.entry(at).or_default()[0].push(it),
                        Some(at) => grown.get_mut(&at).into_iter().for_each(|to| to[0].push(it)),
                        None => {}
                    }
                }
                self.steps =
                    self.steps.saturating_sub((model.len() + own.len()) * (1 + route.len()));
                for [model, own] in grown.into_values().filter(|it| !it[0].is_empty()) {
                    let links = [&links[..], &[(parent, slot)]].concat();
                    self.meet(Growing { links, model, own });
                }
            }
        }
    }
}

/// The slots from a production up to the root.
fn route(links: &Links, mut production: usize) -> Vec<usize> {
    let mut slots = Vec::new();
    while production > 0 {
        slots.push(links[production - 1].1);
        production = links[production - 1].0;
    }
    slots
}

fn follow(dag: &SubtreeDag, root: u32, route: &[usize]) -> usize {
    route.iter().rev().fold(root as usize, |node, &slot| dag.children(node)[slot] as usize)
}
