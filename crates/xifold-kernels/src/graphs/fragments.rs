//! Features that are sequences, found graph by graph in parallel and then numbered together.

use std::sync::Arc;

use rayon::prelude::*;
use xifold_core::Bytes;

use crate::lists::{Interner, Lists};
use crate::{Batch, Features, Result};

/// Graphs whose fragments are held at once.
const WAVE: usize = 64;
/// What precedes a fragment of one link.
pub(super) const START: u32 = u32::MAX;
/// The bytes that a fragment of one graph comes to in the end.
pub(super) const FRAGMENT_BYTES: f64 = 64.0;

/// The fragments of one graph. Each is an earlier one, or [`START`], and two more numbers.
#[derive(Default)]
pub(super) struct Fragments {
    links: Interner,
    /// A fragment that counts 0 is only a prefix.
    counts: Vec<f64>,
}

impl Fragments {
    #[inline]
    pub(super) fn add(&mut self, link: [u32; 3], count: f64) -> u32 {
        let fragment = self.links.intern(&link);
        if fragment as usize == self.counts.len() {
            self.counts.push(0.0);
        }
        self.counts[fragment as usize] += count;
        fragment
    }

    pub(super) fn len(&self) -> usize {
        self.counts.len()
    }
}

/// The links of every feature.
pub(super) struct Catalogue {
    links: Lists<u32>,
    features: Vec<u32>,
}

impl Catalogue {
    /// First to last.
    pub(super) fn links(&self, feature: u32) -> Vec<[u32; 2]> {
        let (mut all, mut fragment) = (Vec::new(), self.features[feature as usize]);
        while fragment != START {
            let link = self.links.get(fragment as usize);
            all.push([link[1], link[2]]);
            fragment = link[0];
        }
        all.reverse();
        all
    }
}

pub(super) fn count(
    batch: &Batch,
    of_item: impl Fn(usize) -> Result<Fragments> + Sync,
) -> Result<(Features, Arc<Catalogue>)> {
    let (mut links, mut rows) = (Interner::default(), Lists::default());
    let (mut features, mut places, mut shared) = (Vec::new(), Vec::new(), Vec::new());
    let (items, control) = (batch.items(), batch.control());
    let stage = control.stage("fragments", items);
    for first in (0..items).step_by(WAVE) {
        let wave = (first..items.min(first + WAVE)).into_par_iter().map(&of_item);
        for found in wave.collect::<Result<Vec<_>>>()? {
            shared.clear();
            for link in found.links.keys.iter() {
                let before = shared.get(link[0] as usize).copied().unwrap_or(START);
                shared.push(links.intern(&[before, link[1], link[2]]));
            }
            places.resize(links.keys.len(), START);
            rows.push(shared.iter().zip(found.counts).filter(|it| it.1 > 0.0).map(
                |(&it, count)| {
                    if places[it as usize] == START {
                        places[it as usize] = features.len() as u32;
                        features.push(it);
                    }
                    (places[it as usize], count)
                },
            ));
            stage.advance(1)?;
        }
        let held = rows.values.len().max(links.keys.len()) as f64;
        control.reserve("the feature matrix", Bytes::of::<u8>(FRAGMENT_BYTES * held))?;
    }
    let matrix = Features::collect(batch, features.len(), |item, row| row.extend(rows.get(item)))?;
    Ok((matrix, Arc::new(Catalogue { links: links.keys, features })))
}
