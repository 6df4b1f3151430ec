//! The linear route.

use xifold_core::{Bytes, Control};
use xifold_pipeline::{Fitted, Learner, Model, Predictor, Quality, Route, Solution, Task, Trainer};
use xifold_structures::{Dataset, Sequences};

use crate::planted::{dna, trainer, trees};

fn accuracy(predictor: &Predictor, test: &Dataset) -> f64 {
    Quality::of(&predictor.predict(test, &Control::default()).unwrap(), test).unwrap().score()
}

#[test]
fn a_feature_map_gives_the_kernel_model_and_survives_saving() {
    let (control, new) = (Control::default(), dna(20, 2));
    let values =
        dna(90, 1).with_targets((0..90).map(|it| Some(format!("{}.5", it % 4))).collect()).unwrap();
    let tasks = [
        (Task::Classify, Learner::Svm),
        (Task::Regress, Learner::Svm),
        (Task::Regress, Learner::Ridge),
    ];
    for (task, learner) in tasks.into_iter().chain([(Task::Novelty, Learner::Svm)]) {
        let [kernel, linear] = [Route::Kernel, Route::Linear].map(|route| {
            let costs = if task == Task::Novelty { vec![] } else { vec![10.0] };
            let base = trainer("normalize(spectrum(k=3, revcomp=true))", 1.0);
            let trainer =
                Trainer { task: Some(task), learner, route, costs, tolerance: 1e-9, ..base };
            trainer.train(&values, &control).unwrap().predictor
        });
        assert!(
            linear.converged()
                && linear.expansion().is_none()
                && linear.solution() == Solution::Features
        );
        let bytes = Model::from(Fitted::Predictor(linear)).to_bytes();
        let Fitted::Predictor(linear) = Model::from_bytes("copy", &bytes).unwrap().fitted else {
            panic!()
        };
        let [a, b] = [&kernel, &linear].map(|it| it.scores(&new, &control).unwrap());
        assert!(a.iter().zip(&b).all(|(a, b)| (a - b).abs() < 1e-3), "{task} {a:?} {b:?}");
        assert!(
            linear
                .predict(&trees(1, 1), &control)
                .unwrap_err()
                .to_string()
                .contains("cannot compare")
        );
    }
}

#[test]
fn many_items_take_the_linear_route_on_any_number_of_threads() {
    let (data, control) = (dna(12_500, 1), Control::default());
    let trainer = Trainer { costs: Vec::new(), ..trainer("normalize(spectrum(k=[2,6]))", 1.0) };
    let trained = trainer.train(&data, &control).unwrap();
    assert_eq!((trained.predictor.solution(), trained.best), (Solution::Features, 1));
    assert!(accuracy(&trained.predictor, &dna(400, 2)) > 0.97);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let alone = pool.install(|| trainer.train(&data, &control).unwrap());
    assert_eq!(
        alone.predictor.scores(&data, &control).unwrap(),
        trained.predictor.scores(&data, &control).unwrap()
    );
}

#[test]
fn approximations_say_so() {
    let (data, test, control) = (trees(600, 1), trees(200, 2), Control::default());
    let linear =
        |kernel| Trainer { route: Route::Linear, landmarks: Some(300), ..trainer(kernel, 30.0) };
    let cut = linear("normalize(sst)").train(&data, &control).unwrap().predictor;
    assert_eq!(cut.solution(), Solution::SmallFragments { max_size: 4 });
    let projected = linear("gaussian(normalize(sst))").train(&data, &control).unwrap().predictor;
    assert_eq!(projected.solution(), Solution::Nystrom { landmarks: 300 });
    assert!(accuracy(&cut, &test) > 0.9 && accuracy(&projected, &test) > 0.8);
}

#[test]
fn features_beyond_the_memory_give_way_to_landmarks() {
    let trainer = Trainer { route: Route::Linear, ..trainer("normalize(gapped(g=8, m=3))", 1.0) };
    let control = Control::default().with_memory(Bytes(8 << 20));
    let predictor = trainer.train(&dna(2000, 1), &control).unwrap().predictor;
    assert!(matches!(predictor.solution(), Solution::Nystrom { .. }));
    assert!(accuracy(&predictor, &dna(200, 2)) > 0.9);
}

#[test]
fn items_with_too_many_features_are_scored_from_kernel_values() {
    let control = Control::default();
    let predictor =
        trainer("normalize(subsequence(n=4))", 1.0).train(&dna(20, 1), &control).unwrap().predictor;
    let unusual: String = ('一'..).take(300).collect();
    let score = |items: &[&str]| {
        let data = Dataset::single(Sequences::from_strings(items).unwrap());
        predictor.scores(&data, &control).unwrap()[0]
    };
    assert!((score(&["GATTACA"]) - score(&["GATTACA", &unusual])).abs() < 1e-12);
}
