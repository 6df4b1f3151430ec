//! Which way a model is trained, and what that makes of it.

use std::fmt;

use serde::{Deserialize, Serialize};
use xifold_core::Control;
use xifold_kernels::Batch;

use super::cheap_features;
use crate::learning::job::Job;
use crate::learning::{Result, source};

/// Beyond this many items, features are used where they give the same model. The kernel route then
/// searches on a sample, since its values grow with the square of the items and the choice hardly changes.
pub(in crate::learning) const MOST_PAIRED: usize = 12_000;
/// Beyond this many distinct items, whose matrix takes 5 GB, an approximation is used if need be.
const MOST_EXACT: usize = 25_000;

/// Whether to train from kernel values or from features.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Route {
    /// Features beyond 12,000 items if the kernel has cheap ones, and always beyond 25,000 distinct items.
    #[default]
    Auto,
    /// Kernel values: always exact, in time that grows with at least the square of the items.
    Kernel,
    /// Features, approximate ones if need be, in time that grows about as the data does.
    Linear,
}

/// What a model was trained from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Solution {
    /// The kernel's values.
    Kernel,
    /// The kernel's own features, which give the same model.
    Features,
    /// The features of `sst` with a `max_size`, which approximates the kernel that was asked for.
    SmallFragments {
        /// The most productions in a fragment.
        max_size: usize,
    },
    /// Each item's projection on the span of some training items, which approximates the kernel.
    Nystrom {
        /// The number of those items.
        landmarks: usize,
    },
}

impl Solution {
    /// Whether the model is that of the kernel that was asked for.
    pub fn is_exact(self) -> bool {
        matches!(self, Self::Kernel | Self::Features)
    }
}

impl fmt::Display for Solution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Kernel => write!(f, "kernel values"),
            Self::Features => write!(f, "linear and exact, on the kernel's own features"),
            Self::SmallFragments { max_size } => {
                write!(
                    f,
                    "linear and approximate, on the fragments of up to {max_size} productions"
                )
            }
            Self::Nystrom { landmarks } => {
                write!(f, "linear and approximate, on Nyström features of {landmarks} landmarks")
            }
        }
    }
}

/// Whether the search for a model of `items` runs on features.
pub(in crate::learning) fn is_linear(
    job: &Job<'_>,
    items: &[usize],
    control: &Control,
) -> Result<bool> {
    if job.settings.route != Route::Auto || items.len() <= MOST_PAIRED {
        return Ok(job.settings.route == Route::Linear);
    }
    let few = super::features::spread(items, super::features::PROBED);
    for kernel in &job.kernels {
        let fitted = source::fit(kernel, &job.data, &few, &control.silent())?;
        if cheap_features(&fitted, &job.data, items, control)?.is_none() {
            // The first items mostly settle it.
            let are_many = |count: usize| -> Result<bool> {
                let first = Batch::part(&*job.data, &items[..count.min(items.len())], control)?;
                Ok(first.distinct()?.0.items() > MOST_EXACT)
            };
            return Ok(
                items.len() > MOST_EXACT && (are_many(2 * MOST_EXACT)? || are_many(usize::MAX)?)
            );
        }
    }
    Ok(true)
}
