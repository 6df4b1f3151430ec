//! Singular values through the Gram matrix of an operator's shorter side.

use std::sync::{Mutex, PoisonError};

use faer::reborrow::ReborrowMut;
use faer::{Mat, MatMut, MatRef};
use xifold_core::{Control, Stop};

use crate::algebra::{inner_products, project_out, scale, subtract_combinations};
use crate::lanczos::{generator, random_block};
use crate::{BLOCK, Operator, Spectrum, SymmetricOperator};

/// Whether the Gram matrix is that of the rows.
pub(crate) fn is_wide<O: Operator + ?Sized>(operator: &O) -> bool {
    let (rows, columns) = operator.shape();
    rows < columns
}

/// The Gram matrix of `factor` × M, as a product with M and one with Mᵀ.
pub(crate) struct GramProducts<'a, O: ?Sized> {
    operator: &'a O,
    factor: f64,
    /// The product in between, row after row: the layout that sparse operators work in.
    between: Mutex<Mat<f64>>,
}

impl<'a, O: Operator + ?Sized> GramProducts<'a, O> {
    pub(crate) fn new(operator: &'a O, factor: f64) -> Self {
        let (rows, columns) = operator.shape();
        Self { operator, factor, between: Mutex::new(Mat::zeros(BLOCK, rows.max(columns))) }
    }
}

impl<O: Operator + ?Sized> SymmetricOperator for GramProducts<'_, O> {
    fn size(&self) -> usize {
        let (rows, columns) = self.operator.shape();
        rows.min(columns)
    }

    fn multiply(&self, x: MatRef<'_, f64>, out: MatMut<'_, f64>) {
        let mut between = self.between.lock().unwrap_or_else(PoisonError::into_inner);
        let mut between = between.subrows_mut(0, x.ncols()).transpose_mut();
        let step = |transposed: bool, x: MatRef<'_, f64>, mut out: MatMut<'_, f64>| {
            if transposed {
                self.operator.apply_transpose(x, out.rb_mut());
            } else {
                self.operator.apply(x, out.rb_mut());
            }
            scale(out, self.factor);
        };
        step(is_wide(self.operator), x, between.rb_mut());
        step(!is_wide(self.operator), between.as_ref(), out);
    }
}

/// Turns eigenpairs of the scaled Gram matrix into singular values and right vectors.
pub(crate) fn singular_pairs(
    operator: &dyn Operator,
    factor: f64,
    eigenpairs: Spectrum,
    control: &Control,
) -> Result<Spectrum, Stop> {
    let values = eigenpairs.values.iter().map(|value| value.sqrt() / factor).collect();
    let mut spectrum = Spectrum { values, ..eigenpairs };
    if is_wide(operator) {
        let apply = |x: MatRef<'_, f64>, out: MatMut<'_, f64>| operator.apply_transpose(x, out);
        spectrum.vectors = other_side(&spectrum, operator.shape().1, &apply, control)?;
    }
    Ok(spectrum)
}

/// The singular vectors of the other side, of the given `length`: the normalised images under `apply`.
pub(crate) fn other_side(
    spectrum: &Spectrum,
    length: usize,
    apply: &dyn Fn(MatRef<'_, f64>, MatMut<'_, f64>),
    control: &Control,
) -> Result<Mat<f64>, Stop> {
    let values = &spectrum.values;
    let stage = control.stage("singular vectors", values.len());
    let mut vectors = Mat::zeros(length, values.len());
    // A random combination of the finished vectors shows cheaply whether a block overlaps any of them.
    let mut witness = Mat::zeros(length, 1);
    let mut random = generator(0);
    for start in (0..values.len()).step_by(BLOCK) {
        let count = BLOCK.min(values.len() - start);
        let (done, rest) = vectors.as_mut().split_at_col_mut(start);
        let mut block = rest.subcols_mut(0, count);
        apply(spectrum.vectors.subcols(start, count), block.rb_mut());
        for (column, value) in block.rb_mut().col_iter_mut().zip(&values[start..]) {
            scale(column.as_mat_mut(), value.recip());
        }
        // Images of small values, or of vectors from different Krylov spaces, are not quite orthogonal.
        let within =
            inner_products(block.as_ref(), block.as_ref()) - Mat::<f64>::identity(count, count);
        let before = inner_products(block.as_ref(), witness.as_ref());
        if within.norm_max().max(before.norm_max()) > 1e-10 {
            orthonormalise_against(done.as_ref(), block.rb_mut());
        }
        let weights = random_block(count, 1, &mut random);
        subtract_combinations(witness.as_mut(), block.as_ref(), weights.as_ref(), 0.0);
        stage.advance(count)?;
    }
    Ok(vectors)
}

fn orthonormalise_against(done: MatRef<'_, f64>, mut block: MatMut<'_, f64>) {
    loop {
        let mut largest = project_out(done, block.rb_mut()).norm_max();
        for column in 0..block.ncols() {
            let (before, rest) = block.rb_mut().split_at_col_mut(column);
            let mut vector = rest.subcols_mut(0, 1);
            largest = largest.max(project_out(before.as_ref(), vector.rb_mut()).norm_max());
            let norm = vector.norm_l2();
            scale(vector, norm.max(f64::MIN_POSITIVE).recip());
        }
        // A pass that removed little leaves only rounding behind.
        if largest < 1e-2 || largest.is_nan() {
            return;
        }
    }
}
