//! Graph kernels from their arguments.

use std::sync::Arc;

use xifold_core::Control;
use xifold_kernels::{
    Batch, Kernel, KernelError, KernelExt, Marginalized, OnAttributes, RandomWalk, TreePattern,
    Unfolding, WeisfeilerLehman,
};
use xifold_structures::Dataset;

use super::fitted::Arguments;
use super::value::Value;

type Result<T> = std::result::Result<T, KernelError>;

pub(super) fn wl(it: &Arguments) -> Result<WeisfeilerLehman> {
    Ok(WeisfeilerLehman::new(it.count("h"))?.edge_labels(it.flag("edge_labels")))
}

pub(super) fn random_walk(it: &Arguments) -> Result<Arc<dyn Kernel>> {
    let kernel = match it.get("steps") {
        &Value::Count(steps) => RandomWalk::finite(it.number("lambda"), steps)?,
        _ => RandomWalk::geometric(it.number("lambda"))?,
    };
    Ok(with_sigma(it, kernel.edge_labels(it.flag("edge_labels")), RandomWalk::sigma)?.shared())
}

pub(super) fn marginalized(it: &Arguments) -> Result<Arc<dyn Kernel>> {
    let kernel = Marginalized::new(it.number("q"))?.tottering(it.flag("tottering"));
    Ok(with_sigma(it, kernel.edge_labels(it.flag("edge_labels")), Marginalized::sigma)?.shared())
}

fn with_sigma<K>(it: &Arguments, kernel: K, set: fn(K, f64) -> Result<K>) -> Result<K> {
    if let &Value::Number(sigma) = it.get("sigma") { set(kernel, sigma) } else { Ok(kernel) }
}

pub(super) fn tree_pattern(it: &Arguments) -> Result<Arc<dyn Kernel>> {
    let kernel = TreePattern::new(it.count("depth"), it.number("lambda"))?;
    Ok(kernel.shallow(it.flag("shallow")).edge_labels(it.flag("edge_labels")).shared())
}

pub(super) fn unfolding(it: &Arguments) -> Result<Unfolding> {
    Ok(Unfolding::new(it.count("depth"))?.edge_labels(it.flag("edge_labels")))
}

/// The data that the kernel inside `attributes` learns from.
pub(super) fn attributes(_: &Arguments, data: &Dataset, control: &Control) -> Result<Dataset> {
    let inner = Dataset::single(OnAttributes::view(&Batch::new(data, control))?);
    Ok(match data.targets() {
        Some(targets) => inner.with_targets(targets.to_vec())?,
        None => inner,
    })
}
