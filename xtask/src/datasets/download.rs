//! Fetches one file.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use flate2::Compression;
use flate2::write::GzEncoder;
use tempfile::NamedTempFile;
use ureq::tls::TlsConfig;
use ureq::{Agent, Proxy};

use super::manifest::{File, LARGEST, member};

pub(super) fn agent(proxy: Option<Proxy>) -> Agent {
    #[allow(deprecated, reason = "public files with checksums need no post-quantum secrecy")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    Agent::config_builder()
        .tls_config(TlsConfig::builder().unversioned_rustls_crypto_provider(provider).build())
        .proxy(proxy)
        .timeout_connect(Some(Duration::from_secs(30)))
        .timeout_global(Some(Duration::from_secs(600)))
        .build()
        .into()
}

/// Nothing appears at `path` unless it is whole and verified.
pub(super) fn fetch(agent: &Agent, url: &str, file: &File, path: &Path) -> Result<()> {
    let mut bytes = agent.get(url).call()?.body_mut().with_config().limit(LARGEST).read_to_vec()?;
    if url.ends_with(".zip") && !file.path.ends_with(".zip") {
        bytes = member(&bytes, &file.path)?;
    }
    if file.path.ends_with(".gz") && !url.ends_with(".gz") {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(&bytes)?;
        bytes = encoder.finish()?;
    }
    file.verify(&bytes)?;
    let folder = path.parent().context("a set's file is in a folder")?;
    fs::create_dir_all(folder)?;
    let mut temporary = NamedTempFile::new_in(folder)?;
    temporary.write_all(&bytes)?;
    temporary.persist(path)?;
    Ok(())
}
