//! Datasets put end to end.

use xifold_structures::{Dataset, Field, Structures};

use super::fault::{Fault, Parsed, list};

/// Fails unless the items of `other` can follow those of `first`.
pub(super) fn expect_alike(first: &Dataset, other: &Dataset) -> Parsed<()> {
    let names = |dataset: &Dataset| list(dataset.fields().iter().map(|field| &*field.name));
    let differ =
        |found, expected| Fault::new(format!("it holds {found}, but earlier files {expected}"));
    let other_fields = || differ(format!("the fields {}", names(other)), names(first));
    if first.fields().len() != other.fields().len() {
        return Err(other_fields());
    }
    for field in first.fields() {
        let found = describe(other.field(&field.name).ok_or_else(other_fields)?);
        if found != describe(&field.structures) {
            return Err(differ(found, describe(&field.structures)));
        }
    }
    Ok(())
}

fn describe(structures: &Structures) -> String {
    let shape = match structures {
        Structures::Sequences(_) => "sequences",
        Structures::Trees(_) => "trees",
        Structures::Graphs(_) => "graphs",
    };
    let labels = structures.labels();
    match labels.names() {
        Some(_) => format!("{shape} of {}", labels.kind()),
        None => format!("{shape} of {} of width {}", labels.kind(), labels.width()),
    }
}

/// The items of all `parts`, which are alike, without their ids and targets.
pub(super) fn join(parts: &[Dataset]) -> Parsed<Dataset> {
    let joined = |Field { name, structures }: &Field| {
        let others: Vec<_> = parts[1..].iter().filter_map(|part| part.field(name)).collect();
        Ok(Field { name: name.clone(), structures: structures.join(&others)? })
    };
    let fields = parts.iter().take(1).flat_map(Dataset::fields).map(joined);
    Ok(Dataset::new(fields.collect::<Parsed<_>>()?)?)
}
