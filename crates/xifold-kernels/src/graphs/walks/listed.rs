//! Short walks as explicit features.

use std::sync::atomic::{AtomicUsize, Ordering};

use xifold_core::Bytes;
use xifold_structures::{Graphs, SymbolLabels};

use crate::graphs::fragments::{self, FRAGMENT_BYTES, Fragments, START};
use crate::{Batch, Features, Result};

pub(super) fn features(
    batch: &Batch,
    graphs: &Graphs,
    labels: &SymbolLabels,
    lambda: f64,
    steps: usize,
) -> Result<Features> {
    let (symbols, control) = (labels.symbols(), batch.control());
    let total = AtomicUsize::new(0);
    let (features, catalogue) = fragments::count(batch, |item| {
        // The walks of one length: their last link, their last node, and how many there are.
        let mut walks: Vec<_> =
            graphs.nodes(item).map(|it| ([START, START, symbols[it]], it, 1.0)).collect();
        let mut found = Fragments::default();
        for length in 0..=steps {
            walks.sort_unstable_by_key(|walk| (walk.0, walk.1));
            let mut ends = Vec::new();
            for alike in walks.chunk_by(|a, b| a.0 == b.0) {
                let fragment = found.add(alike[0].0, alike.iter().map(|walk| walk.2).sum());
                for same in alike.chunk_by(|a, b| a.1 == b.1).filter(|_| length < steps) {
                    ends.push((fragment, same[0].1, same.iter().map(|walk| walk.2).sum::<f64>()));
                }
            }
            let count: usize = ends.iter().map(|end| graphs.arcs(end.1).len()).sum();
            control.reserve("listing the walks", Bytes::of::<u8>(FRAGMENT_BYTES * count as f64))?;
            walks.clear();
            for (fragment, from, count) in ends {
                let longer = |(to, edge)| ([fragment, edge, symbols[to]], to, count);
                walks.extend(graphs.links(from).map(longer));
            }
        }
        // A caller with another way to the values should hear early that the list is too long.
        let held = total.fetch_add(found.len(), Ordering::Relaxed) + found.len();
        control.reserve("listing the walks", Bytes::of::<u8>(FRAGMENT_BYTES * held as f64))?;
        Ok(found)
    })?;
    let features = features.weighted(|it| lambda.powi(catalogue.links(it).len() as i32 - 1));
    let (nodes, edges) = (labels.vocabulary().clone(), graphs.arc_labels().vocabulary().clone());
    Ok(features.with_names(move |feature| {
        let links = catalogue.links(feature);
        let rest = links[1..].iter().flat_map(|&[edge, node]| [edges.text(edge), nodes.text(node)]);
        std::iter::once(nodes.text(links[0][1])).chain(rest).collect::<Vec<_>>().join("|")
    }))
}
