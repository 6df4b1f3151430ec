use std::fs;

use crate::run::Folder;

const TREES: &str =
    "yes\t(S (NP it) (VP works))\nno\t(S (NP it) () (VP fails))\nno\t(S (NP it) () (VP fails))\n";
const SERIES: &str = "@univariate true\n@classLabel false\n@data\n1,0,2\n0,3\n";

fn folder() -> Folder {
    Folder::with(&[
        ("a.trees", TREES),
        ("broken.trees", "(S a)\n(S (NP b)\n"),
        ("a.ts", SERIES),
        ("a.fasta", ">x\nGATTACA\n>y\nTACA\n"),
        ("rolls.json", r#"{"train": [[[60, 64], [], [67]], [[60]]], "test": [[[64]]]}"#),
        ("two.dat", "+1 |BT| (S a) |BT| (T b) |ET|\n-1 |BT| (S a) |BT| (T c) |ET|\n"),
        ("short.tsv", "1\t2\t3\n"),
        ("narrow.tsv", "1\n2\n"),
        ("long.fasta", &format!(">x\n{}\n", "GATTACA".repeat(100))),
    ])
}

#[test]
fn from_fit_to_export() {
    let folder = folder();
    let commands = [
        "inspect a.trees",
        "inspect two.dat",
        "fit a.trees -p 50 -o m",
        "inspect m",
        "encode m a.trees -o states.npy",
        "decode m states.npy",
        "reconstruct m a.trees",
        "export m -o w.npz",
        "fit a.trees -p 3 -o small --plot spectrum.svg",
        "reconstruct small a.trees --plot depth.svg",
        "fit a.trees --exact --label-kernel normalize(spectrum(k=1)) -o spelled",
        "encode spelled a.trees -o states.csv",
        "decode spelled states.csv",
    ];
    insta::assert_snapshot!(folder.transcripts(&commands));
    insta::assert_snapshot!(folder.text("spectrum.svg"));
    assert!(folder.text("depth.svg").contains("depth below the root"));
}

#[test]
fn mistakes_are_named() {
    let folder = folder();
    folder.output("fit a.ts --exact -o series");
    folder.output("encode series a.ts -o states.tsv");
    let commands = [
        "fit broken.trees -p 2 -o m",
        "fit a.trees -o m",
        "fit a.trees --energy 95 -o m",
        "fit long.fasta --exact --memory 5MB -o m",
        "fit two.dat -p 2 -o m",
        "fit a.trees -p 2 -o m --plot spectrum.png",
        "encode series a.trees",
        "encode a.trees a.trees",
        "decode series states.tsv",
        "decode series short.tsv --like a.ts",
        "decode series narrow.tsv --like a.ts",
    ];
    insta::assert_snapshot!(folder.transcripts(&commands));
    assert!(!folder.path("m").exists());
}

#[test]
fn each_kind_of_sequence_comes_back_in_its_own_format() {
    let folder = folder();
    let round_trip = |data: &str, options: &str| {
        folder.output(&format!("fit {data} --exact --presence -o m"));
        folder.output(&format!("encode m {data} -o states.tsv"));
        folder.output(&format!("decode m states.tsv {options}"))
    };
    assert_eq!(round_trip("a.fasta", ""), ">1\nGATTACA\n>2\nTACA\n");
    let rolls: serde_json::Value = round_trip("rolls.json --split train", "").parse().unwrap();
    assert_eq!(rolls, serde_json::json!([[[60, 64], [], [67]], [[60]]]));
    round_trip("a.ts", "--like a.ts -o back.ts");
    assert_eq!(folder.json("inspect back.ts")["nodes"], 5);
    assert_eq!(folder.json("reconstruct m a.ts")["exact"], 1.0);
}

#[test]
fn pools_and_nodes_agree() {
    let folder = folder();
    let fit = folder.json("fit a.ts --energy 0.9 -o m");
    assert!(fit["energy"].as_f64().unwrap() >= 0.9);
    assert_eq!(fit["singular_values"].as_array().unwrap().len(), fit["dimension"]);
    let first = |options: &str, row: usize| {
        folder.json(&format!("encode m a.ts {options}"))["states"][row][0].as_f64().unwrap()
    };
    let last_steps = [3, 4].map(|row| first("--all-nodes", row));
    assert!((first("", 1) - last_steps[1]).abs() < 1e-12);
    assert!((first("--pool mean", 1) - (last_steps[0] + last_steps[1]) / 2.0).abs() < 1e-12);
}

#[test]
fn a_model_remembers_its_field_and_reader_options() {
    let folder = folder();
    let field = folder.json("inspect two.dat")["fields"][1]["name"].as_str().unwrap().to_owned();
    folder.output(&format!("fit two.dat --field {field} --exact -o m"));
    assert_eq!(folder.json("reconstruct m two.dat")["exact"], 1.0);
    fs::write(folder.path("b.trees"), "(4 (2 good) (3 film))\n").unwrap();
    folder.output("fit b.trees --class-from-root --exact -o m");
    assert_eq!(folder.json("reconstruct m b.trees")["exact"], 1.0);
}

#[test]
fn a_failure_leaves_the_old_output() {
    let folder = folder();
    fs::write(folder.path("m"), "old").unwrap();
    assert!(!folder.command("fit broken.trees -p 2 -o m").output().unwrap().status.success());
    assert_eq!(folder.text("m"), "old");
}

#[cfg(unix)]
#[test]
fn an_interrupt_leaves_the_old_output() {
    use std::io::Write;
    use std::process::{Command, Stdio};

    let folder = folder();
    fs::write(folder.path("m"), "old").unwrap();
    let mut child = folder
        .command("fit - -p 2 -o m")
        .stdin(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    // This is more than a pipe holds, so once it is written the command is reading.
    let mut input = child.stdin.take().unwrap();
    input.write_all("(S a)\n".repeat(100_000).as_bytes()).unwrap();
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(folder.text("m"), "old");
}

#[test]
fn the_demo_ends_exact() {
    let demo = folder().json("demo");
    for kind in ["trees", "sequences"] {
        assert_eq!(demo[kind].as_array().unwrap().last().unwrap()["exact"], 1.0);
    }
}

#[test]
fn reduced_models_predict_alike() {
    let tree =
        |at: usize| format!("c{}\t(S (A a{}) (B b{} (C c{})))\n", at % 3, at % 3, at % 4, at % 5);
    let training: String = (0..40).map(tree).collect();
    let unseen = "(S (A a1) (B b9 (C c1 (D deeper))) (E wider))\n(S (A a2))\n()\n";
    let folder = Folder::with(&[("a.trees", &training), ("new.trees", unseen)]);
    let scores = |model: &str| -> Vec<f64> {
        let rows = folder.json(&format!("predict {model} new.trees"))["predictions"].clone();
        rows.as_array().unwrap().iter().map(|row| row["score"].as_f64().unwrap()).collect()
    };
    for (kernel, option) in
        [("routes", "--minimal"), ("normalize(routes)", ""), ("gaussian(routes)", "")]
    {
        folder.output(&format!("train a.trees -k {kernel} -C 1 -o m"));
        folder.output(&format!("reduce m {option} -o reduced"));
        for (found, expected) in scores("reduced").iter().zip(scores("m")) {
            assert!((found - expected).abs() < 1e-9, "{kernel}: {found} for {expected}");
        }
    }
    folder.output("train a.trees -k sst -C 1 -o other");
    let commands =
        ["inspect reduced", "reduce m --minimal -o r", "reduce other -o r", "reduce reduced -o r"];
    insta::assert_snapshot!(folder.transcripts(&commands));
}

#[test]
fn shards_give_the_model_of_the_whole() {
    let read = |letters: &[u8], at: usize| -> String {
        let letter = |step| {
            letters[(((at * 131 + step) as f64).powi(2).sin().abs() * 1e4) as usize % letters.len()]
        };
        format!(
            ">{at}\n{}\n",
            (0..30 + at % 50).map(|step| letter(step) as char).collect::<String>()
        )
    };
    let shard = |letters| (0..1500).map(|at| read(letters, at)).collect::<String>();
    let (first, second) = (shard(b"AAACGT"), shard(b"NCCGTTT"));
    let whole = format!("{first}{second}");
    let trees = [
        ("a.trees", "(a b c)\n"),
        ("b.trees", "(d (a b))\n"),
        ("ab.trees", "(a b c)\n(d (a b))\n"),
    ];
    let folder =
        Folder::with(&[[("a.fa", &*first), ("b.fa", &second), ("ab.fa", &whole)], trees].concat());

    let states = |data: &str, options: &str| -> Vec<f64> {
        folder.output(&format!("fit {data} -p 6 --horizon 5 {options} -o m"));
        folder.output("encode m a.fa").split_whitespace().map(|it| it.parse().unwrap()).collect()
    };
    let expected = states("ab.fa", "");
    // The data alone takes more than this memory.
    for (data, options) in
        [("a.fa b.fa", ""), ("a.fa b.fa", "--memory 600k"), ("ab.fa", "--memory 600k")]
    {
        let found = states(data, options);
        assert!(
            found.len() == expected.len()
                && found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-9)
        );
    }
    folder.output("fit a.trees b.trees --exact -o parts");
    folder.output("fit ab.trees --exact -o whole");
    assert_eq!(
        std::fs::read(folder.path("parts")).unwrap(),
        std::fs::read(folder.path("whole")).unwrap()
    );

    insta::assert_snapshot!(folder.transcripts(&[
        "fit a.fa b.fa -p 2 --horizon 5 --memory 600k -o m",
        "fit a.fa a.trees -p 2 --horizon 5 -o m",
        "fit a.fa c.fa -p 2 -o m",
    ]));
}
