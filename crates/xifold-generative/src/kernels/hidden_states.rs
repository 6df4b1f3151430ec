use std::sync::Arc;

use xifold_kernels::{Batch, Features, Kernel};

use super::{Blocks, Result, at_least_one, engines};
use crate::pass::{Engine, Plan, Scratch};
use crate::viterbi::{Decoder, children};
use crate::{Kind, Model};

/// How hidden states are counted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Counting {
    /// Along the most probable states.
    Viterbi,
    /// In expectation under the posterior. Bottom-up, a pair counts with the probability that the
    /// parent depends on that child.
    Expected,
}

/// The dot product of the counts of hidden states, and of parent-child pairs of them, under each
/// model. A step's child is the next step. Under `jaccard`, bottom-up models give Jac-BU, top-down
/// ones Jac-TD, and both together Jac-TB.
///
/// Features take time O(states²) a node for each model.
#[derive(Debug, Clone)]
pub struct HiddenStates {
    models: Vec<Arc<Model>>,
    counting: Counting,
}

impl HiddenStates {
    /// Needs one model or more, of any kinds.
    pub fn new(models: impl IntoIterator<Item = Arc<Model>>, counting: Counting) -> Result<Self> {
        Ok(Self { models: at_least_one(models)?, counting })
    }
}

impl Kernel for HiddenStates {
    fn features(&self, batch: &Batch) -> Result<Features> {
        let (data, engines) = (batch.structures()?, engines(&self.models, batch)?);
        let decoders: Vec<_> = engines.iter().map(Decoder::new).collect();
        let blocks = Blocks::new(self.models.iter().map(|it| it.0.states * (it.0.states + 1)))?;
        let features = Features::collect(batch, blocks.width(), |item, row| {
            let plan = (self.counting == Counting::Expected).then(|| Plan::single(data, item));
            let mut scratch = Scratch::default();
            for ((engine, decoder), &first) in engines.iter().zip(&decoders).zip(&blocks.starts) {
                let states = engine.model.states;
                let mut sums = vec![0.0; states * (states + 1)];
                if let Some(plan) = &plan {
                    expected(engine, plan, &mut scratch, &mut sums);
                } else {
                    let (path, nodes) = (decoder.decode(data, item).0, data.nodes(item));
                    let state = |node: usize| path[node - nodes.start] as usize;
                    for node in nodes.clone() {
                        sums[state(node)] += 1.0;
                        for (_, child) in children(data, item, node) {
                            sums[(1 + state(node)) * states + state(child)] += 1.0;
                        }
                    }
                }
                row.extend((first..).zip(sums).filter(|it| it.1 != 0.0));
            }
        })?;
        Ok(blocks.named(features, &self.models, |Model(model), at| {
            match (at / model.states, at % model.states + 1) {
                (0, state) => format!("state{state}"),
                (parent, child) => format!("pair{parent}>{child}"),
            }
        }))
    }
}

fn expected(engine: &Engine, plan: &Plan, scratch: &mut Scratch, sums: &mut [f64]) {
    let (states, mut counts) = (engine.model.states, engine.counts(false));
    engine.run(plan, scratch, Some(&mut counts));
    let (singles, pairs) = sums.split_at_mut(states);
    for posterior in (0..plan.nodes.len()).map(|row| scratch.posteriors.row(row)) {
        singles.iter_mut().zip(posterior).for_each(|(sum, it)| *sum += it);
    }
    for matrix in engine.transitions(&counts).chunks(states * states) {
        pairs.iter_mut().zip(matrix).for_each(|(sum, it)| *sum += it);
    }
    if engine.model.kind == Kind::BottomUp {
        (0..states).for_each(|a| (0..a).for_each(|b| pairs.swap(a * states + b, b * states + a)));
    }
}
