//! The best symbol for each of many states, without scoring the whole vocabulary.

use faer::{Accum, Mat, MatRef, Par};
use xifold_svd::algebra::multiply_into;

/// The columns of A by falling norm. The squared norms sum to at most p, so in a large vocabulary
/// most symbols are too faint to win.
pub(super) struct SymbolSearch {
    symbols: Vec<u32>,
    norms: Vec<f64>,
    /// What is taken off each symbol's score; never negative.
    offsets: Vec<f64>,
    columns: Mat<f64>,
}

impl SymbolSearch {
    pub(super) fn new(input: MatRef<'_, f64>, offset: impl Fn(usize) -> f64) -> Self {
        let mut order: Vec<(u32, f64)> =
            (0..).zip(input.col_iter().map(|it| it.norm_l2())).collect();
        order.sort_by(|a, b| b.1.total_cmp(&a.1));
        let columns =
            Mat::from_fn(input.nrows(), order.len(), |row, at| input[(row, order[at].0 as usize)]);
        let offsets = order.iter().map(|entry| offset(entry.0 as usize)).collect();
        let (symbols, norms) = order.into_iter().unzip();
        Self { symbols, norms, offsets, columns }
    }

    /// For each column of `states`, the symbol that scores highest, if that is above `bar`.
    pub(super) fn best(&self, states: MatRef<'_, f64>, bar: f64) -> Vec<Option<u32>> {
        let sizes: Vec<f64> = states.col_iter().map(|state| state.norm_l2()).collect();
        let mut best = vec![(bar, None); states.ncols()];
        let mut open: Vec<usize> = (0..states.ncols()).collect();
        let mut start = 0;
        while start < self.symbols.len() {
            open.retain(|&state| sizes[state] * self.norms[start] > best[state].0);
            if open.is_empty() {
                break;
            }
            let count = (start + 48).min(1024).min(self.symbols.len() - start);
            let mut scores = Mat::zeros(count, open.len());
            let (columns, picked) =
                (self.columns.subcols(start, count), super::system::pick(states, &open));
            multiply_into(
                scores.as_mut(),
                Accum::Replace,
                columns.transpose(),
                picked.as_ref(),
                1.0,
                Par::Seq,
            );
            for (at, &state) in open.iter().enumerate() {
                for (&product, place) in scores.col_as_slice(at).iter().zip(start..) {
                    let (score, symbol) = (product - self.offsets[place], self.symbols[place]);
                    if score > best[state].0 {
                        best[state] = (score, Some(symbol));
                    }
                }
            }
            start += count;
        }
        best.into_iter().map(|(_, symbol)| symbol).collect()
    }
}
