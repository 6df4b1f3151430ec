//! A weight per node under any kernel, from what happens to the score without the node's label.

use xifold_core::{Bytes, Control};
use xifold_structures::{Dataset, DenseLabels, Field, Labels, SparseLabels, SymbolLabels};

use super::explain::deciding;
use super::{Predictor, Result, TrainError};

/// The nodes of all the copies that are scored together.
const NODES_AT_ONCE: usize = 1 << 20;
/// The work is quadratic in an item's nodes.
const MOST_NODES: usize = 10_000;

impl Predictor {
    /// For each item and each of its nodes, how far the score falls when the node's label is hidden: a
    /// symbol becomes an unknown one (in DNA, `N`), and a vector 0.
    ///
    /// Unlike [`Explanation::nodes`](super::Explanation::nodes) it works for every kernel, but the weights
    /// do not add up to the score. It costs a prediction per node, and takes items of one field and at
    /// most 10,000 nodes.
    pub fn occlude(&self, data: &Dataset, control: &Control) -> Result<Vec<Vec<f64>>> {
        let name = match (self.scorer.items().fields(), data.fields()) {
            ([_], [field]) | ([field], _) => &field.name,
            _ => {
                return Err(TrainError::Settings(
                    "nodes have weights only in a model of one field",
                ));
            }
        };
        let items = &crate::pick_field(data, Some(name))?.structures;
        let size = |item| items.nodes(item).len();
        if (0..items.len()).any(|item| size(item) > MOST_NODES) {
            return Err(TrainError::Settings(
                "this kernel's node weights take a prediction each, so an item may have at most 10,000 nodes",
            ));
        }
        let total = items.labels().len();
        control.reserve("the weights of the nodes", Bytes::of::<[f64; 4]>(total as f64))?;
        let (whole, count) = (self.scorer.scores(data, control)?, self.scorer.biases().len());
        let (stage, control) = (control.stage("hiding each node", total), &control.silent());

        let mut falls = vec![Vec::new(); items.len()];
        let mut copies = (0..items.len()).flat_map(|it| (0..size(it)).map(move |node| (it, node)));
        loop {
            let (mut chosen, mut hidden, mut nodes) = (Vec::new(), Vec::new(), 0);
            while nodes < NODES_AT_ONCE
                && let Some((item, node)) = copies.next()
            {
                chosen.push(item);
                hidden.push(nodes + node);
                nodes += size(item);
            }
            if chosen.is_empty() {
                return Ok(falls);
            }
            let all = items.select(&chosen)?;
            let structures = all.with_labels(hide(all.labels(), &hidden)?)?;
            let changed = Dataset::new(vec![Field { name: name.clone(), structures }])?;
            for (&item, scores) in
                chosen.iter().zip(self.scorer.scores(&changed, control)?.chunks(count))
            {
                let before = &whole[item * count..][..count];
                let ((machine, sign), _) = deciding(&self.readout, before);
                falls[item].push(sign * (before[machine] - scores[machine]));
            }
            stage.advance(chosen.len())?;
        }
    }
}

/// `nodes` ascend.
fn hide(labels: &Labels, nodes: &[usize]) -> Result<Labels> {
    Ok(match labels {
        Labels::Symbols(it) => {
            let (mut names, mut symbols) = (it.vocabulary().clone(), it.symbols().to_vec());
            // Kernels that read both strands take only DNA.
            let is_dna = names.texts().all(|it| it.len() == 1 && "ACGTN".contains(it));
            let unknown = names.intern(if is_dna { "N" } else { "\u{fffd}" });
            nodes.iter().for_each(|&node| symbols[node] = unknown);
            SymbolLabels::new(names, symbols)?.into()
        }
        Labels::Dense(it) => {
            let mut values = it.values().to_vec();
            nodes.iter().for_each(|&node| values[node * it.width()..][..it.width()].fill(0.0));
            DenseLabels::new(it.width(), values)?.into()
        }
        Labels::Sparse(it) => {
            let numbered = || SparseLabels::numbered(it.width());
            let mut rest = it.names().cloned().map_or_else(numbered, SparseLabels::named);
            for node in 0..labels.len() {
                let is_shown = nodes.binary_search(&node).is_err();
                rest.push(labels.get(node).entries().filter(|_| is_shown))?;
            }
            rest.into()
        }
    })
}
