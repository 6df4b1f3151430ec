//! What drove a model's scores.

use rayon::prelude::*;
use xifold_core::Control;
use xifold_kernels::{
    Attribution, Batch, Decomposition, Function, Gram, Kernel, KernelError, Part,
};
use xifold_learn::Voting;
use xifold_structures::Dataset;

use super::scorer::Scorer;
use super::weights::{NAMED, Table};
use super::{Expansion, Predictions, Predictor, Readout, Result, TrainError};

/// The items that are explained in one batch, unless the support items are more.
const BATCH: usize = 1000;

/// A weighted sum of machines.
type Direction = Vec<(usize, f64)>;

/// What the parts of an explanation are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    /// Fragments of the item.
    Fragments,
    /// Support items, since the kernel is no sum over fragments or has too many to list.
    SupportItems,
}

/// What drove one item's score: `bias` + the weights of `parts` + `rest` = `score`.
#[derive(Debug, Clone, PartialEq)]
pub struct Explanation {
    /// The score, as in [`Predictions::scores`].
    pub score: f64,
    /// With more than two classes, the runner-up, over which the score is the winner's margin.
    pub runner_up: Option<usize>,
    /// What every item gets.
    pub bias: f64,
    /// The parts that add or take away most.
    pub parts: Vec<Part>,
    /// What all other parts add.
    pub rest: f64,
    /// A weight per node or position, which add up to `score` − `bias`; `None` if the parts have no
    /// places, where [`Predictor::occlude`] serves. A tree's nodes are in post-order.
    pub nodes: Option<Vec<f64>>,
}

/// The result of [`Predictor::explain`].
#[derive(Debug, Clone, PartialEq)]
pub struct Explanations {
    /// The predictions.
    pub predictions: Predictions,
    /// What the parts are.
    pub basis: Basis,
    /// One per item.
    pub items: Vec<Explanation>,
}

/// The strongest parts of a model for one class.
#[derive(Debug, Clone, PartialEq)]
pub struct Strongest {
    /// The class that a weight above 0 speaks for, against the others on average; none in regression.
    pub class: Option<String>,
    /// What the parts are.
    pub basis: Basis,
    /// Entries of the weight vector, or the coefficients of support items.
    pub parts: Vec<Part>,
}

/// The mean margin of `class` over the others.
pub(super) fn towards(class: usize, classes: usize) -> Direction {
    let margins =
        (0..classes).filter(|&it| it != class).map(|it| Voting::new(classes).machine(class, it));
    margins.map(|(machine, sign)| (machine, sign / (classes - 1) as f64)).collect()
}

/// The machine and sign that give an item's score, and the runner-up if there is one to name.
pub(super) fn deciding(readout: &Readout, scores: &[f64]) -> ((usize, f64), Option<usize>) {
    match readout {
        Readout::Classes { names, positive } if names.len() == 2 => {
            (towards(*positive, 2)[0], None)
        }
        Readout::Classes { names, .. } => {
            let voting = Voting::new(names.len());
            let (winner, second) = voting.leaders(scores);
            (voting.machine(winner, second), Some(second))
        }
        _ => ((0, 1.0), None),
    }
}

/// A model's machines on the fragments of one batch.
enum Fragments<'a> {
    OfItems(Decomposition, &'a Expansion),
    OfTable(Decomposition, &'a Table, Vec<Option<usize>>),
}

impl<'a> Fragments<'a> {
    /// `None` if the parts have to be support items.
    fn new(scorer: &'a Scorer, batch: &Batch) -> Result<Option<Self>> {
        Ok(match scorer {
            Scorer::Weights(it) => {
                let features = it.kernel.features(batch)?.compacted();
                let places = it.table.places(&features);
                Some(Self::OfTable(Decomposition::of(features, batch), &it.table, places))
            }
            Scorer::Expansion(it) => KernelError::unless_unlisted(it.kernel().decompose(batch))?
                .map(|decomposition| Self::OfItems(decomposition, it)),
        })
    }

    fn function(&self, direction: &[(usize, f64)]) -> Function<'_> {
        match self {
            Self::OfItems(all, expansion) => all.function(&coefficients(expansion, direction)),
            Self::OfTable(all, table, places) => {
                all.dot_product(table.vector(places, direction)).expect("a weight per feature")
            }
        }
    }
}

/// The coefficient of each support item that has one.
fn coefficients(expansion: &Expansion, direction: &[(usize, f64)]) -> Vec<(usize, f64)> {
    let mut sums = vec![0.0; expansion.support().len()];
    for &(machine, by) in direction {
        let terms = &expansion.machines().machines()[machine].terms;
        terms.iter().for_each(|&(at, coefficient)| sums[at as usize] += by * coefficient);
    }
    sums.into_iter().enumerate().filter(|it| it.1 != 0.0).collect()
}

fn support_items(support: &Dataset, mut weights: Vec<(usize, f64)>, top: usize) -> Vec<Part> {
    Part::rank(&mut weights, top, |it| it.1);
    let part = |(item, weight): (usize, f64)| {
        let target = support.targets().and_then(|all| all[item].as_ref());
        let target = target.map(|it| format!(" ({it})")).unwrap_or_default();
        Part { fragment: format!("item {}{target}", support.id(item)), weight }
    };
    weights.into_iter().map(part).collect()
}

impl Predictor {
    /// The `top` parts of each item's score.
    ///
    /// They are fragments for every feature map and for `sst`, also under `normalize`, `scale`, `sum`
    /// and `field`. It costs a few predictions per item.
    ///
    /// ```
    /// use xifold_core::Control;
    /// use xifold_pipeline::Trainer;
    /// use xifold_structures::{Dataset, Sequences};
    ///
    /// let words = Sequences::from_strings(["ring", "going", "aping", "red", "used", "aped"])?;
    /// let tenses = ["now", "now", "now", "before", "before", "before"].map(|it| Some(it.into()));
    /// let (data, control) = (Dataset::single(words).with_targets(tenses.into())?, Control::default());
    /// let trainer = Trainer { kernels: vec!["spectrum(k=2)".parse()?], ..Trainer::default() };
    /// let predictor = trainer.train(&data, &control)?.predictor;
    ///
    /// let new = Dataset::single(Sequences::from_strings(["baked"])?);
    /// assert_eq!(predictor.explain(&new, 3, &control)?.items[0].parts[0].fragment, "ed");
    /// assert_eq!(predictor.strongest(1, &control)?[0].parts[0].fragment, "ed");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn explain(&self, data: &Dataset, top: usize, control: &Control) -> Result<Explanations> {
        let (scores, biases) = (self.scorer.scores(data, control)?, self.scorer.biases());
        let predictions = self.readout.decide(&scores);
        let deciding: Vec<_> =
            scores.chunks(biases.len()).map(|it| deciding(&self.readout, it)).collect();
        let machines: Vec<_> = deciding.iter().map(|it| it.0).collect();
        let (basis, found) = match (self.by_fragments(data, &machines, top, control)?, &self.scorer)
        {
            (None, Scorer::Expansion(it)) => {
                (Basis::SupportItems, by_items(it, data, &machines, top, control)?)
            }
            (found, _) => (Basis::Fragments, found.unwrap_or_default()),
        };
        let explanation = |(item, Attribution { parts, nodes }): (usize, _)| {
            let (((machine, sign), runner_up), score) = (deciding[item], predictions.scores[item]);
            let bias = sign * biases[machine];
            let rest = score - bias - parts.iter().map(|part| part.weight).sum::<f64>();
            Explanation { score, runner_up, bias, parts, rest, nodes }
        };
        let items = found.into_iter().enumerate().map(explanation).collect();
        Ok(Explanations { predictions, basis, items })
    }

    fn by_fragments(
        &self,
        data: &Dataset,
        machines: &[(usize, f64)],
        top: usize,
        control: &Control,
    ) -> Result<Option<Vec<Attribution>>> {
        let (stage, control) = (control.stage("explaining", data.len()), &control.silent());
        let known = Vec::from_iter(0..self.expansion().map_or(0, |it| it.support().len()));
        let columns = Batch::part(self.scorer.items(), &known, control)?;
        let (all, mut found) = (Vec::from_iter(0..data.len()), Vec::new());
        for chunk in all.chunks(BATCH.max(known.len())) {
            let rows = Batch::part(data, chunk, control)?;
            let batch = Batch::joined(&columns, &rows, control)?.explained();
            let Some(fragments) = Fragments::new(&self.scorer, &batch)? else { return Ok(None) };
            let mut order = chunk.to_vec();
            order.sort_by_key(|&item| (machines[item].0, machines[item].1 > 0.0));
            let alike = order.par_chunk_by(|&a, &b| machines[a] == machines[b]).map(|items| {
                let function = fragments.function(&[machines[items[0]]]);
                let explain = |&item: &usize| {
                    stage.advance(1)?;
                    Ok((item, function.explain(known.len() + item - chunk[0], top)))
                };
                items.par_iter().map(explain).collect::<Result<Vec<_>>>()
            });
            found.extend(alike.collect::<Result<Vec<_>>>()?.into_iter().flatten());
        }
        found.sort_by_key(|it| it.0);
        Ok(Some(found.into_iter().map(|it| it.1).collect()))
    }

    /// The `top` parts of the model itself: one list for two classes or a value, and else one per class.
    ///
    /// A model that holds weights in place of support items knows the names of the first 200.
    pub fn strongest(&self, top: usize, control: &Control) -> Result<Vec<Strongest>> {
        let directions: Vec<(Option<String>, Direction)> = match &self.readout {
            Readout::Classes { names, positive } => (0..names.len())
                .filter(|class| names.len() > 2 || class == positive)
                .map(|class| (Some(names[class].clone()), towards(class, names.len())))
                .collect(),
            Readout::Value => vec![(None, vec![(0, 1.0)])],
            Readout::Novelty => vec![(Some("inlier".to_owned()), vec![(0, 1.0)])],
        };
        let fragments = Fragments::new(&self.scorer, &Batch::new(self.scorer.items(), control))?;
        let top = if self.expansion().is_some() { top } else { top.min(NAMED) };
        let strongest = |(class, direction): (_, Direction)| {
            control.check()?;
            let (basis, parts) = match (&fragments, self.expansion()) {
                (Some(all), _) => (Basis::Fragments, all.function(&direction).strongest(top)),
                (None, expansion) => {
                    let weights =
                        expansion.map(|it| coefficients(it, &direction)).unwrap_or_default();
                    (Basis::SupportItems, support_items(self.scorer.items(), weights, top))
                }
            };
            Ok(Strongest { class, basis, parts })
        };
        directions.into_par_iter().map(strongest).collect()
    }
}

fn by_items(
    expansion: &Expansion,
    data: &Dataset,
    machines: &[(usize, f64)],
    top: usize,
    control: &Control,
) -> Result<Vec<Attribution>> {
    let (support, mut found) = (expansion.support(), Vec::new());
    Gram::between(expansion.kernel(), data, support, control)?.for_each_block(
        control,
        |block| {
            let rows = block.par_chunks(support.len().max(1)).zip(&machines[found.len()..]);
            found.par_extend(rows.map(|(values, &(machine, sign))| {
                let terms = expansion.machines().machines()[machine].terms.iter();
                let weights = terms.map(|&(at, by)| (at as usize, sign * by * values[at as usize]));
                Attribution { parts: support_items(support, weights.collect(), top), nodes: None }
            }));
            Ok::<_, TrainError>(())
        },
    )?;
    found.resize(data.len(), Attribution { parts: Vec::new(), nodes: None });
    Ok(found)
}
