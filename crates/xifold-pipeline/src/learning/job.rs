use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use xifold_core::{Bytes, Control};
use xifold_learn::metrics::spread;
use xifold_learn::{Example, Folds};
use xifold_structures::Dataset;

use super::race::{LEAST_RACED, Split};
use super::search::search;
use super::source::used_fields;
use super::targets::{Targets, labelled};
use super::{
    ClassWeights, Learner, Result, Task, TrainError, Trained, Trainer, default_kernels, picked,
};
use crate::Expression;

/// Checked settings, with the items that take part.
pub(super) struct Job<'a> {
    pub(super) settings: &'a Trainer,
    pub(super) data: Cow<'a, Dataset>,
    pub(super) targets: Targets,
    /// Without lists.
    pub(super) kernels: Vec<Expression>,
    /// Ascending.
    pub(super) costs: Vec<f64>,
    pub(super) weights: Vec<f64>,
    pub(super) positive: Option<usize>,
    /// The spread of numeric targets, or 1.
    pub(super) unit: f64,
    pub(super) left_out: usize,
    groups: Option<Vec<usize>>,
}

fn require(holds: bool, otherwise: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(TrainError::Settings(otherwise)) }
}

impl<'a> Job<'a> {
    pub(super) fn new(settings: &'a Trainer, data: &'a Dataset, control: &Control) -> Result<Self> {
        let task = settings.task.map_or_else(|| Task::guess(data), Ok)?;
        settings.check(task, data.len())?;
        let weights = settings.weights.clone().unwrap_or_else(|| vec![1.0; data.len()]);
        let mut kept =
            if task == Task::Novelty { (0..data.len()).collect() } else { labelled(data)? };
        kept.retain(|&item| weights[item] > 0.0);
        require(!kept.is_empty(), "there are no items to learn from")?;
        let left_out = data.len() - kept.len();
        let data = used_fields(data, &settings.kernels)?;
        let data = if left_out > 0 { Cow::Owned(data.select(&kept)?) } else { data };
        let (targets, mut weights) = (Targets::new(&data, task)?, picked(&weights, &kept));

        let (mut positive, mut unit) = (None, 1.0);
        match &targets {
            Targets::Classes(classes, positions) => {
                positive = classes.positions(settings.positive.as_deref())?.pop();
                require(
                    positive.is_none() || classes.names.len() == 2,
                    "--positive is for two classes",
                )?;
                if let ClassWeights::Named(named) = &settings.class_weights {
                    let mut factors = vec![1.0; classes.names.len()];
                    let at = classes.positions(named.iter().map(|it| it.0.as_str()))?;
                    at.into_iter().zip(named).for_each(|(at, (_, weight))| factors[at] = *weight);
                    weights
                        .iter_mut()
                        .zip(positions)
                        .for_each(|(weight, &at)| *weight *= factors[at]);
                }
                // Each item is a variable of a machine per other class, in a few folds at once.
                let variables = (data.len() * (classes.names.len() - 1)) as f64;
                let work = format!("telling {} classes apart", classes.names.len());
                control.reserve(&work, Bytes::of::<[f64; 6]>(4.0 * variables))?;
            }
            Targets::Values(values) => {
                unit = Some(spread(values)).filter(|&it| it > 0.0).unwrap_or(1.0)
            }
            Targets::None => {}
        }

        let listed = if settings.kernels.is_empty() {
            default_kernels(&data)?
        } else {
            settings.kernels.clone()
        };
        let mut kernels: Vec<_> = listed.iter().flat_map(Expression::candidates).collect();
        if task == Task::Novelty {
            require(
                settings.kernels.is_empty() || kernels.len() == 1,
                "novelty detection has no targets to choose a kernel by; give one",
            )?;
            kernels.truncate(1);
        }
        let mut costs = settings.costs.clone();
        costs.sort_by(f64::total_cmp);
        costs.dedup();
        let groups = settings.groups.as_ref().map(|names| {
            let numbers: BTreeMap<_, _> = names.iter().zip(0..).collect();
            kept.iter().map(|&item| numbers[&names[item]]).collect()
        });
        Ok(Self {
            settings,
            data,
            targets,
            kernels,
            costs,
            weights,
            positive,
            unit,
            left_out,
            groups,
        })
    }

    pub(super) fn train(&self, control: &Control) -> Result<Trained> {
        Ok(search(self, &[(0..self.data.len()).collect()], control)?.remove(0))
    }

    /// Whether there is more than one model to choose from, and targets to choose by.
    pub(super) fn has_choice(&self) -> bool {
        (self.kernels.len() > 1 || self.costs.len() != 1) && !matches!(self.targets, Targets::None)
    }

    /// The same job on about `size` of `items`, with every stratum in proportion.
    pub(super) fn sample(&self, items: &[usize], size: usize) -> Result<Self> {
        let kept =
            picked(items, &Folds::sample(&self.targets.strata(items), size, self.settings.seed));
        Ok(Self {
            data: Cow::Owned(self.data.select(&kept)?),
            targets: self.targets.select(&kept),
            kernels: self.kernels.clone(),
            costs: self.costs.clone(),
            weights: picked(&self.weights, &kept),
            groups: self.groups.as_ref().map(|groups| picked(groups, &kept)),
            ..*self
        })
    }

    /// The most folds that `items` can fill.
    pub(super) fn most_folds(&self, items: &[usize]) -> usize {
        let distinct = |groups: &Vec<usize>| BTreeSet::from_iter(picked(groups, items)).len();
        self.groups.as_ref().map_or(items.len(), distinct)
    }

    pub(super) fn splits(
        &self,
        items: &[usize],
        folds: usize,
        by_group: bool,
        repeat: usize,
    ) -> Result<Vec<Split>> {
        let (strata, seed) =
            (self.targets.strata(items), self.settings.seed ^ (repeat as u64) << 48);
        let folds = match self.groups.as_ref().filter(|_| by_group) {
            Some(groups) => Folds::grouped(&picked(groups, items), &strata, folds, seed)?,
            None => Folds::stratified(&strata, folds, seed)?,
        };
        let split =
            |(training, held_out): Split| (picked(items, &training), picked(items, &held_out));
        Ok((0..folds.count()).map(|fold| split(folds.split(fold))).collect())
    }

    /// The folds of a search on `items`; none if there is nothing to choose, or nothing to choose by.
    pub(super) fn inner_splits(&self, items: &[usize]) -> Result<Vec<Split>> {
        if !self.has_choice() || items.len() < 3 {
            return Ok(Vec::new());
        }
        // A single group cannot be held out, so its items are.
        let groups = self.most_folds(items);
        let folds = self.settings.folds.min(if groups > 1 { groups } else { items.len() });
        let repeats =
            (0..self.repeats(items)).map(|repeat| self.splits(items, folds, groups > 1, repeat));
        Ok(repeats.collect::<Result<Vec<_>>>()?.concat())
    }

    /// How often a search on `items` is shuffled anew. On few items, the luck of one shuffle outweighs
    /// the differences between good kernels. Groups leave little to shuffle.
    pub(super) fn repeats(&self, items: &[usize]) -> usize {
        if items.len() < LEAST_RACED && self.groups.is_none() { 3 } else { 1 }
    }

    /// What the errors on `items` weigh in a search.
    pub(super) fn scoring_weights(&self, items: &[usize]) -> Vec<f64> {
        let (Targets::Classes(_, classes), ClassWeights::Balanced) =
            (&self.targets, &self.settings.class_weights)
        else {
            return picked(&self.weights, items);
        };
        let example =
            |&item: &usize| Example { item, target: classes[item], weight: self.weights[item] };
        let mut examples: Vec<_> = items.iter().map(example).collect();
        Example::balance(&mut examples);
        examples.iter().map(|example| example.weight).collect()
    }

    /// The least loss on one item that means anything.
    pub(super) fn least_loss(&self) -> f64 {
        f64::from(matches!(self.targets, Targets::Classes(..)))
    }

    /// What C is measured in, apart from the kernel's scale.
    pub(super) fn cost_unit(&self) -> f64 {
        let weight = self.weights.iter().sum::<f64>() / self.weights.len() as f64;
        (if self.settings.learner == Learner::Svm { self.unit } else { 1.0 }) / weight
    }
}

impl Trainer {
    fn check(&self, task: Task, items: usize) -> Result<()> {
        let lengths = [
            ("groups", self.groups.as_ref().map(Vec::len)),
            ("weights", self.weights.as_ref().map(Vec::len)),
        ];
        if let Some((what, Some(found))) =
            lengths.into_iter().find(|it| it.1.is_some_and(|it| it != items))
        {
            return Err(TrainError::Count { what, found, items });
        }
        let positive = |value: f64| value > 0.0 && value.is_finite();
        let named =
            if let ClassWeights::Named(named) = &self.class_weights { &named[..] } else { &[] };
        require(self.costs.iter().all(|&c| positive(c)), "C must be a finite number above 0")?;
        require(
            named.iter().all(|it| positive(it.1)),
            "a class's weight must be a finite number above 0",
        )?;
        require(
            self.weights.iter().flatten().all(|&it| it == 0.0 || positive(it)),
            "an item's weight must be finite and 0 or more",
        )?;
        require(self.landmarks != Some(0), "there must be a landmark or more")?;
        require(self.folds >= 2, "a search needs 2 folds or more")?;
        let for_classes = self.positive.is_some() || self.class_weights != ClassWeights::Equal;
        require(
            task == Task::Classify || !for_classes,
            "class weights and --positive are for --task classify",
        )?;
        require(
            task == Task::Regress || self.learner == Learner::Svm,
            "ridge is for --task regress",
        )?;
        let has_margin = task == Task::Regress && self.learner == Learner::Svm;
        require(
            has_margin || self.epsilon.is_none(),
            "--epsilon is for an SVM with --task regress",
        )?;
        require(
            task != Task::Novelty || self.costs.is_empty(),
            "novelty detection takes --nu in place of C",
        )
    }
}
