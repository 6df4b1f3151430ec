//! Collections that grow an item at a time.

use xifold_structures::{
    Dataset, DenseLabels, Forest, ForestBuilder, Labels, SparseLabels, StructureError, SymbolLabels,
};

use super::fault::{Fault, Parsed};

/// Trees of symbols, built in the order that brackets are written.
#[derive(Default)]
pub(super) struct Trees {
    pub(super) shape: ForestBuilder,
    pub(super) labels: SymbolLabels,
}

impl Trees {
    #[inline]
    pub(super) fn open(&mut self, label: &str) -> Result<(), StructureError> {
        self.labels.push(label);
        self.shape.open()
    }

    #[inline]
    pub(super) fn leaf(&mut self, label: &str) -> Result<(), StructureError> {
        self.open(label)?;
        self.shape.close()
    }

    pub(super) fn finish(self) -> Result<Forest, StructureError> {
        self.shape.finish(self.labels)
    }
}

/// Labels whose kind the first of them settles.
#[derive(Clone, Default)]
pub(super) enum AnyLabels {
    #[default]
    Unknown,
    Symbols(SymbolLabels),
    Dense(usize, Vec<f64>),
    Sparse(SparseLabels),
}

impl AnyLabels {
    pub(super) fn push_symbol(&mut self, text: &str) -> Parsed<()> {
        match self {
            Self::Unknown => *self = Self::Symbols([text].into_iter().collect()),
            Self::Symbols(labels) => labels.push(text),
            _ => return Err(mixed("a symbol")),
        }
        Ok(())
    }

    pub(super) fn push_dense(&mut self, row: &[f64]) -> Parsed<()> {
        match self {
            _ if row.is_empty() => return Err(Fault::new("a vector needs at least one value")),
            Self::Unknown => *self = Self::Dense(row.len(), row.to_vec()),
            Self::Dense(width, values) if *width == row.len() => values.extend_from_slice(row),
            Self::Dense(width, _) => {
                let found = row.len();
                return Err(Fault::new(format!("a vector has {found} values, others {width}")));
            }
            _ => return Err(mixed("a dense vector")),
        }
        Ok(())
    }

    /// The labels as sparse vectors, which are named unless they were made numbered.
    pub(super) fn sparse(&mut self) -> Parsed<&mut SparseLabels> {
        if let Self::Unknown = self {
            *self = Self::Sparse(SparseLabels::named(Default::default()));
        }
        if let Self::Sparse(labels) = self { Ok(labels) } else { Err(mixed("a sparse vector")) }
    }

    pub(super) fn finish(self) -> Parsed<Labels> {
        Ok(match self {
            Self::Unknown => SymbolLabels::default().into(),
            Self::Symbols(labels) => labels.into(),
            Self::Dense(width, values) => DenseLabels::new(width, values)?.into(),
            Self::Sparse(labels) => labels.into(),
        })
    }
}

fn mixed(found: &str) -> Fault {
    Fault::new(format!("here is {found}, but earlier labels are of another kind"))
}

/// Gives items their ids and targets. An item without an id gets its position.
pub(super) fn annotate(
    dataset: Dataset,
    ids: Vec<Option<String>>,
    targets: Vec<Option<String>>,
) -> Parsed<Dataset> {
    let dataset = if targets.is_empty() { dataset } else { dataset.with_targets(targets)? };
    if ids.iter().all(Option::is_none) {
        return Ok(dataset);
    }
    let ids = ids.into_iter().zip(1usize..).map(|(id, at)| id.unwrap_or_else(|| at.to_string()));
    Ok(dataset.with_ids(ids.collect())?)
}

/// The children of each node of a tree that is given by parents, in the order of their numbers.
pub(super) struct Children {
    pub(super) root: usize,
    bounds: Vec<usize>,
    nodes: Vec<usize>,
}

impl Children {
    /// Fails unless `parents` has one root and no cycle.
    pub(super) fn new(parents: &[Option<usize>]) -> Parsed<Self> {
        let count = parents.len();
        if parents.iter().flatten().any(|&parent| parent >= count) {
            return Err(Fault::new(format!("a parent is not one of the {count} nodes")));
        }
        let roots = parents.iter().filter(|parent| parent.is_none()).count();
        let (1, Some(root)) = (roots, parents.iter().position(Option::is_none)) else {
            return Err(Fault::new(format!("a tree needs one root, but this has {roots}")));
        };
        let mut nodes: Vec<_> = (0..count).filter(|&node| node != root).collect();
        nodes.sort_by_key(|&node| parents[node]);
        let mut bounds = vec![0; count + 1];
        parents.iter().flatten().for_each(|&parent| bounds[parent + 1] += 1);
        (0..count).for_each(|node| bounds[node + 1] += bounds[node]);
        let children = Self { root, bounds, nodes };

        let (mut reached, mut waiting) = (0, vec![root]);
        while let Some(node) = waiting.pop() {
            reached += 1;
            waiting.extend(children.of(node));
        }
        if reached < count { Err(Fault::new("the parents form a cycle")) } else { Ok(children) }
    }

    pub(super) fn of(&self, node: usize) -> &[usize] {
        &self.nodes[self.bounds[node]..self.bounds[node + 1]]
    }
}
