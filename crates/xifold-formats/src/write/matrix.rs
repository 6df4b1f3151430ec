use std::fs::File;
use std::io::{self, Seek, Write};

use rayon::prelude::*;

use super::{Output, push_joined, push_number};
use crate::WriteError;
use crate::format::{NPY_MAGIC, choices};

choices! {
    /// A way to store a matrix of numbers.
    ArrayFormat {
        /// NumPy's binary format, as `f64`.
        Npy = "npy",
        /// Lines of numbers between tabs.
        Tsv = "tsv",
        /// Lines of numbers between commas.
        Csv = "csv",
        /// LIBSVM's precomputed kernel: `CLASS 0:ROW 1:VALUE 2:VALUE …`.
        Libsvm = "libsvm",
    }
}

impl ArrayFormat {
    /// The format that the output's extension names, or else TSV.
    pub fn of(output: &Output) -> Self {
        match output.extension().as_deref() {
            Some("svm") => Self::Libsvm,
            other => other.and_then(|it| it.parse().ok()).unwrap_or(Self::Tsv),
        }
    }
}

/// Writes a matrix in blocks of whole rows, so that it need never be in memory at once.
///
/// Text has no header, and the fewest digits that read back exactly.
///
/// ```
/// use xifold_formats::{ArrayFormat, MatrixWriter};
///
/// let mut writer = MatrixWriter::new(Vec::new(), ArrayFormat::Csv, 2, 2)?;
/// writer.write_rows(&[1.0, 0.1])?;
/// writer.write_rows(&[0.1, 1e-30])?;
/// assert_eq!(writer.finish()?, b"1,0.1\n0.1,1e-30\n");
/// # Ok::<(), xifold_formats::WriteError>(())
/// ```
#[derive(Debug)]
pub struct MatrixWriter<W> {
    out: W,
    format: ArrayFormat,
    rows: usize,
    columns: usize,
    written: usize,
    classes: Vec<f64>,
}

impl<W: Write> MatrixWriter<W> {
    /// Starts a matrix of `rows` × `columns`.
    pub fn new(
        mut out: W,
        format: ArrayFormat,
        rows: usize,
        columns: usize,
    ) -> Result<Self, WriteError> {
        if format == ArrayFormat::Npy {
            write_npy_header(&mut out, "<f8", &[rows, columns])?;
        }
        Ok(Self { out, format, rows, columns, written: 0, classes: Vec::new() })
    }

    /// Sets each row's class, which only LIBSVM's format holds. See [`SparseRows::write_libsvm`].
    ///
    /// [`SparseRows::write_libsvm`]: crate::SparseRows::write_libsvm
    #[must_use]
    pub fn with_targets(self, targets: Option<&[Option<String>]>) -> Self {
        Self { classes: super::sparse::libsvm_classes(targets), ..self }
    }

    /// Writes the next rows, given one after another.
    pub fn write_rows(&mut self, values: &[f64]) -> Result<(), WriteError> {
        let (columns, start) = (self.columns, self.written);
        self.written += values.len();
        if !values.len().is_multiple_of(columns) || self.written > self.rows * columns {
            return Err(self.wrong_shape());
        }
        if self.format == ArrayFormat::Npy || values.is_empty() {
            return Ok(write_f64s(&mut self.out, values)?);
        }
        let (format, classes) = (self.format, &self.classes);
        let rows_per_task = (1usize << 13).div_ceil(columns);
        let tasks: Vec<_> = values.chunks(rows_per_task * columns).enumerate().collect();
        for batch in tasks.chunks(8 * rayon::current_num_threads()) {
            let to_text = |&(task, block): &(usize, &[f64])| {
                let mut text = Vec::with_capacity(24 * block.len());
                for (values, row) in
                    block.chunks(columns).zip(start / columns + task * rows_per_task..)
                {
                    push_row(&mut text, format, row, classes.get(row).copied(), values);
                }
                text
            };
            let texts: Vec<_> = batch.par_iter().map(to_text).collect();
            texts.iter().try_for_each(|text| self.out.write_all(text))?;
        }
        Ok(())
    }

    /// Checks that the matrix is complete, and returns the destination.
    pub fn finish(self) -> Result<W, WriteError> {
        if self.written == self.rows * self.columns {
            Ok(self.out)
        } else {
            Err(self.wrong_shape())
        }
    }

    fn wrong_shape(&self) -> WriteError {
        WriteError::Shape { expected: self.rows * self.columns, found: self.written }
    }
}

fn push_row(
    text: &mut Vec<u8>,
    format: ArrayFormat,
    row: usize,
    class: Option<f64>,
    values: &[f64],
) {
    if format == ArrayFormat::Libsvm {
        let serial = std::iter::once((row + 1) as f64);
        let entries = serial.chain(values.iter().copied()).enumerate();
        return super::sparse::push_libsvm_line(text, class, entries);
    }
    let separator = if format == ArrayFormat::Csv { b',' } else { b'\t' };
    push_joined(text, separator, values.iter().copied(), push_number);
    text.push(b'\n');
}

/// Writes rows whose number is not known beforehand, in the format of the output's extension.
///
/// NumPy's header holds that number. Where it cannot be filled in afterwards, as in a compressed
/// file, the rows wait in a temporary file.
///
/// ```
/// use xifold_formats::{Output, RowWriter};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("states.csv");
/// let mut writer = RowWriter::new(Output::create(&path)?, 2)?;
/// writer.write_rows(&[1.0, 0.5])?;
/// assert_eq!(writer.commit()?, 1);
/// # Ok::<(), xifold_formats::WriteError>(())
/// ```
#[derive(Debug)]
pub struct RowWriter {
    output: Output,
    spool: Option<File>,
    format: ArrayFormat,
    columns: usize,
    rows: usize,
}

impl RowWriter {
    /// Starts a matrix of `columns` columns.
    pub fn new(mut output: Output, columns: usize) -> Result<Self, WriteError> {
        let (format, mut spool) = (ArrayFormat::of(&output), None);
        match format {
            ArrayFormat::Npy if output.is_plain_file() => {
                write_npy_header(&mut output, "<f8", &[0, columns])?
            }
            ArrayFormat::Npy => spool = Some(tempfile::tempfile()?),
            _ => {}
        }
        Ok(Self { output, spool, format, columns, rows: 0 })
    }

    /// Writes the next rows, given one after another.
    pub fn write_rows(&mut self, values: &[f64]) -> Result<(), WriteError> {
        let Self { format, columns, rows, .. } = *self;
        self.rows += values.len().checked_div(columns).unwrap_or(0);
        let out: &mut dyn Write = match &mut self.spool {
            Some(spool) => spool,
            None => &mut self.output,
        };
        MatrixWriter {
            out,
            format,
            rows: self.rows,
            columns,
            written: rows * columns,
            classes: Vec::new(),
        }
        .write_rows(values)
    }

    /// Ends the matrix, commits the output and returns the number of rows.
    pub fn commit(mut self) -> Result<usize, WriteError> {
        if self.format == ArrayFormat::Npy {
            // The header of a matrix is padded to the same length whatever its shape.
            let mut header = Vec::new();
            write_npy_header(&mut header, "<f8", &[self.rows, self.columns])?;
            if let Some(mut spool) = self.spool {
                self.output.write_all(&header)?;
                spool.rewind()?;
                io::copy(&mut spool, &mut self.output)?;
            } else {
                self.output.overwrite_start(&header)?;
            }
        }
        self.output.commit().map(|()| self.rows)
    }
}

/// Version 1.0 of the header, padded so that the data starts at a multiple of 64 bytes.
pub(super) fn write_npy_header(
    out: &mut impl Write,
    kind: &str,
    shape: &[usize],
) -> io::Result<()> {
    let sides: String = shape.iter().map(|side| format!("{side},")).collect();
    let entries = format!("{{'descr': '{kind}', 'fortran_order': False, 'shape': ({sides}), }}");
    let padded = (entries.len() + 11).next_multiple_of(64) - 11;
    let length = u16::try_from(padded + 1).map_err(io::Error::other)?;
    out.write_all(&[NPY_MAGIC, &[1, 0], &length.to_le_bytes()].concat())?;
    writeln!(out, "{entries:padded$}")
}

pub(super) fn write_f64s(out: &mut impl Write, values: &[f64]) -> io::Result<()> {
    if cfg!(target_endian = "little") {
        // Blocks that fit the cache let a checksum and the copy to the kernel share one read.
        return values.chunks(1 << 15).try_for_each(|it| out.write_all(bytemuck::cast_slice(it)));
    }
    values.iter().try_for_each(|value| out.write_all(&value.to_le_bytes()))
}
