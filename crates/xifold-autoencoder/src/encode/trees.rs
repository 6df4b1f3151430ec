//! Encodes trees in batches, each distinct subtree of a batch once.

use faer::Mat;
use rayon::prelude::*;
use xifold_core::{Bytes, Control};
use xifold_structures::{EMPTY, Structures, SubtreeDag};
use xifold_xi::Route;

use super::{Pool, add_columns};
use crate::Autoencoder;
use crate::error::Result;
use crate::features::Inputs;
use crate::shape::batches;
use crate::weights::{Basis, System, Weights};

/// State values that one batch may hold. Larger batches share more subtrees.
const BATCH_VALUES: usize = 1 << 23;

/// The distinct subtrees of some consecutive trees.
struct Batch<'a> {
    dag: SubtreeDag,
    /// The collection's node that the batch starts at.
    first_node: usize,
    inputs: &'a Inputs<'a>,
}

pub(super) fn encode(
    model: &Autoencoder,
    data: &Structures,
    inputs: &Inputs<'_>,
    pool: Option<Pool>,
    mut out: &mut [f64],
    control: &Control,
) -> Result<()> {
    let Structures::Trees(forest) = data else { return Err(model.wrong_kind(data.kind())) };
    let (dimension, total) = (model.dimension(), data.labels().len());
    let per_thread = total.div_ceil(rayon::current_num_threads()).max(256);
    let tasks = batches(data, per_thread.min(BATCH_VALUES / dimension)).into_iter().map(|items| {
        let nodes = forest.nodes(items.start).start..forest.nodes(items.end - 1).end;
        let rows = if pool.is_some() { items.len() } else { nodes.len() };
        (items, nodes, out.split_off_mut(..rows * dimension).expect("there is a row for each"))
    });
    let stage = control.stage("encoding", total);
    tasks.collect::<Vec<_>>().into_par_iter().try_for_each(|(items, nodes, out)| {
        let trees = forest.select(&items.collect::<Vec<_>>())?;
        let batch = Batch { dag: SubtreeDag::new(&trees), first_node: nodes.start, inputs };
        let needed = Bytes::of::<f64>(batch.dag.len() as f64 * dimension as f64);
        control.reserve(&format!("encoding a tree of {} nodes", nodes.len()), needed)?;

        let subtree = |node: usize| batch.dag.of_node()[node] as usize;
        let states = match &model.weights {
            Weights::System(system) => batch.by_levels(system, control)?,
            Weights::Basis(basis) => {
                let mut wanted = vec![pool != Some(Pool::Root); batch.dag.len()];
                (0..trees.len())
                    .filter_map(|item| trees.root(item))
                    .for_each(|it| wanted[subtree(it)] = true);
                batch.by_routes(basis, &wanted, control)?
            }
        };
        let mut terms = Vec::new();
        for (at, row) in out.chunks_mut(dimension).enumerate() {
            let pooled = match pool {
                None => at..at + 1,
                Some(Pool::Root) => trees.root(at).map_or(0..0, |root| root..root + 1),
                Some(Pool::Mean) => trees.nodes(at),
            };
            let weight = (pooled.len() as f64).recip();
            terms.clear();
            terms.extend(pooled.map(|node| (subtree(node) as u32, weight)));
            add_columns(row, states.as_ref(), &terms);
        }
        Ok(stage.advance(nodes.len())?)
    })
}

impl Batch<'_> {
    fn inputs_of(&self, subtree: usize) -> impl Iterator<Item = (u32, f64)> + '_ {
        self.inputs.of(self.first_node + self.dag.example(subtree))
    }

    fn children(&self, subtree: usize) -> impl Iterator<Item = (u32, usize)> + '_ {
        let slots = (0..).zip(self.dag.children(subtree));
        slots.filter(|slot| *slot.1 != EMPTY).map(|(position, &child)| (position, child as usize))
    }

    /// Runs the system from the leaves up. A subtree goes through each position's B only once,
    /// together with all others of its height.
    fn by_levels(&self, system: &System, control: &Control) -> Result<Mat<f64>> {
        let dimension = system.input.nrows();
        let mut states = Mat::zeros(dimension, self.dag.len());
        let (mut heights, mut edges, mut terms) =
            (vec![0u32; self.dag.len()], Vec::new(), Vec::new());
        for parent in 0..self.dag.len() {
            terms.clear();
            terms.extend(self.inputs_of(parent));
            add_columns(states.col_as_slice_mut(parent), system.input.as_ref(), &terms);
            for (position, child) in
                self.children(parent).take_while(|it| (it.0 as usize) < system.transitions.len())
            {
                heights[parent] = heights[parent].max(heights[child] + 1);
                edges.push((heights[child], position, child as u32, parent as u32));
            }
        }
        edges.sort_unstable();

        const COLUMNS: usize = 192;
        let (mut gathered, mut pushed) =
            (Mat::zeros(dimension, COLUMNS), Mat::zeros(dimension, COLUMNS));
        for group in edges.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let by_child: Vec<_> = group.chunk_by(|a, b| a.2 == b.2).collect();
            for part in by_child.chunks(COLUMNS) {
                control.check()?;
                for (column, edges) in part.iter().enumerate() {
                    gathered
                        .col_as_slice_mut(column)
                        .copy_from_slice(states.col_as_slice(edges[0].2 as usize));
                }
                let (from, to) =
                    (gathered.subcols(0, part.len()), pushed.subcols_mut(0, part.len()));
                system.transitions[group[0].1 as usize].apply(false, from, to);
                for (column, edges) in (0..).zip(part) {
                    for edge in *edges {
                        add_columns(
                            states.col_as_slice_mut(edge.3 as usize),
                            pushed.as_ref(),
                            &[(column, 1.0)],
                        );
                    }
                }
            }
        }
        Ok(states)
    }

    /// Uᵀξ for the `wanted` subtrees, and zero for the rest.
    fn by_routes(&self, basis: &Basis, wanted: &[bool], control: &Control) -> Result<Mat<f64>> {
        let mut states = Mat::zeros(basis.states.nrows(), self.dag.len());
        let (mut open, mut terms) = (Vec::new(), Vec::new());
        for root in (0..self.dag.len()).filter(|&root| wanted[root]) {
            control.check()?;
            terms.clear();
            open.push((root, Route::EMPTY));
            while let Some((subtree, route)) = open.pop() {
                let column = |(input, value)| Some((basis.columns.find(route, input)?, value));
                terms.extend(self.inputs_of(subtree).filter_map(column));
                let below =
                    |(position, child)| Some((child, basis.columns.extended(route, position)?));
                open.extend(self.children(subtree).filter_map(below));
            }
            add_columns(states.col_as_slice_mut(root), basis.states.as_ref(), &terms);
        }
        Ok(states)
    }
}
