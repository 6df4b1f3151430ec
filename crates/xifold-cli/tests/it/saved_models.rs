//! Model files that an earlier build wrote. They must open and give the same numbers, so when this
//! fails, migrate the format; never write the files or the snapshot anew.

use std::fs;
use std::path::Path;

use crate::run::Folder;

/// The command, the model and its data.
const MODELS: &[(&str, &str, &str)] = &[
    ("encode", "exact-trees", "a.trees"),
    ("encode", "trees", "a.trees"),
    ("encode", "series", "a.ts"),
    ("encode", "label-kernel", "a.ts"),
    ("encode", "graphs", "a.csv"),
    ("predict", "classifier", "a.trees"),
    ("predict", "minimal", "a.trees"),
    ("predict", "reduced", "a.trees"),
    ("predict", "learned-kernel", "a.ts"),
    ("predict", "regressor", "a.csv"),
    ("predict", "hidden-trees", "a.trees"),
    ("predict", "hidden-series", "a.ts"),
    ("predict", "weights-trees", "a.trees"),
    ("predict", "weights-dna", "a.fasta"),
    ("predict", "weights-graphs", "a.csv"),
    ("predict", "landmarks", "a.trees"),
];

#[test]
fn format_1_gives_the_same_numbers() {
    let folder = Folder::with(&[]);
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/models")).unwrap() {
        let entry = entry.unwrap();
        fs::copy(entry.path(), folder.path(&entry.file_name().to_string_lossy())).unwrap();
    }
    let rounded = |cell: &str| match cell.parse::<f64>() {
        // Adding zero turns −0 into 0.
        Ok(value) => ((value * 1e6).round() / 1e6 + 0.0).to_string(),
        Err(_) => cell.to_owned(),
    };
    let last_row = |&(command, model, data): &(&str, &str, &str)| {
        let output = folder.output(&format!("{command} {model}.model {data}"));
        let cells = output.lines().last().unwrap().split('\t').take(4).map(rounded);
        format!("{model}: {}", cells.collect::<Vec<_>>().join(" "))
    };
    insta::assert_snapshot!(MODELS.iter().map(last_row).collect::<Vec<_>>().join("\n"));
}
