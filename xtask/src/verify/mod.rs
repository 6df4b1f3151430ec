//! Checks against the public data and reference values.

mod autoencoder;
mod graphs;
mod hmm;
mod kernels;
mod learning;
mod reduction;

use std::time::Instant;

use anyhow::{Result, ensure};

use crate::data::Data;

/// Runs checks and keeps the score.
struct Checks {
    filter: String,
    passed: usize,
    failed: usize,
}

impl Checks {
    /// Runs one check, which returns what it measured.
    fn run(&mut self, name: &str, check: impl FnOnce() -> Result<String>) {
        if !name.contains(&self.filter) {
            return;
        }
        let start = Instant::now();
        match check() {
            Ok(found) => {
                println!("ok      {name}: {found} ({:.1} s)", start.elapsed().as_secs_f64());
                self.passed += 1;
            }
            Err(error) => {
                println!("FAILED  {name}: {error:#}");
                self.failed += 1;
            }
        }
    }
}

pub(crate) fn run(data: &Data, filter: String) -> Result<()> {
    let mut checks = Checks { filter, passed: 0, failed: 0 };
    autoencoder::check(data, &mut checks);
    kernels::check(data, &mut checks);
    graphs::check(data, &mut checks);
    hmm::check(data, &mut checks);
    reduction::check(data, &mut checks);
    learning::check(data, &mut checks);
    println!("verify: {} passed, {} failed", checks.passed, checks.failed);
    ensure!(checks.failed == 0, "some checks failed");
    ensure!(checks.passed > 0, "no check has {:?} in its name", checks.filter);
    Ok(())
}
