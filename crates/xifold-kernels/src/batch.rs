use std::sync::Arc;

use rustc_hash::FxHashMap;
use xifold_core::{Bytes, Control};
use xifold_structures::{Dataset, Structures};

use crate::{KernelError, Result};

/// Items that a kernel can compare: a [`Dataset`], or bare [`Structures`].
pub trait Collection {
    /// The name and structures of each field. There is at least one.
    fn named_fields(&self) -> Vec<(&str, &Structures)>;
}

impl Collection for Structures {
    fn named_fields(&self) -> Vec<(&str, &Structures)> {
        vec![(Dataset::DEFAULT_FIELD, self)]
    }
}

impl Collection for Dataset {
    fn named_fields(&self) -> Vec<(&str, &Structures)> {
        self.fields().iter().map(|field| (field.name.as_str(), &field.structures)).collect()
    }
}

impl Collection for Batch {
    fn named_fields(&self) -> Vec<(&str, &Structures)> {
        self.fields.iter().map(|field| (field.0.as_str(), &*field.1)).collect()
    }
}

/// The items of one computation, over one vocabulary, with the columns first.
///
/// In a batch made by [`Gram`](crate::Gram), no two items are equal and the columns ascend in size.
#[derive(Debug, Clone)]
pub struct Batch {
    fields: Vec<(String, Arc<Structures>)>,
    columns: usize,
    control: Control,
    explained: bool,
}

impl Batch {
    /// All of `items`, as they are, each of them a column.
    pub fn new(items: &dyn Collection, control: &Control) -> Self {
        let owned = |(name, field): (&str, &Structures)| (name.to_owned(), Arc::new(field.clone()));
        let fields: Vec<_> = items.named_fields().into_iter().map(owned).collect();
        Self { columns: fields[0].1.len(), fields, control: control.clone(), explained: false }
    }

    /// The `chosen` ones of `items`, in that order, each of them a column.
    pub fn part(items: &dyn Collection, chosen: &[usize], control: &Control) -> Result<Self> {
        let select = |(name, field): (&str, &Structures)| {
            Ok((name.to_owned(), Arc::new(field.select(chosen)?)))
        };
        let fields = items.named_fields().into_iter().map(select).collect::<Result<_>>()?;
        Ok(Self { fields, columns: chosen.len(), control: control.clone(), explained: false })
    }

    /// The same batch, for which feature maps also record where in each row their features occur.
    #[must_use]
    pub fn explained(self) -> Self {
        Self { explained: true, ..self }
    }

    pub(crate) fn is_explained(&self) -> bool {
        self.explained
    }

    /// `columns` and then `rows`, in the fields that they share. Lone fields match under any name.
    pub fn joined(
        columns: &dyn Collection,
        rows: &dyn Collection,
        control: &Control,
    ) -> Result<Self> {
        let (ours, theirs) = (columns.named_fields(), rows.named_fields());
        let lone = ours.len() == 1 && theirs.len() == 1;
        let mut fields = Vec::new();
        for &(name, field) in &ours {
            if let Some((_, other)) = theirs.iter().find(|other| lone || other.0 == name) {
                fields.push((name.to_owned(), Arc::new(field.join(&[other])?)));
            }
        }
        if fields.is_empty() {
            let fields = theirs.iter().map(|field| field.0.to_owned()).collect();
            return Err(KernelError::NoSuchField { name: ours[0].0.to_owned(), fields });
        }
        Ok(Self { fields, columns: ours[0].1.len(), control: control.clone(), explained: false })
    }

    /// Other structures under the same control, for a kernel that calls a kernel on parts.
    #[must_use]
    pub fn derive(&self, structures: impl Into<Structures>, columns: usize) -> Self {
        let fields = vec![(Dataset::DEFAULT_FIELD.to_owned(), Arc::new(structures.into()))];
        Self { fields, columns, control: self.control.silent(), explained: self.explained }
    }

    /// The number of items.
    pub fn items(&self) -> usize {
        self.fields[0].1.len()
    }

    /// How many of the first items are columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// Progress, cancellation and the memory budget.
    pub fn control(&self) -> &Control {
        &self.control
    }

    /// The items. Fails if they have several fields.
    pub fn structures(&self) -> Result<&Arc<Structures>> {
        match &self.fields[..] {
            [(_, structures)] => Ok(structures),
            _ => Err(KernelError::SeveralFields(self.names())),
        }
    }

    /// The same items with only the field `name`.
    pub fn field(&self, name: &str) -> Result<Self> {
        match self.fields.iter().find(|field| field.0 == name) {
            Some(field) => Ok(Self { fields: vec![field.clone()], ..self.clone() }),
            None => Err(KernelError::NoSuchField { name: name.to_owned(), fields: self.names() }),
        }
    }

    /// The most nodes in a field of an item.
    pub(crate) fn largest(&self) -> usize {
        let sizes =
            self.fields.iter().flat_map(|(_, it)| (0..it.len()).map(|item| it.nodes(item).len()));
        sizes.max().unwrap_or(0)
    }

    /// Fails unless there is room to list `each` features for every node of the largest item, and the
    /// places where they occur if that is wanted, beside the copies of that item.
    pub(crate) fn reserve_row(&self, each: f64) -> Result<()> {
        let (nodes, entry) = (self.largest(), if self.is_explained() { 112.0 } else { 16.0 });
        let needed = Bytes((nodes as f64 * (16.0 + each * entry)) as u64);
        Ok(self
            .control
            .reserve(&format!("listing the features of an item of {nodes} nodes"), needed)?)
    }

    fn names(&self) -> Vec<String> {
        self.fields.iter().map(|field| field.0.clone()).collect()
    }

    pub(crate) fn with_memory(self, budget: Bytes) -> Self {
        Self { control: self.control.with_memory(budget), ..self }
    }

    /// The bytes that an index may spend on speed alone: a quarter of the matrix, within the budget.
    pub(crate) fn room(&self) -> f64 {
        let matrix = 8.0 * self.items() as f64 * self.columns as f64;
        (matrix / 4.0).max(34e6).min(self.control.memory().0 as f64 / 4.0)
    }

    /// The distinct items, and where each item went. Sorting by size lets kernels that compare one
    /// row with many columns at once pad little.
    pub fn distinct(&self) -> Result<(Self, Vec<usize>)> {
        let mut first = self.fields[0].1.first_equal();
        for (_, field) in &self.fields[1..] {
            let mut seen = FxHashMap::default();
            for (item, other) in field.first_equal().into_iter().enumerate() {
                first[item] = *seen.entry((first[item], other)).or_insert(item);
            }
        }
        let size = |item| self.fields.iter().map(|field| field.1.nodes(item).len()).sum::<usize>();
        let mut kept: Vec<_> = (0..first.len()).filter(|&item| first[item] == item).collect();
        let columns = kept.partition_point(|&item| item < self.columns);
        kept[..columns].sort_by_cached_key(|&item| size(item));
        let mut places = vec![0; first.len()];
        kept.iter().enumerate().for_each(|(place, &item)| places[item] = place);
        let batch = Self { columns, ..Self::part(self, &kept, &self.control)? };
        Ok((batch, first.into_iter().map(|item| places[item]).collect()))
    }
}
