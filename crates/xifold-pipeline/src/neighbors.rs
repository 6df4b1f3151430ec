//! The most similar items.

use xifold_core::Control;
use xifold_kernels::Gram;
use xifold_structures::Dataset;

use crate::learning::{first_default, used_fields};
use crate::{Expression, FittedKernel, TrainError};

/// The result of [`neighbors`].
#[derive(Debug, Clone, PartialEq)]
pub struct Neighbors {
    /// The kernel, as fitted to the collection that was searched.
    pub kernel: FittedKernel,
    /// For each item, the positions of its neighbours and their kernel values, the largest first.
    pub lists: Vec<Vec<(usize, f64)>>,
}

/// For each item of `data`, the `top` items of `against` with the largest values of `kernel`, or of
/// the first default one. Without `against`, the other items of `data` are searched.
///
/// The result is exact, and of equal values the earlier item comes first. Time is that of the Gram
/// matrix, but memory is linear in the number of items.
///
/// ```
/// use xifold_core::Control;
/// use xifold_structures::{Dataset, Sequences};
///
/// let words = Dataset::single(Sequences::from_strings(["kernel", "forest", "kernels"])?);
/// let found = xifold_pipeline::neighbors(&words, None, None, 1, &Control::default())?;
/// assert_eq!(found.lists[0][0].0, 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn neighbors(
    data: &Dataset,
    against: Option<&Dataset>,
    kernel: Option<&Expression>,
    top: usize,
    control: &Control,
) -> Result<Neighbors, TrainError> {
    let searched = against.unwrap_or(data);
    let kernel = kernel.cloned().map_or_else(|| first_default(searched), Ok)?;
    let searched = used_fields(searched, std::slice::from_ref(&kernel))?;
    let kernel = kernel.fit(&searched, control)?;
    let gram = match against {
        Some(_) => Gram::between(&kernel, data, &*searched, control)?,
        None => Gram::new(&kernel, &*searched, control)?,
    };
    Ok(Neighbors { lists: gram.nearest(top, against.is_none(), control)?, kernel })
}
