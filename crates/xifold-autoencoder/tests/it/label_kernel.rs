use faer::{Mat, Side};
use proptest::prelude::*;
use xifold_autoencoder::{Codec, Dimension, KernelAutoencoder, LabelView, Pool, Settings};
use xifold_core::Control;
use xifold_kernels::{Kernel, KernelExt, LabelCounts, Spectrum, Transform};
use xifold_structures::{Sequences, Structures};

use crate::naive::{Node, Sample, assert_close, config, samples};

fn label_kernel(a: &Node, b: &Node) -> f64 {
    (-a.label.iter().zip(b.label).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / 2.0).exp()
}

/// ξ_u · ξ_v, with the kernel in place of the labels' dot product.
fn dot(u: &Node, v: &Node) -> f64 {
    let pairs = u.children.iter().zip(&v.children);
    label_kernel(u, v) + pairs.filter_map(|(a, b)| Some(dot(a.as_ref()?, b.as_ref()?))).sum::<f64>()
}

fn table(rows: &[&Node], columns: &[&Node], entry: fn(&Node, &Node) -> f64) -> Mat<f64> {
    Mat::from_fn(rows.len(), columns.len(), |i, j| entry(rows[i], columns[j]))
}

fn fit(
    sample: &Sample,
    dimension: Dimension,
) -> Result<KernelAutoencoder<impl Kernel>, TestCaseError> {
    let data = sample.structures();
    prop_assume!(
        !sample.nodes().is_empty()
            && !matches!(&data, Structures::Sequences(it) if it.are_vectors())
    );
    let kernel = LabelCounts.transform(Transform::gaussian(1.0).unwrap());
    let settings = Settings::new(dimension);
    Ok(KernelAutoencoder::fit(kernel, LabelView::Whole, &settings, &data, &Control::default())
        .unwrap())
}

proptest! {
    #![proptest_config(config(64))]

    #[test]
    fn at_full_rank_states_have_the_recursive_kernel_and_decode((sample, unseen) in samples(10)) {
        let (model, control) = (fit(&sample, Dimension::Exact)?, Control::default());
        let [seen, new] = [&sample, &unseen].map(|it| model.fold(&it.structures(), None, &control).unwrap());
        let expected = table(&unseen.nodes(), &sample.nodes(), dot);
        assert_close(&(new.as_matrix() * seen.as_matrix().transpose()), &expected, 1e-6);

        let roots = model.fold(&sample.structures(), Some(Pool::Root), &control).unwrap();
        prop_assert_eq!(model.unfold(&roots, None, &control).unwrap(), sample.structures());
    }

    #[test]
    fn a_label_enters_through_its_kernel_values((sample, unseen) in samples(10), count in 1..6usize) {
        let (model, control) = (fit(&sample, Dimension::Fixed(count))?, Control::default());
        let (nodes, values) = (sample.nodes(), model.system().singular_values());
        let mut eigenvalues = table(&nodes, &nodes, dot).self_adjoint_eigenvalues(Side::Lower).unwrap();
        eigenvalues.reverse();
        for (value, eigenvalue) in values.iter().zip(&eigenvalues) {
            prop_assert!((value * value - eigenvalue).abs() < 1e-9 * eigenvalues[0]);
        }
        prop_assume!(values[values.len() - 1] > 0.05);
        prop_assume!(eigenvalues.get(values.len()).is_none_or(|next| *next < 0.99 * eigenvalues[values.len() - 1]));

        // a(x) = Λ⁻¹ Vᵀ [k(x_u, x)], compared through dot products, which no rotation of V changes.
        let factors = table(&nodes, &nodes, dot).self_adjoint_eigen(Side::Lower).unwrap();
        let scaled = Mat::from_fn(nodes.len(), values.len(), |i, j| factors.U()[(i, nodes.len() - 1 - j)] / values[j]);
        let leaves = unseen.nodes().into_iter().map(|it| Some(Node { label: it.label, children: Vec::new() }));
        let leaves = Sample { items: leaves.collect(), ..unseen.clone() };
        let expected = table(&leaves.nodes(), &nodes, label_kernel) * &scaled;
        let states = model.fold(&leaves.structures(), Some(Pool::Root), &control).unwrap();
        let found = states.as_matrix();
        assert_close(&(found * found.transpose()), &(&expected * expected.transpose()), 1e-6);

        // Each decodes to the training label l with the largest a(l)·y − k(l, l) / 2.
        let scores = &expected * (table(&nodes, &nodes, label_kernel) * &scaled).transpose();
        let decoded = model.unfold(&states, Some(&leaves.structures()), &control).unwrap();
        let training = sample.structures();
        for (item, scores) in scores.row_iter().enumerate() {
            let chosen = (0..nodes.len()).find(|&it| training.labels().get(it) == decoded.labels().get(item));
            prop_assert!(scores[chosen.unwrap()] > scores.max().unwrap() - 1e-6);
        }
    }
}

#[test]
fn many_coordinates_give_the_same_fit_without_being_spelled_out() {
    let word = |at: usize| format!("{:x}", at * at % 397 * 7919);
    let tree = |at: usize| format!("(S {} (P {} () {}))", word(at), word(at / 2), word(3 * at + 1));
    let trees = xifold_formats::parse_brackets((0..150).map(tree)).unwrap().into();
    let lists = (0..80).map(|at| (0..at % 6).map(move |step| word(at * 5 + step)));
    let control = Control::default();
    for (data, horizon) in [(trees, None), (Sequences::from_tokens(lists).unwrap().into(), Some(3))]
    {
        let fit = |dimension| {
            let settings = Settings { horizon, presence: true, ..Settings::new(dimension) };
            let kernel = Spectrum::new(2).unwrap();
            KernelAutoencoder::fit(kernel, LabelView::Spelled, &settings, &data, &control).unwrap()
        };
        // Only a fixed dimension takes the dual route.
        let spelled_out = fit(Dimension::Energy(0.6));
        let dual = fit(Dimension::Fixed(spelled_out.system().dimension()));
        assert!(dual.system().label_template().width() > 64);
        assert!((dual.system().energy() - spelled_out.system().energy()).abs() < 1e-10);
        let [found, expected] = [&dual, &spelled_out].map(|model| {
            let states = model.fold(&data, None, &control).unwrap();
            states.as_matrix() * states.as_matrix().transpose()
        });
        assert_close(&found, &expected, 1e-5);
    }
}
