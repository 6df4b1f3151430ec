//! A table's text as rows of cells.
//!
//! Quoting is strict, unlike in the usual CSV parsers, where a stray quote swallows the rows after it.

use std::borrow::Cow;

use crate::read::fault::{Fault, Parsed};

const DELIMITERS: &[u8] = b"|,;\t";
const GUESSING_ROWS: usize = 100;

/// What a quote at the start of a cell means.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quotes {
    Unseen,
    Csv,
    Ordinary,
}

pub(super) struct Grid<'a> {
    /// Slices of the text, with their quotes and padding.
    cells: Vec<&'a str>,
    bounds: Vec<usize>,
    delimiter: u8,
    quoting: bool,
}

impl<'a> Grid<'a> {
    /// The rows that are not blank. `more` text may follow.
    pub(super) fn new(text: &'a str, delimiter: u8, quotes: Quotes, more: bool) -> Parsed<Self> {
        // Between tabs, quotes are ordinary characters unless the whole file uses them as CSV does.
        let grid = Self::split(text, delimiter, quotes != Quotes::Ordinary, usize::MAX);
        grid.or_else(|fault| match fault {
            Fault::Unfinished(..) if more => Err(fault),
            _ if delimiter == b'\t' && quotes == Quotes::Unseen => {
                Self::split(text, delimiter, false, usize::MAX)
            }
            _ => Err(fault),
        })
    }

    /// Fails if `text` ends inside a quoted cell under one of the usual delimiters.
    pub(super) fn expect_whole_rows(text: &'a str) -> Parsed<()> {
        DELIMITERS.iter().try_for_each(|&it| match Self::split(text, it, true, GUESSING_ROWS) {
            Err(fault @ Fault::Unfinished(..)) => Err(fault),
            _ => Ok(()),
        })
    }

    /// What this text shows about quotes.
    pub(super) fn quotes(&self) -> Quotes {
        match self.quoting {
            false => Quotes::Ordinary,
            true if self.cells.iter().any(|it| it.trim_start_matches(' ').starts_with('"')) => {
                Quotes::Csv
            }
            true => Quotes::Unseen,
        }
    }

    /// The delimiter that cuts most of the first rows into equally many cells, if one does.
    pub(super) fn guess_delimiter(text: &'a str) -> Option<u8> {
        let agreement = |delimiter| {
            let split = |quoting| Self::split(text, delimiter, quoting, GUESSING_ROWS);
            let grid = split(true).or_else(|_| split(false)).ok()?;
            let (width, rows) = grid.usual_width();
            (width > 1 && 2 * rows >= grid.len()).then(|| (100 * rows / grid.len(), delimiter))
        };
        // Of equals the last wins: text and decimals hold commas far more often than tabs.
        let scores = DELIMITERS.iter().copied().filter_map(agreement);
        scores.max_by_key(|score| score.0).map(|score| score.1)
    }

    fn split(text: &'a str, delimiter: u8, quoting: bool, limit: usize) -> Parsed<Self> {
        let mut grid = Self { cells: Vec::new(), bounds: vec![0], delimiter, quoting };
        if limit == usize::MAX && !(quoting && text.contains('"')) {
            grid.split_plain(text);
            return Ok(grid);
        }
        let mut rest = text;
        while grid.len() < limit {
            // An unfinished row is reported, and read again, from its start.
            let row = grid.cells.get(grid.bounds[grid.len()]).copied().unwrap_or(rest);
            let quoted =
                if quoting { quoted_length(rest).map_err(|it| it.moved_to(row))? } else { 0 };
            let tail = &rest.as_bytes()[quoted..];
            let end = quoted + memchr::memchr2(delimiter, b'\n', tail).unwrap_or(tail.len());
            if quoted > 0 && !rest[quoted..end].trim_ascii().is_empty() {
                let cause = "text follows a closing quote; inside quotes, a quote is written twice";
                return Err(Fault::at(rest, cause));
            }
            let (cell, ending) = (&rest[..end], rest.as_bytes().get(end));
            if ending == Some(&delimiter) {
                grid.cells.push(cell);
            } else {
                grid.end_row(cell);
            }
            let Some(after) = rest.get(end + 1..) else { break };
            rest = after;
        }
        Ok(grid)
    }

    /// Without quotes, every delimiter ends a cell.
    fn split_plain(&mut self, text: &'a str) {
        let (bytes, mut start) = (text.as_bytes(), 0);
        let count = |byte| memchr::memchr_iter(byte, bytes).count();
        self.cells.reserve(count(self.delimiter) + count(b'\n') + 1);
        // Cells are too short to search for one by one, so the ends in 64 bytes are found at once.
        for (block, first) in bytes.chunks(64).zip((0..).step_by(64)) {
            let mut ends = [0; 64];
            let is_end = |&byte: &u8| u8::from(byte == self.delimiter) | u8::from(byte == b'\n');
            ends.iter_mut().zip(block).for_each(|(end, byte)| *end = is_end(byte));
            // The product gathers the low bit of each byte.
            let gather = |eight: &[u8; 8]| {
                u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56
            };
            let mut bits =
                ends.as_chunks().0.iter().rfold(0, |bits, eight| bits << 8 | gather(eight));
            while bits != 0 {
                let end = first + bits.trailing_zeros() as usize;
                match bytes[end] {
                    b'\n' => self.end_row(&text[start..end]),
                    _ => self.cells.push(&text[start..end]),
                }
                (start, bits) = (end + 1, bits & (bits - 1));
            }
        }
        self.end_row(&text[start..]);
    }

    /// Adds a row's last cell, and drops the row if it is blank.
    fn end_row(&mut self, cell: &'a str) {
        self.cells.push(cell.trim_end_matches('\r'));
        let start = self.bounds[self.len()];
        if self.cells[start..].iter().all(|cell| cell.trim().is_empty()) {
            self.cells.truncate(start);
        } else {
            self.bounds.push(self.cells.len());
        }
    }

    pub(super) fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    pub(super) fn row(&self, row: usize) -> &[&'a str] {
        &self.cells[self.bounds[row]..self.bounds[row + 1]]
    }

    /// The commonest number of cells in the first rows, and how many of them have it.
    pub(super) fn usual_width(&self) -> (usize, usize) {
        let mut widths: Vec<_> = (0..self.len().min(100)).map(|row| self.row(row).len()).collect();
        widths.sort_unstable();
        let runs = widths.chunk_by(|a, b| a == b).map(|run| (run[0], run.len()));
        runs.max_by_key(|run| run.1).unwrap_or_default()
    }

    /// A cell's text as an item. Spaces beside a tab are part of it; beside a comma they are padding.
    pub(super) fn text(&self, cell: &'a str) -> Cow<'a, str> {
        let trimmed = cell.trim_ascii();
        let inside = trimmed.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
        match inside.filter(|_| self.quoting) {
            Some(inside) if inside.contains(['"', '\r']) => {
                inside.replace("\"\"", "\"").replace("\r\n", "\n").into()
            }
            Some(inside) => inside.into(),
            None if self.delimiter == b'\t' => cell.into(),
            None => trimmed.into(),
        }
    }

    /// A cell as a name or a number, with no space around it.
    pub(super) fn value(&self, cell: &'a str) -> Cow<'a, str> {
        match self.text(cell) {
            Cow::Borrowed(text) => text.trim().into(),
            Cow::Owned(text) => text.trim().to_owned().into(),
        }
    }
}

/// The length up to the closing quote if `text` opens with a quoted cell, or else 0.
fn quoted_length(text: &str) -> Parsed<usize> {
    let Some(mut rest) = text.trim_start_matches(' ').strip_prefix('"') else { return Ok(0) };
    loop {
        let closed = rest.split_once('"');
        let after = closed.ok_or_else(|| Fault::unfinished(text, "a quote is never closed"))?.1;
        match after.strip_prefix('"') {
            Some(more) => rest = more,
            None => return Ok(text.len() - after.len()),
        }
    }
}
