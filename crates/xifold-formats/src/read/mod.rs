mod brackets;
mod collect;
mod column;
mod detect;
mod fasta;
mod fault;
mod inex;
mod jsonl;
mod matrix;
mod newick;
mod npy;
mod piano_roll;
mod svmlight;
mod text;
mod ts;

use std::fs::File;
use std::path::Path;

use xifold_core::{Bytes, Control};
use xifold_structures::{Dataset, Forest};

pub(crate) use self::fasta::fold;
use self::fault::{Fault, Parsed};
pub use self::matrix::{Matrix, read_matrix};
use self::text::Input;
use crate::format::NPY_MAGIC;
use crate::{Format, ReadError, ReadOptions};

/// A dataset, and the format that it was in.
#[derive(Debug, Clone, PartialEq)]
pub struct Loaded {
    /// The items; there is at least one.
    pub dataset: Dataset,
    /// The format that was given or found.
    pub format: Format,
}

/// Reads a file (plain or gzipped), a folder, a zip, or standard input for `-`.
///
/// Time and memory are linear in the uncompressed size.
///
/// ```no_run
/// use xifold_core::Control;
/// use xifold_formats::{ReadOptions, read};
///
/// let options = ReadOptions { split: Some("train".into()), ..Default::default() };
/// let chorales = read("chorales.json.gz", &options, &Control::default())?.dataset;
/// # Ok::<(), xifold_formats::ReadError>(())
/// ```
pub fn read(
    path: impl AsRef<Path>,
    options: &ReadOptions,
    control: &Control,
) -> Result<Loaded, ReadError> {
    let (name, input) = open(path.as_ref());
    read_input(&name, input, options, control)
}

/// Reads a file's contents. `name` stands in messages, and its extension hints at the format.
pub fn read_bytes(
    name: &str,
    contents: impl AsRef<[u8]>,
    options: &ReadOptions,
    control: &Control,
) -> Result<Loaded, ReadError> {
    let bytes = contents.as_ref();
    read_input(name, Input::new(bytes, bytes.len() as u64), options, control)
}

/// Parses a tree in brackets from each string. An error's line is the string's position, from 1.
///
/// ```
/// let forest = xifold_formats::parse_brackets(["(S (NP it) (VP works))", "(a () b)"])?;
/// assert_eq!((forest.len(), forest.labels().len()), (2, 7));
/// # Ok::<(), xifold_formats::ReadError>(())
/// ```
pub fn parse_brackets<S: AsRef<str>>(
    trees: impl IntoIterator<Item = S>,
) -> Result<Forest, ReadError> {
    let parse = || {
        let mut forest = collect::Trees::default();
        for (text, line) in trees.into_iter().zip(1..) {
            let added = brackets::whole(text.as_ref(), false, &mut forest);
            added.map_err(|fault| fault.placed(fault::Place::Line(line)))?;
        }
        Ok(forest.finish()?)
    };
    parse().map_err(|fault: Fault| fault.in_file("the trees"))
}

const NO_ITEMS: &str = "the file holds no items";

/// The name of `path` in messages, and its contents.
fn open(path: &Path) -> (String, Parsed<Input<'static>>) {
    if path == Path::new("-") {
        return ("standard input".into(), Input::new(std::io::stdin(), 0));
    }
    let input = File::open(path).map_err(Fault::Io).and_then(|file| {
        let size = file.metadata()?.len();
        Input::new(file, size)
    });
    (path.display().to_string(), input)
}

fn read_input(
    name: &str,
    input: Parsed<Input<'_>>,
    options: &ReadOptions,
    control: &Control,
) -> Result<Loaded, ReadError> {
    let loaded = input.and_then(|input| parse_input(name, input, options, control));
    let filled =
        |it: Loaded| if it.dataset.is_empty() { Err(Fault::new(NO_ITEMS)) } else { Ok(it) };
    loaded.and_then(filled).map_err(|fault| fault.in_file(name))
}

fn parse_input(
    name: &str,
    input: Input<'_>,
    options: &ReadOptions,
    control: &Control,
) -> Parsed<Loaded> {
    if options.format.map_or(input.head.starts_with(NPY_MAGIC), |it| it == Format::Npy) {
        return Ok(Loaded {
            dataset: npy::read(input.into_reader(), control)?,
            format: Format::Npy,
        });
    }
    let text = input.into_text(name, control)?;
    if text.trim_ascii_start().is_empty() {
        return Err(Fault::new("the file is empty"));
    }
    let format = options.format.or_else(|| detect::format(name, &text, &options.item));
    let format = format.ok_or_else(|| {
        let names: Vec<_> = Format::ALL.iter().map(|format| format.name()).collect();
        Fault::new(format!("cannot tell the format; give --format, one of {}", names.join(", ")))
    })?;
    Ok(Loaded { dataset: parse_text(name, &text, format, options, control)?, format })
}

fn parse_text(
    name: &str,
    text: &str,
    format: Format,
    options: &ReadOptions,
    control: &Control,
) -> Parsed<Dataset> {
    // Peak memory per byte of text, in files of short labels and numbers.
    let growth = if matches!(format, Format::Fasta | Format::Ts) { 6.0 } else { 12.0 };
    control.reserve(&format!("reading {name}"), Bytes::of::<u8>(growth * text.len() as f64))?;
    let item = &options.item;
    let dataset = match format {
        _ if options.split.is_some() && format != Format::PianoRoll => {
            Err(Fault::new(format!("--split is for piano rolls, but this file is {format}")))
        }
        Format::Brackets => brackets::read(text, item.class_from_root == Some(true), control),
        Format::SvmlightTk => svmlight::read(text, item, control),
        Format::Inex => inex::read(text, control),
        Format::Newick => newick::read(text, control),
        Format::Fasta => fasta::read(text, item.class_from_header == Some(true), control),
        Format::Ts => ts::read(text, item.missing, control),
        Format::PianoRoll => piano_roll::read(text, options.split.as_deref()),
        Format::Npy => npy::read(text.as_bytes(), control),
        Format::Jsonl => jsonl::read(text, control),
        Format::Conllu | Format::Xml | Format::Table => {
            Err(Fault::new(format!("{format} cannot be read")))
        }
    };
    dataset.map_err(|fault| fault.located_in(text))
}
