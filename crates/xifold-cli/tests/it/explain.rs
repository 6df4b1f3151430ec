use crate::run::Folder;

fn folder() -> Folder {
    let trees = "yes\t(S (NP (DT the) (NN <cat>)) (VP sat))\nno\t(S (VP run) (NP home))\n\
                 yes\t(S (NP (DT the) (NN dog)) (VP ran))\nno\t(S (VP go) (NP (DT the) (NN way)))\n";
    Folder::with(&[
        ("a.trees", trees),
        ("new.trees", "(S (NP (DT the) (NN <cat>)) (VP go))\n"),
        ("a.fasta", ">a\nGATTAC\n>b\nCCCGCG\n>c\nTTTTGT\n>a\nGATTCA\n"),
        ("new.fasta", ">x\nGATTG\n"),
        ("a.csv", "smiles,y\nCCO,1.5\nCCCC,-2\nOCCO,3.25\nc1ccccc1,-1.5\n"),
    ])
}

#[test]
fn reports() {
    let folder = folder();
    folder.output("train a.trees -k normalize(sst) -C 10 --tolerance 1e-9 -o sst");
    folder.output("train a.trees -k normalize(ptk) -C 10 --tolerance 1e-9 -o ptk");
    folder
        .output("train a.fasta --class-from-header -k spectrum(k=2) -C 1 --tolerance 1e-9 -o dna");
    folder.output("fit a.trees -p 2 -o autoencoder");
    insta::assert_snapshot!(folder.transcripts(&[
        "explain sst new.trees --top 3",
        "explain sst --top 2",
        "explain ptk new.trees --top 2 --nodes",
        "explain dna new.fasta --top 1 --nodes",
        "explain dna --top 1",
        "explain dna new.trees",
        "explain autoencoder",
        "train a.trees -k normalize(sst) -C 10 --route linear -o linear",
    ]));
}

#[test]
fn json_tables_and_plots() {
    let folder = folder();
    for (data, options) in [
        ("a.trees", "-k normalize(sst)"),
        ("a.fasta", "--class-from-header -k normalize(spectrum(k=2))"),
        ("a.csv", "--column smiles --as smiles --target y -k normalize(wl_oa)"),
    ] {
        folder.output(&format!("train {data} {options} -C 1 -o model"));
        let all = folder.json(&format!("explain model {data} --top 2 --plot plot.svg"));
        let predicted = folder.json(&format!("predict model {data}"));
        for (item, prediction) in
            all.as_array().unwrap().iter().zip(predicted["predictions"].as_array().unwrap())
        {
            let number = |key: &str| item[key].as_f64().unwrap();
            let parts: f64 = item["parts"]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| it["weight"].as_f64().unwrap())
                .sum();
            let nodes: f64 =
                item["nodes"].as_array().unwrap().iter().map(|it| it.as_f64().unwrap()).sum();
            assert_eq!((&item["id"], &item["score"]), (&prediction["id"], &prediction["score"]));
            assert!((number("bias") + parts + number("rest") - number("score")).abs() < 1e-12);
            assert!((number("bias") + nodes - number("score")).abs() < 1e-12);
        }
        let plot = folder.text("plot.svg");
        assert!(plot.contains("#ef6248") && !plot.contains("<cat>") && !plot.contains("NaN"));
        folder.output(&format!("explain model {data} --top 2 -o parts.csv"));
        let table = folder.text("parts.csv");
        assert!(table.starts_with("id,kind,fragment,weight\n") && table.lines().count() == 21);
    }
}
