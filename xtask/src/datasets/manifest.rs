//! What the manifest says, and whether a file agrees with it.

use std::collections::BTreeMap;
use std::io::{Cursor, Read};

use anyhow::{Context, Result, ensure};
use flate2::read::MultiGzDecoder;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use zip::ZipArchive;

/// No file of the manifest comes near this many bytes, packed or not.
pub(super) const LARGEST: u64 = 256 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Manifest {
    #[serde(rename = "set")]
    pub(super) sets: Vec<Set>,
}

impl Manifest {
    pub(super) fn embedded() -> Result<Self> {
        Ok(toml::from_str(include_str!("../../../datasets/manifest.toml"))?)
    }
}

/// `datasets/README.md` describes the fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Set {
    pub(super) name: String,
    pub(super) about: String,
    pub(super) origin: String,
    pub(super) licence: String,
    pub(super) citation: String,
    pub(super) url: Option<String>,
    pub(super) files: Vec<File>,
}

impl Set {
    pub(super) fn url_of(&self, file: &File) -> Option<String> {
        Some(self.url.as_ref()?.replace("{}", file.path.trim_end_matches(".gz")))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct File {
    pub(super) path: String,
    pub(super) sha256: Checksum,
}

/// Of the contents, since compression is not reproducible.
#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum Checksum {
    Whole(String),
    Members(BTreeMap<String, String>),
}

impl File {
    /// `bytes` are the file as it is stored.
    pub(super) fn verify(&self, bytes: &[u8]) -> Result<()> {
        match &self.sha256 {
            Checksum::Whole(sum) if self.path.ends_with(".gz") => {
                compare(&unpack(MultiGzDecoder::new(bytes))?, sum)
            }
            Checksum::Whole(sum) => compare(bytes, sum),
            Checksum::Members(sums) => sums.iter().try_for_each(|(name, sum)| {
                compare(&member(bytes, name)?, sum).context(name.clone())
            }),
        }
    }
}

pub(super) fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn compare(bytes: &[u8], expected: &str) -> Result<()> {
    let found = sha256(bytes);
    ensure!(found == expected, "its SHA-256 is {found}, but the manifest has {expected}");
    Ok(())
}

/// The contents of the file called `name`, in any folder of a zip.
pub(super) fn member(zip: &[u8], name: &str) -> Result<Vec<u8>> {
    let mut archive = ZipArchive::new(Cursor::new(zip))?;
    let mut found = None;
    for index in 0..archive.len() {
        if archive.by_index_raw(index)?.name_raw().rsplit(|&it| it == b'/').next()
            == Some(name.as_bytes())
        {
            found = Some(index);
        }
    }
    unpack(archive.by_index(found.with_context(|| format!("the zip has no {name}"))?)?)
}

fn unpack(reader: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(LARGEST).read_to_end(&mut bytes)?;
    Ok(bytes)
}
