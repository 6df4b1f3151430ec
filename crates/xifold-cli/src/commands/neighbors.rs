use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde_json::json;
use xifold_formats::{ArrayFormat, Output, TableWriter};
use xifold_pipeline::neighbors;
use xifold_structures::Dataset;

use super::kernel_options::{load, one_kernel};
use super::learning::{explained, warn_unless_converged};
use crate::data::Reader;
use crate::report::Report;
use crate::session::Session;

#[derive(clap::Args)]
pub(crate) struct Neighbors {
    /// The items to find neighbours for
    data: PathBuf,
    /// The collection to search [default: the other items of DATA]
    #[arg(long, value_name = "DATA2")]
    against: Option<PathBuf>,
    /// The kernel [default: the first that `train` would try]
    #[arg(short, long, value_name = "K")]
    kernel: Option<String>,
    /// How many neighbours to list for each item
    #[arg(long, value_name = "N", default_value = "5")]
    top: NonZeroUsize,
    /// List only neighbours that are at least this similar
    #[arg(long, value_name = "S", allow_negative_numbers = true)]
    min_similarity: Option<f64>,
    /// Leave out items with fewer nodes, such as trivial functions
    #[arg(long, value_name = "N")]
    min_nodes: Option<usize>,
    /// Where to write the table: .tsv or .csv [default: TSV on standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    reader: Reader,
}

impl Neighbors {
    pub(super) fn run(self, session: &Session) -> Result<()> {
        let kernel = self.kernel.as_deref().map(one_kernel).transpose()?;
        let output = Output::new(self.output.as_deref())?;
        let against = self.against.as_deref().map(|path| self.load(path, session)).transpose()?;
        let data = self.load(&self.data, session)?;
        if against.is_none() && data.len() == 1 {
            bail!("{} holds one item; name what to search with --against", self.data.display());
        }
        let found =
            neighbors(&data, against.as_ref(), kernel.as_ref(), self.top.get(), &session.control);
        let found = found.map_err(|error| explained(error, &self.data))?;
        warn_unless_converged(found.kernel.converged(), session);

        let (data, searched) = (&data, against.as_ref().unwrap_or(&data));
        let pairs = found.lists.iter().enumerate().flat_map(|(item, list)| {
            let close = list.iter().filter(|it| self.min_similarity.is_none_or(|min| it.1 >= min));
            close.map(move |&(other, value)| (data.id(item), searched.id(other), value))
        });
        let mut report = Report::default();
        report.fact("kernel", found.kernel.expression().to_string()).fact("items", data.len());
        if session.json && self.output.is_none() {
            let rows = pairs.map(|it| json!({"id": it.0, "neighbor": it.1, "similarity": it.2}));
            return report.json("neighbors", rows.collect::<Vec<_>>()).print(session);
        }
        let (format, mut written) = (ArrayFormat::of(&output), 0_usize);
        let mut table = TableWriter::new(output, format, &["id", "neighbor", "similarity"])?;
        for (id, neighbor, similarity) in pairs {
            table.row(&[(&*id).into(), (&*neighbor).into(), similarity.into()])?;
            written += 1;
        }
        table.finish().commit()?;
        report.fact("pairs", written);
        self.output.as_ref().map_or(Ok(()), |path| report.print_beside(path, session))
    }

    fn load(&self, path: &Path, session: &Session) -> Result<Dataset> {
        let data = load(&self.reader, path, session)?;
        let Some(least) = self.min_nodes else { return Ok(data) };
        let nodes =
            |item| data.fields().iter().map(|it| it.structures.nodes(item).len()).sum::<usize>();
        let kept: Vec<_> = (0..data.len()).filter(|&item| nodes(item) >= least).collect();
        if kept.is_empty() {
            bail!("no item of {} has {least} nodes; lower --min-nodes", path.display());
        }
        Ok(data.select(&kept)?)
    }
}
