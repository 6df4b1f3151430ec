//! The lines of SVM-light-TK and KeLP: a class, then trees, vectors and strings between marks.

use xifold_core::{Bytes, Control};
use xifold_structures::{Dataset, Field, Sequences, SparseLabels, Structures, Vocabulary};

use super::collect::{AnyLabels, Trees};
use super::context::Context;
use super::fault::{Fault, Parsed, quote};
use super::text::{finite_number, first_word, non_blank, records};
use super::{brackets, column};
use crate::ItemOptions;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Tree,
    Sparse,
    Dense,
    Text,
}

/// Each kind, with what follows the `B` and `E` of its marks, and the name of unnamed fields.
const KINDS: [(Kind, &str, &str); 4] = [
    (Kind::Tree, "T", "tree"),
    (Kind::Sparse, "V", "vector"),
    (Kind::Dense, "DV", "dense"),
    (Kind::Text, "S", "text"),
];

struct Mark<'a> {
    kind: Kind,
    begins: bool,
    name: Option<&'a str>,
}

/// A field as earlier pieces of the file had it.
#[derive(Clone)]
pub(super) struct FieldKey {
    kind: Kind,
    name: Option<String>,
    rank: usize,
}

/// One field's text in the items that have it.
struct Part<'a> {
    kind: Kind,
    name: Option<&'a str>,
    /// Which unnamed field of its kind this is.
    rank: usize,
    texts: Vec<(usize, &'a str)>,
}

pub(super) fn read(
    text: &str,
    options: &ItemOptions,
    context: &mut Context,
    control: &Control,
) -> Parsed<Dataset> {
    let lines: Vec<_> = records(text).collect();
    let known = std::mem::take(&mut context.svmlight);
    let mut parts: Vec<_> = known
        .iter()
        .map(|key| Part {
            kind: key.kind,
            name: key.name.as_deref(),
            rank: key.rank,
            texts: Vec::new(),
        })
        .collect();
    let mut keys: Vocabulary = parts.iter().map(|it| key_of(it.kind, it.name, it.rank)).collect();
    let mut targets = Vec::new();
    for (item, line) in lines.iter().enumerate() {
        control.check()?;
        let target = split_line(line, |kind, name, rank, text| {
            let key = keys.intern(&key_of(kind, name, rank)) as usize;
            if key == parts.len() {
                if !known.is_empty() {
                    let cause =
                        format!("this line has a field that the first {} lack", context.lines);
                    return Err(Fault::at(line, cause));
                }
                parts.push(Part { kind, name, rank, texts: Vec::new() });
            }
            let part = &mut parts[key];
            if part.kind != kind || part.texts.last().is_some_and(|last| last.0 == item) {
                let name = quote(name.unwrap_or_default());
                return Err(Fault::at(line, format!("two fields are called {name}")));
            }
            part.texts.push((item, text));
            Ok(())
        })?;
        targets.push(non_blank(target));
    }
    if parts.is_empty() {
        return Err(Fault::unfinished(text, "no line holds a tree or a vector"));
    }
    control.reserve("the fields", Bytes::of::<u32>(parts.len() as f64 * lines.len() as f64))?;
    parts.sort_by_key(|part| part.name.is_none().then_some((part.kind, part.rank)));

    let (mut fields, mut unnamed) = (Vec::new(), [0; KINDS.len()]);
    for part in &parts {
        control.check()?;
        let (count, stem) = (&mut unnamed[part.kind as usize], KINDS[part.kind as usize].2);
        *count += usize::from(part.name.is_none());
        let name = match (part.name, *count) {
            (Some(name), _) => name.to_owned(),
            _ if parts.len() == 1 => Dataset::DEFAULT_FIELD.to_owned(),
            (_, 1) => stem.to_owned(),
            (_, count) => format!("{stem}{count}"),
        };
        // A vector of zeros may be left out.
        let has = |item| part.texts.get(item).is_some_and(|text: &(usize, _)| text.0 == item);
        if let Some(item) = (0..lines.len()).find(|&item| part.kind != Kind::Sparse && !has(item)) {
            let cause = format!("this line lacks the field {}, which others have", quote(&name));
            return Err(Fault::at(lines[item], cause));
        }
        fields.push(Field { name, structures: structures(part, lines.len(), options, control)? });
    }
    let key =
        |it: &Part<'_>| FieldKey { kind: it.kind, name: it.name.map(str::to_owned), rank: it.rank };
    context.svmlight = parts.iter().map(key).collect();
    context.annotate(Dataset::new(fields)?, Vec::new(), targets)
}

fn key_of(kind: Kind, name: Option<&str>, rank: usize) -> String {
    name.map_or_else(|| format!("|{}|{rank}", kind as u8), str::to_owned)
}

/// Hands each field of `line` to `found`, and returns the class.
fn split_line<'a>(
    line: &'a str,
    mut found: impl FnMut(Kind, Option<&'a str>, usize, &'a str) -> Parsed<()>,
) -> Parsed<&'a str> {
    if line.contains("|BP|") {
        return Err(Fault::at(line, "KeLP's example pairs, |BP|, are not supported"));
    }
    if next_mark(line).1.is_none() && has_broken_marks(line) {
        return Err(Fault::at(
            line,
            "the bars of |BT| and |ET| have been replaced, as a spreadsheet does; restore them",
        ));
    }
    let (class, mut rest) = match first_word(line) {
        (word, _) if next_mark(word).0.is_empty() || word.contains(':') && !word.contains('|') => {
            ("", line)
        }
        (word, _) => line.split_at(next_mark(word).0.len()),
    };
    let (mut open, mut ranks) = (None::<Mark<'_>>, [0; KINDS.len()]);
    let mut bare_seen = false;
    loop {
        let (text, mark, after) = next_mark(rest);
        let text = text.trim_ascii();
        match (&open, &mark) {
            (Some(open), Some(mark)) if mark.begins || mark.kind == open.kind => {
                ranks[open.kind as usize] += 1;
                found(open.kind, open.name, ranks[open.kind as usize], text)?;
            }
            (Some(open), _) => {
                let end = KINDS[open.kind as usize].1;
                return Err(Fault::at(line, format!("|E{end}| is missing")));
            }
            (None, _) => {
                // SVM-light-TK's first vector has no opening mark.
                let words = text.split('#').next().unwrap_or_default().trim_ascii();
                if !words.is_empty() && !std::mem::replace(&mut bare_seen, true) {
                    found(Kind::Sparse, None, 0, words)?;
                } else if !words.is_empty() {
                    return Err(Fault::at(words, format!("{} is in no field", quote(words))));
                }
                if mark.is_none() || text.contains('#') {
                    return Ok(class);
                }
            }
        }
        (open, rest) = (mark.filter(|mark| mark.begins), after);
    }
}

/// The text before the first mark, the mark, and the text after it.
fn next_mark(text: &str) -> (&str, Option<Mark<'_>>, &str) {
    let mut start = None;
    for end in memchr::memchr_iter(b'|', text.as_bytes()) {
        if let Some(start) = start.replace(end)
            && let Some(mark) = mark(&text[start + 1..end])
        {
            return (&text[..start], Some(mark), &text[end + 1..]);
        }
    }
    (text, None, "")
}

fn mark(inside: &str) -> Option<Mark<'_>> {
    let letters = inside.strip_prefix(['B', 'E'])?;
    let (letters, name) = letters.split_once(':').map_or((letters, None), |it| (it.0, Some(it.1)));
    let kind = KINDS.iter().find(|kind| kind.1 == letters)?.0;
    Some(Mark { kind, begins: inside.starts_with('B'), name })
}

/// Whether `line` has a tree between marks whose bars became a table's delimiter.
fn has_broken_marks(line: &str) -> bool {
    line.contains("ET")
        && [',', ';', '\t'].into_iter().any(|bar| {
            let mut cells = line.split(bar).map(|cell| cell.trim_matches([' ', '"']));
            cells.any(|it| it == "BT" || it.starts_with("BT:"))
                && cells.any(|it| it == "ET")
                && line.contains('(')
        })
}

/// Whether `line` has a mark, or looks like `CLASS INDEX:VALUE …`.
pub(super) fn is_record(line: &str) -> bool {
    let pair = first_word(first_word(line).1).0.split_once(':');
    let numbered = pair.is_some_and(|(index, value)| {
        (index == "qid" || index.parse::<u64>().is_ok()) && finite_number(value).is_ok()
    });
    next_mark(line).1.is_some() || has_broken_marks(line) || numbered && !line.contains(',')
}

fn structures(
    part: &Part<'_>,
    items: usize,
    options: &ItemOptions,
    control: &Control,
) -> Parsed<Structures> {
    let mut texts = part.texts.iter().map(|text| text.1);
    Ok(match part.kind {
        Kind::Tree => {
            let mut trees = Trees::default();
            texts.try_for_each(|text| brackets::whole(text, false, &mut trees).map(drop))?;
            trees.finish()?.into()
        }
        Kind::Text => {
            column::read(texts, options, |item, fault| fault.moved_to(part.texts[item].1), control)?
                .0
        }
        Kind::Dense => {
            let mut labels = AnyLabels::default();
            for text in texts {
                let values = text.split([',', ' ', '\t']).filter(|value| !value.is_empty());
                let row = values.map(finite_number).collect::<Parsed<Vec<_>>>()?;
                labels.push_dense(&row).map_err(|fault| fault.moved_to(text))?;
            }
            Sequences::from_vectors(labels.finish()?)?.into()
        }
        Kind::Sparse => {
            let mut labels = SparseLabels::named(Vocabulary::default());
            let mut texts = part.texts.iter().peekable();
            for item in 0..items {
                let text = texts.next_if(|text| text.0 == item).map_or("", |text| text.1);
                let pushed = labels.push_named(entries(text, part.name.is_none())?);
                pushed.map_err(|error| Fault::from(error).moved_to(text))?;
            }
            Sequences::from_vectors(labels)?.into()
        }
    })
}

fn entries(text: &str, svmlight: bool) -> Parsed<Vec<(&str, f64)>> {
    let mut entries = Vec::new();
    for pair in text.split_ascii_whitespace() {
        match pair.rsplit_once(':') {
            Some(("qid" | "sid" | "cost", _)) if svmlight => {}
            Some((feature, value)) => entries.push((feature, finite_number(value)?)),
            None => {
                return Err(Fault::at(
                    pair,
                    format!("expected FEATURE:VALUE, not {}", quote(pair)),
                ));
            }
        }
    }
    Ok(entries)
}
