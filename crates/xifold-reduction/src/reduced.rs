use faer::MatRef;
use serde::{Deserialize, Serialize};
use xifold_autoencoder::{Autoencoder, Pool, States};
use xifold_core::{Bytes, Control};
use xifold_kernels::{Gram, Kernel, KernelError, Linear};
use xifold_learn::Machines;
use xifold_structures::{DenseLabels, Sequences, Structures};
use xifold_svd::algebra::multiply;

use crate::Result;

/// State values held at a time while scoring.
const BATCH_VALUES: usize = 1 << 24;

/// A dynamical system, and the step from a root's state to each machine's score.
///
/// `K` is the kernel of [`RouteMachines::reduce_under`](crate::RouteMachines::reduce_under); the other
/// constructions have none. See the crate's page for an example.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored<K>")]
pub struct Reduced<K = Linear> {
    pub(crate) system: Autoencoder,
    pub(crate) readout: Readout<K>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Readout<K> {
    /// A row per machine: its weights, and then its bias.
    Linear { weights: DenseLabels, normalized: bool },
    /// A row per support item: its state, and then its remainder, which is zero.
    Kernel { kernel: K, support: DenseLabels, machines: Machines },
}

#[derive(Deserialize)]
struct Stored<K> {
    system: Autoencoder,
    readout: Readout<K>,
}

impl<K> TryFrom<Stored<K>> for Reduced<K> {
    type Error = &'static str;

    fn try_from(Stored { system, readout }: Stored<K>) -> std::result::Result<Self, Self::Error> {
        let width = system.dimension() + 1;
        let fits = match &readout {
            Readout::Linear { weights, .. } => weights.width() == width,
            Readout::Kernel { support, machines, .. } => {
                let count = support.values().len() / width;
                support.width() == width && count > 0 && count == machines.support().len()
            }
        };
        let reduced = Self { system, readout };
        (fits && reduced.machines() > 0)
            .then_some(reduced)
            .ok_or("the readout does not fit the system")
    }
}

impl<K> Reduced<K> {
    /// The system, with its matrices A and B.
    pub fn system(&self) -> &Autoencoder {
        &self.system
    }

    /// The number of states.
    pub fn dimension(&self) -> usize {
        self.system.dimension()
    }

    /// The number of scores per item.
    pub fn machines(&self) -> usize {
        match &self.readout {
            Readout::Linear { weights, .. } => weights.values().len() / weights.width(),
            Readout::Kernel { machines, .. } => machines.machines().len(),
        }
    }
}

impl<K: Kernel> Reduced<K> {
    /// Every machine's score, item after item. Costs an encoding of each item.
    pub fn scores(&self, data: &Structures, control: &Control) -> Result<Vec<f64>> {
        control
            .reserve("the scores", Bytes::of::<f64>(data.len() as f64 * self.machines() as f64))?;
        let mut scores = Vec::with_capacity(data.len() * self.machines());
        let items: Vec<usize> = (0..data.len()).collect();
        for items in items.chunks(BATCH_VALUES.div_ceil(self.dimension())) {
            let batch = data.select(items)?;
            self.add_scores(
                &batch,
                &self.system.encode(&batch, Pool::Root, control)?,
                &mut scores,
                control,
            )?;
        }
        if !scores.iter().all(|score| score.is_finite()) {
            return Err(KernelError::NotFinite.into());
        }
        Ok(scores)
    }

    fn add_scores(
        &self,
        data: &Structures,
        states: &States,
        scores: &mut Vec<f64>,
        control: &Control,
    ) -> Result<()> {
        match &self.readout {
            Readout::Linear { weights, normalized } => {
                let all = MatRef::from_row_major_slice(
                    weights.values(),
                    self.machines(),
                    weights.width(),
                );
                let (weights, biases) = all.split_at_col(self.dimension());
                let products = multiply(weights, states.as_matrix().transpose());
                let norms = if *normalized { root_norms(data) } else { vec![1.0; data.len()] };
                for (products, norm) in products.col_iter().zip(norms) {
                    let score = |(product, bias): (&f64, &f64)| {
                        bias + if norm > 0.0 { product / norm } else { 0.0 }
                    };
                    scores.extend(products.iter().zip(biases.col(0).iter()).map(score));
                }
            }
            Readout::Kernel { kernel, support, machines } => {
                let norms = root_norms(data);
                let outside = |item: usize, inside: f64| {
                    ((norms[item] - inside) * (norms[item] + inside)).max(0.0).sqrt()
                };
                let vectors =
                    |rows: DenseLabels| Sequences::from_vectors(rows).map(Structures::from);
                let (rows, columns) =
                    (vectors(with_remainders(states, outside)?)?, vectors(support.clone())?);
                Gram::between(kernel, &rows, &columns, control)?.for_each_block(
                    control,
                    |block| {
                        scores.extend(machines.score(block.len() / columns.len(), block));
                        Ok::<_, KernelError>(())
                    },
                )?;
            }
        }
        Ok(())
    }
}

/// ‖ξ‖ of each root: every label stands in its row once, known to the system or not.
pub(crate) fn root_norms(data: &Structures) -> Vec<f64> {
    let values = |item| data.nodes(item).flat_map(|node| data.labels().get(node).entries());
    (0..data.len())
        .map(|item| values(item).map(|entry| entry.1 * entry.1).sum::<f64>().sqrt())
        .collect()
}

/// Each state with one more value, from its item and its norm: the length of the part of ξ outside the
/// system's span. That restores ‖ξ‖, and changes no dot product with a support item.
pub(crate) fn with_remainders(
    states: &States,
    remainder: impl Fn(usize, f64) -> f64,
) -> Result<DenseLabels> {
    let rows = states.as_matrix().row_iter().enumerate();
    let values = rows
        .flat_map(|(item, state)| state.iter().copied().chain([remainder(item, state.norm_l2())]));
    Ok(DenseLabels::new(states.dimension() + 1, values.collect())?)
}
