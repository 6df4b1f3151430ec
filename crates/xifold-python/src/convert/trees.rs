use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString, PyTuple};
use xifold_structures::ForestBuilder;

use super::labels::Collector;
use super::{each, invalid};
use crate::collection::Collection;

/// A node whose children are being added.
struct Open<'py> {
    node: Bound<'py, PyAny>,
    children: Bound<'py, PyTuple>,
    next: usize,
}

struct Walk<'a, 'py> {
    split: &'a Bound<'py, PyAny>,
    natively: bool,
    shape: ForestBuilder,
    labels: Collector,
    open: Vec<Open<'py>>,
}

/// Trees of any depth. `split` gives a node's label and children. If `natively`, it is not asked
/// about tuples, strings and NLTK's trees.
#[pyfunction]
pub(crate) fn trees<'py>(
    items: &Bound<'py, PyList>,
    split: &Bound<'py, PyAny>,
    natively: bool,
) -> PyResult<Collection> {
    let (shape, labels, open) = Default::default();
    let mut walk = Walk { split, natively, shape, labels, open };
    each(items, |root| {
        if natively && root.is_instance_of::<PyString>() {
            return Err(super::expected("a tree, as the earlier items are", &root));
        }
        walk.tree(root)
    })?;
    walk.shape.finish(walk.labels.finish()?).map(Collection::single).map_err(invalid)
}

impl<'py> Walk<'_, 'py> {
    fn tree(&mut self, root: Bound<'py, PyAny>) -> PyResult<()> {
        if root.is_none() {
            return Err(super::expected("a tree", &root));
        }
        self.enter(root)?;
        while let Some(Open { children, next, .. }) = self.open.last_mut() {
            if *next < children.len() {
                let child = children.get_item(*next)?;
                *next += 1;
                self.enter(child)?;
            } else {
                self.open.pop();
                self.shape.close().map_err(invalid)?;
            }
        }
        Ok(())
    }

    fn enter(&mut self, node: Bound<'py, PyAny>) -> PyResult<()> {
        let (py, natively) = (node.py(), self.natively);
        let (label, children, next) = if node.is_none() {
            return self.shape.empty().map_err(invalid);
        } else if natively && let Ok(text) = node.cast::<PyString>() {
            self.labels.push_symbol(text.to_str()?)?;
            return self.shape.leaf().map_err(invalid);
        } else if natively && let Ok(tuple) = node.cast::<PyTuple>() {
            if tuple.is_empty() {
                return self.shape.empty().map_err(invalid);
            }
            (tuple.get_item(0)?, tuple.clone(), 1)
        } else if natively
            && let Ok(list) = node.cast::<PyList>()
            && let Some(label) = node.getattr_opt(intern!(py, "_label"))?
        {
            (label.str()?.into_any(), list.to_tuple(), 0)
        } else {
            let (label, children): (_, Bound<'py, PyAny>) =
                self.split.call1((&node,))?.extract()?;
            (label, py.get_type::<PyTuple>().call1((children,))?.cast_into()?, 0)
        };
        // A cycle makes the walk ever deeper, so a look at each doubling finds it in linear time.
        if self.open.len() >= 256 && self.open.len().is_power_of_two() {
            py.check_signals()?;
            if self.open.iter().any(|above| above.node.is(&node)) {
                return Err(invalid("a node lies under itself, so this is no tree"));
            }
        }
        self.labels.push(&label)?;
        self.open.push(Open { node, children, next });
        self.shape.open().map_err(invalid)
    }
}
