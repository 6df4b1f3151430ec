//! Chores that need the public datasets and reference values.

mod accuracy;
mod data;
mod generative;
mod verify;

use anyhow::Result;
use clap::Parser;

use crate::data::Data;

/// Chores that need the public data. XIFOLD_DATA names the folder that holds datasets/ and reference/.
#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Task {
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
    let task = Task::parse();
    let data = Data::from_environment()?;
    match task {
        Task::TreeKernels => accuracy::tree_kernels(&data),
        Task::GenerativeKernels(runs) => generative::kernels(&data, &runs),
        Task::ActivationMasks(runs) => generative::masks::table(&data, &runs),
        Task::BestKernel { filter } => generative::best(&data, &filter.unwrap_or_default()),
        Task::Verify { filter } => verify::run(&data, filter.unwrap_or_default()),
    }
}
