use std::collections::{BTreeMap, HashMap};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use xifold_structures::{EMPTY, Forest, Sequences, SparseLabels, Structures, SubtreeDag, Visit};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct Tree(String, Vec<Option<Tree>>);

fn trees() -> impl Strategy<Value = Vec<Tree>> {
    let leaf = "[ab]".prop_map(|label| Tree(label, Vec::new()));
    let tree = leaf.prop_recursive(4, 20, 3, |inner| {
        ("[ab]", vec(proptest::option::weighted(0.8, inner), 0..4)).prop_map(
            |(label, mut slots)| {
                while slots.pop_if(|slot| slot.is_none()).is_some() {}
                Tree(label, slots)
            },
        )
    });
    vec(tree, 1..6)
}

fn flatten<'a>(trees: impl IntoIterator<Item = &'a Tree>) -> Forest {
    Forest::from_roots(trees, |tree| tree.0.clone(), |&tree| tree.1.iter().map(Option::as_ref))
        .unwrap()
}

fn subtree(forest: &Forest, node: usize) -> Tree {
    let slot = |&child: &u32| (child != EMPTY).then(|| subtree(forest, child as usize));
    let label = forest.labels().as_symbols().unwrap().text(node);
    Tree(label.to_owned(), forest.children(node).iter().map(slot).collect())
}

/// Lists each subtree with its depth in post-order, and returns the walk as text.
fn visit(tree: &Tree, depth: u32, nodes: &mut Vec<(Tree, u32)>) -> String {
    let slots =
        tree.1.iter().map(|it| it.as_ref().map_or("_".into(), |it| visit(it, depth + 1, nodes)));
    let text = format!("({}{})", tree.0, slots.collect::<String>());
    nodes.push((tree.clone(), depth));
    text
}

fn first_equal<T: PartialEq>(items: &[T]) -> Vec<usize> {
    items.iter().map(|item| items.iter().position(|other| other == item).unwrap()).collect()
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_forest_holds_its_trees_in_post_order(trees in trees()) {
        let (forest, mut nodes) = (flatten(&trees), Vec::new());
        for (item, tree) in trees.iter().enumerate() {
            let walk = forest.walk(item).map(|visit| match visit {
                Visit::Enter(node) => format!("({}", subtree(&forest, node).0),
                Visit::Empty => "_".into(),
                Visit::Leave(_) => ")".into(),
            });
            let start = nodes.len();
            prop_assert_eq!(walk.collect::<String>(), visit(tree, 0, &mut nodes));
            prop_assert_eq!(forest.nodes(item), start..nodes.len());
        }
        prop_assert_eq!(Some(forest.widest()), nodes.iter().map(|node| node.0.1.len()).max());
        let found = (0..).map(|node| subtree(&forest, node)).take(nodes.len()).zip(forest.depths());
        prop_assert_eq!(found.collect::<Vec<_>>(), nodes);
        prop_assert_eq!(serde_json::from_str::<Forest>(&serde_json::to_string(&forest)?)?, forest);
    }

    #[test]
    fn the_dag_holds_each_distinct_subtree_once(trees in trees()) {
        let forest = flatten(&trees);
        let dag = SubtreeDag::new(&forest);
        let all: Vec<_> = (0..forest.labels().len()).map(|node| subtree(&forest, node)).collect();
        let mut counts = HashMap::new();
        all.iter().for_each(|tree| *counts.entry(tree).or_insert(0) += 1);
        prop_assert_eq!(dag.len(), counts.len());
        for (node, first) in first_equal(&all).into_iter().enumerate() {
            let merged = dag.of_node()[node] as usize;
            prop_assert_eq!((dag.example(merged), dag.counts()[merged]), (first, counts[&all[node]]));
            let slot = |&it: &u32| (it != EMPTY).then(|| all[dag.example(it as usize)].clone());
            prop_assert_eq!(&dag.children(merged).iter().map(slot).collect::<Vec<_>>(), &all[node].1);
        }
    }

    #[test]
    fn selecting_and_comparing_trees(trees in trees(), picks in vec(0..60usize, 0..8)) {
        let picks: Vec<_> = picks.iter().map(|pick| pick % trees.len()).collect();
        let picked: Vec<_> = picks.iter().map(|&pick| &trees[pick]).collect();
        let selected = Structures::from(flatten(&trees)).select(&picks)?;
        prop_assert_eq!(selected.first_equal(), first_equal(&picked));
        prop_assert_eq!(selected, flatten(picked).into());
    }

    #[test]
    fn selecting_and_comparing_strings(strings in vec("[aé]{0,3}", 5), picks in vec(0..5usize, 0..8)) {
        let picked: Vec<_> = picks.iter().map(|&pick| &strings[pick]).collect();
        let selected = Structures::from(Sequences::from_strings(&strings)?).select(&picks)?;
        prop_assert_eq!(selected.first_equal(), first_equal(&picked));
        let letters = picked.iter().map(|string| string.chars().map(String::from));
        prop_assert_eq!(selected, Sequences::from_tokens(letters)?.into());
    }

    #[test]
    fn sparse_rows_are_sums_without_zeros(rows in vec(vec((0..5u32, -2..3), 0..8), 1..4)) {
        let mut labels = SparseLabels::numbered(5);
        for (node, row) in rows.iter().enumerate() {
            prop_assert!(labels.push([(1, 1.0), (5, 1.0)]).is_err());
            prop_assert!(labels.push([(1, f64::NAN)]).is_err());
            labels.push(row.iter().map(|&(feature, value)| (feature, f64::from(value))))?;
            let mut sums = BTreeMap::new();
            row.iter().for_each(|it| *sums.entry(it.0).or_insert(0.0) += f64::from(it.1));
            let (features, values): (Vec<u32>, Vec<f64>) = sums.into_iter().filter(|it| it.1 != 0.0).unzip();
            prop_assert_eq!(labels.row(node), (&features[..], &values[..]));
        }
    }
}
