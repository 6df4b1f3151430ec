//! Machines on a feature map as weight vectors, so that a prediction costs only the item's features.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use xifold_core::{Bytes, Control};
use xifold_kernels::{Batch, Features, Kernel, Part};
use xifold_learn::{FeatureRows, LearnError, Machines, Voting};
use xifold_structures::Dataset;

use super::Result;
use super::expansion::with_own_vocabulary;
use super::explain::towards;
use super::large::{Columns, chunks};
use crate::FittedKernel;

/// How many of each class's strongest features a model without support items can name.
pub(super) const NAMED: usize = 200;

/// Every machine's weight for each feature, found by the feature's key.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored")]
pub(super) struct Table {
    /// Ascending.
    keys: Vec<u64>,
    /// For each key, the weight in each machine.
    weights: Vec<f64>,
    pub(super) biases: Vec<f64>,
}

#[derive(Deserialize)]
struct Stored {
    keys: Vec<u64>,
    weights: Vec<f64>,
    biases: Vec<f64>,
}

impl TryFrom<Stored> for Table {
    type Error = &'static str;

    fn try_from(Stored { keys, weights, biases }: Stored) -> Result<Self, Self::Error> {
        let sound = keys.is_sorted()
            && !biases.is_empty()
            && keys.len().checked_mul(biases.len()) == Some(weights.len())
            && weights.iter().chain(&biases).all(|it| it.is_finite());
        sound
            .then_some(Self { keys, weights, biases })
            .ok_or("the weights do not match the features")
    }
}

/// A model that keeps its weights in place of its support items.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct WeightVectors {
    pub(super) kernel: FittedKernel,
    /// Training items that show what the model takes, and from which its strongest features get names.
    pub(super) examples: Dataset,
    pub(super) table: Table,
}

impl WeightVectors {
    pub(super) fn new(
        kernel: FittedKernel,
        (rows, columns): (&FeatureRows, &Columns),
        machines: &Machines,
        data: &Dataset,
    ) -> Result<Self> {
        let (table, order) = Table::new((rows, columns), machines);
        let classes =
            (2..).find(|&it| Voting::new(it).machines() >= table.biases.len()).unwrap_or(2);
        let mut chosen = vec![0];
        for class in 0..classes {
            let direction = towards(class, classes);
            let weight = |at| (at, table.weight(at, &direction));
            let mut weights: Vec<_> = (0..table.keys.len()).map(weight).collect();
            Part::rank(&mut weights, NAMED, |it| it.1);
            chosen.extend(weights.iter().map(|it| columns.witnesses[order[it.0]] as usize));
        }
        chosen.sort_unstable();
        chosen.dedup();
        Ok(Self { kernel, examples: with_own_vocabulary(&data.select(&chosen)?)?, table })
    }
}

impl Table {
    /// Also returns the column of each key.
    pub(super) fn new(
        (rows, columns): (&FeatureRows, &Columns),
        machines: &Machines,
    ) -> (Self, Vec<usize>) {
        let biases: Vec<_> = machines.machines().iter().map(|machine| machine.bias).collect();
        let vectors: Vec<_> =
            (0..biases.len()).into_par_iter().map(|at| rows.weights(machines, at)).collect();
        let is_used = |it: &(u64, usize)| vectors.iter().any(|vector| vector[it.1] != 0.0);
        let mut used: Vec<_> =
            columns.keys.iter().copied().zip(0..rows.width()).filter(is_used).collect();
        used.par_sort_unstable();
        let (keys, order): (Vec<_>, Vec<_>) = used.into_iter().unzip();
        let weights = order.iter().flat_map(|&at| vectors.iter().map(move |it| it[at])).collect();
        (Self { keys, weights, biases }, order)
    }

    pub(super) fn features(&self) -> usize {
        self.keys.len()
    }

    fn of(&self, place: usize) -> &[f64] {
        &self.weights[place * self.biases.len()..][..self.biases.len()]
    }

    fn weight(&self, place: usize, direction: &[(usize, f64)]) -> f64 {
        direction.iter().map(|&(machine, by)| by * self.of(place)[machine]).sum()
    }

    /// The place of each of `features` that has a weight.
    pub(super) fn places(&self, features: &Features) -> Vec<Option<usize>> {
        features.keys().iter().map(|key| self.keys.binary_search(key).ok()).collect()
    }

    /// The weight vector of Σ factor × machine, over the features at `places`.
    pub(super) fn vector(&self, places: &[Option<usize>], direction: &[(usize, f64)]) -> Vec<f64> {
        places.iter().map(|place| place.map_or(0.0, |at| self.weight(at, direction))).collect()
    }

    /// Every machine's score, item after item. The items must be of the kind of `examples`.
    pub(super) fn scores(
        &self,
        kernel: &FittedKernel,
        examples: &Dataset,
        data: &Dataset,
        control: &Control,
    ) -> Result<Vec<f64>> {
        let count = self.biases.len();
        control.reserve("the scores", Bytes::of::<[f64; 2]>((data.len() * count) as f64))?;
        let (stage, control) = (control.stage("predicting", data.len()), &control.silent());
        let example = Batch::part(examples, &[], control)?;
        let score = |chunk: &[usize]| {
            let batch = Batch::joined(&example, &Batch::part(data, chunk, control)?, control)?;
            let features = kernel.features(&batch)?.compacted();
            let (places, mut scores) = (self.places(&features), self.biases.repeat(chunk.len()));
            for (item, scores) in scores.chunks_mut(count).enumerate() {
                for (feature, value) in features.row(item) {
                    let weights = places[feature as usize].map_or(&[][..], |at| self.of(at));
                    scores.iter_mut().zip(weights).for_each(|(score, it)| *score += value * it);
                }
            }
            stage.advance(chunk.len())?;
            let is_finite = scores.iter().all(|it| it.is_finite());
            if is_finite { Ok(scores) } else { Err(LearnError::Overflow.into()) }
        };
        let all = Vec::from_iter(0..data.len());
        Ok(chunks(data, &all, 4.0).into_par_iter().map(score).collect::<Result<Vec<_>>>()?.concat())
    }
}
