//! The product as a list of its arcs: best where labels rule out most pairs.

use super::automaton::{Automaton, Bundle};
use super::product::{Gaussian, Mix, Product};

#[derive(Default)]
pub(super) struct Sparse {
    starts: Vec<f64>,
    stops: Vec<f64>,
    likeness: Vec<f64>,
    arcs: Vec<(u32, u32, f64)>,
    /// For each block of the first automaton, where its pairs start.
    offsets: Vec<u32>,
    current: Vec<f64>,
    previous: Vec<f64>,
}

/// The pairs of entries with the same key, from two ascending lists.
fn shared<'a, T, K: Ord>(
    ours: &'a [T],
    mut theirs: &'a [T],
    key: impl Fn(&T) -> K,
) -> impl Iterator<Item = (usize, &'a T, &'a T)> {
    ours.iter().enumerate().filter_map(move |(at, one)| {
        theirs = &theirs[theirs.iter().take_while(|other| key(other) < key(one)).count()..];
        Some((at, one, theirs.first().filter(|other| key(other) == key(one))?))
    })
}

fn bundles<'a>(
    a: &'a Automaton,
    b: &'a Automaton,
) -> impl Iterator<Item = (usize, &'a Bundle, &'a Bundle)> {
    shared(&a.bundles, &b.bundles, |bundle| bundle.key)
}

impl Sparse {
    /// The numbers of states and of arcs in the product.
    pub(super) fn size(a: &Automaton, b: &Automaton) -> (usize, usize) {
        let states = shared(&a.blocks, &b.blocks, |it| it.0).map(|it| it.1.1.len() * it.2.1.len());
        (states.sum(), bundles(a, b).map(|it| it.1.arcs.len() * it.2.arcs.len()).sum())
    }

    pub(super) fn set(&mut self, a: &Automaton, b: &Automaton, gaussian: Option<&Gaussian>) {
        let Self { starts, stops, likeness, arcs, offsets, current, previous } = self;
        [&mut *starts, stops, likeness, previous].into_iter().for_each(Vec::clear);
        arcs.clear();
        offsets.resize(a.blocks.len(), 0);
        for (at, (_, ours), (_, theirs)) in shared(&a.blocks, &b.blocks, |block| block.0) {
            offsets[at] = starts.len() as u32;
            for state in ours.clone() {
                starts.extend(b.starts[theirs.clone()].iter().map(|it| it * a.starts[state]));
                stops.extend(b.stops[theirs.clone()].iter().map(|it| it * a.stops[state]));
                if let Some(gaussian) = gaussian {
                    likeness.extend(
                        b.nodes[theirs.clone()]
                            .iter()
                            .map(|&it| gaussian.between(a.nodes[state], it)),
                    );
                }
            }
        }
        for (_, ours, theirs) in bundles(a, b) {
            let [from_width, to_width] = theirs.blocks.map(|block| b.blocks[block].1.len() as u32);
            for arc in &ours.arcs {
                let from = offsets[ours.blocks[0]] + arc.from * from_width;
                let to = offsets[ours.blocks[1]] + arc.to * to_width;
                arcs.extend(
                    theirs
                        .arcs
                        .iter()
                        .map(|it| (from + it.from, to + it.to, arc.weight * it.weight)),
                );
            }
        }
        if gaussian.is_some() {
            stops.iter_mut().zip(&*likeness).for_each(|(stop, likeness)| *stop *= likeness);
            arcs.iter_mut().for_each(|arc| arc.2 *= likeness[arc.0 as usize]);
        }
        current.clone_from(stops);
        previous.resize(stops.len(), 0.0);
    }
}

impl Product for Sparse {
    fn advance(&mut self, mix: Mix) {
        let (next, current) = (&mut self.previous[..], &self.current[..]);
        for (next, stop) in next.iter_mut().zip(&self.stops) {
            *next = mix.previous * *next + mix.stop * stop;
        }
        for &(from, to, weight) in &self.arcs {
            next[from as usize] += mix.step * weight * current[to as usize];
        }
        std::mem::swap(&mut self.current, &mut self.previous);
    }

    fn total(&self) -> f64 {
        self.current.iter().zip(&self.starts).map(|(value, start)| value * start).sum()
    }

    fn iterates(&mut self) -> (&mut [f64], &[f64]) {
        (&mut self.current, &self.previous)
    }
}
