//! Datasets put end to end.

use xifold_structures::{
    Dataset, Field, ForestBuilder, Graphs, Labels, Sequences, SparseLabels, Structures, Visit,
};

use super::collect::AnyLabels;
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
        let all = parts.iter().filter_map(|part| part.field(name));
        Ok(Field { name: name.clone(), structures: join_structures(structures, all)? })
    };
    let fields = parts.iter().take(1).flat_map(Dataset::fields).map(joined);
    Ok(Dataset::new(fields.collect::<Parsed<_>>()?)?)
}

fn join_structures<'a>(
    first: &Structures,
    parts: impl Iterator<Item = &'a Structures>,
) -> Parsed<Structures> {
    let mut labels = match first.labels() {
        Labels::Symbols(_) => AnyLabels::Unknown,
        Labels::Dense(first) => AnyLabels::Dense(first.width(), Vec::new()),
        Labels::Sparse(first) => AnyLabels::Sparse(match first.names() {
            Some(names) => SparseLabels::named(names.clone()),
            None => SparseLabels::numbered(first.width()),
        }),
    };
    let (mut lengths, mut trees, mut graphs) = (Vec::new(), ForestBuilder::default(), Vec::new());
    for part in parts {
        let mut copy = |node| match part.labels() {
            Labels::Symbols(from) => labels.push_symbol(from.text(node)),
            Labels::Dense(from) => labels.push_dense(from.row(node)),
            Labels::Sparse(from) => {
                let (to, entries) = (labels.sparse()?, part.labels().get(node).entries());
                let pushed = match from.names() {
                    Some(names) => to.push_named(entries.map(|it| (names.text(it.0), it.1))),
                    None => to.push(entries),
                };
                Ok(pushed?)
            }
        };
        match part {
            Structures::Sequences(sequences) => {
                (0..part.labels().len()).try_for_each(copy)?;
                lengths.extend(sequences.ranges().map(|steps| steps.len()));
            }
            Structures::Graphs(some) => {
                (0..part.labels().len()).try_for_each(copy)?;
                graphs.push(some);
            }
            Structures::Trees(forest) => {
                for visit in (0..forest.len()).flat_map(|item| forest.walk(item)) {
                    match visit {
                        Visit::Enter(node) => copy(node).and_then(|()| Ok(trees.open()?))?,
                        Visit::Empty => trees.empty()?,
                        Visit::Leave(_) => trees.close()?,
                    }
                }
            }
        }
    }
    Ok(match first {
        Structures::Sequences(_) => Sequences::new(labels.finish()?, lengths)?.into(),
        Structures::Trees(_) => trees.finish(labels.finish()?)?.into(),
        Structures::Graphs(_) => Graphs::joined(&graphs, labels.finish()?)?.into(),
    })
}
