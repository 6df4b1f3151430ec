use std::ops::Range;

use rayon::prelude::*;
use xifold_core::Control;
use xifold_structures::{EMPTY, Structures};

use crate::pass::{Engine, Scratch};
use crate::{Kind, Model, Result};

/// The most probable hidden states.
#[derive(Debug, Clone, PartialEq)]
pub struct Decoded {
    /// A state for each node of the collection.
    pub states: Vec<u32>,
    /// For each item, the log of the joint probability of its labels and these states.
    pub log_probabilities: Vec<f64>,
}

impl Model {
    /// The most probable states of each item. Bottom-up, the child that each node depends on is
    /// hidden too, and the maximum is over states and those choices together.
    pub fn viterbi(&self, data: &Structures, control: &Control) -> Result<Decoded> {
        let engine = self.engine(data, control)?;
        let (decoder, stage) = (Decoder::new(&engine), control.stage("decoding", data.len()));
        let items = (0..data.len()).into_par_iter();
        let paths = items.map(|item| stage.advance(1).map(|()| decoder.decode(data, item)));
        let (states, log_probabilities): (Vec<_>, _) = paths.collect::<Result<_, _>>()?;
        Ok(Decoded { states: states.concat(), log_probabilities })
    }
}

/// The nodes of an item, children first. A step's child is the next step.
pub(crate) fn upward(data: &Structures, item: usize) -> impl DoubleEndedIterator<Item = usize> {
    let (Range { start, end }, trees) = (data.nodes(item), matches!(data, Structures::Trees(_)));
    (start..end).map(move |node| if trees { node } else { start + end - 1 - node })
}

/// The position and node of each child of `node`, which is in `item`.
pub(crate) fn children(
    data: &Structures,
    item: usize,
    node: usize,
) -> impl Iterator<Item = (usize, usize)> + Clone {
    let (slots, next) = match data {
        Structures::Trees(forest) => (forest.children(node), None),
        _ => (&[][..], (node + 1 < data.nodes(item).end).then_some((0, node + 1))),
    };
    let filled = slots.iter().enumerate().filter(|slot| *slot.1 != EMPTY);
    filled.map(|(position, &child)| (position, child as usize)).chain(next)
}

/// The first of the largest values, with its key.
fn best<K>(values: impl Iterator<Item = (K, f64)>) -> (K, f64) {
    values.reduce(|best, next| if next.1 > best.1 { next } else { best }).expect("a value")
}

fn best_sum(a: &[f64], b: &[f64]) -> (usize, f64) {
    best(a.iter().zip(b).map(|(a, b)| a + b).enumerate())
}

/// The value of [`best_sum`], which needs no branch.
#[inline]
fn largest_sum(a: &[f64], b: &[f64]) -> f64 {
    let larger = |x: f64, y: f64| if y > x { y } else { x };
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<4>(), b[..a.len()].as_chunks::<4>());
    let mut lanes = [f64::NEG_INFINITY; 4];
    for (a, b) in a.iter().zip(b) {
        lanes = std::array::from_fn(|lane| larger(lanes[lane], a[lane] + b[lane]));
    }
    let most = larger(larger(lanes[0], lanes[2]), larger(lanes[1], lanes[3]));
    a_rest.iter().zip(b_rest).map(|(a, b)| a + b).fold(most, larger)
}

pub(crate) struct Decoder<'a> {
    engine: &'a Engine<'a>,
    log_start: Vec<f64>,
    /// `[position][parent][child]`.
    log_transitions: Vec<f64>,
}

impl<'a> Decoder<'a> {
    pub(crate) fn new(engine: &'a Engine<'a>) -> Self {
        let (model, states) = (engine.model, engine.model.states);
        let entry = |at: usize| match (model.kind, at / states % states, at % states) {
            (Kind::BottomUp, parent, child) => {
                at - at % (states * states) + child * states + parent
            }
            _ => at,
        };
        let log = |at| model.transitions[entry(at)].ln();
        Self {
            engine,
            log_start: model.start.iter().map(|it| it.ln()).collect(),
            log_transitions: (0..model.transitions.len()).map(log).collect(),
        }
    }

    #[inline]
    fn transitions(&self, position: usize, parent: usize) -> &[f64] {
        let states = self.engine.model.states;
        &self.log_transitions[(self.engine.position(position) * states + parent) * states..]
            [..states]
    }

    pub(crate) fn decode(&self, data: &Structures, item: usize) -> (Vec<u32>, f64) {
        let (engine, nodes) = (self.engine, data.nodes(item));
        let (states, bottom_up) = (engine.model.states, engine.model.kind == Kind::BottomUp);
        let Some(root) = upward(data, item).next_back() else { return (Vec::new(), 0.0) };
        let mut scratch = Scratch::default();
        engine.emit(&nodes.clone().map(|node| node as u32).collect::<Vec<_>>(), &mut scratch);
        // Each subtree's best log probability in each state, less the best of them.
        let (scores, mut total) = (&mut scratch.densities, scratch.shifts.iter().sum::<f64>());
        scores.iter_mut().for_each(|score| *score = score.ln());
        let local = |node: usize| node - nodes.start;
        let children = |node| children(data, item, node).map(|(at, child)| (at, local(child)));
        let weight = |position| engine.model.switching[engine.position(position)];
        let mut starts = vec![engine.positions; if bottom_up { nodes.len() } else { 0 }];
        if bottom_up {
            nodes.clone().flat_map(children).for_each(|it| starts[it.1] = engine.position(it.0));
        }
        let mut below = vec![0.0; states];
        // The best child to depend on, with its state.
        let choose = |scores: &crate::simd::Table, node, state| {
            best(children(node).map(|(position, child)| {
                let (from, score) = best_sum(self.transitions(position, state), scores.row(child));
                ((child, from), score + weight(position).ln())
            }))
        };
        for node in upward(data, item) {
            let (is_leaf, own) = (children(node).next().is_none(), local(node));
            if bottom_up {
                for state in 0..states {
                    scores.row_mut(own)[state] += match is_leaf {
                        true => self.log_start[starts[own] * states + state],
                        false => choose(scores, node, state).1,
                    };
                }
            } else {
                if node == root {
                    below.copy_from_slice(&self.log_start)
                } else {
                    below.fill(0.0)
                }
                for (at, child) in children(node) {
                    let child = scores.row(child);
                    for (state, sum) in below.iter_mut().enumerate() {
                        *sum += largest_sum(self.transitions(at, state), child);
                    }
                }
                scores.row_mut(own).iter_mut().zip(&below).for_each(|(score, sum)| *score += sum);
            }
            let row = &mut scores.row_mut(local(node))[..states];
            let largest = row.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            row.iter_mut().for_each(|score| *score -= largest.max(f64::MIN));
            total += largest;
            if bottom_up && !is_leaf {
                total -= children(node).map(|it| weight(it.0)).sum::<f64>().ln();
            }
        }
        let alone = |at| best(scores.row(at)[..states].iter().copied().enumerate()).0 as u32;
        let mut path: Vec<_> = (0..nodes.len()).map(alone).collect();
        for node in upward(data, item).rev() {
            let state = path[local(node)] as usize;
            if !bottom_up {
                for (at, child) in children(node) {
                    path[child] = best_sum(self.transitions(at, state), scores.row(child)).0 as u32;
                }
            } else if children(node).next().is_some() {
                let (child, from) = choose(scores, node, state).0;
                path[child] = from as u32;
            }
        }
        (path, total)
    }
}
