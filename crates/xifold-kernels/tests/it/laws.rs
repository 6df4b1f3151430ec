//! The laws that every kernel obeys. A kernel joins with one call of [`obeys`].

use proptest::collection::vec;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use xifold_core::{Control, KernelRows};
use xifold_kernels::{Batch, Gram, Kernel, KernelError, KernelExt, Part};
use xifold_structures::Structures;

use crate::samples::Sample;

/// Checks `kernel` against its `definition` and the laws, on random and on extreme items.
pub(crate) fn obeys<S: Sample>(kernel: impl Kernel + 'static, definition: impl Fn(&S, &S) -> f64) {
    let config = Config {
        cases: 24,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&vec(S::random(), 0..9), |mut items| {
        items.extend(items.first().cloned());
        obeys_on(&kernel, &items, &definition);
        Ok(())
    });
    outcome.unwrap();
    let normalized = values(&kernel.normalize(), &S::extremes());
    assert!(normalized.iter().all(|value| value.abs() <= 1.0), "{normalized:?}");
}

pub(crate) fn obeys_on<S: Sample>(
    kernel: &dyn Kernel,
    items: &[S],
    definition: impl Fn(&S, &S) -> f64,
) {
    let (count, control, all) = (items.len(), Control::default(), S::collect(items));
    let expected: Vec<_> =
        items.iter().flat_map(|x| items.iter().map(|y| definition(x, y))).collect();
    let found = values(kernel, &all);
    assert_close(&found, &expected, "the definition");
    assert!(
        (0..count * count).all(|at| found[at] == found[at % count * count + at / count]),
        "symmetry"
    );
    assert_positive_semidefinite(&found, count);

    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    assert_eq!(pool.install(|| values(kernel, &all)), found, "one thread");

    let gram = Gram::new(kernel, &all, &control).unwrap();
    let (rows, mut row) = (gram.rows().unwrap(), vec![0.0; count]);
    for item in 0..count {
        rows.fill_row(item, &mut row);
        assert_close(&row, &expected[item * count..][..count], "row by row");
    }
    assert_close(
        gram.store(&control).unwrap().matrix(&control).unwrap().values(),
        &expected,
        "stored",
    );

    // This is also how a saved model predicts: from its support items, under another vocabulary.
    let split = count / 2;
    let between =
        Gram::between(kernel, &S::collect(&items[split..]), &S::collect(&items[..split]), &control)
            .unwrap();
    let corner: Vec<_> =
        (split..count).flat_map(|row| expected[row * count..][..split].to_vec()).collect();
    assert_close(between.matrix(&control).unwrap().values(), &corner, "another batch");
    let own: Vec<_> = (split..count).map(|item| expected[item * count + item]).collect();
    assert_close(&between.diagonal().unwrap(), &own, "the diagonal of unseen items");

    match kernel.features(&Batch::new(&all, &control)) {
        Err(KernelError::NoFeatures) => {}
        features => {
            let features = features.unwrap();
            let named = |item| features.row(item).map(|(at, value)| (features.name(at), value));
            let rows: Vec<std::collections::HashMap<_, _>> =
                (0..count).map(|it| named(it).collect()).collect();
            let dot = |at: usize| {
                rows[at / count]
                    .iter()
                    .map(|(name, x)| x * rows[at % count].get(name).unwrap_or(&0.0))
                    .sum()
            };
            assert_close(
                &(0..count * count).map(dot).collect::<Vec<_>>(),
                &expected,
                "named features",
            );
            // Each item in a batch of its own, as a saved weight vector meets it.
            let keyed = |item: &S| {
                let alone = Batch::new(&S::collect(std::slice::from_ref(item)), &control);
                let features = kernel.features(&alone).unwrap().compacted();
                let keys = features.keys();
                features.row(0).map(|(at, value)| (keys[at as usize], value)).collect()
            };
            let rows: Vec<std::collections::HashMap<_, _>> = items.iter().map(keyed).collect();
            let dot = |at: usize| {
                rows[at / count]
                    .iter()
                    .map(|(key, x)| x * rows[at % count].get(key).unwrap_or(&0.0))
                    .sum()
            };
            assert_close(&(0..count * count).map(dot).collect::<Vec<_>>(), &expected, "keys");
        }
    }
    explains(kernel, (&S::collect(&items[..split]), &S::collect(&items[split..])), &corner);
}

/// All parts add up to a weighted sum of `values`, as do the nodes, and the top parts are the largest.
fn explains(kernel: &dyn Kernel, (columns, rows): (&Structures, &Structures), values: &[f64]) {
    let batch = Batch::joined(columns, rows, &Control::default()).unwrap().explained();
    let Some(decomposition) = KernelError::unless_unlisted(kernel.decompose(&batch)).unwrap()
    else {
        return;
    };
    let terms: Vec<_> = (0..columns.len()).zip([1.0, -0.7, 0.4, -1.3, 2.0]).collect();
    let function = decomposition.function(&terms);
    let sizes = |parts: &[Part]| parts.iter().map(|part| part.weight.abs()).collect::<Vec<_>>();
    let all = sizes(&function.strongest(usize::MAX));
    assert_close(&sizes(&function.strongest(3)), &all[..all.len().min(3)], "the strongest");
    for (row, values) in values.chunks(columns.len().max(1)).enumerate() {
        let [all, top] = [usize::MAX, 3].map(|top| function.explain(columns.len() + row, top));
        // The offset keeps a sum that cancels from failing on rounding.
        let offset = 10.0 * values.iter().map(|value| value.abs()).sum::<f64>();
        let expected = offset + terms.iter().map(|&(at, by)| by * values[at]).sum::<f64>();
        let parts: f64 = all.parts.iter().map(|part| part.weight).sum();
        assert_close(&[offset + parts], &[expected], "the sum of the parts");
        assert_close(&sizes(&top.parts), &sizes(&all.parts)[..all.parts.len().min(3)], "the top");
        if let Some(nodes) = all.nodes {
            assert_eq!(nodes.len(), rows.nodes(row).len());
            assert_close(
                &[offset + nodes.iter().sum::<f64>()],
                &[expected],
                "the sum of the nodes",
            );
        }
    }
}

pub(crate) fn values(kernel: &dyn Kernel, items: &Structures) -> Vec<f64> {
    let control = Control::default();
    Gram::new(kernel, items, &control).unwrap().matrix(&control).unwrap().values().to_vec()
}

#[track_caller]
pub(crate) fn assert_close(found: &[f64], expected: &[f64], law: &str) {
    assert_eq!(found.len(), expected.len(), "{law}");
    for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
        let close = (found - expected).abs() <= 1e-11 * expected.abs() + 1e-14;
        assert!(close, "{law}: value {at} is {found}, not {expected}");
    }
}

/// A Cholesky factorisation exists once the diagonal grows by a trace.
fn assert_positive_semidefinite(matrix: &[f64], count: usize) {
    let mut rest = matrix.to_vec();
    (0..count).for_each(|at| rest[at * count + at] = rest[at * count + at] * (1.0 + 1e-9) + 1e-12);
    for pivot in 0..count {
        let head = rest[pivot * count..][..count].to_vec();
        assert!(head[pivot] > 0.0, "not positive semidefinite: {matrix:?}");
        for row in pivot + 1..count {
            (pivot..count)
                .for_each(|at| rest[row * count + at] -= head[row] * head[at] / head[pivot]);
        }
    }
}
