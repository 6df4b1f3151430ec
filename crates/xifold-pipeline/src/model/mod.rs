mod envelope;

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use xifold_autoencoder::{Autoencoder, KernelAutoencoder};
use xifold_core::{Bytes, Control, Stop};
use xifold_formats::{ItemOptions, Output, WriteError};

pub use envelope::{FORMAT_VERSION, seal, unseal};

use crate::{FittedKernel, Predictor, ReducedPredictor};

/// A fitted model, with all that it takes to read new data as the training data was read.
///
/// ```
/// use xifold_autoencoder::{Dimension, Settings};
/// use xifold_core::Control;
/// use xifold_pipeline::{Fitted, Model};
/// use xifold_structures::Sequences;
///
/// let data = Sequences::from_strings(["GATTACA"])?.into();
/// let autoencoder = Settings::new(Dimension::Fixed(4)).fit(&data, &Control::default())?;
/// let model = Model::from(Fitted::Autoencoder(autoencoder));
/// assert_eq!(Model::from_bytes("copy", &model.to_bytes())?, model);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Model {
    /// The reader options that shaped the training items.
    pub reader: ItemOptions,
    /// The field that was chosen, if the data had several.
    pub field: Option<String>,
    /// What was learned.
    pub fitted: Fitted,
}

/// The kinds of model. Files name a kind by its position, so new ones go last.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[allow(clippy::large_enum_variant, reason = "a program holds one or two")]
pub enum Fitted {
    /// A linear autoencoder.
    Autoencoder(Autoencoder),
    /// Kernel machines with their support items.
    Predictor(Predictor),
    /// Kernel machines as a dynamical system.
    Reduced(ReducedPredictor),
    /// A linear autoencoder with a kernel on labels.
    KernelAutoencoder(KernelAutoencoder<FittedKernel>),
}

/// Why a model could not be loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ModelError {
    /// The bytes could not be had.
    #[error("cannot read {file}: {cause}")]
    Io {
        /// The file's name.
        file: String,
        /// What the system said.
        cause: io::Error,
    },
    /// The file does not start as a model does.
    #[error("{file} is not a xifold model")]
    NotAModel {
        /// The file's name.
        file: String,
    },
    /// The file is in a format version that this release does not know.
    #[error(
        "{file} has model format {version}, but this xifold reads format {FORMAT_VERSION}; upgrade xifold"
    )]
    Version {
        /// The file's name.
        file: String,
        /// The file's format version.
        version: u32,
    },
    /// The file was cut short or altered.
    #[error("{file} is damaged: {cause}")]
    Damaged {
        /// The file's name.
        file: String,
        /// What is wrong.
        cause: String,
    },
    /// The model would not fit in memory.
    #[error(transparent)]
    Stopped(#[from] Stop),
}

impl From<Fitted> for Model {
    fn from(fitted: Fitted) -> Self {
        Self { reader: ItemOptions::default(), field: None, fitted }
    }
}

impl Model {
    /// The contents of the model's file.
    pub fn to_bytes(&self) -> Vec<u8> {
        seal(self)
    }

    /// Checks and reads the contents of a model file. `name` stands in messages.
    pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Self, ModelError> {
        unseal(name, bytes)
    }

    /// Writes the model and commits the output, so that a file is replaced whole or not at all.
    pub fn save(&self, mut output: Output) -> Result<(), WriteError> {
        if output.path().and_then(Path::extension).is_some_and(|it| it.eq_ignore_ascii_case("gz")) {
            return Err(
                io::Error::other("a model file is not compressed; name it without .gz").into()
            );
        }
        output.write_all(&self.to_bytes())?;
        output.commit()
    }

    /// Checks and reads a model file.
    pub fn load(path: impl AsRef<Path>, control: &Control) -> Result<Self, ModelError> {
        let name = path.as_ref().display().to_string();
        let failed = |cause| ModelError::Io { file: name.clone(), cause };
        let (mut file, mut bytes) = read_header(path.as_ref()).map_err(failed)?;
        if envelope::starts_like_a_model(&bytes) {
            // The file, the values read from it, and the working copy of the largest matrix.
            let size = file.metadata().map_err(failed)?.len();
            control.reserve(&format!("loading {name}"), Bytes(size.saturating_mul(3)))?;
            file.read_to_end(&mut bytes).map_err(failed)?;
        }
        Self::from_bytes(&name, &bytes)
    }

    /// Whether `path` is an ordinary file that starts as a model does.
    pub fn is_at(path: impl AsRef<Path>) -> bool {
        let starts_well = |(_, header): (File, Vec<u8>)| envelope::starts_like_a_model(&header);
        path.as_ref().is_file() && read_header(path.as_ref()).is_ok_and(starts_well)
    }
}

fn read_header(path: &Path) -> io::Result<(File, Vec<u8>)> {
    let (mut file, mut header) = (File::open(path)?, Vec::new());
    Read::take(&mut file, envelope::HEADER as u64).read_to_end(&mut header)?;
    Ok((file, header))
}
