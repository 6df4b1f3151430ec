//! Files and text to collections.

use std::path::PathBuf;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyList;
use serde_json::{Map, Value, json};
use xifold_formats::{ItemOptions, Loaded, ReadError, ReadOptions};
use xifold_pipeline::Task;

use crate::collection::Collection;
use crate::convert::sequences::strings;
use crate::error::{Failure, Outcome, with_keywords};
use crate::job::run;
use crate::model::Model;

/// The items, their ids and targets, whether those look like measurements, the format, and notes.
type Contents =
    (Collection, Vec<String>, Option<Vec<Option<String>>>, bool, &'static str, Vec<String>);

/// The options that pick the data. Those that shape an `item` go by the names of [`ItemOptions`].
#[derive(FromPyObject)]
pub(crate) struct Options {
    #[pyo3(item, default = "{}".to_owned())]
    item: String,
    #[pyo3(item)]
    format: Option<String>,
    #[pyo3(item, default)]
    language: Option<String>,
    #[pyo3(item, default)]
    split: Option<String>,
    #[pyo3(item, default)]
    skip_bad: bool,
    #[pyo3(item, default)]
    like: Option<Model>,
}

impl Options {
    fn parsed(self) -> Outcome<ReadOptions> {
        let Self { item, format, language, split, skip_bad, like } = self;
        let given = item_options(&item)?;
        Ok(ReadOptions {
            allow_unlabelled: like.is_some() && given.target.is_none() && given.id.is_none(),
            item: like.iter().fold(given, |given, model| given.or(&model.0.reader)),
            format: format.map(|name| name.parse()).transpose()?,
            language: language.map(|name| name.parse()).transpose()?,
            split,
            skip_bad,
            ..ReadOptions::default()
        })
    }
}

/// From a JSON object.
fn item_options(text: &str) -> Outcome<ItemOptions> {
    let given: Map<String, Value> = serde_json::from_str(text).map_err(Failure::value)?;
    let Value::Object(known) = json!(ItemOptions::default()) else {
        unreachable!("it is a struct")
    };
    for (name, value) in &given {
        if !known.contains_key(name) {
            let names: Vec<_> = known.keys().map(String::as_str).collect();
            let message =
                format!("there is no reader option {name:?}; there are {}", names.join(", "));
            return Err(PyTypeError::new_err(message).into());
        }
        let alone = serde_json::from_value::<ItemOptions>(json!({ name: value }));
        alone.map_err(|error| Failure::value(format_args!("{name}: {error}")))?;
    }
    serde_json::from_value(given.into()).map_err(Failure::value)
}

fn contents(loaded: Loaded, options: ReadOptions) -> Outcome<Contents> {
    let Loaded { dataset, format, notes, vector_columns, .. } = loaded;
    let (count, measured) = (dataset.len(), matches!(Task::guess(&dataset), Ok(Task::Regress)));
    let ids = (0..count).map(|item| dataset.id(item).into_owned()).collect();
    let targets = dataset.targets().map(<[_]>::to_vec);
    let mut items = Collection::from(dataset.with_targets(vec![None; count])?);
    items.origin.reader = ItemOptions { vector_columns, ..Default::default() }.or(&options.item);
    Ok((items, ids, targets, measured, format.name(), notes.iter().map(with_keywords).collect()))
}

#[pyfunction]
pub(crate) fn read(py: Python<'_>, path: PathBuf, options: Options) -> PyResult<Contents> {
    let options = options.parsed()?;
    run(py, move |control| contents(xifold_formats::read(path, &options, control)?, options))
}

#[pyfunction]
pub(crate) fn read_bytes(
    py: Python<'_>,
    name: String,
    bytes: pyo3::pybacked::PyBackedBytes,
    options: Options,
) -> PyResult<Contents> {
    let options = options.parsed()?;
    run(py, move |control| {
        contents(xifold_formats::read_bytes(&name, &*bytes, &options, control)?, options)
    })
}

/// An item per string.
#[pyfunction]
pub(crate) fn parse(items: &Bound<'_, PyList>, syntax: &str) -> PyResult<Collection> {
    let (texts, syntax): (Vec<PyBackedStr>, _) =
        (strings(items)?, syntax.parse().map_err(Failure::from)?);
    run(items.py(), move |control| match xifold_formats::parse_items(&texts, syntax, control) {
        Err(ReadError::Invalid { line: Some(line), cause, .. }) => {
            Err(Failure::value(format_args!("the item at index {}: {cause}", line - 1)))
        }
        parsed => Ok(Collection::single(parsed?)),
    })
}
