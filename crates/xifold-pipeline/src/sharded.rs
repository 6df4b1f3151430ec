//! An autoencoder of data that comes in parts.

use xifold_autoencoder::{AutoencoderError, Settings, Statistics};
use xifold_core::{Bytes, Control};
use xifold_structures::{Labels, StructureError, Structures};

use crate::{Expression, Fitted};

type Result<T> = std::result::Result<T, AutoencoderError>;

/// Up to this much data is fitted as a whole, which keeps even the smallest singular values.
const FITTED_WHOLE: u64 = 64 << 20;
/// The least data that is worth a pass over the sums.
const SUMMED_AT_ONCE: u64 = 4 << 20;

/// Fits an autoencoder to shards that arrive one by one.
///
/// Sequences under a horizon are folded into [`Statistics`] and dropped, once they outgrow both
/// those and 64 MiB (or an eighth of the budget). Memory then stays as it is, however many follow.
/// Anything else is kept, and fitted as one collection.
///
/// ```
/// use xifold_autoencoder::{Dimension, Settings};
/// use xifold_core::Control;
/// use xifold_pipeline::ShardedFit;
/// use xifold_structures::Sequences;
///
/// let settings = Settings { horizon: Some(4), ..Settings::new(Dimension::Fixed(3)) };
/// let (mut fit, control) = (ShardedFit::new(settings, None), Control::default());
/// for read in ["GATTACA", "CAN"] {
///     fit.add(Sequences::from_strings([read])?.into(), &control)?;
/// }
/// assert_eq!(fit.finish(&control)?.codec().unwrap().system().label_template().width(), 5);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct ShardedFit {
    settings: Settings,
    label_kernel: Option<Expression>,
    /// The first item, which all others must be like.
    example: Option<Structures>,
    held: Vec<Structures>,
    held_size: Bytes,
    /// The most features and the most steps of what was added.
    extent: (usize, usize),
    sums: Option<Statistics>,
}

impl ShardedFit {
    /// The arguments are those of [`Fitted::autoencoder`].
    pub fn new(settings: Settings, label_kernel: Option<Expression>) -> Self {
        let (example, held, held_size, extent, sums) = Default::default();
        Self { settings, label_kernel, example, held, held_size, extent, sums }
    }

    /// Takes the next shard. Fails if it is of another kind than the earlier ones.
    pub fn add(&mut self, shard: Structures, control: &Control) -> Result<()> {
        if shard.is_empty() {
            return Ok(());
        }
        let own = shard.select(&[0])?;
        match self.example.as_ref().map(|example| example.join(&[&own])) {
            Some(Err(StructureError::Unlike { expected, found })) => {
                return Err(AutoencoderError::UnlikeShards { expected, found });
            }
            _ => self.example.get_or_insert(own),
        };
        let longest = if let Structures::Sequences(it) = &shard { it.longest() } else { 0 };
        self.extent = (self.extent.0.max(shard.labels().width()), self.extent.1.max(longest));
        self.held_size = self.held_size + size_of_shard(&shard);
        self.held.push(shard);

        let budget = control.memory().0;
        let least = if self.sums.is_some() { SUMMED_AT_ONCE } else { FITTED_WHOLE }.min(budget / 8);
        match self.size_of_sums() {
            Some(sums) if self.held_size.0 >= least.max(sums.0) => self.sum_held(control),
            // Joining the shards copies them.
            _ if self.held.len() > 1 => {
                Ok(control.reserve("holding the data", self.held_size + self.held_size)?)
            }
            _ => Ok(()),
        }
    }

    /// Whether the fit will be from sums.
    pub fn is_summed(&self) -> bool {
        self.sums.is_some()
    }

    /// The model of all that was added.
    pub fn finish(mut self, control: &Control) -> Result<Fitted> {
        if self.is_summed() {
            self.sum_held(control)?;
        }
        match (self.take_held()?, &self.sums) {
            (_, Some(sums)) => Ok(Fitted::Autoencoder(sums.fit(&self.settings, control)?)),
            (Some(all), _) => {
                Fitted::autoencoder(&all, &self.settings, self.label_kernel.as_ref(), control)
            }
            (None, None) => Err(AutoencoderError::NoSignal),
        }
    }

    /// About the memory of the statistics, if they can stand in for the data.
    fn size_of_sums(&self) -> Option<Bytes> {
        let adds_up =
            matches!(self.example, Some(Structures::Sequences(_))) && self.label_kernel.is_none();
        let lags = self.settings.horizon.filter(|_| adds_up)?.min(self.extent.1);
        Some(Bytes::of::<f64>((self.extent.0 as f64 * lags as f64).powi(2) / 2.0))
    }

    fn take_held(&mut self) -> Result<Option<Structures>> {
        self.held_size = Bytes(0);
        let mut held = std::mem::take(&mut self.held);
        Ok(match &held[..] {
            [] | [_] => held.pop(),
            [first, others @ ..] => Some(first.join(&others.iter().collect::<Vec<_>>())?),
        })
    }

    fn sum_held(&mut self, control: &Control) -> Result<()> {
        if let Some(held) = self.take_held()? {
            let added = Statistics::new(&held, &self.settings, &control.silent())?;
            self.sums = Some(match &self.sums {
                Some(sums) => sums.merged(&added, control)?,
                None => added,
            });
        }
        Ok(())
    }
}

fn size_of_shard(shard: &Structures) -> Bytes {
    let (labels, nodes) = (shard.labels(), shard.labels().len());
    let own = match labels {
        Labels::Symbols(_) => 4 * nodes,
        Labels::Dense(it) => 8 * it.values().len(),
        Labels::Sparse(it) => (0..nodes).map(|node| 4 + 12 * it.row(node).0.len()).sum(),
    };
    let links = if let Structures::Sequences(_) = shard { 0 } else { 12 * nodes };
    Bytes((own + links + 4 * shard.len()) as u64)
}
