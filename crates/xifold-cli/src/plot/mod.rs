//! SVG pictures.

mod confusion;
mod heat_map;
mod lines;
mod scatter;
mod svg;
mod weights;

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use xifold_formats::Output;

pub(crate) use confusion::confusion_chart;
pub(crate) use heat_map::HeatMap;
pub(crate) use lines::LineChart;
pub(crate) use scatter::Scatter;
pub(crate) use weights::{Weighted, label, weight_chart};

use crate::session::usage_error;

/// Where `--plot` goes. It is opened before the work, so that a bad path fails at once.
pub(crate) struct Plot(Option<Output>);

impl Plot {
    pub(crate) fn create(path: Option<&Path>) -> Result<Self> {
        let output = path.map(Output::create).transpose()?;
        if let Some(other) = output.as_ref().and_then(Output::extension).filter(|it| it != "svg") {
            return Err(usage_error(format!(
                "--plot writes SVG, so the file should end in .svg, not .{other}"
            )));
        }
        Ok(Self(output))
    }

    /// Draws the picture, if one was asked for.
    pub(crate) fn draw(self, svg: impl FnOnce() -> String) -> Result<()> {
        let Some(mut output) = self.0 else { return Ok(()) };
        output.write_all(svg().as_bytes())?;
        Ok(output.commit()?)
    }
}
