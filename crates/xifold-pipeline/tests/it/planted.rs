//! Random data in which one class has a known fragment.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use xifold_formats::parse_brackets;
use xifold_pipeline::Trainer;
use xifold_structures::{Dataset, Sequences};

pub(crate) const MOTIF: &str = "TGACTC";
/// Where the motif starts.
pub(crate) const PLACE: usize = 17;
/// Each of its productions is common.
pub(crate) const FRAGMENT: &str = "(A (B (C) (A)) (C (B) (B)))";

/// Odd items are of the class that has the fragment.
fn labelled(data: Dataset) -> Dataset {
    let classes = (0..data.len()).map(|item| Some(["no", "yes"][item % 2].to_owned())).collect();
    data.with_targets(classes).unwrap()
}

pub(crate) fn dna(count: usize, seed: u64) -> Dataset {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let read = |item: usize| {
        let mut read: String =
            (0..40).map(|_| ['A', 'C', 'G', 'T'][random.random_range(0..4)]).collect();
        if item % 2 == 1 {
            read.replace_range(PLACE..PLACE + MOTIF.len(), MOTIF);
        }
        read
    };
    labelled(Dataset::single(Sequences::from_strings((0..count).map(read)).unwrap()))
}

pub(crate) fn trees(count: usize, seed: u64) -> Dataset {
    fn tree(random: &mut ChaCha8Rng, label: Option<&str>, depth: usize) -> String {
        let label = label.unwrap_or(["A", "B", "C"][random.random_range(0..3)]);
        match depth {
            0 => format!("({label} w{})", random.random_range(0..9)),
            _ => format!(
                "({label} {} {})",
                tree(random, None, depth - 1),
                tree(random, None, depth - 1)
            ),
        }
    }
    let random = &mut ChaCha8Rng::seed_from_u64(seed);
    let item = |item: usize| {
        let [c, a, b, d] = ["C", "A", "B", "B"].map(|label| tree(random, Some(label), 0));
        let part = if item % 2 == 1 {
            format!("(A (B {c} {a}) (C {b} {d}))")
        } else {
            tree(random, None, 2)
        };
        let mut parts = [part, tree(random, None, 3), tree(random, None, 3)];
        parts.swap(0, random.random_range(0..3));
        format!("(S {})", parts.join(" "))
    };
    labelled(Dataset::single(parse_brackets((0..count).map(item).collect::<Vec<_>>()).unwrap()))
}

pub(crate) fn trainer(kernel: &str, c: f64) -> Trainer {
    Trainer { kernels: vec![kernel.parse().unwrap()], costs: vec![c], ..Trainer::default() }
}
