//! Ξ against its definition.

mod naive;

use std::num::NonZeroUsize;

use faer::Mat;
use naive::{Node, Sample, assert_close, config, keys_of, samples};
use proptest::prelude::*;
use xifold_core::{Bytes, Control, Stop};
use xifold_structures::{Forest, Sequences, Structures};
use xifold_svd::Operator;
use xifold_xi::{ColumnGram, Products, SparseMatrix, Xi};

fn horizons() -> impl Strategy<Value = usize> {
    prop_oneof![Just(usize::MAX), 1..5usize, 1..40usize]
}

fn build(data: &Structures, horizon: usize) -> Xi<'_> {
    Xi::new(data, NonZeroUsize::new(horizon), &Control::default()).unwrap()
}

fn dense(matrix: &SparseMatrix) -> Mat<f64> {
    Mat::from_fn(matrix.rows(), matrix.cols(), |i, j| matrix.get(i, j).copied().unwrap_or(0.0))
}

/// The definition, with equal subtrees merged and weighted as `xi` has them.
fn expected(sample: &Sample, xi: &Xi<'_>, horizon: usize) -> Mat<f64> {
    let full = sample.matrix(&keys_of(xi.columns()), horizon);
    let Some(dag) = xi.subtrees() else { return full };
    let weight = |row: usize| f64::from(dag.counts()[row]).sqrt();
    Mat::from_fn(dag.len(), full.ncols(), |i, j| full[(dag.example(i), j)] * weight(i))
}

fn dot(u: &Node, v: &Node) -> f64 {
    let labels: f64 = u.label.iter().zip(v.label).map(|(a, b)| a * b).sum();
    let pairs = u.children.iter().zip(&v.children);
    labels + pairs.filter_map(|(a, b)| Some(dot(a.as_ref()?, b.as_ref()?))).sum::<f64>()
}

proptest! {
    #![proptest_config(config(96))]

    #[test]
    fn the_explicit_matrix_has_the_columns_that_occur((sample, _) in samples(20), horizon in horizons()) {
        let data = sample.structures();
        let xi = build(&data, horizon);
        let mut keys = keys_of(xi.columns());
        keys.sort();
        prop_assert_eq!(keys, sample.keys(horizon));
        let expected = expected(&sample, &xi, horizon);
        assert_close(&dense(&xi.to_sparse(&Control::default()).unwrap()), &expected, 1e-14);
        prop_assert!((xi.norm() - expected.norm_l2()).abs() < 1e-10);

        for (columns, level) in xi.levels() {
            let part = Mat::from_fn(expected.nrows(), columns.len(), |i, j| expected[(i, columns[j] as usize)]);
            assert_close(&dense(level.matrix()), &part, 1e-14);
        }
    }

    #[test]
    fn merging_subtrees_keeps_the_column_gram_matrix((sample, _) in samples(8), horizon in horizons()) {
        let data = sample.structures();
        let xi = build(&data, horizon);
        let merged = dense(&xi.to_sparse(&Control::default()).unwrap());
        let full = sample.matrix(&keys_of(xi.columns()), horizon);
        assert_close(&(merged.transpose() * &merged), &(full.transpose() * &full), 1e-13);
    }

    #[test]
    fn every_route_to_a_product_agrees((sample, _) in samples(70), horizon in horizons(), block in 1..=16usize) {
        let data = sample.structures();
        let matrix = expected(&sample, &build(&data, horizon), horizon);
        let (rows, columns) = matrix.shape();
        prop_assume!(columns > 0);
        let probe = |length| Mat::from_fn(length, block, |i, j| ((i * 31 + j * 17) as f64).sin());
        let gram = if rows < columns { &matrix * matrix.transpose() } else { matrix.transpose() * &matrix };
        for products in [Products::Sparse, Products::Dense, Products::Fft] {
            let xi = build(&data, horizon).with_products(products);
            let (mut image, mut back) = (Mat::ones(rows, block), Mat::ones(columns, block));
            xi.apply(probe(columns).as_ref(), image.as_mut());
            xi.apply_transpose(probe(rows).as_ref(), back.as_mut());
            assert_close(&image, &(&matrix * probe(columns)), 1e-13);
            assert_close(&back, &(matrix.transpose() * probe(rows)), 1e-13);

            let mut found = gram.clone();
            found.copy_from_triangular_lower(xi.gram(0.5, &Control::default()).unwrap() * 4.0);
            assert_close(&found, &gram, 1e-13);

            let mut tail = Mat::ones(rows - rows / 2, columns);
            xi.copy_rows(rows / 2, tail.as_mut());
            assert_close(&tail, &matrix.subrows(rows / 2, tail.nrows()).to_owned(), 1e-14);
        }
    }

    #[test]
    fn pushes_prefix_each_route((sample, _) in samples(12), horizon in horizons()) {
        let columns = build(&sample.structures(), horizon).into_columns();
        let keys = keys_of(&columns);
        let mut pushed = 0;
        for (position, push) in (0..).zip(columns.pushes()) {
            for (&to, &from) in push.to.iter().zip(&push.from) {
                let (route, feature) = keys[from as usize].clone();
                prop_assert_eq!(&keys[to as usize], &([vec![position], route].concat(), feature));
                pushed += 1;
            }
        }
        prop_assert_eq!(pushed, keys.iter().filter(|key| !key.0.is_empty()).count());
    }

    #[test]
    fn dot_products_of_rows_follow_the_recursion((sample, _) in samples(12)) {
        let data = sample.structures();
        let xi = build(&data, usize::MAX);
        let (matrix, nodes) = (dense(&xi.to_sparse(&Control::default()).unwrap()), sample.nodes());
        let row = |at: usize| match xi.subtrees() {
            Some(dag) => (nodes[dag.example(at)], f64::from(dag.counts()[at]).sqrt()),
            None => (nodes[at], 1.0),
        };
        let count = matrix.nrows();
        let expected = Mat::from_fn(count, count, |i, j| dot(row(i).0, row(j).0) * row(i).1 * row(j).1);
        assert_close(&(&matrix * matrix.transpose()), &expected, 1e-13);
    }
}

#[test]
fn lagged_sums_span_many_windows() {
    let series =
        |length: usize| (0..2 * length).map(|it| ((it * it) as f64).sin()).collect::<Vec<_>>();
    let dense_data = Sequences::from_series(2, [series(9001), series(3), series(4500)]);
    // Symbols of a large alphabet are summed one by one.
    let words = |length| series(length).into_iter().map(|it| format!("{:.0}", 20.0 * it));
    for data in [dense_data, Sequences::from_tokens([2001, 1, 700].map(words))] {
        let (data, control) = (data.unwrap(), Control::default());
        let summed = ColumnGram::new(&data, NonZeroUsize::new(7), &control).unwrap();
        let data = data.into();
        let xi = build(&data, 7);
        let matrix = dense(&xi.to_sparse(&control).unwrap());
        let expected = matrix.transpose() * &matrix;
        let mut found = expected.clone();
        found.copy_from_triangular_lower(xi.gram(1.0, &control).unwrap());
        assert_close(&found, &expected, 1e-13);

        let all: Vec<_> = (0..summed.size() as u32).collect();
        assert_close(&(summed.matrix(&all) * summed.unit().powi(2)), &expected, 1e-13);
        assert_eq!(&summed.columns(), xi.columns());
    }
}

#[test]
fn the_cheapest_products_follow_the_data() {
    let values: Vec<f64> = (0..60_000).map(|it| f64::from(it).sin()).collect();
    let long = Sequences::from_series(3, values.chunks(6000)).unwrap();
    let vectors = Sequences::from_series(200, values.chunks(200)).unwrap();
    let words = (0..500).map(|line| (0..6).map(move |word| (line * word).to_string()));
    let text = Sequences::from_tokens(words).unwrap();
    let chosen = [long, vectors, text].map(|data| build(&data.into(), usize::MAX).products());
    assert_eq!(chosen, [Products::Fft, Products::Dense, Products::Sparse]);
}

#[test]
fn a_deep_tree_is_refused_unless_it_has_a_horizon() {
    let below = |&depth: &u32| (depth > 1).then(|| Some(depth - 1));
    let chain = Forest::from_roots([100_000], |_| "x", below).unwrap().into();
    let control = Control::default().with_memory(Bytes(1 << 30));
    assert!(matches!(Xi::new(&chain, None, &control), Err(Stop::OverBudget { .. })));
    assert_eq!(Xi::new(&chain, NonZeroUsize::new(4), &control).unwrap().shape(), (100_000, 4));
}
