//! Chores that need the public datasets and reference values.

mod accuracy;
mod data;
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
        Task::Verify { filter } => verify::run(&data, filter.unwrap_or_default()),
    }
}
