//! What the autoencoder's commands share.

use std::path::Path;

use anyhow::{Result, anyhow};
use xifold_autoencoder::{Autoencoder, AutoencoderError, Codec};
use xifold_core::Stop;
use xifold_pipeline::{Fitted, Model};

use crate::plot::LineChart;
use crate::report::{Report, percent, some_numbers};

pub(super) fn codec_of<'a>(model: &'a Model, path: &Path) -> Result<&'a dyn Codec> {
    let path = path.display();
    let refusal =
        || anyhow!("{path} is not an autoencoder from `xifold fit`; use it with `xifold predict`");
    model.fitted.codec().ok_or_else(refusal)
}

/// Names the file that `error` is about and, for a lack of memory, what would help.
pub(super) fn explained(error: AutoencoderError, file: &Path, remedy: &str) -> anyhow::Error {
    match error {
        AutoencoderError::Stopped(Stop::OverBudget { .. }) => {
            anyhow!("{error}; {remedy}, or raise --memory")
        }
        AutoencoderError::Kernel(error) => super::kernel_options::explained(error, file),
        AutoencoderError::NeedsShapes => {
            anyhow!("{error}; give the shapes with --like DATA, or fit with --presence")
        }
        _ => anyhow!("{}: {error}", file.display()),
    }
}

pub(super) fn describe(saved: &Model, path: &Path) -> Result<Report> {
    let (codec, mut report) = (codec_of(saved, path)?, Report::default());
    let model = codec.system();
    report.fact("model", "autoencoder").fact("takes", codec.kind());
    if let Fitted::KernelAutoencoder(kernelised) = &saved.fitted {
        report.fact("label_kernel", kernelised.kernel().expression().to_string());
    }
    report.fact("dimension", model.dimension());
    report.line("energy", percent(model.energy())).json("energy", model.energy());
    report.line("singular values", some_numbers(model.singular_values()));
    report.json("singular_values", model.singular_values());
    report.fact("features", model.label_template().width());
    if let Some(horizon) = model.horizon() {
        report.fact("horizon", horizon);
    }
    if let Some(presence) = model.presence() {
        report.fact("presence", presence);
    }
    if !model.converged() {
        report.line("converged", "no: the singular values are approximate");
    }
    report.json("converged", model.converged());
    Ok(report)
}

pub(super) fn spectrum_chart(model: &Autoencoder) -> String {
    let title =
        format!("{} dimensions keep {} of the energy", model.dimension(), percent(model.energy()));
    let values = model.singular_values();
    LineChart {
        title: &title,
        x_label: "dimension",
        y_label: "singular value",
        first_x: 1,
        values,
        logarithmic: true,
    }
    .to_svg()
}
