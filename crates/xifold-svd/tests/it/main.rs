//! The solvers against matrices whose spectrum is known by construction.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use xifold_core::{Bytes, Control, Stop};
use xifold_svd::faer::{Mat, MatMut, MatRef, Scale};
use xifold_svd::{
    LowRank, Method, Operator, Options, Spectrum, SvdError, Wanted, eigen, left_vectors, svd,
};

const METHODS: [Method; 3] = [Method::Auto, Method::Dense, Method::Lanczos];

fn orthonormal(rows: usize, columns: usize, seed: u64) -> Mat<f64> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    Mat::from_fn(rows, columns, |_, _| random.random::<f64>() - 0.5).qr().compute_thin_Q()
}

fn with_spectrum(rows: usize, columns: usize, values: &[f64], seed: u64) -> Mat<f64> {
    let left = orthonormal(rows, values.len(), seed);
    let scaled = Mat::from_fn(rows, values.len(), |i, j| left[(i, j)] * values[j]);
    scaled * orthonormal(columns, values.len(), seed + 1).transpose()
}

/// Hides a matrix's shortcuts, so that the trait's default methods run.
struct OnlyProducts<'a>(MatRef<'a, f64>);

impl Operator for OnlyProducts<'_> {
    fn shape(&self) -> (usize, usize) {
        self.0.shape()
    }
    fn apply(&self, x: MatRef<'_, f64>, mut out: MatMut<'_, f64>) {
        out.copy_from(self.0 * x);
    }
    fn apply_transpose(&self, x: MatRef<'_, f64>, mut out: MatMut<'_, f64>) {
        out.copy_from(self.0.transpose() * x);
    }
}

fn solve(operator: &dyn Operator, wanted: Wanted, method: Method) -> Spectrum {
    svd(operator, wanted, &Options { method, ..Options::default() }, &Control::default()).unwrap()
}

fn assert_orthonormal(vectors: &Mat<f64>) {
    let identity = Mat::<f64>::identity(vectors.ncols(), vectors.ncols());
    let error = (vectors.transpose() * vectors - identity).norm_max();
    assert!(error < 1e-9, "orthonormal only to {error}");
}

/// Checks the `count` leading triplets by every method. `values` are the non-zero ones, descending.
fn assert_triplets(matrix: &Mat<f64>, values: &[f64], count: usize) {
    let (direct, hidden) = (matrix.as_ref(), OnlyProducts(matrix.as_ref()));
    for (method, operator) in METHODS
        .into_iter()
        .flat_map(|method| [(method, &direct as &dyn Operator), (method, &hidden)])
    {
        let found = solve(operator, Wanted::Count(count), method);
        assert!(found.converged);
        assert_eq!(found.values.len(), count.min(values.len()), "{method:?}: {:?}", found.values);
        assert_orthonormal(&found.vectors);
        let left = left_vectors(operator, &found, &Control::default()).unwrap();
        assert_orthonormal(&left);
        let back = matrix.transpose() * &left;
        for (at, (value, expected)) in found.values.iter().zip(values).enumerate() {
            let rounding = 1e-14 * values[0];
            let error = (value - expected).abs();
            assert!(error <= 1e-7 * expected + rounding, "{method:?} {at}: {value} for {expected}");
            let residual = (back.col(at) - found.vectors.col(at) * Scale(*value)).norm_l2();
            assert!(residual <= 1e-5 * expected + 1e4 * rounding, "{method:?} {at}: {residual}");
        }
    }
}

/// Descending values with repeats of up to 45 copies, and gaps from tiny to huge.
fn spectra() -> impl Strategy<Value = Vec<f64>> {
    let copies = prop_oneof![6 => Just(1usize), 1 => 2..45usize];
    let drop = prop_oneof![20 => 0.9..1.0, 2 => Just(1.0 - 1e-9), 1 => 1e-4..0.5];
    prop::collection::vec((copies, drop), 0..60).prop_map(|groups| {
        let mut value = 1.0;
        let values = groups.into_iter().flat_map(|(copies, drop): (usize, f64)| {
            value *= drop;
            std::iter::repeat_n(value, copies)
        });
        values.filter(|&value| value > 1e-9).collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 0,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_spectrum_at_any_scale(
        mut values in spectra(), rows in 200..320usize, columns in 200..320usize,
        count in 1..52usize, exponent in prop_oneof![Just(0), -280..280], seed in 0..1000u64,
    ) {
        values.truncate(rows.min(columns));
        values.iter_mut().for_each(|value| *value *= 10f64.powi(exponent));
        assert_triplets(&with_spectrum(rows, columns, &values, seed), &values, count);
    }

    #[test]
    fn tiny_matrices(rows in 0..6usize, columns in 0..6usize, rank in 0..6usize, count in 0..8usize) {
        let values: Vec<f64> = (0..rank.min(rows).min(columns)).map(|it| 3.0 / (1 + it / 2) as f64).collect();
        assert_triplets(&with_spectrum(rows, columns, &values, 3), &values, count);
    }

    #[test]
    fn the_rank_and_a_norm_are_found(mut values in spectra(), share in 0.05..0.999f64, wide: bool) {
        values.truncate(200);
        let (rows, columns) = if wide { (200, 260) } else { (260, 200) };
        let matrix = with_spectrum(rows, columns, &values, 7);
        let all = solve(&matrix.as_ref(), Wanted::Rank, Method::Auto);
        prop_assert_eq!(all.values.len(), values.len());
        let outside = &matrix - &matrix * &all.vectors * all.vectors.transpose();
        prop_assert!(outside.norm_max() <= 1e-12);

        let norm = matrix.norm_l2() * share.sqrt();
        let short = |count: &usize| values[..*count].iter().map(|it| it * it).sum::<f64>().sqrt() < norm;
        let expected = (0..values.len()).take_while(short).count();
        for method in METHODS {
            prop_assert_eq!(solve(&matrix.as_ref(), Wanted::Norm(norm), method).values.len(), expected);
        }
    }

    #[test]
    fn eigenpairs_of_a_kernel_matrix(mut values in spectra(), count in 1..50usize, exponent in -200..200) {
        values.truncate(220);
        values.iter_mut().for_each(|value| *value *= 10f64.powi(exponent));
        let vectors = orthonormal(220, values.len(), 5);
        let matrix = Mat::from_fn(220, values.len(), |i, j| vectors[(i, j)] * values[j]) * vectors.transpose();
        for method in METHODS {
            let options = Options { method, ..Options::default() };
            let found = eigen(&matrix.as_ref(), count, &options, &Control::default()).unwrap();
            prop_assert_eq!(found.values.len(), count.min(values.len()));
            assert_orthonormal(&found.vectors);
            for (value, expected) in found.values.iter().zip(&values) {
                prop_assert!((value - expected).abs() <= 1e-7 * expected + 1e-14 * values[0]);
            }
        }
    }
}

#[test]
fn exact_repeats_in_a_diagonal_matrix() {
    let mut values = [vec![5.0; 70], vec![2.0; 40]].concat();
    values.extend((0..390).map(|it| 1.5 - it as f64 / 400.0));
    let matrix = Mat::from_fn(500, 500, |i, j| if i == j { values[i] } else { 0.0 });
    assert_triplets(&matrix, &values, 120);
    assert_triplets(&Mat::identity(300, 300), &[1.0; 300], 60);
    assert_triplets(&Mat::ones(400, 225), &[300.0], 20);
}

fn flat() -> (Mat<f64>, Vec<f64>) {
    let values: Vec<f64> = (0..700).map(|it| 2.0 - it as f64 / 700.0).collect();
    (with_spectrum(700, 700, &values, 2), values)
}

#[test]
fn a_small_budget_restarts_and_too_few_restarts_are_reported() {
    let (matrix, values) = flat();
    let control = Control::default().with_memory(Bytes(1_900_000));
    let options = Options { method: Method::Lanczos, ..Options::default() };
    let found = svd(&matrix.as_ref(), Wanted::Count(20), &options, &control).unwrap();
    assert!(found.converged && (found.values[19] - values[19]).abs() < 1e-7);

    let options = Options { restarts: 1, ..options };
    assert!(!svd(&matrix.as_ref(), Wanted::Count(20), &options, &control).unwrap().converged);
}

#[test]
fn pivoted_cholesky_stops_at_the_rank() {
    let values: Vec<f64> = (0..170).map(|it| 0.95f64.powi(it)).collect();
    let half = with_spectrum(400, 200, &values, 4);
    let matrix = &half * half.transpose();
    let entries = |rows: &[usize], columns: &[usize]| {
        Ok::<_, Stop>(Mat::from_fn(rows.len(), columns.len(), |i, j| matrix[(rows[i], columns[j])]))
    };
    let diagonal = (0..400).map(|it| matrix[(it, it)]).collect();
    let LowRank { factor, pivots } =
        LowRank::factorise(diagonal, &entries, 1e-12, &Control::default()).unwrap();
    assert_eq!(pivots.len(), 170);
    assert!((&factor * factor.transpose() - &matrix).norm_max() < 1e-13);
    assert!((0..170).all(|i| (i + 1..170).all(|j| factor[(pivots[i], j)].abs() < 1e-9)));
}

#[test]
fn signs_do_not_depend_on_the_method() {
    let values: Vec<f64> = (1..200).map(|it| 1.0 / it as f64).collect();
    let matrix = with_spectrum(240, 300, &values, 9);
    let [dense, lanczos] =
        [Method::Dense, Method::Lanczos].map(|it| solve(&matrix.as_ref(), Wanted::Count(30), it));
    assert!((dense.vectors - lanczos.vectors).norm_max() < 1e-6);
}

#[test]
fn bad_input_and_limits_are_errors() {
    let matrix = Mat::<f64>::identity(300, 300);
    let run = |matrix: &Mat<f64>, options: Options, control: &Control| {
        svd(&matrix.as_ref(), Wanted::Count(5), &options, control).unwrap_err()
    };
    let (options, control) = (Options::default(), Control::default());
    assert_eq!(run(&Mat::full(3, 3, f64::NAN), options, &control), SvdError::NotFinite);
    let zero = Options { tolerance: 0.0, ..options };
    assert_eq!(run(&matrix, zero, &control), SvdError::Tolerance(0.0));
    let refusal = run(&matrix, options, &control.clone().with_memory(Bytes(1000)));
    assert!(matches!(refusal, SvdError::Stopped(Stop::OverBudget { .. })));
    control.cancel();
    assert_eq!(run(&matrix, options, &control), SvdError::Stopped(Stop::Cancelled));
}
