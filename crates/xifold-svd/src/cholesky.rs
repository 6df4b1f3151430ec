use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Accum, Mat, MatRef};
use xifold_core::{Bytes, Control, Stop};

use crate::algebra::{multiply_into, threads_for};

/// Pivots considered at a time, so that the updates are dense products.
const CANDIDATES: usize = 128;

/// A pivot may be this much smaller than the best, which costs no more than that in accuracy.
const LENIENCE: f64 = 0.05;

/// A positive semidefinite matrix as F Fᵀ, where F has as many columns as the matrix has rank.
///
/// ```
/// use xifold_core::{Control, Stop};
/// use xifold_svd::{LowRank, faer::Mat};
///
/// let points = [1.0, 2.0, 3.0];
/// let entries = |rows: &[usize], columns: &[usize]| {
///     Ok::<_, Stop>(Mat::from_fn(rows.len(), columns.len(), |i, j| points[rows[i]] * points[columns[j]]))
/// };
/// let found = LowRank::factorise(vec![1.0, 4.0, 9.0], &entries, 1e-12, &Control::default())?;
/// assert_eq!((found.pivots, found.factor[(1, 0)]), (vec![2], 2.0));
/// # Ok::<(), Stop>(())
/// ```
#[derive(Debug, Clone)]
pub struct LowRank {
    /// F. Its rows at the pivots, in their order, make a lower triangle.
    pub factor: Mat<f64>,
    /// The rows that span all others.
    pub pivots: Vec<usize>,
}

impl LowRank {
    /// Pivoted Cholesky, until no diagonal entry is off by more than `tolerance` times the largest.
    ///
    /// `entries` gives the submatrix at a few rows and any columns. For size n and rank r, about nr
    /// entries are read, in O(nr²) time and O(nr) memory.
    pub fn factorise<E: From<Stop>>(
        diagonal: Vec<f64>,
        entries: &impl Fn(&[usize], &[usize]) -> Result<Mat<f64>, E>,
        tolerance: f64,
        control: &Control,
    ) -> Result<Self, E> {
        let (size, mut residuals) = (diagonal.len(), diagonal);
        let floor = tolerance * residuals.iter().copied().fold(0.0, f64::max);
        let all: Vec<usize> = (0..size).collect();
        let mut found = Self { factor: Mat::zeros(size, 0), pivots: Vec::new() };
        let stage = control.stage("pivoted Cholesky", size);
        loop {
            let mut candidates: Vec<usize> =
                (0..size).filter(|&it| residuals[it] > floor).collect();
            candidates.sort_by(|&a, &b| residuals[b].total_cmp(&residuals[a]));
            let Some(&best) = candidates.first() else { return Ok(found) };
            let least = floor.max(LENIENCE * residuals[best]);
            // The very largest residuals tend to lie together, so take a spread of the large ones.
            let eligible = candidates.partition_point(|&it| residuals[it] >= least);
            let spread = candidates[..eligible].iter().step_by(eligible.div_ceil(CANDIDATES));
            let candidates: Vec<usize> = spread.copied().collect();

            let (pivots, lower) =
                found.choose(&candidates, entries(&candidates, &candidates)?, least);
            let columns = (2 * found.pivots.len() + 3 * pivots.len()) as f64;
            let work =
                format!("a factorisation of {size} rows and rank above {}", found.pivots.len());
            control.reserve(&work, Bytes::of::<f64>(size as f64 * columns))?;
            if !pivots.is_empty() {
                let columns = entries(&pivots, &all)?.transpose().to_owned();
                found.extend(&pivots, columns, lower.as_ref(), &mut residuals);
            }
            // Even if rounding has cost the best candidate its place, the loop must move on.
            pivots
                .iter()
                .chain(pivots.is_empty().then_some(&best))
                .for_each(|&it| residuals[it] = 0.0);
            stage.advance(pivots.len())?;
        }
    }

    /// Takes what the factor so far explains out of `block`, whose rows are `factor`'s `rows`.
    fn subtract_known(&self, block: &mut Mat<f64>, rows: MatRef<'_, f64>, columns: &[usize]) {
        let threads = threads_for(rows.nrows() * rows.ncols() * columns.len());
        multiply_into(
            block.as_mut(),
            Accum::Add,
            rows,
            self.rows(columns).transpose(),
            -1.0,
            threads,
        );
    }

    fn rows(&self, picked: &[usize]) -> Mat<f64> {
        Mat::from_fn(picked.len(), self.factor.ncols(), |i, j| self.factor[(picked[i], j)])
    }

    /// The candidates whose pivots reach `least`, and the triangle of their factor.
    fn choose(
        &self,
        candidates: &[usize],
        mut block: Mat<f64>,
        least: f64,
    ) -> (Vec<usize>, Mat<f64>) {
        self.subtract_known(&mut block, self.rows(candidates).as_ref(), candidates);
        let (mut chosen, mut columns) = (Vec::new(), Vec::new());
        loop {
            let open = (0..candidates.len()).filter(|it| !chosen.contains(it));
            let best = open.max_by(|&a, &b| block[(a, a)].total_cmp(&block[(b, b)]));
            let Some(best) = best.filter(|&best| block[(best, best)] >= least) else { break };
            let column = block.col(best) / block[(best, best)].sqrt();
            block -= &column * column.transpose();
            chosen.push(best);
            columns.push(column);
        }
        let entry = |i: usize, j: usize| if j <= i { columns[j][chosen[i]] } else { 0.0 };
        (
            chosen.iter().map(|&at| candidates[at]).collect(),
            Mat::from_fn(chosen.len(), chosen.len(), entry),
        )
    }

    fn extend(
        &mut self,
        pivots: &[usize],
        mut columns: Mat<f64>,
        lower: MatRef<'_, f64>,
        residuals: &mut [f64],
    ) {
        self.subtract_known(&mut columns, self.factor.as_ref(), pivots);
        let (size, old) = self.factor.shape();
        let threads = threads_for(size * pivots.len() * pivots.len());
        solve_lower_triangular_in_place(lower, columns.transpose_mut(), threads);
        for column in columns.col_iter() {
            residuals.iter_mut().zip(column.iter()).for_each(|(residual, it)| *residual -= it * it);
        }
        self.factor.reserve(size, (old + pivots.len()).next_power_of_two().min(size));
        self.factor.resize_with(size, old + pivots.len(), |i, j| columns[(i, j - old)]);
        self.pivots.extend(pivots);
    }
}
