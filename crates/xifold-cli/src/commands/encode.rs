use std::path::PathBuf;

use anyhow::Result;
use xifold_autoencoder::Pool;
use xifold_formats::{ArrayFormat, MatrixWriter, Output};
use xifold_pipeline::Model;

use super::autoencoder::{codec_of, explained};
use crate::data::Reader;
use crate::report::Report;
use crate::session::Session;

#[derive(clap::Args)]
pub(crate) struct Encode {
    /// An autoencoder from `xifold fit`
    model: PathBuf,
    /// The items to encode
    data: PathBuf,
    /// Which state stands for an item: its root's (or last step's), or the mean over its nodes
    #[arg(long, value_parser = ["root", "mean"], default_value = "root")]
    pool: String,
    /// Write a state per node: steps and graph nodes in order, and each tree's nodes in post-order
    #[arg(long, conflicts_with = "pool")]
    all_nodes: bool,
    /// Where to write the states: .npy, .tsv or .csv [default: TSV on standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    reader: Reader,
}

impl Encode {
    pub(super) fn run(self, session: &Session) -> Result<()> {
        let (output, control) = (Output::new(self.output.as_deref())?, &session.control);
        let model = Model::load(&self.model, control)?;
        let autoencoder = codec_of(&model, &self.model)?;
        let data = self.reader.load_field(&self.data, Some(&model), session)?;
        let pool = if self.pool == "mean" { Pool::Mean } else { Pool::Root };
        let states =
            autoencoder.fold(data.structures(), (!self.all_nodes).then_some(pool), control);
        let states =
            states.map_err(|error| explained(error, &self.data, "encode the data in parts"))?;

        let mut report = Report::default();
        report.json("rows", states.len()).json("dimension", states.dimension());
        if session.json && self.output.is_none() {
            return report
                .json("states", states.values().chunks(states.dimension()).collect::<Vec<_>>())
                .print(session);
        }
        let stage = control.stage("writing", states.values().len());
        let format = ArrayFormat::of(&output);
        let mut writer = MatrixWriter::new(output, format, states.len(), states.dimension())?;
        for rows in states.values().chunks((1usize << 20).next_multiple_of(states.dimension())) {
            writer.write_rows(rows)?;
            stage.advance(rows.len())?;
        }
        writer.finish()?.commit()?;
        self.output.map_or(Ok(()), |path| report.print_beside(&path, session))
    }
}
