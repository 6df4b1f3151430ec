use std::path::PathBuf;

use anyhow::Result;
use xifold_autoencoder::States;
use xifold_formats::{Format, Output, natural_format, read_matrix, write_dataset};
use xifold_pipeline::Model;
use xifold_structures::Dataset;

use super::autoencoder::{codec_of, explained};
use crate::data::{Data, Reader};
use crate::report::Report;
use crate::session::Session;

#[derive(clap::Args)]
pub(crate) struct Decode {
    /// An autoencoder from `xifold fit`
    model: PathBuf,
    /// A state per row, as `xifold encode` writes them, or - for standard input
    states: PathBuf,
    /// Give each structure the shape of the same item of DATA
    #[arg(long, value_name = "DATA")]
    like: Option<PathBuf>,
    /// The format to write [default: from the output's extension, or the usual one for the data]
    #[arg(long, value_name = "FORMAT", value_parser = ["brackets", "fasta", "ts", "npy", "piano-roll", "jsonl"])]
    to: Option<String>,
    /// Where to write the structures [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    reader: Reader,
}

impl Decode {
    pub(super) fn run(self, session: &Session) -> Result<()> {
        let (mut output, control) = (Output::new(self.output.as_deref())?, &session.control);
        let model = Model::load(&self.model, control)?;
        let autoencoder = codec_of(&model, &self.model)?;
        let matrix = read_matrix(&self.states, control)?;
        let like =
            self.like.as_ref().map(|path| self.reader.load_field(path, Some(&model), session));
        let like = like.transpose()?;
        let decoded = States::new(matrix.columns, matrix.values).and_then(|states| {
            autoencoder.unfold(&states, like.as_ref().map(Data::structures), control)
        });
        let decoded = decoded
            .map_err(|error| explained(error, &self.states, "decode the states in parts"))?;

        let mut report = Report::default();
        report.json("items", decoded.len()).json("nodes", decoded.labels().len());
        let named = self.to.map(|name| name.parse()).transpose()?;
        let by_extension = || Format::from_path(self.output.as_ref()?);
        let format = named.or_else(by_extension).unwrap_or_else(|| natural_format(&decoded));
        let dataset = Dataset::single(decoded);
        if session.json && self.output.is_none() {
            let mut text = Vec::new();
            let format = if format == Format::Npy { Format::Jsonl } else { format };
            write_dataset(&mut text, &dataset, format)?;
            return report
                .json("format", format.name())
                .json("text", String::from_utf8(text)?)
                .print(session);
        }
        write_dataset(&mut output, &dataset, format)?;
        control.check()?;
        output.commit()?;
        self.output.map_or(Ok(()), |path| {
            report.json("format", format.name()).print_beside(&path, session)
        })
    }
}
