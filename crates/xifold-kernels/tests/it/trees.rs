use num_bigint::BigUint;
use xifold_core::Control;
use xifold_kernels::{
    Gram, KernelError, KernelExt, LeafPaths, PartialTree, Paths, Routes, Spectrum, Subsequence,
    SubsetTree, Substrings, Subtree,
};

use crate::laws::{obeys, values};
use crate::samples::{Tree, choices, full_trees, matches, pairs};
use crate::strings::{spectrum, subsequence};

/// Every subset-tree fragment at the root, spelled out, with its number of productions.
fn fragments(tree: &Tree) -> Vec<(String, i32)> {
    let mut all = vec![(format!("({}", tree.0), 1)];
    for slot in &tree.1 {
        let mut options = vec![(slot.as_ref().map_or("-", |child| child.0).to_owned(), 0)];
        options.extend(slot.iter().filter(|child| !child.1.is_empty()).flat_map(fragments));
        let longer = |(text, size): &(String, i32)| {
            options
                .iter()
                .map(|option| (format!("{text} {}", option.0), size + option.1))
                .collect::<Vec<_>>()
        };
        all = all.iter().flat_map(longer).collect();
    }
    all.into_iter().map(|(text, size)| (text + ")", size)).collect()
}

fn partial(x: &Tree, y: &Tree, lambda: f64, mu: f64) -> f64 {
    if x.0 != y.0 {
        return 0.0;
    }
    let delta = |a: &Option<Tree>, b: &Option<Tree>| {
        a.as_ref().zip(b.as_ref()).map_or(0.0, |(a, b)| partial(a, b, lambda, mu))
    };
    let deltas: Vec<Vec<_>> =
        x.1.iter().map(|a| y.1.iter().map(|b| delta(a, b)).collect()).collect();
    let of_length = |p: usize| {
        pairs(&choices(x.1.len(), p), &choices(y.1.len(), p), |i, j| {
            let gaps = i[p - 1] - i[0] + j[p - 1] - j[0] + 2 - 2 * p;
            lambda.powi(gaps as i32) * i.iter().zip(j).map(|(&i, &j)| deltas[i][j]).product::<f64>()
        })
    };
    mu * (lambda * lambda + (1..=x.1.len().min(y.1.len())).map(of_length).sum::<f64>())
}

fn paths(tree: &Tree, to_leaves: bool) -> Vec<String> {
    let below = tree.children().flat_map(|child| paths(child, to_leaves));
    let own = (!to_leaves || tree.1.is_empty()).then(String::new);
    below.chain(own).map(|rest| format!("{}{rest}", tree.0)).collect()
}

#[test]
fn subtrees_and_subset_trees() {
    for (lambda, leaves) in [(0.4, true), (0.4, false), (1.0, true)] {
        let roots = |tree: &Tree| {
            tree.nodes()
                .into_iter()
                .filter(|it| leaves || !it.1.is_empty())
                .cloned()
                .collect::<Vec<_>>()
        };
        let inner =
            |tree: &Tree| tree.nodes().iter().filter(|it| !it.1.is_empty()).count().max(1) as i32;
        obeys(Subtree::new(lambda).unwrap().leaves(leaves), |x, y| {
            pairs(&roots(x), &roots(y), |a, b| f64::from(a == b) * lambda.powi(inner(a)))
        });
        obeys(SubsetTree::new(lambda).unwrap().leaves(leaves), |x: &Tree, y| {
            let all = |tree| roots(tree).iter().flat_map(fragments).collect::<Vec<_>>();
            pairs(&all(x), &all(y), |a, b| f64::from(a == b) * lambda.powi(a.1))
        });
        for size in [1, 2, 4] {
            let kernel = SubsetTree::new(lambda).unwrap().leaves(leaves).up_to(size).unwrap();
            obeys(kernel, |x: &Tree, y| {
                let all = |tree| roots(tree).iter().flat_map(fragments).collect::<Vec<_>>();
                pairs(&all(x), &all(y), |a, b| {
                    f64::from(a == b && a.1 <= size as i32) * lambda.powi(a.1)
                })
            });
        }
    }
}

#[test]
fn partial_trees() {
    for (lambda, mu) in [(0.4, 0.7), (1.0, 1.0)] {
        obeys(PartialTree::new(lambda, mu).unwrap(), |x: &Tree, y| {
            pairs(&x.nodes(), &y.nodes(), |a, b| partial(a, b, lambda, mu))
        });
    }
}

#[test]
fn paths_and_routes() {
    obeys(Paths, |x, y| matches(&paths(x, false), &paths(y, false)));
    let over = |kernel: fn(&str, &str) -> f64| {
        move |x: &Tree, y: &Tree| pairs(&paths(x, true), &paths(y, true), |a, b| kernel(a, b))
    };
    obeys(LeafPaths(Spectrum::new(2).unwrap()), over(|a, b| spectrum(a, b, 2)));
    obeys(LeafPaths(Subsequence::new(2, 0.5).unwrap()), over(|a, b| subsequence(a, b, 2, 0.5)));
    obeys(LeafPaths(Substrings::all()), over(|a, b| (1..6).map(|k| spectrum(a, b, k)).sum()));

    fn routes(x: &Tree, y: &Tree) -> f64 {
        let below =
            x.1.iter().zip(&y.1).filter_map(|(a, b)| Some(routes(a.as_ref()?, b.as_ref()?)));
        f64::from(x.0 == y.0) + below.sum::<f64>()
    }
    obeys(Routes, routes);
}

/// The kernel between two [`full_trees`] in whole numbers. `delta` gets the two widths and the
/// children's Δ.
fn whole(
    x: &[usize],
    y: &[usize],
    leaf: u32,
    delta: fn(usize, usize, &BigUint) -> BigUint,
) -> BigUint {
    let mut table = vec![vec![BigUint::from(leaf); y.len() + 1]; x.len() + 1];
    let mut total = BigUint::ZERO;
    for (i, j) in (0..=x.len()).flat_map(|i| (0..=y.len()).map(move |j| (i, j))) {
        if i > 0 && j > 0 {
            table[i][j] = delta(x[i - 1], y[j - 1], &table[i - 1][j - 1]);
        }
        total += &table[i][j] * x[i..].iter().product::<usize>() * y[j..].iter().product::<usize>();
    }
    total
}

fn log10(number: &BigUint) -> f64 {
    let digits = number.to_string();
    format!("0.{}", &digits[..digits.len().min(20)]).parse::<f64>().unwrap().log10()
        + digits.len() as f64
}

#[test]
fn normalized_values_are_right_where_raw_ones_reach_1e2000() {
    let sst: fn(usize, usize, &BigUint) -> BigUint =
        |a, b, below| if a == b { (below + 1u32).pow(a as u32) } else { BigUint::ZERO };
    let ptk: fn(usize, usize, &BigUint) -> BigUint = |a, b, below| {
        let choose = |n: usize, k: usize| {
            (0..k).fold(BigUint::from(1u32), |ways, at| ways * (n - at) / (at + 1))
        };
        (0..=a.min(b)).map(|p| choose(a, p) * choose(b, p) * below.pow(p as u32)).sum()
    };
    let cases = [
        (SubsetTree::new(1.0).unwrap().leaves(false).shared(), 0, sst),
        (PartialTree::new(1.0, 1.0).unwrap().shared(), 1, ptk),
    ];
    let shapes = [
        vec![1, 82, 82],
        vec![1, 82, 82, 1, 3],
        vec![1, 82, 81],
        vec![1, 82, 12],
        vec![1, 82],
        vec![1],
    ];
    let (items, control) = (full_trees(&shapes), Control::default());
    for (kernel, leaf, delta) in cases {
        let log = |x: usize, y: usize| log10(&whole(&shapes[x], &shapes[y], leaf, delta));
        assert!(log(0, 0) > 2000.0);
        for (at, found) in values(&kernel.clone().normalize(), &items).into_iter().enumerate() {
            let (x, y) = (at / shapes.len(), at % shapes.len());
            let expected = 10f64.powf(log(x, y) - (log(x, x) + log(y, y)) / 2.0);
            assert!(
                (found - expected).abs() <= 1e-10 * expected + 1e-290,
                "{x} {y}: {found} {expected}"
            );
        }
        let raw = Gram::new(&kernel, &items, &control).unwrap().matrix(&control).unwrap_err();
        assert!(
            matches!(raw, KernelError::Overflow { .. }) && raw.to_string().contains("normalize")
        );
    }
}

#[test]
fn raw_values_near_the_limit_are_kept() {
    let found = values(
        &SubsetTree::new(1.0).unwrap().leaves(false),
        &full_trees(&[vec![1, 1000], vec![1]]),
    );
    crate::laws::assert_close(&found, &[2f64.powi(1000), 1000.0, 1000.0, 1.0], "2^1000");
}

#[test]
fn feature_maps_take_any_depth() {
    let chain = full_trees(&[vec![1; 200_000]]);
    assert_eq!(values(&Subtree::new(1.0).unwrap(), &chain), [200_001.0]);
    assert_eq!(values(&Paths, &chain), [200_001.0]);
    assert_eq!(values(&Routes, &chain), [200_001.0]);
}
