//! Newick trees. Names are the labels; branch lengths and comments are checked and left out.

use std::borrow::Cow;

use xifold_core::Control;
use xifold_structures::Dataset;

use super::collect::Trees;
use super::context::Context;
use super::fault::{Fault, Parsed, quote};
use super::text::{finite_number, split_before};

pub(super) fn read(text: &str, context: &mut Context, control: &Control) -> Parsed<Dataset> {
    let mut trees = Trees::default();
    let mut rest = skip(text)?;
    while !rest.is_empty() {
        control.check()?;
        let after = tree(rest, &mut trees)
            .and_then(|after| after.strip_prefix(';').ok_or_else(|| unended(rest, after)));
        rest = skip(after.map_err(|fault| context.in_record(rest, fault))?)?;
    }
    context.annotate(Dataset::single(trees.finish()?), Vec::new(), Vec::new())
}

/// Adds the one tree that `text` holds, whose `;` may be left off.
pub(super) fn whole(text: &str, trees: &mut Trees) -> Parsed<()> {
    let after = skip(text).and_then(|text| tree(text, trees));
    match after.and_then(|it| skip(it.strip_prefix(';').unwrap_or(it))).map_err(Fault::settled)? {
        "" => Ok(()),
        rest => Err(Fault::at(rest, format!("{} follows the tree", quote(rest)))),
    }
}

fn unended(tree: &str, after: &str) -> Fault {
    match after {
        "" => Fault::unfinished(tree, "the tree that starts here has no \";\" at its end"),
        _ => Fault::at(after, format!("expected \";\" after the tree, not {}", quote(after))),
    }
}

/// Adds the tree that opens `text`, and returns what follows it.
fn tree<'a>(text: &'a str, trees: &mut Trees) -> Parsed<&'a str> {
    if text.is_empty() || text.starts_with(';') {
        trees.shape.empty()?;
        return Ok(text);
    }
    // A name follows its node's children, but labels are due in the order that nodes open.
    let (mut names, mut open) = (Vec::new(), Vec::new());
    let mut rest = text;
    'nodes: loop {
        trees.shape.open()?;
        open.push(names.len());
        names.push(Cow::Borrowed(""));
        if let Some(inside) = rest.strip_prefix('(') {
            rest = skip(inside)?;
            continue;
        }
        while let Some(node) = open.pop() {
            (names[node], rest) = name(rest)?;
            rest = branch(rest)?;
            trees.shape.close()?;
            match rest.as_bytes().first() {
                _ if open.is_empty() => break 'nodes,
                Some(b')') => rest = skip(&rest[1..])?,
                Some(b',') => break,
                end @ (None | Some(b';')) => {
                    let cause = "unbalanced brackets: the tree that starts here is never closed";
                    let fault = Fault::unfinished(text, cause);
                    return Err(if end.is_none() { fault } else { fault.settled() });
                }
                _ => {
                    let cause = format!("expected \",\" or \")\", not {}", quote(rest));
                    return Err(Fault::at(rest, cause));
                }
            }
        }
        rest = skip(&rest[1..])?;
    }
    names.iter().for_each(|name| trees.labels.push(name));
    Ok(rest)
}

fn name(text: &str) -> Parsed<(Cow<'_, str>, &str)> {
    let Some(mut rest) = text.strip_prefix('\'') else {
        let (name, rest) = token(text);
        // Outside quotes, an underscore is how Newick writes a space.
        let name = if name.contains('_') { name.replace('_', " ").into() } else { name.into() };
        return Ok((name, skip(rest)?));
    };
    let mut name = String::new();
    loop {
        let (part, after) = rest
            .split_once('\'')
            .ok_or_else(|| Fault::unfinished(text, "a quote is never closed"))?;
        name.push_str(part);
        let Some(after) = after.strip_prefix('\'') else { return Ok((name.into(), skip(after)?)) };
        name.push('\'');
        rest = after;
    }
}

/// Skips `:length`, and the further `:support:probability` of rich Newick.
fn branch(mut rest: &str) -> Parsed<&str> {
    while let Some(after) = rest.strip_prefix(':') {
        let (length, after) = token(skip(after)?);
        if !length.is_empty() {
            finite_number(length)?;
        }
        rest = skip(after)?;
    }
    Ok(rest)
}

fn token(text: &str) -> (&str, &str) {
    let ends = |byte| matches!(byte, b'(' | b')' | b'[' | b']' | b',' | b':' | b';' | b'\n');
    let (token, rest) = split_before(text, ends);
    (token.trim_ascii_end(), rest)
}

/// Skips white space and `[comments]`, which may nest.
fn skip(text: &str) -> Parsed<&str> {
    let mut rest = text.trim_ascii_start();
    while rest.starts_with('[') {
        let mut depth = 0usize;
        let end = rest.bytes().position(|byte| {
            depth = depth + usize::from(byte == b'[') - usize::from(byte == b']');
            depth == 0
        });
        let end = end.ok_or_else(|| Fault::unfinished(rest, "a \"[\" comment is never closed"))?;
        rest = rest[end + 1..].trim_ascii_start();
    }
    Ok(rest)
}
