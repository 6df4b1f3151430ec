//! The loops that the time goes to, on seeded random data.
//!
//! `cargo bench -p benches --features criterion -- [FILTER]`

use criterion::{Criterion, Throughput};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use xifold::core::KernelRows;
use xifold::formats::read_bytes;
use xifold::generative::{self, Em, Kind};
use xifold::learn::{Example, FeatureRows, RowCache, Svm};
use xifold::prelude::*;
use xifold::svd::Operator;
use xifold::svd::faer::Mat;
use xifold::xi::Xi;

const ITEMS: usize = 1000;

/// A file's name, which tells its format, and a way to make one of its records.
#[derive(Clone, Copy)]
struct Sample(&'static str, fn(&mut ChaCha8Rng) -> String);

const DNA: Sample = Sample("dna.fa", |random| {
    let bases = (0..100).map(|_| ['A', 'C', 'G', 'T'][random.random_range(0..4)]);
    format!(">read\n{}\n", String::from_iter(bases))
});

const TREES: Sample = Sample("parses.trees", |random| {
    let mut phrases =
        Vec::from_iter((0..12).map(|_| {
            format!("(T{} w{})", random.random_range(0..10), random.random_range(0..300))
        }));
    while phrases.len() > 1 {
        let at = random.random_range(1..phrases.len());
        let right = phrases.remove(at);
        phrases[at - 1] = format!("(P{} {} {right})", random.random_range(0..5), phrases[at - 1]);
    }
    phrases.remove(0) + "\n"
});

const MOLECULES: Sample = Sample("molecules.smi", |random| {
    let parts = ["C", "N", "O", "C(=O)", "C(C)", "C(Cl)", "c1ccc(cc1)", "C1CCN(CC1)"];
    String::from_iter((0..10).map(|_| parts[random.random_range(0..parts.len())])) + "\n"
});

const SERIES: Sample = Sample("series.jsonl", |random| {
    let steps = (0..100).map(|_| [(); 4].map(|()| random.random_range(-1.0..1.0)));
    format!("{{\"sequence\": {:?}}}\n", Vec::<[f64; 4]>::from_iter(steps))
});

impl Sample {
    fn text(self) -> String {
        let mut random = ChaCha8Rng::seed_from_u64(0);
        (0..ITEMS).map(|_| self.1(&mut random)).collect()
    }

    fn parse(self, text: &str) -> Dataset {
        read_bytes(self.0, text, &ReadOptions::default(), &Control::default()).unwrap().dataset
    }

    fn items(self) -> Structures {
        self.parse(&self.text()).fields()[0].structures.clone()
    }

    fn gram(self, kernel: &str) -> Gram {
        let (data, control) = (self.parse(&self.text()), Control::default());
        let kernel = kernel.parse::<Expression>().unwrap().fit(&data, &control).unwrap();
        Gram::new(&kernel, &data, &control).unwrap()
    }
}

fn gram_rows(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("gram row");
    group.throughput(Throughput::Elements(ITEMS as u64));
    for (sample, kernels) in [
        (DNA, &["spectrum(k=5)", "mismatch", "gapped", "subsequence", "weighted_degree"][..]),
        (TREES, &["st", "sst", "ptk"]),
        (MOLECULES, &["wl", "wl_oa", "shortest_path", "marginalized", "tree_pattern"]),
    ] {
        for kernel in kernels {
            let rows = sample.gram(kernel).rows().unwrap();
            let (mut row, mut items) = (vec![0.0; ITEMS], (0..ITEMS).cycle());
            group.bench_function(*kernel, |bencher| {
                bencher.iter(|| rows.fill_row(items.next().unwrap(), &mut row));
            });
        }
    }
}

fn solvers(criterion: &mut Criterion) {
    let (control, mut random) = (Control::default(), ChaCha8Rng::seed_from_u64(0));
    let matrix = DNA.gram("normalize(spectrum(k=4))").matrix(&control).unwrap();
    let rows = RowCache::new(&matrix, control.memory());
    let examples = Example::each((0..ITEMS).map(|item| item % 2));
    criterion.bench_function("smo", |bencher| {
        bencher.iter(|| Svm::classifier(&rows, &examples).unwrap().fit(10.0, &control).unwrap());
    });

    let (mut features, mut classes) = (FeatureRows::default(), Vec::new());
    for _ in 0..20 * ITEMS {
        let columns = (0..50).map(|block| 80 * block + random.random_range(0..80_u32));
        let row = Vec::from_iter(columns.map(|column| (column, 0.125)));
        let even = row.iter().filter(|it| it.0 % 2 == 0).count();
        classes.push(usize::from(even + random.random_range(0..5) > 27));
        features.push(&row);
    }
    let examples = Example::each(classes);
    criterion.bench_function("linear descent", |bencher| {
        bencher.iter(|| Svm::classifier(&features, &examples).unwrap().fit(1.0, &control).unwrap());
    });
}

fn autoencoder(criterion: &mut Criterion) {
    const BLOCK: usize = 16;
    let control = Control::default();
    for sample in [DNA, SERIES, TREES] {
        let items = sample.items();
        let xi = Xi::new(&items, None, &control).unwrap();
        let (rows, columns) = xi.shape();
        let (wide, mut tall) = (Mat::ones(columns, BLOCK), Mat::zeros(rows, BLOCK));
        criterion.bench_function(&format!("xi/apply/{}", sample.0), |bencher| {
            bencher.iter(|| xi.apply(wide.as_ref(), tall.as_mut()));
        });
        let (tall, mut wide) = (Mat::ones(rows, BLOCK), Mat::zeros(columns, BLOCK));
        criterion.bench_function(&format!("xi/transpose/{}", sample.0), |bencher| {
            bencher.iter(|| xi.apply_transpose(tall.as_ref(), wide.as_mut()));
        });
        let model = Settings::new(Dimension::Fixed(64)).fit(&items, &control).unwrap();
        criterion.bench_function(&format!("encode/{}", sample.0), |bencher| {
            bencher.iter(|| model.encode_nodes(&items, &control).unwrap());
        });
    }
}

/// One step, with the random start and the last likelihood that a fit has.
fn em_step(criterion: &mut Criterion) {
    let (control, em) = (Control::default(), Em { iterations: 1, tolerance: 0.0, ..Em::default() });
    for (sample, kind) in
        [(DNA, Kind::Chain), (SERIES, Kind::Chain), (TREES, Kind::TopDown), (TREES, Kind::BottomUp)]
    {
        let items = sample.items();
        let settings = generative::Settings { em, ..generative::Settings::new(kind, 8) };
        criterion.bench_function(&format!("em/{}/{}", kind.name(), sample.0), |bencher| {
            bencher.iter(|| settings.fit(&items, &control).unwrap());
        });
    }
}

fn readers(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("read");
    for sample in [DNA, TREES, MOLECULES, SERIES] {
        let text = sample.text();
        group.throughput(Throughput::Bytes(text.len() as u64));
        group.bench_function(sample.0, |bencher| bencher.iter(|| sample.parse(&text)));
    }
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    for benches in [gram_rows, solvers, autoencoder, em_step, readers] {
        benches(&mut criterion);
    }
    criterion.final_summary();
}
