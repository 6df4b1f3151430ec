//! Runs many sequences in lockstep, so that each tick is one dense product.

use std::borrow::Cow;
use std::ops::Range;

use faer::{Accum, Mat, Par};
use rayon::prelude::*;
use xifold_core::{Stage, Stop};
use xifold_svd::algebra::{multiply, multiply_into};

use super::add_columns;
use crate::features::Inputs;

/// Sequences side by side on one thread. More gain nothing in the dense product.
const LANES: usize = 96;

/// The system, advanced several steps at a time.
pub(super) struct Stride<'a> {
    steps: usize,
    /// A, BA, B²A, … side by side: the effect of an input that many steps back.
    table: Cow<'a, Mat<f64>>,
    /// B to the power `steps`.
    power: Cow<'a, Mat<f64>>,
}

/// A run of steps to encode.
pub(super) struct Job<'a> {
    pub(super) steps: Range<usize>,
    /// The state before the first step, if it is not zero. Needs a stride of one step.
    pub(super) start: Option<&'a [f64]>,
    /// Room for the last state or, with a stride of one step, for every state.
    pub(super) out: &'a mut [f64],
}

/// `matrix` squared, without the subnormal numbers that slow some processors a hundredfold.
pub(super) fn squared(matrix: &Mat<f64>) -> Mat<f64> {
    multiply(matrix.as_ref(), matrix.as_ref()).map(|&it| if it.abs() < 1e-100 { 0.0 } else { it })
}

impl<'a> Stride<'a> {
    /// `steps` is a power of two.
    pub(super) fn new(input: &'a Mat<f64>, transition: &'a Mat<f64>, steps: usize) -> Self {
        let (mut table, mut power) = (Cow::Borrowed(input), Cow::Borrowed(transition));
        for _ in 0..steps.ilog2() {
            let older = multiply(Mat::as_ref(&power), Mat::as_ref(&table));
            table = Cow::Owned(faer::concat![[Mat::as_ref(&table), older]]);
            power = Cow::Owned(squared(&power));
        }
        Self { steps, table, power }
    }

    /// Runs the jobs, none of which may be empty.
    pub(super) fn run(
        &self,
        mut jobs: Vec<Job<'_>>,
        inputs: &Inputs<'_>,
        stage: &Stage<'_>,
    ) -> Result<(), Stop> {
        // Longest first, so that the lanes run dry together.
        jobs.sort_by_key(|job| std::cmp::Reverse(job.steps.len()));
        let threads = rayon::current_num_threads().min(jobs.len().div_ceil(8)).max(1);
        let mut shares: Vec<(usize, Vec<Job<'_>>)> =
            (0..threads).map(|_| (0, Vec::new())).collect();
        for job in jobs {
            let share = shares.iter_mut().min_by_key(|share| share.0).expect("there is a thread");
            share.0 += job.steps.len();
            share.1.push(job);
        }
        shares.into_par_iter().try_for_each(|(steps, jobs)| {
            let lanes = jobs.first().map_or(0, |longest| steps.div_ceil(longest.steps.len()));
            self.run_lanes(jobs.into_iter(), lanes.min(LANES), inputs, stage)
        })
    }

    fn run_lanes<'j>(
        &self,
        mut waiting: impl Iterator<Item = Job<'j>>,
        lanes: usize,
        inputs: &Inputs<'_>,
        stage: &Stage<'_>,
    ) -> Result<(), Stop> {
        let (dimension, width) = (self.power.nrows(), self.table.ncols() / self.steps);
        let (mut states, mut next) = (Mat::zeros(dimension, lanes), Mat::zeros(dimension, lanes));
        let mut dense = Mat::zeros(if inputs.are_dense() { self.table.ncols() } else { 0 }, lanes);
        let (mut running, mut terms) = (Vec::new(), Vec::new());
        let mut unreported = 0;
        loop {
            let mut at_rest = running.is_empty();
            for job in waiting.by_ref().take(lanes - running.len()) {
                let state = states.col_as_slice_mut(running.len());
                match job.start {
                    Some(start) => state.copy_from_slice(start),
                    None => state.fill(0.0),
                }
                at_rest &= job.start.is_none();
                running.push(job);
            }
            let count = running.len();
            if count == 0 {
                return stage.advance(unreported);
            }
            // Plain vectors never leave the zero state before their only step.
            let used = if at_rest { 0 } else { dimension };
            let (power, before) =
                (self.power.subcols(0, used), states.submatrix(0, 0, used, count));
            multiply_into(next.subcols_mut(0, count), Accum::Replace, power, before, 1.0, Par::Seq);
            std::mem::swap(&mut states, &mut next);

            for (lane, job) in running.iter_mut().enumerate() {
                // The first tick takes the odd steps, so that the last ends on the last step.
                let taken = (job.steps.len() - 1) % self.steps + 1;
                let end = job.steps.start + taken;
                terms.clear();
                for (back, step) in (job.steps.start..end).rev().enumerate() {
                    let offset = (back * width) as u32;
                    inputs.of(step).for_each(|(input, value)| terms.push((offset + input, value)));
                }
                if inputs.are_dense() {
                    let column = dense.col_as_slice_mut(lane);
                    column.fill(0.0);
                    terms.iter().for_each(|&(row, value)| column[row as usize] = value);
                } else {
                    add_columns(states.col_as_slice_mut(lane), Mat::as_ref(&self.table), &terms);
                }
                job.steps.start = end;
                unreported += taken;
            }
            if inputs.are_dense() {
                let (table, dense) = (Mat::as_ref(&self.table), dense.subcols(0, count));
                multiply_into(
                    states.subcols_mut(0, count),
                    Accum::Add,
                    table,
                    dense,
                    1.0,
                    Par::Seq,
                );
            }

            for lane in (0..count).rev() {
                let job = &mut running[lane];
                if job.out.len() > dimension || job.steps.is_empty() {
                    let out =
                        job.out.split_off_mut(..dimension).expect("there is room for a state");
                    out.copy_from_slice(states.col_as_slice(lane));
                }
                if job.steps.is_empty() {
                    running.swap_remove(lane);
                    if lane < running.len() {
                        let (mut to, from) = states.as_mut().two_cols_mut(lane, running.len());
                        to.copy_from(from);
                    }
                }
            }
            if unreported >= 4096 {
                stage.advance(std::mem::take(&mut unreported))?;
            }
        }
    }
}
