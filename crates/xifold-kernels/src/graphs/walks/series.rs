//! Walk kernels pair by pair.

use std::sync::Arc;

use xifold_core::{Bytes, Control};
use xifold_structures::{Labels, StructureError};

use super::Matching;
use super::automaton::{Automaton, Weights};
use super::grid::{Axis, Buffers, Grid};
use super::product::{self, Gaussian, LARGE, Mix, Product};
use super::sparse::Sparse;
use crate::graphs::{graphs, lacks_attributes};
use crate::kernel::per_item;
use crate::{Batch, Index, KernelError, Result};

/// Closer to 1, a geometric series takes too long and loses digits.
const LARGEST_RADIUS: f64 = 0.999;
/// Below this, a tighter bound on the radius saves little.
const SMALL_RADIUS: f64 = 0.25;

#[derive(Default)]
struct Scratch {
    sparse: Sparse,
    grid: Buffers,
}

pub(super) struct Series {
    items: Vec<(Automaton, Option<Axis>)>,
    gaussian: Option<Gaussian>,
    steps: Option<usize>,
    /// For each item, a bound on the spectral radius of its product with itself. The geometric mean
    /// of two bounds that of their product, since walks of each length make a kernel.
    radii: Vec<f64>,
    /// Each item's scaled own value and its log scale.
    own: Vec<(f64, f64)>,
    control: Control,
}

impl Series {
    pub(super) fn index(
        kernel: &'static str,
        batch: &Batch,
        weights: Weights,
        steps: Option<usize>,
        matching: Matching,
    ) -> Result<Arc<dyn Index>> {
        let (graphs, control) = (graphs(kernel, batch, matching.edge_labels)?, batch.control());
        let (symbols, attributes) = match (graphs.labels(), matching.sigma) {
            (Labels::Dense(vectors), _) => (None, Some(vectors)),
            (Labels::Symbols(it), None) => (Some(it.symbols()), None),
            (Labels::Symbols(it), Some(_)) => (
                Some(it.symbols()),
                Some(graphs.attributes().ok_or_else(|| lacks_attributes("sigma"))?),
            ),
            (Labels::Sparse(_), _) => {
                let (needs, found) =
                    ("graphs of symbols or dense vectors", batch.structures()?.kind());
                return Err(KernelError::WrongData { kernel, needs, found });
            }
        };
        if let Weights::Markov { tottering: false, .. } = weights {
            let turns = |item| {
                let targets = graphs.nodes(item).flat_map(|node| graphs.links(node));
                targets.map(|(to, _)| graphs.arcs(to).len() as f64).sum::<f64>()
            };
            let most = (0..graphs.len()).map(turns).fold(0.0, f64::max);
            control.reserve("listing the pairs of adjacent edges", Bytes::of::<[u64; 16]>(most))?;
        }
        let items = per_item(graphs.len(), |item| {
            let automaton = Automaton::new(&graphs, item, symbols, attributes, weights);
            let axis = Axis::new(&automaton);
            (automaton, axis)
        });
        let sigma = matching.sigma.unwrap_or(1.0);
        let gaussian = attributes.map(|rows| Gaussian { attributes: rows.clone(), sigma });
        let (radii, own) = (Vec::new(), Vec::new());
        let mut series = Self { items, gaussian, steps, radii, own, control: control.silent() };
        // No product is larger than the largest of a graph with itself.
        let largest = (0..graphs.len()).map(|item| series.plan(item, item).1).max().unwrap_or(0);
        let threads = rayon::current_num_threads().min(graphs.len());
        control.reserve(
            "the product of the largest graphs",
            Bytes::of::<u8>(largest as f64 * threads as f64),
        )?;
        if series.items.iter().any(|it| u32::try_from(Sparse::size(&it.0, &it.0).0).is_err()) {
            return Err(StructureError::TooLarge.into());
        }
        match weights {
            Weights::Markov { q, .. } => series.radii = vec![(1.0 - q).powi(2); graphs.len()],
            Weights::Uniform { lambda } if steps.is_none() => {
                series.radii = per_item(graphs.len(), |item| series.radius(item));
                let radius = series.radii.iter().copied().fold(0.0, f64::max);
                control.check()?;
                if radius > LARGEST_RADIUS {
                    let largest = lambda * LARGEST_RADIUS / radius;
                    let unit = 10_f64.powi(3 - largest.log10().floor() as i32);
                    return Err(KernelError::Divergent {
                        lambda,
                        largest: (largest * unit).floor() / unit,
                    });
                }
            }
            Weights::Uniform { .. } => {}
        }
        series.own = per_item(graphs.len(), |item| {
            match series.value(item, item, &mut Scratch::default()) {
                (own, log) if log == 0.0 && own < LARGE => (own, 0.0),
                (own, log) => (1.0, (own.ln() + log) / 2.0),
            }
        });
        Ok(Arc::new(series))
    }

    /// The axes of a grid, if that is the faster form of the product, and the bytes of the product.
    fn plan(&self, x: usize, y: usize) -> (Option<[&Axis; 2]>, usize) {
        let ((a, a_axis), (b, b_axis)) = (&self.items[x], &self.items[y]);
        let (states, arcs) = Sparse::size(a, b);
        match a_axis.as_ref().zip(b_axis.as_ref()).map(|(a, b)| ([a, b], a.cost(b))) {
            Some((axes, (cycles, bytes))) if cycles < 3 * arcs + states => (Some(axes), bytes),
            _ => (None, 40 * states + 16 * arcs),
        }
    }

    fn with_product<T>(
        &self,
        x: usize,
        y: usize,
        scratch: &mut Scratch,
        work: impl FnOnce(&mut dyn Product) -> T,
    ) -> T {
        let (a, b, gaussian) = (&self.items[x].0, &self.items[y].0, self.gaussian.as_ref());
        if let Some(axes) = self.plan(x, y).0 {
            return work(&mut Grid::new([a, b], axes, gaussian, &mut scratch.grid));
        }
        scratch.sparse.set(a, b, gaussian);
        work(&mut scratch.sparse)
    }

    fn radius(&self, item: usize) -> f64 {
        let arcs = &self.items[item].0.arcs;
        let (mut last, mut next) = (vec![1.0; arcs.len()], vec![0.0; arcs.len()]);
        // Labels only remove arcs from the product, so the square of the graph's own radius is a bound.
        let loose = product::radius(0.0, 2, || {
            for (next, arcs) in next.iter_mut().zip(arcs.iter()) {
                *next = arcs.iter().map(|arc| arc.2 * last[arc.1 as usize]).sum();
            }
            let bound = product::shift(&mut next, &last);
            std::mem::swap(&mut last, &mut next);
            bound
        });
        if loose * loose <= SMALL_RADIUS || self.control.check().is_err() {
            return loose * loose;
        }
        let tight = self.with_product(item, item, &mut Scratch::default(), |product| {
            product::radius(SMALL_RADIUS, 200, || {
                product.advance(Mix { previous: 0.0, step: 1.0, stop: 0.0 });
                let (next, last) = product.iterates();
                product::shift(next, last)
            })
        });
        tight.min(loose * loose)
    }

    /// The value, and the logarithm of a factor on it.
    fn value(&self, x: usize, y: usize, scratch: &mut Scratch) -> (f64, f64) {
        if self.control.check().is_err() {
            return (0.0, 0.0);
        }
        self.with_product(x, y, scratch, |product| match self.steps {
            Some(steps) => product::finite_sum(product, steps),
            None => {
                let radius = (self.radii[x] * self.radii[y]).sqrt();
                let reversible = self.items[x].0.reversible && self.items[y].0.reversible;
                (product::infinite_sum(product, radius, reversible), 0.0)
            }
        })
    }
}

impl Index for Series {
    fn fill(&self, rows: &[usize], width: usize, out: &mut [f64]) {
        let mut scratch = Scratch::default();
        for column in 0..width {
            for (&row, out) in rows.iter().zip(out.chunks_mut(width)) {
                let (value, log) = self.value(row, column, &mut scratch);
                let log = log - self.own[row].1 - self.own[column].1;
                out[column] = if log == 0.0 { value } else { (value.ln() + log).exp() };
            }
        }
    }

    fn own(&self, item: usize) -> f64 {
        self.own[item].0
    }

    fn log_scale(&self, item: usize) -> f64 {
        self.own[item].1
    }
}
