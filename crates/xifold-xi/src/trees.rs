//! Ξ of a forest: a row per distinct subtree, weighted by the root of its count.

use xifold_core::{Bytes, Control, Stop};
use xifold_structures::{EMPTY, Forest, SubtreeDag};

use crate::{Columns, Route, SparseMatrix};

/// Both storage orders, the sort, and a share of the column and route tables.
const BYTES_PER_ENTRY: f64 = 64.0;

pub(crate) fn build(
    forest: &Forest,
    dag: &SubtreeDag,
    horizon: usize,
    control: &Control,
) -> Result<(Columns, SparseMatrix), Stop> {
    let entries = entries_at_most(forest, dag, horizon);
    let work = format!("the data matrix, with {entries:.0} entries,");
    control.reserve(&work, Bytes::of::<u8>(entries * BYTES_PER_ENTRY))?;

    let stage = control.stage("building the data matrix", dag.len());
    let mut columns = Columns::default();
    let (mut bounds, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
    let (mut row, mut open) = (Vec::new(), Vec::new());
    for (subtree, &count) in dag.counts().iter().enumerate() {
        open.push((dag.example(subtree), Route::EMPTY, 1));
        while let Some((node, route, levels)) = open.pop() {
            let label = forest.labels().get(node).entries();
            row.extend(label.map(|(feature, value)| (columns.intern(route, feature), value)));
            let children = if levels < horizon { forest.children(node) } else { &[] };
            for (position, &child) in (0..).zip(children).filter(|slot| *slot.1 != EMPTY) {
                open.push((child as usize, columns.intern_route(route, position), levels + 1));
            }
        }
        row.sort_unstable_by_key(|entry| entry.0);
        let weight = f64::from(count).sqrt();
        indices.extend(row.iter().map(|entry| entry.0));
        values.extend(row.drain(..).map(|entry| entry.1 * weight));
        bounds.push(indices.len());
        if subtree % 256 == 255 {
            stage.advance(256)?;
        }
    }
    let matrix = SparseMatrix::new((dag.len(), columns.len()), bounds, indices, values);
    Ok((columns, matrix))
}

/// A zero label counts as one entry, for the route that leads to it.
fn entries_at_most(forest: &Forest, dag: &SubtreeDag, horizon: usize) -> f64 {
    let own = |node: usize| forest.labels().get(node).entries().count().max(1) as f64;
    let mut uncut: Vec<f64> = Vec::with_capacity(dag.len());
    for subtree in 0..dag.len() {
        let children = dag.children(subtree).iter().filter(|&&child| child != EMPTY);
        let below: f64 = children.map(|&child| uncut[child as usize]).sum();
        uncut.push(own(dag.example(subtree)) + below);
    }
    let seen_from = |depth: u32| horizon.min(depth as usize + 1) as f64;
    let unmerged =
        forest.depths().into_iter().enumerate().map(|(node, depth)| own(node) * seen_from(depth));
    uncut.iter().sum::<f64>().min(unmerged.sum())
}
