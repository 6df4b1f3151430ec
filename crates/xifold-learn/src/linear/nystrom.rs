use xifold_core::{Control, Stop};
use xifold_svd::LowRank;
use xifold_svd::faer::{Mat, MatMut};

use super::FeatureRows;
use crate::{Machine, Machines, Result};

/// A landmark that lies this near the span of the others adds only noise.
const TOLERANCE: f64 = 1e-6;

/// Features for any kernel: the coordinates of an item's projection on the span of a few landmarks.
///
/// Their dot products equal the kernel where one item is a landmark, and fall short of it elsewhere.
/// With m landmarks, an item costs m kernel values, m² steps and 4m bytes.
///
/// ```
/// use xifold_core::Control;
/// use xifold_learn::{Example, FeatureRows, Nystrom, Svm};
///
/// // The linear kernel on the numbers 1 and 2, of which one spans both.
/// let (mut rows, control) = (FeatureRows::default(), Control::default());
/// let map = Nystrom::new(&[1.0, 2.0, 2.0, 4.0], &control)?;
/// assert_eq!(map.landmarks(), [1]);
/// // The numbers -1 and 1, and then 3.
/// map.push(&[-2.0, 2.0], &mut rows);
/// let fit = Svm::classifier(&rows, &Example::each([0, 1]))?.fit(10.0, &control)?;
/// assert!((map.machines(&rows, &fit.machines)?.score(1, &[6.0])[0] + 3.0).abs() < 0.1);
/// # Ok::<(), xifold_learn::LearnError>(())
/// ```
#[derive(Debug, Clone)]
pub struct Nystrom {
    landmarks: Vec<usize>,
    /// The Cholesky factor of the kernel among them.
    lower: Mat<f64>,
}

impl Nystrom {
    /// From the square matrix of the kernel among some items.
    pub fn new(matrix: &[f64], control: &Control) -> Result<Self> {
        let size = matrix.len().isqrt();
        let entries = |rows: &[usize], columns: &[usize]| {
            let entry = |i: usize, j: usize| matrix[rows[i] * size + columns[j]];
            Ok::<_, Stop>(Mat::from_fn(rows.len(), columns.len(), entry))
        };
        let diagonal = matrix.iter().copied().step_by(size + 1).collect();
        let LowRank { factor, pivots } =
            LowRank::factorise(diagonal, &entries, TOLERANCE, control)?;
        let lower = Mat::from_fn(pivots.len(), pivots.len(), |i, j| factor[(pivots[i], j)]);
        Ok(Self { landmarks: pivots, lower })
    }

    /// Those of the items that span the rest. There are none if the kernel is 0 on all.
    pub fn landmarks(&self) -> &[usize] {
        &self.landmarks
    }

    /// Adds items to `rows`. `values` holds a row for each against the landmarks, in their order.
    pub fn push(&self, values: &[f64], rows: &mut FeatureRows) {
        let (width, mut values) = (self.landmarks.len().max(1), values.to_vec());
        let items = values.len() / width;
        let columns = MatMut::from_column_major_slice_mut(&mut values, width, items);
        self.lower.solve_lower_triangular_in_place(columns);
        values.chunks(width).for_each(|row| rows.push_rounded(row));
    }

    /// Machines that were trained on `rows`, as sums over the landmarks, which are numbered from 0.
    pub fn machines(&self, rows: &FeatureRows, machines: &Machines) -> Result<Machines> {
        let (width, all) = (self.landmarks.len(), machines.machines());
        let mut weights: Vec<_> =
            (0..all.len()).flat_map(|at| rows.weights(machines, at)).collect();
        let columns = MatMut::from_column_major_slice_mut(&mut weights, width, all.len());
        self.lower.transpose().solve_upper_triangular_in_place(columns);
        let machine = |(at, old): (usize, &Machine)| Machine {
            terms: (0..).zip(weights[at * width..][..width].iter().copied()).collect(),
            bias: old.bias,
        };
        Machines::new(all.iter().enumerate().map(machine).collect())
    }
}
