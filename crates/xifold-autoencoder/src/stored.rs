//! The stored form of a model, and the checks on reading it.

use serde::Deserialize;

use crate::Autoencoder;
use crate::features::Features;
use crate::model::{Extent, Kind};
use crate::weights::Weights;

#[derive(Deserialize)]
pub(crate) struct Stored {
    kind: Kind,
    features: Features,
    extent: Extent,
    singular_values: Vec<f64>,
    norm: f64,
    converged: bool,
    weights: Weights,
}

impl TryFrom<Stored> for Autoencoder {
    type Error = &'static str;

    fn try_from(stored: Stored) -> Result<Self, Self::Error> {
        let Stored { kind, features, extent, singular_values, norm, converged, weights } = stored;
        if !features.is_valid() {
            return Err("the autoencoder's features are inconsistent");
        }
        let in_range = |value: &f64| value.is_finite() && *value >= 0.0;
        if singular_values.is_empty() || !singular_values.iter().all(in_range) || !norm.is_normal()
        {
            return Err("the autoencoder's singular values are out of range");
        }
        if !weights.is_valid(singular_values.len(), features.len(), kind == Kind::Trees) {
            return Err("the autoencoder's matrices do not fit together");
        }
        Ok(Self { kind, features, extent, singular_values, norm, converged, weights })
    }
}

/// A matrix as its rows, its columns and its values, column after column.
pub(crate) mod matrix {
    use faer::{Mat, MatRef};
    use serde::de::Error;
    use serde::ser::SerializeSeq;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    struct Values<'a>(&'a Mat<f64>);

    impl Serialize for Values<'_> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            let mut list = serializer.serialize_seq(Some(self.0.nrows() * self.0.ncols()))?;
            for column in 0..self.0.ncols() {
                self.0.col_as_slice(column).iter().try_for_each(|it| list.serialize_element(it))?;
            }
            list.end()
        }
    }

    pub(crate) fn serialize<S: Serializer>(matrix: &Mat<f64>, to: S) -> Result<S::Ok, S::Error> {
        (matrix.nrows() as u32, matrix.ncols() as u32, Values(matrix)).serialize(to)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Mat<f64>, D::Error> {
        let (rows, columns, values) = <(u32, u32, Vec<f64>)>::deserialize(from)?;
        let (rows, columns) = (rows as usize, columns as usize);
        let finite = values.iter().all(|value| value.is_finite());
        if rows == 0 || rows.checked_mul(columns) != Some(values.len()) || !finite {
            return Err(D::Error::custom(
                "a matrix has the wrong size or a value that is not finite",
            ));
        }
        Ok(MatRef::from_column_major_slice(&values, rows, columns).to_owned())
    }
}
