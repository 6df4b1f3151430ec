use faer::{Accum, Mat, Par};
use xifold_svd::algebra::multiply_into;

use super::add_columns;
use crate::error::Result;
use crate::model::Kind;
use crate::{Autoencoder, AutoencoderError};

/// Encodes a sequence step by step as it arrives, in p² multiplications a step and constant memory.
///
/// A step that fails leaves the state as it was.
///
/// ```
/// use xifold_autoencoder::{Dimension, Pool, Settings};
/// use xifold_core::Control;
/// use xifold_structures::Sequences;
///
/// let (data, control) = (Sequences::from_strings(["ACGT"])?.into(), Control::default());
/// let model = Settings::new(Dimension::Fixed(2)).fit(&data, &control)?;
/// let mut stream = model.stream()?;
/// for base in ["A", "C", "G", "T"] {
///     stream.push_symbol(base)?;
/// }
/// let whole = model.encode(&data, Pool::Root, &control)?;
/// assert!((stream.state()[0] - whole.row(0)[0]).abs() < 1e-12);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct Stream<'a> {
    model: &'a Autoencoder,
    input: &'a Mat<f64>,
    transition: &'a Mat<f64>,
    state: Mat<f64>,
    next: Mat<f64>,
    terms: Vec<(u32, f64)>,
}

impl Autoencoder {
    /// A stream at the zero state. Fails for a model of trees.
    pub fn stream(&self) -> Result<Stream<'_>> {
        let recurrence = self.recurrence().filter(|_| self.kind != Kind::Trees);
        let (input, transition) = recurrence.ok_or_else(|| self.wrong_kind("a stream of steps"))?;
        let state = Mat::zeros(self.dimension(), 1);
        Ok(Stream { model: self, input, transition, next: state.clone(), state, terms: Vec::new() })
    }
}

impl Stream<'_> {
    /// Takes a step labelled with a symbol, and returns the new state.
    pub fn push_symbol(&mut self, text: &str) -> Result<&[f64]> {
        let symbols = self.model.label_template().as_symbols();
        let symbol =
            symbols.ok_or_else(|| self.model.wrong_kind("symbols"))?.vocabulary().get(text);
        self.push_sparse(symbol.map(|symbol| (symbol, 1.0)))
    }

    /// Takes a step with a value for every feature, and returns the new state.
    pub fn push_vector(&mut self, values: &[f64]) -> Result<&[f64]> {
        if values.len() != self.model.label_template().width() {
            return Err(self.model.wrong_kind(format!("a vector of width {}", values.len())));
        }
        self.push_sparse((0..).zip(values.iter().copied()))
    }

    /// Takes a step given as (feature, value) pairs, with features numbered as in
    /// [`Autoencoder::label_template`], and returns the new state.
    pub fn push_sparse(&mut self, entries: impl IntoIterator<Item = (u32, f64)>) -> Result<&[f64]> {
        let features = &self.model.features;
        let known =
            entries.into_iter().filter_map(|(it, value)| Some((features.input_of(it)?, value)));
        self.terms.clear();
        self.terms.extend(known.chain(features.presence_input()));
        let (transition, state) = (self.transition.as_ref(), self.state.as_ref());
        multiply_into(self.next.as_mut(), Accum::Replace, transition, state, 1.0, Par::Seq);
        add_columns(self.next.col_as_slice_mut(0), self.input.as_ref(), &self.terms);
        if !self.next.is_all_finite() {
            return Err(AutoencoderError::NotFinite { item: 0 });
        }
        std::mem::swap(&mut self.state, &mut self.next);
        Ok(self.state())
    }

    /// The state after the steps so far.
    pub fn state(&self) -> &[f64] {
        self.state.col_as_slice(0)
    }

    /// Starts a new sequence.
    pub fn reset(&mut self) {
        self.state.fill(0.0);
    }
}
