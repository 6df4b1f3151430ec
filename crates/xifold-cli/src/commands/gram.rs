use std::path::PathBuf;

use anyhow::Result;
use xifold_core::Bytes;
use xifold_formats::{ArrayFormat, MatrixWriter, Output};
use xifold_kernels::KernelError;

use super::kernel_options::{explained, fit, load, one_kernel};
use crate::data::Reader;
use crate::plot::{HeatMap, Plot};
use crate::report::Report;
use crate::session::Session;

/// Values written between two looks at Ctrl-C.
const WRITTEN_AT_ONCE: usize = 1 << 20;

#[derive(clap::Args)]
pub(crate) struct Gram {
    /// The items of the rows
    data: PathBuf,
    /// The items of the columns, which the kernel also learns from [default: DATA]
    #[arg(long, value_name = "DATA2")]
    against: Option<PathBuf>,
    /// The kernel, such as 'normalize(sst(lambda=0.4))'; `xifold kernels` lists them
    #[arg(short, long, value_name = "K")]
    kernel: String,
    /// Where to write the matrix: .npy, .tsv, .csv or .libsvm [default: TSV on standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write LIBSVM's precomputed kernel format (svm-train -t 4), whatever the extension
    #[arg(long)]
    libsvm: bool,
    /// Draw a heat map, with the items of each class together
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    reader: Reader,
}

impl Gram {
    pub(super) fn run(self, session: &Session) -> Result<()> {
        let (expression, control) = (one_kernel(&self.kernel)?, &session.control);
        let (output, plot) =
            (Output::new(self.output.as_deref())?, Plot::create(self.plot.as_deref())?);
        let data = load(&self.reader, &self.data, session)?;
        let against =
            self.against.as_ref().map(|path| load(&self.reader, path, session)).transpose()?;
        let others = against.as_ref().unwrap_or(&data);
        let kernel =
            fit(&expression, others, self.against.as_ref().unwrap_or(&self.data), session)?;
        let explained = |error| explained(error, &self.data);
        let gram = match &against {
            Some(columns) => xifold_kernels::Gram::between(&kernel, &data, columns, control),
            None => xifold_kernels::Gram::new(&kernel, &data, control),
        };
        let gram = gram.map_err(explained)?;
        let (rows, columns) = gram.shape();
        let mut report = Report::default();
        report
            .fact("kernel", kernel.expression().to_string())
            .fact("rows", rows)
            .fact("columns", columns);
        // This also finds an overflow before anything is written.
        let empty = gram.diagonal().map_err(explained)?.iter().filter(|&&own| own == 0.0).count();
        report.json("featureless", empty);
        if empty > 0 {
            session.note(format_args!(
                "{empty} of {rows} items have no features under this kernel, so their rows are 0"
            ));
        }

        let mut map = self.plot.is_some().then(|| HeatMap::new(&data, others));
        let size = Bytes::of::<f64>(rows as f64 * columns as f64);
        if session.json && self.output.is_none() {
            control.reserve(
                "the matrix as JSON, in place of -o FILE,",
                Bytes(size.0.saturating_mul(12)),
            )?;
            let matrix = gram.matrix(control).map_err(explained)?;
            map.iter_mut().for_each(|map| map.add_rows(matrix.values()));
            report.json("values", matrix.values().chunks(columns).collect::<Vec<_>>());
        } else {
            let format = if self.libsvm { ArrayFormat::Libsvm } else { ArrayFormat::of(&output) };
            let mut writer =
                MatrixWriter::new(output, format, rows, columns)?.with_targets(data.targets());
            let mut write = |values: &[f64]| -> Result<()> {
                map.iter_mut().for_each(|map| map.add_rows(values));
                Ok(writer.write_rows(values)?)
            };
            // The rest of the budget is for the data and the index.
            if size.0 <= control.memory().0 / 4 * 3 {
                crate::release_freed_memory();
                let matrix = gram.matrix(control).map_err(explained)?;
                let stage = control.stage("writing", rows * columns);
                for values in matrix.values().chunks(WRITTEN_AT_ONCE.next_multiple_of(columns)) {
                    write(values)?;
                    stage.advance(values.len())?;
                }
            } else {
                session.note(format_args!("the matrix takes {size}, so it is written in blocks"));
                let streamed = gram.for_each_block(control, write);
                streamed.map_err(|error| {
                    error.downcast::<KernelError>().map_or_else(|other| other, explained)
                })?;
            }
            writer.finish()?.commit()?;
        }
        plot.draw(|| {
            map.map(|map| map.to_svg(&kernel.expression().to_string())).unwrap_or_default()
        })?;
        match &self.output {
            Some(path) => report.print_beside(path, session),
            None if session.json => report.print(session),
            None => Ok(()),
        }
    }
}
