//! Recognises the kernels that are functions of `routes`, which a dynamical system can stand in for.

use super::expression::Expression;
use super::info::Build;
use super::value::Value;

/// `routes` under any `field`, `normalize`, `scale`, `poly`, `exp` and `gaussian`.
pub(crate) struct OverRoutes {
    pub(crate) field: Option<String>,
    /// The same functions of `linear`, without the field.
    pub(crate) on_vectors: Expression,
}

impl OverRoutes {
    /// For a linear kernel, whether it is normalised.
    pub(crate) fn linear(&self) -> Option<bool> {
        match self.on_vectors.to_string().as_str() {
            "linear" => Some(false),
            "normalize(linear)" => Some(true),
            _ => None,
        }
    }
}

impl Expression {
    pub(crate) fn over_routes(&self) -> Option<OverRoutes> {
        if self.info.name == "routes" {
            return Some(OverRoutes { field: None, on_vectors: "linear".parse().ok()? });
        }
        let inner = self.kernels.first()?.over_routes()?;
        match (self.info.name, self.info.build) {
            ("field", _) => {
                let Value::Word(name) = &self.values[self.info.position("name")][0] else {
                    return None;
                };
                Some(OverRoutes { field: Some(name.clone()), ..inner })
            }
            (_, Build::Transform(_)) => {
                let on_vectors = Self { kernels: vec![inner.on_vectors], ..self.clone() };
                Some(OverRoutes { on_vectors, ..inner })
            }
            _ => None,
        }
    }
}
