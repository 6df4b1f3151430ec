use std::sync::{Arc, LazyLock};

use xifold_structures::{Contacts, StructureError, Vocabulary};

use super::colours::Level;
use super::{graphs, symbols};
use crate::error::within;
use crate::features::key;
use crate::{Batch, Features, Kernel, Result};

/// Longer names give way to their hash.
const LONGEST_NAME: usize = 120;
/// By [`Way`](xifold_structures::Way).
const ARROWS: [&str; 3] = ["", ">", "<"];

/// The Weisfeiler-Lehman subtree kernel: pairs of nodes with the same colour, summed over the labels
/// and `h` rounds of refinement. A round joins a node's colour with the multiset of its edges, each
/// with its label, its direction and the colour at its other end.
///
/// Under [`Intersection`](crate::Intersection) it is the optimal assignment kernel. Features take time
/// linear in `h` times the edges. They are named like `1:C(-C,-O,=O)`; a long name ends in a hash.
///
/// ```
/// use xifold_core::Control;
/// use xifold_kernels::{Gram, WeisfeilerLehman};
/// use xifold_structures::{GraphsBuilder, Structures, SymbolLabels};
///
/// let mut builder = GraphsBuilder::default();
/// builder.graph(3)?;
/// builder.edge(0, 1, "-")?;
/// builder.edge(1, 2, "-")?;
/// let ethanol = Structures::from(builder.finish(SymbolLabels::from_iter(["C", "C", "O"]))?);
/// let gram = Gram::new(&WeisfeilerLehman::new(1)?, &ethanol, &Control::default())?;
/// assert_eq!(gram.diagonal()?, [5.0 + 3.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Copy)]
pub struct WeisfeilerLehman {
    rounds: usize,
    edge_labels: bool,
}

impl WeisfeilerLehman {
    /// The kernel with `h` rounds, from 0 to 100.
    pub fn new(h: usize) -> Result<Self> {
        Ok(Self { rounds: within("h", h, 0..=100)?, edge_labels: true })
    }

    /// Whether edge labels count, as they do by default.
    #[must_use]
    pub fn edge_labels(self, edge_labels: bool) -> Self {
        Self { edge_labels, ..self }
    }
}

impl Kernel for WeisfeilerLehman {
    fn features(&self, batch: &Batch) -> Result<Features> {
        let graphs = graphs("wl", batch, self.edge_labels)?;
        let (labels, contacts) = (symbols("wl", &graphs)?, Contacts::new(&graphs));
        let links =
            |node| contacts.of(node).map(|it| (it.node as usize, 3 * it.symbol + it.way as u32));
        let levels = Level::up_to(self.rounds, (&graphs, labels), links, batch.control())?;
        let width = levels.iter().map(Level::len).sum();
        u32::try_from(width).map_err(|_| StructureError::TooLarge)?;
        let features = Features::collect(batch, width, |item, row| {
            let (mut first, mut colours) = (0, Vec::new());
            for level in &levels {
                colours.clear();
                colours.extend_from_slice(&level.of_node[graphs.nodes(item)]);
                colours.sort_unstable();
                row.extend(colours.chunk_by(u32::eq).map(|it| (first + it[0], it.len() as f64)));
                first += level.len() as u32;
            }
        })?;
        let features = features.with_sites(batch, |item, sites| {
            let mut first = 0;
            for level in &levels {
                let colours = level.of_node[graphs.nodes(item)].iter().enumerate();
                sites.extend(colours.map(|(at, colour)| (first + colour, at..at + 1, 1.0)));
                first += level.len() as u32;
            }
        });
        let (nodes, edges) = (labels.vocabulary(), graphs.arc_labels().vocabulary());
        let known = Arc::new((levels, nodes.clone(), edges.clone()));
        let again = Arc::clone(&known);
        let names = LazyLock::new(move || spell(&known.0, &known.1, &known.2));
        let keys = LazyLock::new(move || fingerprints(&again.0, &again.1, &again.2));
        Ok(features.described(|at| at as usize, move |at| names[at].clone(), move |at| keys[at]))
    }
}

fn fingerprints(levels: &[Level], nodes: &Vocabulary, edges: &Vocabulary) -> Vec<u64> {
    let (mut all, mut below) = (Vec::new(), 0);
    for (round, level) in (0..).zip(levels) {
        let first = all.len();
        for colour in 0..level.len() as u32 {
            let child = |&[edge, colour]: &[u32; 2]| {
                let edge = key::mix(key::of_text(edges.text(edge / 3)), (edge % 3).into());
                key::mix(edge, all[below + colour as usize])
            };
            // A sum, since the order of the children depends on the batch.
            let around = level.children(colour).iter().map(child).fold(0, u64::wrapping_add);
            all.push(key::of_all([round, key::of_text(nodes.text(level.label(colour))), around]));
        }
        below = first;
    }
    all
}

fn spell(levels: &[Level], nodes: &Vocabulary, edges: &Vocabulary) -> Vec<String> {
    let (mut all, mut below) = (Vec::new(), Vec::<String>::new());
    for (round, level) in levels.iter().enumerate() {
        let child = |&[edge, colour]: &[u32; 2]| {
            let label = edges.text(edge / 3);
            let gap = if label.ends_with(char::is_alphanumeric) { " " } else { "" };
            [ARROWS[edge as usize % 3], label, gap, &below[colour as usize]].concat()
        };
        let name = |colour| {
            let mut children: Vec<_> = level.children(colour).iter().map(child).collect();
            children.sort_unstable();
            match (nodes.text(level.label(colour)), children.join(",")) {
                (label, _) if children.is_empty() => label.to_owned(),
                (label, all) if all.len() > LONGEST_NAME => format!("{label}(#{:032x})", fnv(&all)),
                (label, all) => format!("{label}({all})"),
            }
        };
        below = (0..level.len() as u32).map(name).collect();
        all.extend(below.iter().map(|name| format!("{round}:{name}")));
    }
    all
}

/// FNV-1a of 128 bits, which is the same on every machine and in every release.
fn fnv(text: &str) -> u128 {
    text.bytes().fold(0x6c62_272e_07bb_0142_62b8_2175_6295_c58d, |hash, byte| {
        (hash ^ u128::from(byte)).wrapping_mul((1 << 88) + 0x13b)
    })
}
