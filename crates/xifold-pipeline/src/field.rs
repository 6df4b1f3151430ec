use xifold_structures::{Dataset, Field};

/// Why no one field could be chosen.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum FieldError {
    /// There are several, and none was named.
    #[error("the data has several fields ({}); choose one with --field", .0.join(", "))]
    Several(Vec<String>),
    /// None has that name.
    #[error("the data has no field {name:?}; it has {}", available.join(", "))]
    Unknown {
        /// The name given.
        name: String,
        /// The names that the data has.
        available: Vec<String>,
    },
}

/// The field called `name` or, without a name, the only one.
///
/// ```
/// use xifold_pipeline::pick_field;
/// use xifold_structures::{Dataset, Sequences};
///
/// let dataset = Dataset::single(Sequences::from_strings(["ACGT"])?);
/// assert!(pick_field(&dataset, None).is_ok() && pick_field(&dataset, Some("tree")).is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn pick_field<'a>(dataset: &'a Dataset, name: Option<&str>) -> Result<&'a Field, FieldError> {
    let names = || dataset.fields().iter().map(|field| field.name.clone()).collect();
    match (dataset.fields(), name) {
        ([only], None) => Ok(only),
        (_, None) => Err(FieldError::Several(names())),
        (fields, Some(name)) => {
            let unknown = || FieldError::Unknown { name: name.to_owned(), available: names() };
            fields.iter().find(|field| field.name == name).ok_or_else(unknown)
        }
    }
}
