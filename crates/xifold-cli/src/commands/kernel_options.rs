//! What the commands that take a kernel share.

use std::path::Path;

use anyhow::{Result, anyhow};
use xifold_core::Stop;
use xifold_kernels::KernelError;
use xifold_pipeline::{Expression, FittedKernel};
use xifold_structures::Dataset;

use crate::data::Reader;
use crate::session::{Session, usage_error};

/// The expression after `-k`, which must stand for one kernel.
pub(super) fn one_kernel(text: &str) -> Result<Expression> {
    let expression: Expression = text.parse().map_err(usage_error)?;
    match expression.count() {
        1 => Ok(expression),
        count => Err(usage_error(format!(
            "the lists in {text} stand for {count} kernels, but this command takes one"
        ))),
    }
}

/// The field given with `--field`, or else all, for `field(…)` to choose from.
pub(super) fn load(reader: &Reader, path: &Path, session: &Session) -> Result<Dataset> {
    Ok(match reader.field {
        Some(_) => reader.load_field(path, None, session)?.dataset,
        None => reader.load(path, None, session)?.dataset,
    })
}

pub(super) fn fit(
    expression: &Expression,
    data: &Dataset,
    path: &Path,
    session: &Session,
) -> Result<FittedKernel> {
    let kernel = expression.fit(data, &session.control).map_err(|error| explained(error, path))?;
    if !kernel.converged() {
        session.warn("warning: the kernel's model did not converge, so its values are approximate");
    }
    Ok(kernel)
}

/// Names the file that `error` is about, and the option that would help.
pub(super) fn explained(error: KernelError, file: &Path) -> anyhow::Error {
    let file = file.display();
    match error {
        KernelError::Stop(Stop::OverBudget { .. }) => {
            anyhow!("{error}; choose smaller kernel parameters or fewer items, or raise --memory")
        }
        KernelError::SeveralFields(_) => anyhow!("{file}: {error} or --field"),
        KernelError::WrongData { .. } => {
            anyhow!("{file}: {error}; `xifold kernels` lists the kernels for each kind of data")
        }
        KernelError::NoFeatures => anyhow!(
            "{error}; `features`, jaccard and intersection take labels, routes, autoencoder, linear, st, \
             sst with max_size, paths, wl, shortest_path and the string kernels (substrings with max_k), \
             under normalize, scale, sum or field"
        ),
        _ => anyhow!("{file}: {error}"),
    }
}
