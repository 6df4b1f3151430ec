use std::borrow::Cow;
use std::path::PathBuf;

use anyhow::Result;
use xifold_autoencoder::Pool;
use xifold_core::Bytes;
use xifold_formats::{Output, RowWriter};
use xifold_pipeline::Model;
use xifold_structures::Structures;

use super::autoencoder::{codec_of, explained};
use crate::data::Reader;
use crate::report::Report;
use crate::session::Session;

/// The most values of states that are held at once, unless one item has more.
const HELD_VALUES: u64 = 1 << 23;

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
        let pool = if self.pool == "mean" { Pool::Mean } else { Pool::Root };
        let (pool, dimension) =
            ((!self.all_nodes).then_some(pool), autoencoder.system().dimension());
        let most_rows = HELD_VALUES.min(control.memory().0 / 64) as usize / dimension;
        let as_json = session.json && self.output.is_none();
        let (mut writer, mut held) = (RowWriter::new(output, dimension)?, Vec::new());
        for batch in self.reader.batches(&self.data, Some(&model), session) {
            let data = self.reader.one_field(batch?, &self.data, Some(&model))?;
            for part in parts(data.structures(), self.all_nodes, most_rows) {
                let states = autoencoder.fold(&*part?, pool, control);
                let states =
                    states.map_err(|it| explained(it, &self.data, "cut the longest items"))?;
                if as_json {
                    held.extend_from_slice(states.values());
                    control.reserve(
                        "listing the states as JSON",
                        Bytes::of::<[f64; 12]>(held.len() as f64),
                    )?;
                } else {
                    writer.write_rows(states.values())?;
                }
            }
        }

        let mut report = Report::default();
        if as_json {
            report.json("rows", held.len() / dimension).json("dimension", dimension);
            return report
                .json("states", held.chunks(dimension).collect::<Vec<_>>())
                .print(session);
        }
        report.json("rows", writer.commit()?).json("dimension", dimension);
        self.output.map_or(Ok(()), |path| report.print_beside(&path, session))
    }
}

/// Runs of `items` that each give about `most_rows` states at most.
fn parts(
    items: &Structures,
    all_nodes: bool,
    most_rows: usize,
) -> impl Iterator<Item = Result<Cow<'_, Structures>>> {
    let mut rest = (0..items.len()).peekable();
    std::iter::from_fn(move || {
        let rows_of = |item| if all_nodes { items.nodes(item).len() } else { 1 };
        let mut run = vec![rest.next()?];
        let mut rows = rows_of(run[0]);
        while let Some(item) = rest.next_if(|&item| rows + rows_of(item) <= most_rows) {
            rows += rows_of(item);
            run.push(item);
        }
        Some(match run.len() == items.len() {
            true => Ok(Cow::Borrowed(items)),
            false => items.select(&run).map(Cow::Owned).map_err(Into::into),
        })
    })
}
