use xifold_learn::metrics::{Confusion, Errors, auc};
use xifold_structures::Dataset;

use super::targets::{Classes, labelled, texts, values};
use super::{Predictions, Result, picked};

/// How well predictions match the targets.
#[derive(Debug, Clone, PartialEq)]
pub enum Quality {
    /// Of classes.
    Classes {
        /// The classes of the model and of the data, ascending.
        names: Vec<String>,
        /// True against predicted classes.
        confusion: Confusion,
        /// The area under the ROC curve, if the model has two classes and the data has both.
        auc: Option<f64>,
    },
    /// Of values.
    Values {
        /// The errors.
        errors: Errors,
        /// Each item's true and predicted value.
        pairs: Vec<[f64; 2]>,
    },
}

impl Quality {
    /// Compares a prediction per item of `data` with its target. Items without one are left out; one
    /// of a class that the model lacks is an error of the model.
    pub fn of(predictions: &Predictions, data: &Dataset) -> Result<Self> {
        let items = labelled(data)?;
        let scores = picked(&predictions.scores, &items);
        if predictions.names.is_empty() {
            let truth = values(data, false)?;
            let pairs = truth.iter().zip(&scores).map(|(&truth, &score)| [truth, score]).collect();
            return Ok(Self::Values { errors: Errors::new(&truth, &scores), pairs });
        }
        let known = || predictions.names.iter().map(String::as_str);
        let classes = Classes::new(known().chain(texts(data)));
        let (own, truth) = (classes.positions(known())?, classes.positions(texts(data))?);
        let predicted = items.iter().map(|&item| own[predictions.classes[item]]);
        let confusion = Confusion::new(classes.names.len(), truth.iter().copied().zip(predicted));
        let ranked = |positive: usize| {
            scores.iter().copied().zip(truth.iter().map(move |&it| it == positive))
        };
        let auc = predictions.positive.and_then(|positive| auc(ranked(own[positive])));
        Ok(Self::Classes { names: classes.names, confusion, auc })
    }

    /// The accuracy, or the root of the mean squared error.
    pub fn score(&self) -> f64 {
        match self {
            Self::Classes { confusion, .. } => confusion.accuracy(),
            Self::Values { errors, .. } => errors.rmse,
        }
    }

    /// The area under the ROC curve, where there is one.
    pub fn auc(&self) -> Option<f64> {
        if let Self::Classes { auc, .. } = self { *auc } else { None }
    }
}
