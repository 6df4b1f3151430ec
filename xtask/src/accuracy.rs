//! Test scores on public benchmarks. Every choice is made on the training file alone.

use std::time::Instant;

use anyhow::{Result, ensure};
use xifold::pipeline::{Quality, pick_field};
use xifold::prelude::*;

use crate::data::Data;

pub(crate) struct Benchmark {
    pub(crate) name: &'static str,
    files: [&'static str; 2],
    field: Option<&'static str>,
    /// The least accuracy, or AUC if there are two classes.
    floor: f64,
}

const fn benchmark(name: &'static str, files: [&'static str; 2], floor: f64) -> Benchmark {
    Benchmark { name, files, field: None, floor }
}

#[rustfmt::skip]
pub(crate) const BENCHMARKS: [Benchmark; 6] = [
    benchmark("INEX 2005", ["inex2005/inex05.train.elastic.tree.gz", "inex2005/inex05.test.elastic.tree.gz"], 0.965),
    benchmark("INEX 2006", ["inex2006/inex06.train.elastic.tree.gz", "inex2006/inex06.test.elastic.tree.gz"], 0.448),
    benchmark("Japanese vowels", ["japanese-vowels/JapaneseVowels_TRAIN.ts.gz", "japanese-vowels/JapaneseVowels_TEST.ts.gz"], 0.96),
    benchmark("character trajectories", ["character-trajectories/CharacterTrajectories_TRAIN.ts.gz", "character-trajectories/CharacterTrajectories_TEST.ts.gz"], 0.985),
    benchmark("EP300", ["dna-ep300/EP300.train.fasta.gz", "dna-ep300/EP300.test.fasta.gz"], 0.985),
    Benchmark {
        field: Some("grct"),
        ..benchmark("questions", ["trec-questions-dependency/train_5500.coarse.klp.gz", "trec-questions-dependency/TREC_10.coarse.klp.gz"], 0.91)
    },
];

impl Benchmark {
    /// The training items and the test items.
    pub(crate) fn load(&self, data: &Data) -> Result<[Dataset; 2]> {
        let mut options = ReadOptions::default();
        options.item.class_from_header = Some(true);
        let load = |file| -> Result<Dataset> {
            let dataset = data.dataset(file, &options)?;
            let name = pick_field(&dataset, self.field)?.name.clone();
            Ok(dataset.retain_fields(|field| field.name == name)?)
        };
        Ok([load(self.files[0])?, load(self.files[1])?])
    }

    /// The test score, and a line about the model.
    fn run(&self, data: &Data, trainer: &Trainer) -> Result<(f64, String)> {
        let ([training, test], control, start) =
            (self.load(data)?, Control::default(), Instant::now());
        let predictor = trainer.train(&training, &control)?.predictor;
        let seconds = start.elapsed().as_secs_f64();
        ensure!(predictor.converged(), "the solver did not converge");
        let quality = Quality::of(&predictor.predict(&test, &control)?, &test)?;
        let (kernel, c) = (predictor.kernel().expression(), predictor.c());
        Ok((
            quality.auc().unwrap_or(quality.score()),
            format!("{kernel}, C = {c}, trained in {seconds:.2} s"),
        ))
    }

    /// Fails if the default settings score below the floor.
    pub(crate) fn check(&self, data: &Data) -> Result<String> {
        let (score, model) = self.run(data, &Trainer::default())?;
        ensure!(score >= self.floor, "{score:.4} is below {} with {model}", self.floor);
        Ok(format!("{score:.4}, floor {}, with {model}", self.floor))
    }
}

/// The published percentages are those of the lecture "Kernels for Structured Data".
pub(crate) fn tree_kernels(data: &Data) -> Result<()> {
    let decays = "lambda=[0.1,0.2,0.4,0.7,1]";
    let kernels = [
        ("ST", format!("normalize(st({decays}))"), [88.73, 32.02]),
        ("SST", format!("normalize(sst({decays}))"), [88.79, 40.41]),
        ("Poly-SST", format!("poly(normalize(sst({decays})), degree=[2,3])"), [88.33, 40.12]),
    ];
    println!(
        "{:10} {:9} {:>9} {:>7}  chosen by 3-fold cross-validation",
        "data", "kernel", "published", "xifold"
    );
    for (at, benchmark) in BENCHMARKS[..2].iter().enumerate() {
        for (name, kernel, published) in &kernels {
            let trainer =
                Trainer { kernels: vec![kernel.parse()?], folds: 3, ..Trainer::default() };
            let (score, model) = benchmark.run(data, &trainer)?;
            println!(
                "{:10} {name:9} {:9.2} {:7.2}  {model}",
                benchmark.name,
                published[at],
                100.0 * score
            );
        }
    }
    Ok(())
}
