use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::error::expect_count;
use crate::{StructureError, Structures};

/// One view of every item in a [`Dataset`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Field {
    /// The name, unique in its dataset.
    pub name: String,
    /// A structure per item.
    pub structures: Structures,
}

/// Items with one or more named fields, an id each, and perhaps targets.
///
/// A target is kept as text, whether it names a class or a number, and may be missing.
///
/// ```
/// use xifold_structures::{Dataset, Sequences};
///
/// let reads = Dataset::single(Sequences::from_strings(["ACGT", "TTGA"])?)
///     .with_targets(vec![Some("bound".into()), None])?;
/// assert_eq!(reads.id(1), "2");
/// # Ok::<(), xifold_structures::StructureError>(())
/// ```
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Stored")]
pub struct Dataset {
    fields: Vec<Field>,
    ids: Option<Vec<String>>,
    targets: Option<Vec<Option<String>>>,
}

#[derive(Deserialize)]
struct Stored {
    fields: Vec<Field>,
    ids: Option<Vec<String>>,
    targets: Option<Vec<Option<String>>>,
}

impl TryFrom<Stored> for Dataset {
    type Error = StructureError;

    fn try_from(stored: Stored) -> Result<Self, StructureError> {
        let mut dataset = Self::new(stored.fields)?;
        if let Some(ids) = stored.ids {
            dataset = dataset.with_ids(ids)?;
        }
        match stored.targets {
            Some(targets) => dataset.with_targets(targets),
            None => Ok(dataset),
        }
    }
}

impl Dataset {
    /// The name of the field in a dataset made by [`Dataset::single`].
    pub const DEFAULT_FIELD: &str = "data";

    /// A dataset of at least one field, all with the same number of items.
    pub fn new(fields: Vec<Field>) -> Result<Self, StructureError> {
        let first = fields.first().ok_or(StructureError::Malformed("a dataset needs a field"))?;
        let mut names = rustc_hash::FxHashSet::default();
        for field in &fields {
            expect_count("items in every field", first.structures.len(), field.structures.len())?;
            if !names.insert(&field.name) {
                return Err(StructureError::Repeated { what: "field", name: field.name.clone() });
            }
        }
        Ok(Self { fields, ids: None, targets: None })
    }

    /// A dataset of one field.
    pub fn single(structures: impl Into<Structures>) -> Self {
        let field = Field { name: Self::DEFAULT_FIELD.to_owned(), structures: structures.into() };
        Self { fields: vec![field], ids: None, targets: None }
    }

    /// Gives every item an id. Ids need not be unique.
    pub fn with_ids(self, ids: Vec<String>) -> Result<Self, StructureError> {
        expect_count("ids", self.len(), ids.len())?;
        Ok(Self { ids: Some(ids), ..self })
    }

    /// Gives every item a target or none. If all are missing, the dataset has no targets.
    pub fn with_targets(self, targets: Vec<Option<String>>) -> Result<Self, StructureError> {
        expect_count("targets", self.len(), targets.len())?;
        Ok(Self { targets: targets.iter().any(Option::is_some).then_some(targets), ..self })
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.fields[0].structures.len()
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The fields; there is at least one.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The number of nodes or steps of `item`, in all fields together.
    pub fn nodes(&self, item: usize) -> usize {
        self.fields.iter().map(|field| field.structures.nodes(item).len()).sum()
    }

    /// The fields, without a copy.
    pub fn into_fields(self) -> Vec<Field> {
        self.fields
    }

    /// The structures of the field called `name`.
    pub fn field(&self, name: &str) -> Option<&Structures> {
        self.fields.iter().find(|field| field.name == name).map(|field| &field.structures)
    }

    /// The same items with only the fields that pass `keep`. Fails if none does.
    pub fn retain_fields(self, keep: impl FnMut(&Field) -> bool) -> Result<Self, StructureError> {
        let fields = Self::new(self.fields.into_iter().filter(keep).collect())?.fields;
        Ok(Self { fields, ..self })
    }

    /// The id of `item`: its own, or else its position from 1.
    pub fn id(&self, item: usize) -> Cow<'_, str> {
        match &self.ids {
            Some(ids) => Cow::Borrowed(&ids[item]),
            None => Cow::Owned((item + 1).to_string()),
        }
    }

    /// Every item's target, if any item has one.
    pub fn targets(&self) -> Option<&[Option<String>]> {
        self.targets.as_deref()
    }

    /// A copy of `items`, in that order, which keep their ids. Panics if one is out of range.
    pub fn select(&self, items: &[usize]) -> Result<Self, StructureError> {
        let fields = self.fields.iter().map(|field| {
            Ok(Field { name: field.name.clone(), structures: field.structures.select(items)? })
        });
        let targets_of = |all: &[Option<String>]| items.iter().map(|&at| all[at].clone()).collect();
        Self::try_from(Stored {
            fields: fields.collect::<Result<_, StructureError>>()?,
            ids: Some(items.iter().map(|&item| self.id(item).into_owned()).collect()),
            targets: self.targets().map(targets_of),
        })
    }
}

/// An id that is the item's position equals no id.
impl PartialEq for Dataset {
    fn eq(&self, other: &Self) -> bool {
        self.fields == other.fields
            && self.targets == other.targets
            && (0..self.len()).all(|item| self.id(item) == other.id(item))
    }
}
