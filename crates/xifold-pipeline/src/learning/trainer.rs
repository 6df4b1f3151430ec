use serde::{Deserialize, Serialize};
use xifold_core::Control;
use xifold_structures::Dataset;

use super::job::Job;
use super::{Predictor, Result, Route, Task};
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
/// fold. The matrix is kept whole if it fits the memory budget, and as cached rows if not. Many items
/// take a linear [`Route`], which has no matrix.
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
    /// The kernels to search, which may hold lists. If there are none, [`default_kernels`](crate::default_kernels).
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
    /// Whether to train from kernel values or from features; by default, as the size of the data suggests.
    pub route: Route,
    /// The landmarks of Nyström features; by default 2,048, and fewer beyond 65,536 items or the memory budget.
    pub landmarks: Option<usize>,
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
            route: Route::Auto,
            landmarks: None,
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

impl Trial {
    pub(super) fn untried(kernel: &Expression, costs: &[f64]) -> Self {
        let c = costs.first().copied().unwrap_or(1.0);
        Self { kernel: kernel.clone(), c, score: None, dropped: false }
    }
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
    /// The folds of the search, 1 for the one held-out part of the linear route, or 0 if there was none.
    pub folds: usize,
    /// The items that the search used: all of them, or a sample of many.
    pub searched: usize,
    /// The items without a target or without weight.
    pub left_out: usize,
}

impl Trainer {
    /// Chooses a model and trains it on all items that have a target.
    pub fn train(&self, data: &Dataset, control: &Control) -> Result<Trained> {
        Job::new(self, data, control)?.train(control)
    }
}
