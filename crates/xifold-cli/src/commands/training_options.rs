//! The options of `train` and `evaluate`.

use std::num::NonZeroUsize;
use std::path::Path;

use anyhow::{Context, Result, bail};
use xifold_formats::read_lines;
use xifold_pipeline::{ClassWeights, Learner, Route, Task, Trainer};

use crate::data::{Data, Reader};
use crate::session::{Session, usage_error};

#[derive(clap::Args)]
#[command(next_help_heading = "Training")]
pub(super) struct Training {
    /// A kernel to try; lists such as lambda=[0.1,0.4] and repeats of -k are searched [default: a few that suit the data]
    #[arg(short, long, value_name = "K")]
    kernel: Vec<String>,
    /// The costs of an error to try, such as 1,10,100 [default: from 0.1 up, while it helps]
    #[arg(short = 'C', value_name = "LIST", value_delimiter = ',', value_parser = cost)]
    costs: Vec<f64>,
    /// What to predict; novelty learns what the items are like, without targets [default: from the targets]
    #[arg(long, value_parser = ["classify", "regress", "novelty"])]
    task: Option<String>,
    /// For regression: an SVM, or kernel ridge with the penalty 1/C
    #[arg(long, value_parser = ["svm", "ridge"], default_value = "svm")]
    learner: String,
    /// The folds of the search for the kernel and C
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u32).range(2..))]
    search_folds: u32,
    /// Keep each group in one fold: a table column, or a file with a line per item
    #[arg(long, value_name = "NAME|FILE")]
    groups: Option<String>,
    /// Each item's weight: a table column, or a file with a line per item
    #[arg(long, value_name = "NAME|FILE")]
    weights: Option<String>,
    /// Give all classes the same total weight
    #[arg(long, conflicts_with = "class_weight")]
    balanced: bool,
    /// The weight of a class's errors; may be repeated
    #[arg(long, value_name = "CLASS=WEIGHT", value_parser = class_weight, allow_hyphen_values = true)]
    class_weight: Vec<(String, f64)>,
    /// Of two classes, the one that scores above 0 [default: the greater]
    #[arg(long, value_name = "CLASS", allow_negative_numbers = true)]
    positive: Option<String>,
    /// The error that costs nothing in regression [default: a tenth of the targets' standard deviation]
    #[arg(long, value_name = "E")]
    epsilon: Option<f64>,
    /// For novelty: the share of training items that may be outliers
    #[arg(long, value_name = "F", default_value_t = 0.1)]
    nu: f64,
    /// How far from optimal the solver may stop
    #[arg(long, value_name = "T", default_value_t = 0.001)]
    tolerance: f64,
    /// Train from kernel values, or from features, which may approximate the kernel [default: linear for many items]
    #[arg(long, value_parser = ["kernel", "linear"])]
    route: Option<String>,
    /// The items that span Nyström features: more are slower and closer to the kernel [default: up to 2048]
    #[arg(long, value_name = "N")]
    landmarks: Option<NonZeroUsize>,
}

/// Brackets around a list are allowed, as in a kernel's parameters.
fn cost(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_matches(['[', ']', ' ']).parse().ok();
    number.filter(|it: &f64| *it > 0.0 && it.is_finite()).ok_or("it must be a number above 0")
}

fn class_weight(text: &str) -> Result<(String, f64), &'static str> {
    let (class, weight) = text.rsplit_once('=').ok_or("write it as CLASS=WEIGHT")?;
    Ok((class.to_owned(), cost(weight)?))
}

impl Training {
    /// The settings, and the data at `path`.
    pub(super) fn load(
        &self,
        reader: &Reader,
        path: &Path,
        session: &Session,
    ) -> Result<(Trainer, Data)> {
        let kernels = self
            .kernel
            .iter()
            .map(|text| text.parse().map_err(usage_error))
            .collect::<Result<_>>()?;
        let is_column = |name: &&String| !Path::new(name).exists();
        let columns = self.groups.iter().chain(&self.weights).filter(is_column).cloned().collect();
        let loaded = reader.load_with(path, None, columns, session)?;
        let mut columns = loaded.aside.into_iter();
        let mut cells = |name: &String| match is_column(&name) {
            true => columns.next().with_context(|| {
                format!("there is no file {name}, and {} has no columns", path.display())
            }),
            false => Ok(read_lines(name, &session.control)?),
        };
        let groups = self.groups.as_ref().map(&mut cells).transpose()?;
        if let Some(item) = groups.iter().flatten().position(String::is_empty) {
            bail!("--groups: item {} has no group", item + 1);
        }
        let weight = |(item, text): (usize, &String)| {
            text.parse().with_context(|| {
                format!("--weights: item {} has {text:?}, which is not a number", item + 1)
            })
        };
        let weights = self.weights.as_ref().map(cells).transpose()?;
        let trainer = Trainer {
            task: self.task.as_deref().map(|task| match task {
                "classify" => Task::Classify,
                "regress" => Task::Regress,
                _ => Task::Novelty,
            }),
            kernels,
            costs: self.costs.clone(),
            learner: if self.learner == "ridge" { Learner::Ridge } else { Learner::Svm },
            folds: self.search_folds as usize,
            groups,
            weights: weights
                .map(|cells| cells.iter().enumerate().map(weight).collect())
                .transpose()?,
            class_weights: match (self.balanced, &self.class_weight[..]) {
                (true, _) => ClassWeights::Balanced,
                (_, []) => ClassWeights::Equal,
                (_, named) => ClassWeights::Named(named.to_vec()),
            },
            positive: self.positive.clone(),
            epsilon: self.epsilon,
            nu: self.nu,
            tolerance: self.tolerance,
            route: match self.route.as_deref() {
                Some("kernel") => Route::Kernel,
                Some(_) => Route::Linear,
                None => Route::Auto,
            },
            landmarks: self.landmarks.map(NonZeroUsize::get),
            seed: session.seed,
        };
        let data = match reader.field {
            Some(_) => reader.one_field(loaded.dataset, path, None)?,
            None => Data { dataset: loaded.dataset, field: None },
        };
        Ok((trainer, data))
    }
}
