use std::path::PathBuf;

use anyhow::{Result, bail};
use serde_json::{Value, json};
use xifold_formats::{ArrayFormat, Cell, Output, TableWriter};
use xifold_pipeline::{Fitted, Model, Quality, Task};

use super::learning::{describe_quality, explained};
use crate::data::Reader;
use crate::report::Report;
use crate::session::Session;

#[derive(clap::Args)]
pub(crate) struct Predict {
    /// A model from `xifold train`
    model: PathBuf,
    /// The items
    data: PathBuf,
    /// Where to write the table: .tsv or .csv [default: TSV on standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    reader: Reader,
}

impl Predict {
    pub(super) fn run(self, session: &Session) -> Result<()> {
        let (output, control) = (Output::new(self.output.as_deref())?, &session.control);
        let model = Model::load(&self.model, control)?;
        let data = match self.reader.field.as_ref().or(model.field.as_ref()) {
            Some(_) => self.reader.load_field(&self.data, Some(&model), session)?.dataset,
            None => self.reader.load(&self.data, Some(&model), session)?.dataset,
        };
        let (predictions, readout) = match &model.fitted {
            Fitted::Predictor(predictor) => (
                predictor.predict(&data, control).map_err(|it| explained(it, &self.data))?,
                predictor.readout(),
            ),
            Fitted::Reduced(reduced) => {
                let predictions = reduced.predict(&data, control);
                (
                    predictions.map_err(|it| super::reduce::explained(it, &self.data))?,
                    reduced.readout(),
                )
            }
            _ => {
                bail!(
                    "{} is an autoencoder, which predicts nothing; see `xifold encode` and `xifold train`",
                    self.model.display()
                )
            }
        };

        let mut report = Report::default();
        report.fact("items", data.len());
        if readout.task() != Task::Novelty
            && let Ok(quality) = Quality::of(&predictions, &data)
        {
            describe_quality(&quality, &mut report);
        }
        let scores = predictions.scores.iter().copied().enumerate();
        if session.json && self.output.is_none() {
            let row = |(item, score): (usize, f64)| {
                let prediction = predictions.class(item).map_or(score.into(), Value::from);
                json!({ "id": data.id(item), "prediction": prediction, "score": score })
            };
            return report.json("predictions", scores.map(row).collect::<Value>()).print(session);
        }
        let format = ArrayFormat::of(&output);
        let mut table = TableWriter::new(output, format, &["id", "prediction", "score"])?;
        for (item, score) in scores {
            let prediction = predictions.class(item).map_or(score.into(), Cell::from);
            table.row(&[(&*data.id(item)).into(), prediction, score.into()])?;
        }
        table.finish().commit()?;
        self.output.map_or(Ok(()), |path| report.print_beside(&path, session))
    }
}
