//! Times a cross-validated search over C on a stored Gram matrix, for `benches/peers/svm.py`.
//!
//! `svm-bench GRAM ITEMS C...`, where ITEMS has each item's class and fold. Prints the seconds, and
//! then the accuracy at each C.

use std::time::Instant;

use anyhow::{Result, bail, ensure};
use rayon::prelude::*;
use xifold::core::{Control, KernelRows};
use xifold::formats::{Matrix, read_matrix};
use xifold::learn::{Example, Machines, RowCache, Svm, Voting};

// The same allocator as the command line's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

struct Stored(Matrix);

impl KernelRows for Stored {
    fn items(&self) -> usize {
        self.0.columns
    }

    fn diagonal(&self) -> Vec<f64> {
        self.0.values.iter().copied().step_by(self.items() + 1).collect()
    }

    fn fill_row(&self, item: usize, row: &mut [f64]) {
        row.copy_from_slice(self.stored_row(item).expect("every row is stored"));
    }

    fn stored_row(&self, item: usize) -> Option<&[f64]> {
        self.0.values.chunks(self.items()).nth(item)
    }
}

fn main() -> Result<()> {
    let (arguments, control) = (Vec::from_iter(std::env::args().skip(1)), Control::default());
    let [gram, items, costs @ ..] = &arguments[..] else {
        bail!("usage: svm-bench GRAM ITEMS C...")
    };
    let costs: Vec<f64> = costs.iter().map(|c| c.parse()).collect::<Result<_, _>>()?;
    let gram = Stored(read_matrix(gram, &control)?);
    let items = read_matrix(items, &control)?.values;
    let (classes, folds): (Vec<_>, Vec<_>) =
        items.chunks(2).map(|it| (it[0] as usize, it[1] as usize)).unzip();

    let start = Instant::now();
    let rows = RowCache::new(&gram, control.memory());
    let right_in = |fold: usize| -> Result<Vec<usize>> {
        let (held_out, training): (Vec<_>, Vec<_>) =
            (0..folds.len()).partition(|&item| folds[item] == fold);
        let examples: Vec<_> =
            training.iter().map(|&item| Example::new(item, classes[item])).collect();
        let mut svm = Svm::classifier(&rows, &examples)?;
        let fits = svm.fit_each(&costs, &control)?;
        ensure!(fits.iter().all(|fit| fit.converged), "a fit did not converge");
        let machines = Machines::joined(fits.iter().map(|fit| &fit.machines))?;
        let scores = machines.score_items(&rows, &held_out, &control)?;
        let (voting, mut right) = (Voting::new(svm.classes().len()), vec![0; costs.len()]);
        for (at, scores) in scores.chunks(voting.machines()).enumerate() {
            let predicted = svm.classes()[voting.decide(scores).0];
            right[at % costs.len()] +=
                usize::from(predicted == classes[held_out[at / costs.len()]]);
        }
        Ok(right)
    };
    let count = folds.iter().max().map_or(0, |last| last + 1);
    let right: Vec<_> =
        (0..count).into_par_iter().with_max_len(1).map(right_in).collect::<Result<_>>()?;
    println!("{}", start.elapsed().as_secs_f64());
    for c in 0..costs.len() {
        println!("{}", right.iter().map(|fold| fold[c]).sum::<usize>() as f64 / folds.len() as f64);
    }
    Ok(())
}
