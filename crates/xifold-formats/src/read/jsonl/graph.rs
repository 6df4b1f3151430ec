//! The edges and attributes of graphs in jsonl.

use xifold_structures::{Graphs, GraphsBuilder, Labels};

use super::record::Record;
use crate::read::collect::AnyLabels;
use crate::read::fault::{Fault, Parsed};

/// All of the graphs so far but their node labels.
#[derive(Default)]
pub(super) struct Shapes {
    pub(super) builder: GraphsBuilder,
    attributes: AnyLabels,
    /// Settled by the first graph with nodes: 0 if it has no attributes.
    pub(super) attribute_width: Option<usize>,
}

impl Shapes {
    pub(super) fn with_attributes(attribute_width: Option<usize>) -> Self {
        let dense =
            attribute_width.filter(|&width| width > 0).map(|it| AnyLabels::Dense(it, Vec::new()));
        Self {
            builder: GraphsBuilder::default(),
            attributes: dense.unwrap_or_default(),
            attribute_width,
        }
    }
    pub(super) fn add(&mut self, record: &Record<'_>, nodes: usize) -> Parsed<()> {
        let (first, edges) = (self.builder.graph(nodes)?, record.edges.as_deref().unwrap_or(&[]));
        if record.edge_labels.as_ref().is_some_and(|labels| labels.len() != edges.len()) {
            let count = edges.len();
            return Err(Fault::new(format!(
                "\"edge_labels\" needs one for each of the {count} edges"
            )));
        }
        let add =
            if record.directed == Some(true) { GraphsBuilder::arc } else { GraphsBuilder::edge };
        for (at, &[from, to]) in edges.iter().enumerate() {
            if from.max(to) >= nodes {
                return Err(Fault::new(format!(
                    "the edge [{from}, {to}] leaves the {nodes} nodes, which count from 0"
                )));
            }
            let label = record.edge_labels.as_ref().map_or("", |labels| &labels[at]);
            add(&mut self.builder, first + from, first + to, label)?;
        }
        let rows = record.attributes.as_deref().unwrap_or(&[]);
        if nodes > 0 {
            self.attribute_width.get_or_insert(rows.first().map_or(0, Vec::len));
        }
        let expected = if self.attribute_width == Some(0) { 0 } else { nodes };
        if rows.len() != expected {
            return Err(Fault::new("\"attributes\" needs a row for every node of every graph"));
        }
        rows.iter().try_for_each(|row| self.attributes.push_dense(row))
    }

    pub(super) fn finish(self, labels: Labels) -> Parsed<Graphs> {
        let rows =
            if let Labels::Dense(rows) = self.attributes.finish()? { Some(rows) } else { None };
        Ok(self.builder.finish(labels)?.with_attributes(rows)?)
    }
}
