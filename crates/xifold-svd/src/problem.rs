use faer::Mat;
use xifold_core::Stop;

/// How much of the spectrum to find.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Wanted {
    /// The largest values, this many at most.
    Count(usize),
    /// The fewest singular values whose root sum of squares reaches this norm.
    Norm(f64),
    /// Every value above max(rows, columns) × ε × the largest.
    Rank,
}

impl Wanted {
    /// How many of the descending `singular_values` are wanted, or `None` if they do not suffice.
    pub(crate) fn satisfied_by(self, singular_values: &[f64]) -> Option<usize> {
        match self {
            Self::Count(count) => (count <= singular_values.len()).then_some(count),
            Self::Norm(norm) => {
                let mut share = 0.0;
                let reached = singular_values.iter().position(|value| {
                    share += (value / norm).powi(2);
                    share >= 1.0 - 16.0 * f64::EPSILON
                });
                reached.map(|last| last + 1)
            }
            Self::Rank => None,
        }
    }
}

/// The algorithm. Below, n is the length of the operator's shorter side and p the count wanted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Method {
    /// The cheapest that fits in memory.
    #[default]
    Auto,
    /// A full decomposition: O(n³) time and O(n²) memory. It goes through the Gram matrix when that
    /// keeps the tolerance, and takes a true SVD when it does not.
    Dense,
    /// Block Lanczos with full reorthogonalisation and thick restarts: about 4p products, O(np²)
    /// time beside them and O(np) memory. It needs n ≥ 2p + 96, and is [`Method::Dense`] below that.
    Lanczos,
}

/// Solver settings.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Options {
    /// The algorithm.
    pub method: Method,
    /// The residual ‖Gv − θv‖ / θ that each eigenpair of the Gram matrix G must reach. It bounds
    /// the relative error of each value, which in practice is near its square. From 1e-12 to 0.1.
    pub tolerance: f64,
    /// Seeds the starting vectors.
    pub seed: u64,
    /// Lanczos gives up, with [`Spectrum::converged`] false, after this many restarts.
    pub restarts: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self { method: Method::Auto, tolerance: 1e-7, seed: 0, restarts: 200 }
    }
}

impl Options {
    /// Below this share of the largest eigenvalue, rounding in a Gram product exceeds the tolerance.
    pub(crate) fn resolvable_share(&self) -> f64 {
        (8.0 * f64::EPSILON / self.tolerance).min(1e-3)
    }
}

/// Leading singular values with their right vectors, or leading eigenpairs.
#[derive(Debug, Clone)]
pub struct Spectrum {
    /// The values, descending and positive.
    pub values: Vec<f64>,
    /// An orthonormal column per value. Its first entry of about half the largest magnitude or more is
    /// positive.
    pub vectors: Mat<f64>,
    /// Whether every value met the tolerance.
    pub converged: bool,
}

impl Spectrum {
    pub(crate) fn empty(length: usize) -> Self {
        Self { values: Vec::new(), vectors: Mat::zeros(length, 0), converged: true }
    }

    pub(crate) fn truncate(&mut self, count: usize) {
        self.values.truncate(count);
        self.vectors.truncate(self.vectors.nrows(), self.values.len());
    }
}

/// Why a decomposition failed.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SvdError {
    /// Cancelled, or over the memory budget.
    #[error(transparent)]
    Stopped(#[from] Stop),
    /// The operator holds NaN or an infinity, or its norm overflows.
    #[error("the matrix holds values that are too large or not finite")]
    NotFinite,
    /// [`Options::tolerance`] is out of range.
    #[error("the tolerance must be from 1e-12 to 0.1, not {0}")]
    Tolerance(f64),
    /// A dense decomposition ran out of iterations.
    #[error("a dense decomposition did not converge")]
    Dense,
}
