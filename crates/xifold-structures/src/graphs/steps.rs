//! Graphs as sequences of vertices, and back.

use std::fmt::Write;

use super::{Contacts, Graphs, GraphsBuilder, Way};
use crate::{
    DenseLabels, Labels, Sequences, SparseLabels, StructureError, SymbolLabels, Vocabulary,
};

/// What a feature of a step says. See [`Graphs::to_steps`] for the names.
#[derive(Clone, Copy)]
enum Meaning<'a> {
    Symbol(&'a str),
    Channel(usize),
    Edge { way: Way, back: usize, label: &'a str },
}

const WAYS: [(Way, &str); 3] = [(Way::Both, "edge"), (Way::Out, "to"), (Way::In, "from")];

impl<'a> Meaning<'a> {
    fn of(name: &'a str) -> Option<Self> {
        match name.split_once(':')? {
            ("node", text) => Some(Self::Symbol(text)),
            ("channel", at) => at.parse::<usize>().ok()?.checked_sub(1).map(Self::Channel),
            (word, rest) => {
                let (way, (back, label)) =
                    (WAYS.iter().find(|it| it.1 == word)?.0, rest.split_once(':')?);
                Some(Self::Edge { way, back: back.parse().ok()?, label })
            }
        }
    }
}

impl Graphs {
    /// Each graph as the sequence of its nodes in [`canonical_order`](Self::canonical_order), so that
    /// isomorphic graphs give equal sequences. Attributes are left out. A step is a sparse vector:
    ///
    /// | feature | value |
    /// |---|---|
    /// | `node:C` | 1 if the node has the symbol `C` |
    /// | `channel:3` | for dense labels, the label's third value |
    /// | `edge:2:=` | 1 if an edge labelled `=` joins it to the node 2 steps back; 0 steps make a loop |
    /// | `to:2:=`, `from:2:=` | likewise for an arc to or from that node |
    ///
    /// ```
    /// use xifold_structures::{Graphs, GraphsBuilder, SymbolLabels};
    ///
    /// let mut builder = GraphsBuilder::default();
    /// builder.graph(2)?;
    /// builder.edge(0, 1, "#")?;
    /// let graphs = builder.finish(SymbolLabels::from_iter(["O", "C"]))?;
    /// assert_eq!(Graphs::from_steps(&graphs.to_steps()?)?, graphs.canonical()?);
    /// # Ok::<(), xifold_structures::StructureError>(())
    /// ```
    pub fn to_steps(&self) -> Result<Sequences, StructureError> {
        self.clone().with_attributes(None)?.canonical()?.to_steps_as_numbered()
    }

    /// Like [`to_steps`](Self::to_steps), with the nodes in their present order.
    pub fn to_steps_as_numbered(&self) -> Result<Sequences, StructureError> {
        let mut names = Vocabulary::default();
        match self.labels() {
            Labels::Symbols(_) => {}
            Labels::Dense(labels) => {
                (1..=labels.width()).for_each(|at| _ = names.intern(&format!("channel:{at}")));
            }
            Labels::Sparse(_) => {
                return Err(StructureError::Malformed(
                    "only graphs of symbols or dense vectors can be written as steps",
                ));
            }
        }
        let (contacts, edge_names) = (Contacts::new(self), self.arc_labels.vocabulary());
        let (mut name, mut entries, mut ends) = (String::new(), Vec::new(), Vec::new());
        let mut feature = |text: std::fmt::Arguments<'_>| {
            name.clear();
            _ = name.write_fmt(text);
            (names.intern(&name), 1.0)
        };
        for node in 0..self.labels().len() {
            match self.labels() {
                Labels::Symbols(it) => {
                    entries.push(feature(format_args!("node:{}", it.text(node))))
                }
                labels => {
                    entries.extend(labels.get(node).entries());
                }
            }
            for contact in contacts.of(node).filter(|it| it.node as usize <= node) {
                let (word, back) = (WAYS[contact.way as usize].1, node - contact.node as usize);
                entries.push(feature(format_args!(
                    "{word}:{back}:{}",
                    edge_names.text(contact.symbol)
                )));
            }
            ends.push(entries.len());
        }
        let (mut steps, mut start) = (SparseLabels::named(names), 0);
        for end in ends {
            steps.push(entries[std::mem::replace(&mut start, end)..end].iter().copied())?;
        }
        self.vertices.with_labels(steps)
    }

    /// The graphs nearest to `steps`, whose features are those of [`to_steps`](Self::to_steps) with
    /// any values. A node takes the symbol with the greatest value. An edge exists if its value
    /// exceeds 1/2 and its other end lies within the graph.
    pub fn from_steps(steps: &Sequences) -> Result<Self, StructureError> {
        let foreign = || StructureError::Malformed("the steps do not describe graphs");
        let names = steps.labels().names().ok_or_else(foreign)?;
        let meanings: Vec<_> =
            names.texts().map(Meaning::of).collect::<Option<_>>().ok_or_else(foreign)?;
        let width = meanings.iter().filter(|it| matches!(it, Meaning::Channel(_))).count();
        let mut values = vec![0.0; width * steps.labels().len()];
        let (mut symbols, mut builder) = (SymbolLabels::default(), GraphsBuilder::default());
        for nodes in steps.ranges() {
            builder.graph(nodes.len())?;
            for node in nodes.clone() {
                let mut best = (f64::NEG_INFINITY, "");
                for (feature, value) in steps.labels().get(node).entries() {
                    match meanings[feature as usize] {
                        Meaning::Symbol(text) if value > best.0 => best = (value, text),
                        Meaning::Channel(at) if at < width => values[node * width + at] = value,
                        Meaning::Edge { way, back, label }
                            if value > 0.5 && back <= node - nodes.start =>
                        {
                            match way {
                                Way::Both => builder.edge(node, node - back, label)?,
                                Way::Out => builder.arc(node, node - back, label)?,
                                Way::In => builder.arc(node - back, node, label)?,
                            }
                        }
                        _ => {}
                    }
                }
                symbols.push(best.1);
            }
        }
        if width == 0 {
            builder.finish(symbols)
        } else {
            builder.finish(DenseLabels::new(width, values)?)
        }
    }
}
