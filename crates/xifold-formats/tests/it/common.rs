use xifold_core::Control;
use xifold_formats::{Format, ItemOptions, ReadOptions, read_bytes, to_brackets, write_dataset};
use xifold_structures::{Dataset, Structures};

pub(crate) fn options(set: impl FnOnce(&mut ItemOptions)) -> ReadOptions {
    let mut options = ReadOptions::default();
    set(&mut options.item);
    options
}

/// The dataset, or the message.
pub(crate) fn load_with(
    name: &str,
    contents: impl AsRef<[u8]>,
    options: &ReadOptions,
) -> Result<Dataset, String> {
    let loaded = read_bytes(name, contents, options, &Control::default());
    loaded.map(|it| it.dataset).map_err(|error| error.to_string())
}

pub(crate) fn load(name: &str, contents: impl AsRef<[u8]>) -> Dataset {
    load_with(name, contents, &ReadOptions::default()).unwrap()
}

/// Checks that each file is refused with a message that holds the text beside it.
#[track_caller]
pub(crate) fn refuses(name: &str, options: &ReadOptions, cases: &[(impl AsRef<[u8]>, &str)]) {
    for (contents, expected) in cases {
        let message = load_with(name, contents, options).expect_err(expected);
        assert!(message.contains(name) && message.contains(expected), "{message} lacks {expected}");
    }
}

pub(crate) fn written(dataset: &Dataset, format: Format) -> Vec<u8> {
    let mut bytes = Vec::new();
    write_dataset(&mut bytes, dataset, format).unwrap();
    bytes
}

/// The dataset as jsonl, with `'` for `"` and a space between items.
pub(crate) fn show(dataset: &Dataset) -> String {
    let text = String::from_utf8(written(dataset, Format::Jsonl)).unwrap();
    text.trim_end().replace('"', "'").replace('\n', " ")
}

pub(crate) fn brackets(dataset: &Dataset, field: &str) -> Vec<String> {
    let Some(Structures::Trees(forest)) = dataset.field(field) else { panic!("no trees") };
    to_brackets(forest).unwrap()
}

pub(crate) fn targets(dataset: &Dataset) -> Vec<&str> {
    dataset.targets().unwrap().iter().map(|target| target.as_deref().unwrap_or("-")).collect()
}

pub(crate) fn npy(kind: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{kind}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data]
        .concat()
}

pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, bytes).unwrap();
    encoder.finish().unwrap()
}

pub(crate) fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
