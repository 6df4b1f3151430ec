use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::Result;
use xifold_formats::{ArrayFormat, MatrixWriter, Output};
use xifold_pipeline::{Expression, Projection, project};
use xifold_structures::Dataset;

use super::kernel_options::{load, one_kernel};
use super::learning::{explained, warn_unless_converged};
use crate::data::Reader;
use crate::plot::{Plot, Scatter};
use crate::report::{Report, percent, some_numbers};
use crate::session::Session;

/// The options that `project` and `cluster` share.
#[derive(clap::Args)]
pub(super) struct Items {
    /// The items
    pub(super) data: PathBuf,
    /// Learn from these items, and place those of DATA among them [default: DATA]
    #[arg(long, value_name = "DATA2")]
    against: Option<PathBuf>,
    /// The kernel [default: the first that `xifold train` would try]
    #[arg(short, long, value_name = "K")]
    kernel: Option<String>,
    #[command(flatten)]
    reader: Reader,
}

impl Items {
    /// The kernel, the items to learn from and, if they are others, the items to place.
    pub(super) fn load(
        &self,
        session: &Session,
    ) -> Result<(Option<Expression>, Dataset, Option<Dataset>)> {
        let kernel = self.kernel.as_deref().map(one_kernel).transpose()?;
        let source = load(&self.reader, self.source(), session)?;
        let new = self.against.as_ref().map(|_| load(&self.reader, &self.data, session));
        Ok((kernel, source, new.transpose()?))
    }

    pub(super) fn source(&self) -> &Path {
        self.against.as_ref().unwrap_or(&self.data)
    }

    /// Kernel PCA of `source`, with the coordinates of the `new` items if there are any.
    pub(super) fn project(
        &self,
        kernel: Option<&Expression>,
        (source, new): (&Dataset, Option<&Dataset>),
        dimension: usize,
        session: &Session,
    ) -> Result<Projection> {
        let found = project(source, kernel, dimension, session.seed, &session.control);
        let mut found = found.map_err(|error| explained(error, self.source()))?;
        if let Some(new) = new {
            let placed = found.expansion.scores(new, &session.control);
            found.coordinates = placed.map_err(|error| explained(error, &self.data))?;
        }
        Ok(found)
    }
}

#[derive(clap::Args)]
pub(crate) struct Project {
    /// The number of coordinates
    #[arg(short = 'p', long, value_name = "N", default_value = "2")]
    dimension: NonZeroUsize,
    /// Where to write the coordinates: .npy, .tsv or .csv [default: TSV on standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Draw the first two coordinates, coloured by class or value
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// Place every node of the trees on a topographic map, in place of kernel PCA
    #[arg(long, conflicts_with_all = ["kernel", "dimension"])]
    map: bool,
    /// The points along a side of the map
    #[arg(long, value_name = "N", default_value = "10", requires = "map", value_parser = clap::value_parser!(u8).range(2..=64))]
    grid: u8,
    #[command(flatten)]
    items: Items,
}

impl Project {
    pub(super) fn run(self, session: &Session) -> Result<()> {
        let (output, plot) =
            (Output::new(self.output.as_deref())?, Plot::create(self.plot.as_deref())?);
        let (kernel, source, new) = self.items.load(session)?;
        if self.map {
            let (items, path) = ((&source, new.as_ref()), self.output.as_deref());
            return super::map::run(self.grid.into(), items, (output, path), plot, session);
        }
        let found = self.items.project(
            kernel.as_ref(),
            (&source, new.as_ref()),
            self.dimension.get(),
            session,
        )?;
        let (data, dimension) = (new.as_ref().unwrap_or(&source), found.eigenvalues.len());
        if dimension < self.dimension.get() {
            session.note(format_args!(
                "the items span {dimension} dimensions, not {}",
                self.dimension
            ));
        }
        warn_unless_converged(found.converged, session);
        plot.draw(|| chart(&found, data.targets()))?;

        let mut report = Report::default();
        report.fact("kernel", found.expansion.kernel().expression().to_string());
        report.fact("items", data.len()).fact("dimension", dimension);
        report
            .line("eigenvalues", some_numbers(&found.eigenvalues))
            .json("eigenvalues", &found.eigenvalues[..]);
        report
            .line("variance kept", percent(found.shares.iter().sum()))
            .json("variance_shares", &found.shares[..]);
        report.json("converged", found.converged);
        if session.json && self.output.is_none() {
            return report
                .json("coordinates", found.coordinates.chunks(dimension).collect::<Vec<_>>())
                .print(session);
        }
        let format = ArrayFormat::of(&output);
        let mut writer = MatrixWriter::new(output, format, data.len(), dimension)?;
        writer.write_rows(&found.coordinates)?;
        writer.finish()?.commit()?;
        self.output.map_or(Ok(()), |path| report.print_beside(&path, session))
    }
}

/// The first two coordinates, coloured by `targets`.
pub(super) fn chart(found: &Projection, targets: Option<&[Option<String>]>) -> String {
    let label = |at: usize| {
        format!(
            "component {} ({} of the variance)",
            at + 1,
            percent(*found.shares.get(at).unwrap_or(&0.0))
        )
    };
    let rows = found.coordinates.chunks(found.shares.len());
    Scatter {
        title: &found.expansion.kernel().expression().to_string(),
        labels: [&label(0), &label(1)],
        points: rows.map(|row| [row[0], *row.get(1).unwrap_or(&0.0)]).collect(),
        targets,
        diagonal: false,
    }
    .to_svg()
}
