//! MDL molfiles and SD files, V2000 and V3000.

use std::collections::HashMap;
use std::ops::Range;
use std::str::FromStr;

use xifold_core::Control;
use xifold_structures::{Dataset, Vocabulary};

use super::molecule::{Atom, Order};
use super::{Molecule, collect, without_bad};
use crate::read::context::Context;
use crate::read::fault::{Fault, Parsed, list, quote};
use crate::read::text::{all_lines, non_blank, offset_in};
use crate::{Format, Loaded, ReadOptions};

/// A line, and what is wrong with it.
type Outcome<'a, T> = Result<T, (&'a str, String)>;

/// The line of counts is the fourth of a record.
const HEADER: usize = 3;

pub(in crate::read) fn is_counts_line(line: &str) -> bool {
    let version = line.trim_end().to_ascii_uppercase();
    (version.ends_with("V2000") || version.ends_with("V3000")) && number::<u16>(line, 0..3).is_ok()
}

fn ends_record(line: &str) -> bool {
    line.trim_end() == "$$$$"
}

/// `text`, which is whole lines, up to the end of its last whole record.
pub(in crate::read) fn whole_records(text: &str) -> &str {
    let end = text.rsplit('\n').find(|line| ends_record(line));
    &text[..end.map_or(0, |line| offset_in(text, line) + line.len() + 1)]
}

pub(in crate::read) fn read(
    text: &str,
    options: &ReadOptions,
    context: &mut Context,
    control: &Control,
) -> Parsed<Loaded> {
    let lines: Vec<_> = all_lines(text).collect();
    let records = lines.split(|line| ends_record(line));
    let records: Vec<_> =
        records.filter(|it| it.iter().any(|line| !line.trim().is_empty())).collect();
    let mut column = |option: &'static str, wanted: &Option<String>| {
        let Some(wanted) = wanted else { return Ok(None) };
        let values: Vec<_> = records.iter().map(|record| property(record, wanted)).collect();
        match context.never_matches(option, &values) && !options.allow_unlabelled {
            false => Ok(Some(values)),
            true => {
                let names: Vocabulary =
                    lines.iter().filter_map(|line| property_name(line)).collect();
                let known = if names.is_empty() { "none".to_owned() } else { list(names.texts()) };
                Err(Fault::new(format!(
                    "{option} {} is not a property; there are {known}",
                    quote(wanted)
                )))
            }
        }
    };
    let targets = column("--target", &options.item.target)?.unwrap_or_default();
    let title = |record: &&[&str]| non_blank(record[counts_at(record).checked_sub(HEADER)?]);
    let ids = match column("--id", &options.item.id)? {
        Some(ids) if !options.allow_unlabelled => ids,
        Some(ids) => {
            ids.into_iter().zip(&records).map(|(id, it)| id.or_else(|| title(it))).collect()
        }
        None => records.iter().map(title).collect(),
    };
    let (graphs, bad) = collect(&records, |record| molecule(record), control)?;
    let dataset = context.annotate(Dataset::single(graphs), ids, targets)?;
    without_bad(Loaded::new(dataset, Format::Sdf), &bad, "record", text, options, context)
}

/// Editors drop a blank title, or put blank lines between records. Old files state no version.
fn counts_at(record: &[&str]) -> usize {
    record.iter().position(|line| is_counts_line(line)).unwrap_or(HEADER)
}

fn property_name(line: &str) -> Option<&str> {
    Some(line.strip_prefix('>')?.split_once('<')?.1.rsplit_once('>')?.0.trim())
}

fn property(record: &[&str], wanted: &str) -> Option<String> {
    let find = |same: fn(&str, &str) -> bool| {
        record.iter().position(|line| property_name(line).is_some_and(|name| same(name, wanted)))
    };
    let at = find(|a, b| a == b).or_else(|| find(str::eq_ignore_ascii_case))?;
    let value = record[at + 1..].iter().map(|line| line.trim());
    let value = value.take_while(|line| !line.is_empty() && property_name(line).is_none());
    non_blank(&value.collect::<Vec<_>>().join(" "))
}

fn field(line: &str, columns: Range<usize>) -> &str {
    line.get(columns.start..columns.end.min(line.len())).unwrap_or_default().trim()
}

fn number<T: FromStr>(line: &str, columns: Range<usize>) -> Outcome<'_, T> {
    let place = (columns.start + 1, columns.end);
    field(line, columns).parse().map_err(|_| {
        (
            line,
            format!(
                "expected a whole number in columns {} to {} of {}",
                place.0,
                place.1,
                quote(line)
            ),
        )
    })
}

fn molecule<'a>(record: &[&'a str]) -> Outcome<'a, Molecule> {
    let cut = || (record[record.len() - 1], "the molecule ends before \"M  END\"".to_owned());
    let start = counts_at(record);
    let end = record.iter().skip(start).position(|line| line.starts_with("M  END"));
    let (&counts, table) = record
        .get(start..start + end.ok_or_else(cut)?)
        .and_then(<[_]>::split_first)
        .ok_or_else(cut)?;
    if let Some(line) = record[start + 1..].iter().find(|line| is_counts_line(line)) {
        return Err((line, "a second molecule starts without \"$$$$\" before it".into()));
    }
    let molecule = if counts.contains("3000") { v3000(table)? } else { v2000(counts, table)? };
    molecule.perceived().map_err(|cause| (counts, cause))
}

fn v2000<'a>(counts: &'a str, table: &[&'a str]) -> Outcome<'a, Molecule> {
    let (atoms, bonds): (usize, usize) = (number(counts, 0..3)?, number(counts, 3..6)?);
    if table.len() < atoms + bonds {
        return Err((
            counts,
            format!("there are fewer lines than {atoms} atoms and {bonds} bonds"),
        ));
    }
    let (mut molecule, properties) = (Molecule::default(), &table[atoms + bonds..]);
    let charges = || properties.iter().filter(|line| line.starts_with("M  CHG"));
    // Lines of charges or of radicals replace all those of the atoms' own lines.
    let replaced =
        charges().next().is_some() || properties.iter().any(|it| it.starts_with("M  RAD"));
    for &line in &table[..atoms] {
        let charge = match field(line, 36..39).parse::<i8>() {
            Ok(code @ 1..=7) if !replaced => 4 - code,
            _ => 0,
        };
        molecule.atoms.push(atom(line, field(line, 31..34), charge)?);
    }
    for &line in &table[atoms..atoms + bonds] {
        let ends = [number::<usize>(line, 0..3)?, number(line, 3..6)?];
        add_bond(&mut molecule, line, ends.map(|it| it.checked_sub(1)), field(line, 6..9))?;
    }
    for &line in charges() {
        let words: Vec<_> = line.split_whitespace().skip(3).collect();
        for pair in words.chunks(2) {
            let atom = pair[0]
                .parse::<usize>()
                .ok()
                .and_then(|it| molecule.atoms.get_mut(it.checked_sub(1)?));
            let found = atom.zip(pair.get(1).and_then(|it| it.parse().ok()));
            let (atom, charge) =
                found.ok_or((line, "expected pairs of an atom and a charge".into()))?;
            atom.charge = charge;
        }
    }
    Ok(molecule)
}

fn v3000<'a>(table: &[&'a str]) -> Outcome<'a, Molecule> {
    let (mut molecule, mut places) = (Molecule::default(), HashMap::new());
    let (mut block, mut whole) = (String::new(), String::new());
    for &line in table {
        let Some(content) = line.trim_end().strip_prefix("M  V30 ") else { continue };
        whole.push_str(content);
        if whole.ends_with('-') {
            whole.pop();
            continue;
        }
        match (&*block, &whole.split_whitespace().collect::<Vec<_>>()[..]) {
            (_, ["END", "CTAB"]) => break,
            (_, ["BEGIN", name, ..]) => block = (*name).to_owned(),
            (_, ["END", ..]) => block.clear(),
            ("ATOM", [number, symbol, rest @ ..]) => {
                let charge = rest.iter().find_map(|it| it.strip_prefix("CHG=")).unwrap_or("0");
                let charge =
                    charge.parse().map_err(|_| (line, "the charge is no number".into()))?;
                places.insert((*number).to_owned(), molecule.atoms.len());
                molecule.atoms.push(atom(line, symbol, charge)?);
            }
            ("BOND", [_, kind, one, other, ..]) => {
                add_bond(
                    &mut molecule,
                    line,
                    [one, other].map(|it| places.get(*it).copied()),
                    kind,
                )?;
            }
            ("ATOM" | "BOND", _) => return Err((line, "the line is cut short".into())),
            _ => {}
        }
        whole.clear();
    }
    Ok(molecule)
}

fn atom<'a>(line: &'a str, symbol: &str, charge: i8) -> Outcome<'a, Atom> {
    let element = match symbol {
        "D" | "T" => "H".to_owned(),
        "*" | "A" | "Q" | "R" | "R#" => "*".to_owned(),
        _ if (1..=2).contains(&symbol.len())
            && symbol.bytes().all(|it| it.is_ascii_alphabetic()) =>
        {
            symbol[..1].to_uppercase() + &symbol[1..].to_lowercase()
        }
        _ => return Err((line, format!("expected an element, found {}", quote(symbol)))),
    };
    Ok(Atom { element, charge, hydrogens: None, aromatic: false })
}

fn add_bond<'a>(
    molecule: &mut Molecule,
    line: &'a str,
    ends: [Option<usize>; 2],
    kind: &str,
) -> Outcome<'a, ()> {
    let count = molecule.atoms.len();
    let [Some(one), Some(other)] = ends.map(|end| end.filter(|&it| it < count)) else {
        return Err((line, format!("a bond ends at none of the {count} atoms")));
    };
    let order = match kind {
        _ if one == other => return Err((line, "a bond joins an atom to itself".into())),
        "1" => Order::Single,
        "2" => Order::Double,
        "3" => Order::Triple,
        "4" => Order::Aromatic,
        _ => return Err((line, format!("the bond type {} is not 1, 2, 3 or 4", quote(kind)))),
    };
    [one, other].into_iter().for_each(|it| molecule.atoms[it].aromatic |= order == Order::Aromatic);
    molecule.bonds.push((one, other, order));
    Ok(())
}
