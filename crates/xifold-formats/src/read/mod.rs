mod batches;
mod brackets;
mod code;
mod collect;
mod column;
mod conllu;
mod context;
mod detect;
mod fasta;
mod fault;
mod folder;
#[cfg(feature = "html")]
mod html;
mod inex;
mod join;
mod jsonl;
mod matrix;
mod molecules;
mod newick;
mod npy;
mod piano_roll;
mod relabel;
mod svmlight;
mod table;
mod text;
mod ts;
mod tu;
mod xml;

use std::fs::File;
use std::path::Path;

use xifold_core::{Bytes, Control};
use xifold_structures::{Dataset, Forest};

pub use self::batches::{Batches, read_batches};
pub use self::column::parse_items;
use self::context::Context;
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
    /// What the user should know about how it was read, such as columns that were left out.
    pub notes: Vec<String>,
    /// The names of the table columns that became each vector. Read other tables with these as
    /// [`ItemOptions::vector_columns`](crate::ItemOptions::vector_columns), and their order does not matter.
    pub vector_columns: Option<Vec<String>>,
    /// The cells of each column in [`ReadOptions::aside`]; no columns unless the data is a table.
    pub aside: Vec<Vec<String>>,
}

impl Loaded {
    fn new(dataset: Dataset, format: Format) -> Self {
        Self { dataset, format, notes: Vec::new(), vector_columns: None, aside: Vec::new() }
    }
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
    let path = path.as_ref();
    if is_folder(path) {
        return folder::read_folder(path, options, control);
    }
    let (name, input) = open(path);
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

/// The lines of a text file that are not blank, without the white space around them.
pub fn read_lines(path: impl AsRef<Path>, control: &Control) -> Result<Vec<String>, ReadError> {
    let (name, input) = open(path.as_ref());
    let text = input.and_then(|input| input.into_text(&name, control));
    Ok(text.map_err(|fault| fault.in_file(&name))?.lines().filter_map(text::non_blank).collect())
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

fn is_folder(path: &Path) -> bool {
    path != Path::new("-") && path.is_dir()
}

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
    let input = input.map_err(|fault| fault.in_file(name))?;
    if input.head.starts_with(folder::ZIP_MAGIC) {
        return folder::read_zip(name, input, options, control);
    }
    let contents = Contents::new(name, input, options, control);
    contents.map_err(|fault| fault.in_file(name))?.parse(name, options, control)
}

/// One file. An array is parsed as it streams in, to spare a copy.
enum Contents {
    Array(Dataset),
    Text(String),
}

impl Contents {
    fn new(name: &str, input: Input<'_>, options: &ReadOptions, control: &Control) -> Parsed<Self> {
        if options.format.map_or(input.head.starts_with(NPY_MAGIC), |it| it == Format::Npy) {
            return npy::read(input.into_reader(), control).map(Self::Array);
        }
        let format = options.given_format().or_else(|| Format::from_path(name));
        if format
            .map_or(detect::is_html(&input.head), |it| matches!(it, Format::Html | Format::Code))
        {
            let text = text::leniently(&input.into_bytes(name, control)?);
            return text::expect_no_nul(&text).map(|()| Self::Text(text));
        }
        input.into_text(name, control).map(Self::Text)
    }

    fn parsed_size(&self) -> Bytes {
        match self {
            Self::Array(dataset) => {
                let labels = dataset.fields()[0].structures.labels();
                Bytes::of::<f64>(labels.len() as f64 * labels.width() as f64)
            }
            Self::Text(text) => peak_memory(Format::Text, text),
        }
    }

    fn parse(
        self,
        name: &str,
        options: &ReadOptions,
        control: &Control,
    ) -> Result<Loaded, ReadError> {
        let loaded = match self {
            Self::Array(dataset) => Ok(Loaded::new(dataset, Format::Npy)),
            Self::Text(text) => {
                parse_text(name, &text, options, control).map_err(|fault| fault.located_in(&text))
            }
        };
        let loaded = loaded.and_then(|loaded| relabel::apply(loaded, options));
        match loaded.map_err(|fault| fault.in_file(name))? {
            loaded if loaded.dataset.is_empty() => Err(Fault::new(NO_ITEMS).in_file(name)),
            loaded => Ok(loaded),
        }
    }
}

/// An estimate for files of short labels and numbers, the text included.
fn peak_memory(format: Format, text: &str) -> Bytes {
    let growth =
        if matches!(format, Format::Fasta | Format::Ts | Format::Text) { 6.0 } else { 12.0 };
    Bytes::of::<u8>(growth * text.len() as f64)
}

fn parse_text(name: &str, text: &str, options: &ReadOptions, control: &Control) -> Parsed<Loaded> {
    let item = &options.item;
    if options.format != Some(Format::Text) && text.trim_ascii_start().is_empty() {
        return Err(Fault::new("the file is empty"));
    }
    let format = options
        .given_format()
        .or_else(|| detect::format(name, text, item, false))
        .ok_or_else(|| {
            let names: Vec<_> = Format::ALL.iter().map(|format| format.name()).collect();
            Fault::new(format!(
                "cannot tell the format; give --format, one of {}",
                names.join(", ")
            ))
        })?;
    parse_as(format, name, text, options, &mut Context::default(), control)
}

/// Parses a whole file, or the next piece of one.
fn parse_as(
    format: Format,
    name: &str,
    text: &str,
    options: &ReadOptions,
    context: &mut Context,
    control: &Control,
) -> Parsed<Loaded> {
    let item = &options.item;
    control.reserve(&format!("reading {name}"), peak_memory(format, text))?;
    let dataset = match format {
        _ if options.split.is_some() && format != Format::PianoRoll => {
            Err(Fault::new(format!("--split is for piano rolls, but this file is {format}")))
        }
        Format::Brackets => {
            brackets::read(text, item.class_from_root == Some(true), context, control)
        }
        Format::SvmlightTk => svmlight::read(text, item, context, control),
        Format::Inex => inex::read(text, context, control),
        Format::Newick => newick::read(text, context, control),
        Format::Conllu => conllu::read(text, options, context, control),
        Format::Xml => xml::read(text, options, context, control),
        #[cfg(feature = "html")]
        Format::Html => html::read(text, control),
        #[cfg(not(feature = "html"))]
        Format::Html => Err(Fault::new("web pages are read only with the cargo feature `html`")),
        Format::Code => return code::read(name, text, options, control),
        Format::Fasta => fasta::read(text, item.class_from_header == Some(true), context, control),
        Format::Ts => ts::read(text, item.missing, context, control),
        Format::PianoRoll => piano_roll::read(text, options.split.as_deref()),
        Format::Npy => npy::read(text.as_bytes(), control),
        Format::Table => return table::read(text, options, context, control),
        Format::Sdf => return molecules::sdf::read(text, options, context, control),
        Format::Smiles => return molecules::smi::read(text, options, context, control),
        Format::Tu => Err(Fault::new("a TU set is several files; name their folder or zip")),
        Format::Text => column::read_file(text, item, control),
        Format::Jsonl => jsonl::read(text, context, control),
    };
    Ok(Loaded::new(dataset?, format))
}

/// Fails if `--target` named a `place` that no item has.
fn expect_targets(
    dataset: Dataset,
    options: &ReadOptions,
    place: &str,
    context: &mut Context,
) -> Parsed<Dataset> {
    let absent = context.never_matches("--target", dataset.targets().unwrap_or_default());
    match &options.item.target {
        Some(name) if absent && !options.allow_unlabelled => {
            Err(Fault::new(format!("--target {} names no {place}", fault::quote(name))))
        }
        _ => Ok(dataset),
    }
}
