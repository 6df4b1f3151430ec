//! Fitting from sums over sequences, which need never be in memory together.

use std::num::NonZeroUsize;

use faer::MatRef;
use serde::{Deserialize, Serialize};
use xifold_core::{Bytes, Control};
use xifold_structures::{Labels, Sequences, SparseLabels, Structures, SymbolLabels};
use xifold_svd::{Options, Spectrum, Wanted, svd_from_gram};
use xifold_xi::{ColumnGram, Placed};

use crate::error::Result;
use crate::features::{Features, describe, largest, presence_beside};
use crate::fit::{Solved, span_cut_rows};
use crate::model::Kind;
use crate::{Autoencoder, AutoencoderError, Dimension, Settings};

/// All that a fit needs of some sequences, in a size that does not grow with their number.
///
/// Shards may differ in their lengths, symbols and sparse features. Merged in their order, they give
/// the model that [`Settings::fit`] gives on all the data; another order may change its signs.
/// With c = features × horizon, the statistics hold c² / 2 values, and a fit takes about 4c² more.
///
/// ```
/// use xifold_autoencoder::{Dimension, Settings, Statistics};
/// use xifold_core::Control;
/// use xifold_structures::Sequences;
///
/// let settings = Settings { horizon: Some(4), ..Settings::new(Dimension::Fixed(3)) };
/// let control = Control::default();
/// let first = Statistics::new(&Sequences::from_strings(["GATTACA"])?.into(), &settings, &control)?;
/// let second = Statistics::new(&Sequences::from_strings(["NAN"])?.into(), &settings, &control)?;
/// let summed = first.merged(&second, &control)?.fit(&settings, &control)?;
///
/// let whole = settings.fit(&Sequences::from_strings(["GATTACA", "NAN"])?.into(), &control)?;
/// assert!((summed.input_matrix() - whole.input_matrix()).norm_max() < 1e-12);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored")]
pub struct Statistics {
    features: Features,
    horizon: Option<NonZeroUsize>,
    sizes: Sizes,
    gram: ColumnGram,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Sizes {
    items: u64,
    steps: u64,
    longest: usize,
    largest_value: f64,
}

#[derive(Deserialize)]
struct Stored {
    features: Features,
    horizon: Option<NonZeroUsize>,
    sizes: Sizes,
    gram: ColumnGram,
}

impl TryFrom<Stored> for Statistics {
    type Error = &'static str;

    fn try_from(
        Stored { features, horizon, sizes, gram }: Stored,
    ) -> std::result::Result<Self, Self::Error> {
        let sound = features.is_consistent()
            && features.len() == gram.features()
            && (0.0..=f64::MAX).contains(&sizes.largest_value);
        sound
            .then_some(Self { features, horizon, sizes, gram })
            .ok_or("the statistics are inconsistent")
    }
}

impl Statistics {
    /// Sums over `data`, which must be sequences or vectors. Of the `settings`, only the horizon
    /// and the presence channel matter.
    pub fn new(data: &Structures, settings: &Settings, control: &Control) -> Result<Self> {
        let (_, horizon) = settings.checked()?;
        let features = Features::of(data.labels(), settings.presence)?;
        let training = features.training_data(data)?;
        let Structures::Sequences(sequences) = &*training else {
            return Err(AutoencoderError::Setting("only the statistics of sequences add up"));
        };
        let gram = ColumnGram::new(sequences, horizon, control)?;
        Ok(Self { features, horizon, sizes: Sizes::of(sequences, data.labels()), gram })
    }

    /// The statistics of these sequences followed by those of `other`. Takes time linear in their size.
    pub fn merged(&self, other: &Self, control: &Control) -> Result<Self> {
        if self.horizon != other.horizon {
            return Err(AutoencoderError::Setting("all shards must have one horizon"));
        }
        // Data without steps cannot tell what its labels would be.
        if let Some((empty, full)) =
            [(other, self), (self, other)].into_iter().find(|pair| pair.0.sizes.steps == 0)
        {
            return Ok(Self { sizes: full.sizes.with(empty.sizes), ..full.clone() });
        }
        let sizes = self.sizes.with(other.sizes);
        let features = self.features.union(&other.features, sizes.largest_value)?;
        let parts = [self, other]
            .map(|part| Placed { gram: &part.gram, features: part.features.places_in(&features) });
        let magnitude = sizes.largest_value.max(features.presence.unwrap_or(0.0));
        let gram = ColumnGram::sum(&parts, magnitude, control)?;
        Ok(Self { features, horizon: self.horizon, sizes, gram })
    }

    /// The number of sequences.
    pub fn items(&self) -> u64 {
        self.sizes.items
    }

    /// The steps of all sequences.
    pub fn steps(&self) -> u64 {
        self.sizes.steps
    }

    /// Fits with the dimension and the solver of `settings`, in a time that the amount of data does
    /// not change.
    ///
    /// Sums of squares blur the singular values below about 1e-4 σ₁. A model that takes one of
    /// those is not [`converged`](Autoencoder::converged).
    pub fn fit(&self, settings: &Settings, control: &Control) -> Result<Autoencoder> {
        let (dimension, _) = settings.checked()?;
        let (size, norm, unit) = (self.gram.size(), self.gram.norm(), self.gram.unit());
        if size == 0 {
            return Err(AutoencoderError::NoSignal);
        }
        let work = format!("fitting from the products of {size} columns");
        control.reserve(&work, Bytes::of::<f64>(3.0 * (size as f64).powi(2)))?;
        let wanted = match dimension {
            Dimension::Fixed(count) => Wanted::Count(count),
            Dimension::Energy(share) => Wanted::Norm(norm / unit * share.sqrt()),
            Dimension::Exact => Wanted::Rank,
        };
        let all: Vec<_> = (0..size as u32).collect();
        let mut spectrum =
            self.solve(self.gram.matrix(&all).as_ref(), wanted, &settings.solver, control)?;
        spectrum.values.iter_mut().for_each(|value| *value *= unit);

        let (columns, horizon) = (self.gram.columns(), self.horizon.map(NonZeroUsize::get));
        let cut = horizon.is_some_and(|horizon| horizon < self.sizes.longest);
        if dimension == Dimension::Exact && spectrum.values.len() < size && cut {
            let span = |level: Vec<u32>| {
                let (part, quiet) = (self.gram.matrix(&level), control.silent());
                Ok((
                    level,
                    self.solve(part.as_ref(), Wanted::Rank, &settings.solver, &quiet)?.vectors,
                ))
            };
            spectrum = span_cut_rows(columns.levels().into_iter().map(span), spectrum, control)?;
        }
        let vectors = self.sizes.longest == 1 && self.sizes.steps == self.sizes.items;
        let kind = if vectors { Kind::Vectors } else { Kind::Sequences };
        Solved { kind, features: self.features.clone(), columns, spectrum, norm }
            .into_model(horizon, false, control)
    }

    fn solve(
        &self,
        gram: MatRef<'_, f64>,
        wanted: Wanted,
        options: &Options,
        control: &Control,
    ) -> Result<Spectrum> {
        Ok(svd_from_gram(gram, self.sizes.steps, wanted, options, control)?)
    }
}

impl Sizes {
    fn of(sequences: &Sequences, labels: &Labels) -> Self {
        let (items, steps) = (sequences.len() as u64, labels.len() as u64);
        Self { items, steps, longest: sequences.longest(), largest_value: largest(labels) }
    }

    fn with(self, other: Self) -> Self {
        Self {
            items: self.items.saturating_add(other.items),
            steps: self.steps.saturating_add(other.steps),
            longest: self.longest.max(other.longest),
            largest_value: self.largest_value.max(other.largest_value),
        }
    }
}

impl Features {
    /// Those of both kinds of data together, whose largest value is `largest`. New names come last.
    fn union(&self, other: &Self, largest: f64) -> Result<Self> {
        let (expected, found) = (describe(&self.template), describe(&other.template));
        if expected != found {
            return Err(AutoencoderError::UnlikeShards { expected, found });
        }
        if self.presence.is_some() != other.presence.is_some() {
            return Err(AutoencoderError::Setting(
                "all shards or none must have a presence channel",
            ));
        }
        let names = [self, other].into_iter().flat_map(|it| it.template.names());
        let names: xifold_structures::Vocabulary = names.flat_map(|it| it.texts()).collect();
        let template = match &self.template {
            Labels::Symbols(_) => SymbolLabels::new(names, Vec::new())?.into(),
            Labels::Dense(_) => self.template.clone(),
            Labels::Sparse(ours) if ours.names().is_some() => SparseLabels::named(names).into(),
            Labels::Sparse(ours) => {
                SparseLabels::numbered(ours.width().max(other.template.width())).into()
            }
        };
        let mut kept = [self.kept_in(&template), other.kept_in(&template)].concat();
        kept.sort_unstable();
        kept.dedup();
        Ok(Self { template, kept, presence: self.presence.map(|_| presence_beside(largest)) })
    }

    /// The number of each kept feature in a `template` that has them all.
    fn kept_in(&self, template: &Labels) -> Vec<u32> {
        match self.template.names().zip(template.names()) {
            Some((ours, all)) => {
                self.kept.iter().filter_map(|&it| all.get(ours.text(it))).collect()
            }
            None => self.kept.clone(),
        }
    }

    /// For each input, the same input of `all`, and the factor between their values.
    fn places_in(&self, all: &Self) -> Vec<(usize, f64)> {
        let kept = self.kept_in(&all.template).into_iter().filter_map(|it| all.input_of(it));
        let presence = all.presence_input().zip(self.presence).map(|(to, own)| (to.0, to.1 / own));
        kept.map(|input| (input, 1.0)).chain(presence).map(|it| (it.0 as usize, it.1)).collect()
    }
}
