//! Finds the public data.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xifold::prelude::*;

/// The top of the checkout.
pub(crate) fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is a folder of the workspace")
}

/// Cargo's output folder.
pub(crate) fn target() -> Result<PathBuf> {
    let named = std::env::var_os("CARGO_TARGET_DIR");
    Ok(std::path::absolute(named.map_or_else(|| workspace().join("target"), PathBuf::from))?)
}

/// The folder that holds `datasets/` and perhaps `reference/`.
pub(crate) struct Data {
    root: PathBuf,
    /// Whether it is the user's folder, which is only read, or the one that downloads go to.
    pub(crate) is_named: bool,
}

impl Data {
    pub(crate) fn find(option: Option<PathBuf>) -> Result<Self> {
        let variable = std::env::var_os("XIFOLD_DATA").filter(|it| !it.is_empty());
        let Some(root) = option.or(variable.map(PathBuf::from)) else {
            return Ok(Self { root: target()?.join("data"), is_named: false });
        };
        Self { root: std::path::absolute(root)?, is_named: true }.filled()
    }

    /// Fails unless there are datasets.
    pub(crate) fn filled(self) -> Result<Self> {
        ensure!(
            self.path("datasets").is_dir(),
            "{} has no datasets/. Name the folder that holds it with --data or XIFOLD_DATA, or \
             name none and download the sets with `cargo xtask datasets`",
            self.root.display()
        );
        Ok(self)
    }

    /// A path below the folder, such as `reference/svm/gram.tsv`.
    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    /// A file below `datasets/`.
    pub(crate) fn dataset(&self, name: &str, options: &ReadOptions) -> Result<Dataset> {
        Ok(read(self.path("datasets").join(name), options, &Control::default())?.dataset)
    }
}
