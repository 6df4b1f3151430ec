//! Features made of a string's windows.

use xifold_core::Bytes;

use super::{BLANK, Strings, spelled};
use crate::lists::{Interner, Lists};
use crate::{Batch, Features, Result};

/// The most possible windows for which a table replaces hashing.
const TABLED: usize = 1 << 22;

/// The distinct windows of one length, and those of each string in order.
pub(super) struct Windows {
    pub(super) distinct: Lists<u32>,
    /// A list per strand.
    pub(super) ids: Lists<u32>,
}

impl Windows {
    pub(super) fn new<'a>(
        strands: impl Iterator<Item = &'a [u32]>,
        symbols: usize,
        length: usize,
        batch: &Batch,
    ) -> Result<Self> {
        let (mut interner, mut ids) = (Interner::default(), Lists::default());
        let possible = u32::try_from(length).ok().and_then(|it| symbols.checked_pow(it));
        // Zero stands for unseen, so that untouched pages cost nothing.
        let mut table = vec![0u32; possible.filter(|&count| count <= TABLED).unwrap_or(0)];
        let leading = table.len() / symbols.max(1);
        for strand in strands {
            if table.is_empty() || strand.len() < length {
                let distinct = strand.len().min(possible.unwrap_or(usize::MAX)) as f64;
                batch.control().reserve(
                    "listing the k-mers",
                    Bytes::of::<u32>(distinct * (length as f64 + 6.0)),
                )?;
                ids.push(strand.windows(length).map(|window| interner.intern(window)));
            } else {
                let mut code =
                    strand[..length - 1].iter().fold(0, |code, &it| code * symbols + it as usize);
                ids.push(strand.windows(length).map(|window| {
                    code = code * symbols + window[length - 1] as usize;
                    let id = &mut table[code];
                    code -= window[0] as usize * leading;
                    if *id == 0 {
                        *id = interner.intern(window) + 1;
                    }
                    *id - 1
                }));
            }
            batch.control().check()?;
            let held = Bytes::of::<u32>((ids.values.len() + interner.keys.values.len()) as f64);
            batch.control().reserve("listing the k-mers", held)?;
        }
        Ok(Self { distinct: interner.keys, ids })
    }
}

/// Counts the patterns that `patterns` emits for each window, of which there are about `each`. With
/// both strands, a pattern and its reverse complement are one feature.
pub(super) fn count_patterns(
    strings: &Strings,
    batch: &Batch,
    length: usize,
    each: f64,
    mut patterns: impl FnMut(&[u32], &mut dyn FnMut(&[u32])),
) -> Result<Features> {
    batch.reserve_row(each)?;
    let windows = Windows::new(strings.forward.iter(), strings.alphabet.len(), length, batch)?;
    let listed = windows.distinct.len() as f64 * each;
    let possible = (strings.alphabet.len() as f64 + 1.0).powf(length as f64);
    let needed = 4.0 * listed + listed.min(possible) * (4.0 * length as f64 + 24.0);
    batch.control().reserve("listing the features", Bytes(needed as u64))?;

    let (mut known, mut of_window) = (Interner::default(), Lists::default());
    let (mut ids, mut turned) = (Vec::new(), Vec::new());
    // The alphabetical order, since the symbols' numbers depend on the batch.
    let ranks =
        strings.complements.as_ref().map(|_| strings.alphabet.sorted().1).unwrap_or_default();
    let turn = |pattern: &[u32], turned: &mut Vec<u32>| {
        let complements = strings.complements.as_ref()?;
        turned.clear();
        turned.extend(
            pattern.iter().rev().map(|&it| *complements.get(it as usize).unwrap_or(&BLANK)),
        );
        let rank = |&it: &u32| ranks.get(it as usize);
        Some(turned.iter().map(rank).cmp(pattern.iter().map(rank)))
    };
    // Where patterns are many and repeat, a table by their digits saves hashing them.
    let is_tabled = possible <= (4 * TABLED) as f64 && possible <= 8.0 * listed && each > 1.0;
    let (mut table, base) =
        (vec![0u32; if is_tabled { possible as usize } else { 0 }], strings.alphabet.len() + 1);
    let mut codes = Vec::new();
    for window in windows.distinct.iter() {
        let mut intern = |pattern: &[u32]| {
            let is_later = turn(pattern, &mut turned).is_some_and(|order| order.is_lt());
            known.intern(if is_later { &turned } else { pattern })
        };
        if is_tabled {
            let digit = |code, &it: &u32| code * base + it.wrapping_add(1) as usize;
            patterns(window, &mut |pattern| codes.push(pattern.iter().fold(0, digit)));
            // Reading all before using any overlaps the waits for memory.
            ids.extend(codes.iter().map(|&code| table[code].wrapping_sub(1)));
            for (id, code) in ids.iter_mut().zip(codes.drain(..)).filter(|it| *it.0 == u32::MAX) {
                let mut pattern = vec![0; length];
                pattern.iter_mut().rev().fold(code, |rest, symbol| {
                    *symbol = ((rest % base) as u32).wrapping_sub(1);
                    rest / base
                });
                *id = intern(&pattern);
                table[code] = *id + 1;
            }
        } else {
            patterns(window, &mut |pattern| ids.push(intern(pattern)));
        }
        of_window.push(ids.drain(..));
        batch.control().check()?;
    }
    let known = known.keys;
    let mut features = Features::collect(batch, known.len(), |item, row| {
        for &window in windows.ids.get(item) {
            row.extend(of_window.get(window as usize).iter().map(|&id| (id, 1.0)));
        }
    })?;
    if strings.complements.is_some() {
        // A pattern that is its own reverse complement matches on both strands.
        let is_own =
            |id: u32| turn(known.get(id as usize), &mut Vec::new()).is_some_and(|it| it.is_eq());
        features = features.weighted(|id| if is_own(id) { 2.0 } else { 1.0 });
    }
    let features = features.with_sites_on_demand(batch, move |item, sites| {
        for (at, &window) in windows.ids.get(item).iter().enumerate() {
            sites.extend(
                of_window.get(window as usize).iter().map(|&id| (id, at..at + length, 1.0)),
            );
        }
    });
    Ok(spelled(features, &strings.alphabet, move |id| (None, known.get(id as usize).to_vec())))
}

/// Counts the windows with exactly `blanks` positions blanked.
pub(super) fn count_gapped(
    strings: &Strings,
    batch: &Batch,
    length: usize,
    blanks: usize,
) -> Result<Features> {
    let mut pattern = Vec::new();
    count_patterns(strings, batch, length, super::binomial(length, blanks), |window, emit| {
        for_each_choice(length, blanks, |chosen| {
            window.clone_into(&mut pattern);
            chosen.iter().for_each(|&at| pattern[at] = BLANK);
            emit(&pattern);
        });
    })
}

/// Visits each ascending choice of `count` numbers below `end`.
pub(super) fn for_each_choice(end: usize, count: usize, mut visit: impl FnMut(&[usize])) {
    let mut chosen: Vec<_> = (0..count).collect();
    loop {
        visit(&chosen);
        let Some(at) = (0..count).rfind(|&at| chosen[at] + count - at < end) else { return };
        let first = chosen[at] + 1;
        chosen[at..].iter_mut().zip(first..).for_each(|(place, next)| *place = next);
    }
}
