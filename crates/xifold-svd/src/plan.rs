//! Chooses a way to the spectrum by estimated time and memory.

use xifold_core::{Bytes, Control, Stop};

use crate::{BLOCK, Costs, Method, lanczos};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Way {
    /// Lanczos on products with the operator.
    Products,
    /// Lanczos on the explicit Gram matrix.
    GramLanczos,
    /// All eigenpairs of the explicit Gram matrix.
    Dense,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Plan {
    pub(crate) way: Way,
    pub(crate) work: f64,
    /// The least memory that serves.
    pub(crate) memory: Bytes,
    /// The part of that which is held beside the Lanczos basis.
    pub(crate) beside_basis: Bytes,
}

/// Tridiagonalisation is bound by memory, and falls further behind once the matrix leaves the cache.
fn dense_eigen_work(size: f64) -> f64 {
    (12.0 + size / 400.0).min(24.0) * size.powi(3)
}

/// The ways to find `count` values, cheapest first.
pub(crate) fn plans(
    shape: (usize, usize),
    costs: Costs,
    count: usize,
    method: Method,
) -> Vec<Plan> {
    let short = shape.0.min(shape.1);
    let count = count.min(short);
    let (size, long, wanted) = (short as f64, shape.0.max(shape.1) as f64, count as f64);
    let floats = Bytes::of::<f64>;
    // Right vectors on the longer side take further products, after the solver's memory is freed.
    let wide = shape.0 < shape.1;
    let products = costs.memory + floats(BLOCK as f64 * long);
    let result =
        floats(wanted * size) + if wide { floats(wanted * long) + products } else { Bytes(0) };
    let finish = if wide { wanted * costs.product } else { 0.0 };

    let work = costs.gram + dense_eigen_work(size) + finish;
    let memory = floats(6.0 * size * size).max(result);
    let dense = Plan { way: Way::Dense, work, memory, beside_basis: memory };
    if method == Method::Dense || !lanczos::has_room(short, count) {
        return vec![dense];
    }

    let steps = lanczos::expected_vectors(count) as f64;
    let own = 4.0 * size * steps * steps + 2.0 * dense_eigen_work(steps) + finish;
    let krylov = |way, work: f64, beside_basis: Bytes| {
        let memory = (beside_basis + lanczos::least_memory(short, count)).max(result);
        Plan { way, work: work + own, memory, beside_basis }
    };
    let mut plans = vec![krylov(Way::Products, 2.0 * steps * costs.product, products)];
    if method == Method::Auto {
        let work = costs.gram + 4.0 * steps * size * size;
        plans.extend([dense, krylov(Way::GramLanczos, work, floats(3.0 * size * size))]);
    }
    plans.sort_by(|a, b| a.work.total_cmp(&b.work));
    plans
}

/// The first of `plans` that fits the budget, or a refusal with the least that any of them needs.
pub(crate) fn affordable(plans: &[Plan], work: &str, control: &Control) -> Result<Plan, Stop> {
    let fitting = plans.iter().find(|plan| plan.memory <= control.memory());
    let plan = *fitting.or(plans.iter().min_by_key(|plan| plan.memory)).expect("there is a plan");
    control.reserve(work, plan.memory)?;
    Ok(plan)
}
