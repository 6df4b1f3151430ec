use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use xifold_core::{Bytes, Control};
use xifold_kernels::Gram;
use xifold_pipeline::{Expression, neighbors};
use xifold_structures::{Dataset, Sequences};

/// Short strings of two letters, so that repeats and ties abound.
fn strings(count: usize, random: &mut ChaCha8Rng) -> Dataset {
    let mut string = |_| -> String {
        (0..random.random_range(0..9)).map(|_| if random.random() { 'a' } else { 'b' }).collect()
    };
    Dataset::single(Sequences::from_strings((0..count).map(&mut string)).unwrap())
}

#[test]
fn they_are_the_largest_values_of_the_gram_matrix() {
    let (control, mut random) = (Control::default(), ChaCha8Rng::seed_from_u64(1));
    for text in ["spectrum(k=2)", "jaccard(spectrum(k=3))", "substrings", "normalize(subsequence)"]
    {
        let kernel: Expression = text.parse().unwrap();
        for (count, top) in [(1, 3), (5, 9), (40, 1), (300, 1), (300, 7)] {
            let (data, other) = (strings(count, &mut random), strings(count + 2, &mut random));
            for against in [None, Some(&other)] {
                let found = neighbors(&data, against, Some(&kernel), top, &control).unwrap();
                let gram = match against {
                    Some(other) => Gram::between(&found.kernel, &data, other, &control),
                    None => Gram::new(&found.kernel, &data, &control),
                };
                let matrix = gram.unwrap().matrix(&control).unwrap();
                for (item, list) in found.lists.iter().enumerate() {
                    let mut all: Vec<_> = matrix.row(item).iter().copied().enumerate().collect();
                    all.retain(|it| against.is_some() || it.0 != item);
                    all.sort_by(|a, b| b.1.total_cmp(&a.1));
                    all.truncate(top);
                    assert_eq!(*list, all, "{text}, item {item} of {count}");
                }
            }
        }
    }
}

#[test]
fn the_matrix_need_not_fit_in_memory() {
    let data =
        Dataset::single(Sequences::from_strings((0..3000).map(|it| it.to_string())).unwrap());
    let control = Control::default().with_memory(Bytes(30_000_000));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    let find = |top| pool.install(|| neighbors(&data, None, None, top, &control));
    assert_eq!(find(2).unwrap().lists.len(), 3000);
    assert!(find(3000).unwrap_err().to_string().contains("listing the neighbours needs"));
}
