use std::collections::BTreeSet;
use std::io::Write;

use super::{NpzWriter, push_number};
use crate::WriteError;

/// A borrowed sparse matrix in compressed rows.
///
/// ```
/// use xifold_formats::SparseRows;
///
/// let matrix = SparseRows { columns: 3, bounds: &[0, 2, 2], indices: &[0, 2], values: &[1.0, 0.5] };
/// let mut text = Vec::new();
/// matrix.write_libsvm(&mut text, Some(&[Some("-1".into()), Some("+1".into())]))?;
/// assert_eq!(text, b"-1 1:1 3:0.5\n1\n");
/// # Ok::<(), xifold_formats::WriteError>(())
/// ```
#[derive(Debug, Clone, Copy)]
pub struct SparseRows<'a> {
    /// The number of columns.
    pub columns: usize,
    /// Row i has the entries `bounds[i]..bounds[i + 1]`; the first bound is 0.
    pub bounds: &'a [usize],
    /// Each entry's column, ascending within a row.
    pub indices: &'a [u32],
    /// Each entry's value.
    pub values: &'a [f64],
}

impl SparseRows<'_> {
    /// Writes what `scipy.sparse.load_npz` reads, with `names` as the array `feature_names`.
    pub fn write_npz(&self, out: impl Write, names: Option<&[String]>) -> Result<(), WriteError> {
        let rows = self.bounds.len().saturating_sub(1);
        let mut npz = NpzWriter::new(out);
        let mut integers = |name, count, values: &mut dyn Iterator<Item = usize>| {
            if rows.max(self.columns).max(self.values.len()) <= i32::MAX as usize {
                npz.start_typed(name, "<i4", &[count])?;
                npz.write_each(values.map(|value| (value as i32).to_le_bytes()))
            } else {
                npz.start_typed(name, "<i8", &[count])?;
                npz.write_each(values.map(|value| (value as i64).to_le_bytes()))
            }
        };
        integers("indices", self.indices.len(), &mut self.indices.iter().map(|&it| it as usize))?;
        integers("indptr", self.bounds.len(), &mut self.bounds.iter().copied())?;
        integers("shape", 2, &mut [rows, self.columns].into_iter())?;
        npz.start_typed("format", "|S3", &[])?;
        npz.write_each(std::iter::once(*b"csr"))?;
        npz.start("data", &[self.indices.len()])?;
        npz.write(self.values)?;
        if let Some(names) = names {
            npz.strings("feature_names", names)?;
        }
        npz.finish().map(drop)
    }

    /// Writes LIBSVM's lines, `CLASS INDEX:VALUE …`, with indices from 1.
    ///
    /// LIBSVM's classes are numbers. Unless all targets are, each becomes its rank from 1 among the
    /// sorted class names. A missing target is 0.
    pub fn write_libsvm(
        &self,
        mut out: impl Write,
        targets: Option<&[Option<String>]>,
    ) -> Result<(), WriteError> {
        let (classes, mut line) = (libsvm_classes(targets), Vec::new());
        for (row, bounds) in self.bounds.windows(2).enumerate() {
            let entry = |at: usize| (self.indices[at] as usize + 1, self.values[at]);
            line.clear();
            push_libsvm_line(
                &mut line,
                classes.get(row).copied(),
                (bounds[0]..bounds[1]).map(entry),
            );
            out.write_all(&line)?;
        }
        Ok(())
    }
}

pub(super) fn libsvm_classes(targets: Option<&[Option<String>]>) -> Vec<f64> {
    let targets = targets.unwrap_or_default();
    let number = |text: &String| text.parse::<f64>().ok().filter(|value| value.is_finite());
    let numbers = targets.iter().map(|target| target.as_ref().map_or(Some(0.0), number));
    numbers.collect::<Option<_>>().unwrap_or_else(|| {
        let names = Vec::from_iter(targets.iter().flatten().collect::<BTreeSet<_>>());
        let rank = |name: &String| names.partition_point(|&other| other <= name) as f64;
        targets.iter().map(|target| target.as_ref().map_or(0.0, rank)).collect()
    })
}

pub(super) fn push_libsvm_line(
    text: &mut Vec<u8>,
    class: Option<f64>,
    entries: impl Iterator<Item = (usize, f64)>,
) {
    push_number(text, class.unwrap_or(0.0));
    for (index, value) in entries {
        text.push(b' ');
        push_number(text, index as f64);
        text.push(b':');
        push_number(text, value);
    }
    text.push(b'\n');
}
