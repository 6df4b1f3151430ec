mod transform;

use std::sync::Arc;

pub use transform::{Transform, Transformed};

use crate::error::within;
use crate::kernel::per_item;
use crate::{Batch, Collection, Decomposition, Features, Index, Kernel, KernelError, Result};
use transform::{Mapped, SAFE_LOG};

/// Builds kernels from a kernel.
///
/// ```
/// use xifold_kernels::{KernelExt, SubsetTree, Transform};
///
/// let poly_sst = SubsetTree::new(0.4)?.normalize().transform(Transform::poly(2, 1.0)?);
/// # Ok::<(), xifold_kernels::KernelError>(())
/// ```
pub trait KernelExt: Kernel + Sized + 'static {
    /// See [`Transform::NORMALIZE`].
    fn normalize(self) -> Transformed<Self> {
        self.transform(Transform::NORMALIZE)
    }

    /// A function of this kernel's values.
    fn transform(self, transform: Transform) -> Transformed<Self> {
        Transformed(self, transform)
    }

    /// This kernel on the field `name` of a dataset.
    fn on_field(self, name: impl Into<String>) -> OnField<Self> {
        OnField(name.into(), self)
    }

    /// This kernel as a trait object, as [`Sum`] and [`Product`] take it.
    fn shared(self) -> Arc<dyn Kernel> {
        Arc::new(self)
    }
}

impl<K: Kernel + 'static> KernelExt for K {}

/// A kernel on one field of a dataset. See [`KernelExt::on_field`].
#[derive(Debug, Clone)]
pub struct OnField<K>(String, K);

impl<K: Kernel> Kernel for OnField<K> {
    fn features(&self, batch: &Batch) -> Result<Features> {
        self.1.features(&batch.field(&self.0)?)
    }

    fn index(&self, batch: &Batch) -> Result<Arc<dyn Index>> {
        self.1.index(&batch.field(&self.0)?)
    }

    fn decompose(&self, batch: &Batch) -> Result<Decomposition> {
        self.1.decompose(&batch.field(&self.0)?)
    }
}

/// Σ min(xᵢ, yᵢ) over a kernel's features, which must not be negative. Costs as their dot product.
///
/// Over plain counts of symbols it has features of its own: `x`, `x≥2`, `x≥3` and so on.
#[derive(Debug, Clone)]
pub struct Intersection<K>(pub K);

impl<K: Kernel> Kernel for Intersection<K> {
    fn features(&self, batch: &Batch) -> Result<Features> {
        // Other labels may be whole numbers in one batch and not in the next.
        if !batch.named_fields().iter().all(|field| field.1.labels().as_symbols().is_some()) {
            return Err(KernelError::NoFeatures);
        }
        self.0.features(batch)?.unary(batch)
    }
    fn index(&self, batch: &Batch) -> Result<Arc<dyn Index>> {
        self.0.features(batch)?.into_intersections(batch)
    }
}

/// Σ min(xᵢ, yᵢ) / Σ max(xᵢ, yᵢ) over a kernel's features, which must not be negative, and 0 for an
/// item with none. Costs as their dot product.
#[derive(Debug, Clone)]
pub struct Jaccard<K>(pub K);

impl<K: Kernel> Kernel for Jaccard<K> {
    fn index(&self, batch: &Batch) -> Result<Arc<dyn Index>> {
        let shared = self.0.features(batch)?.into_intersections(batch)?;
        let own = per_item(batch.items(), |item| shared.own(item));
        let terms: Vec<_> = own.iter().map(|&size| [1.0, size, 0.0]).collect();
        let ratio = |both: f64, x: f64, y: f64| both / (x + y - both).max(f64::MIN_POSITIVE);
        Ok(Mapped::index(shared, own, &terms, |size| Some(f64::from(size > 0.0)), ratio))
    }
}

/// The sum of kernels. Its features, if all have some, are named `1:…`, `2:…` by their kernel.
#[derive(Clone)]
pub struct Sum(Vec<Arc<dyn Kernel>>);

impl Sum {
    /// The sum of at least one kernel.
    pub fn new(kernels: impl IntoIterator<Item = Arc<dyn Kernel>>) -> Result<Self> {
        at_least_one(kernels).map(Self)
    }
}

impl Kernel for Sum {
    fn features(&self, batch: &Batch) -> Result<Features> {
        let parts: Vec<_> = self.0.iter().map(|it| it.features(batch)).collect::<Result<_>>()?;
        Features::side_by_side(batch, &parts, |part, name| format!("{}:{name}", part + 1))
    }

    fn index(&self, batch: &Batch) -> Result<Arc<dyn Index>> {
        Ok(add(indices(&self.0, batch)?, batch.items()))
    }

    fn decompose(&self, batch: &Batch) -> Result<Decomposition> {
        Decomposition::sum(self.0.iter().map(|kernel| kernel.decompose(batch)), batch)
    }
}

pub(crate) fn add(parts: Vec<Arc<dyn Index>>, items: usize) -> Arc<dyn Index> {
    // A part that is zero for an item has no say in its scale.
    let scale = |part: &Arc<dyn Index>, item| match part.log_scale(item) {
        0.0 if parts.iter().all(|part| part.log_scale(item) == 0.0) => Some(0.0),
        scale => (part.own(item) != 0.0).then_some(scale),
    };
    let largest = |item| parts.iter().filter_map(|part| scale(part, item)).reduce(f64::max);
    let log_scales = per_item(items, |item| largest(item).unwrap_or(0.0));
    let factors = |part: &Arc<dyn Index>| {
        per_item(items, |item| (part.log_scale(item) - log_scales[item]).min(0.0).exp())
    };
    let parts = parts.iter().map(|part| (Arc::clone(part), factors(part))).collect();
    Arc::new(Folded::<false> { parts, log_scales })
}

/// The product of kernels.
#[derive(Clone)]
pub struct Product(Vec<Arc<dyn Kernel>>);

impl Product {
    /// The product of at least one kernel.
    pub fn new(kernels: impl IntoIterator<Item = Arc<dyn Kernel>>) -> Result<Self> {
        at_least_one(kernels).map(Self)
    }
}

impl Kernel for Product {
    fn index(&self, batch: &Batch) -> Result<Arc<dyn Index>> {
        let (mut parts, mut log_scales) = (Vec::new(), vec![0.0; batch.items()]);
        for part in indices(&self.0, batch)? {
            let logs = per_item(batch.items(), |item| match part.own(item).ln() {
                size if size.is_finite() && size.abs() * self.0.len() as f64 > SAFE_LOG => {
                    size / 2.0
                }
                _ => 0.0,
            });
            (0..logs.len()).for_each(|item| log_scales[item] += part.log_scale(item) + logs[item]);
            parts.push((part, logs.iter().map(|log| (-log).exp()).collect()));
        }
        Ok(Arc::new(Folded::<true> { parts, log_scales }))
    }
}

fn at_least_one(
    kernels: impl IntoIterator<Item = Arc<dyn Kernel>>,
) -> Result<Vec<Arc<dyn Kernel>>> {
    let kernels: Vec<_> = kernels.into_iter().collect();
    within("the number of kernels", kernels.len(), 1..=usize::MAX).map(|_| kernels)
}

fn indices(kernels: &[Arc<dyn Kernel>], batch: &Batch) -> Result<Vec<Arc<dyn Index>>> {
    kernels.iter().map(|kernel| kernel.index(batch)).collect()
}

/// The sum or product of indices, each with a factor per item.
struct Folded<const PRODUCT: bool> {
    parts: Vec<(Arc<dyn Index>, Vec<f64>)>,
    log_scales: Vec<f64>,
}

impl<const PRODUCT: bool> Folded<PRODUCT> {
    fn fold(total: f64, value: f64) -> f64 {
        if PRODUCT { total * value } else { total + value }
    }
}

impl<const PRODUCT: bool> Index for Folded<PRODUCT> {
    fn fill(&self, rows: &[usize], width: usize, out: &mut [f64]) {
        out.fill(f64::from(PRODUCT));
        let mut values = Vec::new();
        for (part, factors) in &self.parts {
            values.clear();
            values.resize(out.len(), 0.0);
            part.fill(rows, width, &mut values);
            for ((&row, out), values) in
                rows.iter().zip(out.chunks_mut(width)).zip(values.chunks(width))
            {
                let own = factors[row];
                for ((total, value), factor) in out.iter_mut().zip(values).zip(factors) {
                    *total = Self::fold(*total, value * own * factor);
                }
            }
        }
    }

    fn own(&self, item: usize) -> f64 {
        let values = self.parts.iter().map(|(part, by)| part.own(item) * by[item] * by[item]);
        values.fold(f64::from(PRODUCT), Self::fold)
    }

    fn log_scale(&self, item: usize) -> f64 {
        self.log_scales[item]
    }
}
