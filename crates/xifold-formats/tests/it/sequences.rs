use xifold_formats::{Format, Missing, ReadOptions, natural_format};

use crate::common::*;

#[test]
fn fasta_and_fastq_in_their_usual_forms() {
    let expected = "{'id':'a','text':'ACGTN'} {'id':'a','text':'C'} {'id':'e','text':''}";
    assert_eq!(show(&load("a", "; note\n>a first\nac G\ntN\n> a\nc\n>e\n")), expected);
    assert_eq!(show(&load("a", "@a x\nacg\nTN\n+a\n@II\n+I\n@a\nC\n+\n>\n@e\n\n+\n\n")), expected);
    let classed =
        load_with("a", ">not bound\nA\n>1\nC", &options(|it| it.class_from_header = Some(true)));
    assert_eq!(targets(&classed.unwrap()), ["not bound", "1"]);
    refuses(
        "a.fa",
        &ReadOptions::default(),
        &[
            ("ACGT\n>a\nA", "line 1: expected a header"),
            (">a\nAC>b\nGT", "line 2: a header starts in the middle"),
            ("@a\nAC\n+\nII\n@b\nAC\n+\nI", "line 5: the qualities"),
            ("@a\nAC\n", "no \"+\" line"),
        ],
    );
}

#[test]
fn ts_with_unequal_lengths_padding_and_timestamps() {
    let expected = "{'target':'A','sequence':[[1,3],[2,4]]} {'target':'b','vector':[5,6]}";
    for text in [
        "# note\n@classLabel true a b\n@data\n1,2:3,4:A\n5:6:b",
        "@MISSING True\n@targetlabel true\n@DATA\n1, 2.0,? : 3,4e0,?:A\n5,NaN,?:6,?,?:b",
        "@timeStamps true\n@classLabel true A b\n@data\n\
         (2007-01-01 00:00,1),(2007-01-01 00:01,2):(2007-01-01 00:00,3),(2007-01-01 00:01,4):A\n(0,5):(0,6):b",
    ] {
        assert_eq!(show(&load("a", text)), expected);
    }
    let filled = |how| {
        show(&load_with("a.ts", "@data\n?,1,?,?,4", &options(|it| it.missing = Some(how))).unwrap())
    };
    assert_eq!(filled(Missing::Interpolate), "{'sequence':[[1],[1],[2],[3],[4]]}");
    assert_eq!(filled(Missing::Zero), "{'sequence':[[0],[1],[0],[0],[4]]}");
    refuses(
        "a.ts",
        &ReadOptions::default(),
        &[
            ("@data\n1,?,3", "line 2: step 2 is missing; fill gaps with --missing"),
            ("@data\n1,2:3", "channels differ in length"),
            ("@data\n1:2\n3", "line 3: expected 2 channels"),
            ("@data\n1,inf", "not a finite number"),
            ("@data\n1,NaN", "not a finite number"),
            ("@classLabel true a\n@data\n1:2,3", "cut short"),
            ("@classLabel true a\n@data\n1:b", "not listed"),
            ("@equalLength true\n@seriesLength 3\n@data\n1,2", "has 2 steps"),
            ("@missing false", "no @data"),
            ("@data", "no items"),
        ],
    );
}

#[test]
fn a_long_channel_keeps_its_order() {
    let values: Vec<_> = (0..200_000).map(|value| value.to_string()).collect();
    let dataset = load("a.ts", format!("@data\n{}", values.join(",")));
    assert!(dataset == load("a", format!("{{\"sequence\":[{}]}}", values.join(","))));
}

#[test]
fn piano_rolls_start_with_the_88_keys() {
    let text = r#"{"valid": [], "train": [[[108, 21.0, 21], []], [[5]]]}"#;
    let split = |name: &str| ReadOptions { split: Some(name.into()), ..Default::default() };
    let dataset = load_with("a.json", text, &split("train")).unwrap();
    let rolls = &dataset.fields()[0].structures;
    let step = |at| rolls.labels().get(at).entries().collect::<Vec<_>>();
    assert_eq!([step(0), step(1), step(2)], [vec![(0, 1.0), (87, 1.0)], vec![], vec![(88, 1.0)]]);
    assert_eq!(natural_format(rolls), Format::PianoRoll);
    refuses("a.json", &split("test"), &[(text, "only \"valid\", \"train\"")]);
    refuses(
        "a.json",
        &ReadOptions::default(),
        &[
            (text, "with --split"),
            ("[[[60],\n[200]]]", "line 2: 200 is not a MIDI note"),
            ("[[[60],[6", "cut short"),
            ("[[[0,0,0,0,0,0,1,0,0,0,0,0]]]", "not a 0 or 1 per key"),
        ],
    );
    let soft = load("a", r#"{"sequence":[{"0":0.5,"1":0.51,"2":-1}],"features":88}"#);
    assert_eq!(written(&soft, Format::PianoRoll), b"[\n[[22]]\n]\n");
}

#[test]
fn npy_in_any_type_and_order() {
    let (rows, columns) = ([1u8, 2, 3, 4, 5, 6], [1u8, 4, 2, 5, 3, 6]);
    let halves = [0x3c00u16, 0x4000, 0x4200, 0x4400, 0x4500, 0x4600];
    for file in [
        npy("|u1", "False", "(2, 3)", &rows),
        npy(
            "<f4",
            "True",
            "(2, 1, 3)",
            columns.map(|it| f32::from(it).to_le_bytes()).as_flattened(),
        ),
        npy(">i8", "False", "(2L, 3L)", rows.map(|it| i64::from(it).to_be_bytes()).as_flattened()),
        gzip(&npy("<f2", "False", "(2, 3)", halves.map(u16::to_le_bytes).as_flattened())),
    ] {
        assert_eq!(show(&load("a", file)), "{'vector':[1,2,3]} {'vector':[4,5,6]}");
    }
    refuses(
        "a.npy",
        &ReadOptions::default(),
        &[
            (npy("|u1", "False", "(2, 4)", &rows), "cut short"),
            (npy("|u1", "False", "(2, 2)", &rows), "more data"),
            (npy("|u1", "False", "(6,)", &rows), "reshape"),
            (npy("|O", "False", "(2,)", &[]), "not real numbers"),
            (
                npy("<f4", "False", "(1, 2)", [0.0, f32::NAN].map(f32::to_le_bytes).as_flattened()),
                "[0, 1] is NaN",
            ),
        ],
    );
}

#[test]
fn jsonl_by_hand() {
    let tree = load(
        "a",
        r#"{"target": 1, "tree": ["x", "+", "y"], "parents": [1, null, 1], "slots": [2, 0, 0]}"#,
    );
    assert_eq!((brackets(&tree, "data"), targets(&tree)), (vec!["(+ y () x)".into()], vec!["1"]));
    let cases = [
        ("{'text':'a'}\n{'txt':'a'}", "line 2: unknown field `txt`"),
        ("{'text':'a'}\n{'vector':[1]}", "another kind"),
        ("{'sequence':[[1],[1,2]]}", "2 values, others 1"),
        ("{'vector':[NaN]}", "line 1"),
        ("{'tree':['a','b'],'parents':[-1]}", "each of the 2 nodes"),
        ("{'tree':['a','b','c'],'parents':[-1,0,0],'slots':[0,1,1]}", "in slot 1"),
        ("{'fields':{'a':{'text':''}}}\n{'text':''}", "line 2: every item needs the fields \"a\""),
    ];
    refuses("a.jsonl", &ReadOptions::default(), &cases.map(|it| (it.0.replace('\'', "\""), it.1)));
}
