use std::sync::Arc;

use rayon::prelude::*;

use crate::{Batch, Decomposition, Features, KernelError, Result};

/// A kernel with all its parameters known. It holds no items.
///
/// Implement [`features`](Self::features), [`index`](Self::index) or both. Either sees one [`Batch`]
/// with one vocabulary, even when rows and columns come from different files. The value of a pair
/// must not depend on what else is in the batch.
///
/// A kernel that learns from data does so before this point: its settings type has a `fit` that
/// returns a `Kernel`.
///
/// ```
/// use xifold_core::Control;
/// use xifold_kernels::{Batch, Features, Gram, Kernel, KernelError};
/// use xifold_structures::{Sequences, Structures};
///
/// struct Length;
///
/// impl Kernel for Length {
///     fn features(&self, batch: &Batch) -> Result<Features, KernelError> {
///         let items = batch.structures()?;
///         Features::collect(batch, 1, |item, row| row.push((0, items.nodes(item).len() as f64)))
///     }
/// }
///
/// let words = Structures::from(Sequences::from_strings(["ab", "abc"])?);
/// let control = Control::default();
/// assert_eq!(Gram::new(&Length, &words, &control)?.matrix(&control)?.values(), [4., 6., 6., 9.]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Kernel: Send + Sync {
    /// A vector per item, whose dot products are the kernel's values. Items added at the end of a batch
    /// may add features, but must keep the order of the others.
    fn features(&self, _batch: &Batch) -> Result<Features> {
        Err(KernelError::NoFeatures)
    }

    /// Prepares to compare any item of `batch` with its columns.
    fn index(&self, batch: &Batch) -> Result<Arc<dyn Index>> {
        Ok(self.features(batch)?.into_index(batch))
    }

    /// The kernel as a sum over fragments, to explain scores with. Feature maps have one, and so do
    /// subset trees, also when normalised, scaled and added. Others give [`KernelError::NoFeatures`].
    fn decompose(&self, batch: &Batch) -> Result<Decomposition> {
        Ok(Decomposition::of(self.features(batch)?, batch))
    }
}

impl<K: Kernel + ?Sized> Kernel for Arc<K> {
    fn features(&self, batch: &Batch) -> Result<Features> {
        K::features(self, batch)
    }

    fn index(&self, batch: &Batch) -> Result<Arc<dyn Index>> {
        K::index(self, batch)
    }

    fn decompose(&self, batch: &Batch) -> Result<Decomposition> {
        K::decompose(self, batch)
    }
}

/// A kernel bound to a [`Batch`]. Items are numbered as they are there.
///
/// Values are scaled, so that they stay within `f64` where the kernel does not: k(x, y) is the value
/// given times exp([`log_scale`](Self::log_scale) of x + that of y).
pub trait Index: Send + Sync {
    /// Writes the values of each of `rows` against the first `width` columns, row after row, into
    /// `out`, which starts as zeros. There is at least one row and one column. Calls come from many
    /// threads. Once the batch's job is cancelled, a call may return early.
    fn fill(&self, rows: &[usize], width: usize, out: &mut [f64]);

    /// The value of `item` against itself.
    fn own(&self, item: usize) -> f64;

    /// The natural logarithm of the factor taken out of `item`'s values.
    fn log_scale(&self, _item: usize) -> f64 {
        0.0
    }
}

pub(crate) fn per_item<T: Send>(items: usize, of: impl Fn(usize) -> T + Send + Sync) -> Vec<T> {
    (0..items).into_par_iter().map(of).collect()
}

/// exp(log scale) of every item, after a check that no true value overflows.
pub(crate) fn unscaling_factors(index: &dyn Index, items: usize) -> Result<Vec<f64>> {
    let factor = |item| {
        let scale = index.log_scale(item);
        // No value exceeds the largest on the diagonal.
        let size = if scale > 0.0 { index.own(item).ln() + 2.0 * scale } else { 0.0 };
        if size >= f64::MAX.ln() {
            return Err(KernelError::Overflow { exponent: size / std::f64::consts::LN_10 });
        }
        Ok(scale.exp().min(f64::MAX))
    };
    per_item(items, factor).into_iter().collect()
}
