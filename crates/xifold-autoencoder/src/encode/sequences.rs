//! Encodes sequences, cutting those that are too long to share a tick with others.

use std::ops::Range;

use faer::linalg::solvers::Solve;
use faer::{Accum, ColMut, ColRef, Mat, MatMut, Par};
use rayon::prelude::*;
use xifold_core::{Control, Stop};
use xifold_structures::Sequences;
use xifold_svd::algebra::{multiply, multiply_into};

use super::lanes::{Job, Stride, squared};
use super::{Pool, add_columns};
use crate::features::Inputs;

/// A table of strided inputs beyond this many values leaves the cache, and costs more than it saves.
const TABLE_VALUES: usize = 1 << 18;

pub(super) struct Encoder<'a> {
    pub(super) input: &'a Mat<f64>,
    pub(super) transition: &'a Mat<f64>,
    pub(super) inputs: &'a Inputs<'a>,
    pub(super) control: &'a Control,
}

/// The steps of all sequences in order, in pieces of at most `length`. Only the first piece of a
/// sequence is ever shorter.
struct Pieces {
    length: usize,
    steps: Vec<Range<usize>>,
    /// Whether each piece carries on from the one before.
    continues: Vec<bool>,
}

impl Encoder<'_> {
    pub(super) fn encode(
        &self,
        data: &Sequences,
        pool: Option<Pool>,
        out: &mut [f64],
    ) -> Result<(), Stop> {
        match pool {
            None => self.all_steps(data, out),
            Some(Pool::Root) => self.last_steps(data, out),
            Some(Pool::Mean) => self.last_steps(data, out).map(|()| self.last_to_mean(data, out)),
        }
    }

    fn dimension(&self) -> usize {
        self.transition.nrows()
    }

    fn cut(&self, data: &Sequences) -> Pieces {
        let total = data.labels().len();
        // Joining pieces takes powers of B, which only many steps repay.
        let worthwhile = total > 4 * self.dimension();
        let share = total / (24 * rayon::current_num_threads());
        let length = if worthwhile { share.max(32).next_power_of_two() } else { usize::MAX };
        let mut pieces = Pieces { length, steps: Vec::new(), continues: Vec::new() };
        for steps in data.ranges() {
            let mut start = steps.start;
            while start < steps.end {
                let end = start + (steps.end - start - 1) % length + 1;
                pieces.continues.push(start > steps.start);
                pieces.steps.push(start..end);
                start = end;
            }
        }
        pieces
    }

    fn last_steps(&self, data: &Sequences, out: &mut [f64]) -> Result<(), Stop> {
        let (pieces, dimension) = (self.cut(data), self.dimension());
        if pieces.steps.len() == data.len() && !pieces.continues.contains(&true) {
            return self.piece_ends(&pieces, |_| true, out);
        }
        let mut ends = vec![0.0; pieces.steps.len() * dimension];
        self.piece_ends(&pieces, |_| true, &mut ends)?;
        let last = |piece: &usize| pieces.continues.get(piece + 1) != Some(&true);
        let filled = out.chunks_mut(dimension).zip(data.ranges()).filter(|item| !item.1.is_empty());
        for ((row, _), piece) in filled.zip((0..pieces.steps.len()).filter(last)) {
            row.copy_from_slice(&ends[piece * dimension..][..dimension]);
        }
        Ok(())
    }

    fn all_steps(&self, data: &Sequences, mut out: &mut [f64]) -> Result<(), Stop> {
        let (pieces, dimension) = (self.cut(data), self.dimension());
        let mut ends = Vec::new();
        if pieces.continues.contains(&true) {
            ends.resize(pieces.steps.len() * dimension, 0.0);
            self.piece_ends(
                &pieces,
                |piece| pieces.continues.get(piece + 1) == Some(&true),
                &mut ends,
            )?;
        }
        let jobs = pieces.steps.iter().enumerate().map(|(piece, steps)| Job {
            steps: steps.clone(),
            start: pieces.continues[piece].then(|| &ends[(piece - 1) * dimension..][..dimension]),
            out: out.split_off_mut(..steps.len() * dimension).expect("there is a row per step"),
        });
        let stage = self.control.stage("encoding", data.labels().len());
        Stride::new(self.input, self.transition, 1).run(jobs.collect(), self.inputs, &stage)
    }

    /// The state at the end of each `wanted` piece. A wanted piece's predecessors must be wanted too.
    fn piece_ends(
        &self,
        pieces: &Pieces,
        wanted: impl Fn(usize) -> bool,
        ends: &mut [f64],
    ) -> Result<(), Stop> {
        let dimension = self.dimension();
        let rows = ends.chunks_mut(dimension).zip(&pieces.steps).enumerate();
        let jobs: Vec<_> = rows
            .filter(|(piece, _)| wanted(*piece))
            .map(|(_, (out, steps))| Job { steps: steps.clone(), start: None, out })
            .collect();
        let stage = self.control.stage("encoding", jobs.iter().map(|job| job.steps.len()).sum());
        Stride::new(self.input, self.transition, self.best_stride(&jobs)).run(
            jobs,
            self.inputs,
            &stage,
        )?;

        if pieces.continues.contains(&true) {
            let power =
                (0..pieces.length.ilog2()).fold(self.transition.clone(), |it, _| squared(&it));
            for piece in (1..pieces.steps.len()).filter(|&it| pieces.continues[it] && wanted(it)) {
                let (before, end) =
                    ends[(piece - 1) * dimension..][..2 * dimension].split_at_mut(dimension);
                let (before, end) = (ColRef::from_slice(before), ColMut::from_slice_mut(end));
                multiply_into(
                    end.as_mat_mut(),
                    Accum::Add,
                    power.as_ref(),
                    before.as_mat(),
                    1.0,
                    Par::Seq,
                );
            }
        }
        Ok(())
    }

    /// Balances the ticks against the making of the table, both counted in products of B with a vector.
    fn best_stride(&self, jobs: &[Job<'_>]) -> usize {
        let (dimension, width) = self.input.shape();
        let cost = |&steps: &usize| {
            let ticks: usize = jobs.iter().map(|job| job.steps.len().div_ceil(steps)).sum();
            let padding =
                if self.inputs.are_dense() { ticks * steps * width / dimension } else { 0 };
            ticks + padding + (steps - 1) * width + steps.ilog2() as usize * dimension
        };
        let fits = |&steps: &usize| steps <= 8 || steps * width * dimension <= TABLE_VALUES;
        let bounded = |&steps: &usize| steps * width * dimension <= 256 * TABLE_VALUES;
        (0..10).map(|power| 1 << power).filter(fits).filter(bounded).min_by_key(cost).unwrap_or(1)
    }

    /// Summing the recurrence over a sequence gives (I − B) Σy = A Σx − B y_last. I − B is invertible
    /// because B is a compression of a nilpotent shift.
    fn last_to_mean(&self, data: &Sequences, out: &mut [f64]) {
        let dimension = self.dimension();
        let factors =
            (Mat::<f64>::identity(dimension, dimension) - self.transition).partial_piv_lu();
        const ITEMS: usize = 256;
        out.par_chunks_mut(ITEMS * dimension).enumerate().for_each(|(batch, out)| {
            let mut states =
                MatMut::from_column_major_slice_mut(out, dimension, out.len() / dimension);
            let mut sums = -multiply(self.transition.as_ref(), states.as_ref());
            let mut terms = Vec::new();
            for at in 0..sums.ncols() {
                let steps = data.nodes(batch * ITEMS + at);
                let sum = sums.col_as_slice_mut(at);
                for start in steps.clone().step_by(256) {
                    terms.clear();
                    terms.extend(
                        (start..steps.end.min(start + 256)).flat_map(|it| self.inputs.of(it)),
                    );
                    add_columns(sum, self.input.as_ref(), &terms);
                }
                sum.iter_mut().for_each(|value| *value /= steps.len().max(1) as f64);
            }
            factors.solve_in_place(&mut sums);
            states.copy_from(&sums);
        });
    }
}
