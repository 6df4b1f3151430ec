use xifold_core::Control;
use xifold_generative::{Counting, Emissions, Fisher, HiddenStates, Kind, Parameters};
use xifold_kernels::{Batch, Kernel};
use xifold_structures::Structures;

use crate::cases::{assert_near, children, data, joint, likelihood, model, paths, variants};

#[test]
fn inference_equals_enumeration() {
    let control = Control::default();
    // The numbers of states cover every shape of patch in the matrix products.
    for (states, most) in [(1, 4), (3, 6), (9, 3), (41, 2)] {
        for ((kind, shape), seed) in variants().zip(0..) {
            let (model, data) = (
                model(kind, shape, states, seed),
                data(kind, shape.is_some(), 24, most, 50 + seed),
            );
            let logs = model.log_likelihoods(&data, &control).unwrap();
            let posteriors = model.posteriors(&data, &control).unwrap();
            let decoded = model.viterbi(&data, &control).unwrap();
            for (item, &log) in logs.iter().enumerate() {
                let (nodes, model) = (data.nodes(item), model.parameters());
                let total = likelihood(model, &data, item);
                assert_near(log, total.ln(), 1e-12);
                let (mut expected, mut best) = (vec![0.0; nodes.len() * states], 0.0f64);
                for path in paths(states, nodes.len()) {
                    let share = joint(model, (&data, item), &path, |a, b| a + b) / total;
                    path.iter()
                        .enumerate()
                        .for_each(|(at, it)| expected[at * states + it] += share);
                    best = best.max(joint(model, (&data, item), &path, f64::max));
                }
                for (found, expected) in posteriors[nodes.start * states..].iter().zip(expected) {
                    assert_near(*found, expected, 1e-12);
                }
                let path: Vec<_> = decoded.states[nodes].iter().map(|&it| it as usize).collect();
                assert_near(decoded.log_probabilities[item], best.ln(), 1e-12);
                assert_near(joint(model, (&data, item), &path, f64::max).ln(), best.ln(), 1e-12);
            }
        }
    }
}

fn dense_rows(kernel: &dyn Kernel, data: &Structures) -> Vec<Vec<f64>> {
    let features = kernel.features(&Batch::new(data, &Control::default())).unwrap();
    let mut rows = vec![vec![0.0; features.width()]; data.len()];
    for (item, row) in rows.iter_mut().enumerate() {
        features.row(item).for_each(|(at, value)| row[at as usize] = value);
    }
    rows
}

/// `model` moved by `step` along the direction of a feature of the Fisher kernel.
fn moved(model: &Parameters, feature: usize, power: f64, step: f64) -> Parameters {
    let (mut model, states) = (model.clone(), model.states);
    let probability = |it: &mut f64| *it += step * it.powf(1.0 - power);
    let counted = model.start.len() + model.transitions.len();
    if let Some(it) = model.start.iter_mut().chain(&mut model.transitions).nth(feature) {
        probability(it);
    } else if let Some(weight) = model.switching.get_mut(feature - counted) {
        *weight *= step.exp();
    } else {
        let at = feature - counted - model.switching.len();
        let (row, state) = (at / states, at % states);
        match &mut model.emissions {
            Emissions::Categorical { symbols, probabilities } => {
                probability(&mut probabilities[state * (symbols.len() + 1) + row]);
            }
            Emissions::Diagonal { means, variances } => match (row, 2 * state + row % 2) {
                (0 | 1, at) => means[at] += step * variances[at].sqrt(),
                (_, at) => variances[at] *= (1.0 + step).powi(2),
            },
            Emissions::Full { means, covariances } => {
                let (mean, matrix) = (&mut means[2 * state..], &mut covariances[4 * state..]);
                let (mut a, mut b) = (matrix[0].sqrt(), matrix[2] / matrix[0].sqrt());
                let mut c = (matrix[3] - b * b).sqrt();
                match row {
                    0 => (mean[0], mean[1]) = (mean[0] + step * a, mean[1] + step * b),
                    1 => mean[1] += step * c,
                    2 => (a, b) = (a + step * a, b + step * b),
                    3 => b += step * c,
                    _ => c += step * c,
                }
                matrix[..4].copy_from_slice(&[a * a, a * b, a * b, b * b + c * c]);
            }
        }
    }
    model
}

#[test]
fn fisher_scores_equal_finite_differences() {
    for ((kind, shape), seed) in variants().zip(0..) {
        let (model, data) =
            (model(kind, shape, 2, seed), data(kind, shape.is_some(), 10, 6, 70 + seed));
        for power in [0.0, 0.5, 1.0] {
            let rows = dense_rows(&Fisher::new([model.clone().into()], power).unwrap(), &data);
            for (item, row) in rows.iter().enumerate() {
                for (feature, &score) in row.iter().enumerate() {
                    let [up, down] = [1e-6, -1e-6].map(|step| {
                        likelihood(&moved(model.parameters(), feature, power, step), &data, item)
                    });
                    assert_near(score, (up / down).ln() / 2e-6, 1e-6);
                }
            }
        }
    }
}

#[test]
fn hidden_states_are_counted_along_the_path_or_in_expectation() {
    for ((kind, shape), seed) in variants().zip(0..) {
        let (model, data) =
            (model(kind, shape, 3, seed), data(kind, shape.is_some(), 10, 5, 90 + seed));
        let [decoded, expected] = [Counting::Viterbi, Counting::Expected]
            .map(|it| dense_rows(&HiddenStates::new([model.clone().into()], it).unwrap(), &data));
        let best = model.viterbi(&data, &Control::default()).unwrap().states;
        for item in 0..data.len() {
            let (model, children) = (model.parameters(), children(&data, item));
            let count = |path: &[usize], weight: f64, switching: bool, sums: &mut [f64]| {
                for (&state, children) in path.iter().zip(&children) {
                    sums[state] += weight;
                    let chance = |&(at, child): &(usize, usize)| {
                        let at = at.min(model.positions() - 1);
                        model.switching[at] * model.transitions[(at * 3 + path[child]) * 3 + state]
                    };
                    for child in children {
                        let share = || chance(child) / children.iter().map(chance).sum::<f64>();
                        let share = if switching { share() } else { 1.0 };
                        sums[3 + 3 * state + path[child.1]] += weight * share;
                    }
                }
            };
            let (mut along, mut mean, total) =
                ([0.0; 12], [0.0; 12], likelihood(model, &data, item));
            let path: Vec<_> = best[data.nodes(item)].iter().map(|&it| it as usize).collect();
            count(&path, 1.0, false, &mut along);
            assert_eq!(decoded[item], along);
            for path in paths(3, path.len()) {
                let share = joint(model, (&data, item), &path, |a, b| a + b) / total;
                count(&path, share, kind == Kind::BottomUp, &mut mean);
            }
            expected[item].iter().zip(mean).for_each(|(&found, it)| assert_near(found, it, 1e-12));
        }
    }
}

#[test]
fn samples_follow_the_model() {
    for ((kind, shape), seed) in variants().zip(0..) {
        let (model, shapes) = (model(kind, shape, 2, seed), data(kind, false, 20, 4, 3));
        let item = (0..20).find(|&item| shapes.nodes(item).len() == 4).unwrap();
        let shapes = shapes.select(&[item; 20_000]).unwrap();
        let (drawn, hidden) = model.sample(&shapes, 1).unwrap();
        assert_eq!(model.sample(&shapes, 1).unwrap().0, drawn);
        // Only if both the states and the labels are drawn right do posteriors average to the truth.
        let posteriors = model.posteriors(&drawn, &Control::default()).unwrap();
        for place in 0..4 {
            let nodes = (place..hidden.len()).step_by(4);
            let gaps = nodes.map(|it| (f64::from(hidden[it]) - posteriors[2 * it + 1], it));
            let bias: f64 = gaps.map(|(gap, it)| gap * (1.0 + posteriors[2 * it])).sum();
            assert_near(bias / 20_000.0, 0.0, 0.025);
        }
    }
}
