use std::path::Path;

use xifold_core::{Bytes, Control};

use super::collect::AnyLabels;
use super::fault::{Fault, Parsed};
use super::text::{Input, finite_number, records};
use super::{npy, open};
use crate::ReadError;
use crate::format::NPY_MAGIC;

/// Finite numbers in rows of one length.
#[derive(Debug, Clone, PartialEq)]
pub struct Matrix {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub columns: usize,
    /// The values, row after row.
    pub values: Vec<f64>,
}

/// Reads what [`MatrixWriter`](crate::MatrixWriter) writes: `.npy`, or lines of numbers between
/// tabs, commas or spaces. `-` is standard input. An array of one dimension is one row.
pub fn read_matrix(path: impl AsRef<Path>, control: &Control) -> Result<Matrix, ReadError> {
    let (name, input) = open(path.as_ref());
    input.and_then(|input| parse(&name, input, control)).map_err(|fault| fault.in_file(&name))
}

fn parse(name: &str, input: Input<'_>, control: &Control) -> Parsed<Matrix> {
    if input.head.starts_with(NPY_MAGIC) {
        let (shape, values) = npy::array(input.into_reader(), control)?;
        return match shape[..] {
            [columns] => Ok(Matrix { rows: 1, columns, values }),
            [rows, columns] => Ok(Matrix { rows, columns, values }),
            _ => Err(Fault::new(format!("the shape {shape:?} is not rows × columns"))),
        };
    }
    let text = input.into_text(name, control)?;
    control.reserve(&format!("reading {name}"), Bytes::of::<u8>(5.0 * text.len() as f64))?;
    let (mut rows, mut row) = (AnyLabels::default(), Vec::new());
    for line in records(&text) {
        control.check()?;
        let separator = ['\t', ';', ','].into_iter().find(|&it| line.contains(it)).unwrap_or(' ');
        let cells = line.split(separator).filter(|cell| separator != ' ' || !cell.is_empty());
        row.clear();
        cells
            .map(|cell| finite_number(cell.trim_ascii()))
            .try_for_each(|value| value.map(|value| row.push(value)))
            .and_then(|()| rows.push_dense(&row))
            .map_err(|fault| fault.moved_to(line).located_in(&text))?;
    }
    match rows {
        AnyLabels::Dense(columns, values) => {
            Ok(Matrix { rows: values.len() / columns, columns, values })
        }
        _ => Err(Fault::new("the file holds no numbers")),
    }
}
