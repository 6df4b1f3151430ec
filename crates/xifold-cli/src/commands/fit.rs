use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use xifold_autoencoder::{Dimension, Settings};
use xifold_formats::Output;
use xifold_pipeline::{Fitted, Model};

use super::autoencoder::{codec_of, describe, explained, spectrum_chart};
use super::kernel_options::one_kernel;
use crate::data::Reader;
use crate::plot::Plot;
use crate::session::Session;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("size").required(true))]
pub(crate) struct Fit {
    /// The training data: a file, a folder, or - for standard input
    data: PathBuf,
    /// The number of values in a state
    #[arg(short = 'p', long, value_name = "N", group = "size")]
    dimension: Option<NonZeroUsize>,
    /// Take the fewest dimensions that keep this share of the energy
    #[arg(long, value_name = "F", group = "size", value_parser = share)]
    energy: Option<f64>,
    /// Take as many dimensions as decoding every training item exactly needs
    #[arg(long, group = "size")]
    exact: bool,
    /// Fit only the last H steps before each step, or the top H levels under each node
    #[arg(long, value_name = "H")]
    horizon: Option<NonZeroUsize>,
    /// Add a constant channel to vector labels, so that shapes can be decoded from states alone
    #[arg(long)]
    presence: bool,
    /// Compare labels by this kernel, such as 'gaussian(linear)' or, for words, 'normalize(spectrum(k=3))'
    #[arg(long, value_name = "K")]
    label_kernel: Option<String>,
    /// Where to save the model
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// Draw the singular values
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    reader: Reader,
}

fn share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&it| it > 0.0 && it <= 1.0).ok_or("a share is above 0 and at most 1")
}

impl Fit {
    pub(super) fn run(self, session: &Session) -> Result<()> {
        let (output, plot) = (Output::create(&self.output)?, Plot::create(self.plot.as_deref())?);
        let label_kernel = self.label_kernel.as_deref().map(one_kernel).transpose()?;
        let data = self.reader.load_field(&self.data, None, session)?;
        let (dimension, remedy) = match (self.dimension, self.energy) {
            (Some(count), _) => (Dimension::Fixed(count.get()), "try --horizon H or a smaller -p"),
            (_, Some(share)) => {
                (Dimension::Energy(share), "try --horizon H, a smaller --energy or -p")
            }
            _ => (Dimension::Exact, "try -p in place of --exact, or a small --horizon"),
        };
        let horizon = self.horizon.map(NonZeroUsize::get);
        let mut settings =
            Settings { horizon, presence: self.presence, ..Settings::new(dimension) };
        settings.solver.seed = session.seed;
        let fitted = Fitted::autoencoder(
            data.structures(),
            &settings,
            label_kernel.as_ref(),
            &session.control,
        );
        let remedy = if label_kernel.is_some() {
            &format!("{remedy}, or a smoother --label-kernel")
        } else {
            remedy
        };
        let fitted = fitted.map_err(|error| explained(error, &self.data, remedy))?;
        let model = Model { reader: self.reader.item_options(), field: data.field, fitted };
        let system = codec_of(&model, &self.output)?.system();
        let rank = system.dimension();
        if let Some(asked) = self.dimension.filter(|asked| asked.get() > rank) {
            session.note(format_args!(
                "the data has rank {rank}, so the model has {rank} dimensions, not {asked}"
            ));
        }

        session.control.check()?;
        model.save(output)?;
        plot.draw(|| spectrum_chart(system))?;
        describe(&model, &self.output)?.print_beside(&self.output, session)
    }
}
