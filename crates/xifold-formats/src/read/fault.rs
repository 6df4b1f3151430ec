use std::io;

use xifold_core::Stop;
use xifold_structures::StructureError;

use crate::ReadError;

pub(super) type Parsed<T> = Result<T, Fault>;

/// A [`ReadError`] that does not know its file yet.
#[derive(Debug)]
pub(super) enum Fault {
    Invalid(Place, String),
    /// The text ends inside a record, which is no fault if more follows.
    Unfinished(Place, String),
    Io(io::Error),
    Stop(Stop),
}

#[derive(Debug)]
pub(super) enum Place {
    Unknown,
    /// Where in memory the offending text starts, which spares parsers from counting lines.
    Address(usize),
    Line(usize),
}

impl Fault {
    pub(super) fn new(cause: impl Into<String>) -> Self {
        Self::Invalid(Place::Unknown, cause.into())
    }

    /// A fault at `part`, which is a slice of the text being read.
    pub(super) fn at(part: impl AsRef<[u8]>, cause: impl Into<String>) -> Self {
        Self::new(cause).moved_to(part)
    }

    /// The text ends inside `part`.
    pub(super) fn unfinished(part: &str, cause: impl Into<String>) -> Self {
        Self::Unfinished(Place::Unknown, cause.into()).moved_to(part)
    }

    pub(super) fn on_line(line: usize, cause: impl Into<String>) -> Self {
        Self::Invalid(Place::Line(line), cause.into())
    }

    pub(super) fn moved_to(self, part: impl AsRef<[u8]>) -> Self {
        self.placed(Place::Address(part.as_ref().as_ptr().addr()))
    }

    pub(super) fn placed(self, place: Place) -> Self {
        match self {
            Self::Invalid(_, cause) => Self::Invalid(place, cause),
            Self::Unfinished(_, cause) => Self::Unfinished(place, cause),
            other => other,
        }
    }

    /// The same fault in a record that is known to be whole.
    pub(super) fn settled(self) -> Self {
        if let Self::Unfinished(place, cause) = self { Self::Invalid(place, cause) } else { self }
    }

    /// Counts a line from the start of the file, where `lines` precede the piece.
    pub(super) fn after_lines(self, lines: usize) -> Self {
        match self.settled() {
            Self::Invalid(Place::Line(line), cause) => Self::on_line(lines + line, cause),
            other => other,
        }
    }

    /// Turns an address inside `text` into a line.
    pub(super) fn located_in(self, text: impl AsRef<[u8]>) -> Self {
        let text = text.as_ref();
        let (Self::Invalid(Place::Address(address), _)
        | Self::Unfinished(Place::Address(address), _)) = self
        else {
            return self;
        };
        let before = text.get(..address.wrapping_sub(text.as_ptr().addr()));
        let line = |before| Place::Line(1 + memchr::memchr_iter(b'\n', before).count());
        self.placed(before.map_or(Place::Unknown, line))
    }

    pub(super) fn in_file(self, file: &str) -> ReadError {
        let file = file.to_owned();
        match self {
            Self::Invalid(Place::Line(line), cause)
            | Self::Unfinished(Place::Line(line), cause) => {
                ReadError::Invalid { file, line: Some(line), cause }
            }
            Self::Invalid(_, cause) | Self::Unfinished(_, cause) => {
                ReadError::Invalid { file, line: None, cause }
            }
            Self::Io(cause) => ReadError::Io { file, cause },
            Self::Stop(stop) => ReadError::Stop(stop),
        }
    }
}

impl From<StructureError> for Fault {
    fn from(error: StructureError) -> Self {
        Self::new(error.to_string())
    }
}

impl From<Stop> for Fault {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => Self::new("the file is cut short"),
            io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData => {
                Self::new(format!("the file is damaged: {error}"))
            }
            _ => Self::Io(error),
        }
    }
}

/// The JSON parser's message, with the line left to the caller.
impl From<serde_json::Error> for Fault {
    fn from(error: serde_json::Error) -> Self {
        let message = error.to_string();
        let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
        let cause = if error.is_eof() { "the JSON is cut short" } else { cause };
        Self::on_line(error.line(), format!("{cause} (column {})", error.column()))
    }
}

/// The start of `text` in quotes, short enough for a message.
pub(super) fn quote(text: &str) -> String {
    let line = text.lines().next().unwrap_or_default();
    match line.char_indices().nth(40) {
        Some((end, _)) => format!("{:?}…", &line[..end]),
        None => format!("{line:?}"),
    }
}

/// The first few `names`, for a message.
pub(super) fn list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut shown: Vec<_> = names.into_iter().take(21).map(quote).collect();
    if let Some(last) = shown.get_mut(20) {
        *last = "…".into();
    }
    shown.join(", ")
}
