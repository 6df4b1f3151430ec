//! Items as the plainest Python values that convert back to them.

use std::ops::Range;

use numpy::PyArray1;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use xifold_structures::{DenseLabels, Forest, Graphs, Label, Labels, Sequences, Structures, Visit};

use crate::arrays::rows;

type Value<'py> = PyResult<Bound<'py, PyAny>>;

pub(crate) struct Exporter<'a, 'py> {
    py: Python<'py>,
    structures: &'a Structures,
    labels: &'a Labels,
    /// Whether all symbols are single characters.
    spelled: bool,
    plain_vectors: bool,
}

impl<'a, 'py> Exporter<'a, 'py> {
    pub(crate) fn new(py: Python<'py>, structures: &'a Structures) -> Self {
        let labels = structures.labels();
        let symbols = labels.as_symbols().map(|it| it.vocabulary());
        let spelled = symbols.is_some_and(|it| it.texts().all(|text| text.chars().count() == 1));
        let plain_vectors = symbols.is_none()
            && matches!(structures, Structures::Sequences(it) if it.are_vectors());
        Self { py, structures, labels, spelled, plain_vectors }
    }

    pub(crate) fn item(&self, item: usize) -> Value<'py> {
        match self.structures {
            Structures::Sequences(sequences) => self.sequence(sequences, item),
            Structures::Trees(forest) => self.tree(forest, item),
            Structures::Graphs(graphs) => self.graph(graphs, item),
        }
    }

    fn label(&self, node: usize) -> Value<'py> {
        let (py, names) = (self.py, self.labels.names());
        match (self.labels.get(node), names) {
            (Label::Symbol(symbol), Some(names)) => names.text(symbol).into_bound_py_any(py),
            (Label::Dense(values), _) => Ok(PyArray1::from_slice(py, values).into_any()),
            (sparse, _) => {
                let entries = PyDict::new(py);
                for (feature, value) in sparse.entries() {
                    match names {
                        Some(names) => entries.set_item(names.text(feature), value)?,
                        None => entries.set_item(feature, value)?,
                    }
                }
                Ok(entries.into_any())
            }
        }
    }

    fn listed(&self, nodes: Range<usize>) -> Value<'py> {
        nodes.map(|node| self.label(node)).collect::<PyResult<Vec<_>>>()?.into_bound_py_any(self.py)
    }

    fn matrix(&self, labels: &DenseLabels, nodes: Range<usize>) -> Bound<'py, PyAny> {
        let width = labels.width();
        rows(self.py, labels.values()[nodes.start * width..nodes.end * width].to_vec(), width)
            .into_any()
    }

    fn sequence(&self, sequences: &Sequences, item: usize) -> Value<'py> {
        let steps = sequences.nodes(item);
        match self.labels {
            Labels::Symbols(labels) if self.spelled => {
                steps.map(|step| labels.text(step)).collect::<String>().into_bound_py_any(self.py)
            }
            Labels::Sparse(labels) if labels.names().is_none() => {
                let (mut bounds, mut entries) = (vec![0], (Vec::new(), Vec::new()));
                for step in steps.clone() {
                    entries.extend(self.labels.get(step).entries());
                    bounds.push(entries.0.len());
                }
                let parts = (
                    (PyArray1::from_vec(self.py, entries.1), entries.0, bounds),
                    (steps.len(), labels.width()),
                );
                self.py.import("scipy.sparse")?.call_method1("csr_array", parts)
            }
            _ if self.plain_vectors => self.label(steps.start),
            Labels::Dense(labels) => Ok(self.matrix(labels, steps)),
            _ => self.listed(steps),
        }
    }

    fn tree(&self, forest: &Forest, item: usize) -> Value<'py> {
        // The entries of all open nodes, and where each one's start.
        let (mut entries, mut starts) = (Vec::new(), Vec::new());
        for visit in forest.walk(item) {
            let entry = match visit {
                Visit::Enter(node) => {
                    starts.push(entries.len());
                    self.label(node)?
                }
                Visit::Empty => PyTuple::empty(self.py).into_any(),
                Visit::Leave(node) => {
                    let start = starts.pop().expect("the node was entered");
                    let is_word = start > 0
                        && forest.children(node).is_empty()
                        && self.labels.as_symbols().is_some();
                    if is_word {
                        continue;
                    }
                    PyTuple::new(self.py, entries.drain(start..))?.into_any()
                }
            };
            entries.push(entry);
        }
        Ok(entries.pop().unwrap_or_else(|| PyTuple::empty(self.py).into_any()))
    }

    fn graph(&self, graphs: &Graphs, item: usize) -> Value<'py> {
        let (nodes, names) = (graphs.nodes(item), graphs.arc_labels().vocabulary());
        let mut arcs: Vec<_> = nodes
            .clone()
            .flat_map(|from| graphs.links(from).map(move |(to, symbol)| (from, to, symbol)))
            .collect();
        let directed =
            !arcs.iter().all(|&(from, to, symbol)| arcs.binary_search(&(to, from, symbol)).is_ok());
        arcs.retain(|arc| directed || arc.0 <= arc.1);
        let edge = |(from, to, symbol)| (from - nodes.start, to - nodes.start, names.text(symbol));
        let edges: Vec<_> = arcs.into_iter().map(edge).collect();
        let attributes = graphs.attributes().map(|rows| self.matrix(rows, nodes.clone()));
        let parts = (self.listed(nodes)?, edges, directed, attributes);
        self.py.import("xifold._items")?.call_method1("Graph", parts)
    }
}
