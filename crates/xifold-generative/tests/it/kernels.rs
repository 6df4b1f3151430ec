use std::sync::Arc;

use xifold_core::Control;
use xifold_generative::{
    ActivationMask, Counting, Covariance, Fisher, HiddenStates, Joint, Kind, Likelihood, Map,
    Model, Settings,
};
use xifold_kernels::{Batch, Kernel};
use xifold_structures::Structures;

use crate::cases::{data, emission, model, steps};
use crate::laws::obeys;
use crate::samples::{Sample, Series, Tree, pairs};

fn alone<S: Sample>(item: &S) -> Structures {
    S::collect(std::slice::from_ref(item))
}

fn chains() -> Vec<Arc<Model>> {
    let reads = String::collect(&["ATTAC".into(), "GATTT".into()]);
    let settings = |states| Settings { em: steps(2, 0), ..Settings::new(Kind::Chain, states) };
    [2, 9].map(|it| settings(it).fit(&reads, &Control::default()).unwrap().0.into()).into()
}

fn gaussians() -> Vec<Arc<Model>> {
    let shapes = [Covariance::Diagonal, Covariance::Full];
    shapes.map(|shape| model(Kind::Chain, Some(shape), 3, 0).into()).into()
}

/// The kernels that are dot products of what each item gets alone.
fn explicit_kernels_obey<S: Sample>(models: &[Arc<Model>]) {
    fn as_features<S: Sample>(kernel: impl Kernel + Clone + 'static) {
        let row = |item: &S| {
            let features = kernel.features(&Batch::new(&alone(item), &Control::default())).unwrap();
            features.row(0).collect::<Vec<_>>()
        };
        obeys(kernel.clone(), |x: &S, y: &S| {
            let (x, y) = (row(x), row(y));
            let other = |at| y.binary_search_by_key(&at, |it| it.0).map_or(0.0, |it| y[it].1);
            x.iter().map(|&(at, value)| value * other(at)).sum()
        });
    }
    as_features::<S>(Fisher::new(models.to_vec(), 0.5).unwrap());
    as_features::<S>(HiddenStates::new(models.to_vec(), Counting::Viterbi).unwrap());
    as_features::<S>(HiddenStates::new(models.to_vec(), Counting::Expected).unwrap());
    obeys(Likelihood::new(models.to_vec()).unwrap(), |x: &S, y: &S| {
        let log = |it: &Model, x| it.log_likelihoods(&alone(x), &Control::default()).unwrap()[0];
        models.iter().map(|it| (log(it, x) + log(it, y)).exp()).sum()
    });
}

#[test]
fn kernels_on_strings_obey_the_laws() {
    explicit_kernels_obey::<String>(&chains());
}

#[test]
fn kernels_on_series_obey_the_laws() {
    explicit_kernels_obey::<Series>(&gaussians());
}

#[test]
fn kernels_on_trees_obey_the_laws() {
    let models = [Kind::TopDown, Kind::BottomUp].map(|kind| model(kind, None, 3, 0).into());
    explicit_kernels_obey::<Tree>(&models);
}

#[test]
fn the_joint_kernel_sums_over_shared_paths() {
    fn check<S: Sample>(models: &[Arc<Model>]) {
        obeys(Joint::new(models.to_vec()).unwrap(), |x: &S, y: &S| {
            let items = [alone(x), alone(y)];
            let of_model = |model: &Arc<Model>| {
                let (model, states) = (model.parameters(), model.parameters().states);
                // The sum over all continuations from each state, last step first.
                let mut rest = vec![1.0; states];
                for step in (0..items[0].labels().len().max(items[1].labels().len())).rev() {
                    let of_state = |(state, row): (usize, &[f64])| {
                        let running = items.iter().filter(|it| step < it.labels().len());
                        running.map(|it| emission(model, it, step, state)).product::<f64>()
                            * row.iter().zip(&rest).map(|(a, b)| a * b).sum::<f64>()
                    };
                    rest = model.transitions.chunks(states).enumerate().map(of_state).collect();
                }
                model.start.iter().zip(rest).map(|(a, b)| a * b).sum::<f64>()
            };
            models.iter().map(of_model).sum()
        });
    }
    check::<String>(&chains());
    check::<Series>(&gaussians());
    assert!(Joint::new([model(Kind::TopDown, None, 2, 0).into()]).is_err());
    assert!(Joint::new([]).is_err());
}

#[test]
fn activation_masks_sum_over_pairs_of_nodes() {
    let (trees, control) = (data(Kind::BottomUp, false, 30, 8, 0), Control::default());
    let map = Arc::new(Map::fit(3, &steps(5, 0), &trees, &control).unwrap().0);
    for (epsilon, power) in [(0.1, 2.0), (0.5, 1.5), (3.0, 2.0)] {
        obeys(
            ActivationMask::new(Arc::clone(&map), epsilon, power).unwrap(),
            |x: &Tree, y: &Tree| {
                let [x, y] = [x, y].map(|tree| map.project(&alone(tree), &control).unwrap());
                pairs(&x, &y, |a, b| {
                    (epsilon - (a[0] - b[0]).hypot(a[1] - b[1])).max(0.0).powf(power)
                })
            },
        );
    }
}
