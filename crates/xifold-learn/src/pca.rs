use xifold_core::Control;
use xifold_svd::faer::reborrow::ReborrowMut;
use xifold_svd::faer::{Mat, MatMut, MatRef};
use xifold_svd::{Options, SymmetricOperator, eigen};

use crate::example::{items_and_weights, merged};
use crate::{Example, Machine, Machines, Result, RowCache};

/// The result of [`principal_components`].
#[derive(Debug, Clone, PartialEq)]
pub struct Components {
    /// A machine per component, whose score is an item's coordinate.
    pub machines: Machines,
    /// The eigenvalues of the centred matrix, descending: each coordinate's weighted sum of squares.
    pub eigenvalues: Vec<f64>,
    /// The sum of all eigenvalues, found or not.
    pub total: f64,
    /// Whether every component met the tolerance.
    pub converged: bool,
}

/// Kernel PCA: the `count` directions of greatest variance in feature space, or as many as there are.
///
/// It takes a pass over the rows for each 16 Lanczos vectors, and O(n × `count`) memory.
///
/// ```
/// use xifold_core::{Bytes, Control};
/// use xifold_learn::{DotProducts, Example, RowCache, principal_components};
///
/// let (points, control) = (DotProducts::new(&[3.0, 1.0, 7.0], 1)?, Control::default());
/// let rows = RowCache::new(&points, Bytes(1 << 20));
/// let found = principal_components(&rows, &Example::each([(); 2]), 5, 0, &control)?;
/// assert_eq!(found.eigenvalues.len(), 1);
/// assert!((found.machines.score_items(&rows, &[2], &control)?[0] - 5.0).abs() < 1e-12);
/// # Ok::<(), xifold_learn::LearnError>(())
/// ```
pub fn principal_components(
    rows: &RowCache<'_>,
    examples: &[Example],
    count: usize,
    seed: u64,
    control: &Control,
) -> Result<Components> {
    let (items, weights) = items_and_weights(&merged(examples, rows.items())?);
    let (size, mass) = (items.len(), weights.iter().sum::<f64>());
    let mut means = Mat::zeros(size, 1);
    rows.multiply(&items, Mat::from_fn(size, 1, |i, _| weights[i] / mass).as_ref(), means.as_mut());
    let means = means.col_as_slice(0);
    let weighted = |of: &dyn Fn(usize) -> f64| (0..size).map(|i| weights[i] * of(i)).sum::<f64>();
    let trace = weighted(&|i| rows.diagonal()[items[i]]);

    let roots = weights.iter().map(|weight| weight.sqrt()).collect();
    let centred = Centred { rows, items: &items, roots, mass };
    let spectrum = eigen(&centred, count, &Options { seed, ..Options::default() }, control)?;
    // Centring cancels digits, so what is left of a zero is relative to the matrix before it.
    let real = spectrum.values.partition_point(|&value| value > 16.0 * f64::EPSILON * trace);
    let coefficients = centred.coefficients(spectrum.vectors.subcols(0, real));
    let machine = |component: usize| {
        let scale = spectrum.values[component].sqrt().recip();
        let scaled = || coefficients.col_as_slice(component).iter().map(move |it| it * scale);
        Machine::over(&items, scaled(), -scaled().zip(means).map(|(a, b)| a * b).sum::<f64>())
    };
    Ok(Components {
        machines: Machines::new((0..real).map(machine).collect())?,
        eigenvalues: spectrum.values[..real].to_vec(),
        total: (trace - weighted(&|i| means[i])).max(0.0),
        converged: spectrum.converged,
    })
}

/// The kernel of items less their weighted mean, each scaled by the root of its weight.
struct Centred<'a> {
    rows: &'a RowCache<'a>,
    items: &'a [usize],
    roots: Vec<f64>,
    mass: f64,
}

impl Centred<'_> {
    /// Combinations of the centred, scaled items, as combinations of the items themselves.
    fn coefficients(&self, x: MatRef<'_, f64>) -> Mat<f64> {
        let mut result = Mat::from_fn(x.nrows(), x.ncols(), |i, j| self.roots[i] * x[(i, j)]);
        for column in result.col_iter_mut() {
            let share = column.as_ref().sum() / self.mass;
            column.iter_mut().zip(&self.roots).for_each(|(it, root)| *it -= share * root * root);
        }
        result
    }
}

impl SymmetricOperator for Centred<'_> {
    fn size(&self) -> usize {
        self.items.len()
    }

    fn multiply(&self, x: MatRef<'_, f64>, mut out: MatMut<'_, f64>) {
        self.rows.multiply(self.items, self.coefficients(x).as_ref(), out.rb_mut());
        for column in out.col_iter_mut() {
            let weighted =
                column.as_ref().iter().zip(&self.roots).map(|(it, root)| it * root * root);
            let mean = weighted.sum::<f64>() / self.mass;
            column.iter_mut().zip(&self.roots).for_each(|(it, root)| *it = (*it - mean) * root);
        }
    }
}
