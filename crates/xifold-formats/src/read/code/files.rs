//! Which files of a project are its source code.

use std::collections::HashMap;
use std::path::Path;

use rayon::prelude::*;
use xifold_core::{Bytes, Control};

use super::{GROWTH, Items, note, parse};
use crate::format::extension;
use crate::read::fault::{Fault, Parsed};
use crate::read::text::{Input, leniently};
use crate::{Format, Language, Loaded, ReadError, ReadOptions};

/// The source that is parsed in parallel before it joins the collection.
const WAVE_BYTES: usize = 16 << 20;

/// Folders of other people's code, and of generated code.
const VENDORED: [&str; 8] = [
    "node_modules",
    "bower_components",
    "site-packages",
    "dist-packages",
    "vendor",
    "_vendor",
    "third_party",
    "__pycache__",
];
/// Files that mark their folder as a cache, such as Cargo's `target`, or as a Python environment.
const MARKS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

/// The enclosing folder that makes `path` no part of the project's own code, if there is one.
pub(in crate::read) fn is_vendored(path: &str) -> Option<&str> {
    let mut folders = path.match_indices('/').map(|(end, _)| &path[..=end]);
    folders.find(|it| it.rsplit('/').nth(1).is_some_and(|name| VENDORED.contains(&name)))
}

/// Whether source files outnumber the files of each kind of data.
pub(in crate::read) fn is_among(paths: &[String]) -> bool {
    let mut counts = HashMap::new();
    for path in paths
        .iter()
        .filter(|it| is_vendored(it).is_none() && !crate::read::folder::is_documentation(it))
    {
        let is_text =
            extension(Path::new(path)).is_none_or(|it| it == "txt" || it.parse::<u64>().is_ok());
        let is_manifest = path.ends_with("package.json")
            || path.ends_with("package-lock.json")
            || path.ends_with("requirements.txt")
            || path.ends_with("Makefile");
        if let Some(format) =
            Format::from_path(path).or(is_text.then_some(Format::Text)).filter(|_| !is_manifest)
        {
            *counts.entry(format).or_insert(0) += 1;
        }
    }
    counts.remove(&Format::Code).is_some_and(|code| counts.values().all(|&data| data < code))
}

/// Reads the source files among `paths`, which lie below `root`. `load` hands the file at a
/// position to a function that reads it. The paths of `unreadable` entries are reported.
pub(in crate::read) fn read_files(
    root: &str,
    paths: &[&str],
    mut load: impl FnMut(usize, &dyn Fn(Parsed<Input<'_>>) -> Parsed<Vec<u8>>) -> Parsed<Vec<u8>>,
    mut unreadable: Vec<String>,
    options: &ReadOptions,
    control: &Control,
) -> Result<Loaded, ReadError> {
    let (files, mut notes) = select(paths, options.language);
    let name_of = |path| format!("{}/{path}", root.trim_end_matches('/'));
    let (mut items, stage) = (Items::default(), control.stage("parsing", files.len()));
    let (mut waiting, mut binary, mut total) = (files.iter().peekable(), Vec::new(), 0);
    while waiting.peek().is_some() {
        let (mut wave, start) = (Vec::new(), total);
        while let Some(&(at, language)) = waiting.next_if(|_| total - start < WAVE_BYTES) {
            let (path, name) = (paths[at], name_of(paths[at]));
            match load(at, &|input| input?.into_bytes(&name, control))
                .map(|bytes| leniently(&bytes))
            {
                Ok(text) if text.contains('\0') => binary.push(path.to_owned()),
                Ok(text) => {
                    total += text.len();
                    wave.push((path, language, text));
                }
                Err(Fault::Io(_)) => unreadable.push(path.to_owned()),
                Err(fault) => return Err(fault.in_file(&name)),
            }
        }
        let mut sizes: Vec<_> = wave.iter().map(|file| file.2.len()).collect();
        sizes.sort_unstable();
        let at_once: usize = sizes.iter().rev().take(rayon::current_num_threads()).sum();
        let peak = Bytes::of::<u8>(8.0 * total as f64 + GROWTH * at_once as f64);
        control.reserve(&format!("reading {root}"), peak)?;
        let sources = wave.par_iter().with_max_len(1).map(|(_, language, text)| {
            stage.advance(1)?;
            parse(text, *language, &options.item, control)
        });
        for (source, (path, ..)) in sources.collect::<Vec<_>>().into_iter().zip(&wave) {
            let class = path.split_once('/').map(|it| it.0);
            let added = source.and_then(|source| items.add(path, class, source, options));
            added.map_err(|fault| fault.in_file(&name_of(path)))?;
        }
    }
    if total == 0 && items.ids.is_empty() {
        let names: Vec<_> = Language::ALL
            .iter()
            .filter(|&&it| options.language.is_none_or(|only| only == it))
            .map(|it| it.name())
            .collect();
        let cause = format!("it holds no source code of its own in {}", names.join(", "));
        return Err(Fault::new(cause).in_file(root));
    }
    notes.extend(note("left out as binary", &binary));
    notes.extend(note("left out as unreadable", &unreadable));
    items.finish(notes).map_err(|fault| fault.in_file(root))
}

/// The position and language of each source file in the order of the paths, and notes on the rest.
fn select(paths: &[&str], only: Option<Language>) -> (Vec<(usize, Language)>, Vec<String>) {
    let marked: Vec<_> = paths
        .iter()
        .filter_map(|path| MARKS.iter().find_map(|it| path.strip_suffix(it)))
        .filter(|it| it.ends_with('/'))
        .collect();
    let mut order: Vec<_> = (0..paths.len()).collect();
    order.sort_by_key(|&at| paths[at]);
    let (mut files, mut vendored, mut others) = (Vec::new(), Vec::new(), HashMap::new());
    for at in order {
        let path = paths[at];
        let folder =
            marked.iter().copied().find(|it| path.starts_with(it)).or_else(|| is_vendored(path));
        let skipped = folder.or(path.ends_with(".min.js").then_some(path));
        match (Language::from_path(path).filter(|&it| only.is_none_or(|only| only == it)), skipped)
        {
            (Some(language), None) => files.push((at, language)),
            (Some(_), Some(place)) => vendored.push(place.to_owned()),
            (None, None) => *others.entry(extension(Path::new(path))).or_insert(0_usize) += 1,
            (None, Some(_)) => {}
        }
    }
    vendored.dedup();
    let mut others: Vec<_> = others.into_iter().collect();
    others.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
    let kind = |(extension, count): &(Option<String>, usize)| match extension {
        Some(extension) => format!("{count} .{extension}"),
        None => format!("{count} without an extension"),
    };
    let notes = [
        note("left out as vendored or generated (name one to read it)", &vendored),
        note("left out as other kinds of file", &others.iter().map(kind).collect::<Vec<_>>()),
    ];
    (files, notes.into_iter().flatten().collect())
}
