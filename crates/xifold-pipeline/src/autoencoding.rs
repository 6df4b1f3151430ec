//! Fits the kind of autoencoder that the data and the options call for.

use xifold_autoencoder::{AutoencoderError, Codec, KernelAutoencoder, LabelView, Settings};
use xifold_core::Control;
use xifold_structures::{Dataset, Structures};

use crate::{Expression, Fitted};

impl Fitted {
    /// Fits an autoencoder, with a kernel on labels if one is given.
    ///
    /// That kernel sees a vector label as a plain vector and a symbol as the string of its characters,
    /// unless it is a function of `labels`, `linear` or `routes`, which see the whole symbol.
    pub fn autoencoder(
        data: &Structures,
        settings: &Settings,
        label_kernel: Option<&Expression>,
        control: &Control,
    ) -> Result<Self, AutoencoderError> {
        let Some(expression) = label_kernel else {
            return Ok(Self::Autoencoder(settings.fit(data, control)?));
        };
        let view = match expression.core().to_string().as_str() {
            "labels" | "linear" | "routes" => LabelView::Whole,
            _ => LabelView::Spelled,
        };
        let kernel = expression.fit(&Dataset::single(view.items(data)?), control)?;
        Ok(Self::KernelAutoencoder(KernelAutoencoder::fit(kernel, view, settings, data, control)?))
    }

    /// The model as something that encodes and decodes, if it is an autoencoder of any kind.
    pub fn codec(&self) -> Option<&dyn Codec> {
        match self {
            Self::Autoencoder(model) => Some(model),
            Self::KernelAutoencoder(model) => Some(model),
            _ => None,
        }
    }
}
