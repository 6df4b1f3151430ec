//! Source code as syntax trees, one per function or file.

mod files;
#[cfg(feature = "code")]
mod grammar;
#[cfg(feature = "code")]
mod syntax;

use xifold_core::Control;
use xifold_structures::{Dataset, Field, ForestBuilder, SymbolLabels, Vocabulary};

pub(super) use self::files::{is_among, is_vendored, read_files};
#[cfg(feature = "code")]
use self::syntax::parse;
use super::collect::annotate;
use super::fault::{Fault, Parsed};
use crate::{Format, Language, Loaded, ReadOptions, Unit};

/// Ends a node in [`Source::items`].
const CLOSE: u32 = u32::MAX;
/// The memory that the parser takes per byte of source.
const GROWTH: f64 = 60.0;

/// One parsed file.
#[derive(Default)]
struct Source {
    /// Each item's first line, and its nodes in the order of brackets: a symbol opens one.
    items: Vec<(usize, Vec<u32>)>,
    vocabulary: Vocabulary,
    /// The line of the first syntax error.
    error: Option<usize>,
}

#[cfg(not(feature = "code"))]
fn parse(_: &str, _: Language, _: &crate::ItemOptions, _: &Control) -> Parsed<Source> {
    Err(Fault::new("source code is read only with the cargo feature `code`"))
}

/// One file.
pub(super) fn read(
    name: &str,
    text: &str,
    options: &ReadOptions,
    control: &Control,
) -> Parsed<Loaded> {
    let language = options.language.or_else(|| Language::from_path(name));
    let language =
        language.ok_or_else(|| Fault::new("cannot tell the language; give --language"))?;
    let mut items = Items::default();
    items.add(name, None, parse(text, language, &options.item, control)?, options)?;
    items.finish(Vec::new())
}

/// The items of the files so far.
#[derive(Default)]
struct Items {
    shape: ForestBuilder,
    vocabulary: Vocabulary,
    symbols: Vec<u32>,
    ids: Vec<Option<String>>,
    classes: Vec<Option<String>>,
    with_errors: Vec<String>,
    without_functions: Vec<String>,
}

impl Items {
    fn add(
        &mut self,
        path: &str,
        class: Option<&str>,
        source: Source,
        options: &ReadOptions,
    ) -> Parsed<()> {
        self.with_errors.extend(source.error.map(|line| format!("{path}:{line}")));
        self.without_functions.extend(source.items.is_empty().then(|| path.to_owned()));
        let symbols: Vec<_> =
            source.vocabulary.texts().map(|it| self.vocabulary.intern(it)).collect();
        for (line, nodes) in source.items {
            let by_file = options.item.unit == Some(Unit::File);
            self.ids.push(Some(if by_file { path.to_owned() } else { format!("{path}:{line}") }));
            self.classes.push(class.map(str::to_owned));
            for node in nodes {
                if node == CLOSE {
                    self.shape.close()?;
                } else {
                    self.symbols.push(symbols[node as usize]);
                    self.shape.open()?;
                }
            }
        }
        Ok(())
    }

    fn finish(self, mut notes: Vec<String>) -> Parsed<Loaded> {
        if self.ids.is_empty() {
            let errors = note("; there are syntax errors", &self.with_errors).unwrap_or_default();
            return Err(Fault::new(format!(
                "no function is defined{errors}; --unit file reads whole files"
            )));
        }
        notes.extend(note(
            "left out as they define no function (see --unit)",
            &self.without_functions,
        ));
        notes.extend(note("read in spite of syntax errors", &self.with_errors));
        let structures =
            self.shape.finish(SymbolLabels::new(self.vocabulary, self.symbols)?)?.into();
        let dataset = Dataset::new(vec![Field { name: crate::CODE_FIELD.into(), structures }])?;
        Ok(Loaded {
            notes,
            ..Loaded::new(annotate(dataset, self.ids, self.classes)?, Format::Code)
        })
    }
}

/// What happened to `names`, with the first few of them.
fn note(what: &str, names: &[String]) -> Option<String> {
    let (shown, rest) = names.split_at(names.len().min(3));
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    (!names.is_empty()).then(|| format!("{what}: {}{more}", shown.join(", ")))
}
