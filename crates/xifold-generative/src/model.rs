use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use xifold_core::{Bytes, Control};
use xifold_structures::Structures;

use crate::pass::{Engine, Plan, Scratch, reserve};
use crate::{ModelError, Parameters, Result};

/// A hidden Markov model of the labels of sequences or trees, given their shapes.
///
/// With C states, each method takes time O(C²) a node. An item without nodes has probability 1.
///
/// ```
/// use xifold_core::Control;
/// use xifold_generative::{Emissions, Kind, Model, Parameters};
/// use xifold_structures::Sequences;
///
/// let symbols = vec!["H".into(), "T".into()];
/// let coin = Model::new(Parameters {
///     kind: Kind::Chain,
///     states: 1,
///     start: vec![1.0],
///     transitions: vec![1.0],
///     switching: vec![],
///     emissions: Emissions::Categorical { symbols, probabilities: vec![0.5, 0.5, 0.0] },
/// })?;
/// let tosses = Sequences::from_strings(["HT"])?.into();
/// assert_eq!(coin.log_likelihoods(&tosses, &Control::default())?, [0.25f64.ln()]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Parameters")]
pub struct Model(pub(crate) Parameters);

impl TryFrom<Parameters> for Model {
    type Error = ModelError;

    fn try_from(parameters: Parameters) -> Result<Self> {
        Self::new(parameters)
    }
}

impl Model {
    /// Checks every dimension and distribution.
    pub fn new(parameters: Parameters) -> Result<Self> {
        parameters.validate().map(|()| Self(parameters))
    }

    /// Its parameters.
    pub fn parameters(&self) -> &Parameters {
        &self.0
    }

    /// The natural logarithm of each item's probability or density. It is −∞ only where parameters
    /// that are exactly zero rule the item out, and smoothing leaves none.
    pub fn log_likelihoods(&self, data: &Structures, control: &Control) -> Result<Vec<f64>> {
        let mut all = vec![0.0; data.len()];
        let found = self.filter(data, control, |plan, scratch| {
            plan.items.iter().copied().zip(scratch.log_likelihoods.clone()).collect()
        })?;
        found.into_iter().for_each(|(item, log)| all[item] = log);
        Ok(all)
    }

    /// The probability of each state at each node given the whole item, node after node. The rows
    /// of an impossible item are zero.
    pub fn posteriors(&self, data: &Structures, control: &Control) -> Result<Vec<f64>> {
        let (engine, states) = (self.engine(data, control)?, self.0.states);
        let values = 2.0 * data.labels().len() as f64 * states as f64;
        control.reserve("the posteriors", Bytes::of::<f64>(values))?;
        let stage = control.stage("posteriors", data.len());
        let of_item = |(scratch, counts): &mut (Scratch, _), item| {
            let plan = Plan::single(data, item);
            engine.run(&plan, scratch, Some(counts));
            let rows = (0..plan.nodes.len()).map(|at| scratch.posteriors.row(plan.row(at)));
            stage.advance(1)?;
            Ok(rows.flat_map(|row| &row[..states]).copied().collect())
        };
        let buffers = || (Scratch::default(), engine.counts(false));
        let items = (0..data.len()).into_par_iter().map_init(buffers, of_item);
        Ok(items.collect::<Result<Vec<Vec<f64>>>>()?.concat())
    }

    pub(crate) fn engine<'a>(
        &'a self,
        data: &'a Structures,
        control: &Control,
    ) -> Result<Engine<'a>> {
        reserve(data, self.0.states, self.0.transitions.len(), control)?;
        Engine::new(&self.0, data)
    }

    /// Joins what `read` takes from the first pass over each plan. Trees come in order.
    pub(crate) fn filter<T: Send>(
        &self,
        data: &Structures,
        control: &Control,
        read: impl Fn(&Plan, &Scratch) -> Vec<T> + Sync,
    ) -> Result<Vec<T>> {
        let engine = self.engine(data, control)?;
        let of_share = |share: Vec<Plan>| {
            let (mut scratch, mut found) = (Scratch::default(), Vec::new());
            for plan in &share {
                control.check()?;
                engine.run(plan, &mut scratch, None);
                found.extend(read(plan, &scratch));
            }
            Ok(found)
        };
        let shares: Result<Vec<_>> = Plan::shares(data).into_par_iter().map(of_share).collect();
        Ok(shares?.into_iter().flatten().collect())
    }
}
