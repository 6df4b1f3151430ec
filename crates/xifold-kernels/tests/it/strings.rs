use xifold_kernels::{
    Gapped, KernelExt, LabelCounts, Mismatch, Routes, Spectrum, Subsequence, Substrings,
    WeightedDegree,
};

use crate::laws::{assert_close, obeys, obeys_on, values};
use crate::samples::{Sample, Series, choices, matches, pairs};

pub(crate) fn windows(string: &str, k: usize) -> Vec<Vec<char>> {
    string.chars().collect::<Vec<_>>().windows(k).map(<[char]>::to_vec).collect()
}

pub(crate) fn spectrum(x: &str, y: &str, k: usize) -> f64 {
    matches(&windows(x, k), &windows(y, k))
}

fn gapped(x: &str, y: &str, g: usize, m: usize) -> f64 {
    let kept = choices(g, g - m);
    let shared = |a: &Vec<char>, b: &Vec<char>| {
        kept.iter().filter(|set| set.iter().all(|&at| a[at] == b[at])).count() as f64
    };
    pairs(&windows(x, g), &windows(y, g), shared)
}

fn mismatch(x: &str, y: &str, k: usize, m: usize, alphabet: &str) -> f64 {
    let ball = |window: Vec<char>| {
        let mut ball = std::collections::BTreeSet::from([window]);
        for _ in 0..m {
            for (near, at) in ball.clone().iter().flat_map(|near| (0..k).map(move |at| (near, at)))
            {
                ball.extend(
                    alphabet
                        .chars()
                        .map(|letter| [&near[..at], &[letter], &near[at + 1..]].concat()),
                );
            }
        }
        ball
    };
    let balls = |string| windows(string, k).into_iter().map(ball).collect::<Vec<_>>();
    pairs(&balls(x), &balls(y), |a, b| a.intersection(b).count() as f64)
}

pub(crate) fn subsequence(x: &str, y: &str, n: usize, decay: f64) -> f64 {
    let all = |string: &str| {
        let spell = |at: Vec<usize>| {
            (at.iter().map(|&at| string.as_bytes()[at]).collect::<Vec<_>>(), at[n - 1] - at[0] + 1)
        };
        choices(string.len(), n).into_iter().map(spell).collect::<Vec<_>>()
    };
    pairs(&all(x), &all(y), |a, b| f64::from(a.0 == b.0) * decay.powi((a.1 + b.1) as i32))
}

fn both_strands(kernel: impl Fn(&str, &str) -> f64) -> impl Fn(&String, &String) -> f64 {
    let complement = |letter| "TGCAN".chars().nth("ACGTN".find(letter).unwrap()).unwrap();
    move |x, y| kernel(x, y) + kernel(x, &y.chars().rev().map(complement).collect::<String>())
}

/// Strings of varied lengths below `longest`, over the first `symbols` of some CJK letters.
fn scrambled(count: usize, longest: usize, symbols: u32) -> Vec<String> {
    let mut state = 1u64;
    let mut next = |end: u32| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as u32 % end
    };
    let mut string = |_| {
        (0..next(longest as u32)).map(|_| char::from_u32(0x4e00 + next(symbols)).unwrap()).collect()
    };
    (0..count).map(&mut string).collect()
}

#[test]
fn spectra() {
    for k in [1, 2, 3, 10] {
        obeys(Spectrum::new(k).unwrap(), |x: &String, y| spectrum(x, y, k));
        obeys(Spectrum::new(k).unwrap().revcomp(true), both_strands(|x, y| spectrum(x, y, k)));
    }
}

#[test]
fn substrings() {
    let up_to = |end| move |x: &String, y: &String| (1..=end).map(|k| spectrum(x, y, k)).sum();
    obeys(Substrings::all(), up_to(11));
    obeys(Substrings::up_to(3).unwrap(), up_to(3));
    obeys_on(&Substrings::all(), &scrambled(20, 40, 2), up_to(40));
}

#[test]
fn gapped_kmers() {
    for (g, m) in [(1, 0), (3, 1), (4, 3), (7, 3)] {
        obeys(Gapped::new(g, m).unwrap(), |x: &String, y| gapped(x, y, g, m));
        obeys(Gapped::new(g, m).unwrap().revcomp(true), both_strands(|x, y| gapped(x, y, g, m)));
    }
}

#[test]
fn mismatches_inside_and_outside_the_alphabet() {
    for (k, m, alphabet) in [(3, 1, "ACGTN"), (3, 2, "ACGT"), (7, 1, "AT"), (2, 1, "N"), (2, 0, "")]
    {
        let kernel = Mismatch::new(k, m, alphabet.chars().map(String::from)).unwrap();
        obeys(kernel.clone(), |x: &String, y| mismatch(x, y, k, m, alphabet));
        obeys(kernel.revcomp(true), both_strands(|x, y| mismatch(x, y, k, m, alphabet)));
    }
}

#[test]
fn subsequences() {
    for (n, decay) in [(1, 0.5), (2, 1.0), (3, 0.7), (6, 0.9)] {
        obeys(Subsequence::new(n, decay).unwrap(), |x: &String, y| subsequence(x, y, n, decay));
    }
}

#[test]
fn normalized_subsequences_survive_overflow_and_underflow() {
    // Each string has one feature, which is about 1e160 or 1e-400.
    let items = String::collect(&["a".repeat(1400), "a".repeat(150), "b".repeat(100)]);
    let short = String::collect(&["a".repeat(120), "a".repeat(150), "b".repeat(100)]);
    for (decay, items) in [(1.0, items), (1e-4, short)] {
        let found = values(&Subsequence::new(100, decay).unwrap().normalize(), &items);
        assert_close(&found, &[1., 1., 0., 1., 1., 0., 0., 0., 1.], "one feature each");
    }
}

fn weighted_degree(x: &str, y: &str, degree: usize) -> f64 {
    let aligned = |k| windows(x, k).into_iter().zip(windows(y, k)).filter(|(a, b)| a == b).count();
    (1..=degree).map(|k| (degree - k + 1) * aligned(k)).sum::<usize>() as f64
}

#[test]
fn weighted_degrees() {
    for degree in [1, 3, 20] {
        obeys(WeightedDegree::new(degree).unwrap(), |x: &String, y| weighted_degree(x, y, degree));
    }
}

#[test]
fn many_strings_fill_several_tiles() {
    for symbols in [2, 30, 400] {
        let items = scrambled(100, 16, symbols);
        obeys_on(&Spectrum::new(2).unwrap(), &items, |x, y| spectrum(x, y, 2));
        obeys_on(&Gapped::new(4, 2).unwrap(), &items, |x, y| gapped(x, y, 4, 2));
        obeys_on(&WeightedDegree::new(2).unwrap(), &items, |x, y| weighted_degree(x, y, 2));
    }
}

#[test]
fn fast_paths_equal_the_feature_map() {
    let letters = |count| (0..count).map(|at| char::from_u32(0x4e00 + at).unwrap().to_string());
    let cases = [
        (Gapped::new(14, 4).unwrap().shared(), scrambled(70, 30, 2)),
        (Mismatch::new(4, 2, letters(12)).unwrap().shared(), scrambled(70, 30, 12)),
        (Mismatch::new(3, 1, letters(300)).unwrap().shared(), scrambled(40, 30, 300)),
        (Subsequence::new(4, 0.8).unwrap().shared(), scrambled(70, 20, 12)),
    ];
    for (kernel, items) in cases {
        let (items, control) = (String::collect(&items), xifold_core::Control::default());
        let batch = xifold_kernels::Batch::new(&items, &control);
        let (all, mut expected) =
            ((0..items.len()).collect::<Vec<_>>(), vec![0.0; items.len().pow(2)]);
        kernel.features(&batch).unwrap().into_index(&batch).fill(&all, all.len(), &mut expected);
        assert_close(&values(&kernel, &items), &expected, "the feature map");
    }
}

#[test]
fn labels_and_routes() {
    obeys(LabelCounts, |x: &String, y| spectrum(x, y, 1));
    obeys(Routes, |x: &String, y| {
        x.chars().rev().zip(y.chars().rev()).filter(|(a, b)| a == b).count() as f64
    });
    let dot = |a: &[f64; 2], b: &[f64; 2]| a[0] * b[0] + a[1] * b[1];
    obeys(LabelCounts, |x: &Series, y| pairs(x, y, dot));
    obeys(Routes, |x: &Series, y| x.iter().rev().zip(y.iter().rev()).map(|(a, b)| dot(a, b)).sum());
}
