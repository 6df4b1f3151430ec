//! The model file: 8 magic bytes, the format version (u32), the body's CRC-32 (u32) and length (u64),
//! all little-endian, and then the body in bincode's standard encoding.

use bincode::config::standard;
use bincode::error::DecodeError;
use bincode::serde::{decode_from_slice, encode_into_std_write};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::ModelError;

/// The version of the model files that this release writes.
pub const FORMAT_VERSION: u32 = 1;

/// The high byte and the line end show up a transfer that treated the file as text.
const MAGIC: &[u8; 8] = b"\x89xifold\n";
pub(super) const HEADER: usize = 24;

pub(super) fn starts_like_a_model(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

/// Any of xifold's values in the envelope of a model file, for sending to another process.
///
/// The bytes do not say which type they hold, so only a [`Model`](crate::Model) belongs in a file.
///
/// ```
/// use xifold_pipeline::{seal, unseal};
/// use xifold_structures::Sequences;
///
/// let words = Sequences::from_strings(["ab", "c"])?;
/// assert_eq!(unseal::<Sequences>("words", &seal(&words))?, words);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn seal(model: &impl Serialize) -> Vec<u8> {
    let mut bytes = vec![0; HEADER];
    encode_into_std_write(model, &mut bytes, standard()).expect("models hold only plain values");
    let (header, body) = bytes.split_at_mut(HEADER);
    let (checksum, length) = (crc32fast::hash(body), body.len() as u64);
    let parts: [&[u8]; 4] =
        [MAGIC, &FORMAT_VERSION.to_le_bytes(), &checksum.to_le_bytes(), &length.to_le_bytes()];
    header.copy_from_slice(&parts.concat());
    bytes
}

/// Checks and reads what [`seal`] made of a `T`. `name` stands in messages.
pub fn unseal<T: DeserializeOwned>(name: &str, bytes: &[u8]) -> Result<T, ModelError> {
    let damaged = |cause: String| ModelError::Damaged { file: name.to_owned(), cause };
    if !starts_like_a_model(bytes) {
        return Err(ModelError::NotAModel { file: name.to_owned() });
    }
    let (header, body) = bytes
        .split_at_checked(HEADER)
        .ok_or_else(|| damaged("it ends within its header".into()))?;
    let number = |at: std::ops::Range<usize>| {
        header[at].iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
    };
    let (version, checksum, length) = (number(8..12) as u32, number(12..16) as u32, number(16..24));
    if version != FORMAT_VERSION {
        return Err(ModelError::Version { file: name.to_owned(), version });
    }
    if length != body.len() as u64 {
        return Err(damaged(format!("it should hold {length} bytes, but holds {}", body.len())));
    }
    if checksum != crc32fast::hash(body) {
        return Err(damaged("its checksum does not match".into()));
    }
    match decode(body) {
        Ok((model, used)) if used == body.len() => Ok(model),
        Ok(_) => Err(damaged("bytes follow the model".into())),
        Err(DecodeError::OtherString(cause)) => Err(damaged(cause)),
        Err(_) => Err(damaged("its contents are not a model".into())),
    }
}

/// Without a limit, a forged length makes bincode allocate without bound. The limit must be a
/// constant, and counts a one-byte integer as eight.
fn decode<T: DeserializeOwned>(body: &[u8]) -> Result<(T, usize), DecodeError> {
    const SMALL: usize = 1 << 28;
    const LARGE: usize = SMALL.saturating_mul(1 << 8);
    if body.len() < SMALL / 8 {
        decode_from_slice(body, standard().with_limit::<SMALL>())
    } else {
        decode_from_slice(body, standard().with_limit::<LARGE>())
    }
}
