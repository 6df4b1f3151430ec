//! Cholesky factors of matrices that are too small to repay a library call.

/// The lower triangular L with L Lᵀ = A, row after row.
pub(crate) struct Cholesky {
    size: usize,
    lower: Vec<f64>,
}

impl Cholesky {
    /// Reads the lower triangle of `matrix`. Fails unless it is positive definite.
    pub(crate) fn new(matrix: &[f64], size: usize) -> Option<Self> {
        let mut lower = vec![0.0; size * size];
        for a in 0..size {
            for b in 0..=a {
                let known: f64 = (0..b).map(|k| lower[a * size + k] * lower[b * size + k]).sum();
                let rest = matrix[a * size + b] - known;
                lower[a * size + b] = if a == b { rest.sqrt() } else { rest / lower[b * size + b] };
            }
            lower[a * size + a].is_normal().then_some(())?;
        }
        Some(Self { size, lower })
    }

    pub(crate) fn get(&self, row: usize, column: usize) -> f64 {
        self.lower[row * self.size + column]
    }

    /// x ← L⁻¹ x.
    pub(crate) fn whiten(&self, x: &mut [f64]) {
        for a in 0..self.size {
            x[a] = (x[a] - (0..a).map(|b| self.get(a, b) * x[b]).sum::<f64>()) / self.get(a, a);
        }
    }

    /// x ← A⁻¹ x.
    pub(crate) fn solve(&self, x: &mut [f64]) {
        self.whiten(x);
        for a in (0..self.size).rev() {
            let known: f64 = (a + 1..self.size).map(|b| self.get(b, a) * x[b]).sum();
            x[a] = (x[a] - known) / self.get(a, a);
        }
    }

    /// The lower triangle of L⁻¹ as `(row, column, value)`.
    pub(crate) fn inverse(&self) -> impl Iterator<Item = (usize, usize, f64)> + '_ {
        (0..self.size).flat_map(|b| {
            let mut column = vec![0.0; self.size];
            column[b] = 1.0;
            self.whiten(&mut column);
            (b..self.size).map(move |a| (a, b, column[a]))
        })
    }
}
