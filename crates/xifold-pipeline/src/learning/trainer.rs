use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use xifold_core::{Bytes, Control};
use xifold_learn::metrics::spread;
use xifold_learn::{Example, Folds};
use xifold_structures::Dataset;

use super::race::Split;
use super::search::search;
use super::source::used_fields;
use super::targets::{Targets, labelled};
use super::{Predictor, Result, Task, TrainError, default_kernels, picked};
use crate::Expression;

/// How machines are trained.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Learner {
    /// A support vector machine.
    #[default]
    Svm,
    /// Kernel ridge regression, with the penalty 1 / C. Every item is a support item.
    Ridge,
}

/// What each class's errors weigh, in training and in the search.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum ClassWeights {
    /// All items weigh the same.
    #[default]
    Equal,
    /// All classes weigh the same.
    Balanced,
    /// These classes have these weights, and the rest have 1.
    Named(Vec<(String, f64)>),
}

/// Trains a model, choosing its kernel and C by cross-validation. The defaults need no changing.
///
/// A fixed kernel is computed once for all folds and costs; one that learns is refitted in every
/// fold. The matrix is kept whole if it fits the memory budget, and as cached rows if not.
///
/// ```
/// use xifold_core::Control;
/// use xifold_pipeline::Trainer;
/// use xifold_structures::{Dataset, Sequences};
///
/// let words = Sequences::from_strings(["singing", "ringing", "going", "walked", "talked", "asked"])?;
/// let tenses = ["present", "present", "present", "past", "past", "past"].map(|it| Some(it.into()));
/// let (data, control) = (Dataset::single(words).with_targets(tenses.into())?, Control::default());
/// let predictor = Trainer::default().train(&data, &control)?.predictor;
///
/// let new = Dataset::single(Sequences::from_strings(["baked"])?);
/// assert_eq!(predictor.predict(&new, &control)?.class(0), Some("past"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Trainer {
    /// By default, [guessed](Task::guess) from the targets.
    pub task: Option<Task>,
    /// The kernels to search, which may hold lists. If there are none, [`default_kernels`].
    pub kernels: Vec<Expression>,
    /// The values of C to search. If there are none, they rise from 0.1 to 1000 for as long as it
    /// helps, in units that suit the kernel and the targets.
    pub costs: Vec<f64>,
    /// The learner.
    pub learner: Learner,
    /// The folds of the search; 5 by default, and fewer if the items or groups are.
    pub folds: usize,
    /// A group per item. The items of a group stay in one fold.
    pub groups: Option<Vec<String>>,
    /// A weight per item. Those of weight 0 are left out.
    pub weights: Option<Vec<f64>>,
    /// A weight per class.
    pub class_weights: ClassWeights,
    /// Of two classes, the one that scores above 0; by default the greater.
    pub positive: Option<String>,
    /// The error that is free in SVM regression; by default a tenth of the targets' standard deviation.
    pub epsilon: Option<f64>,
    /// The share of training items that a novelty detector may call outliers; 0.1 by default.
    pub nu: f64,
    /// See [`Svm::with_tolerance`](xifold_learn::Svm::with_tolerance).
    pub tolerance: f64,
    /// Seeds the folds.
    pub seed: u64,
}

impl Default for Trainer {
    fn default() -> Self {
        Self {
            task: None,
            kernels: Vec::new(),
            costs: Vec::new(),
            learner: Learner::Svm,
            folds: 5,
            groups: None,
            weights: None,
            class_weights: ClassWeights::Equal,
            positive: None,
            epsilon: None,
            nu: 0.1,
            tolerance: 1e-3,
            seed: 0,
        }
    }
}

/// A kernel that was tried, with its best C.
#[derive(Debug, Clone, PartialEq)]
pub struct Trial {
    /// The kernel.
    pub kernel: Expression,
    /// Its best C.
    pub c: f64,
    /// The cross-validated accuracy or RMSE, under the weights of the items; `None` if there was
    /// nothing to choose. The winner's is a little optimistic, as the best of several.
    pub score: Option<f64>,
    /// Whether it was given up after the first folds, on which alone `score` then rests.
    pub dropped: bool,
}

/// A model, and how it was chosen.
#[derive(Debug, Clone, PartialEq)]
pub struct Trained {
    /// The winner, trained on all items.
    pub predictor: Predictor,
    /// Each kernel, in the order tried.
    pub trials: Vec<Trial>,
    /// The winner's position in `trials`.
    pub best: usize,
    /// The folds of the search, or 0 if there was none.
    pub folds: usize,
    /// The items without a target or without weight.
    pub left_out: usize,
}

impl Trainer {
    /// Chooses a model and trains it on all items that have a target.
    pub fn train(&self, data: &Dataset, control: &Control) -> Result<Trained> {
        Job::new(self, data, control)?.train(control)
    }
}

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
    ) -> Result<Vec<Split>> {
        let (strata, seed) = (self.targets.strata(items), self.settings.seed);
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
        let no_choice = self.kernels.len() == 1 && self.costs.len() == 1;
        if no_choice || items.len() < 3 || matches!(self.targets, Targets::None) {
            return Ok(Vec::new());
        }
        // A single group cannot be held out, so its items are.
        let groups = self.most_folds(items);
        self.splits(
            items,
            self.settings.folds.min(if groups > 1 { groups } else { items.len() }),
            groups > 1,
        )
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
