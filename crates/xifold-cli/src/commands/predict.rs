use std::path::PathBuf;

use anyhow::{Result, bail};
use serde_json::{Value, json};
use xifold_core::Bytes;
use xifold_formats::{ArrayFormat, Cell, Output, TableWriter};
use xifold_pipeline::{Fitted, Model, Predictions, Quality, Task};
use xifold_structures::{Dataset, Sequences};

use super::learning::{describe_quality, explained};
use crate::data::Reader;
use crate::report::Report;
use crate::session::Session;

/// The most items whose targets are kept to be compared with, so that memory stays bounded.
const MOST_ASSESSED: usize = 1_000_000;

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
        let readout = match &model.fitted {
            Fitted::Predictor(predictor) => predictor.readout(),
            Fitted::Reduced(reduced) => reduced.readout(),
            _ => bail!(
                "{} is an autoencoder, which predicts nothing; see `xifold encode` and `xifold train`",
                self.model.display()
            ),
        };
        let predict = |data: &Dataset| match &model.fitted {
            Fitted::Predictor(it) => {
                it.predict(data, control).map_err(|it| explained(it, &self.data))
            }
            Fitted::Reduced(it) => {
                it.predict(data, control).map_err(|it| super::reduce::explained(it, &self.data))
            }
            _ => unreachable!("it has a readout"),
        };
        let as_json = session.json && self.output.is_none();
        let assesses = readout.task() != Task::Novelty && (as_json || self.output.is_some());
        let (mut output, mut table, mut rows) = (Some(output), None, Vec::new());
        let (mut items, mut assessed, mut targets) = (0, readout.decide(&[]), Vec::new());
        for batch in self.reader.batches(&self.data, Some(&model), session) {
            let data = self.reader.fields_for(batch?, &self.data, &model)?;
            let predictions = predict(&data)?;
            items += data.len();
            if assesses {
                keep_labelled(&data, &predictions, (&mut assessed, &mut targets));
            }
            if let Some(output) = output.take_if(|_| !as_json) {
                let format = ArrayFormat::of(&output);
                table = Some(TableWriter::new(output, format, &["id", "prediction", "score"])?);
            }
            for (item, &score) in predictions.scores.iter().enumerate() {
                let (id, class) = (data.id(item), predictions.class(item));
                if let Some(table) = &mut table {
                    table.row(&[
                        (&*id).into(),
                        class.map_or(score.into(), Cell::from),
                        score.into(),
                    ])?;
                } else {
                    let prediction = class.map_or(score.into(), Value::from);
                    rows.push(json!({ "id": id, "prediction": prediction, "score": score }));
                }
            }
            control.reserve("listing the predictions as JSON", Bytes(600 * rows.len() as u64))?;
        }
        table.map_or(Ok(()), |table| table.finish().commit())?;

        let mut report = Report::default();
        report.fact("items", items);
        if targets.len() == MOST_ASSESSED && items > MOST_ASSESSED {
            report.fact("items_assessed", MOST_ASSESSED);
        }
        let blank = Sequences::from_strings(targets.iter().map(|_| ""))?;
        if let Ok(quality) = Quality::of(&assessed, &Dataset::single(blank).with_targets(targets)?)
        {
            describe_quality(&quality, &mut report);
        }
        match self.output {
            Some(path) => report.print_beside(&path, session),
            None if as_json => report.json("predictions", rows).print(session),
            None => Ok(()),
        }
    }
}

fn keep_labelled(
    data: &Dataset,
    predictions: &Predictions,
    (kept, targets): (&mut Predictions, &mut Vec<Option<String>>),
) {
    let labelled = data.targets().into_iter().flatten().enumerate().filter(|it| it.1.is_some());
    for (item, target) in labelled.take(MOST_ASSESSED - targets.len()) {
        kept.scores.push(predictions.scores[item]);
        kept.classes.extend(predictions.classes.get(item));
        targets.push(target.clone());
    }
}
