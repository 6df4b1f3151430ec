//! Pieces of text, each of which holds one item.

use xifold_core::Control;
use xifold_structures::{Dataset, Sequences, Structures};

use super::collect::{Trees, annotate};
use super::fault::{Fault, Parsed, Place};
use super::molecules::{self, Molecule};
use super::text::non_blank;
use super::{brackets, newick};
use crate::{ItemOptions, ReadAs, ReadError};

/// A whole file as one item, without its last line ends.
pub(super) fn read_file(text: &str, options: &ItemOptions, control: &Control) -> Parsed<Dataset> {
    let text = text.replace("\r\n", "\n");
    let only = std::iter::once(text.trim_end_matches('\n'));
    let (structures, classes) = read(only, options, |_, fault| fault.located_in(&text), control)?;
    annotate(Dataset::single(structures), Vec::new(), classes)
}

/// Reads each of `texts` as `--as` says. Also returns the classes that roots gave, if any did.
/// `place` puts a fault of the item with that number where it belongs.
pub(super) fn read<'a>(
    texts: impl Iterator<Item = &'a str>,
    options: &ItemOptions,
    place: impl Fn(usize, Fault) -> Fault,
    control: &Control,
) -> Parsed<(Structures, Vec<Option<String>>)> {
    let (mut trees, mut classes) = (Trees::default(), Vec::new());
    let from_root = options.class_from_root == Some(true);
    let structures = match options.read_as.unwrap_or(ReadAs::Text) {
        ReadAs::Text => Sequences::from_strings(texts)?.into(),
        ReadAs::Words => Sequences::from_tokens(texts.map(str::split_whitespace))?.into(),
        ReadAs::Brackets => {
            for (item, text) in texts.enumerate() {
                let root = brackets::whole(text, from_root, &mut trees);
                let root = root.map_err(|fault| place(item, fault))?;
                classes.extend(from_root.then(|| non_blank(root)));
            }
            trees.finish()?.into()
        }
        ReadAs::Smiles => {
            let parse =
                |text: &&'a str| Molecule::from_smiles(text).map_err(|cause| (*text, cause));
            let (graphs, bad) = molecules::collect(&texts.collect::<Vec<_>>(), parse, control)?;
            if let Some(first) = bad.first() {
                return Err(place(first.item, Fault::new(&first.cause)));
            }
            graphs.into()
        }
        ReadAs::Newick => {
            for (item, text) in texts.enumerate() {
                newick::whole(text, &mut trees).map_err(|fault| place(item, fault))?;
            }
            trees.finish()?.into()
        }
    };
    Ok((structures, classes))
}

/// Parses an item from each string. An error's line is the string's position, from 1.
///
/// ```
/// use xifold_formats::{ReadAs, parse_items};
///
/// let molecules = parse_items(&["CCO", "c1ccccc1"], ReadAs::Smiles, &Default::default())?;
/// assert_eq!(molecules.labels().len(), 9);
/// # Ok::<(), xifold_formats::ReadError>(())
/// ```
pub fn parse_items(
    texts: &[impl AsRef<str>],
    syntax: ReadAs,
    control: &Control,
) -> Result<Structures, ReadError> {
    let options = ItemOptions { read_as: Some(syntax), ..ItemOptions::default() };
    let place = |item: usize, fault: Fault| fault.placed(Place::Line(item + 1));
    let parsed = read(texts.iter().map(AsRef::as_ref), &options, place, control);
    Ok(parsed.map_err(|fault| fault.in_file("the items"))?.0)
}
