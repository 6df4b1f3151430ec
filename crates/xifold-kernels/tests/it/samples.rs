//! Plain items that brute-force definitions can read, and random ones.

use proptest::collection::vec;
use proptest::prelude::*;
use xifold_structures::{Forest, Sequences, Structures};

/// An item in a form that is independent of the library.
pub(crate) trait Sample: Clone + std::fmt::Debug + 'static {
    fn random() -> BoxedStrategy<Self>;
    /// Empty, tiny and huge items.
    fn extremes() -> Structures;
    /// Each call numbers its symbols afresh.
    fn collect(items: &[Self]) -> Structures;
}

impl Sample for String {
    fn random() -> BoxedStrategy<Self> {
        let letter = prop::sample::select(vec!['A', 'A', 'A', 'T', 'T', 'T', 'C', 'G', 'N']);
        vec(letter, 0..11).prop_map(String::from_iter).boxed()
    }

    fn extremes() -> Structures {
        Self::collect(&[String::new(), "A".into(), "A".repeat(300), "ACGTTGA".repeat(10)])
    }

    fn collect(items: &[Self]) -> Structures {
        Sequences::from_strings(items).unwrap().into()
    }
}

/// A time series of two channels.
pub(crate) type Series = Vec<[f64; 2]>;

impl Sample for Series {
    fn random() -> BoxedStrategy<Self> {
        vec([-2.0..2.0, -2.0..2.0], 0..4).boxed()
    }

    fn extremes() -> Structures {
        Self::collect(&[vec![], vec![[0.0; 2]], vec![[1.0, -3.0]; 5000]])
    }

    fn collect(items: &[Self]) -> Structures {
        Sequences::from_series(2, items.iter().map(|series| series.as_flattened())).unwrap().into()
    }
}

/// The last slot is never empty.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Tree(pub(crate) &'static str, pub(crate) Vec<Option<Tree>>);

impl Tree {
    pub(crate) fn children(&self) -> impl Iterator<Item = &Self> {
        self.1.iter().flatten()
    }

    pub(crate) fn nodes(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.children().flat_map(Self::nodes)).collect()
    }
}

/// Trees of one label, in which every node at height h has `widths[h - 1]` children.
pub(crate) fn full_trees(shapes: &[Vec<usize>]) -> Structures {
    let roots = shapes.iter().map(Vec::as_slice);
    let children = |widths: &&'_ [usize]| widths.last().copied().unwrap_or(0);
    let forest = Forest::from_roots(
        roots,
        |_| "a",
        |&widths| vec![widths.split_last().map(|split| split.1); children(&widths)],
    );
    forest.unwrap().into()
}

impl Sample for Tree {
    fn random() -> BoxedStrategy<Self> {
        let label = || prop::sample::select(vec!["a", "a", "a", "b", "b", "c"]);
        let leaf = move || label().prop_map(|label| Tree(label, vec![]));
        let node = move |slots: BoxedStrategy<Vec<Option<Tree>>>| {
            (label(), slots).prop_map(|(label, mut slots)| {
                slots.truncate(slots.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
                Tree(label, slots)
            })
        };
        let slot = |tree: BoxedStrategy<Tree>| prop::option::weighted(0.9, tree);
        let narrow =
            leaf().prop_recursive(3, 12, 3, move |tree| node(vec(slot(tree), 1..4).boxed()));
        prop_oneof![9 => narrow, 1 => node(vec(slot(leaf().boxed()), 8..11).boxed())].boxed()
    }

    fn extremes() -> Structures {
        full_trees(&[vec![], vec![1; 200], vec![1, 300], vec![2; 12]])
    }

    fn collect(items: &[Self]) -> Structures {
        Forest::from_roots(items, |tree| tree.0, |&tree| tree.1.iter().map(Option::as_ref))
            .unwrap()
            .into()
    }
}

/// All ascending choices of `count` numbers below `end`.
pub(crate) fn choices(end: usize, count: usize) -> Vec<Vec<usize>> {
    let members = |set: u32| (0..end).filter(|at| set >> at & 1 == 1).collect();
    (0..1u32 << end).filter(|set| set.count_ones() as usize == count).map(members).collect()
}

/// The sum of `value` over all pairs.
pub(crate) fn pairs<T>(xs: &[T], ys: &[T], value: impl Fn(&T, &T) -> f64) -> f64 {
    xs.iter().map(|x| ys.iter().map(|y| value(x, y)).sum::<f64>()).sum()
}

/// The number of equal pairs.
pub(crate) fn matches<T: PartialEq>(xs: &[T], ys: &[T]) -> f64 {
    pairs(xs, ys, |x, y| f64::from(x == y))
}
