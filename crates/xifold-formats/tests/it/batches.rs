//! Batches hold what a whole read does.

use xifold_core::{Bytes, Control};
use xifold_formats::{Loaded, ReadOptions, read, read_batches};
use xifold_structures::Dataset;

use crate::common::{gzip, options};

/// Each item as its id, target and fields.
fn items(dataset: &Dataset) -> Vec<Dataset> {
    (0..dataset.len()).map(|item| dataset.select(&[item]).unwrap()).collect()
}

fn batches(
    name: &str,
    contents: &[u8],
    options: &ReadOptions,
    size: usize,
) -> [Result<Vec<Loaded>, String>; 2] {
    let folder = tempfile::tempdir().unwrap();
    let (path, control) = (folder.path().join(name), Control::default());
    std::fs::write(&path, contents).unwrap();
    let whole = read(&path, options, &control).map(|loaded| vec![loaded]);
    let parts = read_batches(&path, options, &control).with_size(size).collect();
    [whole, parts].map(|outcome| outcome.map_err(|error| error.to_string()))
}

#[track_caller]
fn same(name: &str, text: &str, options: &ReadOptions) {
    let crlf = format!("\u{feff}{}", text.replace('\n', "\r\n").trim_end());
    for contents in [text.into(), gzip(text.as_bytes()), crlf.into_bytes()] {
        for size in [1, 23, 150] {
            let [whole, parts] = batches(name, &contents, options, size).map(Result::unwrap);
            assert!(parts.len() > 2, "{name} is not cut at {size}");
            let joined: Vec<_> = parts.iter().flat_map(|it| items(&it.dataset)).collect();
            let shown = |items: &[Dataset]| items.iter().map(shown).collect::<Vec<_>>();
            assert_eq!(shown(&joined), shown(&items(&whole[0].dataset)), "{name} at {size}");
            let notes: Vec<_> = parts.iter().flat_map(|it| it.notes.clone()).collect();
            assert_eq!(notes, whole[0].notes);
        }
    }
}

/// An item without the list of its collection's sparse features, which differs between batches.
fn shown(item: &Dataset) -> serde_json::Value {
    fn strip(value: &mut serde_json::Value) {
        if let Some(object) = value.as_object_mut() {
            object.remove("features");
            object.values_mut().for_each(strip);
        }
    }
    let mut value =
        serde_json::from_slice(&crate::common::written(item, xifold_formats::Format::Jsonl))
            .unwrap();
    strip(&mut value);
    value
}

const MOLFILE: &str = "\n\n\n  2  1  0  0  0  0  0  0  0  0999 V2000
    0.0000    0.0000    0.0000 C   0  0\n    0.0000    0.0000    0.0000 O   0  0
  1  2  1  0\nM  END\n";

#[test]
fn every_format_of_records_is_cut_between_them() {
    let plain = ReadOptions::default();
    let word = |number: &str, head| format!("{number}\tw\tw\tX\t_\t_\t{head}\tr\t_\t_\n");
    let sentence = [
        "# sent_id = s\n".to_owned(),
        word("1-2", "_"),
        word("1", "0"),
        word("2", "1"),
        "\n".into(),
        word("1", "0"),
    ];
    let files = [
        ("a.fa", ">a x\nAC\nGT\n\n>\n;note\nT\n>c\n".to_owned()),
        ("a.fq", "@a\nAC\nGT\n+\n@>\n>@\n@b\n\n+\n\n".into()),
        ("a.mrg", "x\t(S (A a)\n(B b)\n) (T\nt)\n# (\n( (S a)\n)\n".into()),
        ("a.txt", "1:a(b($) c)\n# note\n2:d($)\n".into()),
        ("a.nwk", "(a,\n'b;\n':1)c;[;\n]\n(d)\n;\n".into()),
        ("newick", "(a,\nb)c;\n".into()),
        ("a.dat", "1 |BT| (S a) |ET| 1:2\n-1 |BT| (S b) |ET|\n".into()),
        ("a.conllu", sentence.concat()),
        ("a.jsonl", "{\"sequence\": [[1, 2]]}\n{\"id\": \"b\", \"sequence\": []}\n".into()),
        ("a.jsonl", "{\"graph\": [\"a\"], \"attributes\": [[1]]}\n{\"graph\": []}\n".into()),
        ("a.sdf", format!("{MOLFILE}$$$$\nname{MOLFILE}$$$$\n")),
    ];
    for (name, records) in files {
        same(name, &records.repeat(50), &plain);
    }
    same("a.fq", &["@a\nAC\n+\nII\n".repeat(30), ">b\nAC\nGT\n".repeat(30)].concat(), &plain);
    same(
        "a.ts",
        &format!("@classLabel true a b\n@data\n{}", "1,2:3,4:a\n5:6:b\n".repeat(40)),
        &plain,
    );
    let numbered = format!(
        "{{\"vector\": {{}}, \"features\": 9}}\n{}",
        "{\"vector\": {\"3\": 1}}\n".repeat(40)
    );
    same("a.jsonl", &numbered, &plain);
}

#[test]
fn tables_keep_their_layout() {
    let rows = "id;x;y;note\na;1;2;n\n".to_owned()
        + &"b;3;4;\n".repeat(600)
        + &"total;0,5;6;n\nid;x;y;note\n;7;8;n\n".repeat(20);
    same("a.csv", &format!("A title\n{rows}"), &options(|it| it.id = Some("id".into())));
    let texts = options(|it| (it.column, it.target) = (Some("text".into()), Some("class".into())));
    same(
        "a.csv",
        &format!("class,text\n{}", "a,\"one,\n\"\"two\"\"\n\"\nb,three\n".repeat(200)),
        &texts,
    );
    same(
        "a.tsv",
        &format!("class\ttext\n{}{}", "a\tb\n".repeat(400), "a\t\"b\" c\na\t\"d\"\n".repeat(40)),
        &texts,
    );
}

#[test]
fn skipped_molecules_keep_their_numbers() {
    let options = ReadOptions { skip_bad: true, ..options(|it| it.target = Some("y".into())) };
    same("a.smi", &format!("smiles y\nC\n{}", "CCO 1\nC(( 2\n".repeat(60)), &options);
    same("a.csv", &format!("smiles,y\n{}", "CCO,1\nC((,2\n".repeat(300)), &options);
}

#[test]
fn faults_name_the_same_line() {
    let files = [
        ("a.trees", "(a b)\n", "(a\n(b c)\n"),
        ("a.trees", "(a b)\n", "(a b))\n(a b)\n"),
        ("a.fq", "@a\nAC\n+\nII\n", "@b\nACGT\n+\nII"),
        ("a.fa", ">a\nAC\n", "A\0C\n>b\n"),
        ("a.nwk", "(a,b);\n", "(a,'b);\n"),
        ("a.csv", "1,2\n", "3\n1,2\n"),
        ("a.csv", "1,2\n", "3,\"4\n"),
        ("a.jsonl", "{\"text\": \"a\"}\n", "{\"tree\": []}\n"),
        ("a.jsonl", "{\"vector\": [1]}\n", "{\"vector\": [1, 2]}\n"),
        ("a.svm", "1 |BT| (a b) |ET|\n", "1 |BT| (a b |ET|\n1 |BT| (a b) |ET|\n"),
    ];
    for (name, good, bad) in files {
        let text = good.repeat(500) + bad;
        for size in [1, 40] {
            let [whole, parts] = batches(name, text.as_bytes(), &ReadOptions::default(), size);
            assert_eq!(parts.unwrap_err(), whole.unwrap_err());
        }
    }
}

#[test]
fn later_rows_cannot_change_what_earlier_ones_meant() {
    for (late, cause) in [("1,5;2;x", "another decimal mark"), ("1;2;3", "none in the first")] {
        let text = format!("a;b;c\n{}{late}\n", "1.250;2;x\n".repeat(500));
        let [_, parts] = batches("a.csv", text.as_bytes(), &ReadOptions::default(), 1);
        let message = parts.unwrap_err();
        assert!(message.contains("line 502") && message.contains(cause), "{message}");
    }
}

#[test]
fn what_cannot_be_cut_is_one_batch() {
    let utf_16: Vec<_> =
        "\u{feff}>a\nAC\n>b\nGT\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, contents) in [
        ("a.xml", &b"<a/>\n<b/>\n"[..]),
        ("a.fa", &utf_16),
        ("a.fa", b">a\rAC\r>b\rG\r"),
        ("a.fa", b"\n"),
    ] {
        let [whole, parts] = batches(name, contents, &ReadOptions::default(), 1);
        assert_eq!(parts, whole);
    }
}

#[test]
fn a_file_beyond_the_budget_streams() {
    let folder = tempfile::tempdir().unwrap();
    let (path, control) =
        (folder.path().join("a.fa.gz"), Control::default().with_memory(Bytes(12_000_000)));
    std::fs::write(&path, gzip(format!(">a\n{}\n", "ACGT".repeat(250)).repeat(15_000).as_bytes()))
        .unwrap();
    assert!(read(&path, &ReadOptions::default(), &control).is_err());
    let batches = read_batches(&path, &ReadOptions::default(), &control);
    assert_eq!(batches.map(|batch| batch.unwrap().dataset.len()).sum::<usize>(), 15_000);
}
