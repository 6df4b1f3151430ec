//! Lays two collections end to end over one vocabulary.

use xifold_structures::{
    DenseLabels, ForestBuilder, Graphs, Labels, Sequences, SparseLabels, Structures, SymbolLabels,
    Visit,
};

use crate::{KernelError, Result};

pub(crate) fn join(columns: &Structures, rows: &Structures) -> Result<Structures> {
    let describe = |structures: &Structures| match structures.labels() {
        Labels::Dense(labels) => format!("{} of width {}", structures.kind(), labels.width()),
        _ => structures.kind(),
    };
    let unlike = || KernelError::Incomparable { rows: describe(rows), columns: describe(columns) };
    let labels = join_labels(columns.labels(), rows.labels())?.ok_or_else(unlike)?;
    match (columns, rows) {
        (Structures::Sequences(first), Structures::Sequences(second)) => {
            let lengths = first.ranges().chain(second.ranges()).map(|steps| steps.len());
            Ok(Sequences::new(labels, lengths)?.into())
        }
        (Structures::Trees(first), Structures::Trees(second)) => {
            let (mut builder, mut opened) = (ForestBuilder::default(), Vec::new());
            for (forest, offset) in [(first, 0), (second, first.labels().len())] {
                for visit in (0..forest.len()).flat_map(|item| forest.walk(item)) {
                    match visit {
                        Visit::Enter(node) => {
                            opened.push(offset + node);
                            builder.open()?;
                        }
                        Visit::Empty => builder.empty()?,
                        Visit::Leave(_) => builder.close()?,
                    }
                }
            }
            Ok(builder.finish(labels.select(opened)?)?.into())
        }
        (Structures::Graphs(first), Structures::Graphs(second)) => {
            Ok(Graphs::joined(&[first, second], labels)?.into())
        }
        _ => Err(unlike()),
    }
}

fn join_labels(first: &Labels, second: &Labels) -> Result<Option<Labels>> {
    let (mut joined, moved) = match (first.names(), second.names()) {
        (Some(ours), Some(theirs)) => {
            let mut names = ours.clone();
            let moved: Vec<_> = theirs.texts().map(|text| names.intern(text)).collect();
            if let (Labels::Symbols(first), Labels::Symbols(second)) = (first, second) {
                let added = second.symbols().iter().map(|&symbol| moved[symbol as usize]);
                let symbols = first.symbols().iter().copied().chain(added).collect();
                return Ok(Some(SymbolLabels::new(names, symbols)?.into()));
            }
            if first.kind() != second.kind() {
                return Ok(None);
            }
            (SparseLabels::named(names), Some(moved))
        }
        (None, None) => {
            if let (Labels::Dense(first), Labels::Dense(second)) = (first, second) {
                if first.width() != second.width() {
                    return Ok(None);
                }
                let values = [first.values(), second.values()].concat();
                return Ok(Some(DenseLabels::new(first.width(), values)?.into()));
            }
            (SparseLabels::numbered(first.width().max(second.width())), None)
        }
        _ => return Ok(None),
    };
    (0..first.len()).try_for_each(|node| joined.push(first.get(node).entries()))?;
    let renumber =
        |(at, value): (u32, f64)| (moved.as_ref().map_or(at, |to| to[at as usize]), value);
    (0..second.len()).try_for_each(|node| joined.push(second.get(node).entries().map(renumber)))?;
    Ok(Some(joined.into()))
}
