use faer::Mat;
use serde::{Deserialize, Serialize};
use xifold_structures::{Labels, Structures, SymbolLabels};

use xifold_xi::Columns;

use crate::AutoencoderError;
use crate::error::Result;
use crate::features::{Features, describe};
use crate::stored::Stored;
use crate::weights::{Transition, Weights, dense_transition, input_matrix};

/// A fitted linear autoencoder. Make one with [`Settings::fit`](crate::Settings::fit).
///
/// Symbols, features and child positions that the training data did not have add nothing to a state.
///
/// ```
/// use xifold_autoencoder::{Dimension, Settings};
/// use xifold_core::Control;
/// use xifold_structures::Sequences;
///
/// let dna = Sequences::from_strings(["GATTACA", "CATGAT"])?.into();
/// let model = Settings::new(Dimension::Fixed(5)).fit(&dna, &Control::default())?;
/// assert_eq!(model.input_matrix().shape(), (5, 4));
/// assert_eq!(model.transitions().len(), 1);
/// assert!(model.energy() < 1.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored")]
pub struct Autoencoder {
    pub(crate) kind: Kind,
    pub(crate) features: Features,
    pub(crate) extent: Extent,
    pub(crate) singular_values: Vec<f64>,
    /// The Frobenius norm of Ξ.
    pub(crate) norm: f64,
    pub(crate) converged: bool,
    pub(crate) weights: Weights,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Kind {
    Vectors,
    Sequences,
    Trees,
    Graphs,
}

impl Kind {
    pub(crate) fn of(data: &Structures) -> Self {
        match data {
            Structures::Sequences(sequences) if sequences.are_vectors() => Self::Vectors,
            Structures::Sequences(_) => Self::Sequences,
            Structures::Trees(_) => Self::Trees,
            Structures::Graphs(_) => Self::Graphs,
        }
    }
    pub(crate) fn describe(self, labels: &Labels) -> String {
        let labels = if self == Self::Graphs {
            crate::graphs::node_labels(labels)
        } else {
            describe(labels)
        };
        match self {
            Self::Vectors => labels,
            Self::Sequences => format!("sequences of {labels}"),
            Self::Trees => format!("trees of {labels}"),
            Self::Graphs => format!("graphs of {labels}"),
        }
    }
}

/// How far the training data reached, which bounds what a state can unfold into.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Extent {
    pub(crate) horizon: Option<usize>,
    pub(crate) levels: usize,
    pub(crate) routes: usize,
}

impl Extent {
    pub(crate) fn of(columns: &Columns, horizon: Option<usize>) -> Self {
        let levels = columns.depths().into_iter().max().map_or(0, |deepest| deepest as usize + 1);
        Self { horizon, levels, routes: columns.routes() }
    }
}

impl Autoencoder {
    /// p, the number of values in a state.
    pub fn dimension(&self) -> usize {
        self.singular_values.len()
    }

    /// The singular values of Ξ, one per dimension, descending. An exact fit with a horizon needs
    /// further dimensions to decode, whose values are 0.
    pub fn singular_values(&self) -> &[f64] {
        &self.singular_values
    }

    /// The share of Ξ's squared Frobenius norm that the states keep.
    pub fn energy(&self) -> f64 {
        self.singular_values.iter().map(|value| (value / self.norm).powi(2)).sum::<f64>().min(1.0)
    }

    /// Whether the solver met its tolerance.
    pub fn converged(&self) -> bool {
        self.converged
    }

    /// The horizon of the fit.
    pub fn horizon(&self) -> Option<usize> {
        self.extent.horizon
    }

    /// The constant in the presence channel, if the fit added one.
    pub fn presence(&self) -> Option<f64> {
        self.features.presence
    }

    /// No labels, but the kind, width and feature names of the training labels.
    pub fn label_template(&self) -> &Labels {
        &self.features.template
    }

    /// What the model takes, as a plural noun for messages.
    pub fn kind(&self) -> String {
        self.kind.describe(&self.features.template)
    }

    /// Whether it was fitted on plain vectors.
    pub fn takes_vectors(&self) -> bool {
        self.kind == Kind::Vectors
    }

    /// Whether [`Self::decode`] can tell a structure's shape from its state alone.
    pub fn decodes_shapes(&self) -> bool {
        self.features.are_symbols()
            || self.features.presence.is_some()
            || self.kind == Kind::Vectors
    }

    /// A, p × k: a column per feature of [`Self::label_template`], then one for any presence channel.
    pub fn input_matrix(&self) -> Mat<f64> {
        let compact = match &self.weights {
            Weights::System(system) => system.input.clone(),
            Weights::Basis(basis) => {
                input_matrix(basis.states.transpose(), &basis.columns, self.features.len())
            }
        };
        let width = self.features.template.width();
        let kept = self.features.kept.iter().map(|&feature| feature as usize);
        let mut matrix =
            Mat::zeros(self.dimension(), width + usize::from(self.presence().is_some()));
        for (feature, column) in kept.chain([width]).zip(compact.col_iter()) {
            matrix.col_mut(feature).copy_from(column);
        }
        matrix
    }

    /// B for each child position, p × p. Each is formed as it is reached, since all may be large.
    pub fn transitions(&self) -> Box<dyn ExactSizeIterator<Item = Mat<f64>> + '_> {
        match &self.weights {
            Weights::System(system) => {
                Box::new(system.transitions.iter().map(Transition::to_dense))
            }
            Weights::Basis(basis) => {
                let pushes = basis.columns.pushes().into_iter();
                Box::new(pushes.map(|push| dense_transition([basis.states.transpose(); 2], &push)))
            }
        }
    }

    /// Makes a model of named sparse features take symbols instead, each as the feature of its name.
    /// Any other model is returned as it is.
    #[must_use]
    pub fn taking_symbols(mut self) -> Self {
        let Features { template, kept, presence } = &self.features;
        if let (Labels::Sparse(_), Some(names), None) = (template, template.names(), presence) {
            let symbols: SymbolLabels = kept.iter().map(|&feature| names.text(feature)).collect();
            let kept = symbols.symbols().to_vec();
            let template = Labels::from(symbols).select([]).expect("no labels always fit");
            self.features = Features { template, kept, presence: None };
        }
        self
    }

    pub(crate) fn check_structure(&self, data: &Structures) -> Result<()> {
        let fits = match data {
            Structures::Sequences(it) if self.kind == Kind::Vectors => it.longest() <= 1,
            Structures::Sequences(_) => self.kind == Kind::Sequences,
            Structures::Trees(_) => self.kind == Kind::Trees,
            Structures::Graphs(_) => self.kind == Kind::Graphs,
        };
        fits.then_some(()).ok_or_else(|| self.wrong_kind(data.kind()))
    }

    pub(crate) fn wrong_kind(&self, found: impl Into<String>) -> AutoencoderError {
        AutoencoderError::WrongKind { expected: self.kind(), found: found.into() }
    }
}
