//! Three kernels of your own, each of which gets threads, combinators and the rest of the engine.

use std::sync::Arc;

use xifold_core::Control;
use xifold_kernels::{
    Batch, Features, Gram, Index, Kernel, KernelError, KernelExt, Spectrum, Sum, from_fn,
};
use xifold_structures::{Sequences, Structures};

/// A feature map: which symbol comes last.
struct LastSymbol;

impl Kernel for LastSymbol {
    fn features(&self, batch: &Batch) -> Result<Features, KernelError> {
        let items = batch.structures()?;
        Features::collect(batch, items.labels().width(), |item, row| {
            if let Some(last) = items.nodes(item).last() {
                row.extend(items.labels().get(last).entries());
            }
        })
    }
}

/// An index that yields whole rows: the shorter of two lengths.
struct Shorter;

struct Lengths(Vec<f64>);

impl Kernel for Shorter {
    fn index(&self, batch: &Batch) -> Result<Arc<dyn Index>, KernelError> {
        let items = batch.structures()?;
        Ok(Arc::new(Lengths((0..items.len()).map(|item| items.nodes(item).len() as f64).collect())))
    }
}

impl Index for Lengths {
    fn fill(&self, rows: &[usize], width: usize, out: &mut [f64]) {
        for (&row, out) in rows.iter().zip(out.chunks_mut(width)) {
            out.iter_mut()
                .zip(&self.0)
                .for_each(|(value, length)| *value = length.min(self.0[row]));
        }
    }

    fn own(&self, item: usize) -> f64 {
        self.0[item]
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // A function of a pair: the length of the common prefix.
    let prefix = from_fn(|x, y| {
        let pairs = x.symbols().into_iter().flatten().zip(y.symbols().into_iter().flatten());
        pairs.take_while(|(a, b)| a == b).count() as f64
    });
    let parts =
        [prefix.shared(), LastSymbol.shared(), Shorter.shared(), Spectrum::new(2)?.shared()];
    let kernel = Sum::new(parts)?.normalize();

    let words = ["kernel", "kennel", "colonel", "tree"];
    let items = Structures::from(Sequences::from_strings(words)?);
    let control = Control::default();
    let matrix = Gram::new(&kernel, &items, &control)?.matrix(&control)?;
    for (row, word) in words.iter().enumerate() {
        println!("{word:8} {:.2?}", matrix.row(row));
    }
    Ok(())
}
