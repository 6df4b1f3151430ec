use xifold_core::KernelRows;
use xifold_svd::algebra::multiply_into;
use xifold_svd::faer::{Accum, MatMut, MatRef, Par};

use crate::error::require;
use crate::{LearnError, Result};

/// Rows of numbers under the linear kernel. A kernel row costs one pass over all of them.
#[derive(Debug, Clone, Copy)]
pub struct DotProducts<'a>(MatRef<'a, f64>);

impl<'a> DotProducts<'a> {
    /// `values` holds `width` numbers per item, item after item.
    pub fn new(values: &'a [f64], width: usize) -> Result<Self> {
        let whole = width > 0 && values.len().is_multiple_of(width);
        require(whole, "the width", "a divisor of the number of values", width as f64)?;
        let products = Self(MatRef::from_row_major_slice(values, values.len() / width, width));
        let finite = products.diagonal().iter().all(|own| own.is_finite());
        if finite { Ok(products) } else { Err(LearnError::Overflow) }
    }
}

impl KernelRows for DotProducts<'_> {
    fn items(&self) -> usize {
        self.0.nrows()
    }

    fn diagonal(&self) -> Vec<f64> {
        self.0.row_iter().map(|row| row.iter().map(|x| x * x).sum()).collect()
    }

    fn fill_row(&self, item: usize, row: &mut [f64]) {
        let out = MatMut::from_column_major_slice_mut(row, self.items(), 1);
        let own = self.0.subrows(item, 1).transpose();
        multiply_into(out, Accum::Replace, self.0, own, 1.0, Par::Seq);
    }
}
