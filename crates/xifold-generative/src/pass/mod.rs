//! Inference: the passes over a collection that give likelihoods, posteriors and expected counts.

mod chain;
mod tree;
mod tree_plan;

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};
use xifold_core::{Bytes, Control};
use xifold_structures::{Structures, SubtreeDag};

use self::chain::Bundle;
pub(crate) use self::tree_plan::TreePlan;
use crate::emitter::Emitter;
use crate::simd::{LINE, Table, padded};
use crate::{Kind, Parameters, Result};

/// The nodes in a thread's share of work. It is fixed, so results do not depend on the threads.
const SHARE: usize = 1 << 15;

/// Items arranged for one pass. It does not depend on the model.
pub(crate) struct Plan {
    /// The node whose label each row of the pass has.
    pub(crate) nodes: Vec<u32>,
    /// The items that have nodes, in the order of [`Scratch::log_likelihoods`].
    pub(crate) items: Vec<usize>,
    shape: Shape,
}

enum Shape {
    Chains(Bundle),
    Trees(Box<TreePlan>),
}

impl Plan {
    /// One item with a row for each node.
    pub(crate) fn single(data: &Structures, item: usize) -> Self {
        match data {
            Structures::Trees(forest) => TreePlan::plan(forest, item..item + 1, |node| node as u32),
            _ => Bundle::plan(data, &[item]),
        }
    }

    /// All items, in shares of work. Equal subtrees within a share have one row.
    pub(crate) fn shares(data: &Structures) -> Vec<Vec<Self>> {
        let Structures::Trees(forest) = data else {
            let mut plans = Bundle::plans(data).into_iter();
            let sizes: Vec<_> = plans.as_slice().iter().map(|plan| plan.nodes.len()).collect();
            return cut(&sizes).map(|share| plans.by_ref().take(share.len()).collect()).collect();
        };
        let dag = SubtreeDag::new(forest);
        let sizes: Vec<_> = (0..forest.len()).map(|item| forest.nodes(item).len()).collect();
        cut(&sizes).map(|it| vec![TreePlan::plan(forest, it, |node| dag.of_node()[node])]).collect()
    }

    /// The row of the `at`-th node of a plan of trees, or of a single item.
    pub(crate) fn row(&self, at: usize) -> usize {
        match &self.shape {
            Shape::Chains(_) => at,
            Shape::Trees(plan) => plan.row_of[at] as usize,
        }
    }
}

/// Runs of `sizes` that just reach [`SHARE`].
fn cut(sizes: &[usize]) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let (start, mut total) = (end, 0);
        while end < sizes.len() && total < SHARE {
            total += sizes[end];
            end += 1;
        }
        (start < end).then_some(start..end)
    })
}

/// Refuses a model whose tables, with those of a pass over `data` on each thread, would not fit.
pub(crate) fn reserve(
    data: &Structures,
    states: usize,
    parameters: usize,
    control: &Control,
) -> Result<()> {
    let largest = (0..data.len()).map(|item| data.nodes(item).len()).max().unwrap_or(0);
    let threads = rayon::current_num_threads();
    let rows = data.labels().len().min(threads * (SHARE + 8 * largest));
    let values = 6.0 * rows as f64 * padded(states) as f64;
    let needed = Bytes::of::<f64>(values + (4 + threads) as f64 * parameters as f64);
    Ok(control.reserve("the hidden Markov model", needed)?)
}

/// A model laid out for passes over one collection.
pub(crate) struct Engine<'a> {
    pub(crate) model: &'a Parameters,
    pub(crate) emitter: Emitter<'a>,
    pub(crate) width: usize,
    pub(crate) positions: usize,
    pub(crate) start: Table,
    /// `[position][from][to]`.
    pub(crate) forward: Table,
    /// `[position][to][from]`.
    backward: Table,
}

/// What a pass leaves behind, and its buffers.
#[derive(Default)]
pub(crate) struct Scratch {
    pub(crate) log_likelihoods: Vec<f64>,
    /// Each row's state given its past or its subtree.
    pub(crate) beliefs: Table,
    /// Each row's state given all of its item, summed over the nodes that share the row.
    pub(crate) posteriors: Table,
    pub(crate) densities: Table,
    pub(crate) shifts: Vec<f64>,
    sent: Table,
    messages: Table,
    returns: Table,
    spare: Table,
}

/// Expected counts, summed over passes.
pub(crate) struct Counts {
    pub(crate) start: Table,
    /// A square of padded rows per position. Times a transition, an entry is its count.
    ratios: Table,
    /// For each position, the sum over its children of 1 / (the weights of all their siblings).
    pub(crate) offered: Vec<f64>,
    /// See [`Emitter::count`]. Empty where it is not wanted.
    pub(crate) emissions: Table,
}

impl Counts {
    pub(crate) fn absorb(&mut self, other: &Self) {
        let add = |ours: &mut [f64], theirs: &[f64]| {
            ours.iter_mut().zip(theirs).for_each(|(sum, value)| *sum += value);
        };
        add(&mut self.start, &other.start);
        add(&mut self.ratios, &other.ratios);
        add(&mut self.offered, &other.offered);
        add(&mut self.emissions, &other.emissions);
    }
}

impl<'a> Engine<'a> {
    pub(crate) fn new(model: &'a Parameters, data: &'a Structures) -> Result<Self> {
        model.kind.check(data)?;
        Ok(Self {
            model,
            emitter: Emitter::new(model, data)?,
            width: padded(model.states),
            positions: model.positions(),
            start: Table::from_rows(&model.start, model.states),
            forward: Table::from_rows(&model.transitions, model.states),
            backward: Table::from_columns(&model.transitions, model.states, model.states),
        })
    }

    pub(crate) fn counts(&self, emissions: bool) -> Counts {
        let statistics = if emissions { self.emitter.statistics(self.width) } else { 0 };
        Counts {
            start: Table::zeros(self.start.len() / self.width, self.width),
            ratios: Table::zeros(self.positions * self.width, self.width),
            offered: vec![0.0; self.model.switching.len()],
            emissions: Table::zeros(statistics, self.width),
        }
    }

    /// The expected count of each start, laid out as [`Parameters::start`].
    pub(crate) fn starts(&self, counts: &Counts) -> Vec<f64> {
        counts.start.chunks(self.width).flat_map(|row| &row[..self.model.states]).copied().collect()
    }

    /// The expected count of each transition, laid out as [`Parameters::transitions`].
    pub(crate) fn transitions(&self, counts: &Counts) -> Vec<f64> {
        let (states, mut all) = (self.model.states, self.model.transitions.clone());
        for (position, matrix) in all.chunks_mut(states * states).enumerate() {
            for (from, row) in matrix.chunks_mut(states).enumerate() {
                let ratios = counts.ratios.row(position * self.width + from);
                row.iter_mut().zip(ratios).for_each(|(value, ratio)| *value *= ratio);
            }
        }
        all
    }

    /// The densities of `nodes` alone.
    pub(crate) fn emit(&self, nodes: &[u32], scratch: &mut Scratch) {
        Arch::new().dispatch(Pass { engine: self, nodes, shape: None, scratch, counts: None });
    }

    /// The pass towards the end or the root and, if there are `counts` to add to, the pass back.
    pub(crate) fn run(&self, plan: &Plan, scratch: &mut Scratch, counts: Option<&mut Counts>) {
        scratch.log_likelihoods.clear();
        let shape = (!plan.nodes.is_empty()).then_some(&plan.shape);
        Arch::new().dispatch(Pass { engine: self, nodes: &plan.nodes, shape, scratch, counts });
    }
}

struct Pass<'a> {
    engine: &'a Engine<'a>,
    nodes: &'a [u32],
    shape: Option<&'a Shape>,
    scratch: &'a mut Scratch,
    counts: Option<&'a mut Counts>,
}

impl WithSimd for Pass<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        // A constant width lets the compiler drop the loops over a row.
        match self.engine.width {
            LINE => self.run(simd, LINE),
            width => self.run(simd, width),
        }
    }
}

impl Pass<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S, width: usize) {
        let Self { engine, nodes, shape, scratch, counts } = self;
        scratch.densities.reshape(nodes.len(), width);
        engine.emitter.fill(simd, width, nodes, &mut scratch.densities, &mut scratch.shifts);
        let Some(shape) = shape else { return };
        scratch.beliefs.reshape(nodes.len(), width);
        let upward = engine.model.kind == Kind::BottomUp;
        match shape {
            Shape::Chains(bundle) => bundle.forward(simd, width, engine, scratch),
            Shape::Trees(plan) => plan.up(simd, width, upward, engine, scratch),
        }
        let Some(counts) = counts else { return };
        scratch.posteriors.reshape(nodes.len(), width);
        match shape {
            Shape::Chains(bundle) => bundle.backward(simd, width, engine, scratch, counts),
            Shape::Trees(plan) => plan.down(simd, width, upward, engine, scratch, counts),
        }
        if !counts.emissions.is_empty() {
            engine.emitter.count(simd, width, nodes, &scratch.posteriors, &mut counts.emissions);
        }
    }
}

/// The logarithm of a long product, at the cost of one `ln` for many factors.
#[derive(Clone, Copy)]
pub(crate) struct LogProduct {
    log: f64,
    pending: f64,
}

impl LogProduct {
    pub(crate) const ONE: Self = Self { log: 0.0, pending: 1.0 };

    /// Multiplies by `factor` · exp(`shift`), with `factor` at most 1.
    #[inline(always)]
    pub(crate) fn times(&mut self, factor: f64, shift: f64) {
        self.log += shift;
        self.pending *= factor;
        if self.pending < 1e-30 {
            *self = Self { log: self.ln(), pending: 1.0 };
        }
    }

    #[inline(always)]
    pub(crate) fn ln(self) -> f64 {
        self.log + self.pending.ln()
    }
}
