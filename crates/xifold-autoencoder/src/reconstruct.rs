//! Measures the round trip.

use xifold_core::{Bytes, Control};
use xifold_structures::{Label, Structures};

use crate::error::Result;
use crate::shape::{Shapes, batches};
use crate::{Autoencoder, Codec, Pool};

/// An item with vector labels is exact when its error is at most this share of its norm.
const EXACT: f64 = 1e-6;

/// Decoded values that one batch may hold.
const BATCH_VALUES: usize = 1 << 26;

/// How well structures survive encoding and decoding.
///
/// Errors compare decoded labels with the originals, position by position from the root. A symbol
/// counts as a one-hot vector, and a missing or extra node as a zero vector against a label. Graphs
/// are compared as their steps, so an exact one is isomorphic to the original.
#[derive(Debug, Clone, PartialEq)]
pub struct Reconstruction {
    /// For each item, whether it came back with the same shape and labels: vectors to within 1e-6 of
    /// the item's norm.
    pub exact: Vec<bool>,
    /// The norm of all errors over the norm of all labels.
    pub relative_error: f64,
    /// The same for each distance from the root; for sequences, from the last step. Where the
    /// originals are all zero, it is relative to labels of the mean size.
    pub by_depth: Vec<f64>,
    /// Whether decoding was told the shapes, since the model cannot find them itself.
    pub shapes_supplied: bool,
}

impl Reconstruction {
    /// The share of the items that came back exactly.
    pub fn exact_share(&self) -> f64 {
        let wrong = self.exact.iter().filter(|&&exact| !exact).count();
        (self.exact.len() - wrong) as f64 / self.exact.len().max(1) as f64
    }
}

/// Sums of squares, in units of the largest label value.
#[derive(Debug, Clone, Copy, Default)]
struct Sums {
    error: f64,
    energy: f64,
    nodes: f64,
}

impl Sums {
    fn add(&mut self, other: Self) {
        self.error += other.error;
        self.energy += other.energy;
        self.nodes += other.nodes;
    }
}

impl Autoencoder {
    /// Encodes `data`, decodes it again and compares. Memory does not grow with the number of items.
    ///
    /// ```
    /// use xifold_autoencoder::{Dimension, Settings};
    /// use xifold_core::Control;
    /// use xifold_structures::Sequences;
    ///
    /// let (data, control) = (Sequences::from_strings(["fold", "old"])?.into(), Control::default());
    /// let model = Settings::new(Dimension::Exact).fit(&data, &control)?;
    /// assert_eq!(model.reconstruct(&data, &control)?.exact_share(), 1.0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn reconstruct(&self, data: &Structures, control: &Control) -> Result<Reconstruction> {
        measure(self, data, control)
    }
}

pub(crate) fn measure<C: Codec + ?Sized>(
    codec: &C,
    data: &Structures,
    control: &Control,
) -> Result<Reconstruction> {
    // An item can have as many levels as nodes, and each level has its sums and its place in a report.
    let largest = (0..data.len()).map(|item| data.nodes(item).len()).max().unwrap_or(0);
    control.reserve(
        &format!("comparing an item of {largest} nodes"),
        Bytes::of::<[u8; 128]>(largest as f64),
    )?;
    let labels = data.labels();
    let values = (0..labels.len()).flat_map(|node| labels.get(node).entries());
    let largest = values.fold(0.0, |largest, entry| entry.1.abs().max(largest));
    let unit = if largest > 0.0 { largest } else { 1.0 };
    let mut comparison = Comparison { unit, translation: None, by_depth: Vec::new() };
    let (features, shapes_supplied) = (&codec.system().features, !codec.decodes_shapes());
    let per_node = if features.are_symbols() { 16 } else { 16 + features.len() };
    let mut exact = Vec::with_capacity(data.len());
    for items in batches(data, BATCH_VALUES / per_node) {
        let batch = data.select(&items.collect::<Vec<_>>())?;
        let states = codec.fold(&batch, Some(Pool::Root), control)?;
        let decoded = codec.unfold(&states, shapes_supplied.then_some(&batch), control)?;
        let (batch, decoded) = match (batch, decoded) {
            (Structures::Graphs(given), Structures::Graphs(found)) => {
                (given.to_steps()?.into(), found.to_steps_as_numbered()?.into())
            }
            others => others,
        };
        comparison.translation =
            batch.labels().names().zip(decoded.labels().names()).map(|(a, b)| a.translate(b));
        exact.extend((0..batch.len()).map(|item| comparison.add(&batch, &decoded, item)));
    }

    let mut all = Sums::default();
    comparison.by_depth.iter().for_each(|&sums| all.add(sums));
    let typical = if all.energy > 0.0 { all.energy / all.nodes } else { 1.0 };
    let relative = |sums: &Sums| {
        let energy = if sums.energy > 0.0 { sums.energy } else { typical * sums.nodes.max(1.0) };
        (sums.error / energy).sqrt()
    };
    let by_depth = comparison.by_depth.iter().map(relative).collect();
    Ok(Reconstruction { exact, relative_error: relative(&all), by_depth, shapes_supplied })
}

struct Comparison {
    unit: f64,
    /// The model's number for each named feature of the data.
    translation: Option<Vec<Option<u32>>>,
    by_depth: Vec<Sums>,
}

impl Comparison {
    /// Adds one item's errors, and tells whether it is exact.
    fn add(&mut self, original: &Structures, decoded: &Structures, item: usize) -> bool {
        let sides = [Shapes(original), Shapes(decoded)];
        let (mut total, mut same_shape) = (Sums::default(), true);
        let mut open = vec![(sides.map(|side| side.root(item)), 0)];
        while let Some((nodes, depth)) = open.pop() {
            if nodes == [None, None] {
                continue;
            }
            same_shape &= !nodes.contains(&None);
            let label = |side: usize| {
                nodes[side].map_or(Label::Dense(&[]), |node| sides[side].0.labels().get(node))
            };
            let sums = self.compare(label(0), label(1));
            total.add(sums);
            if self.by_depth.len() <= depth {
                self.by_depth.resize(depth + 1, Sums::default());
            }
            self.by_depth[depth].add(sums);

            let slots = |side: usize| nodes[side].map_or(0, |node| sides[side].slots(item, node));
            open.extend((0..slots(0).max(slots(1))).map(|slot| {
                ([0, 1].map(|side| sides[side].child(item, nodes[side]?, slot)), depth + 1)
            }));
        }
        let symbols = original.labels().as_symbols().is_some();
        let allowed = if symbols { 0.0 } else { EXACT * EXACT * total.energy.max(1e-12) };
        same_shape && total.error <= allowed
    }

    fn compare(&self, original: Label<'_>, decoded: Label<'_>) -> Sums {
        let square = |value: f64| (value / self.unit).powi(2);
        let renumbered = |(feature, value): (u32, f64)| match &self.translation {
            Some(table) => (table[feature as usize], value),
            None => (Some(feature), value),
        };
        let mut originals: Vec<_> = original.entries().map(renumbered).collect();
        originals.sort_unstable_by_key(|entry| entry.0);
        let energy = originals.iter().map(|entry| square(entry.1)).sum();
        let mut error = 0.0;
        for (feature, value) in decoded.entries() {
            match originals.binary_search_by_key(&Some(feature), |entry| entry.0) {
                Ok(at) => originals[at].1 -= value,
                Err(_) => error += square(value),
            }
        }
        error += originals.iter().map(|entry| square(entry.1)).sum::<f64>();
        Sums { error, energy, nodes: 1.0 }
    }
}
