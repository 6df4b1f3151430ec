use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use xifold_formats::{ArrayFormat, Output, TableWriter};
use xifold_pipeline::cluster;

use super::learning::{explained, warn_unless_converged};
use super::project::{Items, chart};
use crate::plot::Plot;
use crate::report::{Report, number};
use crate::session::Session;

#[derive(clap::Args)]
pub(crate) struct Cluster {
    /// The number of clusters
    #[arg(long, value_name = "N")]
    clusters: NonZeroUsize,
    /// Where to write the table: .tsv or .csv [default: TSV on standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Draw the clusters on the first two principal components
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    items: Items,
}

impl Cluster {
    pub(super) fn run(self, session: &Session) -> Result<()> {
        let (output, plot) =
            (Output::new(self.output.as_deref())?, Plot::create(self.plot.as_deref())?);
        let (kernel, source, new) = self.items.load(session)?;
        let found =
            cluster(&source, kernel.as_ref(), self.clusters.get(), session.seed, &session.control);
        let found = found.map_err(|error| explained(error, self.items.source()))?;
        warn_unless_converged(found.converged, session);
        let placed = new.as_ref().map(|new| found.assign(new, &session.control)).transpose();
        let placed = placed.map_err(|error| explained(error, &self.items.data))?;
        let (data, clusters) =
            (new.as_ref().unwrap_or(&source), placed.unwrap_or(found.assignments));
        let numbers: Vec<_> = clusters.iter().map(|cluster| cluster + 1).collect();
        if self.plot.is_some() {
            let plane = self.items.project(kernel.as_ref(), (&source, new.as_ref()), 2, session)?;
            let names: Vec<_> = numbers.iter().map(|number| Some(number.to_string())).collect();
            plot.draw(|| chart(&plane, Some(&names)))?;
        }

        let mut sizes = vec![0_usize; self.clusters.get()];
        clusters.iter().for_each(|&cluster| sizes[cluster] += 1);
        let mut report = Report::default();
        report
            .fact("kernel", found.expansion.kernel().expression().to_string())
            .fact("items", data.len());
        report
            .line("sizes", sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(", "))
            .json("sizes", sizes);
        report.line("inertia", number(found.inertia)).json("inertia", found.inertia);
        if let Some(agreement) = found.agreement.filter(|_| new.is_none()) {
            report.line(
                "adjusted Rand index",
                format_args!("{} against the classes", number(agreement)),
            );
            report.json("adjusted_rand", agreement);
        }
        report.json("converged", found.converged);
        if session.json && self.output.is_none() {
            return report.json("clusters", numbers).print(session);
        }
        let format = ArrayFormat::of(&output);
        let mut table = TableWriter::new(output, format, &["id", "cluster"])?;
        for (item, number) in numbers.iter().enumerate() {
            table.row(&[(&*data.id(item)).into(), (&*number.to_string()).into()])?;
        }
        table.finish().commit()?;
        self.output.map_or(Ok(()), |path| report.print_beside(&path, session))
    }
}
