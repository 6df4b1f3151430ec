//! Numbers as spreadsheets write them.

use std::borrow::Cow;

use crate::read::fault::{Fault, Parsed, quote};

/// Whether `text` is a number under either decimal mark.
pub(super) fn is_numeric(text: &str) -> bool {
    ['.', ','].into_iter().any(|mark| parse(text, mark).is_some())
}

/// The number, which may be NaN or infinite.
#[inline]
pub(super) fn parse(text: &str, mark: char) -> Option<f64> {
    if mark == '.'
        && let Ok(value) = fast_float2::parse(text)
    {
        return Some(value);
    }
    fast_float2::parse(&*plain(text, mark)?).ok()
}

/// `text` with a decimal point, an ASCII sign and no separators of thousands.
pub(super) fn plain(text: &str, mark: char) -> Option<Cow<'_, str>> {
    let other = if mark == '.' { ',' } else { '.' };
    let is_separator = |letter: char| letter == other || " '\u{a0}\u{202f}".contains(letter);
    let (whole, fraction) = text.split_once(mark).unwrap_or((text, ""));
    if fraction.contains(is_separator) {
        return None;
    }
    if let Some((head, groups)) = whole.trim_start_matches(['-', '−', '+']).split_once(is_separator)
    {
        let digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
        let head_fits = (1..=3).contains(&head.len()) && digits(head) && !head.starts_with('0');
        if !head_fits || !groups.split(is_separator).all(|group| group.len() == 3 && digits(group))
        {
            return None;
        }
    }
    if text.is_ascii() && !text.contains(',') && !text.contains(is_separator) {
        return Some(text.into());
    }
    let letters = text.chars().filter(|&letter| !is_separator(letter));
    Some(
        letters
            .map(|it| {
                if it == mark {
                    '.'
                } else if it == '−' {
                    '-'
                } else {
                    it
                }
            })
            .collect(),
    )
}

/// The decimal mark of `cells`, each given as it stands in the file and as its value, if one has any.
pub(super) fn decimal_mark<'a>(
    cells: impl Iterator<Item = (&'a str, Cow<'a, str>)>,
) -> Parsed<Option<char>> {
    let (mut unclear, mut has_point, mut has_mark) = (None, false, false);
    for (cell, value) in cells {
        if !value.contains(',') && (has_point || !value.contains('.')) {
            continue;
        }
        has_mark = true;
        match (parse(&value, '.'), parse(&value, ',')) {
            (None, Some(_)) => return Ok(Some(',')),
            (Some(_), None) => has_point = true,
            (Some(_), Some(_)) if value.contains(',') => drop(unclear.get_or_insert((cell, value))),
            _ => {}
        }
    }
    match unclear {
        Some((cell, value)) if !has_point => Err(Fault::at(
            cell,
            format!(
                "the comma in {} may mark decimals or thousands; give --decimal , or --decimal .",
                quote(&value)
            ),
        )),
        _ => Ok(has_mark.then_some('.')),
    }
}
