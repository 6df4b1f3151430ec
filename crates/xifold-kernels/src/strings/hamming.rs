//! Kernels that add a weight for each pair of windows, by the number of places where they differ.
//!
//! There are three ways, and the cheapest by estimate is taken:
//! - few distinct windows: a table of each window's total weight against each column;
//! - short strings: slide along every diagonal, for 64 columns at once;
//! - long strings or very many symbols: explicit gapped features.

use std::sync::Arc;

use xifold_core::simd::vectorized;

use super::sliding::{self, Sliding};
use super::windows::{Windows, count_gapped};
use super::{Strings, binomial};
use crate::error::affordable;
use crate::features::{EXACT_IN_F32, Tiles, Value};
use crate::kernel::per_item;
use crate::lists::Lists;
use crate::{Batch, Features, Index, Result};

/// The greatest distance that may have a weight.
pub(super) const FARTHEST: usize = 15;
/// The most possible windows in a table.
const TABLED: f64 = 8192.0;

/// `weights` are whole numbers, by distance from 0.
pub(super) fn index(
    strings: &Arc<Strings>,
    batch: &Batch,
    length: usize,
    weights: &[f64],
) -> Result<Arc<dyn Index>> {
    let symbols = strings.alphabet.len();
    let possible = (symbols as f64).powi(length as i32);
    let longest = strings.forward.iter().map(<[u32]>::len).max().unwrap_or(0) as f64;
    let heaviest = weights.iter().copied().fold(0.0, f64::max);
    let narrow = 2.0 * heaviest * longest * longest < EXACT_IN_F32;
    let table = possible * batch.columns() as f64 * if narrow { 4.0 } else { 8.0 };
    let near = |h: usize| binomial(length, h) * (symbols as f64 - 1.0).powi(h as i32);
    let neighbours = 16.0 * possible * (0..weights.len()).map(near).sum::<f64>();
    let (typical, total) = (strings.typical_length(), strings.forward.values.len() as f64);
    // Where the table replaces a larger index, it may be as large as that.
    if possible <= TABLED
        && table + neighbours <= batch.room().max(200.0 * total.min(typical * 1e3))
    {
        return match narrow {
            true => Table::<f32>::index(strings, batch, length, weights),
            false => Table::<f64>::index(strings, batch, length, weights),
        };
    }

    // Windows h apart share C(length − h, blanks − h) patterns with that many blanks.
    let mut factors = weights.to_vec();
    for h in (0..weights.len()).rev() {
        let wider =
            (h + 1..weights.len()).map(|blanks| factors[blanks] * binomial(length - h, blanks - h));
        factors[h] -= wider.sum::<f64>();
    }
    let levels = factors.iter().copied().enumerate().filter(|level| level.1 != 0.0);
    let patterns: f64 = levels.clone().map(|(blanks, _)| binomial(length, blanks)).sum();
    // Rough cycles per pair.
    let matches = |blanks: usize| {
        typical * typical / (symbols as f64 / 1.5).max(1.0).powi((length - blanks) as i32)
    };
    let shared =
        levels.clone().map(|(blanks, _)| binomial(length, blanks) * matches(blanks).min(typical));
    let by_features =
        3.0 * shared.sum::<f64>() + 600.0 * patterns * typical / batch.columns().max(1) as f64;
    let by_sliding = typical * typical / 48.0 * (64.0 / batch.columns().clamp(1, 64) as f64);
    let memory = patterns * total * (4.0 * length as f64 + 56.0);
    let margin = match memory {
        _ if memory <= batch.room() => 1.0,
        _ if memory <= batch.control().memory().0 as f64 => 4.0,
        _ => f64::INFINITY,
    };
    let profiles = 64.0 * longest * (symbols * rayon::current_num_threads()) as f64;
    if symbols <= sliding::SYMBOLS
        && profiles <= batch.control().memory().0 as f64 / 2.0
        && heaviest < 2f64.powi(63)
        && by_sliding <= margin * by_features
    {
        affordable(longest as usize, longest * longest, "spectrum or substrings")?;
        return Ok(Arc::new(Sliding::new(strings, batch, length, weights)));
    }
    let level =
        |(blanks, factor)| Ok(count_gapped(strings, batch, length, blanks)?.weighted(|_| factor));
    let parts: Vec<_> = levels.map(level).collect::<Result<_>>()?;
    Ok(Features::side_by_side(batch, &parts, |_, name| name)?.into_index(batch))
}

struct Table<T> {
    /// Each item's windows with their counts: on its first strand, and on both if both count.
    rows: Lists<(u32, T)>,
    both: Option<Lists<(u32, T)>>,
    neighbours: Lists<(u32, T)>,
    totals: Tiles<T>,
    columns: usize,
}

impl<T: Value> Table<T> {
    fn index(
        strings: &Strings,
        batch: &Batch,
        length: usize,
        weights: &[f64],
    ) -> Result<Arc<dyn Index>> {
        let strands = (0..strings.len()).flat_map(|item| strings.strands(item));
        let windows = Windows::new(strands, strings.alphabet.len(), length, batch)?;
        let (distinct, each) =
            (windows.distinct.len(), 1 + usize::from(strings.complements.is_some()));
        let mut counts = vec![0.0; distinct];
        let mut count = |strands: usize| -> Lists<_> {
            let mut lists = Lists::default();
            for item in 0..strings.len() {
                let ids = (0..strands).flat_map(|strand| windows.ids.get(item * each + strand));
                ids.clone().for_each(|&id| counts[id as usize] += 1.0);
                let taken = ids.map(|&id| (id, std::mem::take(&mut counts[id as usize])));
                lists.push(taken.filter(|it| it.1 > 0.0).map(|(id, count)| (id, T::of(count))));
            }
            lists
        };
        let (rows, both) = (count(1), (each == 2).then(|| count(2)));
        let by_place: Lists<_> =
            (0..length).map(|at| windows.distinct.iter().map(move |it| it[at])).collect();
        let near = |id: usize| {
            let mut distances = vec![0u32; distinct];
            vectorized(
                #[inline(always)]
                || {
                    for symbols in by_place.iter() {
                        let pairs = distances.iter_mut().zip(symbols);
                        let own = symbols[id];
                        pairs.for_each(|(distance, &symbol)| *distance += u32::from(symbol != own));
                    }
                },
            );
            let weighed = |(other, h): (u32, u32)| Some((other, T::of(*weights.get(h as usize)?)));
            (0..).zip(distances).filter_map(weighed).collect::<Vec<_>>()
        };
        let neighbours: Lists<_> = per_item(distinct, near).into_iter().collect();
        let mut totals = Tiles::zeros(distinct, batch.columns());
        for (column, counts) in
            both.as_ref().unwrap_or(&rows).iter().enumerate().take(batch.columns())
        {
            counts.iter().for_each(|&(id, count)| totals.set(id, column, count));
        }
        totals.mix(&neighbours.iter().collect::<Vec<_>>());
        Ok(Arc::new(Self { rows, both, neighbours, totals, columns: batch.columns() }))
    }
}

impl<T: Value> Index for Table<T> {
    fn fill(&self, rows: &[usize], width: usize, out: &mut [f64]) {
        let rows: Vec<_> = rows.iter().map(|&row| self.rows.get(row)).collect();
        self.totals.multiply::<false>(&rows, width, out);
    }

    fn own(&self, item: usize) -> f64 {
        let dot = |row: &[(u32, T)], other: &dyn Fn(u32) -> f64| {
            row.iter().fold(0.0, |sum, &(id, value)| sum + value.into() * other(id))
        };
        if item < self.columns {
            return dot(self.rows.get(item), &|id| self.totals.get(id, item).into());
        }
        let mut counts = vec![0.0; self.neighbours.len()];
        self.both
            .as_ref()
            .unwrap_or(&self.rows)
            .get(item)
            .iter()
            .for_each(|&(id, count)| counts[id as usize] = count.into());
        dot(self.rows.get(item), &|id| {
            dot(self.neighbours.get(id as usize), &|it| counts[it as usize])
        })
    }
}
