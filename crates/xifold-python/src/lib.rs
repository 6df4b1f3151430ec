//! `xifold._xifold`, the native half of the Python package.
//!
//! It only converts values and calls `xifold-pipeline`. What users see is in `python/xifold`, where
//! `_xifold.pyi` gives this module's types.

mod arrays;
mod collection;
mod convert;
mod error;
mod explain;
mod explore;
mod generative;
mod job;
mod kernels;
mod model;
mod read;
mod statistics;
mod training;

#[pyo3::pymodule(gil_used = true)]
mod _xifold {
    #[pymodule_export]
    use crate::collection::Collection;
    #[pymodule_export]
    use crate::convert::{
        graphs::graphs,
        sequences::{dense, series, sparse, texts, tokens},
        trees::trees,
    };
    #[pymodule_export]
    use crate::explain::{explain, strongest};
    #[pymodule_export]
    use crate::explore::{Functions, cluster, project};
    #[pymodule_export]
    use crate::generative::{HiddenMarkov, fit_hidden_markov};
    #[pymodule_export]
    use crate::kernels::{Kernel, expand, fit_kernel, is_learned, kernel_table, neighbors};
    #[pymodule_export]
    use crate::model::{Model, load_model};
    #[pymodule_export]
    use crate::read::{parse, read, read_bytes};
    #[pymodule_export]
    use crate::statistics::{Statistics, statistics};
    #[pymodule_export]
    use crate::training::{fit_autoencoder, train};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
