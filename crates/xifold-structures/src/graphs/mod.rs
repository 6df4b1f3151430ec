mod builder;
mod canonical;
mod contacts;
mod petgraph;
mod steps;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use builder::GraphsBuilder;
pub use contacts::{Contact, Contacts, Way};

use crate::error::{expect_below, expect_count};
use crate::offsets::Offsets;
use crate::{DenseLabels, Labels, Sequences, StructureError, SymbolLabels};

/// Graphs with a label on each node, a symbol on each arc, and perhaps a vector of attributes on
/// each node.
///
/// An undirected edge is a pair of opposite arcs, and a loop is one arc, so directed and undirected
/// graphs mix freely. An arc without a label has the empty symbol. Two nodes may be joined by several
/// arcs only if their labels differ. Nodes are numbered through the whole collection.
///
/// ```
/// use xifold_structures::{GraphsBuilder, SymbolLabels};
///
/// let mut builder = GraphsBuilder::default();
/// builder.graph(3)?;
/// builder.edge(0, 1, "=")?;
/// builder.edge(1, 2, "=")?;
/// let graphs = builder.finish(SymbolLabels::from_iter(["O", "C", "O"]))?;
/// assert_eq!((graphs.neighbors(1), graphs.edge_count()), (&[0, 2][..], 2));
/// # Ok::<(), xifold_structures::StructureError>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored")]
pub struct Graphs {
    vertices: Sequences,
    attributes: Option<DenseLabels>,
    /// Each node's arcs, in the order of their targets and then of the texts of their labels.
    arcs: Offsets,
    targets: Vec<u32>,
    arc_labels: SymbolLabels,
}

#[derive(Deserialize)]
struct Stored {
    vertices: Sequences,
    attributes: Option<DenseLabels>,
    arcs: Offsets,
    targets: Vec<u32>,
    arc_labels: SymbolLabels,
}

impl TryFrom<Stored> for Graphs {
    type Error = StructureError;

    fn try_from(stored: Stored) -> Result<Self, StructureError> {
        let Stored { vertices, attributes, arcs, targets, arc_labels } = stored;
        expect_count("lists of arcs", vertices.labels().len(), arcs.len())?;
        expect_count("arcs", arcs.total(), targets.len())?;
        expect_count("arc labels", targets.len(), arc_labels.symbols().len())?;
        expect_below("node", &targets, arcs.len())?;
        let graphs = Self { vertices, attributes: None, arcs, targets, arc_labels };
        let key = |arc: usize| (graphs.targets[arc], graphs.arc_labels.text(arc));
        if !(0..graphs.arcs.len()).all(|it| graphs.arcs(it).map(key).is_sorted_by(|a, b| a < b)) {
            return Err(StructureError::Malformed("a node's arcs must ascend"));
        }
        graphs.closed()?.with_attributes(attributes)
    }
}

impl Graphs {
    /// The number of graphs.
    #[inline]
    pub fn len(&self) -> usize {
        self.vertices.len()
    }

    /// Whether there are no graphs.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The labels of all nodes.
    #[inline]
    pub fn labels(&self) -> &Labels {
        self.vertices.labels()
    }

    /// The nodes of graph `item`.
    #[inline]
    pub fn nodes(&self, item: usize) -> Range<usize> {
        self.vertices.nodes(item)
    }

    /// The graphs without their arcs: the labels of each one's nodes, in order.
    pub fn vertices(&self) -> &Sequences {
        &self.vertices
    }

    /// Real measurements on every node, beside its label.
    pub fn attributes(&self) -> Option<&DenseLabels> {
        self.attributes.as_ref()
    }

    /// The arcs that leave `node`, in the order of their targets.
    #[inline]
    pub fn arcs(&self, node: usize) -> Range<usize> {
        self.arcs.range(node)
    }

    /// The target of each arc that leaves `node`.
    #[inline]
    pub fn neighbors(&self, node: usize) -> &[u32] {
        &self.targets[self.arcs(node)]
    }

    /// The target and the symbol of each arc that leaves `node`.
    #[inline]
    pub fn links(&self, node: usize) -> impl ExactSizeIterator<Item = (usize, u32)> + Clone + '_ {
        let symbols = &self.arc_labels.symbols()[self.arcs(node)];
        self.neighbors(node).iter().zip(symbols).map(|(&to, &symbol)| (to as usize, symbol))
    }

    /// The labels of all arcs.
    #[inline]
    pub fn arc_labels(&self) -> &SymbolLabels {
        &self.arc_labels
    }

    /// Whether any arc has a label.
    pub fn has_edge_labels(&self) -> bool {
        let blank = self.arc_labels.vocabulary().get("");
        self.arc_labels.symbols().iter().any(|&symbol| Some(symbol) != blank)
    }

    /// Whether some arc lacks an opposite with the same label. Takes linear time.
    pub fn is_directed(&self) -> bool {
        // Sources come in ascending order, so each arc's opposite is the next unseen one of its target.
        let mut next: Vec<_> = (0..self.arcs.len()).map(|node| self.arcs(node).start).collect();
        let symbols = self.arc_labels.symbols();
        !(0..self.arcs.len()).all(|node| {
            self.links(node).all(|(to, symbol)| {
                let arc = next[to];
                next[to] += 1;
                arc < self.arcs(to).end
                    && (self.targets[arc] as usize, symbols[arc]) == (node, symbol)
            })
        })
    }

    /// The number of arcs if any graph is directed, and otherwise of edges.
    pub fn edge_count(&self) -> usize {
        if self.is_directed() {
            return self.targets.len();
        }
        (0..self.arcs.len()).map(|node| self.links(node).filter(|it| it.0 >= node).count()).sum()
    }

    /// The same graphs with other node labels.
    pub fn with_labels(&self, labels: impl Into<Labels>) -> Result<Self, StructureError> {
        Ok(Self { vertices: self.vertices.with_labels(labels)?, ..self.clone() })
    }

    /// The same graphs with a row of attributes per node, or with none.
    pub fn with_attributes(self, attributes: Option<DenseLabels>) -> Result<Self, StructureError> {
        if let Some(rows) = &attributes {
            expect_count("rows of attributes", self.labels().len(), rows.len())?;
        }
        Ok(Self { attributes, ..self })
    }

    /// The same graphs with no labels on their arcs.
    #[must_use]
    pub fn without_edge_labels(&self) -> Self {
        self.redrawn(|from, to, _| (from, to, ""))
    }

    /// The same graphs with every arc turned round.
    #[must_use]
    pub fn reversed(&self) -> Self {
        self.redrawn(|from, to, label| (to, from, label))
    }

    /// A copy of `items`, in that order.
    pub fn select(&self, items: &[usize]) -> Result<Self, StructureError> {
        let vertices = self.vertices.select(items)?;
        let nodes = items.iter().flat_map(|&item| self.nodes(item));
        let arcs = Offsets::from_lengths(nodes.clone().map(|node| self.arcs(node).len()))?;
        let mut targets = Vec::with_capacity(arcs.total());
        for (&item, new) in items.iter().zip(vertices.ranges()) {
            let shift = (new.start as u32).wrapping_sub(self.nodes(item).start as u32);
            let old = self.nodes(item).flat_map(|node| self.neighbors(node));
            targets.extend(old.map(|to| to.wrapping_add(shift)));
        }
        Ok(Self {
            arc_labels: self.arc_labels.select(nodes.clone().flat_map(|node| self.arcs(node))),
            attributes: self.attributes.as_ref().map(|rows| rows.select(nodes)),
            vertices,
            arcs,
            targets,
        })
    }

    /// The graphs of all `parts`, end to end, with the given node labels. They keep their attributes
    /// if all have the same number.
    pub fn joined(parts: &[&Self], labels: impl Into<Labels>) -> Result<Self, StructureError> {
        let (mut builder, mut shift) = (GraphsBuilder::default(), 0);
        for part in parts {
            builder.append(part, |from, to, label| (shift + from, shift + to, label))?;
            shift += part.labels().len();
        }
        let rows: Option<Vec<_>> = parts.iter().map(|part| part.attributes()).collect();
        let rows = rows.filter(|all| all.windows(2).all(|it| it[0].width() == it[1].width()));
        let attributes = rows.as_ref().and_then(|all| {
            let values = all.iter().flat_map(|rows| rows.values()).copied();
            Some(DenseLabels::new(all.first()?.width(), values.collect()))
        });
        builder.finish(labels)?.with_attributes(attributes.transpose()?)
    }

    /// The same nodes with each arc replaced by another within its graph.
    fn redrawn(&self, redraw: impl Fn(usize, usize, &str) -> (usize, usize, &str)) -> Self {
        let build = || {
            let mut builder = GraphsBuilder::default();
            builder.append(self, redraw)?;
            builder.finish(self.labels().clone())?.with_attributes(self.attributes.clone())
        };
        build().expect("the graphs keep their sizes")
    }

    /// Fails if an arc leaves its graph.
    fn closed(self) -> Result<Self, StructureError> {
        let inside = self.vertices.ranges().all(|nodes| {
            let mut targets = nodes.clone().flat_map(|node| self.neighbors(node));
            targets.all(|&to| nodes.contains(&(to as usize)))
        });
        inside.then_some(self).ok_or(StructureError::Malformed("an edge joins two graphs"))
    }
}
