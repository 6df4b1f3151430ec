mod samples;

use anyhow::{Context, Result};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};
use xifold_autoencoder::{Autoencoder, Dimension, Pool, Settings};
use xifold_formats::to_brackets;
use xifold_pipeline::Trainer;
use xifold_structures::Structures;

use crate::report::{Report, percent};
use crate::session::Session;

const TRAINING: usize = 2000;
const UNSEEN: usize = 500;

#[derive(clap::Args)]
pub(crate) struct Demo;

impl Demo {
    pub(super) fn run(self, session: &Session) -> Result<()> {
        let mut random = ChaCha8Rng::seed_from_u64(session.seed);
        let mut report = Report::default();

        let (trees, unseen) = (
            samples::expressions(TRAINING, &mut random)?,
            samples::expressions(UNSEEN, &mut random)?,
        );
        report.line(
            "Trees",
            format_args!("fitted on {TRAINING} arithmetic expressions, tried on {UNSEEN} more"),
        );
        let sizes =
            [Dimension::Fixed(32), Dimension::Fixed(64), Dimension::Fixed(128), Dimension::Exact];
        let exact = sweep("trees", &sizes, [&trees, &unseen], &mut report, session)?;
        let shown = (0..UNSEEN).find(|&item| unseen.nodes(item).len() >= 12).unwrap_or(0);
        show_round_trip(&exact, &unseen.select(&[shown])?, &mut report, session)?;

        let (tones, unseen) =
            (samples::tones(TRAINING, &mut random)?, samples::tones(UNSEEN, &mut random)?);
        report.line("", "");
        report.line(
            "Sequences",
            format_args!("fitted on {TRAINING} two-channel tones, tried on {UNSEEN} more"),
        );
        let sizes =
            [Dimension::Fixed(8), Dimension::Fixed(32), Dimension::Fixed(128), Dimension::Exact];
        sweep("sequences", &sizes, [&tones, &unseen], &mut report, session)?;

        classify(&mut random, &mut report, session)?;

        report
            .line("", "")
            .line("Your turn", "xifold fit DATA -p 64 -o MODEL, then xifold encode MODEL DATA")
            .line("", "xifold train DATA -o MODEL, then xifold predict MODEL DATA");
        report.print(session)
    }
}

/// Learns a rule of the trees that their labels alone do not give away.
fn classify(random: &mut ChaCha8Rng, report: &mut Report, session: &Session) -> Result<()> {
    let (training, unseen) =
        (samples::quotients(TRAINING, random)?, samples::quotients(UNSEEN, random)?);
    let trainer = Trainer { seed: session.seed, ..Trainer::default() };
    let found = trainer.test(&training, &unseen, &session.control)?;
    let predictor = &found.folds[0].0.predictor;
    let kernel = predictor.kernel().expression().to_string();
    let (accuracy, baseline) = (found.quality.score(), found.baseline.score());
    report.line("", "");
    report.line("Classes", format_args!("does an expression divide by a variable? Learned from {TRAINING}, tried on {UNSEEN} more"));
    report.line("  chosen", format_args!("{kernel} with C = {}", predictor.c()));
    report.line(
        "  right",
        format_args!("{}, and {} from the labels alone", percent(accuracy), percent(baseline)),
    );
    report.json(
        "classes",
        json!({ "kernel": kernel, "C": predictor.c(), "accuracy": accuracy, "baseline": baseline }),
    );
    Ok(())
}

/// Fits each size and reports the round trip of unseen items. Returns the last model.
fn sweep(
    key: &str,
    sizes: &[Dimension],
    [training, unseen]: [&Structures; 2],
    report: &mut Report,
    session: &Session,
) -> Result<Autoencoder> {
    report.line("", "dimension   energy   back exactly   relative error");
    let (mut rows, mut last) = (Vec::new(), None);
    for &size in sizes {
        let model =
            Settings { presence: true, ..Settings::new(size) }.fit(training, &session.control)?;
        let outcome = model.reconstruct(unseen, &session.control)?;
        let (dimension, energy) = (model.dimension(), model.energy());
        let (exact, error) = (outcome.exact_share(), outcome.relative_error);
        let shares = [energy, exact].map(percent);
        report.line(
            "",
            format_args!("{dimension:>9} {:>8} {:>14} {error:>16.3}", shares[0], shares[1]),
        );
        rows.push(json!({ "dimension": dimension, "energy": energy, "exact": exact, "relative_error": error }));
        last = Some(model);
    }
    report.json(key, Value::from(rows));
    last.context("no size was tried")
}

fn show_round_trip(
    model: &Autoencoder,
    tree: &Structures,
    report: &mut Report,
    session: &Session,
) -> Result<()> {
    let text = |tree: &Structures| match tree {
        Structures::Trees(forest) => to_brackets(forest).unwrap_or_default().concat(),
        _ => String::new(),
    };
    let states = model.encode(tree, Pool::Root, &session.control)?;
    let first: Vec<_> = states.row(0).iter().take(4).map(|value| format!("{value:.2}")).collect();
    report.line("", "").line("  tree", text(tree));
    report
        .line("  folded", format_args!("[{}, … {} numbers]", first.join(", "), states.dimension()));
    report.line("  unfolded", text(&model.decode(&states, &session.control)?));
    Ok(())
}
