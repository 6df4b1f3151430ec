use super::Graphs;

/// Which arcs join a node to a neighbour.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Way {
    /// One each way: an undirected edge, or a loop.
    Both,
    /// Only one to the neighbour.
    Out,
    /// Only one from the neighbour.
    In,
}

/// An edge as one of its ends sees it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Contact {
    /// The other end.
    pub node: u32,
    /// The edge's symbol in [`Graphs::arc_labels`].
    pub symbol: u32,
    /// Its direction.
    pub way: Way,
}

/// The edges at every node, incoming ones included. Building takes about linear time.
///
/// ```
/// use xifold_structures::{Contacts, GraphsBuilder, SymbolLabels, Way};
///
/// let mut builder = GraphsBuilder::default();
/// builder.graph(2)?;
/// builder.arc(0, 1, "")?;
/// let graphs = builder.finish(SymbolLabels::from_iter(["a", "b"]))?;
/// assert_eq!(Contacts::new(&graphs).of(1).next().map(|it| it.way), Some(Way::In));
/// # Ok::<(), xifold_structures::StructureError>(())
/// ```
#[derive(Debug, Clone)]
pub struct Contacts<'a> {
    graphs: &'a Graphs,
    /// Only if some graph is directed.
    reversed: Option<Graphs>,
    /// For each symbol of `reversed`, the same in `graphs`.
    symbols: Vec<u32>,
}

impl<'a> Contacts<'a> {
    /// The contacts of all nodes of `graphs`.
    pub fn new(graphs: &'a Graphs) -> Self {
        let reversed = graphs.is_directed().then(|| graphs.reversed());
        let ours = graphs.arc_labels.vocabulary();
        let symbols = reversed.iter().flat_map(|it| it.arc_labels.vocabulary().translate(ours));
        Self { graphs, symbols: symbols.flatten().collect(), reversed }
    }

    /// The edges at `node`, outgoing ones first.
    #[inline]
    pub fn of(&self, node: usize) -> impl Iterator<Item = Contact> + '_ {
        let graphs = self.graphs;
        let outgoing = graphs.links(node).map(move |(to, symbol)| {
            let both = self.reversed.is_none() || graphs.has_arc(to, node, symbol);
            Contact { node: to as u32, symbol, way: if both { Way::Both } else { Way::Out } }
        });
        let incoming = self.reversed.iter().flat_map(move |it| it.links(node));
        outgoing.chain(incoming.filter_map(move |(from, symbol)| {
            let symbol = self.symbols[symbol as usize];
            let contact = Contact { node: from as u32, symbol, way: Way::In };
            (!graphs.has_arc(node, from, symbol)).then_some(contact)
        }))
    }
}

impl Graphs {
    pub(super) fn has_arc(&self, from: usize, to: usize, symbol: u32) -> bool {
        let targets = self.neighbors(from);
        let first = targets.partition_point(|&it| (it as usize) < to);
        let symbols = &self.arc_labels.symbols()[self.arcs(from)][first..];
        let parallel = targets[first..].iter().take_while(|&&it| it as usize == to);
        parallel.zip(symbols).any(|(_, &other)| other == symbol)
    }
}
