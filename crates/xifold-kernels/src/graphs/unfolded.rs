use std::sync::Arc;

use xifold_core::Bytes;
use xifold_structures::{ForestBuilder, Structures, SymbolLabels};

use super::colours::Level;
use super::{graphs, symbols};
use crate::error::within;
use crate::parts::Parts;
use crate::{Batch, Features, Index, Kernel, Result};

/// The tree of all walks of up to `depth` steps from a node.
///
/// A child behind a labelled edge has the label `EDGE|NODE`. Children are sorted by their labels and
/// then by their own children, so that the tree does not depend on the numbering of nodes.
#[derive(Debug, Clone, Copy)]
pub struct Unfolding {
    depth: usize,
    edge_labels: bool,
}

impl Unfolding {
    /// Trees of `depth` steps below the root, from 0 to 100.
    pub fn new(depth: usize) -> Result<Self> {
        Ok(Self { depth: within("depth", depth, 0..=100)?, edge_labels: true })
    }

    /// Whether edge labels count, as they do by default.
    #[must_use]
    pub fn edge_labels(self, edge_labels: bool) -> Self {
        Self { edge_labels, ..self }
    }

    /// The distinct trees of all nodes of `batch`: what [`Unfolded`] compares.
    pub fn trees(&self, batch: &Batch) -> Result<Structures> {
        Ok(Structures::clone(self.parts(batch)?.distinct.structures()?))
    }

    fn parts(&self, batch: &Batch) -> Result<Parts> {
        let graphs = graphs("unfolded", batch, self.edge_labels)?;
        let labels = symbols("unfolded", &graphs)?;
        let levels =
            Level::up_to(self.depth, (&graphs, labels), |it| graphs.links(it), batch.control())?;
        let nodes = Level::tree_sizes(&levels).iter().sum();
        batch.control().reserve(
            &format!("unfolding to depth {}", self.depth),
            Bytes::of::<[u32; 16]>(nodes),
        )?;

        let (node_names, edge_names) = (labels.vocabulary(), graphs.arc_labels().vocabulary());
        let (node_ranks, edge_ranks) = (node_names.sorted().1, edge_names.sorted().1);
        // For each level, every colour's place in an order that the other graphs do not affect.
        let mut ranks: Vec<Vec<u32>> = Vec::new();
        let place = |below: &[u32], [edge, colour]: [u32; 2]| {
            (edge_ranks[edge as usize], below[colour as usize])
        };
        for level in &levels {
            let mut order: Vec<_> = (0..level.len() as u32).collect();
            order.sort_by_cached_key(|&colour| {
                let children = level.children(colour).iter();
                let mut children: Vec<_> =
                    children.map(|&it| place(&ranks[ranks.len() - 1], it)).collect();
                children.sort_unstable();
                (node_ranks[level.label(colour) as usize], children)
            });
            let mut places = vec![0; order.len()];
            order.iter().zip(0..).for_each(|(&colour, at)| places[colour as usize] = at);
            ranks.push(places);
        }

        let (mut builder, mut texts) = (ForestBuilder::default(), SymbolLabels::default());
        let (top, mut children) = (&levels[self.depth], Vec::new());
        for root in 0..top.len() as u32 {
            batch.control().check()?;
            let mut pending = vec![Some((self.depth, "", root))];
            while let Some(next) = pending.pop() {
                let Some((level, edge, colour)) = next else {
                    builder.close()?;
                    continue;
                };
                builder.open()?;
                match node_names.text(levels[level].label(colour)) {
                    label if edge.is_empty() => texts.push(label),
                    label => texts.push(&[edge, label].join("|")),
                }
                children.extend_from_slice(levels[level].children(colour));
                children.sort_unstable_by_key(|&it| place(&ranks[level - 1], it));
                pending.push(None);
                pending.extend(
                    children
                        .drain(..)
                        .rev()
                        .map(|it| Some((level - 1, edge_names.text(it[0]), it[1]))),
                );
            }
        }
        let counts = Features::collect(batch, top.len(), |item, row| {
            row.extend(top.of_node[graphs.nodes(item)].iter().map(|&colour| (colour, 1.0)));
        })?;
        let of_columns = (0..batch.columns()).flat_map(|item| &top.of_node[graphs.nodes(item)]);
        let columns = of_columns.max().map_or(0, |&last| last as usize + 1);
        Ok(Parts { distinct: batch.derive(builder.finish(texts)?, columns), counts })
    }
}

/// A tree kernel summed over all pairs of nodes, each node standing for its [`Unfolding`].
///
/// Equal trees are compared once. Where the tree kernel's features are small they are added up per
/// graph. Otherwise a row costs its distinct trees times those of all columns.
#[derive(Debug, Clone)]
pub struct Unfolded<K>(pub K, pub Unfolding);

impl<K: Kernel> Kernel for Unfolded<K> {
    fn features(&self, batch: &Batch) -> Result<Features> {
        self.1.parts(batch)?.features(&self.0, batch)
    }

    fn index(&self, batch: &Batch) -> Result<Arc<dyn Index>> {
        self.1.parts(batch)?.index(&self.0, batch)
    }
}
