mod dataset;
mod draft;
mod jsonl;
mod matrix;
mod npz;
mod output;
mod sparse;
mod table;

pub use dataset::{natural_format, to_brackets, write_dataset};
pub use matrix::{ArrayFormat, MatrixWriter, RowWriter};
pub use npz::NpzWriter;
pub use output::Output;
pub use sparse::SparseRows;
pub use table::{Cell, TableWriter};

/// Appends the fewest digits that read back as `value`.
fn push_number(text: &mut Vec<u8>, value: f64) {
    let mut buffer = zmij::Buffer::new();
    let digits = buffer.format(value);
    text.extend_from_slice(digits.strip_suffix(".0").unwrap_or(digits).as_bytes());
}

/// Appends each of `items` with `push`, and `separator` between them.
fn push_joined<T>(
    text: &mut Vec<u8>,
    separator: u8,
    items: impl IntoIterator<Item = T>,
    mut push: impl FnMut(&mut Vec<u8>, T),
) {
    for (at, item) in items.into_iter().enumerate() {
        if at > 0 {
            text.push(separator);
        }
        push(text, item);
    }
}

/// Appends a JSON list.
fn push_list<T>(
    text: &mut Vec<u8>,
    items: impl IntoIterator<Item = T>,
    push: impl FnMut(&mut Vec<u8>, T),
) {
    text.push(b'[');
    push_joined(text, b',', items, push);
    text.push(b']');
}
