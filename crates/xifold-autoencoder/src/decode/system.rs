//! Unfolds states through the transposed system, a level of many structures at a time.

use std::ops::Range;

use faer::{Accum, Mat, MatRef, Par};
use xifold_svd::algebra::{multiply, multiply_into};

use super::symbols::SymbolSearch;
use super::unfolded::{Link, Unfolded};
use super::{Codebook, Task, Unfolder};
use crate::AutoencoderError;
use crate::error::Result;
use crate::weights::{System, Transition};

pub(super) struct Levels<'a> {
    task: &'a Task<'a>,
    system: &'a System,
    search: Option<SymbolSearch>,
    norm_bounds: Vec<f64>,
    /// No state of this norm or less makes a child.
    least_norm: f64,
}

/// A node that may exist.
#[derive(Clone, Copy)]
struct Candidate {
    item: usize,
    link: Link,
    /// Its place in the given shapes.
    guide: usize,
}

/// The nodes of one depth, and their states.
#[derive(Default)]
struct Level {
    /// Each node's number in the batch, and how it came about.
    nodes: Vec<(u32, Candidate)>,
    states: Vec<f64>,
}

pub(super) fn pick(states: MatRef<'_, f64>, columns: &[usize]) -> Mat<f64> {
    let mut picked = Mat::zeros(states.nrows(), columns.len());
    picked.col_iter_mut().zip(columns).for_each(|(mut to, &from)| to.copy_from(states.col(from)));
    picked
}

impl<'a> Levels<'a> {
    pub(super) fn new(task: &'a Task<'a>, system: &'a System) -> Self {
        let input = system.input.as_ref();
        let (search, least_norm) = match task.codebook {
            // The nearest of the labels and zero maximises a(l)·y − k(l, l) / 2.
            Some(Codebook { inputs, .. }) => {
                let norms: Vec<f64> = inputs.row_iter().map(|row| row.norm_l2()).collect();
                let images = multiply(input, inputs.transpose());
                let search = SymbolSearch::new(images.as_ref(), |label| norms[label].powi(2) / 2.0);
                (Some(search), norms.into_iter().fold(f64::INFINITY, f64::min) / 2.0)
            }
            None => {
                let symbols = task.model.features.are_symbols();
                (symbols.then(|| SymbolSearch::new(input, |_| 0.0)), task.bar(false))
            }
        };
        let norm_bounds = system.transitions.iter().map(Transition::norm_bound).collect();
        Self { task, system, search, norm_bounds, least_norm }
    }

    /// Labels the candidates, and adds those that exist to `level` and `out`.
    fn admit(
        &self,
        candidates: &[Candidate],
        states: MatRef<'_, f64>,
        bar: f64,
        level: &mut Level,
        out: &mut Unfolded,
    ) {
        let mut keep = |at: usize, node: u32| {
            level.nodes.push((node, candidates[at]));
            level.states.extend(states.col(at).iter());
        };
        if let Some(search) = &self.search {
            for (at, symbol) in search.best(states, bar).into_iter().enumerate() {
                if let Some(symbol) = symbol {
                    keep(at, out.push_symbol(candidates[at].link, symbol));
                }
            }
            return;
        }
        let mut labels = Mat::zeros(self.system.input.ncols(), states.ncols());
        multiply_into(
            labels.as_mut(),
            Accum::Replace,
            self.system.input.transpose(),
            states,
            1.0,
            Par::Seq,
        );
        for (at, candidate) in candidates.iter().enumerate() {
            let label = labels.col_as_slice(at);
            if let Some(node) =
                out.push_vector(candidate.link, label, bar, &self.task.model.features)
            {
                keep(at, node);
            }
        }
    }

    /// The children of `parents` at one position. Returns their states, admitted or not.
    fn descend(
        &self,
        level: &Level,
        parents: &[usize],
        position: usize,
        next: &mut Level,
        out: &mut Unfolded,
    ) -> Result<Mat<f64>> {
        let states = self.states_of(level);
        let mut children = Mat::zeros(states.nrows(), parents.len());
        if let Some(transition) = self.system.transitions.get(position) {
            transition.apply(true, pick(states, parents).as_ref(), children.as_mut());
        }
        let candidate = |&parent: &usize| {
            let (node, Candidate { item, guide, .. }) = level.nodes[parent];
            let guide =
                self.task.shapes.and_then(|it| it.child(item, guide, position)).unwrap_or(0);
            Candidate { item, link: Link::Child { parent: node, position: position as u32 }, guide }
        };
        let candidates: Vec<_> = parents.iter().map(candidate).collect();
        let before = next.nodes.len();
        self.admit(&candidates, children.as_ref(), self.task.bar(false), next, out);
        self.task.account(next.nodes.len() - before, next.nodes.len())?;
        Ok(children)
    }

    fn states_of<'l>(&self, level: &'l Level) -> MatRef<'l, f64> {
        MatRef::from_column_major_slice(&level.states, self.system.input.nrows(), level.nodes.len())
    }

    fn next_level(&self, level: &Level, out: &mut Unfolded) -> Result<Level> {
        let mut next = Level::default();
        let mut open: Vec<usize> = (0..level.nodes.len()).collect();
        if let Some(shapes) = self.task.shapes {
            let place = |at: usize| (level.nodes[at].1.item, level.nodes[at].1.guide);
            for position in 0.. {
                open.retain(|&at| position < shapes.slots(place(at).0, place(at).1));
                if open.is_empty() {
                    break;
                }
                let filled =
                    |&at: &usize| shapes.child(place(at).0, place(at).1, position).is_some();
                let parents: Vec<_> = open.iter().copied().filter(filled).collect();
                self.descend(level, &parents, position, &mut next, out)?;
            }
            return Ok(next);
        }

        // ‖[A B_0 B_1 …]‖ ≤ 1, so children share their parent's energy, and each needs some.
        let bar = self.least_norm;
        let sizes: Vec<f64> =
            self.states_of(level).col_iter().map(|it| it.norm_l2() / bar).collect();
        let mut unspent: Vec<f64> = sizes.iter().map(|size| size * size).collect();
        if self.task.model.features.are_symbols() && self.system.transitions.len() > 1 {
            for (at, unspent) in unspent.iter_mut().enumerate() {
                let symbol = out.symbol(level.nodes[at].0) as usize;
                let score =
                    self.system.input.col(symbol).transpose() * self.states_of(level).col(at);
                *unspent -= (score / bar).powi(2);
            }
        }
        for (position, norm) in self.norm_bounds.iter().enumerate() {
            open.retain(|&at| unspent[at] + 1e-9 * sizes[at] * sizes[at] > 1.0);
            if open.is_empty() {
                break;
            }
            let parents: Vec<_> =
                open.iter().copied().filter(|&at| norm * sizes[at] > 1.0).collect();
            if !parents.is_empty() {
                let children = self.descend(level, &parents, position, &mut next, out)?;
                for (&at, child) in parents.iter().zip(children.col_iter()) {
                    unspent[at] -= (child.norm_l2() / bar).powi(2);
                }
            }
        }
        Ok(next)
    }
}

impl Unfolder for Levels<'_> {
    fn unfold(&self, items: Range<usize>) -> Result<Unfolded> {
        let (task, extent) = (self.task, self.task.model.extent);
        let roots = items.clone().filter_map(|item| {
            let blank = task.codebook.is_some_and(|it| !it.always_one)
                && task.states.row(item).iter().all(|&value| value == 0.0);
            let guide = task.shapes.map_or((!blank).then_some(0), |shapes| shapes.root(item))?;
            Some(Candidate { item, link: Link::Root { item: item - items.start }, guide })
        });
        let roots: Vec<_> = roots.collect();
        let columns: Vec<_> = roots.iter().map(|root| root.item).collect();
        let states = pick(task.states.as_matrix().transpose(), &columns);

        let (mut level, mut out) = (Level::default(), Unfolded::new(items.len()));
        self.admit(&roots, states.as_ref(), task.bar(true), &mut level, &mut out);
        let mut sizes = vec![0; items.len()];
        for depth in 1.. {
            if task.shapes.is_none() {
                for (_, node) in &level.nodes {
                    sizes[node.item - items.start] += 1;
                    // A truncated model can make up routes, but not without end.
                    if sizes[node.item - items.start] > 4 * extent.routes + 1000 {
                        return Err(AutoencoderError::Endless { item: node.item });
                    }
                }
            }
            if level.nodes.is_empty() || (task.shapes.is_none() && depth >= extent.levels) {
                break;
            }
            level = self.next_level(&level, &mut out)?;
        }
        Ok(out)
    }
}
