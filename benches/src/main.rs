//! The peer of the tree kernels in `cargo xtask bench`.
//!
//! `pairwise sst|ptk DATA` computes the Gram matrix of `sst(leaves=false)` or `ptk`. It prints the
//! seconds from the loaded trees to the whole matrix, and then the sum of each row.

mod pairwise;

use std::time::Instant;

use anyhow::{Result, bail};
use xifold::prelude::*;

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let (gram, path): (fn(&Dataset) -> _, _) = match &arguments[..] {
        [kernel, path] if kernel == "sst" => (pairwise::gram::<false>, path),
        [kernel, path] if kernel == "ptk" => (pairwise::gram::<true>, path),
        _ => bail!("usage: pairwise sst|ptk DATA"),
    };
    let data = read(path, &ReadOptions::default(), &Control::default())?.dataset;
    let start = Instant::now();
    let matrix = gram(&data)?;
    println!("{}", start.elapsed().as_secs_f64());
    for row in matrix.chunks(data.len()) {
        println!("{:e}", row.iter().sum::<f64>());
    }
    Ok(())
}
