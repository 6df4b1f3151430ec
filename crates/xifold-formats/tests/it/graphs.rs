use std::io::Write;

use xifold_core::Control;
use xifold_formats::{Format, NodeLabels, ReadOptions, read, read_bytes};
use xifold_structures::{Dataset, Graphs, Structures};

use crate::common::{load, load_with, options, refuses, show, targets, written};

fn form(dataset: &Dataset) -> Graphs {
    let Structures::Graphs(graphs) = &dataset.fields()[0].structures else { panic!("no graphs") };
    graphs.canonical().unwrap()
}

#[test]
fn spellings_of_a_molecule_give_one_graph() {
    let molecules = [
        &["Oc1ccccc1C", "OC1=CC=CC=C1C", "[H]OC1C=CC=CC=1[CH3]"][..],
        &["c1cc[nH]c1", "N1C=CC=C1", "[H]n1cccc1"],
        &["CN(=O)=O", "[O-][N+](C)=O"],
        &["[O-][n+]1ccccc1", "O=N1=CC=CC=C1", "O=n1ccccc1"],
        &["O=c1[nH]c(=O)[nH]c(=O)[nH]1", "O=C1NC(=O)NC(=O)N1"],
        &["Cn1c(=O)on(c2ccccc2)c1=O", "CN1C(=O)ON(C2=CC=CC=C2)C1=O"],
        &["CN=N#N", "[N-]=[N+]=NC"],
        &["c1ccccc1c1ccccc1", "C1=CC=CC=C1-c1ccccc1"],
        &["F/C=C/[C@H](N)O", "FC=CC(N)O"],
        &["[Na+].[Cl-]", "[Cl-].[Na+]"],
    ];
    for spellings in molecules {
        let first = form(&load("a.smi", spellings[0]));
        spellings.iter().for_each(|it| assert_eq!(form(&load("a.smi", it)), first, "{it}"));
    }
    assert_eq!(
        show(&load("a.smi", "smiles name\nC=O |$;$| formic aldehyde\n\n[NH4+]\n")),
        "{'id':'formic aldehyde','graph':['C','O'],'edges':[[0,1]],'edge_labels':['=']} \
         {'graph':['N+'],'edges':[]}"
    );
}

#[test]
fn bad_molecules_are_refused_or_listed() {
    let table = "y,SMILES,weight\n1,CC,30\n2,C(C,1\n3,c1cccc1,2\n4,,3\n5,O ,18\n";
    let mut options = options(|it| it.target = Some("y".into()));
    refuses("a.csv", &options, &[(table, "line 3: row 2: \"C(C\" is not SMILES")]);
    options.skip_bad = true;
    let loaded = read_bytes("a.csv", table, &options, &Control::default()).unwrap();
    assert_eq!((&*loaded.dataset.id(1), targets(&loaded.dataset)), ("5", vec!["1", "5"]));
    assert!(loaded.notes.iter().any(|it| it.starts_with("skipped row 3 (line 4)")));
    assert_eq!(loaded.notes.iter().filter(|it| it.starts_with("skipped")).count(), 3);
}

fn molfile(atoms: &[&str], bonds: &[[usize; 3]], rest: &str) -> String {
    let mut text =
        format!("\n\n\n{:3}{:3}  0  0  0  0  0  0  0  0999 V2000\n", atoms.len(), bonds.len());
    text.extend(atoms.iter().map(|it| format!("    0.0000    0.0000    0.0000 {it:<3} 0  0\n")));
    text.extend(bonds.iter().map(|[a, b, kind]| format!("{a:3}{b:3}{kind:3}  0\n")));
    text + rest
}

#[test]
fn sd_files_match_smiles() {
    let ring = |kinds: [usize; 6]| {
        (0..6).map(|at| [at + 1, (at + 1) % 6 + 1, kinds[at]]).collect::<Vec<_>>()
    };
    let atoms = ["N", "C", "C", "C", "C", "C"];
    let file = [
        molfile(&atoms, &ring([1, 2, 1, 2, 1, 2]), "M  CHG  1   1   1\nM  END\n> <Sol> (1)\n-1.5\n\n$$$$\n"),
        molfile(&atoms, &ring([4; 6]), "M  END\n$$$$\n"),
        "ion\n\n\n  0  0  0     0  0            999 V3000\nM  V30 BEGIN CTAB\nM  V30 COUNTS 2 1 0 0 0\n\
         M  V30 BEGIN ATOM\nM  V30 7 C 0 0 0 0\nM  V30 9 O 0 0 0 0 -\nM  V30 CHG=-1\nM  V30 END ATOM\n\
         M  V30 BEGIN BOND\nM  V30 1 1 7 9\nM  V30 END BOND\nM  V30 END CTAB\nM  END\n".into(),
    ]
    .concat();
    let options = options(|it| it.target = Some("sol".into()));
    let dataset = load_with("a", &file, &options).unwrap();
    assert_eq!(form(&dataset), form(&load("a.smi", "c1cc[nH+]cc1\nc1ccncc1\nC[O-]")));
    assert_eq!((&*dataset.id(0), &*dataset.id(2)), ("1", "ion"));
    assert_eq!(targets(&dataset), ["-1.5", "-", "-"]);
    assert_eq!(load_with("a.sdf", file.trim_start(), &options).unwrap(), dataset);
    refuses(
        "a.sdf",
        &ReadOptions::default(),
        &[
            (molfile(&["C"], &[[1, 2, 1]], "M  END"), "line 6: record 1: a bond ends at none"),
            (molfile(&["C"], &[], ""), "ends before"),
            (molfile(&["C"], &[], "M  END\n").repeat(2), "a second molecule"),
            (molfile(&["Xx"], &[], "M  END"), "record 1"),
        ],
    );
}

const SET: [(&str, &str); 6] = [
    ("T_A.txt", "1, 3\n3,1\n1.0e+00 \"3\"\n,\n2, 2\n"),
    ("T_edge_labels.txt", "5\n5\n5\n6\n"),
    ("T_graph_indicator.txt", "1\r\n2\r\n1\r\n2\r\n\r\n"),
    ("T_graph_labels.txt", "-1\n1\n"),
    ("T_node_labels.txt", "0\n1\n2\n0\n"),
    ("T_node_attributes.txt", " 1, 2\n3,4\n5,6\n7,8"),
];

fn zipped(files: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, text) in files {
        zip.start_file(format!("T//{name}"), zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn tu_sets_are_read_from_zips_and_folders() {
    let dataset = load("t.zip", zipped(&SET));
    assert_eq!(
        show(&dataset),
        "{'target':'-1','graph':['0','2'],'edges':[[0,1]],'edge_labels':['5'],'attributes':[[1,2],[5,6]]} \
         {'target':'1','graph':['1','0'],'edges':[[0,0]],'edge_labels':['6'],'attributes':[[3,4],[7,8]]}"
    );
    assert_eq!(load("a", written(&dataset, Format::Jsonl)), dataset);
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in SET.into_iter().chain([("cache.pt", "\0")]) {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    assert_eq!(
        read(folder.path(), &ReadOptions::default(), &Control::default()).unwrap().dataset,
        dataset
    );
    for (choice, labels) in
        [(NodeLabels::Degree, "['1','0']"), (NodeLabels::Vector, "[[3,4],[7,8]]")]
    {
        let found = load_with("t.zip", zipped(&SET), &options(|it| it.node_labels = Some(choice)));
        assert!(show(&found.unwrap()).contains(&format!("'target':'1','graph':{labels}")));
    }
    let with = |at: usize, text| {
        let mut files = SET;
        files[at].1 = text;
        zipped(&files)
    };
    refuses(
        "t.zip",
        &ReadOptions::default(),
        &[
            (with(0, "1,3\n1,2\n1,3\n1,3"), "T_A.txt, line 2: the edge joins graphs 1 and 2"),
            (with(0, "0,3\n1,3\n1,3\n1,3"), "\"0\" is not a node from 1 to 4"),
            (with(4, "0\n"), "1 lines for 4 nodes"),
            (with(5, "1\n2\n3,4\n5"), "line 3: a node has 2 attributes"),
            (zipped(&SET[1..]), "T_A.txt is missing"),
        ],
    );
}

#[test]
fn jsonl_holds_directed_graphs() {
    let text = r#"{"graph":["a","b"],"edges":[[0,1]],"directed":true}
{"graph":["a","b"],"edges":[[0,1],[1,0]]}
{"graph":[]}"#;
    let dataset = load("a", text);
    assert_eq!(form(&dataset).edge_count(), 3);
    assert_eq!(load("a", written(&dataset, Format::Jsonl)), dataset);
    refuses(
        "a.jsonl",
        &ReadOptions::default(),
        &[
            (r#"{"graph":["a"],"edges":[[0,1]]}"#, "leaves the 1 nodes"),
            (r#"{"text":"a","edges":[]}"#, "go with \"graph\""),
            ("{\"text\":\"a\"}\n{\"graph\":[\"a\"]}", "line 2"),
        ],
    );
}

#[test]
fn molecules_up_to_the_limit_are_read() {
    let largest = ["C".repeat(5000), format!("c1{}c1", "c".repeat(4996))].join("\n");
    assert_eq!(form(&load("a.smi", largest)).labels().len(), 9998);
    refuses("a.smi", &ReadOptions::default(), &[("C".repeat(200_000), "over 5000 letters")]);
}

#[test]
fn a_molecule_is_the_same_after_others_with_its_rings() {
    let rings =
        ["X1C=CC=C1", "X1C=CC=CC=C1", "X1C=CNC=C1", "X1c2ccccc2C=C1", "X1c2ccccc2-c2ccccc12"];
    let members =
        ["C", "[CH-]", "[CH+]", "N", "O", "CC", "C=C", "O=C", "S=C", "O=S", "CN", "C3CC3=C"];
    let all: Vec<_> =
        rings.iter().flat_map(|ring| members.map(|it| ring.replace('X', it))).collect();
    // A new thread has perceived nothing yet.
    let read_anew = |text: String| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        pool.install(|| load("a.smi", text))
    };
    let together = read_anew([all.join("\n"), all.join("\n")].join("\n"));
    for (at, smiles) in all.iter().chain(&all).enumerate() {
        assert_eq!(
            form(&together.select(&[at]).unwrap()),
            form(&read_anew(smiles.clone())),
            "{smiles}"
        );
    }
}

#[test]
fn a_tu_set_without_nodes_survives_jsonl() {
    let empty = ["a_graph_indicator.txt", "a_A.txt", "a_node_labels.txt", "a_node_attributes.txt"];
    let files = [&empty.map(|name| (name, "\n"))[..], &[("a_graph_labels.txt", "5\n")]].concat();
    let dataset = load("a.zip", zipped(&files));
    assert_eq!(load("copy.jsonl", written(&dataset, Format::Jsonl)), dataset);
}
