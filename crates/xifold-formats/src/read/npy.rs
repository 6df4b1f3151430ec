//! NumPy arrays of real numbers, read straight from the stream into `f64`.

use std::io::Read;

use xifold_core::{Bytes, Control};
use xifold_structures::{Dataset, DenseLabels, MAX_NODES, Sequences, StructureError};

use super::fault::{Fault, Parsed, quote};
use crate::format::NPY_MAGIC;

pub(super) fn read(reader: impl Read, control: &Control) -> Parsed<Dataset> {
    let (shape, values) = array(reader, control)?;
    let (items, steps, width) = match shape[..] {
        [items, features] => (items, 1, features),
        [items, steps, channels] => (items, steps, channels),
        _ => {
            return Err(Fault::new(format!(
                "the shape {shape:?} is neither items × steps × channels nor items × features; \
                 one series of one channel is x.reshape(1, -1, 1)"
            )));
        }
    };
    if items > MAX_NODES {
        return Err(StructureError::TooLarge.into());
    }
    control.reserve("the array", Bytes::of::<u32>(items as f64))?;
    let labels = DenseLabels::new(width, values)?;
    Ok(Dataset::single(Sequences::new(labels, std::iter::repeat_n(steps, items))?))
}

/// The shape, and the values with the last index running fastest. All are finite.
pub(super) fn array(mut reader: impl Read, control: &Control) -> Parsed<(Vec<usize>, Vec<f64>)> {
    let header = header(&mut reader)?;
    let bad = || Fault::new(format!("the .npy header is damaged: {}", quote(&header)));
    let kind = entry(&header, "descr").ok_or_else(bad)?;
    let kind = kind.strip_prefix(['\'', '"']).and_then(|it| it.split(['\'', '"']).next());
    let (size, convert) = converter(kind.unwrap_or("records"))?;
    let fortran = entry(&header, "fortran_order").ok_or_else(bad)?.starts_with("True");
    let shape = entry(&header, "shape").and_then(shape).ok_or_else(bad)?;

    let count = shape.iter().try_fold(1usize, |count, &side| count.checked_mul(side));
    let count = count.filter(|&count| count <= isize::MAX as usize / 16).ok_or_else(bad)?;
    let copies = if fortran { 2.0 } else { 1.0 };
    control.reserve(
        &format!("an array of shape {shape:?}"),
        Bytes::of::<f64>(copies * count as f64),
    )?;
    let (mut values, mut block) = (Vec::with_capacity(count), vec![0; size << 14]);
    let mut finite = true;
    while values.len() < count {
        control.check()?;
        let start = values.len();
        let block = &mut block[..size * (count - start).min(1 << 14)];
        reader.read_exact(block)?;
        convert(block, &mut values);
        finite &= values[start..].iter().fold(true, |all, value| all & value.is_finite());
    }
    // Reading to the end also makes gzip check its sum.
    if reader.read(&mut [0])? > 0 {
        return Err(Fault::new("more data follows the array"));
    }
    let values = if fortran { last_index_fastest(&values, &shape) } else { values };
    if !finite && let Some(at) = values.iter().position(|value| !value.is_finite()) {
        let mut index = vec![0; shape.len()];
        index.iter_mut().zip(&shape).rev().fold(at, |rest, (index, side)| {
            *index = rest % side;
            rest / side
        });
        return Err(Fault::new(format!("the value at {index:?} is {}, not finite", values[at])));
    }
    Ok((shape, values))
}

fn header(reader: &mut impl Read) -> Parsed<String> {
    let mut start = [0; 8];
    reader.read_exact(&mut start)?;
    let mut length = [0; 4];
    match start[6] {
        _ if !start.starts_with(NPY_MAGIC) => return Err(Fault::new("this is not a .npy file")),
        1 => reader.read_exact(&mut length[..2])?,
        2 | 3 => reader.read_exact(&mut length)?,
        version => return Err(Fault::new(format!("version {version} of .npy is unknown"))),
    }
    let length = u32::from_le_bytes(length) as usize;
    if length > 1 << 16 {
        return Err(Fault::new("the .npy header is too long for an array of numbers"));
    }
    let mut header = vec![0; length];
    reader.read_exact(&mut header)?;
    Ok(String::from_utf8_lossy(&header).into_owned())
}

/// What follows `'key':` in the header's dictionary.
fn entry<'a>(header: &'a str, key: &str) -> Option<&'a str> {
    Some(header.split_once(key)?.1.split_once(':')?.1.trim_start())
}

fn shape(tuple: &str) -> Option<Vec<usize>> {
    let sides = tuple.strip_prefix('(')?.split_once(')')?.0.split(',').map(str::trim);
    // Python 2 wrote long integers with an L.
    let sides = sides.filter(|it| !it.is_empty()).map(|it| it.trim_end_matches('L').parse().ok());
    sides.collect::<Option<Vec<_>>>().filter(|shape| shape.len() <= 64)
}

type Convert = fn(&[u8], &mut Vec<f64>);

/// The size of a value of NumPy's type `kind`, and a function that appends such values.
fn converter(kind: &str) -> Parsed<(usize, Convert)> {
    macro_rules! of {
        ($type:ty, $to_f64:expr) => {{
            let little: Convert = |bytes, values| {
                let all = bytes.as_chunks().0.iter();
                values.extend(all.map(|&one| <$type>::from_le_bytes(one)).map($to_f64));
            };
            let big: Convert = |bytes, values| {
                let all = bytes.as_chunks().0.iter();
                values.extend(all.map(|&one| <$type>::from_be_bytes(one)).map($to_f64));
            };
            (size_of::<$type>(), if kind.starts_with('>') { big } else { little })
        }};
    }
    Ok(match kind.trim_start_matches(['<', '>', '|', '=']) {
        "f8" => of!(f64, f64::from),
        "f4" => of!(f32, f64::from),
        "f2" => of!(u16, half_to_f64),
        "i8" => of!(i64, |value| value as f64),
        "i4" => of!(i32, f64::from),
        "i2" => of!(i16, f64::from),
        "i1" => of!(i8, f64::from),
        "u8" => of!(u64, |value| value as f64),
        "u4" => of!(u32, f64::from),
        "u2" => of!(u16, f64::from),
        "u1" | "b1" => of!(u8, f64::from),
        _ => {
            return Err(Fault::new(format!(
                "the array's type is {}, not real numbers; for unequal lengths use ts or jsonl",
                quote(kind)
            )));
        }
    })
}

fn half_to_f64(bits: u16) -> f64 {
    let fraction = f64::from(bits & 0x3ff);
    let size = match bits >> 10 & 0x1f {
        0 => fraction * 2f64.powi(-24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        exponent => (1024.0 + fraction) * 2f64.powi(i32::from(exponent) - 25),
    };
    if bits >> 15 == 1 { -size } else { size }
}

fn last_index_fastest(values: &[f64], shape: &[usize]) -> Vec<f64> {
    if values.is_empty() {
        return Vec::new();
    }
    let strides: Vec<usize> = (0..shape.len()).map(|axis| shape[..axis].iter().product()).collect();
    let (mut index, mut at) = (vec![0; shape.len()], 0);
    let next = |_| {
        let value = values[at];
        for axis in (0..shape.len()).rev() {
            index[axis] += 1;
            at += strides[axis];
            if index[axis] < shape[axis] {
                break;
            }
            index[axis] = 0;
            at -= strides[axis] * shape[axis];
        }
        value
    };
    (0..values.len()).map(next).collect()
}
