//! Sequential minimal optimisation of
//!
//! ```text
//! c′Kc / 2 − t′c + ε Σ|cᵢ|    subject to    lowerᵢ ≤ cᵢ ≤ upperᵢ  and  Σcᵢ as it starts,
//! ```
//!
//! which is the dual of all three machines, with one variable per example. The residual t − Kc is
//! minus the gradient of the smooth part. Each iteration raises the coefficient of steepest descent
//! and lowers the one that, by the second-order rule of Fan, Chen and Lin (2005), gains most with it.
//!
//! Variables that are stuck at a bound are set aside, and the rest work on a compact copy of their
//! part of the matrix. Once those are optimal, the others' residuals are brought up to date and all
//! are tested again.

mod active;
mod block;
mod scan;

use xifold_core::Control;

use crate::{LearnError, Machine, Result, RowCache, Rows};
use active::{Active, Descent};
pub(crate) use block::Block;

/// Iterations between looks at what can be set aside.
const PERIOD: usize = 200;
/// Kernel rows that are read side by side.
const STREAMS: usize = 8;
/// Up to this many variables, a problem's rows are near the processor as they are, so it is narrowed
/// only once it proves hard.
const SMALL: usize = 700;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Variable {
    pub(crate) item: usize,
    pub(crate) target: f64,
    pub(crate) lower: f64,
    pub(crate) upper: f64,
    pub(crate) coefficient: f64,
    pub(crate) residual: f64,
}

impl Variable {
    /// A coefficient of 0, with its bounds at C = 1.
    pub(crate) fn new(item: usize, target: f64, lower: f64, upper: f64) -> Self {
        Self { item, target, lower, upper, coefficient: 0.0, residual: target }
    }

    /// What to add to the residual for the gain per unit of a rise, and for the loss per unit of a
    /// fall. Infinite where a bound forbids the move.
    #[inline(always)]
    fn offsets(&self, epsilon: f64) -> (f64, f64) {
        let Self { coefficient, lower, upper, .. } = *self;
        let rise = if coefficient < 0.0 { epsilon } else { -epsilon };
        let fall = if coefficient > 0.0 { -epsilon } else { epsilon };
        (
            if coefficient < upper { rise } else { f64::NEG_INFINITY },
            if coefficient > lower { fall } else { f64::INFINITY },
        )
    }

    #[inline(always)]
    pub(crate) fn slopes(&self, epsilon: f64) -> (f64, f64) {
        let (rise, fall) = self.offsets(epsilon);
        (self.residual + rise, self.residual + fall)
    }

    /// The primal loss, if the residual includes the bias.
    #[inline(always)]
    pub(crate) fn loss(&self, epsilon: f64) -> f64 {
        (self.upper * (self.residual - epsilon))
            .max(self.lower * (self.residual + epsilon))
            .max(0.0)
    }

    /// This variable's share of the duality gap, likewise.
    #[inline(always)]
    pub(crate) fn gap(&self, epsilon: f64) -> f64 {
        self.loss(epsilon) - self.coefficient * self.residual + epsilon * self.coefficient.abs()
    }

    fn is_bound(&self) -> bool {
        self.coefficient != 0.0 && [self.lower, self.upper].contains(&self.coefficient)
    }

    fn is_free(&self) -> bool {
        self.coefficient != 0.0 && !self.is_bound()
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) tolerance: f64,
    pub(crate) iterations: usize,
}

pub(crate) struct Solution {
    pub(crate) machine: Machine,
    pub(crate) objective: f64,
    pub(crate) iterations: usize,
    pub(crate) converged: bool,
    pub(crate) bound: usize,
}

/// A problem with its current point, from which the next solution starts.
#[derive(Debug, Clone)]
pub(crate) struct Problem {
    pub(crate) variables: Vec<Variable>,
    pub(crate) epsilon: f64,
    /// What the coefficients add up to.
    pub(crate) total: f64,
    /// Whether coordinate descent was too slow at an earlier C.
    pub(crate) is_stiff: bool,
    least_curvature: f64,
    /// The C that the bounds stand at.
    c: f64,
}

impl Problem {
    pub(crate) fn new(variables: Vec<Variable>, epsilon: f64, rows: Rows<'_>) -> Self {
        let own = variables.iter().map(|it| rows.diagonal()[it.item]).filter(|&own| own > 0.0);
        let least_curvature = (1e-12 * own.reduce(f64::min).unwrap_or(1.0)).max(1e-280);
        Self { variables, epsilon, total: 0.0, is_stiff: false, least_curvature, c: 1.0 }
    }

    /// Starts from coefficients that add up to `share` of their upper bounds.
    pub(crate) fn start_with(
        &mut self,
        share: f64,
        rows: Rows<'_>,
        control: &Control,
    ) -> Result<()> {
        self.total = share * self.variables.iter().map(|it| it.upper).sum::<f64>();
        let Rows::Kernel(rows) = rows else {
            self.variables.iter_mut().for_each(|it| it.coefficient = share * it.upper);
            return Ok(());
        };
        // Each coefficient above 0 costs a kernel row, so the first ones are filled to their bounds.
        let (before, mut left) = (self.variables.clone(), self.total);
        for variable in &mut self.variables {
            variable.coefficient = left.min(variable.upper);
            left -= variable.coefficient;
        }
        self.catch_up(&before, &[], rows, control)
    }

    /// Moves the bounds to `c`, keeping the point as a warm start.
    pub(crate) fn set_c(&mut self, c: f64) {
        let ratio = c / std::mem::replace(&mut self.c, c);
        // Bound coefficients tend to follow their bounds, and free ones to stay where they are.
        let count =
            |test: fn(&Variable) -> bool| self.variables.iter().filter(|it| test(it)).count();
        let scale = ratio < 1.0 || count(Variable::is_bound) > count(Variable::is_free);
        self.total *= if scale { ratio } else { 1.0 };
        for variable in &mut self.variables {
            variable.lower *= ratio;
            variable.upper *= ratio;
            if scale && ratio != 1.0 {
                variable.coefficient *= ratio;
                variable.residual = variable.target - ratio * (variable.target - variable.residual);
            }
        }
    }

    pub(crate) fn solve(
        &mut self,
        rows: &RowCache<'_>,
        block: &mut Block,
        limits: Limits,
        control: &Control,
    ) -> Result<Solution> {
        let all: Vec<_> = (0..self.variables.len()).collect();
        let mut iterations = 0;
        let converged = loop {
            if !self.variables.iter().all(|variable| variable.residual.is_finite()) {
                return Err(LearnError::Overflow);
            }
            let (rise, fall) = self.extremes(&all);
            if rise - fall <= limits.tolerance || iterations >= limits.iterations {
                break rise - fall <= limits.tolerance;
            }
            // The whole problem needs no catching up, and its rows may still be there from the last C.
            let movable = self.movable(&all);
            let whole = iterations == 0 && all.len() <= SMALL || 2 * movable.len() > all.len();
            let members = if whole { all.clone() } else { movable };
            let left = Limits { iterations: limits.iterations - iterations, ..limits };
            match self.round(members, rows, block, left, control)? {
                0 => break false,
                taken => iterations += taken,
            }
        };
        Ok(self.solution(&all, iterations, converged))
    }

    /// Optimises `members`, setting more of them aside as it goes. All residuals are exact before
    /// and after. Returns the number of iterations.
    fn round(
        &mut self,
        members: Vec<usize>,
        rows: &RowCache<'_>,
        block: &mut Block,
        Limits { tolerance, iterations }: Limits,
        control: &Control,
    ) -> Result<usize> {
        let (before, arch) = (self.variables.clone(), pulp::Arch::new());
        let items = |members: &[usize]| members.iter().map(|&member| before[member].item).collect();
        let patience = if before.len() <= SMALL { 3 * before.len() } else { 0 };
        // Polishing a part is wasted if the wrong variables were set aside, so all get a look once
        // the part is roughly right, or has taken long.
        let most = iterations.min(20 * before.len() + 10 * PERIOD);
        let (rise, fall) = self.extremes(&members);
        let rough = tolerance.max((rise - fall) / 100.0);
        let mut active = Active::spread(members, self, rows);
        if !active.in_place {
            block.cover(items(&active.members), rows);
        }
        let (mut taken, mut narrowed_at) = (0, 0);
        let outcome = loop {
            let steps = PERIOD.min(most - taken);
            let tolerance = if active.members.len() < before.len() { rough } else { tolerance };
            let descent =
                Descent { active: &mut active, problem: self, block, rows, tolerance, steps };
            let done = arch.dispatch(descent);
            taken += done;
            if done < steps || taken == most || control.check().is_err() {
                break self.catch_up(&before, &active.members, rows, control);
            }
            if taken >= patience {
                let kept = self.movable(&active.members);
                // A small saving repays the copying only in a long run.
                let quarters = if taken - narrowed_at > 4 * active.width() { 3 } else { 2 };
                if kept.len() >= 2 && 4 * kept.len() <= quarters * active.width() {
                    let members: Vec<_> = kept.iter().map(|&at| active.members[at]).collect();
                    if active.in_place {
                        block.cover(items(&members), rows)
                    } else {
                        block.narrow(&kept)
                    }
                    (active, narrowed_at) = (Active::compact(members, self, rows), taken);
                }
            }
        };
        if outcome.is_err() {
            self.variables = before;
        }
        outcome.map(|()| taken)
    }

    /// The greatest gain from a rise and the least loss from a fall. The first exceeds the second
    /// unless `members` are optimal.
    fn extremes(&self, members: &[usize]) -> (f64, f64) {
        let slopes = members.iter().map(|&member| self.variables[member].slopes(self.epsilon));
        slopes.fold((f64::NEG_INFINITY, f64::INFINITY), |(a, b), (x, y)| (a.max(x), b.min(y)))
    }

    /// The positions in `members` of those that are part of some pair worth moving.
    fn movable(&self, members: &[usize]) -> Vec<usize> {
        let (best_rise, best_fall) = self.extremes(members);
        let movable = |&at: &usize| {
            let (rise, fall) = self.variables[members[at]].slopes(self.epsilon);
            rise >= best_fall || fall <= best_rise
        };
        (0..members.len()).filter(movable).collect()
    }

    /// Updates the residuals of all but the ascending `current` for the moves made since `before`.
    fn catch_up(
        &mut self,
        before: &[Variable],
        current: &[usize],
        rows: &RowCache<'_>,
        control: &Control,
    ) -> Result<()> {
        control.check()?;
        let stale: Vec<_> =
            (0..before.len()).filter(|it| current.binary_search(it).is_err()).collect();
        let columns: Vec<_> = stale.iter().map(|&it| before[it].item).collect();
        let mut changes = vec![0.0; stale.len()];
        let moves = self
            .variables
            .iter()
            .zip(before)
            .map(|(now, then)| (now.item, now.coefficient - then.coefficient));
        let moves: Vec<_> = moves.filter(|it| it.1 != 0.0 && !stale.is_empty()).collect();
        // The rows come from main memory, which serves several streams much faster than one.
        for some in moves.chunks(STREAMS) {
            control.check()?;
            let held: Vec<_> = some.iter().map(|it| rows.row(it.0)).collect();
            let streams: [(&[f64], f64); STREAMS] = std::array::from_fn(|at| match some.get(at) {
                Some(&(_, moved)) => (&held[at][..rows.items()], moved),
                None => (&held[0][..rows.items()], 0.0),
            });
            for (sum, &at) in changes.iter_mut().zip(&columns) {
                *sum += streams.iter().map(|(row, moved)| moved * row[at]).sum::<f64>();
            }
        }
        for (&at, change) in stale.iter().zip(changes) {
            self.variables[at].residual = before[at].residual - change;
        }
        Ok(())
    }

    fn solution(&self, all: &[usize], iterations: usize, converged: bool) -> Solution {
        let Self { variables, epsilon, .. } = self;
        let free = || variables.iter().filter(|variable| variable.is_free());
        let bias = match (free().count(), self.extremes(all)) {
            (0, (rise, f64::INFINITY)) => rise,
            (0, (f64::NEG_INFINITY, fall)) => fall,
            (0, (rise, fall)) => rise.midpoint(fall),
            (count, _) => free().map(|it| it.slopes(*epsilon).0).sum::<f64>() / count as f64,
        };
        self.solution_with(bias, iterations, converged)
    }

    pub(crate) fn solution_with(&self, bias: f64, iterations: usize, converged: bool) -> Solution {
        let Self { variables, epsilon, .. } = self;
        let share = |it: &Variable| {
            epsilon * it.coefficient.abs() - it.coefficient * it.target.midpoint(it.residual)
        };
        let support = variables.iter().filter(|it| it.coefficient != 0.0);
        let terms = support.map(|it| (it.item as u32, it.coefficient)).collect();
        Solution {
            machine: Machine { terms, bias },
            objective: variables.iter().map(share).sum(),
            iterations,
            converged,
            bound: variables.iter().filter(|variable| variable.is_bound()).count(),
        }
    }
}
