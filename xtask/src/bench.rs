//! Builds what the benchmarks need, and starts the harness in `benches/harness`.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::data::{Data, target, workspace};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Run only the jobs whose name contains one of these; the others keep their figures
    filters: Vec<String>,
    /// Also run the slow jobs, which otherwise run only under their full name
    #[arg(long)]
    slow: bool,
    /// Print the jobs' names, and run none
    #[arg(long)]
    list: bool,
    /// An interpreter that has the peers [default: one that is set up in target/bench/peers]
    #[arg(long, value_name = "PATH")]
    python: Option<PathBuf>,
}

pub(crate) fn run(data: Data, options: &Options) -> Result<()> {
    let data = if options.list { data } else { data.filled()? };
    let (release, scratch) = (target()?.join("release"), target()?.join("bench"));
    let python = match &options.python {
        Some(python) => python.clone(),
        None => install_peers(&scratch.join("peers"))?,
    };
    eprintln!("building the Python module");
    let build = ["build", "--release", "--workspace", "--locked", "--quiet"];
    succeed(Command::new(env!("CARGO")).args(build).current_dir(workspace()))?;
    let packages = assemble_package(&release, &scratch)?;

    let mut harness = Command::new(python);
    harness.env("PYTHONPATH", std::env::join_paths([packages, workspace().join("benches")])?);
    harness.args(["-m", "harness", "--datasets"]).arg(data.path("datasets"));
    harness.arg("--target").arg(target()?);
    harness.args(options.slow.then_some("--slow")).args(options.list.then_some("--list"));
    succeed(harness.arg("--").args(&options.filters))
}

/// The interpreter of an environment that holds exactly the pinned peers.
fn install_peers(environment: &Path) -> Result<PathBuf> {
    let requirements = workspace().join("benches/requirements.txt");
    let (python, installed) =
        (environment.join("bin/python"), environment.join("requirements.txt"));
    if fs::read(&installed).ok() != Some(fs::read(&requirements)?) {
        eprintln!("installing the peers in {}", environment.display());
        succeed(Command::new("python3").args(["-m", "venv", "--clear"]).arg(environment))?;
        let install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-r"];
        succeed(Command::new(&python).args(install).arg(&requirements))?;
        fs::copy(&requirements, installed)?;
    }
    Ok(python)
}

/// Copies the package and its release module to a folder for `PYTHONPATH`. That leaves the user's
/// interpreter alone, and the debug module that `scripts/test` links into the sources.
fn assemble_package(release: &Path, scratch: &Path) -> Result<PathBuf> {
    let package = scratch.join("packages/xifold");
    if package.exists() {
        fs::remove_dir_all(&package)?;
    }
    fs::create_dir_all(&package)?;
    for entry in fs::read_dir(workspace().join("crates/xifold-python/python/xifold"))? {
        let entry = entry?;
        if entry.path().extension().is_some_and(|it| it == "py") {
            fs::copy(entry.path(), package.join(entry.file_name()))?;
        }
    }
    let module = release.join(format!("{DLL_PREFIX}_xifold{DLL_SUFFIX}"));
    fs::copy(&module, package.join("_xifold.abi3.so"))
        .with_context(|| format!("cannot copy {}", module.display()))?;
    Ok(scratch.join("packages"))
}

fn succeed(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = command.status().with_context(|| format!("cannot start {program}"))?;
    ensure!(status.success(), "{program} failed ({status})");
    Ok(())
}
