//! Kernels for labels of any kind.

use std::sync::{Arc, LazyLock};

use xifold_core::Bytes;
use xifold_structures::{EMPTY, StructureError, Structures};

use crate::features::{LONGEST_NAME, key};
use crate::lists::{Interner, Lists};
use crate::{Batch, Features, Kernel, KernelError, Result};

/// The dot product of the sums of two items' labels: for symbols, of their counts. It ignores all
/// structure, which makes it the baseline to beat. Features take linear time.
#[derive(Debug, Clone, Copy, Default)]
pub struct LabelCounts;

impl Kernel for LabelCounts {
    fn features(&self, batch: &Batch) -> Result<Features> {
        let items = Arc::clone(batch.structures()?);
        let labels = items.labels();
        let features = Features::collect(batch, labels.width(), |item, row| {
            items.nodes(item).for_each(|node| row.extend(labels.get(node).entries()));
        })?;
        let features = features.with_sites(batch, |item, sites| {
            for (at, node) in items.nodes(item).enumerate() {
                sites.extend(labels.get(node).entries().map(|it| (it.0, at..at + 1, it.1)));
            }
        });
        Ok(features.with_names(move |feature| label_name(&items, feature)))
    }
}

/// The dot product of plain vectors, dense or sparse.
#[derive(Debug, Clone, Copy, Default)]
pub struct Linear;

impl Kernel for Linear {
    fn features(&self, batch: &Batch) -> Result<Features> {
        match &**batch.structures()? {
            Structures::Sequences(it) if it.are_vectors() => LabelCounts.features(batch),
            other => Err(KernelError::WrongData {
                kernel: "linear",
                needs: "vectors",
                found: other.kind(),
            }),
        }
    }
}

/// The sum of the dot products of labels that lie at the same route from the root: the dot product
/// of root rows of Ξ. A route is a list of child positions. A sequence's root is its last step,
/// and a graph is the sequence of [`Graphs::to_steps`](xifold_structures::Graphs::to_steps).
///
/// Features take linear time. They are named `/2/1:NP` in trees, and `-3:A` for three steps before
/// the last.
#[derive(Debug, Clone, Copy, Default)]
pub struct Routes;

impl Kernel for Routes {
    fn features(&self, batch: &Batch) -> Result<Features> {
        let items = Arc::clone(batch.structures()?);
        let labels = items.labels();
        // Each node of one item is a feature of its own.
        batch
            .control()
            .reserve("listing the routes", Bytes::of::<[u8; 96]>(batch.largest() as f64))?;
        // A tree's route is its parent's route and a position. Route 0 is the root's.
        let mut steps = Interner::default();
        steps.intern(&[]);
        let mut routes = vec![0; labels.len()];
        match &*items {
            Structures::Sequences(sequences) => {
                let back = sequences.ranges().flat_map(|steps| steps.rev().zip(0..));
                back.for_each(|(node, distance)| routes[node] = distance);
            }
            Structures::Graphs(graphs) => {
                let steps = batch.derive(graphs.to_steps()?, batch.columns());
                return Ok(self.features(&steps)?.without_sites());
            }
            Structures::Trees(forest) => {
                for node in (0..forest.len()).flat_map(|item| forest.nodes(item).rev()) {
                    let slots = forest.children(node).iter().zip(1..);
                    for (&child, position) in slots.filter(|slot| *slot.0 != EMPTY) {
                        routes[child as usize] = steps.intern(&[routes[node], position]);
                    }
                }
            }
        }
        let (mut pairs, mut ids, mut starts) = (Interner::default(), Vec::new(), Vec::new());
        for item in 0..items.len() {
            starts.push(ids.len());
            for node in items.nodes(item) {
                ids.extend(
                    labels.get(node).entries().map(|it| pairs.intern(&[routes[node], it.0])),
                );
            }
            batch.control().check()?;
        }
        u32::try_from(ids.len()).map_err(|_| StructureError::TooLarge)?;
        let features = Features::collect(batch, pairs.keys.len(), |item, row| {
            let values = items.nodes(item).flat_map(|node| labels.get(node).entries());
            row.extend(ids[starts[item]..].iter().zip(values).map(|(&id, entry)| (id, entry.1)));
        })?;
        let features = features.with_sites(batch, |item, sites| {
            let nodes = items.nodes(item).enumerate();
            let entries =
                nodes.flat_map(|(at, it)| labels.get(it).entries().map(move |it| (at, it.1)));
            sites.extend(
                ids[starts[item]..].iter().zip(entries).map(|(&id, it)| (id, it.0..it.0 + 1, it.1)),
            );
        });
        let (is_tree, steps) = (matches!(*items, Structures::Trees(_)), Arc::new(steps.keys));
        let route_keys = route_keys(Arc::clone(&steps), u64::from);
        let look_up = move |feature: u32| {
            let pair = pairs.keys.get(feature as usize);
            (pair[0], label_name(&items, pair[1]))
        };
        let name = move |(route, label): (u32, String)| match is_tree {
            true => format!("/{}:{label}", spell_route(&steps, route, |at| at.to_string())),
            false => format!("{}:{label}", -i64::from(route)),
        };
        Ok(features.described(look_up, name, move |(route, label)| {
            key::mix(if is_tree { route_keys(route) } else { route.into() }, key::of_text(&label))
        }))
    }
}

/// Spells a route whose key is `[parent, step]`, or `[]` at the top, with slashes between steps.
pub(crate) fn spell_route(
    routes: &Lists<u32>,
    mut route: u32,
    spell: impl Fn(u32) -> String,
) -> String {
    let mut steps = Vec::new();
    while let &[parent, step] = routes.get(route as usize) {
        // Spelling out every route of a deep tree would take quadratic time.
        if 2 * steps.len() > LONGEST_NAME {
            steps.push("…".to_owned());
            break;
        }
        steps.push(spell(step));
        route = parent;
    }
    steps.reverse();
    steps.join("/")
}

/// The fingerprints of such routes, all made when the first is asked for.
pub(crate) fn route_keys(
    routes: Arc<Lists<u32>>,
    of_step: impl Fn(u32) -> u64 + Send,
) -> impl Fn(u32) -> u64 + Send + Sync {
    let keys = LazyLock::new(move || {
        let mut keys = vec![0; routes.len()];
        for (at, route) in routes.iter().enumerate().skip(1) {
            keys[at] = key::mix(keys[route[0] as usize], of_step(route[1]));
        }
        keys
    });
    move |route| keys[route as usize]
}

fn label_name(items: &Structures, feature: u32) -> String {
    match items.labels().names() {
        Some(names) => names.text(feature).to_owned(),
        None => (feature + 1).to_string(),
    }
}
