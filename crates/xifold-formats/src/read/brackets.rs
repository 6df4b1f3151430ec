//! Penn Treebank brackets.

use xifold_core::Control;
use xifold_structures::Dataset;

use super::collect::Trees;
use super::context::Context;
use super::fault::{Fault, Parsed, quote};
use super::text::split_before;
use crate::escape::unescape;

pub(super) fn read(
    text: &str,
    class_from_root: bool,
    context: &mut Context,
    control: &Control,
) -> Parsed<Dataset> {
    let (mut trees, mut targets) = (Trees::default(), Vec::new());
    let mut rest = text.trim_ascii_start();
    while !rest.is_empty() {
        control.check()?;
        let (record, mut class) = (rest, None);
        if !rest.starts_with('(') {
            let (before, after) = split_before(rest, |byte| matches!(byte, b'\t' | b'\n'));
            let tree = after.trim_start_matches([' ', '\t']);
            if before.starts_with(')') {
                return Err(Fault::at(rest, EXTRA_CLOSE));
            } else if tree.starts_with('(') {
                class = Some(before.trim_ascii());
                rest = tree;
            } else if is_comment(before) {
                rest = split_before(rest, |byte| byte == b'\n').1.trim_ascii_start();
                continue;
            } else {
                let found = quote(rest);
                let cause = format!("expected a tree, or a class, a tab and a tree, not {found}");
                return Err(Fault::at(rest, cause));
            }
        }
        let (root, after) =
            tree(rest, class_from_root, &mut trees).map_err(|it| context.in_record(record, it))?;
        let class = if class_from_root { Some(root).filter(|it| !it.is_empty()) } else { class };
        targets.push(class.map(|class| unescape(class).into_owned()));
        rest = after.trim_ascii_start();
    }
    context.annotate(Dataset::single(trees.finish()?), Vec::new(), targets)
}

const EXTRA_CLOSE: &str = "unbalanced brackets: this \")\" closes nothing";

/// The Penn Treebank's own files open with a notice framed in `*x*`.
pub(super) fn is_comment(line: &str) -> bool {
    line.starts_with('#') || line.starts_with("*x*")
}

/// Adds the one tree that `text` holds. Blank text is a tree with no nodes.
pub(super) fn whole<'a>(text: &'a str, blank_inner: bool, trees: &mut Trees) -> Parsed<&'a str> {
    let text = text.trim_ascii();
    if text.is_empty() {
        trees.shape.empty()?;
        return Ok("");
    }
    if !text.starts_with('(') {
        return Err(Fault::at(text, format!("a tree starts with \"(\", unlike {}", quote(text))));
    }
    match tree(text, blank_inner, trees).map_err(Fault::settled)? {
        (root, "") => Ok(root),
        (_, rest) if rest.trim_ascii_start().starts_with(')') => Err(Fault::at(rest, EXTRA_CLOSE)),
        (_, rest) => Err(Fault::at(rest, format!("{} follows the tree", quote(rest.trim_ascii())))),
    }
}

/// Adds the tree that opens `text`. Returns its root's label and the text after it.
pub(super) fn tree<'a>(
    text: &'a str,
    blank_inner: bool,
    trees: &mut Trees,
) -> Parsed<(&'a str, &'a str)> {
    let outer = inside_outer_pair(text);
    let mut rest = outer.map_or(text, |(inner, _)| inner);
    let mut root = "";
    loop {
        match rest.as_bytes().first() {
            Some(b'(') => {
                let (label, after) = word(rest[1..].trim_ascii_start());
                rest = after.trim_ascii_start();
                let (childless, top) = (rest.starts_with(')'), trees.shape.depth() == 0);
                if top {
                    root = label;
                }
                if childless && label.is_empty() {
                    trees.shape.empty()?;
                    rest = &rest[1..];
                } else if blank_inner && (top || !childless) {
                    trees.open("")?;
                } else {
                    trees.open(&unescape(label))?;
                }
            }
            Some(b')') => {
                trees.shape.close()?;
                rest = &rest[1..];
            }
            Some(_) => {
                let (label, after) = word(rest);
                trees.leaf(&unescape(label))?;
                rest = after;
            }
            None => {
                let cause = "unbalanced brackets: the tree that starts here is never closed";
                return Err(Fault::unfinished(text, cause));
            }
        }
        if trees.shape.depth() == 0 {
            return Ok((root, outer.map_or(rest, |(_, after)| after)));
        }
        rest = rest.trim_ascii_start();
    }
}

#[inline]
fn word(text: &str) -> (&str, &str) {
    split_before(text, |byte| {
        byte <= b')' && (matches!(byte, b'(' | b')') || byte.is_ascii_whitespace())
    })
}

/// For `( (…) )`, the one tree inside and the text after the pair.
fn inside_outer_pair(text: &str) -> Option<(&str, &str)> {
    let inner = Some(text[1..].trim_ascii_start()).filter(|inner| inner.starts_with('('))?;
    let mut depth = 0usize;
    let end = inner.bytes().position(|byte| {
        depth = depth + usize::from(byte == b'(') - usize::from(byte == b')');
        depth == 0
    })?;
    Some((inner, inner[end + 1..].trim_ascii_start().strip_prefix(')')?))
}
