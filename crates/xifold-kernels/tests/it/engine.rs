use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use xifold_core::{Bytes, Control, Stop};
use xifold_kernels::{
    Gram, KernelError, KernelExt, LabelCounts, Linear, Spectrum, SubsetTree, Sum, from_fn,
};
use xifold_structures::{Dataset, DenseLabels, Field, Sequences, Structures};

use crate::laws::{assert_close, values};
use crate::samples::Sample;

fn strings(texts: &[&str]) -> Structures {
    Sequences::from_strings(texts).unwrap().into()
}

fn vectors(width: usize, values: Vec<f64>) -> Structures {
    Sequences::from_vectors(DenseLabels::new(width, values).unwrap()).unwrap().into()
}

#[test]
fn each_distinct_pair_is_computed_once() {
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&calls);
    let kernel = from_fn(move |_, _| {
        counter.fetch_add(1, Ordering::Relaxed);
        1.0
    });
    assert_eq!(values(&kernel, &strings(&["a", "b", "a", "c", "b", "a"])), [1.0; 36]);
    assert_eq!(calls.load(Ordering::Relaxed), 6);
}

#[test]
fn blocks_selections_and_the_whole_agree() {
    let data: Vec<_> = (0..450).map(|at| f64::from(at * at % 101) / 7.0 - 5.0).collect();
    let dot =
        |x: usize, y: usize| (0..3).map(|at| data[3 * x + at] * data[3 * y + at]).sum::<f64>();
    let expected: Vec<_> = (0..150 * 150).map(|at| dot(at / 150, at % 150)).collect();
    let (control, tight) = (Control::default(), Control::default().with_memory(Bytes(50_000)));
    let gram = Gram::new(&Linear, &vectors(3, data.clone()), &control).unwrap();
    assert_close(gram.matrix(&control).unwrap().values(), &expected, "whole");

    assert!(matches!(gram.matrix(&tight), Err(KernelError::Stop(Stop::OverBudget { .. }))));
    let mut streamed = Vec::new();
    let keep = |block: &[f64]| {
        streamed.extend_from_slice(block);
        Ok::<_, KernelError>(())
    };
    gram.for_each_block(&tight, keep).unwrap();
    assert_close(&streamed, &expected, "in blocks");

    for (rows, columns) in [([9, 2, 9], [9, 2, 9]), ([140, 0, 7], [3, 3, 1])] {
        let expected: Vec<_> = rows.iter().flat_map(|&x| columns.map(|y| dot(x, y))).collect();
        assert_close(
            gram.select(&rows, &columns).matrix(&control).unwrap().values(),
            &expected,
            "selected",
        );
    }
}

#[test]
fn cancelling_stops_the_work() {
    let control = Control::default();
    let inner = control.clone();
    let kernel = from_fn(move |_, _| {
        inner.cancel();
        1.0
    });
    let items = String::collect(&(0..100).map(|at| at.to_string()).collect::<Vec<_>>());
    let outcome = Gram::new(&kernel, &items, &control).unwrap().matrix(&Control::default());
    assert!(matches!(outcome, Err(KernelError::Stop(Stop::Cancelled))));
}

#[test]
fn fields_are_chosen_by_name() {
    let field = |name: &str, texts| Field { name: name.into(), structures: strings(texts) };
    let data = Dataset::new(vec![field("x", &["a", "a"]), field("y", &["b", "bb"])]).unwrap();
    let control = Control::default();
    let both =
        Sum::new([LabelCounts.on_field("x").shared(), LabelCounts.on_field("y").shared()]).unwrap();
    let matrix = Gram::between(&both, &data, &data, &control).unwrap().matrix(&control).unwrap();
    assert_eq!(matrix.values(), [2., 3., 3., 5.]);
    assert!(matches!(Gram::new(&LabelCounts, &data, &control), Err(KernelError::SeveralFields(_))));
}

#[test]
fn the_median_skips_equal_items() {
    let control = Control::default();
    let gram = Gram::new(&Linear, &vectors(1, vec![0., 0., 0., 1., 5.]), &control).unwrap();
    assert_eq!(gram.median_distance(&control).unwrap(), 4.0);
}

#[test]
fn errors_name_their_cause() {
    let (control, words) = (Control::default(), strings(&["ACGU"]));
    let message = |outcome: Result<Gram, _>| {
        outcome.and_then(|it| it.matrix(&control)).unwrap_err().to_string()
    };
    assert_eq!(
        SubsetTree::new(1.5).unwrap_err().to_string(),
        "lambda must be above 0 and at most 1, not 1.5"
    );
    assert_eq!(
        message(Gram::new(&SubsetTree::new(1.0).unwrap(), &words, &control)),
        "sst needs trees of symbols, but the data holds sequences of symbols"
    );
    assert_eq!(
        message(Gram::new(&Spectrum::new(2).unwrap().revcomp(true), &words, &control)),
        "revcomp needs DNA in IUPAC letters, but the data holds the symbol \"U\""
    );
    assert_eq!(
        message(Gram::between(&Linear, &vectors(1, vec![1.]), &vectors(2, vec![1., 2.]), &control)),
        "cannot compare dense vectors of width 1 with dense vectors of width 2"
    );
    assert!(message(Gram::new(&from_fn(|_, _| f64::NAN), &words, &control)).contains("not finite"));
}
