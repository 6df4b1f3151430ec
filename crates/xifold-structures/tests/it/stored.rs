//! Stored collections are checked as they load.

use serde_json::{Value, json};
use xifold_structures::{Dataset, DenseLabels, EMPTY, Field, Forest, Sequences, SparseLabels};

fn sample() -> Dataset {
    let children =
        |&node: &&str| if node == "a" { vec![Some("b"), None, Some("c")] } else { vec![] };
    let trees = Forest::from_roots(["a"], |node| *node, children).unwrap();
    let dense = Sequences::new(DenseLabels::new(2, vec![1.0; 4]).unwrap(), [2]).unwrap();
    let mut sparse = SparseLabels::numbered(3);
    sparse.push([(0, 1.0), (2, 1.0)]).unwrap();
    let sparse = Sequences::from_vectors(sparse).unwrap();
    let fields = [("t", trees.into()), ("d", dense.into()), ("s", sparse.into())];
    Dataset::new(fields.map(|(name, structures)| Field { name: name.into(), structures }).into())
        .unwrap()
}

#[test]
fn every_broken_rule_is_refused() {
    let stored = serde_json::to_value(sample()).unwrap();
    assert_eq!(serde_json::from_value::<Dataset>(stored.clone()).unwrap(), sample());

    let (trees, dense) = ("/fields/0/structures/Trees", "/fields/1/structures/Sequences");
    let sparse = "/fields/2/structures/Sequences/labels/Sparse";
    let cases: [(_, _, Value, _); 22] = [
        ("", "/fields", json!([]), "needs a field"),
        ("", "/fields/1/name", json!("t"), "occurs twice"),
        ("", "/ids", json!(["a", "b"]), "ids"),
        ("", "/targets", json!([]), "targets"),
        (trees, "/shape/children", json!([1, EMPTY, 0]), "post-order"),
        (trees, "/shape/children", json!([0, 1, EMPTY]), "post-order"),
        (trees, "/shape/children", json!([0, EMPTY, 2]), "post-order"),
        (trees, "/shape/children", json!([EMPTY, EMPTY, 1]), "post-order"),
        (trees, "/shape/children", json!([0, 1]), "child slots"),
        (trees, "/shape/slots", json!([0, 0, 3]), "child lists"),
        (trees, "/shape/items", json!([0, 1, 3]), "post-order"),
        (trees, "/shape/items", json!([]), "offsets"),
        (trees, "/labels/Symbols/symbols", json!([0, 1, 3]), "out of range"),
        (trees, "/labels/Symbols/vocabulary", json!(["a", "a", "c"]), "occurs twice"),
        (dense, "/items", json!([0, 3, 2]), "offsets"),
        (dense, "/items", json!([0, 3]), "labels"),
        (dense, "/items", json!([0, 1, 2]), "items in every field"),
        (dense, "/labels/Dense/width", json!(0), "whole rows"),
        (dense, "/labels/Dense/width", json!(3), "whole rows"),
        (sparse, "/width", json!(2), "out of range"),
        (sparse, "/rows", json!([0, 3]), "features"),
        (sparse, "/values", json!([1.0]), "values"),
    ];
    for (part, place, value, expected) in cases {
        let mut broken = stored.clone();
        *broken.pointer_mut(&format!("{part}{place}")).unwrap() = value;
        let message = serde_json::from_value::<Dataset>(broken).expect_err(place).to_string();
        assert!(message.contains(expected), "{place}: {message}");
    }
}
