use std::fs;
use std::io::{Cursor, Write};

use xifold_core::{Bytes, Control};
use xifold_formats::{ReadOptions, read, read_bytes};

use crate::common::*;

fn zipped(prefix: &str, files: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (path, text) in files {
        zip.start_file(format!("{prefix}{path}"), zip::write::SimpleFileOptions::default())
            .unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn subfolders_name_classes_in_folders_and_zips() {
    let files = [
        ("süß/b.txt", "> a\r\n"),
        ("bad/deep/1", "x, y"),
        ("bad/2.txt", ""),
        ("bad/.DS_Store", "\0"),
        ("README.md", "about"),
    ];
    let folder = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let dataset = read(&folder, &ReadOptions::default(), &Control::default()).unwrap().dataset;
    assert_eq!(
        show(&dataset),
        "{'id':'bad/2.txt','target':'bad','text':''} {'id':'bad/deep/1','target':'bad','text':'x, y'} \
         {'id':'süß/b.txt','target':'süß','text':'> a'}"
    );
    for prefix in ["", "data/", "./all\\data\\"] {
        assert_eq!(load("a.zip", zipped(prefix, &files)), dataset);
    }
}

#[test]
fn files_keep_their_own_formats() {
    let dataset =
        load("a", zipped("", &[("p/1.xml", "<a><b/></a>"), ("q/2.txt", "(c () d)\n(e)")]));
    assert_eq!(brackets(&dataset, "data"), ["(a b)", "(c () d)", "(e)"]);
    assert_eq!((targets(&dataset), &*dataset.id(2)), (vec!["p", "q", "q"], "q/2.txt:2"));
    assert_eq!(load("a", zipped("x/", &[("only.txt", "(a b)")])), load("a", "(a b)"));
}

#[test]
fn a_zip_bomb_stops_at_the_budget() {
    let (control, block) = (Control::default().with_memory(Bytes(4_000_000)), "A".repeat(100_000));
    let names: Vec<_> = (0..50).map(|it| format!("a/{it}.txt")).collect();
    let many: Vec<_> = names.iter().map(|name| (&**name, &*block)).collect();
    for bomb in [zipped("", &many), zipped("", &[("a.txt", &block.repeat(50))])] {
        let refusal = read_bytes("a.zip", bomb, &ReadOptions::default(), &control).unwrap_err();
        assert!(refusal.to_string().contains("but the limit is 4.0 MB"), "{refusal}");
    }
}

#[test]
fn broken_archives_name_the_file_inside() {
    let whole = zipped("", &[("p/1.mrg", "(a)"), ("q/2.mrg", "\n(a")]);
    refuses(
        "a.zip",
        &ReadOptions::default(),
        &[
            (&whole[..], "a.zip/q/2.mrg, line 2: unbalanced"),
            (&whole[..whole.len() - 30], "cut short"),
            (&zipped("", &[("p/1.mrg", "(a)"), ("q/2.fa", ">a\nA")]), "q/2.fa: it holds sequences"),
            (&zipped("", &[("[Content_Types].xml", "<a/>")]), "save it as CSV"),
            (&zipped("", &[("README", "")]), "no data files"),
        ],
    );
}
