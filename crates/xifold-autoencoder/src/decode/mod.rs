//! States to structures.

mod basis;
mod symbols;
mod system;
mod unfolded;

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use faer::Mat;
use rayon::prelude::*;
use xifold_core::{Bytes, Control};
use xifold_structures::{Graphs, Labels, Structures};

use crate::error::Result;
use crate::model::Kind;
use crate::shape::Shapes;
use crate::weights::Weights;
use crate::{Autoencoder, AutoencoderError, States};
use unfolded::Unfolded;

/// States that one task unfolds together.
const BATCH: usize = 128;

impl Autoencoder {
    /// Unfolds each state into the structure whose root has it.
    ///
    /// A child exists when its best symbol, or its presence channel, scores above one half. A model
    /// of vector labels without that channel needs [`Self::decode_like`]; see
    /// [`Self::decodes_shapes`]. Takes at most p² multiplications per node and child position.
    pub fn decode(&self, states: &States, control: &Control) -> Result<Structures> {
        if !self.decodes_shapes() {
            return Err(AutoencoderError::NeedsShapes);
        }
        self.decode_as(states, None, None, control)
    }

    /// Unfolds each state into the shape of the same item of `shapes`, whose labels are ignored.
    ///
    /// ```
    /// use xifold_autoencoder::{Dimension, Pool, Settings};
    /// use xifold_core::Control;
    /// use xifold_structures::{Label, Sequences, Structures};
    ///
    /// let data = Structures::from(Sequences::from_series(1, [[0.0, 2.0, -1.0]])?);
    /// let control = Control::default();
    /// let model = Settings::new(Dimension::Exact).fit(&data, &control)?;
    /// let back = model.decode_like(&model.encode(&data, Pool::Root, &control)?, &data, &control)?;
    /// assert!(matches!(back.labels().get(1), Label::Dense([x]) if (x - 2.0).abs() < 1e-12));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn decode_like(
        &self,
        states: &States,
        shapes: &Structures,
        control: &Control,
    ) -> Result<Structures> {
        self.decode_as(states, Some(shapes), None, control)
    }

    pub(crate) fn decode_as(
        &self,
        states: &States,
        shapes: Option<&Structures>,
        codebook: Option<&Codebook<'_>>,
        control: &Control,
    ) -> Result<Structures> {
        if let Some(shapes) = shapes {
            self.check_structure(shapes)?;
            if shapes.len() != states.len() {
                return Err(AutoencoderError::ShapeCount {
                    states: states.len(),
                    shapes: shapes.len(),
                });
            }
        }
        let shapes = shapes.map(Shapes);
        if states.dimension() != self.dimension() {
            let (expected, found) = (self.dimension(), states.dimension());
            return Err(AutoencoderError::WrongDimension { expected, found });
        }
        let task =
            Task { model: self, states, shapes, codebook, control, nodes: AtomicUsize::new(0) };
        if let Some(shapes) = shapes {
            task.reserve(shapes.0.labels().len(), 0)?;
        }
        let unfolder: Box<dyn Unfolder> = match &self.weights {
            Weights::System(system) => Box::new(system::Levels::new(&task, system)),
            Weights::Basis(basis) => Box::new(basis::Routes::new(&task, basis)),
        };
        let stage = control.stage("decoding", states.len());
        let size = states.len().div_ceil(rayon::current_num_threads()).clamp(16, BATCH);
        let batches = (0..states.len()).into_par_iter().step_by(size).map(|start| {
            let items = start..states.len().min(start + size);
            let unfolded = unfolder.unfold(items.clone())?;
            stage.advance(items.len())?;
            Ok(unfolded)
        });
        match unfolded::assemble(&task, batches.collect::<Result<_>>()?)? {
            Structures::Sequences(steps) if self.kind == Kind::Graphs => {
                Ok(Graphs::from_steps(&steps)?.into())
            }
            decoded => Ok(decoded),
        }
    }
}

/// Labels to choose among, where the inputs are not the labels themselves.
pub(crate) struct Codebook<'a> {
    pub(crate) labels: &'a Labels,
    /// A row per label.
    pub(crate) inputs: Mat<f64>,
    /// Whether even the zero state stands for a node, as with plain vectors.
    pub(crate) always_one: bool,
}

trait Unfolder: Sync {
    fn unfold(&self, items: Range<usize>) -> Result<Unfolded>;
}

/// One call to decode.
struct Task<'a> {
    model: &'a Autoencoder,
    states: &'a States,
    shapes: Option<Shapes<'a>>,
    codebook: Option<&'a Codebook<'a>>,
    control: &'a Control,
    /// The nodes unfolded so far, on all threads.
    nodes: AtomicUsize,
}

impl Task<'_> {
    /// The score that a node must exceed to exist: that of its best symbol, or of its presence.
    fn bar(&self, is_root: bool) -> f64 {
        let features = &self.model.features;
        match (self.shapes, is_root) {
            // A codebook's scores already count from the point halfway to no node.
            (None, false) if self.codebook.is_some() => 0.0,
            _ if self.codebook.is_some() => f64::NEG_INFINITY,
            (None, false) => 0.5 * features.presence.unwrap_or(1.0),
            // Only the zero state stands for no nodes, so a root takes its best guess.
            (None, true) if features.are_symbols() || features.presence.is_some() => 0.0,
            _ => f64::NEG_INFINITY,
        }
    }

    /// Counts `nodes` more nodes, with `states` held meanwhile, against the memory budget.
    fn account(&self, nodes: usize, states: usize) -> Result<()> {
        self.control.check()?;
        self.reserve(self.nodes.fetch_add(nodes, Ordering::Relaxed) + nodes, states)
    }

    fn reserve(&self, nodes: usize, states: usize) -> Result<()> {
        let features = &self.model.features;
        let values = if features.are_symbols() || self.codebook.is_some() {
            8
        } else {
            4 + 3 * features.len()
        };
        let held = states as f64 * self.model.dimension() as f64 * 3.0;
        Ok(self
            .control
            .reserve("decoding", Bytes::of::<f64>(nodes as f64 * values as f64 + held))?)
    }
}
