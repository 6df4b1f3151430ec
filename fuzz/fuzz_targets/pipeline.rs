//! The parser of kernel expressions or the loader of models, as `FUZZ_TARGET` says.

#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use xifold_autoencoder::Pool;
use xifold_core::{Bytes, Control};
use xifold_formats::{Loaded, ReadOptions, read};
use xifold_pipeline::{Expression, Fitted, Model};

static TARGET: LazyLock<String> = LazyLock::new(|| std::env::var("FUZZ_TARGET").unwrap());
/// The data that the committed models go with.
static DATA: LazyLock<Vec<Loaded>> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates/xifold-cli/tests/models");
    let files = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    files.filter_map(|path| read(path, &ReadOptions::default(), &Control::default()).ok()).collect()
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if *TARGET == "model" { model(input) } else { expression(input) }
});

fn expression(input: &[u8]) {
    let Ok(expression) = String::from_utf8_lossy(input).parse::<Expression>() else { return };
    assert_eq!(expression.to_string().parse::<Expression>().unwrap(), expression);
    if expression.count() <= 1000 {
        assert_eq!(expression.candidates().len(), expression.count());
    }
}

fn model(input: &[u8]) {
    let Some((header, body)) = input.split_at_checked(24) else { return };
    let (checksum, length) = (crc32fast::hash(body), body.len() as u64);
    let sealed = [&header[..12], &checksum.to_le_bytes(), &length.to_le_bytes(), body].concat();
    let Ok(model) = Model::from_bytes("input", &sealed) else { return };
    let control = Control::default().with_memory(Bytes(50_000_000));
    for Loaded { dataset, .. } in &*DATA {
        let predictions = match &model.fitted {
            Fitted::Predictor(predictor) => predictor.predict(dataset, &control).ok(),
            Fitted::Reduced(reduced) => reduced.predict(dataset, &control).ok(),
            _ => None,
        };
        predictions.inspect(|found| (0..dataset.len()).for_each(|item| _ = found.class(item)));
        let items = &dataset.fields()[0].structures;
        if let Some(codec) = model.fitted.codec()
            && let Ok(states) = codec.fold(items, Some(Pool::Root), &control)
        {
            let _ = codec.unfold(&states, None, &control);
            let _ = codec.unfold(&states, Some(items), &control);
        }
    }
}
