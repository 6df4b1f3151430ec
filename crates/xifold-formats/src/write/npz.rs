use std::io::{self, Write};

use zip::write::{SimpleFileOptions, StreamWriter};
use zip::{CompressionMethod, ZipWriter};

use super::matrix::{write_f64s, write_npy_header};
use crate::WriteError;

/// Writes named arrays of any size and shape as NumPy's `.npz`, each fed in blocks.
///
/// ```
/// let mut npz = xifold_formats::NpzWriter::new(Vec::new());
/// npz.start("B", &[2, 1, 2])?;
/// npz.write(&[1.0, 2.0])?;
/// npz.write(&[3.0, 4.0])?;
/// assert!(npz.finish()?.starts_with(b"PK"));
/// # Ok::<(), xifold_formats::WriteError>(())
/// ```
pub struct NpzWriter<W: Write> {
    zip: ZipWriter<StreamWriter<FailsOnce<W>>>,
    expected: usize,
    written: usize,
}

impl<W: Write> NpzWriter<W> {
    /// An archive with no arrays yet.
    pub fn new(out: W) -> Self {
        let zip = ZipWriter::new_stream(FailsOnce { out, failed: false });
        Self { zip, expected: 0, written: 0 }
    }

    /// Starts an array of `f64`. The one before it must be complete.
    pub fn start(&mut self, name: &str, shape: &[usize]) -> Result<(), WriteError> {
        self.start_typed(name, "<f8", shape)?;
        self.expected = shape.iter().product();
        Ok(())
    }

    /// Writes the array's next values, with the last index running fastest.
    pub fn write(&mut self, values: &[f64]) -> Result<(), WriteError> {
        self.written += values.len();
        Ok(write_f64s(&mut self.zip, values)?)
    }

    /// Writes a whole array of texts, such as feature names, which NumPy loads without pickle.
    pub fn strings<S: AsRef<str>>(&mut self, name: &str, texts: &[S]) -> Result<(), WriteError> {
        let width = texts.iter().map(|it| it.as_ref().chars().count()).fold(1, usize::max);
        // Every text is padded to the longest, which compression undoes.
        self.start_entry(name, CompressionMethod::Deflated)?;
        write_npy_header(&mut self.zip, &format!("<U{width}"), &[texts.len()])?;
        let letters = texts.iter().flat_map(|text| {
            text.as_ref().chars().map(u32::from).chain(std::iter::repeat(0)).take(width)
        });
        self.write_each(letters.map(u32::to_le_bytes))
    }

    /// Ends the archive, and returns the destination.
    pub fn finish(mut self) -> Result<W, WriteError> {
        self.end_array()?;
        let FailsOnce { out, failed } = self.zip.finish().map_err(to_io)?.into_inner();
        if failed { Err(io::Error::other("an earlier write failed").into()) } else { Ok(out) }
    }

    pub(super) fn start_typed(
        &mut self,
        name: &str,
        kind: &str,
        shape: &[usize],
    ) -> Result<(), WriteError> {
        self.start_entry(name, CompressionMethod::Stored)?;
        Ok(write_npy_header(&mut self.zip, kind, shape)?)
    }

    pub(super) fn write_each<const SIZE: usize>(
        &mut self,
        mut values: impl Iterator<Item = [u8; SIZE]>,
    ) -> Result<(), WriteError> {
        loop {
            let block: Vec<_> = values.by_ref().take(1 << 14).collect();
            if block.is_empty() {
                return Ok(());
            }
            self.zip.write_all(block.as_flattened())?;
        }
    }

    fn start_entry(&mut self, name: &str, method: CompressionMethod) -> Result<(), WriteError> {
        self.end_array()?;
        let level = (method == CompressionMethod::Deflated).then_some(1);
        let options = SimpleFileOptions::default().compression_method(method);
        let options = options.compression_level(level).large_file(true);
        Ok(self.zip.start_file(format!("{name}.npy"), options).map_err(to_io)?)
    }

    fn end_array(&mut self) -> Result<(), WriteError> {
        if self.written != self.expected {
            return Err(WriteError::Shape { expected: self.expected, found: self.written });
        }
        (self.expected, self.written) = (0, 0);
        Ok(())
    }
}

fn to_io(error: zip::result::ZipError) -> io::Error {
    match error {
        zip::result::ZipError::Io(error) => error,
        other => io::Error::other(other),
    }
}

/// Discards all that follows an error: a dropped `ZipWriter` writes on, and prints if that fails.
struct FailsOnce<W> {
    out: W,
    failed: bool,
}

impl<W: Write> Write for FailsOnce<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.failed {
            self.out.write_all(bytes).inspect_err(|_| self.failed = true)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.failed { Ok(()) } else { self.out.flush().inspect_err(|_| self.failed = true) }
    }
}
