//! `CLASS:LABEL(child …)`, where `$` stands for no children.

use xifold_core::Control;
use xifold_structures::Dataset;

use super::collect::Trees;
use super::context::Context;
use super::fault::{Fault, Parsed, quote};
use super::text::{non_blank, records, split_before};

pub(super) fn read(text: &str, context: &mut Context, control: &Control) -> Parsed<Dataset> {
    let (mut trees, mut targets) = (Trees::default(), Vec::new());
    for line in records(text) {
        control.check()?;
        let (class, tree) = split_class(line).ok_or_else(|| {
            Fault::at(line, format!("expected CLASS:LABEL(child …), not {}", quote(line)))
        })?;
        targets.push(non_blank(class));
        add_tree(tree.trim_ascii_start(), &mut trees)?;
    }
    context.annotate(Dataset::single(trees.finish()?), Vec::new(), targets)
}

pub(super) fn split_class(line: &str) -> Option<(&str, &str)> {
    let colon = line[..line.find('(')?].find(':')?;
    Some((&line[..colon], &line[colon + 1..]))
}

fn add_tree(text: &str, trees: &mut Trees) -> Parsed<()> {
    let mut rest = text;
    loop {
        let (label, after) =
            split_before(rest, |byte| matches!(byte, b'(' | b')') || byte.is_ascii_whitespace());
        rest = after.trim_ascii_start();
        match (label, rest.as_bytes().first()) {
            ("", Some(b'(')) => return Err(Fault::at(rest, "a node has no label")),
            ("", None) => return Err(Fault::at(text, "unbalanced brackets: a \")\" is missing")),
            (_, Some(b'(')) => {
                trees.open(label)?;
                rest = rest[1..].trim_ascii_start();
            }
            ("", _) => {
                trees.shape.close()?;
                rest = rest[1..].trim_ascii_start();
            }
            ("$", _) => trees.shape.empty()?,
            _ => trees.leaf(label)?,
        }
        match (trees.shape.depth(), rest) {
            (0, "") => return Ok(()),
            (0, _) => {
                let cause = format!("unbalanced brackets: {} follows the tree", quote(rest));
                return Err(Fault::at(rest, cause));
            }
            _ => {}
        }
    }
}
