//! One huge item among small ones: every command works, or is refused with its estimate.

use crate::run::Folder;

const N: usize = 1_000_000;

/// Runs each command with `FILE` in place, and expects it to succeed or to fail with that text.
fn check(small: &str, huge: &str, memory: &str, cases: &[(&str, &str)]) {
    let folder = Folder::with(&[("small", small), ("huge", &format!("{small}{huge}"))]);
    folder.output("fit small -p 2 -o coder");
    folder.output("train small --class-from-header -k normalize(labels) -C 1 -o svm");
    for (command, refusal) in cases {
        let output = folder.command(&format!("{command} --memory {memory}")).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(
            output.status.code(),
            Some(i32::from(!refusal.is_empty())),
            "{command}: {message}"
        );
        assert!(message.contains(refusal), "{command}: {message}");
    }
}

fn trees() -> String {
    (0..12).map(|it| format!("{}\t(a (a b{}) c{it})\n", it % 2, it % 2)).collect()
}

const LINEAR: [(&str, &str); 9] = [
    ("inspect huge", ""),
    ("encode coder huge", ""),
    ("reconstruct coder huge", ""),
    ("predict svm huge", ""),
    ("explain svm huge", ""),
    ("neighbors huge", ""),
    ("cluster huge --clusters 2", ""),
    ("project huge -p 2", ""),
    ("train huge -C 1 -o m", ""),
];

#[test]
fn a_tree_a_million_deep() {
    let refused = [
        ("gram huge -k sst", "1e12 steps"),
        ("gram huge -k ptk", "1e12 steps"),
        ("fit huge -p 2 -o m", "--horizon"),
    ];
    let huge = format!("0\t{}b{}", "(a ".repeat(N), ")".repeat(N));
    check(&trees(), &huge, "2GB", &[&LINEAR[..], &refused].concat());
}

#[test]
fn a_tree_a_million_wide() {
    let others = [
        ("gram huge -k sst", ""),
        ("gram huge -k ptk", "1e12 steps"),
        ("features huge -k st -o f.npz", ""),
    ];
    check(&trees(), &format!("0\t(a{})", " b".repeat(N)), "2GB", &[&LINEAR[..], &others].concat());
}

#[test]
fn the_features_of_a_deep_tree_have_short_names() {
    let folder =
        Folder::with(&[("deep", &format!("{}b{}", "(a ".repeat(10_000), ")".repeat(10_000)))]);
    for kernel in ["st", "routes", "paths"] {
        folder.output(&format!("features deep -k {kernel} -o f.npz"));
        assert!(folder.path("f.npz").metadata().unwrap().len() < 15_000_000);
    }
}

/// A hundredth of 100 MB under a hundredth of 4 GB.
#[test]
fn a_very_long_sequence() {
    let small: String = (0..12)
        .map(|it| format!(">{}\n{}\n", it % 2, ["ACGT", "AACT"][it % 2].repeat(9 + it)))
        .collect();
    let cases = [
        ("inspect huge", ""),
        ("encode coder huge", ""),
        ("predict svm huge", ""),
        ("neighbors huge", ""),
        ("explain svm huge", ""),
        ("reconstruct coder huge", "needs about"),
        ("gram huge -k spectrum", ""),
        ("gram huge -k spectrum(k=20)", "needs about"),
        ("gram huge -k routes", "needs about"),
        ("gram huge -k substrings", "needs about"),
        ("gram huge -k gapped", "needs about"),
        ("gram huge -k weighted_degree", "needs about"),
        ("gram huge -k subsequence(n=12)", "steps"),
        ("fit huge -p 2 -o m", "--horizon"),
    ];
    check(&small, &format!(">0\n{}", "GATTACACTG".repeat(N / 10 + 1)), "40MB", &cases);
}
