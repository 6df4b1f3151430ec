//! A command's findings, as aligned lines for people or as one JSON object.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;
use serde_json::{Map, Value};

use crate::session::Session;

#[derive(Default)]
pub(crate) struct Report {
    lines: Vec<(String, String)>,
    json: Map<String, Value>,
}

impl Report {
    /// Adds a fact to both forms. People see the key with spaces for its underscores.
    pub(crate) fn fact(&mut self, key: &str, value: impl Into<Value> + Display) -> &mut Self {
        self.line(&key.replace('_', " "), &value).json(key, value)
    }

    /// Adds a line for people alone.
    pub(crate) fn line(&mut self, label: &str, text: impl Display) -> &mut Self {
        self.lines.push((printable(label), printable(&text.to_string())));
        self
    }

    /// Adds a key to the JSON form alone.
    pub(crate) fn json(&mut self, key: &str, value: impl Into<Value>) -> &mut Self {
        self.json.insert(key.to_owned(), value.into());
        self
    }

    pub(crate) fn print(&self, session: &Session) -> Result<()> {
        self.write(session, io::stdout())
    }

    /// Prints the report of a command that wrote to `output`, out of the way if that is standard output.
    pub(crate) fn print_beside(&self, output: &Path, session: &Session) -> Result<()> {
        if ["-", "/dev/stdout"].map(Path::new).contains(&output) {
            self.write(session, io::stderr())
        } else {
            self.print(session)
        }
    }

    fn write(&self, session: &Session, out: impl Write) -> Result<()> {
        let mut out = io::BufWriter::new(out);
        if session.json {
            serde_json::to_writer(&mut out, &self.json).map_err(io::Error::from)?;
            writeln!(out)?;
        } else {
            let paired = self.lines.iter().filter(|line| !line.1.is_empty());
            let width = paired.map(|line| line.0.chars().count()).max().unwrap_or(0);
            for (label, text) in &self.lines {
                writeln!(out, "{}", format!("{label:width$}  {text}").trim_end())?;
            }
        }
        Ok(out.flush()?)
    }
}

/// Users' text, with the control characters that would steer a terminal spelled out.
pub(crate) fn printable(text: &str) -> String {
    let spell =
        |it: char| if it.is_control() { it.escape_default().collect() } else { it.to_string() };
    text.chars().map(spell).collect()
}

/// A share as a percentage, which reads 100% only if it is.
pub(crate) fn percent(share: f64) -> String {
    let rounded_down = (share * 10_000.0 + 1e-7).floor() / 100.0;
    format!("{rounded_down}%")
}

/// A number to four significant digits.
pub(crate) fn number(value: f64) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        size @ 1e-3..1e6 => format!("{value:.*}", (3.0 - size.log10().floor()).max(0.0) as usize),
        _ => format!("{value:.3e}"),
    }
}

/// The first few of `values` and the last.
pub(crate) fn some_numbers(values: &[f64]) -> String {
    let list = |values: &[f64]| values.iter().map(|&it| number(it)).collect::<Vec<_>>().join(", ");
    match values {
        [first @ .., last] if values.len() > 8 => {
            format!("{}, …, {}", list(&first[..6]), number(*last))
        }
        _ => list(values),
    }
}
