mod aligned;
mod bytes;
mod hamming;
mod kmers;
mod mismatch;
mod sliding;
mod subsequence;
mod substrings;
mod windows;

use std::sync::Arc;

use xifold_structures::{Structures, Vocabulary};

pub use aligned::WeightedDegree;
pub use kmers::{Gapped, Spectrum};
pub use mismatch::Mismatch;
pub use subsequence::Subsequence;
pub use substrings::Substrings;

use crate::features::key;
use crate::lists::Lists;
use crate::simd::Lanes;
use crate::{Batch, Features, KernelError, Result};

/// Stands for a blanked position in a pattern, and pads strings.
const BLANK: u32 = u32::MAX;

/// The strings of a batch, over only the symbols that occur.
struct Strings {
    alphabet: Arc<Vocabulary>,
    forward: Lists<u32>,
    /// Each symbol's complement, if both strands count.
    complements: Option<Vec<u32>>,
    reverse: Lists<u32>,
}

impl Strings {
    fn new(kernel: &'static str, batch: &Batch) -> Result<Self> {
        Self::with(kernel, batch, false, Vocabulary::default())
    }

    /// The symbols of `alphabet` keep their numbers.
    fn with(
        kernel: &'static str,
        batch: &Batch,
        revcomp: bool,
        mut alphabet: Vocabulary,
    ) -> Result<Self> {
        let items = &**batch.structures()?;
        let (Structures::Sequences(sequences), Some(labels)) = (items, items.labels().as_symbols())
        else {
            let needs = "sequences of symbols";
            return Err(KernelError::WrongData { kernel, needs, found: items.kind() });
        };
        let mut places = vec![BLANK; labels.vocabulary().len()];
        for &symbol in labels.symbols() {
            if places[symbol as usize] == BLANK {
                places[symbol as usize] = alphabet.intern(labels.vocabulary().text(symbol));
            }
        }
        let renumbered = |steps: std::ops::Range<usize>| {
            labels.symbols()[steps].iter().map(|&it: &u32| places[it as usize])
        };
        let forward: Lists<_> = sequences.ranges().map(renumbered).collect();
        let (mut complements, mut reverse) = (None, Lists::default());
        if revcomp {
            let table = add_complements(&mut alphabet)?;
            let turned =
                forward.iter().map(|string| string.iter().rev().map(|&it| table[it as usize]));
            reverse = turned.collect();
            complements = Some(table);
        }
        Ok(Self { alphabet: Arc::new(alphabet), forward, complements, reverse })
    }

    fn len(&self) -> usize {
        self.forward.len()
    }

    /// The string, and its reverse complement if that counts.
    fn strands(&self, item: usize) -> impl Iterator<Item = &[u32]> + Clone {
        let reverse = self.complements.is_some().then(|| self.reverse.get(item));
        std::iter::once(self.forward.get(item)).chain(reverse)
    }

    /// The mean length, with each string counted by its length: long ones dominate the cost.
    fn typical_length(&self) -> f64 {
        let squares: f64 = self.forward.iter().map(|string| (string.len() as f64).powi(2)).sum();
        squares / self.forward.values.len().max(1) as f64
    }
}

/// Closes `alphabet` under complements, and returns each symbol's.
fn add_complements(alphabet: &mut Vocabulary) -> Result<Vec<u32>> {
    const CODES: [&str; 2] = ["ACGTRYKMBVDHSWNacgtrykmbvdhswn-", "TGCAYRMKVBHDSWNtgcayrmkvbhdswn-"];
    let mut complements = Vec::new();
    while complements.len() < alphabet.len() {
        let text = alphabet.text(complements.len() as u32);
        let at = CODES[0].find(text).filter(|_| text.len() == 1).ok_or_else(|| {
            let found = format!("the symbol {text:?}");
            KernelError::WrongData { kernel: "revcomp", needs: "DNA in IUPAC letters", found }
        })?;
        complements.push(alphabet.intern(&CODES[1][at..=at]));
    }
    Ok(complements)
}

/// Names each feature by its pattern, after its position if it has one. Letters stand together and
/// words apart, with `_` for a blank.
fn spelled(
    features: Features,
    alphabet: &Arc<Vocabulary>,
    pattern: impl Fn(u32) -> (Option<u32>, Vec<u32>) + Send + Sync + 'static,
) -> Features {
    let (alphabet, texts) = (Arc::clone(alphabet), Arc::clone(alphabet));
    let gap = if alphabet.texts().all(|text| text.chars().count() == 1) { "" } else { " " };
    let name = move |(position, symbols): (Option<u32>, Vec<u32>)| {
        let text = |&symbol: &u32| match symbol {
            BLANK => "_",
            _ if alphabet.text(symbol) == "_" => "\\_",
            _ => alphabet.text(symbol),
        };
        let position = position.map(|at| format!("{}:", at + 1)).unwrap_or_default();
        position + &symbols.iter().map(text).collect::<Vec<_>>().join(gap)
    };
    features.described(pattern, name, move |(position, symbols)| {
        let symbol = |&it: &u32| if it == BLANK { 1 } else { key::of_text(texts.text(it)) };
        key::of_all(position.map(u64::from).into_iter().chain(symbols.iter().map(symbol)))
    })
}

/// For each tile of `LANES` strings, their symbols side by side, padded to the longest.
fn side_by_side<T: Copy, const LANES: usize>(
    strings: &Lists<u32>,
    count: usize,
    convert: impl Fn(u32) -> T,
) -> Lists<Lanes<T, LANES>> {
    let mut tiles = Lists::default();
    for first in (0..count).step_by(LANES) {
        let lanes: [&[u32]; LANES] =
            std::array::from_fn(
                |lane| if first + lane < count { strings.get(first + lane) } else { &[] },
            );
        let longest = lanes.iter().map(|string| string.len()).max().unwrap_or(0);
        let line =
            |at: usize| Lanes(lanes.map(|string| convert(*string.get(at).unwrap_or(&BLANK))));
        tiles.push((0..longest).map(line));
    }
    tiles
}

fn binomial(n: usize, k: usize) -> f64 {
    if k > n {
        return 0.0;
    }
    (0..k.min(n - k)).fold(1.0, |ways, at| (ways * (n - at) as f64 / (at + 1) as f64).round())
}
