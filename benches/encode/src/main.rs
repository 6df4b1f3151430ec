//! Times the encoding of a piano roll's training split against faer's matrix product.
//!
//! Usage: `encode-bench PIANO-ROLL P`

use std::time::Instant;

use anyhow::{Result, bail};
use xifold::prelude::*;
use xifold::svd::algebra::{multiply_into, threads_for};
use xifold::svd::faer::{Accum, Mat};

/// The allocator of the command line.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn median_seconds<T>(mut work: impl FnMut() -> Result<T>) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..7 {
        let start = Instant::now();
        let result = work()?;
        times.push(start.elapsed().as_secs_f64());
        drop(std::hint::black_box(result));
    }
    times.sort_by(f64::total_cmp);
    Ok(times[times.len() / 2])
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [path, dimension] = &arguments[..] else { bail!("usage: encode-bench PIANO-ROLL P") };
    let control = Control::default();
    let options = ReadOptions { split: Some("train".into()), ..ReadOptions::default() };
    let dataset = read(path, &options, &control)?.dataset;
    let data = &dataset.fields()[0].structures;
    let model = Settings::new(Dimension::Fixed(dimension.parse()?)).fit(data, &control)?;

    const SIDE: usize = 2000;
    let (square, mut product) = (Mat::<f64>::ones(SIDE, SIDE), Mat::zeros(SIDE, SIDE));
    let gemm = median_seconds(|| {
        let threads = threads_for(SIDE.pow(3));
        multiply_into(
            product.as_mut(),
            Accum::Replace,
            square.as_ref(),
            square.as_ref(),
            1.0,
            threads,
        );
        Ok(())
    })?;
    let peak = 2.0 * (SIDE as f64).powi(3) / gemm / 1e9;
    println!("matrix product  {peak:.0} GFLOP/s");

    let all = median_seconds(|| Ok(model.encode_nodes(data, &control)?))?;
    let rate = 2.0 * (data.labels().len() * model.dimension().pow(2)) as f64 / all / 1e9;
    println!("all steps       {all:.4} s, {rate:.0} GFLOP/s, {:.2} of that rate", rate / peak);
    for (name, pool) in [("last steps", Pool::Root), ("means", Pool::Mean)] {
        let seconds = median_seconds(|| Ok(model.encode(data, pool, &control)?))?;
        println!("{name:15} {seconds:.4} s, {:.3} of the time for all steps", seconds / all);
    }
    Ok(())
}
