//! Lists, verifies and downloads the sets of `datasets/manifest.toml`.

mod download;
mod manifest;
#[cfg(test)]
mod tests;

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use ureq::Agent;

use self::manifest::{Manifest, Set};
use crate::data::Data;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Only the sets whose name contains this, in any case
    filter: Option<String>,
    /// Print each set's origin, licence and citation, and touch no file
    #[arg(long)]
    list: bool,
}

pub(crate) fn run(data: &Data, options: &Options) -> Result<()> {
    let (mut sets, filter) = (Manifest::embedded()?.sets, options.filter.as_deref().unwrap_or(""));
    sets.retain(|set| set.name.to_lowercase().contains(&filter.to_lowercase()));
    ensure!(!sets.is_empty(), "no set has {filter:?} in its name");
    if options.list {
        for Set { name, about, origin, licence, citation, .. } in &sets {
            println!("{name}: {about}\n  origin   {origin}\n  licence  {licence}");
            println!("  cite     {citation}\n");
        }
        return Ok(());
    }
    let (folder, mut failed) = (data.path("datasets"), 0);
    let agent = (!data.is_named).then(|| download::agent(ureq::Proxy::try_from_env()));
    println!("in {}", folder.display());
    for set in &sets {
        let (word, detail) = match provide(set, &folder, agent.as_ref()) {
            Ok(State::Verified) => ("ok", set.about.clone()),
            Ok(State::Downloaded) => ("downloaded", set.about.clone()),
            Ok(State::Missing(paths)) if set.url.is_some() => ("missing", paths.join(", ")),
            Ok(State::Missing(_)) => ("missing", format!("no download. {}", set.origin)),
            Err(error) => {
                failed += 1;
                ("FAILED", format!("{error:#}"))
            }
        };
        println!("{word:10}  {:27}  {detail}", set.name);
    }
    ensure!(failed == 0, "{failed} of {} sets failed", sets.len());
    Ok(())
}

#[derive(Debug, PartialEq)]
enum State {
    Verified,
    Downloaded,
    Missing(Vec<String>),
}

/// Verifies the set's files below `folder`. With an agent, it fetches the absent and the damaged.
fn provide(set: &Set, folder: &Path, agent: Option<&Agent>) -> Result<State> {
    let (mut state, mut missing) = (State::Verified, Vec::new());
    for file in &set.files {
        let path = folder.join(&set.name).join(&file.path);
        let found = match fs::read(&path) {
            Ok(bytes) => Some(file.verify(&bytes)),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => Some(Err(error.into())),
        };
        match (found, agent.zip(set.url_of(file))) {
            (Some(Ok(())), _) => {}
            (_, Some((agent, url))) => {
                download::fetch(agent, &url, file, &path).context(url)?;
                state = State::Downloaded;
            }
            (Some(Err(error)), None) => return Err(error.context(path.display().to_string())),
            (None, None) => missing.push(file.path.clone()),
        }
    }
    Ok(if missing.is_empty() { state } else { State::Missing(missing) })
}
