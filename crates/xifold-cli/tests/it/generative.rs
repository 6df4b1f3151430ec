use crate::run::Folder;

fn folder() -> Folder {
    let tree = |at: usize| {
        let (class, body) = [("left", "(A a a) (B b)"), ("right", "(B b) (C c (A a))")][at % 2];
        format!("{class}\t(S {body} (D {}))\n", at / 4)
    };
    let read = |at: usize| {
        let (class, unit) = [("at", "AATAT"), ("gc", "GCCGA")][at % 2];
        format!(">{class}\n{}\n", unit.repeat(3 + at / 2))
    };
    Folder::with(&[
        ("a.trees", &(0..16).map(tree).collect::<String>()),
        ("new.trees", "right\t(S (B b) (C c (A a)) new new)\nleft\t(S (A a a) (B b) (D =1))\n"),
        ("a.fasta", &(0..16).map(read).collect::<String>()),
        ("new.fasta", ">gc\nGCCGAGCCGAGCNGAGCCGA\n>at\nAATATAATATAATATAATTT\n"),
    ])
}

#[test]
fn every_kernel_trains_saves_and_predicts() {
    let folder = folder();
    for (kind, kernel) in [
        ("trees", "normalize(fisher(top_down(2),bottom_up(2)))"),
        ("trees", "jaccard(hidden_states(top_down(states=[2,3]),bottom_up(3)))"),
        ("trees", "normalize(hmm_likelihood(top_down(2)))"),
        ("trees", "normalize(activation_mask(4))"),
        ("fasta", "normalize(fisher(hmm(2)))"),
        ("fasta", "normalize(hmm_likelihood(hmm(2)))"),
        ("fasta", "normalize(hmm_joint(hmm(2)))"),
    ] {
        let reader = if kind == "fasta" { "--class-from-header" } else { "" };
        folder.output(&format!("train a.{kind} {reader} -k {kernel} -C 100 -o m.xifold"));
        let predicted = folder.output(&format!("predict m.xifold new.{kind} {reader}"));
        let classes: Vec<_> = predicted.lines().skip(1).map(|it| it.split('\t').nth(1)).collect();
        let expected = if kind == "fasta" { ["gc", "at"] } else { ["right", "left"] };
        assert_eq!(classes, expected.map(Some), "{kernel}");
    }
}

#[test]
fn each_class_gets_a_model() {
    let folder = folder();
    let models = |model: &str| {
        folder.output(&format!("features a.trees -k hidden_states({model}) --names f.tsv"));
        ["model1:", "model2:", "model3:"].map(|name| folder.text("f.tsv").contains(name))
    };
    assert_eq!(models("top_down(2)"), [true, true, false]);
    assert_eq!(models("top_down(2,per_class=false)"), [true, false, false]);
}

#[test]
fn a_map_places_every_node() {
    let folder = folder();
    let table = folder.output("project new.trees --against a.trees --map --grid 4 --plot map.svg");
    assert!(table.starts_with("id\tnode\tlabel\tx\ty\n1\t1\tb\t"), "{table}");
    assert_eq!(table.lines().count(), 1 + 9 + 8);
    assert!(folder.text("map.svg").contains("17 of 17 nodes on a 4 × 4 map"));
    let report = folder.json("project a.trees --map --grid 4");
    assert_eq!(report["coordinates"][0].as_array().unwrap().len(), 8);
    assert_eq!(report["converged"], true);
}

#[test]
fn mistakes_are_named() {
    let folder = folder();
    let commands = [
        "gram a.trees -k normalize(hmm)",
        "gram a.trees -k fisher",
        "gram a.trees -k fisher(sst)",
        "gram a.trees -k hmm_joint(top_down)",
        "gram a.trees -k fisher(hmm)",
        "gram a.trees -k fisher(top_down(0))",
        "gram a.trees -k activation_mask(power=0.5)",
        "project a.fasta --map",
    ];
    insta::assert_snapshot!(folder.transcripts(&commands));
}
