//! An SVG document in which users' text stays text.

use std::fmt::{Arguments, Write};

pub(super) struct Svg(String);

impl Svg {
    pub(super) fn new(width: f64, height: f64) -> Self {
        Self(format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
             viewBox=\"0 0 {width} {height}\" font-family=\"sans-serif\" font-size=\"12\">\n\
             <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n"
        ))
    }

    /// Adds markup of our own.
    pub(super) fn add(&mut self, markup: Arguments<'_>) {
        let _ = writeln!(self.0, "{markup}");
    }

    /// Adds any text at a point, with `attributes` of our own.
    pub(super) fn text(&mut self, (x, y): (f64, f64), attributes: &str, text: &str) {
        let _ = write!(self.0, "<text transform=\"translate({x:.1} {y:.1})\" {attributes}>");
        for letter in text.chars() {
            match letter {
                '<' => self.0.push_str("&lt;"),
                '>' => self.0.push_str("&gt;"),
                '&' => self.0.push_str("&amp;"),
                // XML has no way to write these.
                '\0'..' ' | '\u{fffe}' | '\u{ffff}' => self.0.extend(letter.escape_default()),
                _ => self.0.push(letter),
            }
        }
        self.0.push_str("</text>\n");
    }

    /// Like [`text`](Self::text), reading from the bottom up.
    pub(super) fn text_upwards(&mut self, (x, y): (f64, f64), attributes: &str, text: &str) {
        self.add(format_args!("<g transform=\"translate({x:.1} {y:.1}) rotate(-90)\">"));
        self.text((0.0, 0.0), attributes, text);
        self.add(format_args!("</g>"));
    }

    pub(super) fn finish(self) -> String {
        self.0 + "</svg>\n"
    }
}
