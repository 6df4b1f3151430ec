use std::path::PathBuf;

use anyhow::Result;
use xifold_pipeline::Model;
use xifold_structures::Structures;

use super::autoencoder::{codec_of, explained};
use crate::data::Reader;
use crate::plot::{LineChart, Plot};
use crate::report::{Report, number, percent, some_numbers};
use crate::session::Session;

#[derive(clap::Args)]
pub(crate) struct Reconstruct {
    /// An autoencoder from `xifold fit`
    model: PathBuf,
    /// The items to encode and decode again
    data: PathBuf,
    /// Draw the error at each depth
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    reader: Reader,
}

impl Reconstruct {
    pub(super) fn run(self, session: &Session) -> Result<()> {
        let plot = Plot::create(self.plot.as_deref())?;
        let model = Model::load(&self.model, &session.control)?;
        let autoencoder = codec_of(&model, &self.model)?;
        let data = self.reader.load_field(&self.data, Some(&model), session)?;
        let outcome = autoencoder.round_trip(data.structures(), &session.control);
        let outcome =
            outcome.map_err(|error| explained(error, &self.data, "leave out the largest items"))?;

        let (share, items) = (outcome.exact_share(), outcome.exact.len());
        let exact = outcome.exact.iter().filter(|&&exact| exact).count();
        plot.draw(|| {
            let title = format!("{} of the items come back exactly", percent(share));
            let x_label = match data.structures() {
                Structures::Sequences(_) => "steps before the last",
                _ => "depth below the root",
            };
            let values = &outcome.by_depth;
            LineChart {
                title: &title,
                x_label,
                y_label: "relative error",
                first_x: 0,
                values,
                logarithmic: false,
            }
            .to_svg()
        })?;
        let mut report = Report::default();
        report.json("items", items).json("exact", share);
        report.line("exact", format_args!("{} ({exact} of {items} items)", percent(share)));
        report
            .line("relative error", number(outcome.relative_error))
            .json("relative_error", outcome.relative_error);
        report.line("by depth", some_numbers(&outcome.by_depth)).json("by_depth", outcome.by_depth);
        let shapes = match outcome.shapes_supplied {
            true => "supplied, since the model has no presence channel",
            false => "decoded from the states",
        };
        report
            .line("shapes", shapes)
            .json("shapes_supplied", outcome.shapes_supplied)
            .print(session)
    }
}
