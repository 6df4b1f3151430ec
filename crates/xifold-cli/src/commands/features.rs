use std::path::PathBuf;

use anyhow::Result;
use xifold_formats::{ArrayFormat, Cell, MatrixWriter, Output, SparseRows, TableWriter};
use xifold_pipeline::FeatureMatrix;

use super::kernel_options::{explained, fit, load, one_kernel};
use crate::data::Reader;
use crate::report::Report;
use crate::session::Session;

#[derive(clap::Args)]
pub(crate) struct Features {
    /// The items
    data: PathBuf,
    /// A kernel with explicit features, such as 'spectrum(k=5)'
    #[arg(short, long, value_name = "K")]
    kernel: String,
    /// Use the columns that this data gets, as a test set needs; other features are left out
    #[arg(long, value_name = "DATA2")]
    like: Option<PathBuf>,
    /// Where to write: .npz for SciPy, with names; .npy, .tsv or .csv in full; else LIBSVM text
    /// [default: LIBSVM text on standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Also write each feature's number, from 1, and name: .tsv or .csv
    #[arg(long, value_name = "FILE")]
    names: Option<PathBuf>,
    #[command(flatten)]
    reader: Reader,
}

impl Features {
    pub(super) fn run(self, session: &Session) -> Result<()> {
        let (expression, control) = (one_kernel(&self.kernel)?, &session.control);
        let mut output = Output::new(self.output.as_deref())?;
        let names_output = self.names.as_ref().map(Output::create).transpose()?;
        let data = load(&self.reader, &self.data, session)?;
        let like = self.like.as_ref().map(|path| load(&self.reader, path, session)).transpose()?;
        let source = self.like.as_ref().unwrap_or(&self.data);
        let kernel = fit(&expression, like.as_ref().unwrap_or(&data), source, session)?;
        let explained = |error| explained(error, &self.data);
        let matrix =
            FeatureMatrix::new(&kernel, &data, like.as_ref(), control).map_err(explained)?;
        let FeatureMatrix { columns, ref bounds, ref indices, ref values, .. } = matrix;

        let (extension, inline) = (output.extension(), session.json && self.output.is_none());
        let named = inline || names_output.is_some() || extension.as_deref() == Some("npz");
        let names = if named { matrix.names(control).map_err(explained)? } else { Vec::new() };
        let mut report = Report::default();
        report.fact("kernel", kernel.expression().to_string()).fact("rows", data.len());
        report.fact("features", columns).fact("entries", values.len());
        let rows = SparseRows { columns, bounds, indices, values };
        match extension.as_deref() {
            _ if inline => {
                report.json("names", &names[..]).json("indptr", &bounds[..]);
                report.json("indices", &indices[..]).json("data", &values[..]);
            }
            Some("npz") => rows.write_npz(&mut output, Some(&names))?,
            Some("npy" | "tsv" | "csv") => {
                let format = ArrayFormat::of(&output);
                let mut writer = MatrixWriter::new(&mut output, format, data.len(), columns)?;
                for bounds in bounds.windows(2) {
                    let mut row = vec![0.0; columns];
                    (bounds[0]..bounds[1]).for_each(|at| row[indices[at] as usize] = values[at]);
                    writer.write_rows(&row)?;
                    control.check()?;
                }
                writer.finish()?;
            }
            _ => rows.write_libsvm(&mut output, data.targets())?,
        }
        if let Some(output) = names_output {
            let format = ArrayFormat::of(&output);
            let mut table = TableWriter::new(output, format, &["feature", "name"])?;
            for (name, number) in names.iter().zip(1u32..) {
                table.row(&[Cell::Number(number.into()), Cell::Text(name)])?;
            }
            table.finish().commit()?;
        }
        output.commit()?;
        match &self.output {
            Some(path) => report.print_beside(path, session),
            None if inline => report.print(session),
            None => Ok(()),
        }
    }
}
