//! Molecules as graphs of their heavy atoms.

mod molecule;
mod rings;
pub(super) mod sdf;
pub(super) mod smi;

use rayon::prelude::*;
use xifold_core::Control;
use xifold_structures::{Graphs, GraphsBuilder, SymbolLabels};

pub(super) use self::molecule::Molecule;
use super::context::Context;
use super::fault::{Fault, Parsed};
use super::text::offset_in;
use crate::{Loaded, ReadOptions};

/// Molecules parsed in parallel before they are copied into the collection.
const WAVE: usize = 4096;

/// A record that is no molecule.
pub(super) struct Bad<'a> {
    pub(super) item: usize,
    /// Where it stands in the file.
    place: &'a str,
    pub(super) cause: String,
}

/// A graph for each of `records`, which is empty for those that are bad.
pub(super) fn collect<'a, R: Sync>(
    records: &[R],
    parse: impl Fn(&R) -> Result<Molecule, (&'a str, String)> + Sync,
    control: &Control,
) -> Parsed<(Graphs, Vec<Bad<'a>>)> {
    let (mut builder, mut labels) = (GraphsBuilder::default(), SymbolLabels::default());
    let (mut bad, stage) = (Vec::new(), control.stage("molecules", records.len()));
    for wave in records.chunks(WAVE) {
        for outcome in wave.par_iter().map(&parse).collect::<Vec<_>>() {
            match outcome {
                Ok(molecule) => molecule.add_to(&mut builder, &mut labels)?,
                Err((place, cause)) => {
                    bad.push(Bad { item: builder.graphs(), place, cause });
                    builder.graph(0)?;
                }
            }
        }
        stage.advance(wave.len())?;
    }
    Ok((builder.finish(labels)?, bad))
}

/// Fails at the first `bad` record of `text` or, with `--skip-bad`, drops and lists them all.
pub(super) fn without_bad(
    mut loaded: Loaded,
    bad: &[Bad<'_>],
    noun: &str,
    text: &str,
    options: &ReadOptions,
    context: &mut Context,
) -> Parsed<Loaded> {
    let Some(first) = bad.first() else { return Ok(loaded) };
    let (count, all) = (bad.len(), loaded.dataset.len());
    let before = context.records - all;
    context.skipped += count;
    let none_good = context.skipped == context.records && !context.more;
    if !options.skip_bad || none_good {
        let advice = match count {
            _ if none_good => "no molecule in the file can be read".to_owned(),
            _ if context.more => format!("--skip-bad leaves out such {noun}s"),
            1 => "--skip-bad leaves it out".to_owned(),
            _ => format!("--skip-bad leaves out all {count} such {noun}s"),
        };
        let cause = format!("{noun} {}: {}; {advice}", before + first.item + 1, first.cause);
        return Err(Fault::at(first.place, cause));
    }
    let (mut line, mut counted) = (context.lines + 1, 0);
    for Bad { item, place, cause } in bad {
        let offset = offset_in(text, place);
        line += memchr::memchr_iter(b'\n', &text.as_bytes()[counted..offset]).count();
        counted = offset;
        loaded.notes.push(format!("skipped {noun} {} (line {line}): {cause}", before + item + 1));
    }
    let is_good = |item: &usize| bad.binary_search_by_key(item, |it| it.item).is_err();
    let kept: Vec<_> = (0..all).filter(is_good).collect();
    loaded.dataset = loaded.dataset.select(&kept)?;
    for cells in &mut loaded.aside {
        *cells = kept.iter().map(|&item| std::mem::take(&mut cells[item])).collect();
    }
    Ok(loaded)
}
