//! The demo's data, generated from a seed.

use anyhow::Result;
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use xifold_formats::parse_brackets;
use xifold_structures::{Dataset, Sequences, Structures};

fn expression(levels: u32, random: &mut ChaCha8Rng) -> String {
    let mut pick = |words: &[&'static str]| *words.choose(random).expect("there are words");
    let head = match levels {
        1 => "",
        2 | 3 => pick(&["", "+", "*", "/", "sin"]),
        _ => pick(&["+", "*", "/"]),
    };
    match head {
        "" => pick(&["x", "y", "1", "2"]).to_owned(),
        "sin" => format!("(sin {})", expression(levels - 1, random)),
        _ => format!(
            "({head} {} {})",
            expression(levels - 1, random),
            expression(levels - 1, random)
        ),
    }
}

/// Arithmetic expressions of up to five levels.
pub(super) fn expressions(count: usize, random: &mut ChaCha8Rng) -> Result<Structures> {
    Ok(parse_brackets((0..count).map(|at| expression(4 + at as u32 % 2, random)))?.into())
}

/// Expressions, classed by whether some divisor is a bare variable.
pub(super) fn quotients(count: usize, random: &mut ChaCha8Rng) -> Result<Dataset> {
    let trees = parse_brackets((0..count).map(|_| expression(4, random)))?;
    let text = |node: usize| trees.labels().as_symbols().map(|labels| labels.text(node));
    let divides = |node| {
        text(node) == Some("/") && matches!(text(trees.children(node)[1] as usize), Some("x" | "y"))
    };
    let class = |item| Some(if trees.nodes(item).any(divides) { "yes" } else { "no" }.to_owned());
    let classes = (0..count).map(class).collect();
    Ok(Dataset::single(trees).with_targets(classes)?)
}

/// Fading tones of 60 to 120 steps, heard through two microphones with a little noise.
pub(super) fn tones(count: usize, random: &mut ChaCha8Rng) -> Result<Structures> {
    let tone = |_| {
        let (pitch, phase) = (random.random_range(0.1..0.3), random.random_range(0.0..6.0));
        let steps = (0..random.random_range(60..=120)).map(f64::from);
        let clean = steps.flat_map(|step| {
            [0.0, 1.0].map(|delay| (pitch * step + phase + delay).sin() * (-step / 150.0).exp())
        });
        clean.map(|value| value + random.random_range(-0.02..0.02)).collect::<Vec<_>>()
    };
    Ok(Sequences::from_series(2, (0..count).map(tone))?.into())
}
