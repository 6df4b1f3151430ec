use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use xifold_core::Control;
use xifold_kernels::{Gram, KernelError};
use xifold_pipeline::{Expression, FeatureMatrix, FittedKernel, kernel_table};
use xifold_structures::{
    Dataset, DenseLabels, Field, Forest, GraphsBuilder, Sequences, SymbolLabels,
};

fn parse(text: &str) -> Expression {
    text.parse().unwrap_or_else(|error| panic!("{error}"))
}

/// Four items with a field of each kind.
fn data() -> Dataset {
    let children = |&size: &u32| (0..size).map(Some).collect::<Vec<_>>();
    let trees =
        Forest::from_roots([1, 2, 3, 4], |size| ["a", "b"][*size as usize % 2], children).unwrap();
    let strings =
        Sequences::from_strings(["GATTACAGATTACA", "GATTACAGATTTCA", "TTGA", "ACGTACGTACGT"])
            .unwrap();
    let vectors =
        Sequences::from_vectors(DenseLabels::new(1, vec![0.5, 1.0, 2.0, 4.0]).unwrap()).unwrap();
    let mut builder = GraphsBuilder::default();
    for size in 2..6 {
        let first = builder.graph(size).unwrap();
        (1..size).for_each(|leaf| builder.edge(first, first + leaf, "").unwrap());
    }
    let graphs = builder.finish(SymbolLabels::from_iter(["a"; 14])).unwrap();
    let graphs = graphs.with_attributes(DenseLabels::new(1, vec![0.5; 14]).ok()).unwrap();
    let fields = [
        ("trees", trees.into()),
        ("strings", strings.into()),
        ("vectors", vectors.into()),
        ("graphs", graphs.into()),
    ];
    Dataset::new(fields.map(|(name, structures)| Field { name: name.into(), structures }).into())
        .unwrap()
}

fn values(gram: Result<Gram, KernelError>) -> Vec<f64> {
    gram.unwrap().matrix(&Control::default()).unwrap().values().to_vec()
}

#[test]
fn every_kernel_fits_with_its_defaults_and_survives_saving() {
    let (data, control) = (data(), Control::default());
    let mut texts = vec!["field(trees,paths(gaussian(mismatch(2))))".to_owned()];
    texts.push("sum(field(trees,autoencoder(2)),field(strings,autoencoder(3,mean)))".to_owned());
    texts.extend(kernel_table().iter().map(|info| match (info.name, info.on) {
        ("field", _) => "field(trees,labels)".to_owned(),
        ("unfolded", _) => "field(graphs,unfolded(gaussian(sst)))".to_owned(),
        ("attributes", _) => "field(graphs,attributes(marginalized))".to_owned(),
        ("hmm", _) => "field(strings,fisher(hmm))".to_owned(),
        (name @ ("top_down" | "bottom_up"), _) => format!("field(trees,hidden_states({name}))"),
        (name, "models") => format!("field(strings,{name}(hmm(2),hmm(3)))"),
        ("standardize", _) => "field(vectors,standardize(linear))".to_owned(),
        (name, "other kernels") => format!("{name}(field(strings,spectrum))"),
        (name, "any structure") => format!("field(trees,{name})"),
        (name, on) => format!("field({on},{name})"),
    }));
    for text in texts {
        let fitted = parse(&text).fit(&data, &control).unwrap();
        assert_eq!(parse(&fitted.expression().to_string()), *fitted.expression());
        let loaded: FittedKernel =
            serde_json::from_str(&serde_json::to_string(&fitted).unwrap()).unwrap();
        let before = values(Gram::new(&fitted, &data, &control));
        assert!(before[0] > 0.0, "{text}");
        assert_eq!(values(Gram::new(&loaded, &data, &control)), before, "{text}");
    }
}

#[test]
fn a_stored_kernel_must_be_complete() {
    for text in ["gaussian(linear)", "autoencoder", "sst(lambda=[0.1,0.2])", "sst(lambda=7)"] {
        let stored = serde_json::json!({ "expression": text, "states": [] });
        assert!(serde_json::from_value::<FittedKernel>(stored).is_err(), "{text}");
    }
}

#[test]
fn spellings_agree() {
    let full = parse("poly(normalize(sst(lambda=0.4,leaves=true)),degree=2,c=1)");
    for text in [
        "poly(normalize(sst))",
        " Poly( c=1.0, K=normalize(SST(4e-1, True)), ) ",
        "poly(normalize(sst()),2)",
    ] {
        assert_eq!(parse(text), full);
    }
    for alphabet in [r#"{the,"a b","\"",auto}"#, r#""12""#, r#""auto""#, r#""""#, "20"] {
        let expression = parse(&format!("mismatch(alphabet={alphabet})"));
        assert_eq!(parse(&expression.to_string()), expression);
    }
}

#[test]
fn a_search_over_one_stored_core_equals_fitting_each_fold() {
    let (data, control) = (data(), Control::default());
    let candidates =
        parse("gaussian(poly(normalize(field(trees,sst)),degree=[1,3]),sigma=[auto,2])")
            .candidates();
    assert_eq!(
        candidates.iter().map(Expression::is_learned).collect::<Vec<_>>(),
        [true, false, true, false]
    );
    let core = candidates[0].core().fit(&data, &control).unwrap();
    let stored = Gram::new(&core, &data, &control).unwrap().store(&control).unwrap();
    let (train, test) = (data.select(&[0, 1, 3]).unwrap(), data.select(&[2]).unwrap());
    for candidate in candidates {
        let shared = values(candidate.over_core(&stored.select(&[2], &[0, 1, 3]), &control));
        let afresh = values(Gram::between(
            &candidate.fit(&train, &control).unwrap(),
            &test,
            &train,
            &control,
        ));
        assert!(shared.iter().zip(afresh).all(|(a, b)| (a - b).abs() < 1e-12), "{candidate}");
    }
}

#[test]
fn errors_point_at_the_fault() {
    let texts = [
        "",
        "normalise(sst)",
        "rbf(linear)",
        "frobnicate",
        "normalize(sst(lamda=0.4))",
        "sst(k=3)",
        "sst(lambda=[0.4, 1.5])",
        "sst(lambda=[])",
        "sst(lambda=nan)",
        "spectrum(k=2.5)",
        "spectrum(k=-1)",
        "gapped(g=3)",
        "spectrum(3,k=4)",
        "labels(3)",
        "normalize",
        "field(sst)",
        "normalize(sst",
        "sst)",
        "sst + ptk",
        "field('x,sst)",
        "autoencoder(p=0)",
        "autoencoder(pool=max)",
    ];
    let errors = texts.map(|text| text.parse::<Expression>().unwrap_err().to_string());
    insta::assert_snapshot!(errors.join("\n"));
    let deep = "normalize(".repeat(100_000).parse::<Expression>().unwrap_err();
    assert_eq!(deep.message(), "kernels nest at most 32 deep");
}

#[test]
fn the_worked_examples_in_the_manual_hold() {
    let manual =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/kernels.md"))
            .unwrap();
    let section = manual.split("\n## ").find(|it| it.starts_with("Worked examples")).unwrap();
    let rows: Vec<_> = section.lines().filter(|line| line.starts_with("| `")).collect();
    assert!(rows.len() > 10);
    for row in rows {
        let cells: Vec<_> = row.split('|').map(|cell| cell.trim().trim_matches('`')).collect();
        let pair = [cells[2], cells[3]];
        let data = match pair[0].starts_with('(') {
            true => Dataset::single(xifold_formats::parse_brackets(pair).unwrap()),
            false => Dataset::single(Sequences::from_strings(pair).unwrap()),
        };
        let kernel = parse(cells[1]).fit(&data, &Control::default()).unwrap();
        let value = values(Gram::new(&kernel, &data, &Control::default()))[1];
        assert!((value - cells[4].parse::<f64>().unwrap()).abs() < 1e-12, "{row}: {value}");
    }
}

#[test]
fn a_test_set_gets_the_columns_of_its_training_set() {
    let (data, control) = (data(), Control::default());
    let (train, test) = (data.select(&[2, 0]).unwrap(), data.select(&[3, 1]).unwrap());
    let strings = [
        "spectrum(2,true)",
        "substrings(3)",
        "subsequence",
        "mismatch(3)",
        "gapped(4,2)",
        "weighted_degree",
    ];
    let trees = ["st(leaves=false)", "paths", "routes", "paths(spectrum(2))"];
    let texts = strings
        .map(|it| format!("field(strings,{it})"))
        .into_iter()
        .chain(trees.map(|it| format!("field(trees,{it})")));
    for text in texts {
        let kernel =
            parse(&format!("sum({text},normalize({text}))")).fit(&train, &control).unwrap();
        let dense = |items, like| {
            let matrix = FeatureMatrix::new(&kernel, items, like, &control).unwrap();
            let mut rows = vec![vec![0.0; matrix.columns]; 2];
            for (row, bounds) in rows.iter_mut().zip(matrix.bounds.windows(2)) {
                assert!(matrix.indices[bounds[0]..bounds[1]].is_sorted());
                (bounds[0]..bounds[1])
                    .for_each(|at| row[matrix.indices[at] as usize] = matrix.values[at]);
            }
            rows
        };
        let (rows, columns) = (dense(&test, Some(&train)), dense(&train, None));
        for (at, value) in
            values(Gram::between(&kernel, &test, &train, &control)).into_iter().enumerate()
        {
            let dot: f64 = rows[at / 2].iter().zip(&columns[at % 2]).map(|(x, y)| x * y).sum();
            assert!((dot - value).abs() < 1e-9, "{text}");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

    #[test]
    fn any_text_parses_back_or_is_explained(words in prop::collection::vec(prop::sample::select(
        &["sum(", "sst", "mismatch(", "field(", "(", ")", ",", "=", "[", "]", "{", "}", "\"", "\\", "é", " ", "1", "k"][..]
    ), 0..8)) {
        match words.concat().parse::<Expression>() {
            Ok(expression) => prop_assert_eq!(parse(&expression.to_string()), expression),
            Err(error) => prop_assert!(error.to_string().contains('^')),
        }
    }
}
