//! The tree of a document's elements, labelled by their local names.

use std::collections::HashMap;

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use xifold_core::Control;
use xifold_structures::Dataset;

use super::collect::{Trees, annotate};
use super::context::Context;
use super::fault::{Fault, Parsed, quote};
use super::text::{first_word, non_blank};
use crate::ReadOptions;

pub(super) fn read(
    text: &str,
    options: &ReadOptions,
    context: &mut Context,
    control: &Control,
) -> Parsed<Dataset> {
    let (mut trees, mut ids, mut targets) = (Trees::default(), Vec::new(), Vec::new());
    let mut entities = Entities { allowance: text.len() + (1 << 20), ..Entities::default() };
    // The document, then the entities that are being expanded.
    let mut readers = vec![Reader::from_str(text)];
    let mut root_at = text;
    while let Some(reader) = readers.last_mut() {
        control.check()?;
        let before = reader.buffer_position() as usize;
        let event = reader.read_event();
        let in_document = readers.len() == 1;
        let at = if in_document { before } else { readers[0].buffer_position() as usize };
        let here = text.get(at..).unwrap_or(text);
        let event = event.map_err(|error| Fault::at(here, error.to_string()))?;
        let outside = trees.shape.depth() == 0;
        match &event {
            Event::Start(element) | Event::Empty(element) => {
                if outside {
                    root_at = here;
                    let find = |name| attribute(element, name).map_err(|it| it.moved_to(here));
                    ids.push(find(options.item.id.as_deref())?);
                    targets.push(find(options.item.target.as_deref())?);
                }
                trees.open(element.local_name().as_ref())?;
                if let Event::Empty(_) = event {
                    trees.shape.close()?;
                }
            }
            Event::End(_) => trees.shape.close()?,
            Event::Text(_) | Event::CData(_) | Event::GeneralRef(_)
                if outside && !event.trim_ascii().is_empty() =>
            {
                return Err(Fault::at(here.trim_ascii_start(), "text stands outside any element"));
            }
            Event::GeneralRef(name) => {
                let value = entities.expand(name).map_err(|fault| fault.moved_to(here))?;
                readers.extend(value.map(Reader::from_str));
            }
            Event::DocType(_) if in_document => {
                entities.declare(text.get(at..readers[0].buffer_position() as usize).unwrap_or(""));
            }
            Event::Eof => drop(readers.pop()),
            _ => {}
        }
    }
    if trees.shape.depth() > 0 {
        return Err(Fault::at(root_at, "the element that starts here is never closed"));
    }
    let dataset = annotate(Dataset::single(trees.finish()?), ids, targets)?;
    super::expect_targets(dataset, options, "attribute of a root element", context)
}

fn attribute(element: &BytesStart<'_>, name: Option<&str>) -> Parsed<Option<String>> {
    let wrong = |error: quick_xml::Error| Fault::new(error.to_string());
    let Some(name) = name else { return Ok(None) };
    match element.try_get_attribute(name).map_err(|error| wrong(error.into()))? {
        Some(found) => {
            Ok(non_blank(&found.normalized_value(XmlVersion::Implicit1_0).map_err(wrong)?))
        }
        None => Ok(None),
    }
}

#[derive(Default)]
struct Entities<'a> {
    /// An entity that lives in another file has no value.
    values: HashMap<&'a str, Option<&'a str>>,
    /// Whether an outside DTD may declare more.
    outside_dtd: bool,
    /// How many more bytes all expansions together may add.
    allowance: usize,
}

impl<'a> Entities<'a> {
    fn declare(&mut self, doctype: &'a str) {
        let mut between_comments = doctype.split("<!--");
        let live = between_comments
            .next()
            .into_iter()
            .chain(between_comments.filter_map(|it| Some(it.split_once("-->")?.1)));
        let mut parts = live.flat_map(|text| text.split("<!ENTITY").zip(0..));
        let opening = parts.next().unwrap_or_default().0;
        self.outside_dtd = opening.contains("SYSTEM") || opening.contains("PUBLIC");
        for (declaration, _) in parts.filter(|part| part.1 > 0) {
            let (name, rest) = first_word(declaration.trim_ascii_start());
            let mark = rest.chars().next().filter(|mark| matches!(mark, '"' | '\''));
            let value = mark.and_then(|mark| rest[1..].split(mark).next());
            self.outside_dtd |= name == "%";
            self.values.entry(name).or_insert(value);
        }
    }

    /// The text of an entity that may hold elements.
    fn expand(&mut self, name: &str) -> Parsed<Option<&'a str>> {
        let cause = match self.values.get(name) {
            _ if name.starts_with('#') || resolve_xml_entity(name).is_some() => return Ok(None),
            Some(Some(value)) if !value.contains(['<', '&']) => return Ok(None),
            Some(&Some(value)) if value.len() < self.allowance => {
                self.allowance -= value.len();
                return Ok(Some(value));
            }
            Some(Some(_)) => "expands to far more than the size of the file",
            Some(None) => "is in another file, and those are never read",
            // Such as `&nbsp;`: the entities of the usual DTDs stand for characters.
            None if self.outside_dtd => return Ok(None),
            None => "is not declared",
        };
        Err(Fault::new(format!("the entity {} {cause}", quote(name))))
    }
}
