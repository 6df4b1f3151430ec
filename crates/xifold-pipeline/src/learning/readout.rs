use serde::{Deserialize, Serialize};
use xifold_learn::Voting;

use super::Task;

/// The step from machines' scores to predictions. It knows nothing of how the scores are computed.
///
/// ```
/// use xifold_pipeline::Readout;
///
/// let readout = Readout::Classes { names: vec!["ham".into(), "spam".into()], positive: 1 };
/// let predictions = readout.decide(&[0.5, -2.0]);
/// assert_eq!((predictions.class(1), &predictions.scores[..]), (Some("spam"), &[-0.5, 2.0][..]));
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Readout {
    /// A vote of one machine per pair of classes; see [`Voting`].
    Classes {
        /// At least two, ascending.
        names: Vec<String>,
        /// The class that scores above 0, if there are only two.
        positive: usize,
    },
    /// One machine, whose score is the prediction.
    Value,
    /// One machine, whose score is below 0 for an `outlier` and otherwise marks an `inlier`.
    Novelty,
}

/// What a model says of each item.
#[derive(Debug, Clone, PartialEq)]
pub struct Predictions {
    /// The names of the classes; none in regression.
    pub names: Vec<String>,
    /// Each item's class, as a position in `names`; none in regression.
    pub classes: Vec<usize>,
    /// With two classes, the margin towards the positive one. With more, the winner's margin over the
    /// runner-up. In regression, the value.
    pub scores: Vec<f64>,
    /// The positive class, if there are two.
    pub positive: Option<usize>,
}

impl Predictions {
    /// The name of the class of `item`, unless the task is regression.
    pub fn class(&self, item: usize) -> Option<&str> {
        self.classes.get(item).map(|&class| self.names[class].as_str())
    }
}

impl Readout {
    /// What is predicted.
    pub fn task(&self) -> Task {
        match self {
            Self::Classes { .. } => Task::Classify,
            Self::Value => Task::Regress,
            Self::Novelty => Task::Novelty,
        }
    }

    /// Whether the readout is sound and takes that many scores per item. Check this on loading.
    pub fn takes(&self, machines: usize) -> bool {
        match self {
            Self::Classes { names, positive } => {
                names.len() >= 2
                    && *positive < names.len()
                    && Voting::new(names.len()).machines() == machines
            }
            _ => machines == 1,
        }
    }

    /// Predictions from every machine's score, item after item.
    pub fn decide(&self, scores: &[f64]) -> Predictions {
        match self {
            Self::Value => Predictions {
                names: vec![],
                classes: vec![],
                scores: scores.to_vec(),
                positive: None,
            },
            Self::Novelty => Predictions {
                names: vec!["outlier".to_owned(), "inlier".to_owned()],
                classes: scores.iter().map(|&score| usize::from(score >= 0.0)).collect(),
                scores: scores.to_vec(),
                positive: Some(1),
            },
            Self::Classes { names, positive } => {
                let (voting, positive) =
                    (Voting::new(names.len()), (names.len() == 2).then_some(*positive));
                let decide = |scores| {
                    let (class, margin) = voting.decide(scores);
                    (class, if positive.is_some_and(|it| it != class) { -margin } else { margin })
                };
                let (classes, scores) = scores.chunks(voting.machines()).map(decide).unzip();
                Predictions { names: names.clone(), classes, scores, positive }
            }
        }
    }
}
