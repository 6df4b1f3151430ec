use faer::reborrow::ReborrowMut;
use faer::{Accum, Mat, MatMut, MatRef, Scale};
use xifold_core::{Bytes, Control, Stop};

use crate::algebra::{add_gram, multiply_into, scale, threads_for};
use crate::gram::GramProducts;

/// The most columns that a solver passes to one product.
pub const BLOCK: usize = 16;

/// What an operator's work costs, for choosing a method. Time is counted in the floating-point
/// operations that a large dense product would get through meanwhile.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Costs {
    /// One product with one column.
    pub product: f64,
    /// [`Operator::gram`].
    pub gram: f64,
    /// The memory that products need, beside their arguments.
    pub memory: Bytes,
}

/// A matrix M that can multiply. Only the first three methods are needed; the rest are shortcuts.
///
/// ```
/// use xifold_core::Control;
/// use xifold_svd::faer::{Mat, MatMut, MatRef};
/// use xifold_svd::{Operator, Options, Wanted, svd};
///
/// /// diag(1, 1/2, 1/3, ...)
/// struct Harmonic(usize);
///
/// impl Operator for Harmonic {
///     fn shape(&self) -> (usize, usize) {
///         (self.0, self.0)
///     }
///     fn apply(&self, x: MatRef<'_, f64>, mut out: MatMut<'_, f64>) {
///         out.copy_from(Mat::from_fn(self.0, x.ncols(), |i, j| x[(i, j)] / (i + 1) as f64));
///     }
///     fn apply_transpose(&self, x: MatRef<'_, f64>, out: MatMut<'_, f64>) {
///         self.apply(x, out);
///     }
/// }
///
/// let found = svd(&Harmonic(5000), Wanted::Count(4), &Options::default(), &Control::default())?;
/// assert!((found.values[3] - 0.25).abs() < 1e-9);
/// # Ok::<(), xifold_svd::SvdError>(())
/// ```
pub trait Operator: Sync {
    /// Rows and columns.
    fn shape(&self) -> (usize, usize);

    /// Sets `out` to M `x`, where `x` has at most [`BLOCK`] columns.
    fn apply(&self, x: MatRef<'_, f64>, out: MatMut<'_, f64>);

    /// Sets `out` to Mᵀ `x`, where `x` has at most [`BLOCK`] columns.
    fn apply_transpose(&self, x: MatRef<'_, f64>, out: MatMut<'_, f64>);

    /// Roughly the size of M's largest entry, by which solvers scale M. Zero only if M is.
    fn magnitude(&self) -> f64 {
        let (rows, columns) = self.shape();
        let probe = crate::lanczos::random_block(columns, 1, &mut crate::lanczos::generator(0));
        let mut image = Mat::zeros(rows, 1);
        self.apply(probe.as_ref(), image.as_mut());
        if image.is_all_finite() { image.norm_max() } else { f64::NAN }
    }

    /// The Gram matrix of `factor` × M on its shorter side: of the columns, or of the rows if they
    /// are fewer. Only the lower triangle is read.
    fn gram(&self, factor: f64, control: &Control) -> Result<Mat<f64>, Stop> {
        gram_by_products(self, factor, control)
    }

    /// Overwrites `out` with as many of M's rows as it has, from row `first` on.
    fn copy_rows(&self, first: usize, mut out: MatMut<'_, f64>) {
        for start in (0..out.nrows()).step_by(BLOCK) {
            let count = BLOCK.min(out.nrows() - start);
            let units = unit_vectors(self.shape().0, first + start, count);
            self.apply_transpose(
                units.as_ref(),
                out.rb_mut().subrows_mut(start, count).transpose_mut(),
            );
        }
    }

    /// What the methods above cost. The default suits a sparse matrix with 100 entries a row.
    fn costs(&self) -> Costs {
        let (rows, columns) = self.shape();
        let product = 1000.0 * rows.max(columns) as f64;
        Costs { product, gram: 2.0 * product * rows.min(columns) as f64, memory: Bytes(0) }
    }
}

/// [`Operator::gram`] from two products per column of the result.
pub fn gram_by_products<O: Operator + ?Sized>(
    operator: &O,
    factor: f64,
    control: &Control,
) -> Result<Mat<f64>, Stop> {
    materialise(&GramProducts::new(operator, factor), control)
}

/// A symmetric positive semidefinite matrix that can multiply. See [`eigen`](crate::eigen).
pub trait SymmetricOperator: Sync {
    /// The number of rows, and of columns.
    fn size(&self) -> usize;

    /// Sets `out` to the matrix times `x`, where `x` has at most [`BLOCK`] columns.
    fn multiply(&self, x: MatRef<'_, f64>, out: MatMut<'_, f64>);
}

pub(crate) fn materialise(
    operator: &dyn SymmetricOperator,
    control: &Control,
) -> Result<Mat<f64>, Stop> {
    let size = operator.size();
    let stage = control.stage("forming the Gram matrix", size);
    let mut matrix = Mat::zeros(size, size);
    for start in (0..size).step_by(BLOCK) {
        let count = BLOCK.min(size - start);
        operator
            .multiply(unit_vectors(size, start, count).as_ref(), matrix.subcols_mut(start, count));
        stage.advance(count)?;
    }
    Ok(matrix)
}

fn unit_vectors(length: usize, first: usize, count: usize) -> Mat<f64> {
    Mat::from_fn(length, count, |row, column| f64::from(row == first + column))
}

impl Operator for MatRef<'_, f64> {
    fn shape(&self) -> (usize, usize) {
        (self.nrows(), self.ncols())
    }

    fn apply(&self, x: MatRef<'_, f64>, out: MatMut<'_, f64>) {
        let threads = threads_for(self.nrows() * self.ncols() * x.ncols());
        multiply_into(out, Accum::Replace, *self, x, 1.0, threads);
    }

    fn apply_transpose(&self, x: MatRef<'_, f64>, out: MatMut<'_, f64>) {
        self.transpose().apply(x, out);
    }

    fn magnitude(&self) -> f64 {
        if self.is_all_finite() { self.norm_max() } else { f64::NAN }
    }

    fn gram(&self, factor: f64, control: &Control) -> Result<Mat<f64>, Stop> {
        let tall = if self.nrows() < self.ncols() { self.transpose() } else { *self };
        let stage = control.stage("forming the Gram matrix", tall.nrows());
        let mut gram = Mat::zeros(tall.ncols(), tall.ncols());
        for start in (0..tall.nrows()).step_by(1024) {
            let rows = tall.subrows(start, 1024.min(tall.nrows() - start));
            if factor == 1.0 {
                add_gram(gram.as_mut(), rows);
            } else {
                add_gram(gram.as_mut(), (rows * Scale(factor)).as_ref());
            }
            stage.advance(rows.nrows())?;
        }
        Ok(gram)
    }

    fn copy_rows(&self, first: usize, mut out: MatMut<'_, f64>) {
        out.copy_from(self.subrows(first, out.nrows()));
    }

    fn costs(&self) -> Costs {
        let entries = self.nrows() as f64 * self.ncols() as f64;
        let gram = 1.2 * entries * self.nrows().min(self.ncols()) as f64;
        Costs { product: 4.0 * entries, gram, memory: Bytes(0) }
    }
}

/// Both triangles must be filled in.
impl SymmetricOperator for MatRef<'_, f64> {
    fn size(&self) -> usize {
        self.nrows()
    }

    fn multiply(&self, x: MatRef<'_, f64>, out: MatMut<'_, f64>) {
        // By symmetry either order of reading serves, and faer is faster along rows.
        let by_rows = if self.row_stride() == 1 { self.transpose() } else { *self };
        by_rows.apply(x, out);
    }
}

/// `factor` times a symmetric operator.
pub(crate) struct Scaled<'a> {
    pub(crate) operator: &'a dyn SymmetricOperator,
    pub(crate) factor: f64,
}

impl SymmetricOperator for Scaled<'_> {
    fn size(&self) -> usize {
        self.operator.size()
    }

    fn multiply(&self, x: MatRef<'_, f64>, mut out: MatMut<'_, f64>) {
        self.operator.multiply(x, out.rb_mut());
        scale(out, self.factor);
    }
}
