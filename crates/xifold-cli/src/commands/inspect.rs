use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};
use xifold_formats::Loaded;
use xifold_pipeline::{FieldSummary, Fitted, Model, Summary, pick_field};

use super::autoencoder::{describe, spectrum_chart};
use crate::data::Reader;
use crate::plot::Plot;
use crate::report::Report;
use crate::session::{Session, usage_error};

/// More distinct targets than this are counted, not listed.
const LISTED_TARGETS: usize = 30;

#[derive(clap::Args)]
pub(crate) struct Inspect {
    /// A dataset or a model
    #[arg(value_name = "DATA|MODEL")]
    path: PathBuf,
    /// Draw an autoencoder's singular values
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    reader: Reader,
}

impl Inspect {
    pub(super) fn run(self, session: &Session) -> Result<()> {
        let report =
            if Model::is_at(&self.path) { self.model(session)? } else { self.data(session)? };
        report.print(session)
    }

    fn model(&self, session: &Session) -> Result<Report> {
        let plot = Plot::create(self.plot.as_deref())?;
        let model = Model::load(&self.path, &session.control)?;
        if self.plot.is_some() {
            let refusal =
                || usage_error("--plot draws singular values, which only an autoencoder has");
            let system = model.fitted.codec().ok_or_else(refusal)?.system();
            plot.draw(|| spectrum_chart(system))?;
        }
        let mut report = match &model.fitted {
            Fitted::Predictor(predictor) => super::learning::describe(predictor),
            Fitted::Reduced(reduced) => super::reduce::describe(reduced),
            _ => describe(&model, &self.path)?,
        };
        if let Some(field) = model.field {
            report.fact("field", field);
        }
        Ok(report)
    }

    fn data(&self, session: &Session) -> Result<Report> {
        let Loaded { mut dataset, format, .. } = self.reader.load(&self.path, None, session)?;
        if self.plot.is_some() {
            return Err(usage_error(
                "--plot draws a model's singular values, but this is a dataset",
            ));
        }
        if let Some(name) = self.reader.field.as_deref() {
            pick_field(&dataset, Some(name)).with_context(|| self.path.display().to_string())?;
            dataset = dataset.retain_fields(|field| field.name == name)?;
        }
        let Summary { items, duplicates, targets, fields } = Summary::of(&dataset);
        let mut report = Report::default();
        report.fact("format", format.name()).fact("items", items).fact("duplicates", duplicates);
        report.fact("nodes", fields.iter().map(|field| field.nodes).sum::<usize>());

        let unlabelled = items - targets.iter().map(|target| target.1).sum::<usize>();
        if targets.len() > LISTED_TARGETS {
            report.line("targets", format_args!("{} distinct", targets.len()));
        } else if !targets.is_empty() {
            let counts: Vec<_> =
                targets.iter().map(|(name, count)| format!("{name} ({count})")).collect();
            report.line("classes", counts.join(", "));
        }
        if unlabelled > 0 && !targets.is_empty() {
            report.fact("without_target", unlabelled);
        }
        report.json(
            "classes",
            targets.into_iter().map(|(name, count)| (name, count.into())).collect::<Map<_, _>>(),
        );

        for field in &fields {
            if fields.len() > 1 {
                report.line("", "").line("field", &field.name).line("nodes", field.nodes);
            }
            report.line("holds", &field.kind).line("features", field.features);
            report.line("nodes per item", format_args!("{} to {}", field.smallest, field.largest));
            for (name, count) in &field.details {
                report.line(&name.replace('_', " "), count);
            }
        }
        report.json("fields", fields.iter().map(field_json).collect::<Vec<_>>());
        Ok(report)
    }
}

fn field_json(field: &FieldSummary) -> Value {
    let FieldSummary { name, kind, nodes, features, smallest, largest, details } = field;
    let mut value = json!({
        "name": name, "holds": kind, "nodes": nodes, "features": features,
        "smallest": smallest, "largest": largest,
    });
    details.iter().for_each(|&(name, count)| value[name] = count.into());
    value
}
