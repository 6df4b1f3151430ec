//! The published algorithms for subset trees and partial trees, a pair at a time.
//!
//! Nodes are sorted once by production or label, as whole numbers; a merge finds the pairs that
//! match; and Δ fills a table from the leaves up. Nothing is allocated per pair, only one triangle is
//! computed, and all threads work.

use std::collections::HashMap;

use anyhow::{Result, bail};
use rayon::prelude::*;
use xifold::structures::{Dataset, Structures};

const LAMBDA: f64 = 0.4;
const MU: f64 = 0.4;

struct Tree {
    /// In post-order. A subset tree's leaves have class 0, which matches nothing.
    classes: Vec<u32>,
    bounds: Vec<usize>,
    children: Vec<usize>,
    /// Class and node, ascending.
    sorted: Vec<(u32, usize)>,
}

impl Tree {
    fn children(&self, node: usize) -> &[usize] {
        &self.children[self.bounds[node]..self.bounds[node + 1]]
    }
}

#[derive(Default)]
struct Scratch {
    deltas: Vec<f64>,
    before: Vec<f64>,
    /// For each node of x, its matches in y's sorted list.
    matches: Vec<(usize, usize)>,
}

fn kernel<const PARTIAL: bool>(x: &Tree, y: &Tree, scratch: &mut Scratch) -> f64 {
    let Scratch { deltas, before, matches } = scratch;
    let width = y.classes.len();
    deltas.resize(deltas.len().max(x.classes.len() * width), 0.0);
    matches.resize(x.classes.len(), (0, 0));
    matches.fill((0, 0));
    let (mut start, mut end, mut last) = (0, 0, 0);
    for &(class, node) in &x.sorted {
        if class != last {
            start = end + y.sorted[end..].iter().take_while(|other| other.0 < class).count();
            end = start + y.sorted[start..].iter().take_while(|other| other.0 == class).count();
            last = class;
        }
        matches[node] = (start, end);
    }
    let mut total = 0.0;
    for (u, &(start, end)) in matches.iter().enumerate() {
        for &(_, v) in &y.sorted[start..end] {
            let below = |a: usize, b: usize| {
                if x.classes[a] == y.classes[b] && x.classes[a] != 0 {
                    deltas[a * width + b]
                } else {
                    0.0
                }
            };
            let (ours, theirs) = (x.children(u), y.children(v));
            let delta = if PARTIAL {
                before.clear();
                before.resize(theirs.len(), 0.0);
                let mut sum = LAMBDA * LAMBDA;
                for &a in ours {
                    let mut left = 0.0;
                    for (before, &b) in before.iter_mut().zip(theirs) {
                        let ending = below(a, b) * (1.0 + *before);
                        *before = *before * LAMBDA + left;
                        left = left * LAMBDA + ending;
                        sum += ending;
                    }
                }
                MU * sum
            } else {
                ours.iter()
                    .zip(theirs)
                    .fold(LAMBDA, |product, (&a, &b)| product * (1.0 + below(a, b)))
            };
            deltas[u * width + v] = delta;
            total += delta;
        }
    }
    total
}

pub(crate) fn gram<const PARTIAL: bool>(data: &Dataset) -> Result<Vec<f64>> {
    let items = &data.fields()[0].structures;
    let (Structures::Trees(forest), Some(labels)) = (items, items.labels().as_symbols()) else {
        bail!("the baselines need trees of symbols");
    };
    let mut known = HashMap::new();
    let mut class = |node: usize| {
        let below = if PARTIAL { &[] } else { forest.children(node) };
        let key: Vec<_> =
            [node as u32].iter().chain(below).map(|&it| labels.symbols()[it as usize]).collect();
        let next = known.len() as u32 + 1;
        if PARTIAL || !below.is_empty() { *known.entry(key).or_insert(next) } else { 0 }
    };
    let mut trees = Vec::new();
    for nodes in (0..forest.len()).map(|item| forest.nodes(item)) {
        let classes: Vec<_> = nodes.clone().map(&mut class).collect();
        let mut sorted: Vec<_> = classes.iter().copied().zip(0..).filter(|it| it.0 != 0).collect();
        sorted.sort_unstable();
        let (mut bounds, mut children) = (vec![0], Vec::new());
        for node in nodes.clone() {
            children
                .extend(forest.children(node).iter().map(|&child| child as usize - nodes.start));
            bounds.push(children.len());
        }
        trees.push(Tree { classes, bounds, children, sorted });
    }
    let count = trees.len();
    let mut values = vec![0.0; count * count];
    values.par_chunks_mut(count).enumerate().with_max_len(16).for_each_init(
        Scratch::default,
        |scratch, (row, out)| {
            for (value, other) in out.iter_mut().zip(&trees[..=row]) {
                *value = kernel::<PARTIAL>(&trees[row], other, scratch);
            }
        },
    );
    for first in (0..count).step_by(32) {
        for column in first..count {
            (first..column.min(first + 32))
                .for_each(|row| values[row * count + column] = values[column * count + row]);
        }
    }
    Ok(values)
}
