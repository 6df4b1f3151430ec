mod fill;
mod matrix;
mod nearest;

use std::fmt;
use std::sync::Arc;

use xifold_core::{Control, KernelRows};

pub use matrix::Matrix;

use crate::kernel::{per_item, unscaling_factors};
use crate::{Batch, Collection, Index, Kernel, KernelError, Result, Transform};
use fill::{Filler, gather};

/// The most values in a block of [`Gram::for_each_block`].
const STREAMED_VALUES: usize = 1 << 22;
/// The most items whose distances [`Gram::median_distance`] looks at.
const MEDIAN_ITEMS: usize = 2000;

/// A kernel bound to rows and columns, ready to yield values. Clones share the index.
///
/// Equal items are computed once, and a square matrix costs one triangle. To try many settings on
/// many folds, [`store`](Self::store) the costly inner kernel once; [`transform`](Self::transform)
/// and [`select`](Self::select) then compute nothing again.
///
/// ```
/// use xifold_core::Control;
/// use xifold_kernels::{Gram, Spectrum, Transform};
/// use xifold_structures::{Sequences, Structures};
///
/// let train = Structures::from(Sequences::from_strings(["abab", "bb", "ab"])?);
/// let test = Structures::from(Sequences::from_strings(["cab"])?);
/// let (kernel, control) = (Spectrum::new(2)?, Control::default());
/// assert_eq!(Gram::between(&kernel, &test, &train, &control)?.matrix(&control)?.values(), [2., 0., 1.]);
///
/// let stored = Gram::new(&kernel, &train, &control)?.store(&control)?;
/// let fold = stored.transform(Transform::poly(2, 1.0)?)?.select(&[2], &[0, 1]);
/// assert_eq!(fold.matrix(&control)?.values(), [9., 1.]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Gram {
    index: Arc<dyn Index>,
    /// The numbers of items and of columns in the index.
    indexed: (usize, usize),
    /// The index's item for each row, and for each column.
    rows: Vec<usize>,
    columns: Vec<usize>,
    /// The job that built the index, which gives up on its values once that is cancelled.
    built_under: Control,
}

impl Gram {
    /// Every item against every item.
    pub fn new(kernel: &dyn Kernel, items: &dyn Collection, control: &Control) -> Result<Self> {
        Self::build(kernel, Batch::new(items, control), 0)
    }

    /// Each of `rows` against each of `columns`. Symbols compare by text.
    ///
    /// Indexing takes time about linear in both, so pass many rows at once.
    pub fn between(
        kernel: &dyn Kernel,
        rows: &dyn Collection,
        columns: &dyn Collection,
        control: &Control,
    ) -> Result<Self> {
        let batch = Batch::joined(columns, rows, control)?;
        let first_row = batch.columns();
        Self::build(kernel, batch, first_row)
    }

    fn build(kernel: &dyn Kernel, all: Batch, first_row: usize) -> Result<Self> {
        let (batch, places) = all.distinct()?;
        let (rows, columns) = (places[first_row..].to_vec(), places[..all.columns()].to_vec());
        drop(all);
        let index = kernel.index(&batch)?;
        batch.control().check()?;
        let (indexed, built_under) = ((batch.items(), batch.columns()), batch.control().silent());
        Ok(Self { index, indexed, rows, columns, built_under })
    }

    /// The numbers of rows and of columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.rows.len(), self.columns.len())
    }

    /// Only the given rows and columns, in that order. Panics if one is out of range.
    #[must_use]
    pub fn select(&self, rows: &[usize], columns: &[usize]) -> Self {
        let rows = rows.iter().map(|&row| self.rows[row]).collect();
        let columns = columns.iter().map(|&column| self.columns[column]).collect();
        let (index, built_under) = (Arc::clone(&self.index), self.built_under.clone());
        Self { index, indexed: self.indexed, rows, columns, built_under }
    }

    /// The distinct columns against each other, those dropped by [`select`](Self::select) included,
    /// and the place of each present column among them. A learner needs no more.
    pub fn distinct(&self) -> (Self, &[usize]) {
        let all: Vec<_> = (0..self.indexed.1).collect();
        (Self { rows: all.clone(), columns: all, ..self.clone() }, &self.columns)
    }

    /// The same items under a function of this kernel.
    pub fn transform(&self, transform: Transform) -> Result<Self> {
        let index = transform.apply(Arc::clone(&self.index), self.indexed.0)?;
        Ok(Self { index, ..self.clone() })
    }

    /// The same values, computed now and kept, even where they are beyond `f64`. Memory is one
    /// value per pair of distinct items, those dropped by [`select`](Self::select) included.
    pub fn store(&self, control: &Control) -> Result<Self> {
        let (items, columns) = self.indexed;
        let mut values = Matrix::zeros(items, columns, control)?;
        let all: Vec<_> = (0..items).collect();
        let stage = control.stage("Gram matrix", items * columns);
        let filler = Filler { index: &*self.index, factors: &vec![1.0; items], stage: &stage };
        filler.fill(&all, &all[..columns], values.values_mut())?;
        let own = |item| if item < columns { values.row(item)[item] } else { self.index.own(item) };
        let own = per_item(items, |item| (own(item), self.index.log_scale(item)));
        self.built_under.check()?;
        Ok(Self { index: Arc::new(Stored { values, own }), ..self.clone() })
    }

    /// All values. Fails if they exceed the memory budget, or if one overflows.
    pub fn matrix(&self, control: &Control) -> Result<Matrix> {
        let mut matrix = Matrix::zeros(self.rows.len(), self.columns.len(), control)?;
        self.fill(matrix.values_mut(), control)?;
        Ok(matrix)
    }

    /// Writes all values into `out`, row after row. Panics if it has another length.
    pub fn fill(&self, out: &mut [f64], control: &Control) -> Result<()> {
        assert_eq!(out.len(), self.rows.len() * self.columns.len(), "one value per pair");
        let stage = control.stage("Gram matrix", out.len());
        let filler = Filler { index: &*self.index, factors: &self.factors()?, stage: &stage };
        filler.fill(&self.rows, &self.columns, out)?;
        Ok(self.built_under.check()?)
    }

    /// Hands `take` all values as consecutive blocks of whole rows, for matrices beyond memory. Both
    /// triangles of a square matrix are computed, and agree to rounding.
    pub fn for_each_block<E: From<KernelError>>(
        &self,
        control: &Control,
        mut take: impl FnMut(&[f64]) -> Result<(), E>,
    ) -> Result<(), E> {
        let width = self.columns.len();
        let values = STREAMED_VALUES.min((control.memory().0 / 32) as usize);
        let height = (values / width.max(1)).clamp(1, self.rows.len().max(1));
        let mut block = Matrix::zeros(height, width, control)?;
        let stage = control.stage("Gram matrix", self.rows.len() * width);
        let filler = Filler { index: &*self.index, factors: &self.factors()?, stage: &stage };
        for rows in self.rows.chunks(height) {
            let block = &mut block.values_mut()[..rows.len() * width];
            filler.fill(rows, &self.columns, block)?;
            self.built_under.check().map_err(KernelError::from)?;
            take(block)?;
        }
        Ok(())
    }

    /// k(x, x) for each row.
    pub fn diagonal(&self) -> Result<Vec<f64>> {
        let factors = self.factors()?;
        let own = |item: usize| self.index.own(item) * factors[item] * factors[item];
        let diagonal = per_item(self.rows.len(), |row| own(self.rows[row]));
        self.built_under.check()?;
        diagonal.iter().all(|own| own.is_finite()).then_some(diagonal).ok_or(KernelError::NotFinite)
    }

    /// A square matrix as rows computed on demand, for a learner with a cache of its own.
    /// Once the job is cancelled, rows may be incomplete.
    /// Panics unless rows and columns are the same items.
    pub fn rows(&self) -> Result<Rows> {
        assert!(self.rows == self.columns, "rows and columns must be the same items");
        let width = self.columns.iter().max().map_or(0, |last| last + 1);
        Ok(Rows { gram: self.clone(), width, factors: self.factors()?, diagonal: self.diagonal()? })
    }

    /// The median of the distances above 0 between columns, in the kernel's feature space, or 1 if
    /// there are none. It looks at the columns in [`median_sample`](Self::median_sample).
    pub fn median_distance(&self, control: &Control) -> Result<f64> {
        let columns: Vec<_> =
            Self::median_sample(self.columns.len()).iter().map(|&at| self.columns[at]).collect();
        let matrix = Self { rows: columns.clone(), columns, ..self.clone() }.matrix(control)?;
        let own = matrix.diagonal();
        let mut squares = Vec::new();
        for (row, &x) in own.iter().enumerate() {
            for (value, &y) in matrix.row(row)[..row].iter().zip(&own) {
                let square = (x - value) + (y - value);
                // Rounding leaves a trace of a distance between items with equal features.
                squares.extend((square > 1e-14 * x.max(y)).then_some(square));
            }
        }
        let (count, order) = (squares.len(), f64::total_cmp);
        let mut ranked = |rank| squares.select_nth_unstable_by(rank, order).1.sqrt();
        Ok(if count == 0 { 1.0 } else { ranked((count - 1) / 2).midpoint(ranked(count / 2)) })
    }

    /// The columns that a median is taken over: all, or an evenly spread 2,000.
    pub fn median_sample(columns: usize) -> Vec<usize> {
        let count = columns.min(MEDIAN_ITEMS);
        (0..count).map(|at| at * columns / count).collect()
    }

    fn factors(&self) -> Result<Vec<f64>> {
        unscaling_factors(&*self.index, self.indexed.0)
    }
}

impl fmt::Debug for Gram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gram").field("shape", &self.shape()).finish_non_exhaustive()
    }
}

/// A square Gram matrix whose rows are computed when asked for. See [`Gram::rows`].
#[derive(Debug, Clone)]
pub struct Rows {
    gram: Gram,
    width: usize,
    factors: Vec<f64>,
    diagonal: Vec<f64>,
}

impl KernelRows for Rows {
    fn items(&self) -> usize {
        self.diagonal.len()
    }

    fn diagonal(&self) -> Vec<f64> {
        self.diagonal.clone()
    }

    fn fill_row(&self, item: usize, row: &mut [f64]) {
        let (item, mut values) = (self.gram.rows[item], vec![0.0; self.width]);
        self.gram.index.fill(&[item], self.width, &mut values);
        gather(&self.factors, item, &values, &self.gram.columns, row);
    }
}

struct Stored {
    values: Matrix,
    /// Each item's own value and log scale.
    own: Vec<(f64, f64)>,
}

impl Index for Stored {
    fn fill(&self, rows: &[usize], width: usize, out: &mut [f64]) {
        for (&row, out) in rows.iter().zip(out.chunks_mut(width)) {
            out.copy_from_slice(&self.values.row(row)[..width]);
        }
    }

    fn own(&self, item: usize) -> f64 {
        self.own[item].0
    }

    fn log_scale(&self, item: usize) -> f64 {
        self.own[item].1
    }
}
