//! Structures to states.

mod lanes;
mod sequences;
mod stream;
mod trees;

use faer::{Mat, MatRef};
use xifold_core::simd::vectorized;
use xifold_core::{Bytes, Control};
use xifold_structures::Structures;

pub use stream::Stream;

use crate::error::Result;
use crate::weights::{Transition, Weights};
use crate::{Autoencoder, States};

/// Which state stands for a whole structure. One with no nodes gets the zero vector.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Pool {
    /// The root's, or the last step's. Only this one can be decoded.
    #[default]
    Root,
    /// The mean over all nodes.
    Mean,
}

impl Autoencoder {
    /// A state per item.
    ///
    /// Trees take at most p² multiplications per distinct subtree and position. Sequences advance
    /// many steps at a time, at little more than p per non-zero input.
    pub fn encode(&self, data: &Structures, pool: Pool, control: &Control) -> Result<States> {
        self.encode_as(data, Some(pool), control)
    }

    /// A state per node, in the collection's node order: steps in order, trees in post-order.
    /// Takes p² multiplications per node, in batched dense products.
    ///
    /// ```
    /// use xifold_autoencoder::{Dimension, Pool, Settings};
    /// use xifold_core::Control;
    /// use xifold_structures::Sequences;
    ///
    /// let (data, control) = (Sequences::from_strings(["abc", "cb"])?.into(), Control::default());
    /// let model = Settings::new(Dimension::Fixed(3)).fit(&data, &control)?;
    /// assert_eq!(model.encode_nodes(&data, &control)?.len(), 5);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn encode_nodes(&self, data: &Structures, control: &Control) -> Result<States> {
        self.encode_as(data, None, control)
    }

    pub(crate) fn encode_as(
        &self,
        data: &Structures,
        pool: Option<Pool>,
        control: &Control,
    ) -> Result<States> {
        self.check_structure(data)?;
        match data {
            Structures::Graphs(graphs) => crate::graphs::encode(self, graphs, pool, control),
            _ => self.encode_checked(data, pool, control),
        }
    }

    /// Takes sequences or trees that are known to suit the model.
    pub(crate) fn encode_checked(
        &self,
        data: &Structures,
        pool: Option<Pool>,
        control: &Control,
    ) -> Result<States> {
        let inputs = self.features.inputs(data.labels())?;
        let rows = if pool.is_some() { data.len() } else { data.labels().len() };
        let needed = Bytes::of::<f64>(rows as f64 * self.dimension() as f64);
        control.reserve(&format!("a table of {rows} states"), needed)?;
        let mut out = vec![0.0; rows * self.dimension()];
        match (data, self.recurrence()) {
            (Structures::Sequences(data), Some((input, transition))) => {
                let encoder = sequences::Encoder { input, transition, inputs: &inputs, control };
                encoder.encode(data, pool, &mut out)?;
            }
            (Structures::Trees(_), _) => {
                trees::encode(self, data, &inputs, pool, &mut out, control)?
            }
            _ => return Err(self.wrong_kind(data.kind())),
        }
        States::new(self.dimension(), out)
    }

    /// A and B, if there is just the one dense transition that sequences have.
    fn recurrence(&self) -> Option<(&Mat<f64>, &Mat<f64>)> {
        let Weights::System(system) = &self.weights else { return None };
        let [Transition::Dense(transition)] = &system.transitions[..] else { return None };
        Some((&system.input, transition))
    }
}

/// Adds the given multiples of the columns of `table` to `sum`.
fn add_columns(sum: &mut [f64], table: MatRef<'_, f64>, terms: &[(u32, f64)]) {
    let table = table.try_as_col_major().expect("tables are stored by columns");
    /// Takes `sum` in strips that stay in registers while every term is added.
    #[inline(always)]
    fn add_strips<'a, const STRIP: usize>(
        sum: &mut [f64],
        start: &mut usize,
        column: impl Fn(u32) -> &'a [f64],
        terms: &[(u32, f64)],
    ) {
        for slot in sum[*start..].as_chunks_mut::<STRIP>().0 {
            let mut strip = *slot;
            for &(index, factor) in terms {
                let values = &column(index)[*start..][..STRIP];
                for at in 0..STRIP {
                    strip[at] += factor * values[at];
                }
            }
            *slot = strip;
            *start += STRIP;
        }
    }
    vectorized(
        #[inline(always)]
        || {
            let column = |index: u32| table.col(index as usize).as_slice();
            let start = &mut 0;
            add_strips::<48>(sum, start, column, terms);
            add_strips::<8>(sum, start, column, terms);
            add_strips::<2>(sum, start, column, terms);
            add_strips::<1>(sum, start, column, terms);
        },
    );
}
