use std::borrow::Cow;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use serde::{Deserialize, Serialize};
use xifold_formats::ItemOptions;
use xifold_pipeline::{Fitted, pick_field};
use xifold_structures::{Dataset, Field, Structures};

use crate::arrays::{Positions, Rows, positions, rows};
use crate::convert::values::Exporter;
use crate::error::Outcome;
use crate::job::{Pickled, pickled, run, unpickled};
use crate::model::Model;

/// Items without targets.
#[pyclass(frozen, from_py_object, module = "xifold._xifold")]
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Collection {
    pub(crate) data: Arc<Dataset>,
    pub(crate) origin: Origin,
}

/// How items were read, which a model of them remembers.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub(crate) reader: ItemOptions,
    pub(crate) field: Option<String>,
}

impl Origin {
    pub(crate) fn model(self, fitted: Fitted) -> Model {
        Model(Arc::new(xifold_pipeline::Model { reader: self.reader, field: self.field, fitted }))
    }
}

impl From<Dataset> for Collection {
    fn from(data: Dataset) -> Self {
        Self { data: Arc::new(data), origin: Origin::default() }
    }
}

impl Collection {
    pub(crate) fn single(structures: impl Into<Structures>) -> Self {
        Dataset::single(structures).into()
    }

    /// The only field or, of several, the one called `name`.
    pub(crate) fn structures(&self, name: Option<&str>) -> Outcome<&Structures> {
        Ok(&pick_field(&self.data, name.filter(|_| self.data.fields().len() > 1))?.structures)
    }

    pub(crate) fn with_targets(&self, targets: Option<Vec<String>>) -> Outcome<Cow<'_, Dataset>> {
        let Some(targets) = targets else { return Ok(Cow::Borrowed(&self.data)) };
        let targets = targets.into_iter().map(Some).collect();
        Ok(Cow::Owned(Dataset::clone(&self.data).with_targets(targets)?))
    }

    fn holding(&self, data: Dataset) -> Self {
        Self { data: Arc::new(data), ..self.clone() }
    }
}

#[pymethods]
impl Collection {
    #[new]
    fn new(py: Python<'_>, bytes: PyBackedBytes) -> PyResult<Self> {
        unpickled(py, bytes)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> Pickled<'py> {
        pickled(py, self)
    }

    fn __len__(&self) -> usize {
        self.data.len()
    }

    fn equals(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|it| it.data.fields());
        match (ours, theirs) {
            ([ours], [theirs]) => ours.structures == theirs.structures,
            _ => ours == theirs,
        }
    }

    /// Each field's name, kind and number of nodes.
    fn fields(&self) -> Vec<(&str, String, usize)> {
        let fields = self.data.fields().iter();
        fields.map(|it| (&*it.name, it.structures.kind(), it.structures.labels().len())).collect()
    }

    /// The number of features, if these are plain vectors whose features are numbered.
    fn width(&self) -> Option<usize> {
        match self.data.fields() {
            [Field { structures: Structures::Sequences(it), .. }]
                if it.labels().names().is_none() && it.are_vectors() =>
            {
                Some(it.labels().width())
            }
            _ => None,
        }
    }

    /// Where each item's nodes end.
    fn ends<'py>(&self, py: Python<'py>, field: Option<&str>) -> Outcome<Positions<'py>> {
        let structures = self.structures(field)?;
        Ok(positions(py, (0..structures.len()).map(|item| structures.nodes(item).end)))
    }

    /// The caller has checked the range of `items`.
    fn select(&self, py: Python<'_>, items: numpy::PyReadonlyArray1<'_, isize>) -> Outcome<Self> {
        let items: Vec<_> = items.as_array().iter().map(|&item| item as usize).collect();
        Ok(self.holding(py.detach(|| self.data.select(&items))?))
    }

    fn field(&self, name: &str) -> Outcome<Self> {
        pick_field(&self.data, Some(name))?;
        if self.data.fields().len() == 1 {
            return Ok(self.clone());
        }
        let data = Dataset::clone(&self.data).retain_fields(|field| field.name == name)?;
        let origin = Origin { field: Some(name.to_owned()), ..self.origin.clone() };
        Ok(Self { data: Arc::new(data), origin })
    }

    /// Collections of one field each, side by side.
    #[staticmethod]
    fn zipped(fields: Vec<(String, Self)>) -> Outcome<Self> {
        let field = |(name, items): (String, Self)| {
            Ok(Field { name, structures: items.structures(None)?.clone() })
        };
        Ok(Dataset::new(fields.into_iter().map(field).collect::<Outcome<_>>()?)?.into())
    }

    /// At least one collection, end to end.
    #[staticmethod]
    fn joined(py: Python<'_>, parts: Vec<Self>) -> PyResult<Self> {
        run(py, move |_| {
            let field = |Field { name, structures }: &Field| {
                let others = parts[1..].iter().map(|part| part.structures(Some(name)));
                let structures = structures.join(&others.collect::<Outcome<Vec<_>>>()?)?;
                Ok(Field { name: name.clone(), structures })
            };
            let fields = parts[0].data.fields().iter().map(field).collect::<Outcome<_>>()?;
            Ok(parts[0].holding(Dataset::new(fields)?))
        })
    }

    /// These items of one field as Python values. The caller has checked their range.
    fn values<'py>(
        &self,
        py: Python<'py>,
        field: usize,
        start: usize,
        stop: usize,
    ) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let exporter = Exporter::new(py, &self.data.fields()[field].structures);
        (start..stop).map(|item| exporter.item(item)).collect()
    }

    /// A row per node, unless the features have names.
    fn matrix<'py>(&self, py: Python<'py>) -> Outcome<Option<Rows<'py>>> {
        let labels = self.structures(None)?.labels();
        Ok(labels.names().is_none().then(|| {
            let mut values = vec![0.0; labels.len() * labels.width()];
            for (node, row) in values.chunks_mut(labels.width()).enumerate() {
                labels.get(node).entries().for_each(|(at, value)| row[at as usize] = value);
            }
            rows(py, values, labels.width())
        }))
    }
}
