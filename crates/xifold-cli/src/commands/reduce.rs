use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use xifold_autoencoder::AutoencoderError;
use xifold_core::Stop;
use xifold_formats::Output;
use xifold_pipeline::{Fitted, Model, ReduceError, ReducedPredictor};
use xifold_reduction::ReductionError;

use super::learning::describe_readout;
use crate::report::Report;
use crate::session::Session;

#[derive(clap::Args)]
pub(crate) struct Reduce {
    /// A model from `xifold train -k 'normalize(routes)'`, or of another function of routes
    model: PathBuf,
    /// Find the smallest equivalent system, which needs routes or normalize(routes)
    #[arg(long)]
    minimal: bool,
    /// Where to save the reduced model
    #[arg(short, long, value_name = "MODEL2")]
    output: PathBuf,
}

impl Reduce {
    pub(super) fn run(self, session: &Session) -> Result<()> {
        let output = Output::create(&self.output)?;
        let model = Model::load(&self.model, &session.control)?;
        let Fitted::Predictor(predictor) = &model.fitted else {
            bail!("{} is not a model from `xifold train`", self.model.display());
        };
        let reduced = predictor.reduce(self.minimal, &session.control);
        let reduced = reduced.map_err(|error| explained(error, &self.model))?;
        session.control.check()?;
        let mut report = describe(&reduced);
        report.fact("support_items_replaced", predictor.dimension());
        Model { fitted: Fitted::Reduced(reduced), ..model }.save(output)?;
        report.print_beside(&self.output, session)
    }
}

pub(super) fn explained(error: ReduceError, file: &Path) -> anyhow::Error {
    let file = file.display();
    let train = "xifold train DATA -k 'normalize(routes)' -o MODEL";
    match error {
        ReduceError::NotRoutes(_) => anyhow!("{file}: {error}; train one with\n  {train}"),
        ReduceError::NotLinear(_) => {
            anyhow!("{file}: {error}; leave out --minimal, or train one with\n  {train}")
        }
        ReduceError::Reduction(ReductionError::System(AutoencoderError::Stopped(
            Stop::OverBudget { .. },
        ))) => {
            anyhow!("{error}; --minimal needs less for few classes, or raise --memory")
        }
        _ => anyhow!("{file}: {error}"),
    }
}

pub(super) fn describe(reduced: &ReducedPredictor) -> Report {
    let mut report = Report::default();
    report.fact("model", "reduced");
    describe_readout(reduced.readout(), &mut report);
    report.fact("takes", reduced.kind()).fact("kernel", reduced.kernel());
    report.fact("dimension", reduced.system().dimension());
    report
}
