//! The learners against LIBSVM's and scikit-learn's values, the row cache, and the quick accuracy floors.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use xifold::core::{Bytes, KernelRows};
use xifold::learn::{Example, Machines, RowCache, Svm, SvmFit, Voting, principal_components};
use xifold::prelude::*;

use super::Checks;
use crate::accuracy::BENCHMARKS;
use crate::data::Data;

const TOLERANCE: f64 = 1e-6;
/// The reference's first items are for training.
const TRAINING: usize = 60;

pub(super) fn check(data: &Data, checks: &mut Checks) {
    checks.run("learning: SVMs against LIBSVM", || machines(&Reference::load(data)?));
    checks.run("learning: kernel PCA against scikit-learn", || components(&Reference::load(data)?));
    checks.run("learning: a cache of a tenth of the matrix", || small_cache(data));
    for benchmark in &BENCHMARKS {
        checks.run(&format!("learning: default score on {}", benchmark.name), || {
            benchmark.check(data)
        });
    }
}

struct Reference {
    gram: Vec<Vec<f64>>,
    /// The cells of each table's columns, as `table/column`.
    columns: HashMap<String, Vec<String>>,
}

impl Reference {
    fn load(data: &Data) -> Result<Self> {
        let read = |name| std::fs::read_to_string(data.path(&format!("reference/svm/{name}.tsv")));
        let gram = read("gram")?
            .lines()
            .map(|line| line.split('\t').map(str::parse).collect())
            .collect::<Result<_, _>>()?;
        let mut columns = HashMap::<_, Vec<_>>::new();
        for table in [
            "labels",
            "solutions",
            "coefficients",
            "decision_values",
            "kpca_eigenvalues",
            "kpca_projections",
        ] {
            let text = read(table)?;
            let (header, rows) = text.split_once('\n').context("a table without rows")?;
            for (name, cell) in rows.lines().flat_map(|row| header.split('\t').zip(row.split('\t')))
            {
                columns.entry(format!("{table}/{name}")).or_default().push(cell.to_owned());
            }
        }
        Ok(Self { gram, columns })
    }

    fn numbers(&self, column: &str) -> Result<Vec<f64>> {
        let cells = self.columns.get(column).with_context(|| format!("no column {column}"))?;
        cells.iter().map(|cell| Ok(cell.parse()?)).collect()
    }

    fn examples<T>(&self, column: &str, target: impl Fn(f64) -> T) -> Result<Vec<Example<T>>> {
        Ok(Example::each(self.numbers(column)?.into_iter().take(TRAINING).map(target)))
    }

    fn scores(&self, machines: &Machines) -> Result<Vec<f64>> {
        let (rows, all) = (RowCache::new(self, Bytes(0)), Vec::from_iter(0..self.items()));
        Ok(machines.score_items(&rows, &all, &Control::default())?)
    }

    /// The greatest differences in the objective, the bias and the scores; and in the coefficients.
    fn gaps(&self, fit: &SvmFit, machine: usize, problem: &str) -> Result<[f64; 2]> {
        ensure!(fit.converged, "{problem} did not converge");
        let row = self.columns["solutions/problem"]
            .iter()
            .position(|name| name == problem)
            .context("no such problem")?;
        let (own, count) = (&fit.machines.machines()[machine], fit.objectives.len());
        let mut found = vec![fit.objectives[machine], own.bias];
        found.extend(self.scores(&fit.machines)?.iter().skip(machine).step_by(count));
        let mut expected =
            vec![self.numbers("solutions/objective")?[row], self.numbers("solutions/bias")?[row]];
        expected.extend(self.numbers(&format!("decision_values/{problem}"))?);
        let mut differences = self.numbers(&format!("coefficients/{problem}"))?;
        own.terms
            .iter()
            .for_each(|&(at, by)| differences[fit.machines.support()[at as usize]] -= by);
        // The first two items are equal, so only their sum is determined.
        differences[1] += differences[0];
        Ok([gap(&found, &expected)?, gap(&differences[1..], &[0.0; TRAINING - 1])?])
    }
}

impl KernelRows for Reference {
    fn items(&self) -> usize {
        self.gram.len()
    }

    fn diagonal(&self) -> Vec<f64> {
        (0..self.items()).map(|item| self.gram[item][item]).collect()
    }

    fn fill_row(&self, item: usize, row: &mut [f64]) {
        row.copy_from_slice(&self.gram[item]);
    }
}

fn gap(found: &[f64], expected: &[f64]) -> Result<f64> {
    ensure!(found.len() == expected.len(), "{} values in place of {}", found.len(), expected.len());
    let gaps = found.iter().zip(expected).map(|(a, b)| (a - b).abs());
    let gap = gaps.max_by(f64::total_cmp).context("no values")?;
    ensure!(gap <= TOLERANCE, "a difference of {gap:.1e}");
    Ok(gap)
}

fn machines(reference: &Reference) -> Result<String> {
    let (rows, control) = (RowCache::new(reference, Bytes(1 << 20)), Control::default());
    let fit = |svm: Svm<'_>, c| svm.with_tolerance(1e-10)?.fit(c, &control);
    let binary = reference.examples("labels/binary", |sign| usize::from(sign < 0.0))?;
    let three = fit(
        Svm::classifier(&rows, &reference.examples("labels/class3", |it| it as usize)?)?,
        10.0,
    )?;
    let values = Svm::regressor(&rows, &reference.examples("labels/target", |it| it)?, 0.1)?;
    let novelty = Svm::one_class(&rows, &Example::each([(); TRAINING]), 0.2, &control)?;
    let gaps = [
        reference.gaps(&fit(Svm::classifier(&rows, &binary)?, 1.0)?, 0, "svc_C1")?,
        reference.gaps(&fit(Svm::classifier(&rows, &binary)?, 10.0)?, 0, "svc_C10")?,
        reference.gaps(&three, 0, "ovo_0v1")?,
        reference.gaps(&three, 1, "ovo_0v2")?,
        reference.gaps(&three, 2, "ovo_1v2")?,
        reference.gaps(&fit(values, 10.0)?, 0, "svr")?,
        reference.gaps(&fit(novelty, 1.0)?, 0, "one_class")?,
    ];
    let scores = reference.scores(&three.machines)?;
    let votes: Vec<_> =
        scores.chunks(3).map(|scores| Voting::new(3).decide(scores).0 as f64).collect();
    gap(&votes, &reference.numbers("decision_values/class3_predicted")?)?;
    let [scores, coefficients] =
        [0, 1].map(|kind| gaps.iter().map(|it| it[kind]).fold(0.0, f64::max));
    Ok(format!(
        "7 problems; objectives, biases and scores within {scores:.1e}, coefficients {coefficients:.1e}"
    ))
}

fn components(reference: &Reference) -> Result<String> {
    let rows = RowCache::new(reference, Bytes(1 << 20));
    let found =
        principal_components(&rows, &Example::each([(); TRAINING]), 10, 0, &Control::default())?;
    let mut worst = gap(&found.eigenvalues, &reference.numbers("kpca_eigenvalues/eigenvalue")?)?;
    let scores = reference.scores(&found.machines)?;
    for component in 0..3 {
        let expected = reference.numbers(&format!("kpca_projections/pc{}", component + 1))?;
        let sign = (scores[component] * expected[0]).signum();
        let own: Vec<_> = scores.chunks(10).map(|row| sign * row[component]).collect();
        worst = worst.max(gap(&own, &expected)?);
    }
    Ok(format!("within {worst:.1e}"))
}

/// Six classes of 5,452 questions, from the whole matrix and from a budget of a tenth of it.
fn small_cache(data: &Data) -> Result<String> {
    let [training, test] = BENCHMARKS[5].load(data)?;
    let trainer = Trainer {
        kernels: vec!["normalize(sst)".parse()?],
        costs: vec![10.0],
        tolerance: 1e-8,
        ..Trainer::default()
    };
    let (roomy, tenth) =
        (Control::default(), Bytes::of::<f64>((training.len() as f64).powi(2) / 10.0));
    let scores = |control: &Control| -> Result<_> {
        Ok(trainer.train(&training, control)?.predictor.scores(&test, &roomy)?)
    };
    let gap = gap(&scores(&roomy.clone().with_memory(tenth))?, &scores(&roomy)?)?;
    Ok(format!("with {tenth}, test scores within {gap:.1e}"))
}
