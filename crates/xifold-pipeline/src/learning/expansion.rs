use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use xifold_core::{Bytes, Control, Stop};
use xifold_kernels::{Gram, KernelError};
use xifold_learn::{LearnError, Machines};
use xifold_structures::{Dataset, Field, Labels, SparseLabels, SymbolLabels, Vocabulary};

use super::large::{Columns, cheap_features};
use super::weights::Table;
use super::{Result, TrainError};
use crate::FittedKernel;

/// The most machines, those of ten classes, whose weight vectors are cheaper than kernel values.
const MOST_VECTORS: usize = 45;

/// Functions of the form Σ coefficient × k(support item, x) + bias, with all it takes to apply them.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Stored")]
pub struct Expansion {
    kernel: FittedKernel,
    support: Dataset,
    machines: Machines,
    /// The weight vectors of a feature map, made at the first prediction.
    #[serde(skip)]
    table: OnceLock<Option<Table>>,
}

impl PartialEq for Expansion {
    fn eq(&self, other: &Self) -> bool {
        (&self.kernel, &self.support, &self.machines)
            == (&other.kernel, &other.support, &other.machines)
    }
}

#[derive(Deserialize)]
struct Stored {
    kernel: FittedKernel,
    support: Dataset,
    machines: Machines,
}

impl TryFrom<Stored> for Expansion {
    type Error = &'static str;

    fn try_from(Stored { kernel, support, machines }: Stored) -> Result<Self, Self::Error> {
        let matching = machines.support().iter().copied().eq(0..support.len());
        matching
            .then_some(Self { kernel, support, machines, table: OnceLock::new() })
            .ok_or("the machines do not match the support items")
    }
}

impl Expansion {
    /// Keeps the items of `data` that `machines` use. `item` gives the one behind each of their rows.
    pub(super) fn new(
        kernel: FittedKernel,
        machines: Machines,
        data: &Dataset,
        item: impl Fn(usize) -> usize,
    ) -> Result<Self> {
        let items: Vec<_> = machines.support().iter().copied().map(item).collect();
        let support = with_own_vocabulary(&data.select(&items)?)?;
        Ok(Self { kernel, support, machines: machines.renumbered(), table: OnceLock::new() })
    }

    /// The kernel.
    pub fn kernel(&self) -> &FittedKernel {
        &self.kernel
    }

    /// The distinct training items that have a coefficient, with their ids and targets.
    pub fn support(&self) -> &Dataset {
        &self.support
    }

    /// The coefficients and biases. Their terms name positions in [`support`](Self::support).
    pub fn machines(&self) -> &Machines {
        &self.machines
    }

    /// Every machine's score, item after item. Takes a kernel value per item and support item or, for a
    /// feature map, just the item's features.
    pub fn scores(&self, data: &Dataset, control: &Control) -> Result<Vec<f64>> {
        if self.table.get().is_none() {
            let _ = self.table.set(self.weights(&control.silent())?);
        }
        if let Some(Some(table)) = self.table.get() {
            match table.scores(&self.kernel, &self.support, data, control) {
                // New items may have far more features than the support items.
                Err(
                    TrainError::Kernel(KernelError::NoFeatures)
                    | TrainError::Stopped(Stop::OverBudget { .. }),
                ) => {}
                scores => return scores,
            }
        }
        let (width, count) = (self.support.len(), data.len() * self.machines.machines().len());
        control.reserve("the scores", Bytes::of::<f64>(count as f64))?;
        let gram = Gram::between(&self.kernel, data, &self.support, control)?;
        if width == 0 {
            return Ok(self.machines.score(data.len(), &[]));
        }
        let mut scores = Vec::with_capacity(count);
        gram.for_each_block(control, |block| {
            scores.extend(self.machines.score(block.len() / width, block));
            Ok::<_, TrainError>(())
        })?;
        if scores.iter().all(|it| it.is_finite()) {
            Ok(scores)
        } else {
            Err(LearnError::Overflow.into())
        }
    }

    fn weights(&self, control: &Control) -> Result<Option<Table>> {
        let (all, count) = (Vec::from_iter(0..self.support.len()), self.machines.machines().len());
        if count > MOST_VECTORS || all.is_empty() {
            return Ok(None);
        }
        let Some(per_node) = cheap_features(&self.kernel, &self.support, &all, control)? else {
            return Ok(None);
        };
        let found = Columns::rows(&self.kernel, (&self.support, &all), per_node, control)?;
        let fits = |it: &(_, Columns)| {
            Bytes::of::<[f64; 4]>((it.1.keys.len() * count) as f64) <= control.memory()
        };
        Ok(found
            .filter(fits)
            .map(|(rows, columns)| Table::new((&rows, &columns), &self.machines).0))
    }
}

/// A selection shares the vocabulary of all the data, which a saved model should not hold.
pub(super) fn with_own_vocabulary(data: &Dataset) -> Result<Dataset> {
    let field = |Field { name, structures }: &Field| {
        let (labels, nodes) = (structures.labels(), 0..structures.labels().len());
        let labels = match (labels, labels.names()) {
            (Labels::Symbols(it), _) => {
                nodes.map(|node| it.text(node)).collect::<SymbolLabels>().into()
            }
            (_, Some(names)) => {
                let mut used = Vocabulary::default();
                let mut renamed = |node| -> Vec<_> {
                    labels
                        .get(node)
                        .entries()
                        .map(|(at, value)| (used.intern(names.text(at)), value))
                        .collect()
                };
                let rows: Vec<_> = nodes.map(&mut renamed).collect();
                let mut own = SparseLabels::named(used);
                rows.into_iter().try_for_each(|row| own.push(row))?;
                own.into()
            }
            _ => labels.clone(),
        };
        Ok(Field { name: name.clone(), structures: structures.with_labels(labels)? })
    };
    let fields = data.fields().iter().map(field).collect::<Result<_>>()?;
    let own =
        Dataset::new(fields)?.with_ids((0..data.len()).map(|it| data.id(it).into()).collect())?;
    Ok(own.with_targets(data.targets().map_or_else(|| vec![None; data.len()], <[_]>::to_vec))?)
}
