use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};
use xifold_structures::{GraphsBuilder, Labels};

use super::labels::Collector;
use super::{each, expected, invalid};
use crate::collection::Collection;

/// Where the nodes and edges of NetworkX graphs keep what they carry.
#[derive(FromPyObject)]
pub(crate) struct Keys<'py>(Key<'py>, Key<'py>, Key<'py>);

type Key<'py> = Option<Bound<'py, PyString>>;

#[derive(Default)]
struct Builder {
    shape: GraphsBuilder,
    labels: Collector,
    attributes: Collector,
}

/// NetworkX's graphs, or our own `Graph`s.
#[pyfunction]
pub(crate) fn graphs<'py>(items: &Bound<'py, PyList>, keys: Keys<'py>) -> PyResult<Collection> {
    let (py, mut builder) = (items.py(), Builder::default());
    let own = py.import("xifold._items")?.getattr("Graph")?;
    each(items, |item| {
        if item.is_instance(&own)? {
            builder.add_own(&item)
        } else if item.hasattr(intern!(py, "adjacency"))? {
            builder.add_networkx(&item, &keys)
        } else {
            Err(expected("a graph", &item))
        }
    })?;
    let attributes = match builder.attributes.finish()? {
        Labels::Dense(rows) => Some(rows),
        _ => None,
    };
    let graphs = builder.shape.finish(builder.labels.finish()?);
    graphs.and_then(|it| it.with_attributes(attributes)).map(Collection::single).map_err(invalid)
}

impl Builder {
    fn add_own(&mut self, graph: &Bound<'_, PyAny>) -> PyResult<()> {
        let nodes = graph.getattr("nodes")?;
        let (count, directed) = (nodes.len()?, graph.getattr("directed")?.is_truthy()?);
        let first = self.shape.graph(count).map_err(invalid)?;
        nodes.try_iter()?.try_for_each(|label| self.labels.push(&label?))?;
        if let Some(rows) = Some(graph.getattr("attributes")?).filter(|it| !it.is_none()) {
            if rows.len()? != count {
                return Err(invalid("it needs a row of attributes for each node"));
            }
            rows.try_iter()?.try_for_each(|row| self.attributes.push_vector(&row?))?;
        }
        for edge in graph.getattr("edges")?.try_iter()? {
            let edge = edge?;
            let end = |at: usize| match edge.get_item(at)?.extract::<usize>() {
                Ok(node) if node < count => Ok(first + node),
                _ => {
                    Err(invalid(format!("the edge {edge} does not join two of its {count} nodes")))
                }
            };
            let label = (edge.len()? > 2).then(|| edge.get_item(2)).transpose()?;
            self.arc(end(0)?, end(1)?, label.as_ref())?;
            if !directed {
                self.arc(end(1)?, end(0)?, label.as_ref())?;
            }
        }
        Ok(())
    }

    fn add_networkx<'py>(&mut self, graph: &Bound<'py, PyAny>, keys: &Keys<'py>) -> PyResult<()> {
        let (py, Keys(node_label, edge_label, node_attributes)) = (graph.py(), keys);
        let (first, numbers) = (self.shape.graph(graph.len()?).map_err(invalid)?, PyDict::new(py));
        let nodes = graph.call_method1(intern!(py, "nodes"), (true,))?;
        for (at, entry) in nodes.try_iter()?.enumerate() {
            let (node, data): (Bound<'py, PyAny>, Bound<'py, PyDict>) = entry?.extract()?;
            let value = |key: &Bound<'py, PyString>| {
                data.get_item(key)?.ok_or_else(|| invalid(format!(
                    "node {node} has no {key:?}, but {}; choose with xifold.graphs(X, node_label=...), where None ignores them",
                    data.keys()
                )))
            };
            match node_label {
                Some(key) if !data.is_empty() || key != "label" => {
                    self.labels.push(&value(key)?)?
                }
                _ => self.labels.push_symbol("")?,
            }
            node_attributes.iter().try_for_each(|key| self.attributes.push_vector(&value(key)?))?;
            numbers.set_item(node, first + at)?;
        }

        let number = |node| numbers.as_any().get_item(node)?.extract::<usize>();
        let parallel = graph.call_method0(intern!(py, "is_multigraph"))?.is_truthy()?;
        for entry in graph.call_method0(intern!(py, "adjacency"))?.try_iter()? {
            let (node, neighbors): (_, Bound<'py, PyAny>) = entry?.extract()?;
            let from = number(node)?;
            for (neighbor, data) in as_dict(neighbors)? {
                let (to, data) = (number(neighbor)?, as_dict(data)?);
                let mut add = |data: &Bound<'py, PyDict>| {
                    let label = edge_label.as_ref().map(|key| data.get_item(key)).transpose()?;
                    self.arc(from, to, label.flatten().as_ref())
                };
                match parallel {
                    true => data.iter().try_for_each(|(_, data)| add(&as_dict(data)?))?,
                    false => add(&data)?,
                }
            }
        }
        Ok(())
    }

    fn arc(&mut self, from: usize, to: usize, label: Option<&Bound<'_, PyAny>>) -> PyResult<()> {
        let text = label.filter(|label| !label.is_none()).map(PyAnyMethods::str).transpose()?;
        self.shape.arc(from, to, text.as_ref().map_or(Ok(""), |it| it.to_str())?).map_err(invalid)
    }
}

/// The views of a subgraph are mappings, but no dictionaries.
fn as_dict(mapping: Bound<'_, PyAny>) -> PyResult<Bound<'_, PyDict>> {
    mapping.cast_into().or_else(|other| {
        let other = other.into_inner();
        Ok(other.py().get_type::<PyDict>().call1((other,))?.cast_into()?)
    })
}
