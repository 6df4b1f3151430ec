//! The two forms that a fitted autoencoder is held in.

use faer::{Accum, Mat, MatMut, MatRef, Par};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use xifold_core::{Control, Stop};
use xifold_svd::algebra::{inner_products, multiply, multiply_into};
use xifold_xi::{Columns, Push, Route};

use crate::stored::matrix;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Weights {
    System(System),
    /// Only for an exact fit, where y = Uᵀξ holds for every structure.
    Basis(Basis),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct System {
    /// A, with a column per input.
    #[serde(with = "matrix")]
    pub(crate) input: Mat<f64>,
    /// B for each child position. A system for sequences has exactly one, and it is dense.
    pub(crate) transitions: Vec<Transition>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Transition {
    Dense(#[serde(with = "matrix")] Mat<f64>),
    /// B = to × fromᵀ. The rank of B is at most the number of columns under its position, so the
    /// rare positions of a very wide node cost little.
    Factored {
        #[serde(with = "matrix")]
        to: Mat<f64>,
        #[serde(with = "matrix")]
        from: Mat<f64>,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Basis {
    pub(crate) columns: Columns,
    /// Uᵀ: the state of each column of Ξ.
    #[serde(with = "matrix")]
    pub(crate) states: Mat<f64>,
}

impl System {
    /// The number of values in a system of this `dimension`.
    pub(crate) fn size(pushes: &[Push], inputs: usize, dimension: usize) -> f64 {
        let columns: usize = pushes.iter().map(|push| dimension.min(2 * push.to.len())).sum();
        dimension as f64 * (inputs + columns) as f64
    }

    /// The system with A = Lᵀ E and B = Lᵀ P R, for `sides` L and R that have a row per column of Ξ.
    /// In a plain fit both are U.
    pub(crate) fn new(
        sides: [MatRef<'_, f64>; 2],
        columns: &Columns,
        pushes: &[Push],
        inputs: usize,
        always_dense: bool,
        control: &Control,
    ) -> Result<Self, Stop> {
        let stage =
            control.stage("forming the system", pushes.iter().map(|push| push.to.len()).sum());
        let transition = |push: &Push| {
            let transition = if always_dense || sides[0].ncols() <= 2 * push.to.len() {
                Transition::Dense(dense_transition(sides, push))
            } else {
                let factor = |side, picked| rows(side, picked).transpose().to_owned();
                let (to, from) = (factor(sides[0], &push.to), factor(sides[1], &push.from));
                Transition::Factored { to, from }
            };
            stage.advance(push.to.len()).map(|()| transition)
        };
        let transitions = pushes.iter().map(transition).collect::<Result<_, _>>()?;
        Ok(Self { input: input_matrix(sides[0], columns, inputs), transitions })
    }
}

/// A = Uᵀ E.
pub(crate) fn input_matrix(vectors: MatRef<'_, f64>, columns: &Columns, inputs: usize) -> Mat<f64> {
    let mut matrix = Mat::zeros(vectors.ncols(), inputs);
    for (row, &(route, input)) in columns.keys().iter().enumerate() {
        if route == Route::EMPTY {
            matrix.col_mut(input as usize).copy_from(vectors.row(row).transpose());
        }
    }
    matrix
}

/// B = Lᵀ P R.
pub(crate) fn dense_transition([left, right]: [MatRef<'_, f64>; 2], push: &Push) -> Mat<f64> {
    const ROWS: usize = 4096;
    let mut sum = Mat::zeros(left.ncols(), right.ncols());
    for (to, from) in push.to.chunks(ROWS).zip(push.from.chunks(ROWS)) {
        sum += inner_products(rows(left, to).as_ref(), rows(right, from).as_ref());
    }
    sum
}

pub(crate) fn rows(matrix: MatRef<'_, f64>, picked: &[u32]) -> Mat<f64> {
    let mut rows = Mat::zeros(picked.len(), matrix.ncols());
    let columns = rows.par_col_iter_mut().zip(matrix.par_col_iter());
    columns.with_min_len(1 + (1 << 14) / (1 + picked.len())).for_each(|(to, from)| {
        to.iter_mut().zip(picked).for_each(|(value, &row)| *value = from[row as usize]);
    });
    rows
}

impl Transition {
    /// Sets `out` to B `states`, or to Bᵀ `states`, on this thread.
    pub(crate) fn apply(&self, transposed: bool, states: MatRef<'_, f64>, out: MatMut<'_, f64>) {
        let product = |out: MatMut<'_, f64>, left: MatRef<'_, f64>, right: MatRef<'_, f64>| {
            multiply_into(out, Accum::Replace, left, right, 1.0, Par::Seq);
        };
        match self {
            Self::Dense(matrix) if transposed => product(out, matrix.transpose(), states),
            Self::Dense(matrix) => product(out, matrix.as_ref(), states),
            Self::Factored { to, from } => {
                let (outer, inner) = if transposed { (from, to) } else { (to, from) };
                let mut between = Mat::zeros(inner.ncols(), states.ncols());
                product(between.as_mut(), inner.transpose(), states);
                product(out, outer.as_ref(), between.as_ref());
            }
        }
    }

    pub(crate) fn to_dense(&self) -> Mat<f64> {
        match self {
            Self::Dense(matrix) => matrix.clone(),
            Self::Factored { to, from } => multiply(to.as_ref(), from.transpose()),
        }
    }

    /// At least the spectral norm.
    pub(crate) fn norm_bound(&self) -> f64 {
        match self {
            Self::Dense(matrix) => matrix.norm_l2().min(1.0),
            Self::Factored { to, from } => (to.norm_l2() * from.norm_l2()).min(1.0),
        }
    }
}

impl Weights {
    pub(crate) fn is_valid(&self, dimension: usize, inputs: usize, for_trees: bool) -> bool {
        let square = |matrix: &Mat<f64>| matrix.shape() == (dimension, dimension);
        match self {
            Self::System(System { input, transitions }) => {
                let fits = |transition: &Transition| match transition {
                    Transition::Dense(matrix) => square(matrix),
                    Transition::Factored { to, from } => {
                        for_trees && to.nrows() == dimension && to.shape() == from.shape()
                    }
                };
                input.shape() == (dimension, inputs)
                    && transitions.iter().all(fits)
                    && (for_trees || transitions.len() == 1)
            }
            Self::Basis(Basis { columns, states }) => {
                for_trees
                    && states.shape() == (dimension, columns.len())
                    && columns.keys().iter().all(|key| (key.1 as usize) < inputs)
            }
        }
    }
}
