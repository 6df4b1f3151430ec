//! What holds for every format.

use proptest::prelude::*;
use xifold_core::{Bytes, Control, Stop};
use xifold_formats::{Format, ReadError, ReadOptions, read_bytes, read_matrix};

use crate::common::*;

const SAMPLES: [(Format, &str); 12] = [
    (Format::Brackets, "é\t(S (N café)\n (V b))\nno\t(S () x)\n"),
    (Format::SvmlightTk, "1 |BT| (S é) |ET| 1:2 |BV| 3:1 |EV|\n-1 |BT| (S b) |ET|\n"),
    (
        Format::SvmlightTk,
        "A |BS:s| é b |ES| |BDV:d| 1,2 |EDV|\nB |BS:s| c |ES| |BDV:d| 3,4 |EDV|\n",
    ),
    (Format::Inex, "7:1(65(4($) 9($)) é($))\n2:1($)\n"),
    (Format::Newick, "(é:1,'b c')r[x];\n(a,(b,c));\n"),
    (
        Format::Conllu,
        "# sent_id = é\n1\tIt\tit\tPRON\t_\t_\t2\tnsubj\t_\t_\n2\tis\tbe\tAUX\t_\t_\t0\troot\t_\t_\n",
    ),
    (Format::Xml, "<!DOCTYPE a [<!ENTITY e \"<c/>\">]>\n<a>\n<é x='1'>&e;</é>\n</a>\n"),
    (Format::Fasta, ">é one\nACGT\nacn\n>b\nTT\n"),
    (Format::Ts, "@missing true\n@classLabel true é b\n@data\n1,2:3,4:é\n5,?:6,?:b\n"),
    (Format::PianoRoll, "{\"train\":\n[[[60,64],[]],\n[[21]]]}\n"),
    (Format::Table, "x,y,name\n1,2.5,\"é\"\n3,4,b\n"),
    (Format::Jsonl, "{\"id\":\"é\",\"tree\":[\"a\",\"b\"],\"parents\":[-1,0],\"slots\":[0,1]}\n"),
];

#[test]
fn the_format_is_found_and_ways_of_saving_make_no_difference() {
    for (format, text) in SAMPLES {
        let read =
            |bytes: &[u8]| read_bytes("data", bytes, &ReadOptions::default(), &Control::default());
        let clean = read(text.as_bytes()).unwrap();
        assert_eq!(clean.format, format);
        let marked = format!("\u{feff}{text}");
        let (front, back) = text.as_bytes().split_at(9);
        let variants: [Vec<u8>; 9] = [
            text.replace('\n', "\r\n").into(),
            text.replace('\n', "\r").into(),
            format!("\n{}", text.replace('\n', "\n \n")).into(),
            text.trim_end().into(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            gzip(marked.as_bytes()),
            [gzip(front), gzip(back)].concat(),
            marked.into(),
        ];
        for (at, variant) in variants.iter().enumerate() {
            assert_eq!(read(variant).unwrap(), clean, "{format}, variant {at}");
        }
    }
}

#[test]
fn unreadable_bytes_are_refused() {
    let zipped = gzip(b"(a b)\n");
    let mut flipped = zipped.clone();
    flipped[zipped.len() - 6] ^= 1;
    let cases: [(&[u8], _); 9] = [
        (b"\xfd7zXZ\0\0", "compressed with xz"),
        (b"1 ,BT, (S a) ,ET, 1:2\n", "line 1: the bars of |BT|"),
        (b"", "empty"),
        (b" \n\n", "empty"),
        (b"(a b)\n(a caf\xe9)", "line 2: this is not UTF-8"),
        (b"(\0a\0)\0", "not UTF-8"),
        (&zipped[..zipped.len() - 3], "cut short"),
        (&flipped, "damaged"),
        (b"hello", "--format"),
    ];
    refuses("data", &ReadOptions::default(), &cases);
}

#[test]
fn bombs_stop_at_the_budget() {
    let control = Control::default().with_memory(Bytes(4_000_000));
    let bombs = [
        gzip(&vec![b'('; 1 << 20]).repeat(10_000 >> 6),
        npy("<f8", "False", "(100000, 100000)", &[]),
        br#"{"tree":["a","b"],"parents":[-1,0],"slots":[0,4000000000]}"#.to_vec(),
    ];
    for bomb in bombs {
        let result = read_bytes("bomb", bomb, &ReadOptions::default(), &control);
        assert!(matches!(result, Err(ReadError::Stop(Stop::OverBudget { .. }))), "{result:?}");
    }
}

#[test]
fn very_deep_and_very_wide_trees_are_read() {
    const N: usize = 200_000;
    let forms = [("(a ", "b", ")", ""), ("(", "b", ")a", ";"), ("<a>", "<b/>", "</a>", "")];
    let deep =
        forms.map(|it| load("deep", [&it.0.repeat(N), it.1, &it.2.repeat(N), it.3].concat()));
    assert!(deep[0] == deep[1] && deep[0] == deep[2]);
    let wide = load("wide", format!("(a{})", " b".repeat(N)));
    for dataset in [&deep[0], &wide] {
        assert_eq!(dataset.fields()[0].structures.labels().len(), N + 1);
        for format in [Format::Brackets, Format::Jsonl] {
            assert!(load("copy", written(dataset, format)) == *dataset);
        }
    }
}

#[test]
fn a_matrix_with_ragged_rows_names_the_line() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "1 2\n\n3\n").unwrap();
    let message = read_matrix(&file, &Control::default()).unwrap_err().to_string();
    assert!(message.ends_with("line 3: a vector has 1 values, others 2"), "{message}");
}

proptest! {
    #![proptest_config(seeded(4000))]

    #[test]
    fn damaged_files_give_items_or_an_error(
        sample in 0..SAMPLES.len(),
        edits in prop::collection::vec((0..200usize, 0..4usize, "[]\\[(){}|,:;'\"<>&@#?$=é0-9\t\n .-]{0,2}"), 1..4),
        forced in prop::option::of(prop::sample::select(Format::ALL)),
    ) {
        let mut letters: Vec<_> = SAMPLES[sample].1.chars().collect();
        for (at, length, new) in edits {
            let at = at % letters.len();
            letters.splice(at..(at + length).min(letters.len()), new.chars());
        }
        let options = ReadOptions { format: forced, ..Default::default() };
        let control = Control::default().with_memory(Bytes(1 << 20));
        if let Ok(loaded) = read_bytes("data", String::from_iter(letters), &options, &control) {
            prop_assert_eq!(load("copy.jsonl", written(&loaded.dataset, Format::Jsonl)), loaded.dataset);
        }
    }
}
