use std::ops::Deref;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use xifold_core::Control;
use xifold_core::simd::vectorized;

use crate::{FeatureRows, LearnError, Result, Rows};

/// Items are scored this many at a time, so that each term is one vector operation.
const LANES: usize = 16;

/// The function f(x) = Σ coefficient × k(support item, x) + bias.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    /// Positions in [`Machines::support`], each with its coefficient.
    pub terms: Vec<(u32, f64)>,
    /// The constant.
    pub bias: f64,
}

/// Weighted sums of kernel values over one list of support items: what every learner returns.
///
/// ```
/// use xifold_learn::{Machine, Machines};
///
/// let machines = Machines::new(vec![Machine { terms: vec![(7, 2.0), (3, -1.0)], bias: 0.5 }])?;
/// assert_eq!(machines.support(), [3, 7]);
/// // One new item, with its kernel values against items 3 and 7.
/// assert_eq!(machines.score(1, &[1.0, 4.0]), [7.5]);
/// # Ok::<(), xifold_learn::LearnError>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored")]
pub struct Machines {
    support: Vec<usize>,
    machines: Vec<Machine>,
}

#[derive(Deserialize)]
struct Stored {
    support: Vec<usize>,
    machines: Vec<Machine>,
}

impl TryFrom<Stored> for Machines {
    type Error = LearnError;

    fn try_from(Stored { support, machines }: Stored) -> Result<Self> {
        let valid = |&(at, by): &(u32, f64)| (at as usize) < support.len() && by.is_finite();
        let sound = machines.iter().all(|it| it.bias.is_finite() && it.terms.iter().all(valid));
        if sound { Ok(Self { support, machines }) } else { Err(LearnError::Inconsistent) }
    }
}

impl Machines {
    /// From machines whose terms name rows of the kernel matrix. Terms of one row are added up, and
    /// those that come to 0 are dropped.
    pub fn new(mut machines: Vec<Machine>) -> Result<Self> {
        for Machine { terms, .. } in &mut machines {
            terms.sort_by_key(|term| term.0);
            terms.dedup_by(|next, first| {
                first.1 += if next.0 == first.0 { next.1 } else { 0.0 };
                next.0 == first.0
            });
            terms.retain(|term| term.1 != 0.0);
        }
        let last = machines.iter().filter_map(|it| it.terms.last()).map(|term| term.0).max();
        let mut positions = vec![None; last.map_or(0, |last| last as usize + 1)];
        for term in machines.iter().flat_map(|machine| &machine.terms) {
            positions[term.0 as usize] = Some(0);
        }
        let support: Vec<_> = (0..positions.len()).filter(|&it| positions[it].is_some()).collect();
        support.iter().zip(0..).for_each(|(&item, at)| positions[item] = Some(at));
        for term in machines.iter_mut().flat_map(|machine| &mut machine.terms) {
            term.0 = positions[term.0 as usize].unwrap_or(0);
        }
        Self::try_from(Stored { support, machines }).map_err(|_| LearnError::Overflow)
    }

    /// The machines of all `parts` in order, so that one pass over the rows scores them all.
    pub fn joined<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Result<Self> {
        let by_row = |part: &'a Self| {
            part.machines.iter().map(|Machine { terms, bias }| {
                let term = |&(at, by): &(u32, f64)| (part.support[at as usize] as u32, by);
                Machine { terms: terms.iter().map(term).collect(), bias: *bias }
            })
        };
        Self::new(parts.into_iter().flat_map(by_row).collect())
    }

    /// The same machines with the support items numbered from 0, for when those are kept apart.
    #[must_use]
    pub fn renumbered(self) -> Self {
        Self { support: (0..self.support.len()).collect(), ..self }
    }

    /// The rows of the training matrix that some machine uses, ascending.
    pub fn support(&self) -> &[usize] {
        &self.support
    }

    /// The machines.
    pub fn machines(&self) -> &[Machine] {
        &self.machines
    }

    /// Every machine's score, item after item, for `items` new items. `values` holds a row for each
    /// of them against the support items; any other length panics. Takes O(terms) per item.
    pub fn score(&self, items: usize, values: &[f64]) -> Vec<f64> {
        let width = self.support.len();
        assert_eq!(values.len(), items * width, "a value per item and support item");
        let columns: Vec<_> = (0..width).collect();
        self.score_rows(items, &columns, |item| Some(&values[item * width..][..width]))
    }

    /// Like [`score`](Self::score), for `items` of the matrix that the machines were trained on.
    pub fn score_items<'a>(
        &self,
        rows: impl Into<Rows<'a>>,
        items: &[usize],
        control: &Control,
    ) -> Result<Vec<f64>> {
        let scores = match rows.into() {
            Rows::Features(rows) => self.score_features(rows, items),
            Rows::Kernel(rows) => {
                let row = |at: usize| control.check().ok().map(|()| rows.row(items[at]));
                self.score_rows(items.len(), &self.support, row)
            }
        };
        control.check()?;
        if scores.iter().all(|it| it.is_finite()) { Ok(scores) } else { Err(LearnError::Overflow) }
    }

    fn score_features(&self, rows: &FeatureRows, items: &[usize]) -> Vec<f64> {
        let of_machine = |(at, machine): (usize, &Machine)| {
            let mut dots = vec![0.0; items.len()];
            rows.dots(items, |&item| item, &rows.weights(self, at), &mut dots);
            dots.iter_mut().for_each(|dot| *dot += machine.bias);
            dots
        };
        let columns: Vec<_> = self.machines.par_iter().enumerate().map(of_machine).collect();
        (0..items.len()).flat_map(|at| columns.iter().map(move |column| column[at])).collect()
    }

    fn score_rows<R: Deref<Target = [f64]>>(
        &self,
        items: usize,
        columns: &[usize],
        row: impl Fn(usize) -> Option<R> + Sync,
    ) -> Vec<f64> {
        let count = self.machines.len();
        let mut scores = vec![0.0; items * count];
        let parts = scores.par_chunks_mut(LANES * count.max(1)).enumerate();
        parts.for_each_init(Vec::new, |block, (part, scores)| {
            block.resize(columns.len(), [0.0; LANES]);
            for lane in 0..scores.len() / count {
                let Some(row) = row(part * LANES + lane) else { return };
                let row = &*row;
                block.iter_mut().zip(columns).for_each(|(lanes, &at)| lanes[lane] = row[at]);
            }
            vectorized(
                #[inline(always)]
                || self.score_block(block, scores),
            );
        });
        scores
    }

    #[inline(always)]
    fn score_block(&self, block: &[[f64; LANES]], scores: &mut [f64]) {
        for (index, machine) in self.machines.iter().enumerate() {
            let mut sums = [machine.bias; LANES];
            for &(at, coefficient) in &machine.terms {
                let values = &block[at as usize];
                sums = std::array::from_fn(|lane| sums[lane] + coefficient * values[lane]);
            }
            for (scores, sum) in scores.chunks_mut(self.machines.len()).zip(sums) {
                scores[index] = sum;
            }
        }
    }
}

impl Machine {
    /// A machine for [`Machines::new`], with a coefficient for each of `items`.
    pub(crate) fn over(
        items: &[usize],
        coefficients: impl Iterator<Item = f64>,
        bias: f64,
    ) -> Self {
        let terms = items.iter().map(|&item| item as u32).zip(coefficients);
        Self { terms: terms.filter(|term| term.1 != 0.0).collect(), bias }
    }
}
