//! Runs the binary in a folder of its own.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

pub(crate) struct Folder(TempDir);

impl Folder {
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| fs::write(folder.path(name), text).unwrap());
        folder
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// `arguments` are split at spaces.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_xifold"));
        command.args(arguments.split_whitespace()).current_dir(&self.0);
        command
    }

    /// The command line, both outputs and any failing status, for a snapshot.
    pub(crate) fn transcript(&self, arguments: &str) -> String {
        let output = self.command(arguments).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        let status =
            output.status.code().filter(|&code| code != 0).map(|it| format!("[exit {it}]\n"));
        format!("$ xifold {arguments}\n{stdout}{stderr}{}", status.unwrap_or_default())
    }

    pub(crate) fn transcripts(&self, commands: &[&str]) -> String {
        commands.iter().map(|line| self.transcript(line)).collect::<Vec<_>>().join("\n")
    }

    /// The standard output of a command that must succeed.
    pub(crate) fn output(&self, arguments: &str) -> String {
        let output = self.command(arguments).output().unwrap();
        assert!(
            output.status.success(),
            "{arguments}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    pub(crate) fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.output(&format!("{arguments} --json"))).unwrap()
    }
}
