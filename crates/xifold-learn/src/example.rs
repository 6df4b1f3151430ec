use crate::error::require;
use crate::{LearnError, Result};

/// A row of the kernel matrix with its target.
///
/// Several examples may name one row. Those that also share a target are merged into one of their
/// total weight, so equal items cost nothing if they are given the same row.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Example<T = ()> {
    /// The row.
    pub item: usize,
    /// A class, a value or nothing.
    pub target: T,
    /// How many times the example counts. It need not be whole; 0 leaves the example out.
    pub weight: f64,
}

impl<T> Example<T> {
    /// An example of weight 1.
    pub fn new(item: usize, target: T) -> Self {
        Self { item, target, weight: 1.0 }
    }

    /// An example of weight 1 for each of rows 0, 1, 2 and so on.
    pub fn each(targets: impl IntoIterator<Item = T>) -> Vec<Self> {
        targets.into_iter().enumerate().map(|(item, target)| Self::new(item, target)).collect()
    }
}

impl Example<usize> {
    /// Multiplies each example's weight by that of its class. Panics if a class has none.
    fn weigh_classes(examples: &mut [Self], weights: &[f64]) {
        examples.iter_mut().for_each(|example| example.weight *= weights[example.target]);
    }

    /// Scales weights so that all classes weigh the same, and the total stays as it is.
    pub fn balance(examples: &mut [Self]) {
        let mut totals = vec![0.0; examples.iter().map(|it| it.target + 1).max().unwrap_or(0)];
        examples.iter().for_each(|example| totals[example.target] += example.weight);
        let present = totals.iter().filter(|&&total| total > 0.0).count();
        let share = totals.iter().sum::<f64>() / present as f64;
        let factor = |&total: &f64| if total > 0.0 { share / total } else { 0.0 };
        Self::weigh_classes(examples, &totals.iter().map(factor).collect::<Vec<_>>());
    }
}

/// Checked examples of positive weight, in order of row, with equal ones merged.
pub(crate) fn merged<T: Copy + PartialOrd>(
    examples: &[Example<T>],
    rows: usize,
) -> Result<Vec<Example<T>>> {
    let in_matrix = format!("below {rows}");
    for &Example { item, weight, .. } in examples {
        require(item < rows, "an example's row", &in_matrix, item as f64)?;
        require(weight >= 0.0 && weight.is_finite(), "a weight", "finite and 0 or more", weight)?;
    }
    let mut kept: Vec<_> = examples.iter().copied().filter(|it| it.weight > 0.0).collect();
    let key = |example: &Example<T>| (example.item, example.target);
    kept.sort_by(|a, b| key(a).partial_cmp(&key(b)).expect("targets are checked first"));
    kept.dedup_by(|next, first| {
        let same = key(next) == key(first);
        first.weight += if same { next.weight } else { 0.0 };
        same
    });
    if kept.is_empty() { Err(LearnError::Empty) } else { Ok(kept) }
}

/// [`merged`], for targets that are values.
pub(crate) fn merged_values(examples: &[Example<f64>], rows: usize) -> Result<Vec<Example<f64>>> {
    for example in examples {
        require(example.target.is_finite(), "a target", "finite", example.target)?;
    }
    merged(examples, rows)
}

pub(crate) fn items_and_weights<T>(examples: &[Example<T>]) -> (Vec<usize>, Vec<f64>) {
    examples.iter().map(|example| (example.item, example.weight)).unzip()
}
