//! Decoded nodes in any order, and their assembly into a collection.

use faer::ColRef;
use xifold_structures::{ForestBuilder, Labels, Sequences, Structures};

use super::Task;
use crate::error::Result;
use crate::features::Features;
use crate::model::Kind;

/// Decoded values below this share of the state's norm are rounding, and a sparse label drops them.
const ROUNDING: f64 = 1e-11;

/// Where a node hangs. Items and parents are numbered within the batch.
#[derive(Debug, Clone, Copy)]
pub(super) enum Link {
    Root { item: usize },
    Child { parent: u32, position: u32 },
}

/// The nodes of one batch of items.
pub(super) struct Unfolded {
    roots: Vec<Option<u32>>,
    /// Parent, position and child.
    edges: Vec<(u32, u32, u32)>,
    nodes: u32,
    symbols: Vec<u32>,
    vectors: Vec<f64>,
}

impl Unfolded {
    pub(super) fn new(items: usize) -> Self {
        let (edges, symbols, vectors) = Default::default();
        Self { roots: vec![None; items], edges, nodes: 0, symbols, vectors }
    }

    pub(super) fn len(&self) -> usize {
        self.nodes as usize
    }

    pub(super) fn symbol(&self, node: u32) -> u32 {
        self.symbols[node as usize]
    }

    pub(super) fn push_symbol(&mut self, link: Link, symbol: u32) -> u32 {
        self.symbols.push(symbol);
        self.push(link)
    }

    /// Adds a node with these values of the inputs, unless its presence is at most `bar`.
    pub(super) fn push_vector(
        &mut self,
        link: Link,
        inputs: &[f64],
        bar: f64,
        features: &Features,
    ) -> Option<u32> {
        let (label, presence) = inputs.split_at(features.kept.len());
        (presence.first().unwrap_or(&0.0) > &bar).then(|| {
            self.vectors.extend_from_slice(label);
            self.push(link)
        })
    }

    fn push(&mut self, link: Link) -> u32 {
        let node = self.nodes;
        self.nodes += 1;
        match link {
            Link::Root { item } => self.roots[item] = Some(node),
            Link::Child { parent, position } => self.edges.push((parent, position, node)),
        }
        node
    }

    /// Adds the shapes to `builder`, and returns each item's nodes in the order they were opened.
    fn write_shapes(&mut self, builder: &mut ForestBuilder) -> Result<Vec<Vec<u32>>> {
        self.edges.sort_unstable();
        let mut starts = vec![0; self.len() + 1];
        self.edges.iter().for_each(|edge| starts[edge.0 as usize + 1] += 1);
        (0..self.len()).for_each(|node| starts[node + 1] += starts[node]);

        let mut items = Vec::new();
        for &root in &self.roots {
            let mut order = Vec::new();
            // For each open node, its remaining edges and its slots so far.
            let mut open: Vec<(std::slice::Iter<'_, _>, u32)> = Vec::new();
            let mut next = root;
            if root.is_none() {
                builder.empty()?;
            }
            loop {
                if let Some(node) = next.take() {
                    builder.open()?;
                    order.push(node);
                    open.push((
                        self.edges[starts[node as usize]..starts[node as usize + 1]].iter(),
                        0,
                    ));
                }
                let Some((edges, slots)) = open.last_mut() else { break };
                if let Some(&(_, position, child)) = edges.next() {
                    (*slots..position).try_for_each(|_| builder.empty())?;
                    (*slots, next) = (position + 1, Some(child));
                } else {
                    builder.close()?;
                    open.pop();
                }
            }
            items.push(order);
        }
        Ok(items)
    }
}

pub(super) fn assemble(task: &Task<'_>, mut batches: Vec<Unfolded>) -> Result<Structures> {
    let Task { model, states, codebook, .. } = task;
    let (features, trees) = (&model.features, model.kind == Kind::Trees);
    let width = features.kept.len();
    let mut builder = ForestBuilder::default();
    let (mut order, mut lengths) = (Vec::new(), Vec::new());
    for (at, batch) in batches.iter_mut().enumerate() {
        if !trees {
            builder = ForestBuilder::default();
        }
        for mut nodes in batch.write_shapes(&mut builder)? {
            if let Labels::Sparse(_) = features.template {
                let noise = ROUNDING * ColRef::from_slice(states.row(lengths.len())).norm_l2();
                for &node in &nodes {
                    let label = &mut batch.vectors[node as usize * width..][..width];
                    label
                        .iter_mut()
                        .filter(|value| value.abs() <= noise)
                        .for_each(|value| *value = 0.0);
                }
            }
            // A sequence unfolds from its last step.
            if !trees {
                nodes.reverse();
            }
            lengths.push(nodes.len());
            order.extend(nodes.into_iter().map(|node| (at as u32, node)));
        }
    }
    let order = order.into_iter().map(|(batch, node)| (&batches[batch as usize], node));
    let labels = if let Some(codebook) = codebook {
        codebook.labels.select(order.map(|(batch, node)| batch.symbol(node) as usize))?
    } else if features.are_symbols() {
        features.symbol_labels(order.map(|(batch, node)| batch.symbol(node)).collect())?
    } else {
        features.vector_labels(
            order.map(|(batch, node)| &batch.vectors[node as usize * width..][..width]),
        )?
    };
    Ok(if trees { builder.finish(labels)?.into() } else { Sequences::new(labels, lengths)?.into() })
}
