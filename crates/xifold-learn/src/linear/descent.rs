//! The [dual problem](crate::smo), solved a coefficient at a time beside the weight vector w = Σ cᵢxᵢ
//! (Hsieh, Chang, Lin, Keerthi and Sundararajan, 2008).
//!
//! That method has no free bias. Here the bias is the multiplier of the constraint on Σcᵢ, in an
//! augmented Lagrangian, so the problem stays the kernel solver's. The constraint also makes the
//! solution blind to the features' mean, which is taken out implicitly, since it would slow the descent.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use xifold_core::Control;
use xifold_core::simd::vectorized;

use super::{FeatureRows, newton};
use crate::smo::{Limits, Problem, Solution, Variable};
use crate::{LearnError, Result};

/// Rows that are fetched from memory together.
const GROUP: usize = 16;
/// Beyond this many coefficients their rows leave the cache, so a few neighbours are visited in a run.
const CACHED: usize = 1 << 17;
const NEIGHBOURS: usize = 8;
/// The weight of the constraint's penalty, as a share of the features' variance.
const PENALTY: f64 = 0.05;
/// A coefficient is set aside if it is this many typical violations away from moving.
const MARGIN: f64 = 3.0;

/// The steps that are worth spending on a solution that is already good enough.
const POLISH: usize = 300_000;

/// The current point. With s the excess of Σcᵢ and μ the mean, the centred weights are w − sμ.
struct Descent<'a> {
    rows: &'a FeatureRows,
    variables: &'a mut [Variable],
    epsilon: f64,
    /// The scale of the scores.
    unit: f64,
    /// For each variable, μ·x and the second derivative.
    geometry: Vec<[f64; 2]>,
    weights: &'a mut Vec<f64>,
    mean_square: f64,
    weights_on_mean: f64,
    excess: f64,
    penalty: f64,
    /// The score at the mean, apart from the penalty's part.
    multiplier: f64,
}

/// How far a point is from optimal.
#[derive(Default)]
struct Progress {
    /// The share of the duality gap that falls on the coefficients that were looked at.
    gap: f64,
    violations: f64,
    squares: f64,
}

impl Progress {
    /// Counts `variable`, whose residual is its target less its score. Returns its violation, or
    /// minus its distance from one.
    #[inline(always)]
    fn count(&mut self, variable: &Variable, epsilon: f64) -> f64 {
        let (rise, fall) = variable.slopes(epsilon);
        let violation = rise.max(-fall);
        self.gap += variable.gap(epsilon);
        self.violations += f64::from(violation > 0.0);
        self.squares += violation.max(0.0).powi(2);
        violation
    }
}

impl Problem {
    /// Stops when the duality gap is within `limits.tolerance`, as a share of the objective, and goes
    /// on towards its square while that is cheap, since the scores' error is the gap's root.
    /// `unit` is the scale of the scores, and `weights` is scratch space.
    pub(crate) fn descend(
        &mut self,
        rows: &FeatureRows,
        weights: &mut Vec<f64>,
        (limits, unit): (Limits, f64),
        control: &Control,
    ) -> Result<Solution> {
        let count = self.variables.len();
        let range: f64 = self.variables.iter().map(|it| it.upper - it.lower).sum();
        // Descent gets as long as Newton's method would take, so the two cost at most twice the better.
        let patience = newton::cost(rows, count);
        let mut newton_at = if self.is_stiff { 1 } else { patience };
        let mut descent = Descent::new(self, rows, weights, unit);
        let (mut random, mut dots) = (ChaCha8Rng::seed_from_u64(0), vec![0.0; count]);
        let (mut steps, mut polished_at) = (0, usize::MAX);

        let converged = loop {
            let (progress, objective) = descent.review(&mut dots);
            let (gap, margin) = (descent.gap(&progress), descent.margin(&progress));
            if !(gap + objective).is_finite() {
                return Err(LearnError::Overflow);
            }
            // Rounding alone leaves a gap where the objective is 0.
            let [needed, wanted] =
                [1, 2].map(|power| limits.tolerance.powi(power) * objective + 1e-14 * range * unit);
            if gap <= needed {
                polished_at = polished_at.min(steps + steps / 4 + (100 * count).min(POLISH));
            }
            let last_step =
                if gap <= needed { polished_at.min(limits.iterations) } else { limits.iterations };
            if gap <= wanted || steps >= last_step {
                break gap <= needed;
            }
            if steps >= newton_at && gap > needed {
                // The optimum may lie far below the objective as it stands.
                let target = limits.tolerance * (objective - gap).max(0.01 * objective) / 10.0;
                let bias = descent.bias();
                let start = (margin.clamp(0.01 * unit, unit), target);
                let bias = newton::solve(self, rows, (weights, bias), start, control)?;
                self.is_stiff = true;
                descent = Descent::new(self, rows, weights, unit);
                descent.multiplier += bias - descent.bias();
                newton_at = 3 * steps + patience;
                continue;
            }
            // Polishing a part is wasted if the wrong coefficients were set aside.
            let most = (6 * count + 1000).min(last_step - steps);
            let enough = (gap / 10.0).max(wanted / 3.0);
            steps += descent.round(margin, (enough, most), &mut random, control)?;
        };
        let bias = descent.bias();
        self.variables.iter_mut().for_each(|variable| variable.residual += bias);
        Ok(self.solution_with(bias, steps, converged))
    }
}

impl<'a> Descent<'a> {
    fn new(
        problem: &'a mut Problem,
        rows: &'a FeatureRows,
        weights: &'a mut Vec<f64>,
        unit: f64,
    ) -> Self {
        let (variables, count) = (&mut problem.variables[..], rows.items_per_task());
        // Any point would do as the centre, so the mean of a sample does.
        let step = variables.len().div_ceil(count.max(2000));
        let sample: Vec<_> = variables.iter().step_by(step).map(|it| it.item).collect();
        rows.combine(&sample, |&item| (item, (sample.len() as f64).recip()), weights);
        let mean_square: f64 = weights.iter().map(|it| it * it).sum();
        let mut on_mean = vec![0.0; variables.len()];
        rows.dots(variables, |it| it.item, weights, &mut on_mean);
        let own = variables.iter().map(|it| rows.squares()[it.item]);
        let spreads = own.zip(&on_mean).map(|(own, on)| (own - 2.0 * on + mean_square).max(0.0));
        let variance = spreads.clone().sum::<f64>() / variables.len() as f64;
        // Under a small C, the penalty must still be able to move the bias across the scores.
        let range: f64 = variables.iter().map(|it| it.upper - it.lower).sum();
        let penalty =
            (PENALTY * variance).max(1e-12 * mean_square).max(4.0 * unit / range).max(1e-280);
        let geometry = on_mean.iter().zip(spreads).map(|(&on, own)| [on, own + penalty]).collect();

        rows.combine(variables, |it| (it.item, it.coefficient), weights);
        let weights_on_mean =
            variables.iter().zip(&on_mean).map(|(it, on)| it.coefficient * on).sum();
        let sum: f64 = variables.iter().map(|it| it.coefficient).sum();
        let mean_target =
            variables.iter().map(|it| it.target).sum::<f64>() / variables.len() as f64;
        Self {
            excess: sum - problem.total,
            epsilon: problem.epsilon,
            multiplier: mean_target,
            unit,
            rows,
            variables,
            geometry,
            weights,
            mean_square,
            weights_on_mean,
            penalty,
        }
    }

    /// The bias that goes with the weights as they are, not centred.
    fn bias(&self) -> f64 {
        self.multiplier + self.penalty * self.excess - self.weights_on_mean
    }

    fn gap(&self, progress: &Progress) -> f64 {
        progress.gap + self.excess.abs() * self.unit
    }

    /// Sweeps over the coefficients near a move until their gap is `enough`, or for `most` steps.
    /// Returns the steps taken.
    fn round(
        &mut self,
        first_margin: f64,
        (enough, most): (f64, usize),
        random: &mut ChaCha8Rng,
        control: &Control,
    ) -> Result<usize> {
        let is_near = |&at: &u32| {
            let (rise, fall) = self.variables[at as usize].slopes(self.epsilon);
            rise.max(-fall) >= -2.0 * first_margin
        };
        let mut active: Vec<_> = (0..self.variables.len() as u32).filter(is_near).collect();
        let (mut steps, mut margin, first_multiplier) = (0, first_margin, self.multiplier);
        loop {
            control.check()?;
            steps += active.len().max(1);
            if active.len() > CACHED {
                active.as_chunks_mut::<NEIGHBOURS>().0.shuffle(random);
            } else {
                active.shuffle(random);
            }
            let mut progress = Progress::default();
            vectorized(
                #[inline(always)]
                || self.sweep(&mut active, margin, &mut progress),
            );
            self.multiplier += self.penalty * self.excess;
            margin = self.margin(&progress);
            // Those set aside cannot hold back a bias that drifts.
            let has_drifted = (self.multiplier - first_multiplier).abs() > first_margin;
            if self.gap(&progress) <= enough || has_drifted || steps >= most {
                return Ok(steps);
            }
        }
    }

    /// How far the residuals are likely to move, through the weights or the bias.
    fn margin(&self, progress: &Progress) -> f64 {
        let typical = (progress.squares / progress.violations.max(1.0)).sqrt();
        MARGIN * typical.max(self.penalty * self.excess.abs())
    }

    /// Brings all residuals up to date, and returns the primal objective too.
    fn review(&mut self, dots: &mut [f64]) -> (Progress, f64) {
        self.rows.dots(self.variables, |it| it.item, self.weights, dots);
        let (bias, mut progress) = (self.bias(), Progress::default());
        let (mut losses, mut square, mut sum) = (0.0, 0.0, 0.0);
        for (variable, dot) in self.variables.iter_mut().zip(&*dots) {
            variable.residual = variable.target - dot - bias;
            progress.count(variable, self.epsilon);
            losses += variable.loss(self.epsilon);
            square += variable.coefficient * (dot - self.weights_on_mean);
            sum += variable.coefficient;
        }
        let centred = square - sum * (self.weights_on_mean - sum * self.mean_square);
        (progress, losses + centred.abs() / 2.0)
    }

    /// Optimises each of `active` in turn, and drops those that are `margin` away from moving.
    #[inline(always)]
    fn sweep(&mut self, active: &mut Vec<u32>, margin: f64, progress: &mut Progress) {
        let (rows, mut kept, mut group) = (self.rows, 0, Vec::with_capacity(GROUP));
        for first in (0..active.len()).step_by(GROUP) {
            let fetch = |&at: &u32| {
                (at, self.geometry[at as usize], rows.row(self.variables[at as usize].item))
            };
            group.clear();
            group.extend(active[first..].iter().take(GROUP).map(fetch));
            std::hint::black_box(group.iter().map(|it| it.2.touch()).sum::<f64>());
            for &(at, [on_mean, curvature], row) in &group {
                let offset = self.bias() + self.excess * (self.mean_square - on_mean);
                let it = &mut self.variables[at as usize];
                it.residual = it.target - row.dot(self.weights) - offset;
                let violation = progress.count(it, self.epsilon);
                active[kept] = at;
                kept += usize::from(violation >= -margin);
                if violation > 0.0 {
                    let free = it.coefficient + it.residual / curvature;
                    let shrunk = (free.abs() - self.epsilon / curvature).max(0.0).copysign(free);
                    let new = shrunk.clamp(it.lower, it.upper);
                    let change = new - std::mem::replace(&mut it.coefficient, new);
                    row.add_to(change, self.weights);
                    self.excess += change;
                    self.weights_on_mean += change * on_mean;
                }
            }
        }
        active.truncate(kept);
    }
}
