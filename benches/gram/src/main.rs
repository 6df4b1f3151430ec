//! `gram-bench DATA KERNEL [RUNS]` prints the best time of a Gram matrix, from the loaded data to the
//! full matrix, and the sum of its values. The kernels `pairwise-sst` and `pairwise-ptk` are the
//! baselines for `sst(leaves=false)` and `ptk`. Of a `.tsv` file, the column `text` is read.

mod pairwise;

use std::time::Instant;

use anyhow::{Result, bail};
use xifold_core::Control;
use xifold_formats::{ReadAs, ReadOptions, read};
use xifold_kernels::Gram;
use xifold_pipeline::Expression;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [path, kernel, runs @ ..] = &arguments[..] else {
        bail!("usage: gram-bench DATA KERNEL [RUNS]")
    };
    let control = Control::default();
    let mut options = ReadOptions::default();
    if path.ends_with(".tsv") {
        options.item.column = Some("text".into());
        options.item.read_as = Some(ReadAs::Text);
    }
    let data = read(path, &options, &control)?.dataset;
    let (mut best, mut sum) = (f64::INFINITY, 0.0);
    for _ in 0..runs.first().map_or(Ok(1), |runs| runs.parse())? {
        let start = Instant::now();
        let mut finish = |values: &[f64]| {
            best = best.min(start.elapsed().as_secs_f64());
            sum = values.iter().sum();
        };
        match kernel.as_str() {
            "pairwise-sst" => finish(&pairwise::gram::<false>(&data)?),
            "pairwise-ptk" => finish(&pairwise::gram::<true>(&data)?),
            text => {
                let kernel = text.parse::<Expression>()?.fit(&data, &control)?;
                finish(Gram::new(&kernel, &data, &control)?.matrix(&control)?.values());
            }
        }
    }
    println!("{best:.4} {sum:e}");
    Ok(())
}
