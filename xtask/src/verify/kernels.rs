//! Tree and string kernels against matrices from other programs and from enumeration.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use xifold::formats::read_matrix;
use xifold::prelude::*;

use super::Checks;
use crate::data::Data;

const TOLERANCE: f64 = 1e-10;

/// The part of a file's name that says what it holds, and our kernel. SVM-light-TK's `ptk` stops at
/// five children, so it serves only for the questions, which have no more.
const TREE_MATRICES: [(&str, &str); 8] = [
    ("questions.st", "st(leaves=false,"),
    ("questions.sst", "sst(leaves=false,"),
    ("questions.ptk", "ptk(mu=0.4,"),
    ("inex.st-enumerated", "st(leaves=false,"),
    ("inex.sst", "sst(leaves=false,"),
    ("inex.ptk-uncapped-enumerated", "ptk(mu=0.4,"),
    ("inex-dollar.st", "st(leaves=false,"),
    ("inex-dollar.sst", "sst(leaves=false,"),
];

pub(super) fn check(data: &Data, checks: &mut Checks) {
    for (name, start) in TREE_MATRICES {
        checks.run(&format!("kernels {name}"), || {
            trees(&data.path("reference/tree-kernels"), name, start)
        });
    }
    for name in ["dna", "protein", "text"] {
        let path = data.path(&format!("reference/string-kernels/{name}.json"));
        checks.run(&format!("kernels {name}"), || strings(&path));
    }
}

fn trees(folder: &Path, name: &str, start: &str) -> Result<String> {
    let set = name.split('.').next().unwrap_or(name);
    let items = Dataset::single(parse_brackets(
        fs::read_to_string(folder.join(format!("{set}.trees")))?.lines(),
    )?);
    let error = |lambda| {
        let expected =
            read_matrix(folder.join(format!("{name}.lambda{lambda}.tsv")), &Control::default())?;
        relative_error(&format!("{start}lambda={lambda})"), &items, &expected.values)
    };
    Ok(format!("2 matrices within {:.0e}", error("0.4")?.max(error("1")?)))
}

fn strings(path: &Path) -> Result<String> {
    let file: Value = serde_json::from_slice(&fs::read(path)?)?;
    let strings: Vec<String> = serde_json::from_value(file["strings"].clone())?;
    let items = Dataset::single(Sequences::from_strings(strings)?);
    let (entries, mut worst) = (file["kernels"].as_array().context("no kernels")?, 0.0f64);
    for entry in entries {
        let raw = expression(entry, &file["alphabet"])?;
        let text = if entry["normalized"] == true { format!("normalize({raw})") } else { raw };
        let expected: Vec<Vec<f64>> = serde_json::from_value(entry["gram"].clone())?;
        worst = worst.max(relative_error(&text, &items, &expected.concat())?);
    }
    Ok(format!("{} matrices within {worst:.0e}", entries.len()))
}

fn expression(entry: &Value, alphabet: &Value) -> Result<String> {
    Ok(match entry["kernel"].as_str() {
        Some("spectrum") => format!("spectrum({})", entry["k"]),
        Some("blended_spectrum") => format!("substrings({})", entry["max_k"]),
        Some("all_substrings") => "substrings".to_owned(),
        Some("subsequence") => format!("subsequence({},{})", entry["n"], entry["decay"]),
        Some("subsequence_up_to") => {
            let lengths = 1..=entry["max_n"].as_u64().context("no max_n")?;
            let parts: Vec<_> =
                lengths.map(|n| format!("subsequence({n},{})", entry["decay"])).collect();
            format!("sum({})", parts.join(","))
        }
        Some("weighted_degree") => format!("weighted_degree({})", entry["degree"]),
        Some("gapped_kmer") => format!("gapped({},{})", entry["g"], entry["m"]),
        Some("mismatch") => format!("mismatch({},{},{alphabet})", entry["k"], entry["m"]),
        other => bail!("unknown kernel {other:?}"),
    })
}

pub(super) fn matrix(text: &str, items: &Dataset) -> Result<xifold::kernels::Matrix> {
    let control = Control::default();
    let kernel = text.parse::<Expression>()?.fit(items, &control)?;
    Ok(Gram::new(&kernel, items, &control)?.matrix(&control)?)
}

/// The largest relative error of any value.
pub(super) fn relative_error(text: &str, items: &Dataset, expected: &[f64]) -> Result<f64> {
    let matrix = matrix(text, items)?;
    ensure!(matrix.values().len() == expected.len(), "{text}: the shapes differ");
    let error = |(found, expected): (&f64, &f64)| {
        (found - expected).abs() / expected.abs().max(f64::MIN_POSITIVE)
    };
    let worst = matrix.values().iter().zip(expected).map(error).fold(0.0, f64::max);
    ensure!(worst <= TOLERANCE, "{text} is off by {worst:e}");
    Ok(worst)
}
