use xifold_core::Control;
use xifold_formats::{ReadOptions, read_bytes};
use xifold_pipeline::Trainer;
use xifold_structures::Dataset;

/// Alcohols and amines with chains of the given lengths.
fn molecules(lengths: std::ops::Range<usize>) -> Dataset {
    let rows =
        lengths.flat_map(|it| ["O", "N"].map(|end| format!("{}{end},{end}\n", "C".repeat(it))));
    let mut options = ReadOptions::default();
    options.item.target = Some("class".into());
    let text = format!("smiles,class\n{}", rows.collect::<String>());
    read_bytes("a.csv", text, &options, &Control::default()).unwrap().dataset
}

#[test]
fn the_default_kernels_learn_from_molecules() {
    let control = Control::default();
    let predictor = Trainer::default().train(&molecules(1..9), &control).unwrap().predictor;
    let found = predictor.predict(&molecules(9..10), &control).unwrap();
    assert_eq!([found.class(0), found.class(1)], [Some("O"), Some("N")]);
}

#[test]
fn a_reduced_model_of_graphs_keeps_its_scores() {
    let (control, unseen) = (Control::default(), molecules(5..11));
    let trainer =
        Trainer { kernels: vec!["normalize(routes)".parse().unwrap()], ..Trainer::default() };
    let predictor = trainer.train(&molecules(1..8), &control).unwrap().predictor;
    let expected = predictor.predict(&unseen, &control).unwrap();
    for minimal in [false, true] {
        let found =
            predictor.reduce(minimal, &control).unwrap().predict(&unseen, &control).unwrap();
        assert!((0..unseen.len()).all(|it| (found.scores[it] - expected.scores[it]).abs() < 1e-9));
    }
}
