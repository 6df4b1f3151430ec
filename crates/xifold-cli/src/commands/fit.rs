use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use xifold_autoencoder::{Dimension, Settings};
use xifold_formats::Output;
use xifold_pipeline::{Model, ShardedFit};
use xifold_structures::Dataset;

use super::autoencoder::{codec_of, describe, explained, spectrum_chart};
use super::kernel_options::one_kernel;
use crate::data::Reader;
use crate::plot::Plot;
use crate::session::Session;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("size").required(true))]
pub(crate) struct Fit {
    /// The training data: files, folders, or - for standard input. Several are shards of one dataset
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// The number of values in a state
    #[arg(short = 'p', long, value_name = "N", group = "size")]
    dimension: Option<NonZeroUsize>,
    /// Take the fewest dimensions that keep this share of the energy
    #[arg(long, value_name = "F", group = "size", value_parser = share)]
    energy: Option<f64>,
    /// Take as many dimensions as decoding every training item exactly needs
    #[arg(long, group = "size")]
    exact: bool,
    /// Fit only the last H steps before each step, or the top H levels under each node; sequences are then streamed in bounded memory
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
        let remedy = if horizon.is_some() {
            &remedy.replace("try --horizon H", "try a smaller --horizon")
        } else {
            remedy
        };
        let remedy = if label_kernel.is_some() {
            &format!("{remedy}, or a smoother --label-kernel")
        } else {
            remedy
        };
        let model = self.fit(ShardedFit::new(settings, label_kernel), remedy, session)?;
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

    fn fit(&self, mut fit: ShardedFit, remedy: &str, session: &Session) -> Result<Model> {
        let (reader, control, mut field) = (&self.reader, &session.control, None);
        // A mistyped name should not wait for the shards before it.
        if let Some(missing) =
            self.data[1..].iter().find(|it| it.as_os_str() != "-" && !it.exists())
        {
            bail!("cannot read {}: there is no such file", missing.display());
        }
        for path in &self.data {
            let mut add = |dataset: Result<Dataset>| {
                let data = reader.one_field(dataset?, path, None)?;
                field = data.field;
                let shard = data.dataset.into_fields().remove(0).structures;
                fit.add(shard, control).map_err(|error| explained(error, path, remedy))
            };
            match self.horizon {
                Some(_) => reader.batches(path, None, session).try_for_each(add)?,
                None => add(reader.load(path, None, session).map(|loaded| loaded.dataset))?,
            }
        }
        if fit.is_summed() {
            session.note("the sequences were summed as they were read, and not kept");
        }
        let all = if let [only] = &self.data[..] { only } else { Path::new("the shards") };
        let fitted = fit.finish(control).map_err(|error| explained(error, all, remedy))?;
        Ok(Model { reader: reader.item_options(), field, fitted })
    }
}
