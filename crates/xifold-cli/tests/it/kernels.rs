use crate::run::Folder;
use std::fs;

const TREES: &str = "yes\t(S (A a) (B b))\nno\t(S (A a) (B c))\nyes\t(S (B b))\n";

fn folder() -> Folder {
    let wide = format!("(S{})\n", " (A a)".repeat(7000));
    let many: String =
        (0..200).map(|at| format!("(S (A {}) (B {}))\n", at % 17, at % 13)).collect();
    Folder::with(&[
        ("a.trees", TREES),
        ("b.trees", "no\t(S (A a) (C c))\n"),
        ("odd.trees", "<b>&\t(S a)\nx\t(S b)\n"),
        ("wide.trees", &wide),
        ("many.trees", &many),
        ("dna.fasta", ">x\nGATTACA\n>y\nTACA\n>z\nGG\n"),
        ("two.dat", "+1 |BT| (S a) |BT| (T b) |ET|\n-1 |BT| (S a) |BT| (T c) |ET|\n"),
    ])
}

#[test]
fn matrices() {
    let commands = [
        "gram a.trees -k sst(1,false)",
        "gram b.trees --against a.trees -k labels --libsvm",
        "gram a.trees -k labels --json",
        "gram dna.fasta -k mismatch(k=2) -o out.npy",
        "gram dna.fasta -k normalize(spectrum(3))",
        "gram wide.trees -k normalize(sst(lambda=1))",
        "features a.trees -k st(1) --names -",
        "features b.trees --like a.trees -k paths --json",
        "features dna.fasta -k spectrum(2) -o out.npz",
    ];
    insta::assert_snapshot!(folder().transcripts(&commands));
}

#[test]
fn errors_leave_no_output() {
    let commands = [
        "gram a.trees -k normalize(ssst) -o out.npy",
        "gram a.trees -k sst(lambda=[0.1,0.4]) -o out.npy",
        "gram a.trees -k spectrum -o out.npy",
        "gram a.trees --against dna.fasta -k labels -o out.npy",
        "gram wide.trees -k sst(lambda=1) -o out.npy",
        "gram two.dat -k sst -o out.npy",
        "gram two.dat -k field(words,sst) -o out.npy",
        "features a.trees -k sst -o out.npy",
        "features dna.fasta -k mismatch(k=4,m=3,alphabet=1000) --memory 1G -o out.npy",
    ];
    let folder = folder();
    insta::assert_snapshot!(folder.transcripts(&commands));
    assert!(!folder.path("out.npy").exists());
}

#[test]
fn the_list_of_kernels() {
    insta::assert_snapshot!(folder().transcripts(&[
        "kernels",
        "kernels mismatch",
        "kernels gaped"
    ]));
}

#[test]
fn a_matrix_beyond_memory_streams_to_the_same_file() {
    let folder = folder();
    let whole = folder.transcripts(&["gram many.trees -k sst(1) -o a.npy --plot a.svg"]);
    let blocks =
        folder.transcripts(&["gram many.trees -k sst(1) -o b.npy --plot b.svg --memory 200kB"]);
    assert!(blocks.contains("in blocks") && !whole.contains("in blocks"), "{blocks}");
    let read = |name| fs::read(folder.path(name)).unwrap();
    assert!(read("a.npy") == read("b.npy") && read("a.svg") == read("b.svg"));
}

#[test]
fn class_names_stay_text_in_the_heat_map() {
    let folder = folder();
    folder.transcripts(&["gram odd.trees -k labels --plot map.svg"]);
    let svg = folder.text("map.svg");
    assert!(svg.contains("&lt;b&gt;&amp;") && !svg.contains("<b>"));
}
