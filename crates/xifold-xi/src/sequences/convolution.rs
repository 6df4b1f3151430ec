//! Products with Ξ as a uniformly partitioned convolution.
//!
//! Sequences are cut into chunks, and each feature's lags into filters, all of one length. One small
//! FFT size then serves any mix of lengths and any horizon, and a feature that is silent in a chunk
//! costs nothing. At each frequency the product is a sparse matrix, of the same pattern throughout,
//! times a block of vectors that fills the SIMD lanes.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use faer::{ColMut, ColRef, Mat, MatMut, MatRef};
use rayon::prelude::*;
use realfft::num_complex::Complex64;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use xifold_core::simd::vectorized;
use xifold_svd::BLOCK;

use super::Toeplitz;
use super::partition::{Partition, pieces};

/// One frequency of a block of vectors: the real parts, then the imaginary parts.
const LANES: usize = 2 * BLOCK;

pub(crate) struct Convolution {
    transform: Transform,
    /// A column per frequency, with two rows for each feature of each chunk.
    signals: Mat<f64>,
    forward: Pass,
    backward: Pass,
    /// The spectra of the filters and of the chunks, kept between products to spare page faults.
    spectra: Mutex<Option<[Mat<f64>; 2]>>,
}

/// One direction of the product.
#[derive(Default)]
struct Pass {
    /// The rows of the argument that each input spectrum is taken from.
    inputs: Vec<Range<usize>>,
    /// In the order of the result's rows, which they cover.
    outputs: Vec<Output>,
    /// The sign of the signals' imaginary parts: −1 turns convolution into correlation.
    conjugation: f64,
}

#[derive(Default)]
struct Output {
    rows: usize,
    /// Whether the second half of the output before spills into this one.
    continues: bool,
    /// The signals and inputs whose products add up to it.
    terms: Vec<(u32, u32)>,
}

impl Convolution {
    pub(crate) fn new(toeplitz: &Toeplitz<'_>, Partition { length, .. }: Partition) -> Self {
        let labels = toeplitz.sequences.labels();
        let mut forward = Pass { conjugation: 1.0, ..Pass::default() };
        let mut backward = Pass { conjugation: -1.0, ..Pass::default() };
        let filters_of = |feature| {
            let first = forward.inputs.len();
            forward.inputs.extend(pieces(toeplitz.columns_of(feature), length));
            first..forward.inputs.len()
        };
        let filters: Vec<_> = (0..labels.width()).map(filters_of).collect();
        let empty = |columns: &Range<usize>| Output { rows: columns.len(), ..Output::default() };
        backward.outputs = forward.inputs.iter().map(empty).collect();

        let mut chunks = Vec::new();
        let mut signals = 0;
        for steps in toeplitz.sequences.ranges() {
            let first = forward.outputs.len();
            for chunk in pieces(steps.clone(), length) {
                let continues = chunk.start > steps.start;
                forward.outputs.push(Output { rows: chunk.len(), continues, terms: Vec::new() });
                backward.inputs.push(chunk.start..steps.end.min(chunk.start + 2 * length));
            }
            for (at, chunk) in (first..).zip(pieces(steps, length)) {
                let entries = chunk.clone().flat_map(|step| labels.get(step).entries());
                let features = entries.map(|entry| entry.0).collect::<rustc_hash::FxHashSet<_>>();
                let mut features: Vec<u32> = features.into_iter().collect();
                features.sort_unstable();
                for &feature in &features {
                    for (later, filter) in
                        (at..forward.outputs.len()).zip(filters[feature as usize].clone())
                    {
                        forward.outputs[later].terms.push((signals, filter as u32));
                        backward.outputs[filter].terms.push((signals, later as u32));
                    }
                    signals += 1;
                }
                chunks.push((chunk, features));
            }
        }

        let transform = Transform::new(length);
        let mut signals = Mat::zeros(2 * signals as usize, length + 1);
        let parts = split_rows(signals.as_mut(), chunks.iter().map(|chunk| 2 * chunk.1.len()));
        let scratch = || transform.scratch();
        parts.into_par_iter().zip(chunks).for_each_init(
            scratch,
            |scratch, (mut part, (steps, features))| {
                let mut series = Mat::zeros(steps.len(), features.len());
                for (row, step) in steps.enumerate() {
                    for (feature, value) in labels.get(step).entries() {
                        series[(row, features.partition_point(|&other| other < feature))] = value;
                    }
                }
                for start in (0..features.len()).step_by(BLOCK) {
                    let count = BLOCK.min(features.len() - start);
                    transform.to_frequencies(series.subcols(start, count), scratch);
                    for (frequency, column) in
                        part.as_mut().subrows_mut(2 * start, 2 * count).col_iter_mut().enumerate()
                    {
                        for (lane, pair) in slice_mut(column).chunks_exact_mut(2).enumerate() {
                            // The inverse FFT does not normalise, so that is done here, once.
                            let value = scratch.spectra[lane * (length + 1) + frequency]
                                / (2 * length) as f64;
                            pair.copy_from_slice(&[value.re, value.im]);
                        }
                    }
                }
            },
        );
        Self { transform, signals, forward, backward, spectra: Mutex::new(None) }
    }

    pub(crate) fn multiply(&self, transposed: bool, x: MatRef<'_, f64>, out: MatMut<'_, f64>) {
        let lock = || self.spectra.lock().unwrap_or_else(PoisonError::into_inner);
        let zeros = |pass: &Pass| Mat::zeros(LANES * pass.inputs.len(), self.signals.ncols());
        let kept = lock().take();
        let mut spectra = kept.unwrap_or_else(|| [zeros(&self.forward), zeros(&self.backward)]);
        let [filters, chunks] = &mut spectra;
        let (pass, inputs, outputs) = if transposed {
            (&self.backward, chunks, filters)
        } else {
            (&self.forward, filters, chunks)
        };
        let transform = &self.transform;

        let groups = inputs.par_row_chunks_mut(LANES).zip(&pass.inputs);
        groups.for_each_init(
            || transform.scratch(),
            |scratch, (group, rows)| {
                transform.to_frequencies(x.subrows(rows.start, rows.len()), scratch);
                scratch.store(group);
            },
        );

        outputs.par_col_iter_mut().enumerate().for_each(|(frequency, outputs)| {
            let (signals, inputs) =
                (self.signals.col_as_slice(frequency), inputs.col_as_slice(frequency));
            let outputs = slice_mut(outputs).as_chunks_mut().0;
            warm(signals);
            warm(inputs);
            vectorized(
                #[inline(always)]
                || pass.combine(frequency, signals.as_chunks().0, inputs.as_chunks().0, outputs),
            );
        });

        let parts = split_rows(out, pass.outputs.iter().map(|output| output.rows));
        let groups = outputs.par_row_chunks(LANES).zip(parts);
        groups.for_each_init(
            || transform.scratch(),
            |scratch, (group, part)| {
                scratch.load(group);
                transform.to_steps(scratch, part);
            },
        );
        *lock() = Some(spectra);
    }
}

impl Pass {
    #[inline(always)]
    fn combine(
        &self,
        frequency: usize,
        signals: &[[f64; 2]],
        inputs: &[[f64; LANES]],
        outputs: &mut [[f64; LANES]],
    ) {
        // A shift by half the FFT's length flips the odd frequencies.
        let shift = if frequency.is_multiple_of(2) { 1.0 } else { -1.0 };
        let mut before = [0.0; LANES];
        for (output, slot) in self.outputs.iter().zip(outputs) {
            let (mut by_real, mut by_imaginary) = ([0.0; LANES], [0.0; LANES]);
            for &(signal, input) in &output.terms {
                let ([real, imaginary], input) =
                    (signals[signal as usize], &inputs[input as usize]);
                for lane in 0..LANES {
                    by_real[lane] += real * input[lane];
                    by_imaginary[lane] += imaginary * input[lane];
                }
            }
            let mut sum = by_real;
            for lane in 0..BLOCK {
                sum[lane] -= self.conjugation * by_imaginary[BLOCK + lane];
                sum[BLOCK + lane] += self.conjugation * by_imaginary[lane];
            }
            let spill = if output.continues { shift } else { 0.0 };
            for lane in 0..LANES {
                slot[lane] = sum[lane] + spill * before[lane];
            }
            before = sum;
        }
    }
}

/// Real FFTs of twice the chunk length, for a block of vectors.
struct Transform {
    forward: Arc<dyn RealToComplex<f64>>,
    inverse: Arc<dyn ComplexToReal<f64>>,
}

struct Scratch {
    steps: Vec<f64>,
    /// One vector's spectrum after another.
    spectra: Vec<Complex64>,
    work: Vec<Complex64>,
}

impl Transform {
    fn new(length: usize) -> Self {
        let mut planner = RealFftPlanner::new();
        Self {
            forward: planner.plan_fft_forward(2 * length),
            inverse: planner.plan_fft_inverse(2 * length),
        }
    }

    fn scratch(&self) -> Scratch {
        let work = self.forward.get_scratch_len().max(self.inverse.get_scratch_len());
        let zeros = |count| vec![Complex64::default(); count];
        let spectra = zeros(BLOCK * self.forward.complex_len());
        Scratch { steps: self.forward.make_input_vec(), spectra, work: zeros(work) }
    }

    fn to_frequencies(&self, series: MatRef<'_, f64>, scratch: &mut Scratch) {
        let spectra = scratch.spectra.chunks_exact_mut(self.forward.complex_len());
        for (column, spectrum) in series.col_iter().zip(spectra) {
            let (filled, padding) = scratch.steps.split_at_mut(series.nrows());
            ColMut::from_slice_mut(filled).copy_from(column);
            padding.fill(0.0);
            let done =
                self.forward.process_with_scratch(&mut scratch.steps, spectrum, &mut scratch.work);
            done.expect("the buffers come from the plan");
        }
    }

    fn to_steps(&self, scratch: &mut Scratch, series: MatMut<'_, f64>) {
        let spectra = scratch.spectra.chunks_exact_mut(self.forward.complex_len());
        for (mut column, spectrum) in series.col_iter_mut().zip(spectra) {
            (spectrum[0].im, spectrum[spectrum.len() - 1].im) = (0.0, 0.0);
            let done =
                self.inverse.process_with_scratch(spectrum, &mut scratch.steps, &mut scratch.work);
            done.expect("the buffers come from the plan");
            column.copy_from(ColRef::from_slice(&scratch.steps[..column.nrows()]));
        }
    }
}

impl Scratch {
    fn store(&self, group: MatMut<'_, f64>) {
        let frequencies = group.ncols();
        for (frequency, column) in group.col_iter_mut().enumerate() {
            let lanes = &mut slice_mut(column)[..LANES];
            for lane in 0..BLOCK {
                let value = self.spectra[lane * frequencies + frequency];
                (lanes[lane], lanes[BLOCK + lane]) = (value.re, value.im);
            }
        }
    }

    fn load(&mut self, group: MatRef<'_, f64>) {
        let frequencies = group.ncols();
        for (frequency, column) in group.col_iter().enumerate() {
            let lanes = &column.try_as_col_major().expect("stored by columns").as_slice()[..LANES];
            for lane in 0..BLOCK {
                let value = Complex64::new(lanes[lane], lanes[BLOCK + lane]);
                self.spectra[lane * frequencies + frequency] = value;
            }
        }
    }
}

/// Reads each cache line in order, which is several times faster than missing them in the terms' order.
fn warm(values: &[f64]) {
    std::hint::black_box(values.iter().step_by(8).fold(0, |bits, value| bits ^ value.to_bits()));
}

fn slice_mut(column: ColMut<'_, f64>) -> &mut [f64] {
    column.try_as_col_major_mut().expect("stored by columns").as_slice_mut()
}

fn split_rows(
    mut matrix: MatMut<'_, f64>,
    heights: impl Iterator<Item = usize>,
) -> Vec<MatMut<'_, f64>> {
    let mut parts = Vec::new();
    for height in heights {
        let (part, rest) = matrix.split_at_row_mut(height);
        parts.push(part);
        matrix = rest;
    }
    parts
}
