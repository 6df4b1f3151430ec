use std::path::PathBuf;

use anyhow::{Result, bail};
use xifold_core::Bytes;
use xifold_formats::{NpzWriter, Output};
use xifold_pipeline::{Fitted, Model};

use super::autoencoder::codec_of;
use crate::report::Report;
use crate::session::Session;

#[derive(clap::Args)]
pub(crate) struct Export {
    /// An autoencoder from `xifold fit`
    model: PathBuf,
    /// Where to write A (p × k), B (b × p × p), singular_values and any feature_names
    #[arg(short, long, value_name = "FILE.npz")]
    output: PathBuf,
}

impl Export {
    pub(super) fn run(self, session: &Session) -> Result<()> {
        let mut npz = NpzWriter::new(Output::create(&self.output)?);
        let model = Model::load(&self.model, &session.control)?;
        let autoencoder = match &model.fitted {
            Fitted::Reduced(reduced) => reduced.system(),
            Fitted::KernelAutoencoder(_) => {
                bail!(
                    "{} has a kernel on labels, so it has no matrix A to export",
                    self.model.display()
                )
            }
            _ => codec_of(&model, &self.model)?.system(),
        };
        let (p, labels) = (autoencoder.dimension(), autoencoder.label_template());
        let needed = Bytes::of::<f64>(p as f64 * (labels.width() + 2 * p) as f64);
        session.control.reserve("exporting the matrices", needed)?;

        let (input, transitions) = (autoencoder.input_matrix(), autoencoder.transitions());
        let (k, b) = (input.ncols(), transitions.len());
        let stage = session.control.stage("exporting", (1 + b) * p);
        let mut row = Vec::new();
        let matrices: [(_, _, Box<dyn Iterator<Item = _>>); 2] =
            [("A", vec![p, k], Box::new([input].into_iter())), ("B", vec![b, p, p], transitions)];
        for (name, shape, matrices) in matrices {
            npz.start(name, &shape)?;
            for matrix in matrices {
                for values in matrix.row_iter() {
                    row.clear();
                    row.extend(values.iter());
                    npz.write(&row)?;
                    stage.advance(1)?;
                }
            }
        }
        npz.start("singular_values", &[p])?;
        npz.write(autoencoder.singular_values())?;
        if let Some(names) = labels.names() {
            npz.strings("feature_names", &names.texts().collect::<Vec<_>>())?;
        }
        npz.finish()?.commit()?;

        let mut report = Report::default();
        report.line("A", format_args!("{p} × {k}")).json("A", [p, k]);
        report.line("B", format_args!("{b} × {p} × {p}")).json("B", [b, p, p]);
        report.print_beside(&self.output, session)
    }
}
