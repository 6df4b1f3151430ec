use faer::{Mat, MatMut, MatRef};
use rayon::prelude::*;
use xifold_core::{Bytes, Control};

use crate::algebra::{mirror_lower, scale};
use crate::dense::Squared;
use crate::gram::{GramProducts, other_side, singular_pairs};
use crate::operator::{Scaled, materialise};
use crate::plan::{Plan, Way, affordable, plans};
use crate::{
    Costs, Operator, Options, Spectrum, SvdError, SymmetricOperator, Wanted, dense, lanczos,
};

/// The leading singular values of `operator`, with their right singular vectors.
///
/// See [`Method`](crate::Method) for the cost, and the crate's page for an example. Work that would exceed the
/// memory budget is refused before it starts.
pub fn svd(
    operator: &dyn Operator,
    wanted: Wanted,
    options: &Options,
    control: &Control,
) -> Result<Spectrum, SvdError> {
    check(options)?;
    let (rows, columns) = operator.shape();
    if rows.min(columns) == 0 || wanted == Wanted::Count(0) {
        return Ok(Spectrum::empty(columns));
    }
    let Some(factor) = unit_factor(operator.magnitude())? else {
        return Ok(Spectrum::empty(columns));
    };
    let solver = Solver { operator, factor, options, control };
    let mut spectrum = match wanted {
        Wanted::Count(count) => solver.solve(count, wanted)?,
        Wanted::Norm(norm) => solver.reach(norm)?,
        Wanted::Rank => solver.solve(usize::MAX, wanted)?,
    };
    if !spectrum.values.iter().all(|value| value.is_finite()) {
        return Err(SvdError::NotFinite);
    }
    fix_signs(spectrum.vectors.as_mut());
    Ok(spectrum)
}

/// The left singular vectors that go with a result of [`svd`]. Takes a product per vector.
///
/// ```
/// use xifold_core::Control;
/// use xifold_svd::{Options, Wanted, faer::mat, left_vectors, svd};
///
/// let (matrix, control) = (mat![[0.0], [-2.0]], Control::default());
/// let found = svd(&matrix.as_ref(), Wanted::Rank, &Options::default(), &control)?;
/// assert_eq!(left_vectors(&matrix.as_ref(), &found, &control)?, mat![[0.0], [-1.0]]);
/// # Ok::<(), xifold_svd::SvdError>(())
/// ```
pub fn left_vectors(
    operator: &dyn Operator,
    spectrum: &Spectrum,
    control: &Control,
) -> Result<Mat<f64>, SvdError> {
    let apply = |x: MatRef<'_, f64>, out: MatMut<'_, f64>| operator.apply(x, out);
    Ok(other_side(spectrum, operator.shape().0, &apply, control)?)
}

/// The `count` largest eigenvalues of a positive semidefinite `operator`, with their vectors.
///
/// Values at or below size × ε × the largest, negative ones included, are left out.
///
/// ```
/// use xifold_core::Control;
/// use xifold_svd::{Options, eigen, faer::mat};
///
/// let kernel = mat![[1.0, 1.0], [1.0, 1.0]];
/// let found = eigen(&kernel.as_ref(), 2, &Options::default(), &Control::default())?;
/// assert_eq!(found.values.len(), 1);
/// assert!((found.values[0] - 2.0).abs() < 1e-12);
/// # Ok::<(), xifold_svd::SvdError>(())
/// ```
pub fn eigen(
    operator: &dyn SymmetricOperator,
    count: usize,
    options: &Options,
    control: &Control,
) -> Result<Spectrum, SvdError> {
    check(options)?;
    let size = operator.size();
    if size.min(count) == 0 {
        return Ok(Spectrum::empty(size));
    }
    let mut image = Mat::zeros(size, 1);
    let probe = lanczos::random_block(size, 1, &mut lanczos::generator(options.seed));
    operator.multiply(probe.as_ref(), image.as_mut());
    let Some(factor) = unit_factor(image.as_ref().magnitude())? else {
        return Ok(Spectrum::empty(size));
    };
    let scaled = Scaled { operator, factor };

    let product = 2.0 * (size as f64).powi(2);
    let costs = Costs { product, gram: 2.0 * product * size as f64, memory: Bytes(0) };
    let mut plans = plans((size, size), costs, count, options.method);
    plans.retain(|plan| plan.way != Way::GramLanczos);
    let plan =
        affordable(&plans, &format!("finding {count} eigenvectors of length {size}"), control)?;
    let zero = dense::zero_share((size, size));
    let mut pairs = if plan.way == Way::Dense {
        dense::eigenpairs(materialise(&scaled, control)?.as_ref())?
    } else {
        lanczos::leading(&scaled, count, zero, plan.beside_basis, options, control)?
    };
    let floor = pairs.values.first().map_or(0.0, |largest| (largest * zero).max(0.0));
    pairs.truncate(count.min(pairs.values.partition_point(|&value| value > floor)));
    pairs.values.iter_mut().for_each(|value| *value /= factor);
    fix_signs(pairs.vectors.as_mut());
    Ok(pairs)
}

/// What [`svd`] finds of a matrix M with so many `rows`, from all of `gram` = MᵀM alone.
///
/// Squaring blurs the values below about 1e-4 σ₁, so a result that holds one is not
/// [`converged`](Spectrum::converged). Those below about 1e-7 σ₁ cannot be told from zero.
///
/// ```
/// use xifold_core::Control;
/// use xifold_svd::{Options, Wanted, faer::mat, svd_from_gram};
///
/// let gram = mat![[9.0, 0.0], [0.0, 16.0]];
/// let found = svd_from_gram(gram.as_ref(), 2, Wanted::Norm(3.5), &Options::default(), &Control::default())?;
/// assert_eq!(found.values, [4.0]);
/// # Ok::<(), xifold_svd::SvdError>(())
/// ```
pub fn svd_from_gram(
    gram: MatRef<'_, f64>,
    rows: u64,
    wanted: Wanted,
    options: &Options,
    control: &Control,
) -> Result<Spectrum, SvdError> {
    let most = gram.nrows().min(usize::try_from(rows).unwrap_or(usize::MAX));
    // The rounding of a sum grows with the root of its number of terms.
    let noise = f64::EPSILON * (gram.nrows() as f64 + 16.0 + (rows as f64).sqrt());
    let mut count = match wanted {
        Wanted::Count(count) => count,
        Wanted::Norm(_) => 32,
        Wanted::Rank => most,
    };
    loop {
        let mut spectrum = eigen(&gram, count.min(most), options, control)?;
        let largest = spectrum.values.first().copied().unwrap_or(0.0);
        spectrum.truncate(spectrum.values.partition_point(|&value| value > noise * largest));
        spectrum.values.iter_mut().for_each(|value| *value = value.sqrt());
        let found = spectrum.values.len();
        let whole = (found < count || found == most).then_some(found);
        if let Some(enough) = wanted.satisfied_by(&spectrum.values).or(whole) {
            spectrum.truncate(enough);
            let floor = options.resolvable_share() * largest;
            spectrum.converged &= spectrum.values.iter().all(|value| value * value >= floor);
            return Ok(spectrum);
        }
        count *= 4;
    }
}

struct Solver<'a> {
    operator: &'a dyn Operator,
    factor: f64,
    options: &'a Options,
    control: &'a Control,
}

impl Solver<'_> {
    /// Asks for ever more values until they reach `norm`.
    fn reach(&self, norm: f64) -> Result<Spectrum, SvdError> {
        let wanted = Wanted::Norm(norm);
        let mut count = 32;
        loop {
            let mut spectrum = self.solve(count, wanted)?;
            let found = &spectrum.values;
            if let Some(enough) = wanted.satisfied_by(found) {
                spectrum.truncate(enough);
                return Ok(spectrum);
            }
            // Any other length means that the whole spectrum is known.
            if found.len() != count {
                return Ok(spectrum);
            }
            // No later value exceeds the last one found, which bounds the count from below.
            let missing = 1.0 - found.iter().map(|value| (value / norm).powi(2)).sum::<f64>();
            let at_least = missing / (found[count - 1] / norm).powi(2);
            count = count.saturating_add((count / 2).max((2.0 * at_least) as usize));
        }
    }

    /// Lanczos finds `count` values; a dense decomposition, which finds them all, keeps the `wanted`.
    fn solve(&self, count: usize, wanted: Wanted) -> Result<Spectrum, SvdError> {
        let shape = self.operator.shape();
        let count = count.min(shape.0.min(shape.1));
        let mut plans = plans(shape, self.operator.costs(), count, self.options.method);
        let work =
            format!("finding {count} singular vectors of a {} × {} matrix", shape.0, shape.1);
        let plan = affordable(&plans, &work, self.control)?;
        let squared = match plan.way {
            Way::Products => return self.by_products(count, plan),
            Way::GramLanczos => self.by_gram_lanczos(count, plan)?,
            Way::Dense => {
                dense::through_gram(self.operator, self.factor, wanted, self.options, self.control)?
            }
        };
        let least_rank = match squared {
            Squared::Solved(spectrum) => return Ok(spectrum),
            Squared::Lost { resolved } => resolved,
        };

        // The Gram matrix has lost the small values. Both other ways keep them.
        plans.retain(|plan| plan.way == Way::Products);
        let (short, long) = (shape.0.min(shape.1) as f64, shape.0.max(shape.1) as f64);
        let true_svd_work = 8.0 * long * short * short + 60.0 * short.powi(3);
        let true_svd_fits = dense::true_svd_memory(shape) <= self.control.memory();
        match plans.first() {
            Some(plan) if 2.0 * plan.work < true_svd_work || !true_svd_fits => {
                self.by_products(count, affordable(&plans, &work, self.control)?)
            }
            _ => dense::true_svd(
                self.operator,
                self.factor,
                wanted,
                least_rank,
                self.options,
                self.control,
            ),
        }
    }

    fn by_products(&self, count: usize, plan: Plan) -> Result<Spectrum, SvdError> {
        let zero = dense::zero_share(self.operator.shape()).max(lanczos::NOISE).powi(2);
        let pairs = {
            let gram = GramProducts::new(self.operator, self.factor);
            lanczos::leading(&gram, count, zero, plan.beside_basis, self.options, self.control)?
        };
        Ok(singular_pairs(self.operator, self.factor, pairs, self.control)?)
    }

    fn by_gram_lanczos(&self, count: usize, plan: Plan) -> Result<Squared, SvdError> {
        let (options, control) = (self.options, self.control);
        let pairs = {
            let mut gram = self.operator.gram(self.factor, control)?;
            mirror_lower(&mut gram);
            let floor = options.resolvable_share();
            lanczos::leading(&gram.as_ref(), count, floor, plan.beside_basis, options, control)?
        };
        if pairs.values.len() < count {
            return Ok(Squared::Lost { resolved: pairs.values.len() });
        }
        Ok(Squared::Solved(singular_pairs(self.operator, self.factor, pairs, control)?))
    }
}

fn check(options: &Options) -> Result<(), SvdError> {
    if (1e-12..=0.1).contains(&options.tolerance) {
        Ok(())
    } else {
        Err(SvdError::Tolerance(options.tolerance))
    }
}

/// A power of two that brings `magnitude` to where its fourth power is safe, or `None` for zero.
fn unit_factor(magnitude: f64) -> Result<Option<f64>, SvdError> {
    if !magnitude.is_finite() {
        return Err(SvdError::NotFinite);
    }
    let exponent = magnitude.log2().round().clamp(-1020.0, 1020.0) as i32;
    Ok((magnitude > 0.0).then(|| if exponent.abs() < 8 { 1.0 } else { 2f64.powi(-exponent) }))
}

/// "The largest entry is positive" would let rounding decide between two of equal size.
fn fix_signs(vectors: MatMut<'_, f64>) {
    vectors.par_col_iter_mut().for_each(|vector| {
        let large = 0.499_873 * vector.norm_max();
        if vector.as_ref().iter().find(|it| it.abs() >= large).is_some_and(|&it| it < 0.0) {
            scale(vector.as_mat_mut(), -1.0);
        }
    });
}
