//! The reader that `FUZZ_TARGET` names.

#![no_main]

use std::fs;
use std::sync::LazyLock;

use xifold_core::{Bytes, Control};
use xifold_formats::{
    Format, Loaded, Missing, ReadAs, ReadOptions, read, read_batches, read_bytes, read_matrix,
    write_dataset,
};

static TARGET: LazyLock<String> = LazyLock::new(|| std::env::var("FUZZ_TARGET").unwrap());
static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());

const TU_FILES: [&str; 7] = [
    "graph_indicator",
    "A",
    "graph_labels",
    "node_labels",
    "edge_labels",
    "node_attributes",
    "graph_attributes",
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&last, contents)) = input.split_last() else { return };
    // A seed that ends in a line end gets the default options.
    let (bits, control) = (last ^ b'\n', Control::default().with_memory(Bytes(200_000_000)));
    let (options, file) = (options(bits), FOLDER.path().join("input"));
    let loaded = match TARGET.as_str() {
        "matrix" => {
            fs::write(&file, contents).unwrap();
            return drop(read_matrix(&file, &control));
        }
        "tu" => {
            let mut parts = contents.split(|&byte| byte == 0x0c);
            for name in TU_FILES {
                let file = FOLDER.path().join(format!("a_{name}.txt"));
                let _ =
                    parts.next().map_or_else(|| fs::remove_file(&file), |it| fs::write(&file, it));
            }
            read(FOLDER.path(), &options, &control)
        }
        _ => read_bytes("input", contents, &options, &control),
    };
    if bits & 0xc0 == 0x40 && *TARGET != "tu" {
        fs::write(&file, contents).unwrap();
        let batches =
            read_batches(&file, &options, &control).with_size(9).collect::<Result<Vec<_>, _>>();
        match (&loaded, batches) {
            (Ok(whole), Ok(batches)) => assert!(ids(whole).eq(batches.iter().flat_map(ids))),
            // The first batch settles the layout of these two.
            (Ok(whole), Err(error)) => {
                assert!(matches!(whole.format, Format::Table | Format::SvmlightTk), "{error}")
            }
            _ => {}
        }
    }
    let Ok(Loaded { dataset, .. }) = loaded else { return };
    if bits & 0xc0 == 0x80 && dataset.len() < 10_000 {
        let mut copy = Vec::new();
        write_dataset(&mut copy, &dataset, Format::Jsonl).unwrap();
        let again = read_bytes("copy.jsonl", copy, &ReadOptions::default(), &Control::default());
        assert_eq!(again.unwrap().dataset, dataset);
    }
});

fn ids(loaded: &Loaded) -> impl Iterator<Item = String> {
    (0..loaded.dataset.len()).map(|item| loaded.dataset.id(item).into_owned())
}

fn options(bits: u8) -> ReadOptions {
    let set = |bit: u8| bits >> bit & 1 == 1;
    let mut options =
        ReadOptions { skip_bad: set(0), allow_unlabelled: set(1), ..ReadOptions::default() };
    // With both top bits, the format is left to be detected.
    options.format = TARGET.parse().ok().filter(|_| bits < 0xc0);
    let item = &mut options.item;
    (item.class_from_root, item.class_from_header) = (Some(set(0)), Some(set(0)));
    item.missing =
        [None, Some(Missing::Interpolate), Some(Missing::Zero), None][usize::from(bits & 3)];
    item.target = set(2).then(|| if set(1) { "1" } else { "y" }.into());
    item.id = (set(3) && set(0)).then(|| "id".into());
    if set(3) && !set(0) {
        item.column = Some("x".into());
    }
    item.read_as = [None, Some(ReadAs::Brackets), Some(ReadAs::Newick), Some(ReadAs::Smiles)]
        [usize::from(bits >> 4 & 3)];
    options
}
