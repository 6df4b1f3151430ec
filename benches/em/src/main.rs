//! Times steps of expectation-maximisation, for `benches/peers/hmm.py`.
//!
//! `em-bench DATA hmm|top_down|bottom_up STATES diag|full STEPS`. Prints the seconds a step, as the
//! best of three whole fits, each with its set-up and its last likelihood, divided by STEPS.

use std::time::Instant;

use anyhow::{Context, Result, bail};
use xifold::generative::{Covariance, Em, Kind, Settings};
use xifold::prelude::{Control, ReadOptions, read};

// The same allocator as the command line's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<()> {
    let (arguments, control) = (Vec::from_iter(std::env::args().skip(1)), Control::default());
    let [path, kind, states, covariance, steps] = &arguments[..] else {
        bail!("usage: em-bench DATA hmm|top_down|bottom_up STATES diag|full STEPS")
    };
    let kinds = [Kind::Chain, Kind::TopDown, Kind::BottomUp];
    let settings = Settings {
        kind: kinds.into_iter().find(|it| it.name() == kind).context("no such model")?,
        states: states.parse()?,
        covariance: if covariance == "full" { Covariance::Full } else { Covariance::Diagonal },
        em: Em { iterations: steps.parse()?, tolerance: 0.0, ..Em::default() },
    };
    let data = read(path, &ReadOptions::default(), &control)?.dataset;
    let mut best = f64::INFINITY;
    for _ in 0..3 {
        let start = Instant::now();
        settings.fit(&data.fields()[0].structures, &control)?;
        best = best.min(start.elapsed().as_secs_f64());
    }
    println!("{}", best / settings.em.iterations as f64);
    Ok(())
}
