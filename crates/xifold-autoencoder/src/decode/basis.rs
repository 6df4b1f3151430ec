//! Unfolds states of an exact fit in one product: U y is the root's row of Ξ, which lists every label.

use std::ops::Range;

use faer::{Accum, Mat, Par};
use xifold_svd::algebra::multiply_into;
use xifold_xi::Route;

use super::unfolded::{Link, Unfolded};
use super::{Task, Unfolder};
use crate::error::Result;
use crate::weights::Basis;

pub(super) struct Routes<'a> {
    task: &'a Task<'a>,
    basis: &'a Basis,
    /// For each route, its columns and their inputs.
    labels: Vec<Vec<(u32, u32)>>,
    /// For each route, the positions that extend it and the routes that result.
    branches: Vec<Vec<(u32, Route)>>,
}

impl<'a> Routes<'a> {
    pub(super) fn new(task: &'a Task<'a>, basis: &'a Basis) -> Self {
        let count = basis.columns.routes();
        let (mut labels, mut branches) = (vec![Vec::new(); count], vec![Vec::new(); count]);
        for (column, &(route, input)) in (0..).zip(basis.columns.keys()) {
            labels[route.index()].push((column, input));
        }
        for (route, prefix, position) in basis.columns.steps() {
            branches[prefix.index()].push((position, route));
        }
        Self { task, basis, labels, branches }
    }

    /// Adds the node at `route` to `out` if it exists. Routes that never occurred score zero.
    fn admit(
        &self,
        row: &[f64],
        route: Option<Route>,
        link: Link,
        out: &mut Unfolded,
    ) -> Option<u32> {
        let features = &self.task.model.features;
        let bar = self.task.bar(matches!(link, Link::Root { .. }));
        let columns = route.map_or(&[][..], |route| &self.labels[route.index()]);
        let scores = columns.iter().map(|&(column, input)| (row[column as usize], input));
        if features.are_symbols() {
            let (score, symbol) = scores.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((0.0, 0));
            return (score > bar).then(|| out.push_symbol(link, symbol));
        }
        let mut label = vec![0.0; features.len()];
        scores.for_each(|(score, input)| label[input as usize] = score);
        out.push_vector(link, &label, bar, features)
    }

    fn unfold_row(&self, row: &[f64], item: usize, link: Link, out: &mut Unfolded) {
        let shapes = self.task.shapes;
        let root = shapes.map_or(Some(0), |shapes| shapes.root(item));
        let mut open: Vec<_> =
            root.map(|guide| (Some(Route::EMPTY), link, guide)).into_iter().collect();
        while let Some((route, link, guide)) = open.pop() {
            let Some(parent) = self.admit(row, route, link, out) else { continue };
            let link = |position| Link::Child { parent, position };
            if let Some(shapes) = shapes {
                open.extend((0..shapes.slots(item, guide) as u32).filter_map(|position| {
                    let below =
                        route.and_then(|route| self.basis.columns.extended(route, position));
                    Some((below, link(position), shapes.child(item, guide, position as usize)?))
                }));
            } else if let Some(route) = route {
                let branches = self.branches[route.index()].iter();
                open.extend(branches.map(|&(position, below)| (Some(below), link(position), 0)));
            }
        }
    }
}

impl Unfolder for Routes<'_> {
    fn unfold(&self, items: Range<usize>) -> Result<Unfolded> {
        let states = self.task.states.as_matrix().subrows(items.start, items.len()).transpose();
        let mut rows = Mat::zeros(self.basis.columns.len(), items.len());
        multiply_into(
            rows.as_mut(),
            Accum::Replace,
            self.basis.states.transpose(),
            states,
            1.0,
            Par::Seq,
        );
        let mut out = Unfolded::new(items.len());
        for (at, item) in items.enumerate() {
            self.unfold_row(rows.col_as_slice(at), item, Link::Root { item: at }, &mut out);
        }
        self.task.account(out.len(), 0)?;
        Ok(out)
    }
}
