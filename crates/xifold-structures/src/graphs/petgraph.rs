use petgraph::graph::NodeIndex;
use petgraph::visit::{EdgeRef, GraphProp, IntoEdgeReferences, IntoNodeReferences};
use petgraph::visit::{NodeIndexable, NodeRef};
use petgraph::{EdgeType, Graph};

use super::{Graphs, GraphsBuilder};
use crate::{Label, StructureError, SymbolLabels};

impl Graphs {
    /// Copies petgraph's graphs of any type, naming each node and edge by its weight.
    ///
    /// ```
    /// use petgraph::graph::UnGraph;
    /// use xifold_structures::Graphs;
    ///
    /// let mut water = UnGraph::new_undirected();
    /// let [a, b, c] = ["H", "O", "H"].map(|atom| water.add_node(atom));
    /// water.extend_with_edges([(a, b, 1), (b, c, 1)]);
    /// let graphs = Graphs::from_petgraph([&water], |atom| atom.to_string(), i32::to_string)?;
    /// let back: UnGraph<_, _> = graphs.to_petgraph(0);
    /// assert_eq!((back.node_count(), back.edge_count()), (3, 2));
    /// # Ok::<(), xifold_structures::StructureError>(())
    /// ```
    pub fn from_petgraph<G, N: AsRef<str>, E: AsRef<str>>(
        graphs: impl IntoIterator<Item = G>,
        node_label: impl Fn(&G::NodeWeight) -> N,
        edge_label: impl Fn(&G::EdgeWeight) -> E,
    ) -> Result<Self, StructureError>
    where
        G: IntoNodeReferences + IntoEdgeReferences + NodeIndexable + GraphProp,
    {
        let (mut builder, mut labels) = (GraphsBuilder::default(), SymbolLabels::default());
        for graph in graphs {
            // A stable graph's indices have gaps.
            let (mut places, first) = (vec![0; graph.node_bound()], labels.symbols().len());
            for node in graph.node_references() {
                places[graph.to_index(node.id())] = labels.symbols().len();
                labels.push(node_label(node.weight()).as_ref());
            }
            builder.graph(labels.symbols().len() - first)?;
            let add = if graph.is_directed() { GraphsBuilder::arc } else { GraphsBuilder::edge };
            for edge in graph.edge_references() {
                let [from, to] =
                    [edge.source(), edge.target()].map(|it| places[graph.to_index(it)]);
                add(&mut builder, from, to, edge_label(edge.weight()).as_ref())?;
            }
        }
        builder.finish(labels)
    }

    /// Graph `item` with its labels as weights, and its nodes in order. An undirected result has one
    /// edge for each pair of opposite arcs, and one for each other arc.
    pub fn to_petgraph<D: EdgeType>(&self, item: usize) -> Graph<Label<'_>, &str, D> {
        let (nodes, mut graph) = (self.nodes(item), Graph::default());
        for node in nodes.clone() {
            graph.add_node(self.labels().get(node));
        }
        for from in nodes.clone() {
            for (to, symbol) in self.links(from) {
                if D::is_directed() || from <= to || !self.has_arc(to, from, symbol) {
                    let [from, to] = [from, to].map(|node| NodeIndex::new(node - nodes.start));
                    graph.add_edge(from, to, self.arc_labels.vocabulary().text(symbol));
                }
            }
        }
        graph
    }
}
