use xifold_core::Control;
use xifold_structures::Structures;

use crate::error::Result;
use crate::{Autoencoder, Pool, Reconstruction, States};

/// What an [`Autoencoder`] and a [`KernelAutoencoder`](crate::KernelAutoencoder) can both do. The
/// methods are documented on the former.
pub trait Codec {
    /// The linear system itself, with its dimension and spectrum.
    fn system(&self) -> &Autoencoder;

    /// What the model takes, as a plural noun for messages.
    fn kind(&self) -> String;

    /// Whether decoding can do without shapes.
    fn decodes_shapes(&self) -> bool;

    /// A state per item or, without a `pool`, per node.
    fn fold(&self, data: &Structures, pool: Option<Pool>, control: &Control) -> Result<States>;

    /// A structure per state, in the given `shapes` if there are any.
    fn unfold(
        &self,
        states: &States,
        shapes: Option<&Structures>,
        control: &Control,
    ) -> Result<Structures>;

    /// Folds `data`, unfolds it again and compares.
    fn round_trip(&self, data: &Structures, control: &Control) -> Result<Reconstruction> {
        crate::reconstruct::measure(self, data, control)
    }
}

impl Codec for Autoencoder {
    fn system(&self) -> &Autoencoder {
        self
    }

    fn kind(&self) -> String {
        Self::kind(self)
    }

    fn decodes_shapes(&self) -> bool {
        Self::decodes_shapes(self)
    }

    fn fold(&self, data: &Structures, pool: Option<Pool>, control: &Control) -> Result<States> {
        self.encode_as(data, pool, control)
    }

    fn unfold(
        &self,
        states: &States,
        shapes: Option<&Structures>,
        control: &Control,
    ) -> Result<Structures> {
        match shapes {
            Some(shapes) => self.decode_like(states, shapes, control),
            None => self.decode(states, control),
        }
    }
}
