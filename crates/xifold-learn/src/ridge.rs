use rayon::prelude::*;
use xifold_core::{Bytes, Control};
use xifold_svd::algebra::threads_for;
use xifold_svd::faer::dyn_stack::{MemBuffer, MemStack};
use xifold_svd::faer::linalg::cholesky::llt::factor::{
    cholesky_in_place, cholesky_in_place_scratch,
};
use xifold_svd::faer::{Col, Mat, MatMut};

use crate::error::require_positive;
use crate::example::{items_and_weights, merged_values};
use crate::{Example, Machine, Machines, Result, RowCache, Rows};

/// Beyond this many examples, a factorisation takes longer than the iterations usually do.
const MAX_FACTORED: usize = 6000;
/// By how much the targets may differ from those that were fitted exactly, on a kernel and on features.
const TOLERANCES: [f64; 2] = [1e-10, 1e-6];
/// The most passes over features.
const PASSES: usize = 5000;

/// The result of [`ridge`].
#[derive(Debug, Clone, PartialEq)]
pub struct RidgeFit {
    /// One machine, with every example as a support item.
    pub machines: Machines,
    /// Whether the equations were solved to the tolerance.
    pub converged: bool,
}

/// Kernel ridge regression: minimises Σ weight × (target − f(x))² + `penalty` × ‖f‖², with a free bias.
///
/// Up to 6,000 examples, if memory allows, it takes a Cholesky factorisation in O(n³). Otherwise, and on features, it
/// runs conjugate gradients, at one pass over the rows per iteration.
///
/// ```
/// use xifold_core::{Bytes, Control};
/// use xifold_learn::{DotProducts, Example, RowCache, ridge};
///
/// let (points, control) = (DotProducts::new(&[0.0, 1.0, 10.0], 1)?, Control::default());
/// let rows = RowCache::new(&points, Bytes(1 << 20));
/// let fit = ridge(&rows, &Example::each([1.0, 3.0]), 1e-8, &control)?;
/// assert!((fit.machines.score_items(&rows, &[2], &control)?[0] - 21.0).abs() < 1e-5);
/// # Ok::<(), xifold_learn::LearnError>(())
/// ```
pub fn ridge<'a>(
    rows: impl Into<Rows<'a>>,
    examples: &[Example<f64>],
    penalty: f64,
    control: &Control,
) -> Result<RidgeFit> {
    require_positive("the penalty", penalty)?;
    let rows = rows.into();
    let examples = merged_values(examples, rows.diagonal().len())?;
    let (items, weights) = items_and_weights(&examples);
    let size = items.len();
    let mean = examples.iter().map(|it| it.target).sum::<f64>() / size as f64;
    let system =
        System { rows, items: &items, added: Col::from_fn(size, |i| penalty / weights[i]) };
    // With A = K + penalty / weights, the coefficients are A⁻¹(t − bias), and they add up to 0.
    let sides = Mat::from_fn(size, 2, |i, side| [examples[i].target - mean, 1.0][side]);
    let fits = size <= MAX_FACTORED
        && Bytes::of::<f64>(2.0 * size as f64 * size as f64) <= control.memory();
    let factored = match rows {
        Rows::Kernel(rows) if fits => system.factored(rows, &sides),
        _ => None,
    };
    let (solved, converged) = match factored {
        Some(solved) => (solved, true),
        None => system.iterated(&sides, control)?,
    };
    control.check()?;
    let bias = solved.col(0).sum() / solved.col(1).sum();
    let coefficients = solved.row_iter().map(|row| row[0] - bias * row[1]);
    let machines = Machines::new(vec![Machine::over(&items, coefficients, mean + bias)])?;
    Ok(RidgeFit { machines, converged })
}

/// The kernel among `items`, with `added` on its diagonal.
struct System<'a> {
    rows: Rows<'a>,
    items: &'a [usize],
    added: Col<f64>,
}

impl System<'_> {
    /// `None` if rounding has left the matrix indefinite.
    fn factored(&self, rows: &RowCache<'_>, sides: &Mat<f64>) -> Option<Mat<f64>> {
        // Only the lower triangle is touched, so the rest takes no memory.
        let size = self.items.len();
        let mut values = vec![0.0; size * size];
        values.par_chunks_mut(size).enumerate().for_each(|(at, column)| {
            rows.gather(self.items[at], &self.items[at..], &mut column[at..]);
            column[at] += self.added[at];
        });
        let mut matrix = MatMut::from_column_major_slice_mut(&mut values, size, size);
        let threads = threads_for(size * size * size / 3);
        let mut scratch =
            MemBuffer::new(cholesky_in_place_scratch::<f64>(size, threads, Default::default()));
        let stack = MemStack::new(&mut scratch);
        cholesky_in_place(matrix.as_mut(), Default::default(), threads, stack, Default::default())
            .ok()?;
        let mut solved = sides.clone();
        matrix.as_ref().solve_lower_triangular_in_place(solved.as_mut());
        matrix.as_ref().transpose().solve_upper_triangular_in_place(solved.as_mut());
        Some(solved)
    }

    /// Conjugate gradients on both sides at once, which share each pass over the rows.
    fn iterated(&self, sides: &Mat<f64>, control: &Control) -> Result<(Mat<f64>, bool)> {
        let size = self.items.len();
        let (mut solved, mut images) = (Mat::zeros(size, 2), Mat::zeros(size, 2));
        let (mut residuals, mut directions) = (sides.clone(), sides.clone());
        let (tolerance, passes) = match self.rows {
            Rows::Kernel(_) => (TOLERANCES[0], 10 * size + 100),
            Rows::Features(_) => (TOLERANCES[1], PASSES),
        };
        let (places, mut weights): (Vec<_>, _) = ((0..size).collect(), Vec::new());
        for _ in 0..passes {
            let open = |side: &usize| {
                residuals.col(*side).norm_l2() > tolerance * sides.col(*side).norm_l2()
            };
            let open: Vec<_> = (0..2).filter(open).collect();
            if open.is_empty() {
                return Ok((solved, true));
            }
            control.check()?;
            if let Rows::Kernel(rows) = self.rows {
                rows.multiply(self.items, directions.as_ref(), images.as_mut());
            }
            for side in open {
                let (direction, image) =
                    (directions.col_as_slice_mut(side), images.col_as_slice_mut(side));
                if let Rows::Features(rows) = self.rows {
                    rows.combine(&places, |&i| (self.items[i], direction[i]), &mut weights);
                    rows.dots(self.items, |&item| item, &weights, image);
                }
                (0..size).for_each(|i| image[i] += self.added[i] * direction[i]);
                let before = residuals.col(side).squared_norm_l2();
                let step = before / (0..size).map(|i| direction[i] * image[i]).sum::<f64>();
                for i in 0..size {
                    solved[(i, side)] += step * direction[i];
                    residuals[(i, side)] -= step * image[i];
                }
                let kept = residuals.col(side).squared_norm_l2() / before;
                (0..size).for_each(|i| direction[i] = residuals[(i, side)] + kept * direction[i]);
            }
        }
        Ok((solved, false))
    }
}
