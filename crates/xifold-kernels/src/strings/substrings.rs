use std::sync::Arc;

use rustc_hash::FxHashMap;
use xifold_core::Bytes;

use super::Strings;
use super::windows::count_gapped;
use crate::error::within;
use crate::lists::Lists;
use crate::{Batch, Features, Index, Kernel, KernelError, Result};

const NONE: u32 = u32::MAX;

/// The dot product of the counts of all substrings, or of those up to a length.
///
/// A suffix automaton groups the substrings that always occur together, so the index is about linear
/// in the data. Only the bounded kernel lists its features.
#[derive(Debug, Clone, Copy, Default)]
pub struct Substrings {
    max_k: Option<usize>,
}

impl Substrings {
    /// Substrings of any length.
    pub fn all() -> Self {
        Self::default()
    }

    /// Substrings of lengths 1 to `max_k`.
    pub fn up_to(max_k: usize) -> Result<Self> {
        Ok(Self { max_k: Some(within("max_k", max_k, 1..=usize::MAX)?) })
    }
}

impl Kernel for Substrings {
    fn features(&self, batch: &Batch) -> Result<Features> {
        let strings = Strings::new("substrings", batch)?;
        let longest = strings.forward.iter().map(<[u32]>::len).max().unwrap_or(0);
        let max_k = self.max_k.ok_or(KernelError::NoFeatures)?.min(longest);
        let (mut parts, mut held) = (Vec::new(), 0.0);
        for k in 1..=max_k {
            let part = count_gapped(&strings, batch, k, 0)?;
            held += 24.0 * part.entries() as f64 + 4.0 * (k * part.width()) as f64;
            batch.control().reserve("listing the features", Bytes(held as u64))?;
            parts.push(part);
        }
        Features::side_by_side(batch, &parts, |_, name| name)
    }

    fn index(&self, batch: &Batch) -> Result<Arc<dyn Index>> {
        let strings = Strings::new("substrings", batch)?.forward;
        let total = strings.values.len() as f64;
        batch.control().reserve("the suffix automaton", Bytes::of::<[u8; 128]>(total))?;
        let mut automaton = Automaton::default();
        automaton.add_state(0, NONE);
        let mut prefixes = Lists::default();
        for string in strings.iter() {
            prefixes.push(string.iter().scan(0, |state, &symbol| {
                *state = automaton.extend(*state, symbol);
                Some(*state)
            }));
            batch.control().check()?;
        }
        let Automaton { lengths, links, .. } = { automaton };
        let cut =
            |state: u32| (lengths[state as usize] as usize).min(self.max_k.unwrap_or(usize::MAX));
        let spanned =
            |state: u32| if state == 0 { 0 } else { cut(state) - cut(links[state as usize]) };
        let features = Features::collect(batch, lengths.len(), |item, row| {
            // A state occurs once for each prefix at or below it in the tree of suffix links.
            let mut counts = FxHashMap::default();
            for &prefix in prefixes.get(item) {
                *counts.entry(prefix).or_insert(0.0) += 1.0;
                let mut state = links[prefix as usize];
                while state != 0 && !counts.contains_key(&state) {
                    counts.insert(state, 0.0);
                    state = links[state as usize];
                }
            }
            let mut states: Vec<_> = counts.keys().map(|&it| (lengths[it as usize], it)).collect();
            states.sort_unstable();
            for &(_, state) in states.iter().rev() {
                let count = counts[&state];
                counts.entry(links[state as usize]).and_modify(|above| *above += count);
                row.extend((spanned(state) > 0).then_some((state, count)));
            }
        })?;
        Ok(features.weighted(|state| spanned(state) as f64).into_index(batch))
    }
}

/// The suffix automaton of many strings. State 0 is the empty string.
#[derive(Default)]
struct Automaton {
    lengths: Vec<u32>,
    links: Vec<u32>,
    targets: FxHashMap<(u32, u32), u32>,
    /// Each state's symbols as a linked list of `(symbol, next)`, for copying the state.
    heads: Vec<u32>,
    symbols: Vec<(u32, u32)>,
}

impl Automaton {
    fn add_state(&mut self, length: u32, link: u32) -> u32 {
        self.lengths.push(length);
        self.links.push(link);
        self.heads.push(NONE);
        self.heads.len() as u32 - 1
    }

    fn add_edge(&mut self, from: u32, symbol: u32, to: u32) {
        self.targets.insert((from, symbol), to);
        let next = std::mem::replace(&mut self.heads[from as usize], self.symbols.len() as u32);
        self.symbols.push((symbol, next));
    }

    /// The state whose longest string is that of `last` followed by `symbol`.
    fn extend(&mut self, last: u32, symbol: u32) -> u32 {
        if self.targets.contains_key(&(last, symbol)) {
            return self.exact_target(last, symbol);
        }
        let (new, mut state) = (self.add_state(self.lengths[last as usize] + 1, 0), last);
        while state != NONE && !self.targets.contains_key(&(state, symbol)) {
            self.add_edge(state, symbol, new);
            state = self.links[state as usize];
        }
        if state != NONE {
            self.links[new as usize] = self.exact_target(state, symbol);
        }
        new
    }

    /// Follows an edge, first splitting its target if that also stands for longer strings.
    fn exact_target(&mut self, mut state: u32, symbol: u32) -> u32 {
        let (target, length) = (self.targets[&(state, symbol)], self.lengths[state as usize] + 1);
        if self.lengths[target as usize] == length {
            return target;
        }
        let copy = self.add_state(length, self.links[target as usize]);
        self.links[target as usize] = copy;
        let mut edge = self.heads[target as usize];
        while let Some(&(symbol, next)) = self.symbols.get(edge as usize) {
            self.add_edge(copy, symbol, self.targets[&(target, symbol)]);
            edge = next;
        }
        while let Some(to) = self.targets.get_mut(&(state, symbol)).filter(|to| **to == target) {
            *to = copy;
            state = self.links[state as usize];
        }
        copy
    }
}
