//! The subset-tree fragments of a few productions, as features.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use xifold_core::Bytes;
use xifold_structures::{EMPTY, Forest, StructureError, SubtreeDag, SymbolLabels};

use super::brackets::spell;
use crate::features::key;
use crate::lists::Lists;
use crate::{Batch, Features, Result};

/// A production, or a smaller fragment with another hung on a later slot of its root.
#[derive(Clone, Copy)]
struct Fragment {
    key: u64,
    size: u32,
    /// A subtree that has it at its top.
    example: u32,
    /// The smaller fragment, the slot and the other fragment.
    last: Option<[u32; 3]>,
}

/// The number of fragments of up to `most` productions at each node of `forest`, added up.
fn occurrences(dag: &SubtreeDag, most: usize) -> f64 {
    let (mut counts, mut total) = (vec![0.0; dag.len() * most], 0.0);
    for subtree in 0..dag.len() {
        let (lower, own) = counts.split_at_mut(subtree * most);
        own[0] = 1.0;
        for child in inner_children(dag, subtree) {
            let below = &lower[child.1 * most..];
            for size in (1..most).rev() {
                own[size] += (0..size).map(|at| own[at] * below[size - 1 - at]).sum::<f64>();
            }
        }
        total += own[..most].iter().sum::<f64>() * f64::from(dag.counts()[subtree]);
    }
    total
}

/// The slot and subtree of each child that has children.
fn inner_children(dag: &SubtreeDag, subtree: usize) -> impl Iterator<Item = (u32, usize)> {
    let present = (0..).zip(dag.children(subtree)).filter(|slot| *slot.1 != EMPTY);
    present.map(|(slot, &child)| (slot, child as usize)).filter(|it| !dag.children(it.1).is_empty())
}

pub(super) fn features(
    batch: &Batch,
    (forest, labels): (&Forest, &SymbolLabels),
    (lambda, leaves, most): (f64, bool, usize),
) -> Result<Features> {
    let dag = SubtreeDag::new(forest);
    let count = occurrences(&dag, most);
    batch.control().reserve("listing the fragments", Bytes::of::<[u8; 64]>(count))?;
    (count < f64::from(u32::MAX)).then_some(()).ok_or(StructureError::TooLarge)?;
    let label = |subtree| key::of_text(labels.text(dag.example(subtree)));
    let label_keys: Vec<_> = (0..dag.len()).map(label).collect();

    let (mut all, mut known) = (Vec::<Fragment>::new(), FxHashMap::default());
    // A list per subtree and size.
    let (mut lists, mut own) = (Lists::<u32>::default(), vec![Vec::new(); most]);
    for subtree in 0..dag.len() {
        let (example, children) = (subtree as u32, dag.children(subtree));
        let mut intern = |all: &mut Vec<Fragment>, key, size, last| {
            *known.entry(key).or_insert_with(|| {
                all.push(Fragment { key, size, example, last });
                all.len() as u32 - 1
            })
        };
        if leaves || !children.is_empty() {
            let label = |&it: &u32| label_keys.get(it as usize).copied().unwrap_or(0);
            let key = key::of_all([example].iter().chain(children).map(label));
            own[0].push(intern(&mut all, key, 1, None));
        }
        for (slot, child) in inner_children(&dag, subtree) {
            for size in (1..most).rev() {
                let (smaller, larger) = own.split_at_mut(size);
                for (at, tops) in smaller.iter().enumerate() {
                    for &hung in lists.get(child * most + size - 1 - at) {
                        let added = key::mix(all[hung as usize].key, slot.into());
                        for &top in tops {
                            let (key, last) = (all[top as usize].key, Some([top, slot, hung]));
                            let key = key::mix(key, added);
                            larger[0].push(intern(&mut all, key, size as u32 + 1, last));
                        }
                    }
                }
            }
        }
        own.iter_mut().for_each(|list| lists.push(list.drain(..)));
        batch.control().check()?;
    }

    let at = |node: usize| {
        let first = dag.of_node()[node] as usize * most;
        &lists.values[lists.range(first).start..lists.range(first + most - 1).end]
    };
    let features = Features::collect(batch, all.len(), |item, row| {
        forest.nodes(item).for_each(|node| row.extend(at(node).iter().map(|&it| (it, 1.0))));
    })?;
    let features = features.with_sites(batch, |item, sites| {
        for (place, node) in forest.nodes(item).enumerate() {
            sites.extend(at(node).iter().map(|&it| (it, place..place + 1, 1.0)));
        }
    });
    let (all, labels) = (Arc::new(all), labels.clone());
    let features = features.weighted(|it| lambda.powi(all[it as usize].size as i32));
    let keys = Arc::clone(&all);
    let name = move |fragment: u32| {
        let below = |mut fragment: u32, wanted| loop {
            let [top, slot, hung] = all[fragment as usize].last?;
            if slot as usize == wanted {
                return Some(hung);
            }
            fragment = top;
        };
        spell((&dag, &labels), (all[fragment as usize].example, fragment), below)
    };
    Ok(features.described(|it| it, name, move |it| keys[it as usize].key))
}
