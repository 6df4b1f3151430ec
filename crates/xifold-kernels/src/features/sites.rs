//! Where in an item its features occur, so that their weights can be laid on its nodes.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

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
        let spread = move |item: usize, part: &dyn Fn(u32) -> f64, nodes: &mut [f64]| {
            let (sites, mut totals) = (sites.get(item - first), FxHashMap::default());
            sites.iter().for_each(|site: &Site| *totals.entry(site.0).or_insert(0.0) += site.2);
            for (feature, span, count) in sites.iter().filter(|site| totals[&site.0] != 0.0) {
                let each = part(*feature) * count / totals[feature] / span.len() as f64;
                nodes[span.clone()].iter_mut().for_each(|node| *node += each);
            }
        };
        Self { spread: Some(Arc::new(spread)), ..self }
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
