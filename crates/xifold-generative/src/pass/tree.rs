//! The upward and downward passes of both tree models.
//!
//! What goes up depends only on the subtree, and what comes down is linear in the parent's
//! posterior, so both passes run on distinct subtrees.

use pulp::Simd;

use super::tree_plan::ROOT;
use super::{Counts, Engine, Scratch, TreePlan};
use crate::simd::{add, divide, multiply, outer, product, reciprocal, scale};

/// The most messages that are multiplied before their product moves to logarithms.
const SAFE_FACTORS: usize = 16;

impl Engine<'_> {
    #[inline(always)]
    pub(crate) fn position(&self, position: usize) -> usize {
        position.min(self.positions - 1)
    }

    /// The row of the start distributions for a leaf.
    #[inline(always)]
    fn leaf(&self, position: u8) -> usize {
        if usize::from(position) == ROOT { self.positions } else { self.position(position.into()) }
    }

    #[inline(always)]
    fn matrix(&self, position: usize) -> std::ops::Range<usize> {
        let first = self.position(position) * self.model.states;
        first..first + self.model.states
    }
}

impl TreePlan {
    #[inline(always)]
    fn weight(&self, link: u32, on: &Engine) -> f64 {
        on.model.switching[on.position(self.links[link as usize].1.into())]
    }

    #[inline(always)]
    fn total_weight(&self, row: usize, on: &Engine) -> f64 {
        self.children(row).iter().map(|&link| self.weight(link, on)).sum()
    }

    /// Bottom-up, it leaves each row's density divided by its scale.
    #[inline(always)]
    pub(super) fn up<S: Simd>(
        &self,
        simd: S,
        width: usize,
        bottom_up: bool,
        on: &Engine,
        to: &mut Scratch,
    ) {
        let Scratch { beliefs, densities, sent, messages, shifts: logs, .. } = to;
        sent.reshape(self.links.len(), width);
        messages.reshape(self.links.len(), width);
        for level in &self.levels {
            for row in level.rows.clone() {
                let (belief, links) = (&mut beliefs.row_mut(row)[..width], self.children(row));
                let below = links.iter().map(|&link| logs[self.links[link as usize].0 as usize]);
                let mut log = below.sum::<f64>();
                if !bottom_up {
                    belief.fill(1.0);
                    if links.len() <= SAFE_FACTORS {
                        for &link in links {
                            multiply(simd, belief, messages.row(link as usize));
                        }
                    } else {
                        log += wide_product(links, messages, belief);
                    }
                } else if links.is_empty() {
                    belief.copy_from_slice(on.start.row(on.leaf(self.leaves[row])));
                } else {
                    belief.fill(0.0);
                    let share = self.total_weight(row, on).recip();
                    for &link in links {
                        let weight = share * self.weight(link, on);
                        add(simd, belief, weight, messages.row(link as usize));
                    }
                }
                let density = &mut densities.row_mut(row)[..width];
                density[on.model.states..].fill(0.0);
                let sum = multiply(simd, belief, density);
                scale(simd, belief, reciprocal(sum));
                scale(simd, density, reciprocal(sum));
                logs[row] += log + sum.ln();
            }
            for (position, links) in &self.runs[level.runs.clone()] {
                for link in links.clone() {
                    let child = beliefs.row(self.links[link].0 as usize);
                    sent.row_mut(link)[..width].copy_from_slice(&child[..width]);
                }
                let matrices = if bottom_up { &on.forward } else { &on.backward };
                let (by, out) = (on.matrix(*position), messages.rows_mut(links.clone()));
                product(simd, width, sent.rows(links.clone()), matrices.rows(by), out);
            }
        }
        to.log_likelihoods.extend(self.roots.iter().map(|&root| {
            let belief = beliefs.row(root as usize).iter().zip(&on.model.start);
            let start = if bottom_up { 1.0 } else { belief.map(|(a, b)| a * b).sum::<f64>() };
            logs[root as usize] + start.ln()
        }));
    }

    #[inline(always)]
    pub(super) fn down<S: Simd>(
        &self,
        simd: S,
        width: usize,
        bottom_up: bool,
        on: &Engine,
        to: &mut Scratch,
        counts: &mut Counts,
    ) {
        let Scratch { beliefs, densities, sent, messages, returns, posteriors, spare, .. } = to;
        posteriors.fill(0.0);
        returns.reshape(self.links.len(), width);
        returns.fill(0.0);
        spare.reshape(1, width);
        let spare = &mut spare[..width];
        // How many nodes each row, and then each link, stands for.
        let mut uses = vec![0.0; beliefs.len() / width + self.links.len()];
        let (row_uses, link_uses) = uses.split_at_mut(beliefs.len() / width);
        for &root in &self.roots {
            spare.copy_from_slice(beliefs.row(root as usize));
            let mut factor = 1.0;
            if !bottom_up {
                factor = reciprocal(multiply(simd, spare, &on.start));
                add(simd, &mut counts.start, factor, spare);
            }
            add(simd, posteriors.row_mut(root as usize), factor, spare);
            row_uses[root as usize] += 1.0;
        }
        for level in self.levels.iter().rev() {
            for (position, links) in &self.runs[level.runs.clone()] {
                let (first, by) = (on.position(*position) * width, on.matrix(*position));
                let (returned, sent) = (returns.rows_mut(links.clone()), sent.rows(links.clone()));
                let messages = messages.rows_mut(links.clone());
                if !bottom_up {
                    divide(simd, returned, messages);
                }
                let (from, into, matrices) = match bottom_up {
                    true => (sent, &*returned, &on.backward),
                    false => (&*returned, sent, &on.forward),
                };
                outer(simd, width, from, into, counts.ratios.rows_mut(first..first + width));
                product(simd, width, returned, matrices.rows(by), messages);
                let rows = messages.chunks_exact_mut(width).zip(sent.chunks_exact(width));
                for (link, (chosen, belief)) in links.clone().zip(rows) {
                    let child = self.links[link].0 as usize;
                    let posterior = &mut posteriors.row_mut(child)[..width];
                    let times_chosen = multiply(simd, chosen, belief);
                    add(simd, posterior, 1.0, chosen);
                    if bottom_up {
                        // A child that is not chosen learns nothing from above.
                        add(simd, posterior, (link_uses[link] - times_chosen).max(0.0), belief);
                        row_uses[child] += link_uses[link];
                    }
                }
            }
            for row in level.rows.clone() {
                let (posterior, links) = (&posteriors.row(row)[..width], self.children(row));
                if !bottom_up {
                    for &link in links {
                        add(simd, returns.row_mut(link as usize), 1.0, posterior);
                    }
                } else if links.is_empty() {
                    add(simd, counts.start.row_mut(on.leaf(self.leaves[row])), 1.0, posterior);
                } else {
                    // The posterior over the mixture of messages, which is belief / density.
                    spare.copy_from_slice(posterior);
                    divide(simd, spare, beliefs.row(row));
                    multiply(simd, spare, densities.row(row));
                    let share = self.total_weight(row, on).recip();
                    for &link in links {
                        let (weight, link) = (share * self.weight(link, on), link as usize);
                        add(simd, returns.row_mut(link), weight, spare);
                        link_uses[link] += row_uses[row];
                        counts.offered[on.position(self.links[link].1.into())] +=
                            share * row_uses[row];
                    }
                }
            }
        }
    }
}

/// The product of many messages over its largest entry, whose logarithm is returned. A state that
/// the first children all but rule out may still be the one that the rest demand.
fn wide_product(links: &[u32], messages: &crate::simd::Table, out: &mut [f64]) -> f64 {
    for (state, log) in out.iter_mut().enumerate() {
        let product = |links: &[u32]| {
            links.iter().map(|&link| messages.row(link as usize)[state]).product::<f64>().ln()
        };
        *log = links.chunks(SAFE_FACTORS).map(product).sum();
    }
    let largest = out.iter().copied().fold(f64::MIN, f64::max);
    out.iter_mut().for_each(|value| *value = (*value - largest).exp());
    largest
}
