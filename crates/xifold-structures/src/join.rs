//! Lays collections end to end over one vocabulary.

use crate::{
    DenseLabels, Forest, Graphs, Labels, Sequences, SparseLabels, StructureError, Structures,
    SymbolLabels,
};

type Result<T> = std::result::Result<T, StructureError>;

impl Structures {
    /// These items and then those of all `others`, in linear time. Names that are new come last.
    ///
    /// ```
    /// use xifold_structures::{Sequences, Structures};
    ///
    /// let [first, second] = [["ab"], ["bc"]].map(|it| Structures::from(Sequences::from_strings(it).unwrap()));
    /// assert_eq!(first.join(&[&second])?.labels().width(), 3);
    /// # Ok::<(), xifold_structures::StructureError>(())
    /// ```
    pub fn join(&self, others: &[&Self]) -> Result<Self> {
        if let Some(other) = others.iter().find(|other| !are_alike(self, other)) {
            let describe = |structures: &Self| match structures.labels() {
                Labels::Dense(labels) => {
                    format!("{} of width {}", structures.kind(), labels.width())
                }
                _ => structures.kind(),
            };
            return Err(StructureError::Unlike {
                expected: describe(self),
                found: describe(other),
            });
        }
        let parts = [&[self], others].concat();
        let labels = join_labels(&parts.iter().map(|part| part.labels()).collect::<Vec<_>>())?;
        let (mut lengths, mut forests, mut graphs) = (Vec::new(), Vec::new(), Vec::new());
        for part in parts {
            match part {
                Self::Sequences(some) => lengths.extend(some.ranges().map(|steps| steps.len())),
                Self::Trees(some) => forests.push(some),
                Self::Graphs(some) => graphs.push(some),
            }
        }
        Ok(match self {
            Self::Sequences(_) => Sequences::new(labels, lengths)?.into(),
            Self::Trees(_) => Forest::joined(&forests, labels)?.into(),
            Self::Graphs(_) => Graphs::joined(&graphs, labels)?.into(),
        })
    }
}

fn are_alike(one: &Structures, other: &Structures) -> bool {
    let labels = match (one.labels(), other.labels()) {
        (Labels::Dense(ours), Labels::Dense(theirs)) => ours.width() == theirs.width(),
        (ours, theirs) => match (ours.names(), theirs.names()) {
            (Some(_), Some(_)) => ours.kind() == theirs.kind(),
            (ours, theirs) => ours.is_none() && theirs.is_none(),
        },
    };
    labels && std::mem::discriminant(one) == std::mem::discriminant(other)
}

fn join_labels(parts: &[&Labels]) -> Result<Labels> {
    let (first, count) = (parts[0], parts.iter().map(|part| part.len()).sum());
    let dense = parts.iter().map(|part| match part {
        Labels::Dense(it) if it.width() == first.width() => Some(it.values()),
        _ => None,
    });
    if let Some(values) = dense.collect::<Option<Vec<_>>>() {
        return Ok(DenseLabels::new(first.width(), values.concat())?.into());
    }
    let mut names = first.names().cloned();
    // The new number of each feature, where there are any to change.
    let mut moved: Vec<Option<Vec<u32>>> = vec![None];
    for part in &parts[1..] {
        let both = names.as_mut().zip(part.names());
        moved.push(both.map(|(all, own)| own.texts().map(|text| all.intern(text)).collect()));
    }
    let mut joined = match (names, first) {
        (Some(names), Labels::Symbols(_)) => {
            let mut symbols = Vec::with_capacity(count);
            for (part, moved) in parts.iter().filter_map(|part| part.as_symbols()).zip(moved) {
                match moved {
                    Some(to) => symbols.extend(part.symbols().iter().map(|&it| to[it as usize])),
                    None => symbols.extend_from_slice(part.symbols()),
                }
            }
            return Ok(SymbolLabels::new(names, symbols)?.into());
        }
        (Some(names), _) => SparseLabels::named(names),
        (None, _) => SparseLabels::numbered(parts.iter().map(|it| it.width()).fold(0, usize::max)),
    };
    for (part, moved) in parts.iter().zip(moved) {
        let renumber =
            |(at, value): (u32, f64)| (moved.as_ref().map_or(at, |to| to[at as usize]), value);
        (0..part.len()).try_for_each(|node| joined.push(part.get(node).entries().map(renumber)))?;
    }
    Ok(joined.into())
}
