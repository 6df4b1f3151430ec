use faer::{MatMut, MatRef};
use xifold_core::Bytes;
use xifold_core::simd::vectorized;
use xifold_svd::{BLOCK, Costs, Operator};

use crate::tiles::{TILE, by_tiles};

/// The type of the explicit Ξ.
pub type SparseMatrix = sprs::CsMatI<f64, u32, usize>;

/// A sparse matrix as an [`Operator`].
///
/// It keeps the transpose too, so that both products only gather, a block of columns at a time and
/// on all threads.
///
/// ```
/// use xifold_core::Control;
/// use xifold_svd::{Options, Wanted, svd};
/// use xifold_xi::{SparseMatrix, SparseOperator};
///
/// let identity = SparseOperator::new(SparseMatrix::eye(1000));
/// let found = svd(&identity, Wanted::Count(3), &Options::default(), &Control::default())?;
/// assert!(found.values.iter().all(|value| (value - 1.0).abs() < 1e-12));
/// # Ok::<(), xifold_svd::SvdError>(())
/// ```
#[derive(Debug, Clone)]
pub struct SparseOperator {
    by_rows: SparseMatrix,
    by_columns: SparseMatrix,
}

impl SparseOperator {
    /// Takes a matrix in either storage order.
    pub fn new(matrix: SparseMatrix) -> Self {
        let other = matrix.to_other_storage();
        let (by_rows, by_columns) = if matrix.is_csr() { (matrix, other) } else { (other, matrix) };
        Self { by_rows, by_columns }
    }

    /// The matrix, stored by rows.
    pub fn matrix(&self) -> &SparseMatrix {
        &self.by_rows
    }

    pub(crate) fn by_columns(&self) -> &SparseMatrix {
        &self.by_columns
    }
}

impl Operator for SparseOperator {
    fn shape(&self) -> (usize, usize) {
        self.by_rows.shape()
    }

    fn apply(&self, x: MatRef<'_, f64>, out: MatMut<'_, f64>) {
        gather(&self.by_rows, x, out);
    }

    fn apply_transpose(&self, x: MatRef<'_, f64>, out: MatMut<'_, f64>) {
        gather(&self.by_columns, x, out);
    }

    fn magnitude(&self) -> f64 {
        let values = self.by_rows.data();
        MatRef::from_column_major_slice(values, values.len(), 1).magnitude()
    }

    fn copy_rows(&self, first: usize, mut out: MatMut<'_, f64>) {
        out.fill(0.0);
        for (at, row) in
            self.by_rows.slice_outer(first..first + out.nrows()).outer_iterator().enumerate()
        {
            row.iter().for_each(|(column, &value)| out[(at, column)] = value);
        }
    }

    fn costs(&self) -> Costs {
        let ((rows, columns), entries) = (self.shape(), self.by_rows.nnz() as f64);
        let product = 8.0 * entries + 60.0 * (rows + columns) as f64;
        let memory = Bytes::of::<f64>(3.0 * entries + (BLOCK * rows.max(columns)) as f64);
        Costs { product, gram: 2.0 * product * rows.min(columns) as f64, memory }
    }
}

/// Sets row i of `out` to the combination of the rows of `x` that outer vector i of `matrix` gives.
fn gather(matrix: &SparseMatrix, x: MatRef<'_, f64>, out: MatMut<'_, f64>) {
    let (bounds, indices, values) = (matrix.proper_indptr(), matrix.indices(), matrix.data());
    by_tiles(x, out, |tile, x, sums| {
        vectorized(
            #[inline(always)]
            || {
                for (row, slot) in bounds[tile * TILE..].windows(2).zip(sums) {
                    let mut sum = *slot;
                    for (&index, &value) in
                        indices[row[0]..row[1]].iter().zip(&values[row[0]..row[1]])
                    {
                        sum.add(value, &x[index as usize]);
                    }
                    *slot = sum;
                }
            },
        );
    });
}
