use super::Graphs;
use crate::offsets::Offsets;
use crate::{Labels, Sequences, StructureError, SymbolLabels, Vocabulary};

/// Builds [`Graphs`] from edges in any order. An edge that is given twice counts once.
///
/// ```
/// use xifold_structures::{GraphsBuilder, SymbolLabels};
///
/// let mut builder = GraphsBuilder::default();
/// builder.graph(1)?;
/// let first = builder.graph(2)?;
/// builder.arc(first, first + 1, "cites")?;
/// assert!(builder.finish(SymbolLabels::from_iter(["a", "a", "b"]))?.is_directed());
/// # Ok::<(), xifold_structures::StructureError>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct GraphsBuilder {
    items: Offsets,
    /// The source, target and symbol of each arc.
    arcs: Vec<[u32; 3]>,
    names: Vocabulary,
}

impl GraphsBuilder {
    /// Adds a graph of so many nodes, and returns the number of its first.
    pub fn graph(&mut self, nodes: usize) -> Result<usize, StructureError> {
        let first = self.items.total();
        self.items.push(nodes).map(|()| first)
    }

    /// The number of graphs so far.
    pub fn graphs(&self) -> usize {
        self.items.len()
    }

    /// Adds a directed edge between two nodes of one graph. The empty `label` is no label.
    pub fn arc(&mut self, from: usize, to: usize, label: &str) -> Result<(), StructureError> {
        let (index, count) = (from.max(to), self.items.total());
        if index >= count {
            return Err(StructureError::OutOfRange { what: "node", index, count });
        }
        self.arcs.push([from as u32, to as u32, self.names.intern(label)]);
        Ok(())
    }

    /// Adds an undirected edge.
    pub fn edge(&mut self, one: usize, other: usize, label: &str) -> Result<(), StructureError> {
        self.arc(one, other, label)?;
        self.arc(other, one, label)
    }

    /// Adds graphs of the sizes of `graphs`, with what `redraw` makes of each of their arcs.
    pub(super) fn append(
        &mut self,
        graphs: &Graphs,
        redraw: impl Fn(usize, usize, &str) -> (usize, usize, &str),
    ) -> Result<(), StructureError> {
        graphs.vertices.ranges().try_for_each(|nodes| self.items.push(nodes.len()))?;
        for from in 0..graphs.labels().len() {
            for (to, symbol) in graphs.links(from) {
                let (from, to, label) =
                    redraw(from, to, graphs.arc_labels.vocabulary().text(symbol));
                self.arc(from, to, label)?;
            }
        }
        Ok(())
    }

    /// The graphs, given a label per node. Fails if an edge joins two graphs.
    pub fn finish(self, labels: impl Into<Labels>) -> Result<Graphs, StructureError> {
        let sizes = (0..self.items.len()).map(|item| self.items.range(item).len());
        let vertices = Sequences::new(labels, sizes)?;
        let (names, ranks) = self.names.sorted();
        let mut ends = vec![0; self.items.total() + 1];
        self.arcs.iter().for_each(|arc| ends[arc[0] as usize + 1] += 1);
        (1..ends.len()).for_each(|node| ends[node] += ends[node - 1]);
        let mut placed = vec![(0, 0); self.arcs.len()];
        for [from, to, symbol] in self.arcs {
            placed[ends[from as usize]] = (to, ranks[symbol as usize]);
            ends[from as usize] += 1;
        }
        let (mut arcs, mut start) = (Offsets::default(), 0);
        let (mut targets, mut symbols) = (Vec::new(), Vec::new());
        for &end in &ends[..self.items.total()] {
            let own = &mut placed[std::mem::replace(&mut start, end)..end];
            own.sort_unstable();
            for same in own.chunk_by(|a, b| a == b) {
                targets.push(same[0].0);
                symbols.push(same[0].1);
            }
            arcs.push(targets.len() - arcs.total())?;
        }
        let arc_labels = SymbolLabels::new(names, symbols)?;
        Graphs { vertices, attributes: None, arcs, targets, arc_labels }.closed()
    }
}
