use xifold_core::{Bytes, Control};
use xifold_kernels::Gram;
use xifold_learn::Folds;
use xifold_pipeline::{
    ClassWeights, Fitted, Learner, Model, Quality, Task, Trainer, cluster, project,
};
use xifold_structures::{Dataset, DenseLabels, Sequences};

fn targets<T: ToString>(data: Dataset, targets: impl IntoIterator<Item = T>) -> Dataset {
    data.with_targets(targets.into_iter().map(|it| Some(it.to_string())).collect()).unwrap()
}

/// Points that spread evenly over the unit square, in no order.
fn points(count: usize) -> Vec<[f64; 2]> {
    (1..=count)
        .map(|at| [0.754_877_666_2, 0.569_840_290_9].map(|step| (step * at as f64).fract()))
        .collect()
}

fn vectors(points: &[[f64; 2]]) -> Dataset {
    Dataset::single(Sequences::from_vectors(DenseLabels::new(2, points.concat()).unwrap()).unwrap())
}

/// Three classes in rings.
fn rings(count: usize) -> (Dataset, Vec<usize>) {
    let ring = |[x, y]: &[f64; 2]| (((x - 0.5).hypot(y - 0.5) / 0.22) as usize).min(2);
    let classes: Vec<_> = points(count).iter().map(ring).collect();
    (targets(vectors(&points(count)), &classes), classes)
}

fn trainer(kernel: &str, costs: &[f64]) -> Trainer {
    Trainer { kernels: vec![kernel.parse().unwrap()], costs: costs.to_vec(), ..Trainer::default() }
}

fn assert_close(found: &[f64], expected: &[f64]) {
    assert_eq!(found.len(), expected.len());
    assert!(
        found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-6),
        "{found:?} {expected:?}"
    );
}

#[test]
fn a_search_scores_as_separate_training_on_each_fold_does() {
    let ((data, classes), control) = (rings(90), Control::default());
    let values = targets(data.clone(), points(90).iter().map(|[x, y]| (5.0 * x).sin() + y));
    let bands = Folds::bands(&Vec::from_iter(points(90).iter().map(|[x, y]| (5.0 * x).sin() + y)));
    for kernel in [
        "poly(linear,degree=[2,3])",
        "gaussian(linear)",
        "gaussian(standardize(linear))",
        "normalize(autoencoder(p=1))",
    ] {
        for (data, strata) in [(&data, &classes), (&values, &bands)] {
            let tight =
                |kernel: &str, costs: &[f64]| Trainer { tolerance: 1e-9, ..trainer(kernel, costs) };
            // So few items are shuffled three times.
            let shuffles =
                [0, 1 << 48, 2 << 48].map(|seed| Folds::stratified(strata, 5, seed).unwrap());
            for trial in tight(kernel, &[1.0, 30.0]).train(data, &control).unwrap().trials {
                let score = |fold: usize| {
                    let (training, test) = shuffles[fold / 5].split(fold % 5);
                    let (training, test) =
                        (data.select(&training).unwrap(), data.select(&test).unwrap());
                    let model = tight(&trial.kernel.to_string(), &[trial.c])
                        .train(&training, &control)
                        .unwrap();
                    Quality::of(&model.predictor.predict(&test, &control).unwrap(), &test)
                        .unwrap()
                        .score()
                };
                let power = if std::ptr::eq(data, &values) { 2.0 } else { 1.0 };
                let mean = (0..15).map(|fold| score(fold).powf(power)).sum::<f64>() / 15.0;
                assert_close(&[trial.score.unwrap().powf(power)], &[mean]);
            }
        }
    }
}

#[test]
fn nested_folds_equal_training_on_each_part_alone() {
    let ((data, classes), control) = (rings(90), Control::default());
    let trainer = Trainer {
        tolerance: 1e-9,
        ..trainer("poly(gaussian(linear),degree=[1,4],c=0)", &[1.0, 10.0])
    };
    let found = trainer.cross_validate(&data, Some(3), &control).unwrap();
    for (fold, (trained, _)) in found.folds.iter().enumerate() {
        let part = data.select(&Folds::stratified(&classes, 3, 0).unwrap().split(fold).0).unwrap();
        let alone = trainer.train(&part, &control).unwrap();
        assert_eq!(trained.trials, alone.trials);
        let [a, b] = [trained, &alone].map(|it| it.predictor.scores(&data, &control).unwrap());
        assert_close(&a, &b);
    }
}

#[test]
fn groups_keep_copies_out_of_training() {
    let (data, control) = (
        rings(20).0.select(&Vec::from_iter((0..60).map(|it| it / 3))).unwrap(),
        Control::default(),
    );
    let mut trainer = trainer("linear", &[1.0]);
    assert_eq!(trainer.cross_validate(&data, Some(60), &control).unwrap().seen, 60);
    trainer.groups = Some((0..60).map(|it| (it / 3).to_string()).collect());
    assert_eq!(trainer.cross_validate(&data, None, &control).unwrap().seen, 0);
}

#[test]
fn hopeless_kernels_are_dropped_and_memory_changes_nothing() {
    let (data, control) = (rings(600).0, Control::default());
    let mut trainer =
        Trainer { tolerance: 1e-9, ..trainer("gaussian(linear,sigma=[0.2,0.001])", &[1.0, 10.0]) };
    trainer.seed = 3;
    let roomy = trainer.train(&data, &control).unwrap();
    assert_eq!((roomy.best, roomy.trials[0].dropped, roomy.trials[1].dropped), (0, false, true));
    let tight =
        trainer.train(&data, &control.clone().with_memory(Bytes(600 * 600 * 8 / 10))).unwrap();
    assert_eq!(roomy.trials, tight.trials);
    let [a, b] = [roomy, tight].map(|it| it.predictor.scores(&data, &control).unwrap());
    assert_close(&a, &b);
}

#[test]
fn a_saved_model_holds_only_support_items_and_scores_by_its_terms() {
    let texts = ["good day", "good good good wonderful good", "good", "bad day", "bad", "bad day"];
    let words = Sequences::from_tokens(texts.map(|text| text.split(' '))).unwrap();
    let (data, control) =
        (targets(Dataset::single(words), ["+1", "1", "1.0", "-1", "-1", "-1"]), Control::default());
    let predictor = trainer("labels", &[100.0]).train(&data, &control).unwrap().predictor;
    let bytes = Model::from(Fitted::Predictor(predictor.clone())).to_bytes();
    assert!(!String::from_utf8_lossy(&bytes).contains("wonderful"));
    let Fitted::Predictor(loaded) = Model::from_bytes("copy", &bytes).unwrap().fitted else {
        panic!()
    };
    let predictions = loaded.predict(&data, &control).unwrap();
    assert_eq!(predictions, predictor.predict(&data, &control).unwrap());
    assert_eq!((predictions.class(2), predictions.class(3)), (Some("+1"), Some("-1")));

    let (expansion, machine) =
        (loaded.expansion().unwrap(), &loaded.expansion().unwrap().machines().machines()[0]);
    let values = Gram::between(expansion.kernel(), &data, expansion.support(), &control)
        .unwrap()
        .matrix(&control)
        .unwrap();
    let sum = |item| {
        machine.terms.iter().map(|&(at, by)| by * values.row(item)[at as usize]).sum::<f64>()
    };
    assert_close(
        &predictions.scores,
        &Vec::from_iter((0..6).map(|item| -sum(item) - machine.bias)),
    );
}

#[test]
fn weights_equal_repeats() {
    let ((data, classes), control) = (rings(40), Control::default());
    let base = Trainer { tolerance: 1e-9, ..trainer("poly(linear)", &[1.0]) };
    let scores = |trainer: Trainer, on: &Dataset| {
        trainer.train(on, &control).unwrap().predictor.scores(&data, &control).unwrap()
    };
    let twice: Vec<_> = (0..40).chain((0..40).filter(|&item| classes[item] == 1)).collect();
    let expected = scores(base.clone(), &data.select(&twice).unwrap());
    let class_weights = ClassWeights::Named(vec![("1".into(), 2.0)]);
    assert_close(&scores(Trainer { class_weights, ..base.clone() }, &data), &expected);
    let weights = Some(classes.iter().map(|&class| 1.0 + f64::from(class == 1)).collect());
    assert_close(&scores(Trainer { weights, ..base }, &data), &expected);
}

#[test]
fn defaults_do_not_depend_on_units() {
    let control = Control::default();
    for learner in [Learner::Svm, Learner::Ridge] {
        for unit in [1e-9, 1.0, 1e9] {
            let stretched: Vec<_> = points(100).iter().map(|[x, y]| [x * unit, *y]).collect();
            let data = targets(
                vectors(&stretched),
                points(100).iter().map(|[x, y]| unit * ((5.0 * x).sin() + y)),
            );
            let trained = Trainer { learner, ..Trainer::default() }.train(&data, &control).unwrap();
            assert!(trained.trials[trained.best].score.unwrap() < 0.1 * unit);
        }
    }
}

#[test]
fn tasks_are_guessed_from_targets() {
    let guess = |texts: Vec<String>| {
        Task::guess(&targets(vectors(&points(texts.len())), texts)).map_err(|it| it.to_string())
    };
    let of = |count: usize, text: fn(usize) -> String| guess((0..count).map(text).collect());
    assert_eq!(of(9, |at| (at % 3).to_string()), Ok(Task::Classify));
    assert_eq!(of(200, |at| (at % 50).to_string()), Ok(Task::Classify));
    assert_eq!(of(200, |at| (18 + at % 50).to_string()), Ok(Task::Regress));
    assert_eq!(of(9, |at| format!("{}.5", at % 3)), Ok(Task::Regress));
    assert_eq!(of(9, |at| at.to_string()), Ok(Task::Regress));
    assert!(
        of(50, |at| if at == 7 { "<0.1".into() } else { format!("{at}.5") })
            .unwrap_err()
            .contains("item 8")
    );
    assert!(of(50, |at| format!("name{at}")).unwrap_err().contains("too many"));
}

#[test]
fn rare_classes_constant_values_and_novelty_give_models() {
    let (plain, control) = (vectors(&points(30)), Control::default());
    let rare = targets(plain.clone(), (0..30).map(|at| at == 4));
    assert_eq!(Trainer::default().train(&rare, &control).unwrap().folds, 5);
    let error = Trainer::default().cross_validate(&rare, None, &control).unwrap_err();
    assert!(error.to_string().contains("every item is of class \"false\""));

    let regress = Trainer { task: Some(Task::Regress), ..Trainer::default() };
    let constant = regress.train(&targets(plain.clone(), [2.5; 30]), &control).unwrap().predictor;
    assert_eq!(constant.predict(&plain, &control).unwrap().scores, [2.5; 30]);

    let novelty = Trainer { task: Some(Task::Novelty), ..Trainer::default() };
    let found = novelty
        .train(&plain, &control)
        .unwrap()
        .predictor
        .predict(&vectors(&[[0.5, 0.5], [3.0, 3.0]]), &control)
        .unwrap();
    assert_eq!((found.class(0), found.class(1)), (Some("inlier"), Some("outlier")));
}

#[test]
fn training_items_are_placed_where_they_were_found() {
    let (data, control) = (
        rings(50).0.select(&Vec::from_iter((0..80).map(|it| it % 50))).unwrap(),
        Control::default(),
    );
    let plane = project(&data, None, 3, 0, &control).unwrap();
    assert_close(&plane.expansion.scores(&data, &control).unwrap(), &plane.coordinates);
    let clusters = cluster(&data, None, 4, 0, &control).unwrap();
    assert_eq!(clusters.assign(&data, &control).unwrap(), clusters.assignments);
}

#[test]
fn a_search_on_many_items_takes_a_sample_and_the_model_takes_all() {
    let items = Vec::from_iter((0..13_000).map(|at| at % 50));
    let data = rings(50).0.select(&items).unwrap();
    let trained = trainer("poly(linear)", &[1.0, 2.0]).train(&data, &Control::default()).unwrap();
    assert!((8000..8004).contains(&trained.searched));
    assert_eq!(trained.predictor.training_items(), 13_000);
}
