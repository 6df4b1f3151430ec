//! A SMILES per line, and after it a name or further columns.

use xifold_core::Control;
use xifold_structures::Dataset;

use super::{Molecule, collect, without_bad};
use crate::read::collect::annotate;
use crate::read::fault::{Fault, Parsed, list, quote};
use crate::read::text::{first_word, non_blank, records};
use crate::{Format, Loaded, ReadOptions};

/// Whether a heading announces SMILES, as `smiles` and `canonical_smiles` do.
pub(in crate::read) fn is_heading(name: &str) -> bool {
    name.split(|it: char| !it.is_alphabetic()).any(|word| word.eq_ignore_ascii_case("smiles"))
}

/// What follows the SMILES and any CXSMILES extension.
fn rest_of(line: &str) -> &str {
    let rest = &line[first_word(line).0.len()..];
    let extended = rest.strip_prefix(" |").and_then(|it| it.split_once('|'));
    let rest = extended.map_or(rest, |it| it.1).trim_start_matches(' ');
    rest.strip_prefix('\t').unwrap_or(rest)
}

fn cells(line: &str) -> Vec<&str> {
    let (mut cells, rest) = (vec![first_word(line).0], rest_of(line));
    if line.contains('\t') {
        cells.extend(rest.split('\t').map(str::trim));
    } else {
        cells.extend(rest.split_whitespace());
    }
    cells
}

pub(in crate::read) fn read(
    text: &str,
    options: &ReadOptions,
    control: &Control,
) -> Parsed<Loaded> {
    let (item, mut lines) = (&options.item, records(text).peekable());
    let header = lines.next_if(|line| item.header.unwrap_or(is_heading(first_word(line).0)));
    let lines: Vec<_> = lines.filter(|&line| Some(line) != header).collect();
    let names = header.map(cells).unwrap_or_default();
    let column = |option: &str, wanted: Option<&str>| {
        let Some(wanted) = wanted else { return Ok(None) };
        let named = names.iter().position(|name| name.eq_ignore_ascii_case(wanted.trim()));
        let at = named.or_else(|| wanted.parse::<usize>().ok()?.checked_sub(1));
        let values = lines.iter().map(|line| non_blank(cells(line).get(at?)?));
        let values: Vec<_> = values.collect();
        match values.iter().any(Option::is_some) {
            true => Ok(Some(values)),
            false if options.allow_unlabelled => Ok(None),
            false => Err(Fault::new(match header {
                Some(_) => {
                    format!("{option} {} is not one of {}", quote(wanted), list(names.clone()))
                }
                None => format!("{option} {} is not the number of a column", quote(wanted)),
            })),
        }
    };
    let targets = column("--target", item.target.as_deref())?;
    let name_of = |line: &&str| match &targets {
        None if names.len() <= 2 => non_blank(rest_of(line).split('\t').next()?),
        _ => non_blank(cells(line).get(1)?),
    };
    let is_target =
        |name: &String| name == "2" || names.get(1).is_some_and(|it| it.eq_ignore_ascii_case(name));
    let ids = match column("--id", item.id.as_deref())? {
        Some(ids) => ids,
        None if item.target.as_ref().is_some_and(is_target) => Vec::new(),
        None => lines.iter().map(name_of).collect(),
    };
    let parse = |&line: &_| Molecule::from_smiles(line).map_err(|cause| (line, cause));
    let (graphs, bad) = collect(&lines, parse, control)?;
    let dataset = annotate(Dataset::single(graphs), ids, targets.unwrap_or_default())?;
    without_bad(Loaded::new(dataset, Format::Smiles), &bad, "row", text, options)
}
