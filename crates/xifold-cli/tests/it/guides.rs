//! Runs the `sh` blocks of each guide. What they print must hold each line of its `text` blocks.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::run::Folder;

fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let fenced = page.split("\n```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

#[test]
fn every_guide_runs() {
    let guides = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/guides");
    let binary = Path::new(env!("CARGO_BIN_EXE_xifold")).parent().unwrap();
    let path = format!("{}:{}", binary.display(), env::var("PATH").unwrap());
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let pages: Vec<_> = fs::read_dir(guides).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(pages.len() >= 5);
    for file in pages {
        let (page, folder) = (fs::read_to_string(&file).unwrap(), Folder::with(&[]));
        let script = blocks(&page, "sh").join("\n");
        assert!(script.contains("xifold "), "{file:?}");
        let mut shell = Command::new("sh");
        let output = shell
            .args(["-ec", &script])
            .env("PATH", &path)
            .current_dir(folder.path(""))
            .output()
            .unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.success(), "{file:?}: {printed}");
        for line in blocks(&page, "text").iter().flat_map(|block| block.lines()) {
            assert!(words(&printed).contains(&words(line)), "{file:?} lacks {line:?}: {printed}");
        }
    }
}
