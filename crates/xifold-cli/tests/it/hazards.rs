//! What goes wrong around a command: pipes, disks, kills and limits.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Output, Stdio};

use crate::run::Folder;

/// Runs `script` in the folder, with the binary as `$0`.
fn shell(folder: &Folder, script: &str) -> Output {
    let mut command = Command::new("sh");
    command.args(["-c", script, env!("CARGO_BIN_EXE_xifold")]).current_dir(folder.path(""));
    command.output().unwrap()
}

fn message(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

/// Trees with a model of each kind, and an old result.
fn prepared() -> Folder {
    let trees: String =
        (0..300).map(|it| format!("{}\t(S (A a{it}) b{})\n", it % 2, it % 2)).collect();
    let folder = Folder::with(&[("bäume.trees", &trees), ("old", "old")]);
    folder.output("fit bäume.trees -p 8 -o coder");
    folder.output("train bäume.trees -k routes -C 1 -o svm");
    folder.output("encode coder bäume.trees -o states.npy");
    folder
}

const WRITERS: [&str; 13] = [
    "fit bäume.trees -p 8",
    "encode coder bäume.trees",
    "decode coder states.npy",
    "export coder",
    "gram bäume.trees -k sst",
    "features bäume.trees -k st",
    "train bäume.trees -k sst -C 1",
    "predict svm bäume.trees",
    "explain svm bäume.trees",
    "reduce svm",
    "neighbors bäume.trees",
    "project bäume.trees -p 2",
    "cluster bäume.trees --clusters 2",
];

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_or_a_kill_during_the_write_leaves_only_the_old_file() {
    let folder = prepared();
    let files = || fs::read_dir(folder.path("")).unwrap().count();
    let before = files();
    for command in WRITERS {
        // Past the limit on file size a write fails or, unless the signal is ignored, kills.
        let full =
            shell(&folder, &format!("trap '' XFSZ; ulimit -f 1; exec \"$0\" {command} -o old"));
        assert_eq!(full.status.code(), Some(1), "{command}");
        assert!(message(&full).contains("cannot write old"), "{command}: {}", message(&full));
        let killed =
            shell(&folder, &format!("ulimit -c 0; ulimit -f 1; exec \"$0\" {command} -o old"));
        assert_eq!(killed.status.code(), None, "{command}");
        assert_eq!((folder.text("old").as_str(), files()), ("old", before), "{command}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn devices_take_the_place_of_files() {
    let folder = prepared();
    for command in WRITERS {
        let run = |output| folder.command(&format!("{command} -o {output}")).output().unwrap();
        assert!(run("/dev/null").status.success() && run("result").status.success(), "{command}");
        assert!(run("/dev/stdout").stdout == fs::read(folder.path("result")).unwrap(), "{command}");
        assert!(message(&run("/dev/full")).contains("cannot write /dev/full"), "{command}");
    }
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let folder = prepared();
    for command in
        WRITERS.map(|it| format!("{it} -q -o -")).into_iter().chain(["inspect svm".into()])
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = folder.command(&command).stdout(writer).output().unwrap();
        assert!(output.status.success(), "{command}: {}", message(&output));
    }
}

#[test]
fn states_come_out_before_standard_input_ends() {
    let folder = prepared();
    let mut command = folder.command("encode coder - --memory 30MB");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let endless =
        std::thread::spawn(move || while input.write_all(&b"(S b0)\n".repeat(1000)).is_ok() {});
    let rows: Vec<_> = BufReader::new(output).lines().take(100_000).map(Result::unwrap).collect();
    assert!(rows.len() == 100_000 && rows.iter().all(|row| *row == rows[0]));
    assert!(child.wait().unwrap().success());
    endless.join().unwrap();
}

#[test]
fn a_late_fault_leaves_no_partial_file() {
    let folder = prepared();
    fs::write(folder.path("late.trees"), "(S b0)\n".repeat(200_000) + "(S").unwrap();
    for command in ["encode coder", "predict svm"] {
        let transcript = folder.transcript(&format!("{command} late.trees --memory 30MB -o old"));
        assert!(transcript.contains("late.trees, line 200001: unbalanced"), "{transcript}");
        assert_eq!(folder.text("old"), "old");
    }
}

#[test]
fn ids_and_classes_stay_text() {
    let line =
        |text| format!(r#"{{"id": "=a\t\"<b>", "target": "={text}", "text": "{text}"}}"#) + "\n";
    let folder = Folder::with(&[("a.jsonl", &(line("abab") + &line("cdcd")).repeat(3))]);
    folder.output("train a.jsonl -k labels -C 1 -o m");
    for command in ["predict m", "explain m", "neighbors", "cluster --clusters 2"] {
        for file in ["out.tsv", "out.csv"] {
            folder.output(&format!("{command} a.jsonl -o {file}"));
            let table = folder.text(file);
            assert!(
                table.lines().skip(1).all(|row| row.starts_with("\"'=a\t\"\"<b>\"")),
                "{table}"
            );
            assert!(!table.contains("\t=") && !table.contains(",="), "{table}");
        }
    }
}

#[test]
fn a_file_past_the_budget_names_the_option() {
    let folder = prepared();
    let transcript = folder.transcript("inspect bäume.trees --memory 1kB");
    assert!(
        transcript.contains("needs about") && transcript.contains("raise --memory"),
        "{transcript}"
    );
}

#[cfg(target_os = "linux")]
#[test]
fn the_default_budget_sees_ulimit() {
    let folder = Folder::with(&[]);
    fs::File::create(folder.path("large.fa")).unwrap().set_len(1 << 30).unwrap();
    let output = shell(&folder, "ulimit -v 2000000; exec \"$0\" inspect large.fa --threads 1");
    assert!(message(&output).contains("the limit is 819 MB"), "{}", message(&output));
}
