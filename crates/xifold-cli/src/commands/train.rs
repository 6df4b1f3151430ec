use std::path::PathBuf;

use anyhow::Result;
use xifold_formats::Output;
use xifold_pipeline::{Fitted, Model};

use super::learning::{describe, describe_search, explained, note_route, warn_unless_converged};
use super::training_options::Training;
use crate::data::Reader;
use crate::session::Session;

#[derive(clap::Args)]
pub(crate) struct Train {
    /// The items with their classes or values: a file, a folder, or - for standard input
    data: PathBuf,
    /// Where to save the model
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    #[command(flatten)]
    training: Training,
    #[command(flatten)]
    reader: Reader,
}

impl Train {
    pub(super) fn run(self, session: &Session) -> Result<()> {
        let output = Output::create(&self.output)?;
        let (trainer, data) = self.training.load(&self.reader, &self.data, session)?;
        let trained = trainer.train(&data.dataset, &session.control);
        let trained = trained.map_err(|error| explained(error, &self.data))?;
        if trained.left_out > 0 {
            session.note(format_args!(
                "items left out for lack of a target or weight: {}",
                trained.left_out
            ));
        }
        note_route(trained.predictor.solution(), session);
        warn_unless_converged(trained.predictor.converged(), session);
        let mut report = describe(&trained.predictor);
        describe_search(&trained, &mut report);
        session.control.check()?;
        let fitted = Fitted::Predictor(trained.predictor);
        Model { reader: self.reader.item_options(), field: data.field, fitted }.save(output)?;
        report.print_beside(&self.output, session)
    }
}
