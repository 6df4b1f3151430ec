//! How brackets hold any text: `\u{28}` is a character by its hexadecimal number, `\u{}` is nothing.
//!
//! A plain backslash escape would misread treebanks, which hold words such as `1\/2` and `\`.

use std::borrow::Cow;

const START: &str = "\\u{";

pub(crate) fn escape(text: &str) -> Cow<'_, str> {
    if text.is_empty() {
        return "\\u{}".into();
    }
    let special = |letter: char| letter.is_control() || "() \u{feff}".contains(letter);
    if !text.contains(special) && !text.contains(START) {
        return text.into();
    }
    let mut escaped = String::new();
    for (at, letter) in text.char_indices() {
        if special(letter) || text[at..].starts_with(START) {
            escaped.extend(letter.escape_unicode());
        } else {
            escaped.push(letter);
        }
    }
    escaped.into()
}

#[inline]
pub(crate) fn unescape(text: &str) -> Cow<'_, str> {
    if !text.bytes().any(|byte| byte == b'\\') {
        return text.into();
    }
    let mut parts = text.split(START);
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let letter = |digits| char::from_u32(u32::from_str_radix(digits, 16).ok()?);
        match part.split_once('}').map(|(digits, rest)| (digits, letter(digits), rest)) {
            Some((digits, letter, rest)) if digits.is_empty() || letter.is_some() => {
                plain.extend(letter);
                plain.push_str(rest);
            }
            _ => plain.extend([START, part]),
        }
    }
    plain.into()
}
