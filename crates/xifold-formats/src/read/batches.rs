//! A file as a series of datasets.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use xifold_core::Control;

use super::context::Context;
use super::fault::{Fault, Parsed, Place};
use super::text::{self, Input};
use super::{
    Loaded, conllu, detect, fasta, folder, molecules, open, parse_as, read_input, relabel,
};
use crate::format::NPY_MAGIC;
use crate::{Format, ReadError, ReadOptions};

/// The text of a batch, unless the budget is small.
const BATCH_BYTES: u64 = 4 << 20;
/// The least text from which the format is told.
const HEAD_BYTES: usize = 1 << 20;

/// Reads what [`read`](super::read) does, a few megabytes at a time.
///
/// The batches hold the same items in the same order, with the same ids. Each has a vocabulary of
/// its own. Only the last can be empty, to carry the notes on molecules that were skipped. A fault
/// ends the series, once the batches before it are out.
///
/// Memory is bounded by the largest record for UTF-8 text, gzipped or not, in a format that is a
/// series of records. Anything else, such as a folder, an array or XML, is one batch. The first
/// batch settles a table's layout and an SVM-light-TK file's fields, and later lines that would
/// change them are an error.
///
/// ```no_run
/// use xifold_core::Control;
/// use xifold_formats::{ReadOptions, read_batches};
///
/// let mut reads = 0;
/// for batch in read_batches("reads.fq.gz", &ReadOptions::default(), &Control::default()) {
///     reads += batch?.dataset.len();
/// }
/// # Ok::<(), xifold_formats::ReadError>(())
/// ```
pub fn read_batches(path: impl AsRef<Path>, options: &ReadOptions, control: &Control) -> Batches {
    Batches {
        state: State::Unopened(path.as_ref().to_owned()),
        options: options.clone(),
        control: control.clone(),
        size: BATCH_BYTES.min(control.memory().0 / 64).max(1) as usize,
    }
}

/// The iterator of [`read_batches`].
pub struct Batches {
    state: State,
    options: ReadOptions,
    control: Control,
    size: usize,
}

enum State {
    Unopened(PathBuf),
    Open(Box<Stream>),
    Done,
}

impl Batches {
    /// Aims at batches of `bytes` of text. The default is 4 MiB.
    #[must_use]
    pub fn with_size(self, bytes: usize) -> Self {
        Self { size: bytes.max(1), ..self }
    }
}

impl Iterator for Batches {
    type Item = Result<Loaded, ReadError>;

    fn next(&mut self) -> Option<Self::Item> {
        let (options, control) = (&self.options, &self.control);
        let mut stream = match std::mem::replace(&mut self.state, State::Done) {
            State::Done => return None,
            State::Open(stream) => stream,
            State::Unopened(path) if super::is_folder(&path) => {
                return Some(folder::read_folder(&path, options, control));
            }
            State::Unopened(path) => match open(&path) {
                (name, Ok(input)) if is_plain_text(&input, options) => Stream::new(name, input),
                (name, input) => return Some(read_input(&name, input, options, control)),
            },
        };
        match stream.next(self.size, options, control) {
            Ok(Next::Batch(loaded)) => {
                self.state = State::Open(stream);
                Some(Ok(*loaded))
            }
            Ok(Next::End) => None,
            Ok(Next::Whole) => {
                let Stream { name, buffer, rest, .. } = *stream;
                let input = Input::new(std::io::Cursor::new(buffer).chain(rest), 0);
                Some(read_input(&name, input, options, control))
            }
            Err(fault) => Some(Err(fault.in_file(&stream.name))),
        }
    }
}

impl std::fmt::Debug for Batches {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Batches").field("size", &self.size).finish_non_exhaustive()
    }
}

fn is_plain_text(input: &Input<'_>, options: &ReadOptions) -> bool {
    let others: [&[u8]; 5] = [folder::ZIP_MAGIC, NPY_MAGIC, b"\xff\xfe", b"\xfe\xff", b"<?xml"];
    options.given_format().is_none_or(has_records)
        && !others.iter().any(|it| input.head.starts_with(it))
}

fn has_records(format: Format) -> bool {
    use Format::*;
    matches!(
        format,
        Brackets | SvmlightTk | Inex | Newick | Conllu | Fasta | Ts | Table | Sdf | Smiles | Jsonl
    )
}

/// The part of `text`, which is whole lines, that most likely holds whole records. A parser that
/// finds otherwise says where the unfinished one starts.
fn likely_records(format: Format, text: &str) -> &str {
    match format {
        Format::Fasta => fasta::before_last_record(text),
        Format::Conllu => conllu::before_last_sentence(text),
        Format::Sdf => molecules::sdf::whole_records(text),
        _ => text,
    }
}

enum Next {
    Batch(Box<Loaded>),
    /// The file must be read in one go. Nothing has been consumed.
    Whole,
    End,
}

struct Stream {
    name: String,
    rest: Box<dyn Read>,
    /// Bytes that were read, of which the first `start` are parsed.
    buffer: Vec<u8>,
    start: usize,
    ended: bool,
    /// Known once a batch is out.
    format: Option<Format>,
    context: Context,
    /// Notes on the file's layout, which every batch would repeat.
    noted: HashSet<String>,
}

impl Stream {
    fn new(name: String, input: Input<'static>) -> Box<Self> {
        let start =
            if input.head.starts_with(text::UTF_8_MARK) { text::UTF_8_MARK.len() } else { 0 };
        Box::new(Self {
            name,
            rest: Box::new(input.into_reader()),
            buffer: Vec::new(),
            start,
            ended: false,
            format: None,
            context: Context::default(),
            noted: HashSet::new(),
        })
    }

    fn next(&mut self, size: usize, options: &ReadOptions, control: &Control) -> Parsed<Next> {
        let mut size = size;
        loop {
            self.fill(size.max(HEAD_BYTES), control)?;
            let unread = &self.buffer[self.start..];
            let format = match self.format {
                Some(_) if unread.is_empty() && !self.context.more => return Ok(Next::End),
                Some(format) => format,
                None if self.ended && unread.len() <= size => return Ok(Next::Whole),
                None if !unread.contains(&b'\n') => {
                    size = 2 * unread.len();
                    continue;
                }
                None => {
                    let head = text::utf_8(if self.ended { unread } else { whole_lines(unread) })
                        .unwrap_or_default();
                    let found = || detect::format(&self.name, head, &options.item, !self.ended);
                    match options.format.or_else(found).filter(|&it| has_records(it)) {
                        Some(format) => format,
                        None => return Ok(Next::Whole),
                    }
                }
            };
            let Some((mut loaded, context, used)) = self.parse(format, size, options, control)?
            else {
                size = size.saturating_mul(2);
                continue;
            };
            let lines = memchr::memchr_iter(b'\n', &unread[..used]).count();
            self.context = Context { lines: context.lines + lines, ..context };
            (self.start, self.format) = (self.start + used, Some(format));
            if format == Format::Table && self.noted.is_empty() {
                self.noted.extend(loaded.notes.iter().cloned());
            } else {
                loaded.notes.retain(|note| !self.noted.contains(note));
            }
            if loaded.dataset.is_empty() && loaded.notes.is_empty() {
                return Ok(Next::End);
            }
            return Ok(Next::Batch(Box::new(relabel::apply(loaded, options)?)));
        }
    }

    /// Reads until more than `size` bytes wait to be parsed, or the file ends.
    fn fill(&mut self, size: usize, control: &Control) -> Parsed<()> {
        if !self.ended && self.buffer.len() <= size.saturating_add(self.start) {
            if self.format.is_some() {
                self.buffer.drain(..std::mem::take(&mut self.start));
            }
            let wanted = size.saturating_add(self.start + HEAD_BYTES);
            self.ended =
                text::read_up_to(&mut self.rest, &mut self.buffer, wanted, &self.name, control)?;
        }
        Ok(())
    }

    /// The records in the next `size` bytes, the context after them and their length, unless that
    /// is too little text to hold an item.
    fn parse(
        &self,
        format: Format,
        size: usize,
        options: &ReadOptions,
        control: &Control,
    ) -> Parsed<Option<(Loaded, Context, usize)>> {
        let unread = &self.buffer[self.start..];
        let more = !self.ended || unread.len() > size;
        let located = |fault: Fault| fault.located_in(unread).after_lines(self.context.lines);
        let text = text::utf_8(if more { whole_lines(&unread[..size]) } else { unread });
        let mut text = text.map_err(|fault| fault.after_lines(self.context.lines))?;
        if more {
            text = likely_records(format, text);
        }
        loop {
            if more && text.is_empty() {
                return Ok(None);
            }
            let mut context = Context { more, ..self.context.clone() };
            match parse_as(format, &self.name, text, options, &mut context, control) {
                Ok(loaded) if more && loaded.dataset.is_empty() => return Ok(None),
                Ok(loaded) => return Ok(Some((loaded, context, text.len()))),
                Err(Fault::Unfinished(Place::Address(at), _)) if more => {
                    let length = at.wrapping_sub(text.as_ptr().addr());
                    text = text.get(..length).filter(|_| length < text.len()).unwrap_or_default();
                }
                Err(fault) => return Err(located(fault)),
            }
        }
    }
}

fn whole_lines(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memrchr(b'\n', bytes).map_or(0, |end| end + 1)]
}
