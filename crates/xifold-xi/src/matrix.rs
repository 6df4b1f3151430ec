use std::num::NonZeroUsize;
use std::sync::OnceLock;

use faer::{Mat, MatMut, MatRef};
use xifold_core::{Bytes, Control, Stop};
use xifold_structures::{Structures, SubtreeDag};
use xifold_svd::{Costs, Operator, gram_by_products};

use crate::sequences::{Convolution, Diagonals, Partition, Toeplitz};
use crate::{Columns, SparseMatrix, SparseOperator, trees};

/// A way to multiply by the Ξ of sequences. That of trees is always sparse.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Products {
    /// From the non-zero values alone: for short sequences, or many features.
    Sparse,
    /// Through the explicit dense matrix: for plain vectors.
    Dense,
    /// By FFT, in memory proportional to the data: for long sequences.
    Fft,
}

/// The data matrix of some structures, on the columns that occur.
///
/// Sequences have a row per step. Trees have a row per distinct subtree, times the square root of its
/// count, which keeps the singular values and right vectors of the matrix with a row per node.
/// A `horizon` of h drops the routes of h steps or more.
///
/// For trees, building takes time and memory proportional to the total size of the distinct subtrees.
/// For sequences it takes one pass, and whatever products need is made at the first of them.
///
/// ```
/// use xifold_core::Control;
/// use xifold_structures::Sequences;
/// use xifold_xi::Xi;
///
/// let data = Sequences::from_series(1, [[1.0, 2.0, 3.0]])?.into();
/// let control = Control::default();
/// let matrix = Xi::new(&data, None, &control)?.to_sparse(&control)?;
/// assert_eq!(matrix.outer_view(2).unwrap().data(), [3.0, 2.0, 1.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Xi<'a> {
    kind: Kind<'a>,
}

enum Kind<'a> {
    Sequences(Lazy<'a>),
    Trees { dag: SubtreeDag, columns: Columns, matrix: SparseOperator },
}

/// Sequences, whose products may never be needed if the Gram matrix serves.
struct Lazy<'a> {
    toeplitz: Toeplitz<'a>,
    partition: Partition,
    products: Products,
    engine: OnceLock<Engine>,
    /// Listed on demand, so that a hopeless fit is refused first.
    columns: OnceLock<Columns>,
}

enum Engine {
    Sparse(Diagonals),
    Dense(Mat<f64>),
    Fft(Box<Convolution>),
}

impl<'a> Xi<'a> {
    /// The Ξ of `data`, set to multiply in the cheapest way that suits the memory budget. Of graphs
    /// it sees only the node labels, in their order.
    pub fn new(
        data: &'a Structures,
        horizon: Option<NonZeroUsize>,
        control: &Control,
    ) -> Result<Self, Stop> {
        let horizon = horizon.map_or(usize::MAX, NonZeroUsize::get);
        let width = data.labels().width();
        control.reserve(
            &format!("a table of {width} features"),
            Bytes::of::<[usize; 4]>(width as f64),
        )?;
        let of_sequences = |sequences| {
            let toeplitz = Toeplitz::new(sequences, horizon);
            let count = toeplitz.shape().1;
            let work = format!("the data matrix, with {count} columns,");
            control.reserve(&work, Bytes::of::<[u64; 12]>(count as f64))?;
            Ok(Self { kind: Kind::Sequences(Lazy::new(toeplitz, control.memory())) })
        };
        match data {
            Structures::Sequences(sequences) => of_sequences(sequences),
            Structures::Graphs(graphs) => of_sequences(graphs.vertices()),
            Structures::Trees(forest) => {
                let dag = SubtreeDag::new(forest);
                let (columns, matrix) = trees::build(forest, &dag, horizon, control)?;
                Ok(Self { kind: Kind::Trees { dag, columns, matrix: SparseOperator::new(matrix) } })
            }
        }
    }

    /// Overrides the choice of products for sequences.
    #[must_use]
    pub fn with_products(mut self, products: Products) -> Self {
        if let Kind::Sequences(lazy) = &mut self.kind {
            (lazy.products, lazy.engine) = (products, OnceLock::new());
        }
        self
    }

    /// How products are taken.
    pub fn products(&self) -> Products {
        match &self.kind {
            Kind::Sequences(lazy) => lazy.products,
            Kind::Trees { .. } => Products::Sparse,
        }
    }

    /// What the columns stand for.
    pub fn columns(&self) -> &Columns {
        match &self.kind {
            Kind::Sequences(lazy) => lazy.columns.get_or_init(|| lazy.toeplitz.columns()),
            Kind::Trees { columns, .. } => columns,
        }
    }

    /// Frees all but the columns.
    pub fn into_columns(self) -> Columns {
        match self.kind {
            Kind::Sequences(lazy) => {
                lazy.columns.into_inner().unwrap_or_else(|| lazy.toeplitz.columns())
            }
            Kind::Trees { columns, .. } => columns,
        }
    }

    /// For trees, the subtrees that the rows stand for.
    pub fn subtrees(&self) -> Option<&SubtreeDag> {
        match &self.kind {
            Kind::Sequences(_) => None,
            Kind::Trees { dag, .. } => Some(dag),
        }
    }

    /// The Frobenius norm, whose square is the total energy.
    pub fn norm(&self) -> f64 {
        match &self.kind {
            Kind::Sequences(lazy) => lazy.toeplitz.norm(),
            Kind::Trees { matrix, .. } => {
                faer::ColRef::from_slice(matrix.matrix().data()).norm_l2()
            }
        }
    }

    /// The explicit matrix, stored by rows.
    pub fn to_sparse(&self, control: &Control) -> Result<SparseMatrix, Stop> {
        match &self.kind {
            Kind::Sequences(lazy) => {
                control.reserve(
                    "the explicit data matrix",
                    Bytes::of::<f64>(3.0 * lazy.toeplitz.entries),
                )?;
                Ok(lazy.toeplitz.sparse(0..usize::MAX).to_csr())
            }
            Kind::Trees { matrix, .. } => Ok(matrix.matrix().clone()),
        }
    }

    /// For each length of route in turn, its columns and the part of Ξ that they make up.
    pub fn levels(&self) -> impl Iterator<Item = (Vec<u32>, SparseOperator)> + '_ {
        self.columns().levels().into_iter().enumerate().map(|(depth, columns)| {
            let part = match &self.kind {
                Kind::Sequences(lazy) => lazy.toeplitz.sparse(depth..depth + 1),
                Kind::Trees { matrix, dag, .. } => {
                    let all = columns
                        .iter()
                        .filter_map(|&it| matrix.by_columns().outer_view(it as usize));
                    all.fold(
                        SparseMatrix::empty(sprs::CSC, dag.len()),
                        SparseMatrix::append_outer_csvec,
                    )
                }
            };
            (columns, SparseOperator::new(part))
        })
    }

    fn multiply(&self, transposed: bool, x: MatRef<'_, f64>, out: MatMut<'_, f64>) {
        let dense;
        let explicit: &dyn Operator = match &self.kind {
            Kind::Trees { matrix, .. } => matrix,
            Kind::Sequences(lazy) => match lazy.engine() {
                Engine::Fft(convolution) => return convolution.multiply(transposed, x, out),
                Engine::Sparse(diagonals) => return diagonals.multiply(transposed, x, out),
                Engine::Dense(matrix) => {
                    dense = matrix.transpose();
                    &dense
                }
            },
        };
        if transposed { explicit.apply_transpose(x, out) } else { explicit.apply(x, out) }
    }
}

impl<'a> Lazy<'a> {
    fn new(toeplitz: Toeplitz<'a>, budget: Bytes) -> Self {
        let partition = Partition::cheapest(&toeplitz);
        let (engine, columns) = Default::default();
        let mut lazy = Self { toeplitz, partition, products: Products::Fft, engine, columns };
        // Memory that leaves the solver too little counts before time. Filling it takes time too,
        // spread here over the few hundred products of a small fit.
        let rank = |&products: &Products| {
            let Costs { product, memory, .. } = lazy.costs(products);
            (memory.0.max(budget.0 / 4), (product + memory.0 as f64 / 8.0) as u64)
        };
        let all = [Products::Sparse, Products::Dense, Products::Fft];
        lazy.products = all.into_iter().min_by_key(rank).unwrap_or(Products::Fft);
        lazy
    }

    fn costs(&self, products: Products) -> Costs {
        let (rows, columns) = self.toeplitz.shape();
        match products {
            Products::Sparse => Diagonals::estimate(&self.toeplitz),
            Products::Fft => self.partition.costs,
            Products::Dense => {
                let costs = MatRef::from_repeated_ref(&0.0, rows, columns).costs();
                Costs { memory: Bytes::of::<f64>(rows as f64 * columns as f64), ..costs }
            }
        }
    }

    /// The work of the Gram matrix from lagged sums, if that is the one wanted and the cheaper way.
    fn statistics_work(&self) -> Option<f64> {
        let (rows, columns) = self.toeplitz.shape();
        let cheaper = |work: &f64| *work <= self.costs(self.products).gram;
        (rows >= columns).then(|| self.toeplitz.column_gram_work()).filter(cheaper)
    }

    fn engine(&self) -> &Engine {
        self.engine.get().unwrap_or_else(|| {
            // Built outside the lock: a thread that waits in rayon may pick up another product.
            let engine = match self.products {
                Products::Sparse => Engine::Sparse(Diagonals::new(&self.toeplitz)),
                Products::Fft => {
                    Engine::Fft(Box::new(Convolution::new(&self.toeplitz, self.partition)))
                }
                Products::Dense => {
                    let (rows, columns) = self.toeplitz.shape();
                    let mut transpose = Mat::zeros(columns, rows);
                    self.toeplitz.copy_rows(0, transpose.transpose_mut());
                    Engine::Dense(transpose)
                }
            };
            self.engine.get_or_init(|| engine)
        })
    }
}

impl Operator for Xi<'_> {
    fn shape(&self) -> (usize, usize) {
        match &self.kind {
            Kind::Sequences(lazy) => lazy.toeplitz.shape(),
            Kind::Trees { matrix, .. } => matrix.shape(),
        }
    }

    fn apply(&self, x: MatRef<'_, f64>, out: MatMut<'_, f64>) {
        self.multiply(false, x, out);
    }

    fn apply_transpose(&self, x: MatRef<'_, f64>, out: MatMut<'_, f64>) {
        self.multiply(true, x, out);
    }

    fn magnitude(&self) -> f64 {
        match &self.kind {
            Kind::Sequences(lazy) => lazy.toeplitz.magnitude,
            Kind::Trees { matrix, .. } => matrix.magnitude(),
        }
    }

    fn gram(&self, factor: f64, control: &Control) -> Result<Mat<f64>, Stop> {
        if let Kind::Sequences(lazy) = &self.kind {
            if lazy.statistics_work().is_some() {
                return lazy.toeplitz.column_gram(factor, control);
            }
            control.reserve("multiplying by the data matrix", lazy.costs(lazy.products).memory)?;
            if let Engine::Dense(transpose) = lazy.engine() {
                return transpose.transpose().gram(factor, control);
            }
        }
        gram_by_products(self, factor, control)
    }

    fn copy_rows(&self, first: usize, out: MatMut<'_, f64>) {
        match &self.kind {
            Kind::Sequences(lazy) => lazy.toeplitz.copy_rows(first, out),
            Kind::Trees { matrix, .. } => matrix.copy_rows(first, out),
        }
    }

    fn costs(&self) -> Costs {
        match &self.kind {
            Kind::Sequences(lazy) => {
                let costs = lazy.costs(lazy.products);
                Costs { gram: lazy.statistics_work().unwrap_or(costs.gram), ..costs }
            }
            Kind::Trees { matrix, .. } => matrix.costs(),
        }
    }
}
