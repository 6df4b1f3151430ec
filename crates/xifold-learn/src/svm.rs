use rayon::prelude::*;
use xifold_core::Control;

use crate::error::{require, require_positive};
use crate::example::{merged, merged_values};
use crate::smo::{Block, Limits, Problem, Solution, Variable};
use crate::{Example, LearnError, Machines, Result, Rows, Voting};

/// A support vector machine in training. Each fit starts from the one before, so a rising list of C
/// costs little more than its last value.
///
/// An iteration takes two kernel rows and O(examples) time, and a fit usually takes a few iterations
/// per support item. On [`FeatureRows`](crate::FeatureRows) it takes one item's entries, and a fit some
/// tens of iterations per example. Pairs of classes run in parallel. See the crate's page for a classifier.
///
/// ```
/// use xifold_core::{Bytes, Control};
/// use xifold_learn::{DotProducts, Example, RowCache, Svm};
///
/// let points = DotProducts::new(&[0.0, 1.0, 2.0, 10.0], 1)?;
/// let rows = RowCache::new(&points, Bytes(1 << 20));
/// let mut svm = Svm::regressor(&rows, &Example::each([1.0, 3.0, 5.0]), 0.0)?;
/// let fits = svm.fit_each(&[0.1, 10.0], &Control::default())?;
/// let at_ten = fits[1].machines.score_items(&rows, &[3], &Control::default())?;
/// assert!(fits[1].converged && (at_ten[0] - 21.0).abs() < 0.01);
/// # Ok::<(), xifold_learn::LearnError>(())
/// ```
#[derive(Clone)]
pub struct Svm<'a> {
    rows: Rows<'a>,
    problems: Vec<Problem>,
    classes: Vec<usize>,
    limits: Limits,
    /// The scale of the scores, to which the tolerance is relative.
    unit: f64,
}

/// A trained [`Svm`].
#[derive(Debug, Clone, PartialEq)]
pub struct SvmFit {
    /// One machine, or for a classifier one per pair of classes in the order of [`Voting::pairs`].
    pub machines: Machines,
    /// Each machine's dual objective, as minimised.
    pub objectives: Vec<f64>,
    /// The iterations of all machines.
    pub iterations: usize,
    /// How many coefficients are at their bound. If none is, a greater C changes nothing.
    pub bound: usize,
    /// Whether every machine met the tolerance.
    pub converged: bool,
}

impl<'a> Svm<'a> {
    /// Soft-margin classification, one class against one. An example's errors cost C × its weight.
    pub fn classifier(rows: impl Into<Rows<'a>>, examples: &[Example<usize>]) -> Result<Self> {
        let rows = rows.into();
        let mut examples = merged(examples, rows.diagonal().len())?;
        examples.sort_by_key(|example| example.target);
        let members: Vec<_> = examples.chunk_by(|a, b| a.target == b.target).collect();
        if members.len() < 2 {
            return Err(LearnError::OneClass);
        }
        let problem = |(low, high): (usize, usize)| {
            let above = members[low].iter().map(|it| Variable::new(it.item, 1.0, 0.0, it.weight));
            let below =
                members[high].iter().map(|it| Variable::new(it.item, -1.0, -it.weight, 0.0));
            Problem::new(above.chain(below).collect(), 0.0, rows)
        };
        let problems = Voting::new(members.len()).pairs().map(problem).collect();
        let classes = members.iter().map(|members| members[0].target).collect();
        Ok(Self { classes, ..Self::new(rows, problems, 1.0) })
    }

    /// Regression in which errors up to `epsilon` are free, and the excess costs C × weight.
    pub fn regressor(
        rows: impl Into<Rows<'a>>,
        examples: &[Example<f64>],
        epsilon: f64,
    ) -> Result<Self> {
        require(epsilon >= 0.0 && epsilon.is_finite(), "epsilon", "finite and 0 or more", epsilon)?;
        let rows = rows.into();
        let examples = merged_values(examples, rows.diagonal().len())?;
        let targets: Vec<_> = examples.iter().map(|example| example.target).collect();
        let variable = |it: &Example<f64>| Variable::new(it.item, it.target, -it.weight, it.weight);
        let problem = Problem::new(examples.iter().map(variable).collect(), epsilon, rows);
        Ok(Self::new(rows, vec![problem], crate::metrics::spread(&targets)))
    }

    /// A machine that scores above 0 where the examples lie, and leaves at most the share `nu` of
    /// their weight outside. Its usual C is 1; any other only scales the scores.
    pub fn one_class(
        rows: impl Into<Rows<'a>>,
        examples: &[Example],
        nu: f64,
        control: &Control,
    ) -> Result<Self> {
        require(nu > 0.0 && nu <= 1.0, "nu", "above 0 and at most 1", nu)?;
        let rows = rows.into();
        let examples = merged(examples, rows.diagonal().len())?;
        let variable = |it: &Example| Variable::new(it.item, 0.0, 0.0, it.weight);
        let mut problem = Problem::new(examples.iter().map(variable).collect(), 0.0, rows);
        problem.start_with(nu, rows, control)?;
        let largest = examples.iter().map(|it| rows.diagonal()[it.item]).fold(0.0, f64::max);
        Ok(Self::new(rows, vec![problem], largest))
    }

    fn new(rows: Rows<'a>, problems: Vec<Problem>, unit: f64) -> Self {
        let iterations = match rows {
            Rows::Kernel(rows) => (100 * rows.items()).max(10_000_000),
            Rows::Features(rows) => (1000 * rows.items()).max(10_000_000),
        };
        let limits = Limits { tolerance: 1e-3, iterations };
        Self { rows, problems, classes: Vec::new(), limits, unit }
    }

    /// Sets how far from optimal the scores may be; 0.001 by default. The unit is the margin, for
    /// regression the targets' standard deviation, and for one class the largest k(x, x). On features it
    /// is the duality gap instead, as a share of the objective.
    pub fn with_tolerance(mut self, tolerance: f64) -> Result<Self> {
        require((1e-13..=1.0).contains(&tolerance), "the tolerance", "from 1e-13 to 1", tolerance)?;
        self.limits.tolerance = tolerance;
        Ok(self)
    }

    /// Sets the iterations after which a machine gives up, with [`SvmFit::converged`] false. By
    /// default 100 per item (1,000 on features), and at least ten million.
    #[must_use]
    pub fn with_iteration_limit(mut self, iterations: usize) -> Self {
        self.limits.iterations = iterations;
        self
    }

    /// A classifier's classes that have examples, ascending. [`Voting`] numbers them by position.
    pub fn classes(&self) -> &[usize] {
        &self.classes
    }

    /// Trains with the cost `c`.
    pub fn fit(&mut self, c: f64, control: &Control) -> Result<SvmFit> {
        Ok(self.fit_each(&[c], control)?.remove(0))
    }

    /// Trains with each of `costs` in turn. Ascending order is fastest.
    pub fn fit_each(&mut self, costs: &[f64], control: &Control) -> Result<Vec<SvmFit>> {
        costs.iter().try_for_each(|&c| require_positive("C", c))?;
        let (rows, limits, unit) = (self.rows, self.limits, self.unit);
        let in_units = Limits { tolerance: limits.tolerance * unit, ..limits };
        let stage = control.stage("training", self.problems.len() * costs.len());
        let path = |(block, weights): &mut (Block, Vec<f64>), problem: &mut Problem| {
            block.clear();
            let solve = |&c: &f64| {
                problem.set_c(c);
                let solution = match rows {
                    Rows::Kernel(rows) => problem.solve(rows, block, in_units, control)?,
                    Rows::Features(rows) => {
                        problem.descend(rows, weights, (limits, unit), control)?
                    }
                };
                stage.advance(1)?;
                Ok(solution)
            };
            Ok(costs.iter().map(solve).collect::<Result<Vec<_>>>()?.into_iter())
        };
        let paths = self.problems.par_iter_mut().map_init(Default::default, path);
        let mut paths: Vec<_> = paths.collect::<Result<_>>()?;
        costs
            .iter()
            .map(|_| assemble(paths.iter_mut().flat_map(Iterator::next).collect()))
            .collect()
    }
}

fn assemble(solutions: Vec<Solution>) -> Result<SvmFit> {
    Ok(SvmFit {
        objectives: solutions.iter().map(|it| it.objective).collect(),
        iterations: solutions.iter().map(|it| it.iterations).sum(),
        bound: solutions.iter().map(|it| it.bound).sum(),
        converged: solutions.iter().all(|it| it.converged),
        machines: Machines::new(solutions.into_iter().map(|it| it.machine).collect())?,
    })
}
