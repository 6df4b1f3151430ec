//! How good predictions are.

use serde::Serialize;

/// How often each class was taken for each other.
///
/// ```
/// use xifold_learn::metrics::Confusion;
///
/// let confusion = Confusion::new(2, [(0, 0), (0, 1), (1, 1), (1, 1)]);
/// assert_eq!(confusion.counts(), [[1, 1], [0, 2]]);
/// assert_eq!((confusion.accuracy(), confusion.recall(0), confusion.f1(1)), (0.75, 0.5, 0.8));
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Confusion(Vec<Vec<usize>>);

impl Confusion {
    /// Counts pairs of a true and a predicted class. Panics on one that is not below `classes`.
    pub fn new(classes: usize, pairs: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let mut counts = vec![vec![0; classes]; classes];
        pairs.into_iter().for_each(|(truth, predicted)| counts[truth][predicted] += 1);
        Self(counts)
    }

    /// A row per true class and a column per predicted class.
    pub fn counts(&self) -> &[Vec<usize>] {
        &self.0
    }

    /// The number of items that are truly of `class`.
    pub fn size(&self, class: usize) -> usize {
        self.0[class].iter().sum()
    }

    fn predicted(&self, class: usize) -> usize {
        self.0.iter().map(|row| row[class]).sum()
    }

    /// The share of items that are right.
    pub fn accuracy(&self) -> f64 {
        let right = (0..self.0.len()).map(|class| self.0[class][class]).sum();
        share(right, self.0.iter().flatten().sum())
    }

    /// The share of predictions of `class` that are right, or 0 if there are none.
    pub fn precision(&self, class: usize) -> f64 {
        share(self.0[class][class], self.predicted(class))
    }

    /// The share of `class` that was found, or 0 if it has no items.
    pub fn recall(&self, class: usize) -> f64 {
        share(self.0[class][class], self.size(class))
    }

    /// The harmonic mean of precision and recall.
    pub fn f1(&self, class: usize) -> f64 {
        share(2 * self.0[class][class], self.size(class) + self.predicted(class))
    }

    /// The mean F1 of the classes that occur or are predicted.
    pub fn macro_f1(&self) -> f64 {
        let seen = (0..self.0.len()).filter(|&it| self.size(it) + self.predicted(it) > 0);
        mean(seen.map(|class| self.f1(class)))
    }

    /// The mean recall of the classes that occur.
    pub fn balanced_accuracy(&self) -> f64 {
        mean((0..self.0.len()).filter(|&it| self.size(it) > 0).map(|class| self.recall(class)))
    }
}

/// The area under the ROC curve, from each item's score and whether it is positive: the chance that
/// a positive outscores a negative, a tie counting half. `None` without both kinds.
///
/// ```
/// assert_eq!(xifold_learn::metrics::auc([(0.1, false), (0.5, false), (0.5, true)]), Some(0.75));
/// ```
pub fn auc(items: impl IntoIterator<Item = (f64, bool)>) -> Option<f64> {
    let mut items: Vec<_> = items.into_iter().collect();
    items.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut positives, mut negatives, mut wins) = (0.0, 0.0, 0.0);
    for tied in items.chunk_by(|a, b| a.0 == b.0) {
        let above = tied.iter().filter(|item| item.1).count() as f64;
        let below = tied.len() as f64 - above;
        wins += above * (negatives + below / 2.0);
        (positives, negatives) = (positives + above, negatives + below);
    }
    (positives * negatives > 0.0).then(|| wins / (positives * negatives))
}

/// The errors of predicted values.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Errors {
    /// The root of the mean squared error.
    pub rmse: f64,
    /// The mean absolute error.
    pub mae: f64,
    /// The share of the variance that is explained; `None` if the true values are all equal.
    pub r2: Option<f64>,
}

impl Errors {
    /// Compares `predicted` with `truth`, item by item.
    pub fn new(truth: &[f64], predicted: &[f64]) -> Self {
        let errors = || truth.iter().zip(predicted).map(|(a, b)| a - b);
        let (rmse, spread) = (root_mean_square(errors()), spread(truth));
        let r2 = (spread > 0.0).then(|| 1.0 - (rmse / spread).powi(2));
        Self { rmse, mae: mean(errors().map(f64::abs)), r2 }
    }
}

/// The standard deviation of `values` as a population; exactly 0 if they are all equal.
pub fn spread(values: &[f64]) -> f64 {
    let shifted = || values.iter().map(|value| value - values[0]);
    let centre = mean(shifted());
    root_mean_square(shifted().map(|value| value - centre))
}

/// The adjusted Rand index of two labellings, numbered from 0: 1 if they divide the items alike, and
/// about 0 if they agree only by chance.
pub fn adjusted_rand(first: &[usize], second: &[usize]) -> f64 {
    fn pairs<T: Ord>(labels: impl Iterator<Item = T>) -> f64 {
        let mut labels: Vec<_> = labels.collect();
        labels.sort_unstable();
        labels.chunk_by(T::eq).map(|run| (run.len() * (run.len() - 1) / 2) as f64).sum()
    }
    let (a, b) = (pairs(first.iter()), pairs(second.iter()));
    let chance = a * b / pairs(first.iter().map(|_| ())).max(1.0);
    let room = a.midpoint(b) - chance;
    if room == 0.0 { 1.0 } else { (pairs(first.iter().zip(second)) - chance) / room }
}

fn root_mean_square(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let unit = values.clone().fold(f64::MIN_POSITIVE, |most, value| most.max(value.abs()));
    unit * mean(values.map(|value| (value / unit).powi(2))).sqrt()
}

fn share(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0_usize), |(sum, count), value| (sum + value, count + 1));
    sum / count.max(1) as f64
}
