use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::Write;

use xifold_structures::{
    Dataset, DenseLabels, Forest, Labels, Sequences, Structures, SymbolLabels, Visit,
};

use super::matrix::{write_f64s, write_npy_header};
use super::{jsonl, push_joined, push_list, push_number};
use crate::escape::escape;
use crate::format::PIANO_KEYS;
use crate::read::fold;
use crate::{Format, WriteError};

/// The text format that users of such structures expect; `jsonl` where there is none.
pub fn natural_format(structures: &Structures) -> Format {
    let keys = || PIANO_KEYS.map(|note| note.to_string());
    match (structures, structures.labels()) {
        (Structures::Trees(_), Labels::Symbols(_)) => Format::Brackets,
        (Structures::Trees(_) | Structures::Graphs(_), _) => Format::Jsonl,
        (_, Labels::Symbols(labels)) if unfit_for_fasta(labels).is_none() => Format::Fasta,
        (_, Labels::Dense(_)) => Format::Ts,
        (_, labels @ Labels::Sparse(sparse))
            if sparse.names().is_some_and(|it| it.texts().take(keys().len()).eq(keys()))
                && notes_of_features(labels).is_some() =>
        {
            Format::PianoRoll
        }
        _ => Format::Jsonl,
    }
}

/// Writes `dataset` as `brackets`, `fasta`, `ts`, `npy`, `piano-roll` or `jsonl`.
///
/// Fails before the first byte if the format cannot hold the structures. `jsonl` keeps everything;
/// `brackets` and `ts` keep targets, and `fasta` keeps ids. In a piano roll a note sounds when its
/// value exceeds 1/2.
pub fn write_dataset(
    mut out: impl Write,
    dataset: &Dataset,
    format: Format,
) -> Result<(), WriteError> {
    let out = &mut out;
    let unsuitable = |what: String| WriteError::Unsuitable { format, what };
    let structures = match dataset.fields() {
        _ if format == Format::Jsonl => return Ok(jsonl::write(out, dataset)?),
        [only] => &only.structures,
        _ => return Err(unsuitable("several fields".into())),
    };
    match (format, structures, structures.labels()) {
        (Format::Brackets, Structures::Trees(forest), Labels::Symbols(labels)) => {
            let (names, mut line) = (escaped_names(labels), String::new());
            for item in 0..forest.len() {
                line.clear();
                if let Some(target) = dataset.targets().and_then(|it| it[item].as_deref()) {
                    line.extend([&*escape(target), "\t"]);
                }
                push_tree(&mut line, forest, labels, &names, item);
                line.push('\n');
                out.write_all(line.as_bytes())?;
            }
            Ok(())
        }
        (Format::Fasta, Structures::Sequences(sequences), Labels::Symbols(labels)) => {
            if let Some(symbol) = unfit_for_fasta(labels) {
                return Err(unsuitable(format!("the symbol {symbol:?}")));
            }
            for (item, steps) in sequences.ranges().enumerate() {
                let id = dataset.id(item).replace(char::is_whitespace, "_");
                writeln!(out, ">{id}\n{}", steps.map(|it| labels.text(it)).collect::<String>())?;
            }
            Ok(())
        }
        (Format::Ts, Structures::Sequences(sequences), Labels::Dense(labels)) => {
            write_ts(out, sequences, labels, dataset.targets())
        }
        (Format::Npy, Structures::Sequences(sequences), Labels::Dense(labels)) => {
            let (items, steps, width) = (sequences.len(), sequences.longest(), labels.width());
            if sequences.ranges().any(|range| range.len() != steps) {
                return Err(unsuitable("sequences of unequal lengths".into()));
            }
            let shape: &[usize] = if steps == 1 { &[items, width] } else { &[items, steps, width] };
            write_npy_header(out, "<f8", shape)?;
            Ok(write_f64s(out, labels.values())?)
        }
        (Format::PianoRoll, Structures::Sequences(sequences), labels) => {
            let notes = notes_of_features(labels);
            let what = "features other than MIDI notes or the 88 keys of a piano";
            write_piano_roll(out, sequences, &notes.ok_or_else(|| unsuitable(what.into()))?)
        }
        (Format::Brackets | Format::Fasta | Format::Ts | Format::Npy | Format::PianoRoll, ..) => {
            Err(unsuitable(structures.kind()))
        }
        _ => Err(unsuitable("output, as it is only read".into())),
    }
}

/// Each tree as a line of brackets, unless the labels are vectors.
///
/// ```
/// use xifold_formats::{parse_brackets, to_brackets};
///
/// let forest = parse_brackets(["( (S(NP it)()(VP (works))) )"])?;
/// assert_eq!(to_brackets(&forest).unwrap(), ["(S (NP it) () (VP works))"]);
/// # Ok::<(), xifold_formats::ReadError>(())
/// ```
pub fn to_brackets(forest: &Forest) -> Option<Vec<String>> {
    let labels = forest.labels().as_symbols()?;
    let names = escaped_names(labels);
    let mut lines = vec![String::new(); forest.len()];
    lines.iter_mut().enumerate().for_each(|(at, line)| push_tree(line, forest, labels, &names, at));
    Some(lines)
}

fn escaped_names(labels: &SymbolLabels) -> Vec<Cow<'_, str>> {
    labels.vocabulary().texts().map(escape).collect()
}

fn push_tree(
    line: &mut String,
    forest: &Forest,
    labels: &SymbolLabels,
    names: &[Cow<'_, str>],
    item: usize,
) {
    let root = forest.root(item);
    // A bare word right after "(" would be read as the label.
    let (mut after_blank, mut bare) = (false, false);
    for visit in forest.walk(item) {
        match visit {
            Visit::Enter(node) => {
                let (slots, is_root) = (forest.children(node).len(), Some(node) == root);
                bare = slots == 0 && !is_root && !after_blank;
                // A blank root with one child would be read as the outer pair.
                after_blank = labels.text(node).is_empty() && slots > usize::from(is_root);
                line.push_str(if is_root { "" } else { " " });
                line.push_str(if bare { "" } else { "(" });
                line.push_str(if after_blank {
                    ""
                } else {
                    &names[labels.symbols()[node] as usize]
                });
            }
            Visit::Empty => {
                line.push_str(if root.is_some() { " ()" } else { "()" });
                after_blank = false;
            }
            Visit::Leave(_) if std::mem::take(&mut bare) => {}
            Visit::Leave(_) => line.push(')'),
        }
    }
}

/// A symbol that would not read back as itself.
fn unfit_for_fasta(labels: &SymbolLabels) -> Option<&str> {
    let fits = |letter: char| {
        fold(letter) == letter
            && !(letter.is_whitespace() || letter.is_control() || ">;#".contains(letter))
    };
    labels.vocabulary().texts().find(|text| !text.parse().is_ok_and(fits))
}

fn write_ts(
    out: &mut impl Write,
    sequences: &Sequences,
    labels: &DenseLabels,
    targets: Option<&[Option<String>]>,
) -> Result<(), WriteError> {
    let classes: BTreeSet<_> =
        targets.into_iter().flatten().flatten().map(String::as_str).collect();
    let special = |it: char| it.is_whitespace() || it.is_control() || ":,".contains(it);
    if let Some(class) = classes.iter().find(|it| matches!(**it, "" | "?") || it.contains(special))
    {
        return Err(WriteError::Unsuitable {
            format: Format::Ts,
            what: format!("the class {class:?}"),
        });
    }
    let (width, longest) = (labels.width(), sequences.longest());
    let has_empty = sequences.ranges().any(|steps| steps.is_empty());
    let equal = !has_empty && sequences.ranges().all(|steps| steps.len() == longest);
    writeln!(out, "@problemName data\n@timeStamps false\n@missing {has_empty}")?;
    writeln!(out, "@univariate {}\n@dimensions {width}\n@equalLength {equal}", width == 1)?;
    if equal {
        writeln!(out, "@seriesLength {longest}")?;
    }
    let classes: String = classes.into_iter().flat_map(|class| [" ", class]).collect();
    writeln!(out, "@classLabel {}{classes}\n@data", targets.is_some())?;

    let mut line = Vec::new();
    for (item, steps) in sequences.ranges().enumerate() {
        line.clear();
        push_joined(&mut line, b':', 0..width, |line, channel| {
            // One step of padding keeps an empty series from being a blank line.
            line.extend(steps.is_empty().then_some(b'?'));
            push_joined(line, b',', steps.clone().map(|it| labels.row(it)[channel]), push_number);
        });
        if let Some(targets) = targets {
            line.push(b':');
            line.extend(targets[item].as_deref().unwrap_or("?").bytes());
        }
        line.push(b'\n');
        out.write_all(&line)?;
    }
    Ok(())
}

fn notes_of_features(labels: &Labels) -> Option<Vec<u8>> {
    match labels.names() {
        Some(names) => names.texts().map(|it| it.parse().ok().filter(|&note| note < 128)).collect(),
        None => (labels.width() == PIANO_KEYS.len()).then(|| PIANO_KEYS.collect()),
    }
}

fn write_piano_roll(
    out: &mut impl Write,
    sequences: &Sequences,
    notes: &[u8],
) -> Result<(), WriteError> {
    let (mut line, mut chord) = (Vec::new(), Vec::new());
    out.write_all(b"[")?;
    for (item, steps) in sequences.ranges().enumerate() {
        line.clear();
        line.extend(if item == 0 { "\n" } else { ",\n" }.bytes());
        push_list(&mut line, steps, |line, step| {
            let sounding = sequences.labels().get(step).entries().filter(|entry| entry.1 > 0.5);
            chord.extend(sounding.map(|entry| notes[entry.0 as usize]));
            chord.sort_unstable();
            push_list(line, chord.drain(..).map(f64::from), push_number);
        });
        out.write_all(&line)?;
    }
    Ok(out.write_all(b"\n]\n")?)
}
