use crate::run::Folder;

fn folder() -> Folder {
    let lines =
        |count: usize, line: &dyn Fn(usize) -> String| (0..count).map(line).collect::<String>();
    let tree = |at: usize| {
        let (class, order) = [("<left>&", "(A a) (B b)"), ("right", "(B b) (A a)")][at % 2];
        format!("{class}\t(S {order} (C {}))\n", at / 2)
    };
    let row = |at: usize| {
        let (x, z) = (at % 6, at / 6);
        format!("{x},{},{}.5,{}\n", 100 * z, x * x + z, at % 4)
    };
    let files = [
        ("a.trees", lines(12, &tree)),
        ("new.trees", "right\t(S (B b) (A a))\nother\t(S (A a) (B b) (D d))\n".into()),
        ("one.trees", "yes\t(S a)\nyes\t(S b)\n".into()),
        ("rare.trees", "yes\t(S a)\nyes\t(S b)\nyes\t(S c)\nno\t(T d)\n(S e)\n".into()),
        ("bare.trees", "(S a)\n(S b)\n".into()),
        ("dna.fasta", ">x\nGATTACA\n".into()),
        ("a.csv", "x,z,y,batch\n".to_owned() + &lines(24, &row)),
        ("same.csv", "x,z\n2,100\n".into()),
        ("turned.csv", "Z,x\n100,2\n".into()),
        ("short.csv", "x,w\n2,100\n".into()),
        ("groups.txt", "a\nb\n".into()),
    ];
    Folder::with(&files.each_ref().map(|(name, text)| (*name, text.as_str())))
}

/// Cuts numbers to two decimals, since the last digits vary with the processor.
fn rounded(text: &str) -> String {
    let mut decimals = None;
    let keep = |letter: &char| {
        decimals = match (letter, decimals) {
            ('.', _) => Some(0),
            ('0'..='9', Some(count)) => Some(count + 1),
            _ => None,
        };
        decimals.is_none_or(|count| count <= 2)
    };
    text.chars().filter(keep).collect()
}

#[test]
fn classes() {
    let commands = [
        "train a.trees -o model",
        "train a.trees -k routes -C 0.05 --positive <left>& -o model",
        "inspect model",
        "predict model a.trees -o out.csv",
        "evaluate a.trees --folds 3 -k routes -k normalize(sst)",
        "evaluate a.trees --test new.trees -k routes -C 1 --json",
        "train rare.trees -k labels -o model",
    ];
    insta::assert_snapshot!(rounded(&folder().transcripts(&commands)));
}

#[test]
fn values_and_clusters() {
    let commands = [
        "train a.csv --target y --groups batch --learner ridge -k poly(standardize(linear)) -C 1,100 -o model",
        "predict model same.csv",
        "evaluate a.csv --target y --groups batch --learner ridge -k standardize(linear) -C 1",
        "project a.trees -k routes -p 1 -o out.npy",
        "cluster a.trees -k routes --clusters 2 -o out.tsv",
        "cluster bare.trees -k routes --clusters 1",
    ];
    insta::assert_snapshot!(rounded(&folder().transcripts(&commands)));
}

#[test]
fn the_order_of_a_tables_columns_does_not_matter() {
    let folder = folder();
    folder.output("train a.csv --target y --groups batch -o svm");
    folder.output("fit same.csv -p 1 -o autoencoder");
    for command in ["predict svm", "encode autoencoder", "gram same.csv -k linear --against"] {
        let printed = |file: &str| folder.output(&format!("{command} {file}"));
        assert_eq!(printed("same.csv"), printed("turned.csv"));
        let refusal = folder.transcript(&format!("{command} short.csv"));
        assert!(refusal.contains("column \"z\" of the training table is missing"));
    }
}

#[test]
fn plots_keep_text_as_text() {
    let folder = folder();
    for command in ["evaluate a.trees -k routes", "project a.trees"] {
        folder.output(&format!("{command} --plot out.svg"));
        let svg = folder.text("out.svg");
        assert!(svg.contains(">&lt;left&gt;&amp;<") && !svg.contains("NaN"));
    }
}

#[test]
fn errors_name_the_cause() {
    let commands = [
        "train one.trees -o out",
        "train bare.trees -o out",
        "train a.trees --task regress -o out",
        "train a.trees -k spectrum -o out",
        "train a.trees --positive up -o out",
        "train a.trees --learner ridge -o out",
        "train a.trees --groups groups.txt -o out",
        "train a.trees --groups nowhere -o out",
        "train a.trees -C 1,0 -o out",
        "evaluate rare.trees",
        "evaluate a.trees --folds 13",
        "evaluate a.trees --test dna.fasta --class-from-header",
        "evaluate a.trees --test bare.trees",
        "cluster one.trees --clusters 3 -o out",
        "predict model dna.fasta -o out",
        "encode model a.trees -o out",
    ];
    let folder = folder();
    folder.transcripts(&["train a.trees -o model"]);
    insta::assert_snapshot!(folder.transcripts(&commands));
    assert!(!folder.path("out").exists());
}
