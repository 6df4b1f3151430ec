use std::io::Write;

use super::{ArrayFormat, push_joined, push_number};
use crate::WriteError;

/// One cell of a table.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cell<'a> {
    /// Text, which stays text whatever it holds.
    Text(&'a str),
    /// A number, in the fewest digits that read back exactly.
    Number(f64),
}

impl<'a> From<&'a str> for Cell<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

impl From<f64> for Cell<'_> {
    fn from(value: f64) -> Self {
        Self::Number(value)
    }
}

/// Writes TSV or CSV with a header.
///
/// Text with a separator, a quote or a line end is quoted. Text that a spreadsheet would run as a
/// formula gets a leading `'`, unless it is a plain number such as the class `-1`.
///
/// ```
/// use xifold_formats::{ArrayFormat, TableWriter};
///
/// let mut table = TableWriter::new(Vec::new(), ArrayFormat::Csv, &["id", "class", "score"])?;
/// table.row(&["=A1".into(), "-1".into(), 0.5.into()])?;
/// assert_eq!(table.finish(), b"id,class,score\n'=A1,-1,0.5\n");
/// # Ok::<(), xifold_formats::WriteError>(())
/// ```
#[derive(Debug)]
pub struct TableWriter<W> {
    out: W,
    separator: u8,
    line: Vec<u8>,
}

impl<W: Write> TableWriter<W> {
    /// Starts a table: CSV if `format` says so, and otherwise TSV.
    pub fn new(out: W, format: ArrayFormat, header: &[&str]) -> Result<Self, WriteError> {
        let separator = if format == ArrayFormat::Csv { b',' } else { b'\t' };
        let mut table = Self { out, separator, line: Vec::new() };
        table.row(&header.iter().map(|&name| name.into()).collect::<Vec<_>>())?;
        Ok(table)
    }

    /// Writes a row.
    pub fn row(&mut self, cells: &[Cell<'_>]) -> Result<(), WriteError> {
        self.line.clear();
        push_joined(&mut self.line, self.separator, cells, |line, cell| match *cell {
            Cell::Number(value) => push_number(line, value),
            Cell::Text(text) => push_text(line, text, self.separator),
        });
        self.line.push(b'\n');
        Ok(self.out.write_all(&self.line)?)
    }

    /// Returns the destination.
    pub fn finish(self) -> W {
        self.out
    }
}

fn push_text(line: &mut Vec<u8>, text: &str, separator: u8) {
    let formula = text.trim_start().starts_with(['=', '+', '-', '@'])
        && !matches!(text, "+" | "-")
        && !text.parse::<f64>().is_ok_and(f64::is_finite);
    let guard = if formula { "'" } else { "" };
    if text.bytes().any(|byte| byte == separator || b"\"\t\r\n".contains(&byte)) {
        line.extend(format!("\"{guard}{}\"", text.replace('"', "\"\"")).bytes());
    } else {
        line.extend(guard.bytes().chain(text.bytes()));
    }
}
