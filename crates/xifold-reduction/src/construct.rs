use faer::{Mat, MatRef};

use xifold_autoencoder::{Autoencoder, AutoencoderError, Dimension, Pool, Settings};
use xifold_core::Control;
use xifold_learn::{Machine, Machines};
use xifold_structures::{DenseLabels, Sequences, Structures};
use xifold_svd::algebra::multiply;

use crate::reduced::{Readout, Reduced, root_norms, with_remainders};
use crate::weights::weight_structures;
use crate::{ReductionError, Result};

/// Machines over shared support items, such as the pairs of a multi-class SVM.
#[derive(Debug, Clone, Copy)]
pub struct RouteMachines<'a> {
    /// The items that the machines were trained on, or at least their support.
    pub support: &'a Structures,
    /// The machines.
    pub machines: &'a Machines,
}

impl RouteMachines<'_> {
    /// The system of the support items, for k(x, y) = ξ_x · ξ_y or, if `normalized`, its cosine.
    ///
    /// Its dimension is the rank of their Ξ, and it costs an exact autoencoder fit.
    pub fn reduce<K>(&self, normalized: bool, control: &Control) -> Result<Reduced<K>> {
        let support = self.support_items()?;
        let machines = self.over_raw_rows(&support, normalized);
        let system = exact_fit(&support, control)?;
        let states = system.encode(&support, Pool::Root, control)?;
        let mut coefficients = Mat::zeros(machines.len(), support.len());
        for (row, machine) in machines.iter().enumerate() {
            machine
                .terms
                .iter()
                .for_each(|&(item, value)| coefficients[(row, item as usize)] += value);
        }
        let weights = multiply(coefficients.as_ref(), states.as_matrix());
        self.linear(system, weights.as_ref(), normalized)
    }

    /// The smallest system with the same scores, for the same kernels as [`Self::reduce`].
    ///
    /// A weight vector has an entry per (route, feature), so it is itself a structure with vector
    /// labels, and its subtrees are its images under the transposed push maps. The exact autoencoder
    /// of those structures therefore spans just what any equivalent system must.
    pub fn minimal<K>(&self, normalized: bool, control: &Control) -> Result<Reduced<K>> {
        let support = self.support_items()?;
        let weights =
            weight_structures(&support, &self.over_raw_rows(&support, normalized), control)?;
        let mut system = exact_fit(&weights, control)?;
        let states = system.encode(&weights, Pool::Root, control)?;
        if self.support.labels().as_symbols().is_some() {
            system = system.taking_symbols();
        }
        self.linear(system, states.as_matrix(), normalized)
    }

    /// The system of the support items, for a kernel that depends only on ξ_x · ξ_y, ‖ξ_x‖ and ‖ξ_y‖.
    ///
    /// `kernel` is the same function of plain vectors: a Gaussian of the linear kernel stands for a
    /// Gaussian of `routes`. The result holds the support items' states in place of the items.
    pub fn reduce_under<K>(&self, kernel: K, control: &Control) -> Result<Reduced<K>> {
        let support = self.support_items()?;
        let system = exact_fit(&support, control)?;
        let states = system.encode(&support, Pool::Root, control)?;
        let (support, machines) =
            (with_remainders(&states, |_, _| 0.0)?, self.machines.clone().renumbered());
        Ok(Reduced { system, readout: Readout::Kernel { kernel, support, machines } })
    }

    /// The items that the machines' terms count through.
    fn support_items(&self) -> Result<Structures> {
        if self.machines.support().iter().any(|&item| item >= self.support.len()) {
            return Err(ReductionError::MissingSupport);
        }
        Ok(self.support.select(self.machines.support())?)
    }

    /// For the cosine, each coefficient takes its item's norm.
    fn over_raw_rows(&self, support: &Structures, normalized: bool) -> Vec<Machine> {
        let mut machines = self.machines.machines().to_vec();
        if normalized {
            let norms = root_norms(support);
            for (item, value) in machines.iter_mut().flat_map(|machine| &mut machine.terms) {
                let norm = norms[*item as usize];
                *value = if norm > 0.0 { *value / norm } else { 0.0 };
            }
        }
        machines
    }

    fn linear<K>(
        &self,
        system: Autoencoder,
        weights: MatRef<'_, f64>,
        normalized: bool,
    ) -> Result<Reduced<K>> {
        let rows = weights.row_iter().zip(self.machines.machines());
        let values = rows.flat_map(|(row, machine)| row.iter().copied().chain([machine.bias]));
        let weights = DenseLabels::new(system.dimension() + 1, values.collect())?;
        Ok(Reduced { system, readout: Readout::Linear { weights, normalized } })
    }
}

fn exact_fit(data: &Structures, control: &Control) -> Result<Autoencoder> {
    let padded;
    let data = match data {
        // With an empty sequence among them they are not plain vectors, so longer ones can be scored.
        Structures::Sequences(short) if short.are_vectors() => {
            let lengths = short.ranges().map(|steps| steps.len()).chain([0]);
            padded = Sequences::new(short.labels().clone(), lengths)?.into();
            &padded
        }
        _ => data,
    };
    Settings::new(Dimension::Exact).fit(data, control).map_err(|error| match error {
        AutoencoderError::NoSignal => ReductionError::Constant,
        other => other.into(),
    })
}
