//! Scaled forward-backward on several sequences in step, so that each step is a matrix product.

use std::cmp::Reverse;

use pulp::Simd;
use xifold_structures::Structures;

use super::{Counts, Engine, LogProduct, Plan, Scratch, Shape};
use crate::simd::{add, multiply, outer, product, reciprocal, scale, vectors, vectors_mut};

const MOST_SEQUENCES: usize = 8;

/// Sequences of like length, longest first. Rows go step by step, and within a step by sequence.
/// A sequence that has ended has idle rows.
pub(super) struct Bundle {
    lengths: Vec<usize>,
}

impl Bundle {
    pub(super) fn plans(data: &Structures) -> Vec<Plan> {
        let length = |item: usize| data.nodes(item).len();
        let mut items: Vec<_> = (0..data.len()).filter(|&item| length(item) > 0).collect();
        items.sort_by_key(|&item| Reverse(length(item)));
        let (mut plans, mut rest) = (Vec::new(), &items[..]);
        while let Some(&longest) = rest.first() {
            let alike = |item: &&usize| 4 * length(**item) >= 3 * length(longest);
            let taken = rest.iter().take(MOST_SEQUENCES).take_while(alike).count();
            plans.push(Self::plan(data, &rest[..taken]));
            rest = &rest[taken..];
        }
        plans
    }

    pub(super) fn plan(data: &Structures, items: &[usize]) -> Plan {
        let ranges: Vec<_> = items.iter().map(|&item| data.nodes(item)).collect();
        let step = |at: usize| ranges.iter().map(move |it| (it.start + at).min(it.end - 1) as u32);
        Plan {
            nodes: (0..ranges[0].len()).flat_map(step).collect(),
            items: items.to_vec(),
            shape: Shape::Chains(Self { lengths: ranges.iter().map(|it| it.len()).collect() }),
        }
    }

    /// Leaves each density divided by its step's scale.
    #[inline(always)]
    pub(super) fn forward<S: Simd>(&self, simd: S, width: usize, on: &Engine, to: &mut Scratch) {
        let (count, mut logs) = (self.lengths.len(), [LogProduct::ONE; MOST_SEQUENCES]);
        let mut before: &[f64] = &[];
        let steps = to.beliefs.chunks_exact_mut(count * width);
        let densities = to.densities.chunks_exact_mut(count * width);
        for (step, (beliefs, densities)) in steps.zip(densities).enumerate() {
            if step == 0 {
                beliefs.chunks_exact_mut(width).for_each(|row| row.copy_from_slice(&on.start));
            }
            product(simd, width, before, &on.forward, beliefs);
            for (at, (&length, log)) in self.lengths.iter().zip(&mut logs).enumerate() {
                let belief = &mut beliefs[at * width..][..width];
                let density = &mut densities[at * width..][..width];
                if step >= length {
                    belief.fill(0.0);
                    density.fill(0.0);
                    continue;
                }
                let sum = multiply(simd, belief, density);
                scale(simd, belief, reciprocal(sum));
                scale(simd, density, reciprocal(sum));
                log.times(sum, to.shifts[step * count + at]);
            }
            before = beliefs;
        }
        to.log_likelihoods.extend(logs[..count].iter().map(|log| log.ln()));
    }

    #[inline(always)]
    pub(super) fn backward<S: Simd>(
        &self,
        simd: S,
        width: usize,
        on: &Engine,
        to: &mut Scratch,
        counts: &mut Counts,
    ) {
        let stride = self.lengths.len() * width;
        // The future of a state that cannot be reached may grow without bound.
        let ceiling = simd.splat_f64s(1e290);
        let mut after: &[f64] = &[];
        let steps = to.posteriors.chunks_exact_mut(stride).zip(to.beliefs.chunks_exact(stride));
        let steps = steps.zip(to.densities.chunks_exact_mut(stride)).enumerate();
        for (step, ((futures, beliefs), densities)) in steps.rev() {
            product(simd, width, after, &on.backward, futures);
            for (at, &length) in self.lengths.iter().enumerate().rev() {
                if length > step + 1 {
                    break;
                }
                futures[at * width..][..width].fill(1.0);
            }
            let pairs = vectors_mut::<S>(futures).iter_mut().zip(vectors_mut::<S>(densities));
            for ((future, density), &belief) in pairs.zip(vectors::<S>(beliefs)) {
                *density = simd.min_f64s(simd.mul_f64s(*density, *future), ceiling);
                *future = simd.mul_f64s(*future, belief);
            }
            after = densities;
        }
        for first in to.posteriors[..stride].chunks_exact(width) {
            add(simd, &mut counts.start, 1.0, first);
        }
        let earlier = &to.beliefs[..to.beliefs.len() - stride];
        outer(simd, width, earlier, &to.densities[stride..], &mut counts.ratios);
    }
}
