//! Where in an item its features occur, so that their weights can be laid on its nodes.

use std::ops::Range;
use std::sync::Arc;

use super::Features;
use crate::Batch;
use crate::lists::Lists;

/// Given an item and what each feature adds to its score, adds each node's share to a slice.
pub(super) type Spread = Arc<dyn Fn(usize, &dyn Fn(u32) -> f64, &mut [f64]) + Send + Sync>;

/// A feature, the nodes of one occurrence counted from the item's first, and what it counts for.
pub(crate) type Site = (u32, Range<usize>, f64);

impl Features {
    /// Records the occurrences in the rows of `batch`, if it is one to be explained.
    pub(crate) fn with_sites(self, batch: &Batch, find: impl Fn(usize, &mut Vec<Site>)) -> Self {
        if !batch.is_explained() {
            return self;
        }
        let (first, mut sites, mut found) = (batch.columns(), Lists::default(), Vec::new());
        for item in first..batch.items() {
            find(item, &mut found);
            sites.push(found.drain(..));
        }
        self.with_sites_on_demand(batch, move |item, found| {
            found.extend_from_slice(sites.get(item - first));
        })
    }

    /// Like [`with_sites`](Self::with_sites), for occurrences that are too many to keep.
    pub(crate) fn with_sites_on_demand(
        self,
        batch: &Batch,
        find: impl Fn(usize, &mut Vec<Site>) + Send + Sync + 'static,
    ) -> Self {
        let spread = move |item: usize, part: &dyn Fn(u32) -> f64, nodes: &mut [f64]| {
            let mut sites = Vec::new();
            find(item, &mut sites);
            sites.sort_unstable_by_key(|site| site.0);
            for alike in sites.chunk_by(|a, b| a.0 == b.0) {
                let (part, total) = (part(alike[0].0), alike.iter().map(|it| it.2).sum::<f64>());
                for (_, span, count) in alike.iter().filter(|_| total != 0.0) {
                    let each = part * count / (total * span.len() as f64);
                    nodes[span.clone()].iter_mut().for_each(|node| *node += each);
                }
            }
        };
        Self { spread: batch.is_explained().then(|| -> Spread { Arc::new(spread) }), ..self }
    }

    /// For features of other structures than the items, whose nodes are not the items'.
    pub(crate) fn without_sites(self) -> Self {
        Self { spread: None, ..self }
    }

    /// Shares out `parts`, which ascend by feature, among the nodes of `item`, if the sites are known.
    pub(crate) fn spread(&self, item: usize, parts: &[(u32, f64)], nodes: &mut [f64]) -> bool {
        let part = |feature| {
            parts.binary_search_by_key(&feature, |part| part.0).map_or(0.0, |at| parts[at].1)
        };
        self.spread.as_ref().map(|spread| spread(item, &part, nodes)).is_some()
    }
}
