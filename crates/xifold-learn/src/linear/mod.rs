//! Learning from explicit features, with no kernel matrix.

mod descent;
mod newton;
mod nystrom;
mod row;
mod rows;

pub use nystrom::Nystrom;
pub use rows::FeatureRows;

use crate::RowCache;

/// What an SVM or ridge learns from. The problem is the same either way, and so is the form of the result.
#[derive(Clone, Copy)]
pub enum Rows<'a> {
    /// The rows of a kernel matrix: time grows with at least the square of the items.
    Kernel(&'a RowCache<'a>),
    /// Features, whose dot products are the kernel: time grows about as their entries do.
    Features(&'a FeatureRows),
}

impl<'a> From<&'a RowCache<'a>> for Rows<'a> {
    fn from(rows: &'a RowCache<'a>) -> Self {
        Self::Kernel(rows)
    }
}

impl<'a> From<&'a FeatureRows> for Rows<'a> {
    fn from(rows: &'a FeatureRows) -> Self {
        Self::Features(rows)
    }
}

impl<'a> Rows<'a> {
    /// k(x, x) of every item.
    pub fn diagonal(self) -> &'a [f64] {
        match self {
            Self::Kernel(rows) => rows.diagonal(),
            Self::Features(rows) => rows.squares(),
        }
    }
}
