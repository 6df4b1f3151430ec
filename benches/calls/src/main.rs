//! Times the Rust calls that the Python package wraps, for `benches/python.py`.
//!
//! `calls-bench JOB ARGUMENT DATA SPLIT READER_OPTIONS_AS_JSON`. For each line on standard input it
//! makes the call once and prints its seconds, so that both languages can take turns.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use xifold::generative::{self, Em, Kind};
use xifold::pipeline::{FeatureMatrix, neighbors, pick_field};
use xifold::prelude::*;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let (arguments, control) = (Vec::from_iter(std::env::args().skip(1)), &Control::default());
    let [job, argument, path, split, reader] = &arguments[..] else {
        return Err("usage: calls-bench JOB ARGUMENT DATA SPLIT READER_OPTIONS_AS_JSON".into());
    };
    let split = Some(split.clone()).filter(|it| !it.is_empty());
    let options = ReadOptions { item: serde_json::from_str(reader)?, split, ..Default::default() };
    let data = &read(path, &options, control)?.dataset;
    let items = || pick_field(data, None).map(|field| &field.structures);
    let kernel = || -> Result<_> { Ok(argument.parse::<Expression>()?.fit(data, control)?) };
    let fit = || -> Result<_> {
        Ok(Settings::new(Dimension::Fixed(argument.parse()?)).fit(items()?, control)?)
    };
    let kernels = Vec::from_iter(argument.parse().ok());
    let train = || Trainer { kernels: kernels.clone(), ..Trainer::default() }.train(data, control);
    match job.as_str() {
        "gram" => time(|| Ok(Gram::new(&kernel()?, data, control)?.matrix(control)?)),
        "features" => time(|| Ok(FeatureMatrix::new(&kernel()?, data, None, control)?)),
        "neighbors" => time(|| Ok(neighbors(data, None, Some(&argument.parse()?), 5, control)?)),
        "fit" => time(fit),
        "transform" => {
            let model = fit()?;
            time(|| Ok(model.encode(items()?, Pool::Root, control)?))
        }
        "train" => time(|| Ok(train()?)),
        "predict" => {
            let model = train()?.predictor;
            time(|| Ok(model.predict(data, control)?))
        }
        "hmm" => {
            let em = Em { iterations: 50, tolerance: 0.0, ..Em::default() };
            let settings = generative::Settings {
                em,
                ..generative::Settings::new(Kind::Chain, argument.parse()?)
            };
            time(|| Ok(settings.fit(items()?, control)?))
        }
        _ => Err("there is no such job".into()),
    }
}

fn time<T>(call: impl Fn() -> Result<T>) -> Result<()> {
    for _ in std::io::stdin().lines() {
        let start = Instant::now();
        let _result = black_box(call()?);
        println!("{}", start.elapsed().as_secs_f64());
    }
    Ok(())
}
