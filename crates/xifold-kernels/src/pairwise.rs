use std::ops::Range;
use std::sync::Arc;

use xifold_core::Control;
use xifold_structures::Structures;

use crate::{Batch, Index, Kernel, Result};

/// One item of a pair. Both lie in the same collection, so their symbols compare by number.
#[derive(Debug, Clone, Copy)]
pub struct Item<'a> {
    /// The collection.
    pub structures: &'a Structures,
    /// The item's place in it.
    pub index: usize,
}

impl<'a> Item<'a> {
    /// The item's nodes.
    pub fn nodes(self) -> Range<usize> {
        self.structures.nodes(self.index)
    }

    /// The symbol of each node, unless the labels are vectors.
    pub fn symbols(self) -> Option<&'a [u32]> {
        Some(&self.structures.labels().as_symbols()?.symbols()[self.nodes()])
    }
}

/// A kernel given as a function of a pair. [`Pairwise`] makes it a [`Kernel`].
pub trait PairKernel: Send + Sync + 'static {
    /// Buffers that are reused from pair to pair.
    type Scratch: Default;

    /// Refuses data that the kernel cannot compare.
    fn check(&self, _structures: &Structures) -> Result<()> {
        Ok(())
    }

    /// k(x, y), which must be finite and equal k(y, x).
    fn value(&self, x: Item<'_>, y: Item<'_>, scratch: &mut Self::Scratch) -> f64;
}

impl<F: Fn(Item<'_>, Item<'_>) -> f64 + Send + Sync + 'static> PairKernel for F {
    type Scratch = ();

    fn value(&self, x: Item<'_>, y: Item<'_>, (): &mut ()) -> f64 {
        self(x, y)
    }
}

/// A [`PairKernel`] as a [`Kernel`]. It is called once for each pair of distinct items.
#[derive(Debug)]
pub struct Pairwise<P>(Arc<P>);

impl<P: PairKernel> Pairwise<P> {
    /// Wraps `kernel`.
    pub fn new(kernel: P) -> Self {
        Self(Arc::new(kernel))
    }
}

/// A kernel from a closure.
///
/// ```
/// use xifold_core::Control;
/// use xifold_kernels::{Gram, from_fn};
/// use xifold_structures::{Sequences, Structures};
///
/// let shorter = from_fn(|x, y| x.nodes().len().min(y.nodes().len()) as f64);
/// let words = Structures::from(Sequences::from_strings(["ab", "abc"])?);
/// let control = Control::default();
/// assert_eq!(Gram::new(&shorter, &words, &control)?.matrix(&control)?.values(), [2., 2., 2., 3.]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn from_fn<F>(value: F) -> Pairwise<F>
where
    F: Fn(Item<'_>, Item<'_>) -> f64 + Send + Sync + 'static,
{
    Pairwise::new(value)
}

impl<P: PairKernel> Kernel for Pairwise<P> {
    fn index(&self, batch: &Batch) -> Result<Arc<dyn Index>> {
        let structures = Arc::clone(batch.structures()?);
        self.0.check(&structures)?;
        Ok(Arc::new(Pairs {
            kernel: self.0.clone(),
            structures,
            control: batch.control().silent(),
        }))
    }
}

struct Pairs<P> {
    kernel: Arc<P>,
    structures: Arc<Structures>,
    control: Control,
}

impl<P> Pairs<P> {
    fn item(&self, index: usize) -> Item<'_> {
        Item { structures: &self.structures, index }
    }
}

impl<P: PairKernel> Index for Pairs<P> {
    fn fill(&self, rows: &[usize], width: usize, out: &mut [f64]) {
        let mut scratch = P::Scratch::default();
        for (&row, out) in rows.iter().zip(out.chunks_mut(width)) {
            for (column, value) in out.iter_mut().enumerate() {
                if self.control.check().is_err() {
                    return;
                }
                *value = self.kernel.value(self.item(row), self.item(column), &mut scratch);
            }
        }
    }

    fn own(&self, item: usize) -> f64 {
        self.kernel.value(self.item(item), self.item(item), &mut P::Scratch::default())
    }
}
