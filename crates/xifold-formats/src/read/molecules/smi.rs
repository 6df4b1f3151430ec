//! A SMILES per line, and after it a name or further columns.

use xifold_core::Control;
use xifold_structures::Dataset;

use super::{Molecule, collect, without_bad};
use crate::read::context::Context;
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
    context: &mut Context,
    control: &Control,
) -> Parsed<Loaded> {
    let (item, mut lines) = (&options.item, records(text).peekable());
    if context.lines == 0 {
        let header = lines.next_if(|line| item.header.unwrap_or(is_heading(first_word(line).0)));
        context.smiles_header = header.map(str::to_owned);
    }
    let header = context.smiles_header.clone();
    let header = header.as_deref();
    let lines: Vec<_> = lines.filter(|&line| Some(line) != header).collect();
    let names = header.map(cells).unwrap_or_default();
    let mut column = |option: &'static str, wanted: Option<&str>| {
        let Some(wanted) = wanted else { return Ok(None) };
        let named = names.iter().position(|name| name.eq_ignore_ascii_case(wanted.trim()));
        let at = named.or_else(|| wanted.parse::<usize>().ok()?.checked_sub(1));
        let values = lines.iter().map(|line| non_blank(cells(line).get(at?)?));
        let values: Vec<_> = values.collect();
        match context.never_matches(option, &values) && !options.allow_unlabelled {
            false => Ok(Some(values)),
            true => Err(Fault::new(match header {
                Some(_) => {
                    format!("{option} {} is not one of {}", quote(wanted), list(names.clone()))
                }
                None => format!("{option} {} is not the number of a column", quote(wanted)),
            })),
        }
    };
    let targets = column("--target", item.target.as_deref())?;
    let is_target =
        |name: &String| name == "2" || names.get(1).is_some_and(|it| it.eq_ignore_ascii_case(name));
    let name_of = |row: usize| match targets.as_ref().and_then(|all| all[row].as_ref()) {
        _ if item.target.as_ref().is_some_and(is_target) => None,
        None if names.len() <= 2 => non_blank(rest_of(lines[row]).split('\t').next()?),
        _ => non_blank(cells(lines[row]).get(1)?),
    };
    let ids = match column("--id", item.id.as_deref())? {
        Some(ids) if !options.allow_unlabelled => ids,
        Some(ids) => {
            ids.into_iter().enumerate().map(|(row, id)| id.or_else(|| name_of(row))).collect()
        }
        None => (0..lines.len()).map(name_of).collect(),
    };
    let parse = |&line: &_| Molecule::from_smiles(line).map_err(|cause| (line, cause));
    let (graphs, bad) = collect(&lines, parse, control)?;
    let dataset = context.annotate(Dataset::single(graphs), ids, targets.unwrap_or_default())?;
    without_bad(Loaded::new(dataset, Format::Smiles), &bad, "row", text, options, context)
}
