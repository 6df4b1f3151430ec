//! Chores that need the public datasets and reference values.

mod accuracy;
mod bench;
mod data;
mod datasets;
mod generative;
mod verify;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::data::Data;

/// Chores that need the public data
#[derive(Parser)]
#[command(name = "cargo xtask")]
struct Arguments {
    /// The folder that holds datasets/ and reference/ [default: $XIFOLD_DATA, else target/data]
    #[arg(long, global = true, value_name = "FOLDER")]
    data: Option<PathBuf>,
    #[command(subcommand)]
    task: Task,
}

#[derive(Subcommand)]
enum Task {
    /// Verify the public datasets; if no folder is named, download those that are missing
    Datasets(datasets::Options),
    /// Time xifold beside its peers, and write docs/benchmarks.md
    Bench(bench::Options),
    /// Set the subtree, subset-tree and polynomial subset-tree kernels on INEX beside published figures
    TreeKernels,
    /// Set the Fisher and hidden-state kernels on INEX beside published figures
    GenerativeKernels(generative::Runs),
    /// Set topographic maps and activation masks on INEX 2005 beside published figures
    ActivationMasks(generative::Runs),
    /// Choose among kernels and their sums on the INEX training files, and test the choice
    BestKernel {
        /// Run only the data whose name contains this
        filter: Option<String>,
    },
    /// Check results on the public data against reference values
    Verify {
        /// Run only the checks whose name contains this
        filter: Option<String>,
    },
}

fn main() -> Result<()> {
    let Arguments { data, task } = Arguments::parse();
    let data = Data::find(data)?;
    match task {
        Task::Datasets(options) => datasets::run(&data, &options),
        Task::Bench(options) => bench::run(data, &options),
        Task::TreeKernels => accuracy::tree_kernels(&data.filled()?),
        Task::GenerativeKernels(runs) => generative::kernels(&data.filled()?, &runs),
        Task::ActivationMasks(runs) => generative::masks::table(&data.filled()?, &runs),
        Task::BestKernel { filter } => {
            generative::best(&data.filled()?, &filter.unwrap_or_default())
        }
        Task::Verify { filter } => verify::run(&data.filled()?, filter.unwrap_or_default()),
    }
}
