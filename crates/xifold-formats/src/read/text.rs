//! From bytes to text, and the small steps that all text formats take.

use std::io::{Cursor, Read};

use encoding_rs::{Encoding, UTF_8};
use flate2::read::MultiGzDecoder;
use xifold_core::{Bytes, Control};

use super::fault::{Fault, Parsed, quote};

/// A stream of bytes, no longer compressed, whose start is known.
pub(super) struct Input<'a> {
    pub(super) head: Vec<u8>,
    rest: Box<dyn Read + 'a>,
    /// The size on disk, or 0. Only a hint.
    size: u64,
}

impl<'a> Input<'a> {
    pub(super) fn new(reader: impl Read + 'a, size: u64) -> Parsed<Self> {
        let input = Self::peek(Box::new(reader), size)?;
        if input.head.starts_with(&[0x1f, 0x8b]) {
            return Self::peek(Box::new(MultiGzDecoder::new(input.into_reader())), size);
        }
        let others: [(&[u8], _); 4] = [
            (b"\xfd7zXZ\0", "xz"),
            (b"\x28\xb5\x2f\xfd", "zstd"),
            (b"BZh91AY&SY", "bzip2"),
            (b"7z\xbc\xaf", "7z"),
        ];
        match others.iter().find(|it| input.head.starts_with(it.0)) {
            Some((_, tool)) => Err(Fault::new(format!(
                "this is compressed with {tool}; unpack it, or use gzip or zip"
            ))),
            None => Ok(input),
        }
    }

    fn peek(mut rest: Box<dyn Read + 'a>, size: u64) -> Parsed<Self> {
        let mut head = Vec::new();
        rest.by_ref().take(16).read_to_end(&mut head)?;
        Ok(Self { head, rest, size })
    }

    pub(super) fn into_reader(self) -> impl Read + 'a {
        Cursor::new(self.head).chain(self.rest)
    }

    /// All bytes. Stops as soon as they and the least that parsing adds would not fit.
    pub(super) fn into_bytes(self, name: &str, control: &Control) -> Parsed<Vec<u8>> {
        let Self { head: mut bytes, mut rest, size } = self;
        expect_room(size as f64, name, control)?;
        bytes.reserve(size as usize);
        read_up_to(&mut rest, &mut bytes, usize::MAX, name, control)?;
        Ok(bytes)
    }

    /// The text: UTF-8, or what a byte-order mark or an XML declaration says.
    pub(super) fn into_text(self, name: &str, control: &Control) -> Parsed<String> {
        let mut bytes = self.into_bytes(name, control)?;
        let mut text = match Encoding::for_bom(&bytes).or_else(|| Some((xml_encoding(&bytes)?, 0)))
        {
            Some((encoding, mark)) if encoding != UTF_8 => encoding
                .decode_without_bom_handling_and_without_replacement(&bytes[mark..])
                .ok_or_else(|| {
                    Fault::new(format!("the {} text is damaged or cut short", encoding.name()))
                })?
                .into_owned(),
            mark => {
                bytes.drain(..mark.map_or(0, |(_, length)| length));
                String::from_utf8(bytes).map_err(|error| {
                    let rest = &error.as_bytes()[error.utf8_error().valid_up_to()..];
                    Fault::at(rest, NOT_UTF_8).located_in(error.as_bytes())
                })?
            }
        };
        expect_no_nul(&text)?;
        if !text.contains('\n') && text.contains('\r') {
            text = text.replace('\r', "\n");
        }
        Ok(text)
    }
}

/// Text in which only the ASCII matters, as in markup and programs: any other byte that is not
/// UTF-8 becomes U+FFFD. A byte-order mark is followed, and all lines end in LF.
pub(super) fn leniently(bytes: &[u8]) -> String {
    let text = UTF_8.decode(bytes).0;
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.into_owned()
    }
}

pub(super) const UTF_8_MARK: &[u8] = b"\xef\xbb\xbf";

fn expect_room(size: f64, name: &str, control: &Control) -> Parsed<()> {
    Ok(control.reserve(&format!("reading {name}"), Bytes::of::<u8>(3.0 * size))?)
}

/// Extends `bytes` to about `size`, within the budget. Returns whether the reader has ended.
pub(super) fn read_up_to(
    reader: &mut dyn Read,
    bytes: &mut Vec<u8>,
    size: usize,
    name: &str,
    control: &Control,
) -> Parsed<bool> {
    while bytes.len() < size {
        if reader.take(1 << 20).read_to_end(bytes)? == 0 {
            return Ok(true);
        }
        control.check()?;
        expect_room(bytes.len() as f64, name, control)?;
    }
    Ok(false)
}

/// `bytes` as text.
pub(super) fn utf_8(bytes: &[u8]) -> Parsed<&str> {
    let text = str::from_utf8(bytes)
        .map_err(|error| Fault::at(&bytes[error.valid_up_to()..], NOT_UTF_8).located_in(bytes))?;
    expect_no_nul(text).map(|()| text)
}

pub(super) fn expect_no_nul(text: &str) -> Parsed<()> {
    let found = memchr::memchr(0, text.as_bytes());
    found.map_or(Ok(()), |at| Err(Fault::at(&text[at..], NOT_UTF_8).located_in(text)))
}

/// Where `part`, a slice of `text`, starts in it.
pub(super) fn offset_in(text: &str, part: &str) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}

fn xml_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let declaration = bytes.strip_prefix(b"<?xml")?.split(|&byte| byte == b'>').next()?;
    let rest = &declaration[memchr::memmem::find(declaration, b"encoding")?..];
    let label = rest.split(|byte| b"\"'".contains(byte)).nth(1)?;
    Encoding::for_label(label).filter(|encoding| encoding.is_ascii_compatible())
}

const NOT_UTF_8: &str = "this is not UTF-8 text; save the file as UTF-8";

/// Every line, without its line end.
pub(super) fn all_lines(text: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    let unended = (!text.is_empty() && !text.ends_with('\n')).then_some(text.len());
    memchr::memchr_iter(b'\n', text.as_bytes()).chain(unended).map(move |end| {
        let line = &text[std::mem::replace(&mut start, end + 1)..end];
        line.strip_suffix('\r').unwrap_or(line)
    })
}

/// The lines that are neither blank nor `#` comments, trimmed.
pub(super) fn records(text: &str) -> impl Iterator<Item = &str> {
    all_lines(text).map(str::trim_ascii).filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// `text` cut before the first ASCII byte that passes `stop`.
#[inline]
pub(super) fn split_before(text: &str, stop: impl Fn(u8) -> bool) -> (&str, &str) {
    text.split_at(text.bytes().position(stop).unwrap_or(text.len()))
}

/// The first word, and the rest without its leading space.
#[inline]
pub(super) fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = split_before(text, |byte| byte.is_ascii_whitespace());
    (word, rest.trim_ascii_start())
}

pub(super) fn finite_number(text: &str) -> Parsed<f64> {
    match fast_float2::parse::<f64, _>(text) {
        Ok(value) if value.is_finite() => Ok(value),
        Ok(_) => Err(Fault::at(text, format!("{} is not a finite number", quote(text)))),
        Err(_) => Err(Fault::at(text, format!("{} is not a number", quote(text)))),
    }
}

/// A target or id, unless it is blank.
pub(super) fn non_blank(text: &str) -> Option<String> {
    Some(text.trim()).filter(|text| !text.is_empty()).map(str::to_owned)
}
