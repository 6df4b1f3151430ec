//! Coordinates and clusters for items without targets.

use std::borrow::Cow;

use xifold_core::Control;
use xifold_learn::metrics::adjusted_rand;
use xifold_learn::{Clusters, Example, KMeans, principal_components};
use xifold_structures::Dataset;

use super::source::{Values, used_fields};
use super::targets::{Classes, labelled, texts};
use super::{Expansion, Result, Task, TrainError, first_default, picked};
use crate::{Expression, FittedKernel};

/// The result of [`project`].
#[derive(Debug, Clone, PartialEq)]
pub struct Projection {
    /// Its [scores](Expansion::scores) are the coordinates of new items.
    pub expansion: Expansion,
    /// The coordinates of the data, item after item.
    pub coordinates: Vec<f64>,
    /// The eigenvalues of the centred kernel matrix, one per coordinate.
    pub eigenvalues: Vec<f64>,
    /// The share of the variance that each coordinate holds.
    pub shares: Vec<f64>,
    /// Whether every solver reached its tolerance.
    pub converged: bool,
}

/// Kernel PCA: up to `dimension` coordinates per item, under `kernel` or the first default one.
///
/// ```
/// use xifold_core::Control;
/// use xifold_structures::{Dataset, Sequences};
///
/// let words = Dataset::single(Sequences::from_strings(["abab", "baba", "xyz"])?);
/// let found = xifold_pipeline::project(&words, None, 1, 0, &Control::default())?;
/// assert!(found.coordinates[0] * found.coordinates[2] < 0.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn project(
    data: &Dataset,
    kernel: Option<&Expression>,
    dimension: usize,
    seed: u64,
    control: &Control,
) -> Result<Projection> {
    let space = Space::new(data, kernel, control)?;
    let rows = space.values.cache();
    let found = principal_components(&rows, &space.examples(), dimension, seed, control)?;
    if found.eigenvalues.is_empty() {
        return Err(TrainError::Settings(
            "the items are all alike under this kernel, so there is nothing to project",
        ));
    }
    Ok(Projection {
        coordinates: found.machines.score_items(&rows, &space.values.places, control)?,
        expansion: space.expansion(found.machines)?,
        shares: found.eigenvalues.iter().map(|value| (value / found.total).min(1.0)).collect(),
        eigenvalues: found.eigenvalues,
        converged: found.converged && space.kernel.converged(),
    })
}

/// The result of [`cluster`]. Clusters are numbered from 0, the largest first.
#[derive(Debug, Clone, PartialEq)]
pub struct Clustering {
    /// A machine per cluster; the nearest centre scores highest.
    pub expansion: Expansion,
    /// Each item's cluster.
    pub assignments: Vec<usize>,
    /// The sum of squared distances to the centres.
    pub inertia: f64,
    /// The adjusted Rand index against the data's classes, if it has any.
    pub agreement: Option<f64>,
    /// Whether every solver reached its tolerance.
    pub converged: bool,
}

impl Clustering {
    /// The nearest cluster of each item of `data`.
    pub fn assign(&self, data: &Dataset, control: &Control) -> Result<Vec<usize>> {
        let clusters = self.expansion.machines().machines().len();
        Ok(self.expansion.scores(data, control)?.chunks(clusters).map(Clusters::nearest).collect())
    }
}

/// Kernel k-means, under `kernel` or the first default one.
///
/// ```
/// use xifold_core::Control;
/// use xifold_structures::{Dataset, Sequences};
///
/// let words = Dataset::single(Sequences::from_strings(["abab", "baba", "xyz"])?);
/// assert_eq!(xifold_pipeline::cluster(&words, None, 2, 0, &Control::default())?.assignments, [0, 0, 1]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn cluster(
    data: &Dataset,
    kernel: Option<&Expression>,
    clusters: usize,
    seed: u64,
    control: &Control,
) -> Result<Clustering> {
    let space = Space::new(data, kernel, control)?;
    let found = KMeans { seed, ..KMeans::new(clusters) }.fit(
        &space.values.cache(),
        &space.examples(),
        control,
    )?;
    let mut agreement = None;
    if matches!(Task::guess(data), Ok(Task::Classify)) {
        let truth = Classes::new(texts(data)).positions(texts(data))?;
        agreement = Some(adjusted_rand(&truth, &picked(&found.assignments, &labelled(data)?)));
    }
    Ok(Clustering {
        expansion: space.expansion(found.machines)?,
        assignments: found.assignments,
        inertia: found.inertia,
        agreement,
        converged: found.converged && space.kernel.converged(),
    })
}

/// Data under a kernel.
struct Space<'a> {
    data: Cow<'a, Dataset>,
    kernel: FittedKernel,
    values: Values,
}

impl<'a> Space<'a> {
    fn new(data: &'a Dataset, kernel: Option<&Expression>, control: &Control) -> Result<Self> {
        let kernel = match kernel {
            Some(kernel) => kernel.clone(),
            None => first_default(data)?,
        };
        let data = used_fields(data, std::slice::from_ref(&kernel))?;
        let kernel = kernel.fit(&data, control)?;
        Ok(Self { values: Values::of(&kernel, &data, control)?, data, kernel })
    }

    fn examples(&self) -> Vec<Example> {
        self.values.places.iter().map(|&place| Example::new(place, ())).collect()
    }

    fn expansion(&self, machines: xifold_learn::Machines) -> Result<Expansion> {
        let all: Vec<_> = (0..self.data.len()).collect();
        let item_at = self.values.item_at(&all);
        Expansion::new(self.kernel.clone(), machines, &self.data, |row| item_at[row])
    }
}
