//! What drove a predictor's scores.

use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use xifold_pipeline::{Basis, Part};

use crate::collection::Collection;
use crate::model::Model;

type Parts = Vec<(String, f64)>;

fn pairs(parts: Vec<Part>) -> Parts {
    parts.into_iter().map(|part| (part.fragment, part.weight)).collect()
}

/// An explanation per item, and the class that a positive score speaks for. With `occlude`, nodes
/// get weights even where the parts have no places.
#[pyfunction]
pub(crate) fn explain(
    py: Python<'_>,
    model: Model,
    items: Collection,
    top: usize,
    occlude: bool,
) -> PyResult<(Vec<Bound<'_, PyDict>>, Option<usize>)> {
    let found = model.run(py, move |model, control| {
        let predictor = model.predictor()?;
        let mut found = predictor.explain(&items.data, top, control)?;
        if occlude && found.items.iter().any(|item| item.nodes.is_none()) {
            let falls = predictor.occlude(&items.data, control)?;
            found.items.iter_mut().zip(falls).for_each(|(item, falls)| item.nodes = Some(falls));
        }
        Ok(found)
    })?;
    let mut rows = Vec::new();
    for (at, item) in found.items.into_iter().enumerate() {
        let row = PyDict::new(py);
        row.set_item("prediction", found.predictions.classes.get(at))?;
        row.set_item("runner_up", item.runner_up)?;
        row.set_item("score", item.score)?;
        row.set_item("bias", item.bias)?;
        row.set_item("parts", pairs(item.parts))?;
        row.set_item("rest", item.rest)?;
        row.set_item("nodes", item.nodes.map(|it| it.into_pyarray(py)))?;
        row.set_item("by_fragments", found.basis == Basis::Fragments)?;
        rows.push(row);
    }
    Ok((rows, found.predictions.positive))
}

/// Lists of parts, each with the name of any class that its weights above 0 speak for.
#[pyfunction]
pub(crate) fn strongest(
    py: Python<'_>,
    model: Model,
    top: usize,
) -> PyResult<Vec<(Option<String>, Parts)>> {
    let found =
        model.run(py, move |model, control| Ok(model.predictor()?.strongest(top, control)?))?;
    Ok(found.into_iter().map(|it| (it.class, pairs(it.parts))).collect())
}
