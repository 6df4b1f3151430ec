//! Finds the public data.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use xifold::prelude::*;

const VARIABLE: &str = "XIFOLD_DATA";

/// The folder that holds `datasets/` and `reference/`.
pub(crate) struct Data(PathBuf);

impl Data {
    pub(crate) fn from_environment() -> Result<Self> {
        let help = || format!("set {VARIABLE} to the folder that holds datasets/ and reference/");
        let root = PathBuf::from(std::env::var_os(VARIABLE).with_context(help)?);
        ensure!(root.join("datasets").is_dir(), "{} has no datasets/; {}", root.display(), help());
        Ok(Self(root))
    }

    /// A path below the folder, such as `reference/svm/gram.tsv`.
    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.0.join(relative)
    }

    /// A file below `datasets/`.
    pub(crate) fn dataset(&self, name: &str, options: &ReadOptions) -> Result<Dataset> {
        Ok(read(self.path("datasets").join(name), options, &Control::default())?.dataset)
    }
}
