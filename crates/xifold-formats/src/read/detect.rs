//! Which format a text is in.

use super::text::{all_lines, first_word};
use super::{brackets, inex, jsonl, molecules, svmlight, ts};
use crate::{Format, ItemOptions};

/// The format, from the extension of `name` and the first record. `more` text may follow.
pub(super) fn format(name: &str, text: &str, options: &ItemOptions, more: bool) -> Option<Format> {
    let named = Format::from_path(name);
    let is_sdf = || all_lines(text).take(5).any(molecules::sdf::is_counts_line);
    let found = || from_first_record(text, more);
    match named {
        Some(Format::Table) | None if options.column.is_some() => Some(Format::Table),
        // These extensions are in use for more than one format.
        Some(Format::Table) => found().filter(|&it| it == Format::Brackets).or(named),
        Some(Format::Brackets) => found().filter(|&it| it != Format::Table).or(named),
        Some(Format::PianoRoll) => found().filter(|&it| it == Format::Jsonl).or(named),
        Some(_) => named,
        None if is_sdf() => Some(Format::Sdf),
        None if name.ends_with("_A.txt") || name.ends_with("_graph_indicator.txt") => {
            Some(Format::Tu)
        }
        None => found().or_else(|| is_smiles(text).then_some(Format::Smiles)),
    }
}

fn from_first_record(text: &str, more: bool) -> Option<Format> {
    let is_note = |line: &str| {
        !line.contains("\t(") && (brackets::is_comment(line) || line.starts_with(['%', ';']))
    };
    let line = all_lines(text).map(str::trim_ascii).find(|it| !it.is_empty() && !is_note(it))?;
    let rest = text[line.as_ptr().addr() - text.as_ptr().addr()..].trim_ascii_end();
    let second = rest.get(1..).unwrap_or_default().trim_ascii_start();
    let after_tab = line.split_once('\t').map(|it| it.1.trim_ascii_start());
    let ends_trees = || {
        rest.ends_with(';') || more && all_lines(rest).any(|it| it.trim_ascii_end().ends_with(';'))
    };
    Some(match line.as_bytes()[0] {
        b'(' if ends_trees() || line.ends_with(';') => Format::Newick,
        b'(' => Format::Brackets,
        _ if after_tab.is_some_and(|it| it.starts_with('(')) && (more || rest.ends_with(')')) => {
            Format::Brackets
        }
        b'>' => Format::Fasta,
        b'@' if ts::TAGS.iter().any(|tag| tag.eq_ignore_ascii_case(first_word(second).0)) => {
            Format::Ts
        }
        b'@' => Format::Fasta,
        b'<' if is_html(rest.as_bytes()) => Format::Html,
        b'<' => Format::Xml,
        b'{' if second.split('"').nth(1).is_some_and(|key| jsonl::KEYS.contains(&key)) => {
            Format::Jsonl
        }
        b'{' => Format::PianoRoll,
        b'[' if ends_trees() => Format::Newick,
        b'[' => Format::PianoRoll,
        _ if svmlight::is_record(line) => Format::SvmlightTk,
        _ if is_conllu(line) => Format::Conllu,
        _ if inex::split_class(line)
            .is_some_and(|(class, _)| !class.contains([',', '\t', ' '])) =>
        {
            Format::Inex
        }
        _ if after_tab.is_some_and(|it| it.starts_with('(')) => Format::Brackets,
        _ if line.contains([',', ';', '\t']) => Format::Table,
        _ => return None,
    })
}

pub(super) fn is_html(bytes: &[u8]) -> bool {
    let starts = |it: &&[u8]| {
        bytes.trim_ascii_start().get(..it.len()).is_some_and(|start| start.eq_ignore_ascii_case(it))
    };
    [&b"<!doctype html"[..], b"<html"].iter().any(starts)
}

/// Ten cells, of which the first numbers the first word and the fourth is a tag.
fn is_conllu(line: &str) -> bool {
    let cells: Vec<_> = line.split('\t').take(11).collect();
    cells.len() == 10
        && (cells[0] == "1" || cells[0].starts_with("1-") || cells[0] == "0.1")
        && cells[3].parse::<f64>().is_err()
        && (cells[6] == "_" || cells[6].parse::<u32>().is_ok())
}

/// Whether the first lines all start with a molecule, or with a heading for one.
fn is_smiles(text: &str) -> bool {
    let mut words = super::text::records(text).take(10).map(|line| first_word(line).0).peekable();
    words.next_if(|word| molecules::smi::is_heading(word));
    let words: Vec<_> = words.collect();
    // DNA and prose may spell chains of atoms by chance, but not with rings, branches or bonds.
    words.iter().any(|word| word.contains(['1', '(', '=', '[']))
        && words.iter().all(|word| molecules::Molecule::from_smiles(word).is_ok())
}
