use std::collections::{BTreeMap, HashSet};

use xifold_structures::{Dataset, Field, Structures, SubtreeDag};

/// The sizes, classes and duplicates of a dataset. Takes linear time.
///
/// ```
/// use xifold_pipeline::Summary;
/// use xifold_structures::{Dataset, Sequences};
///
/// let summary = Summary::of(&Dataset::single(Sequences::from_strings(["ab", "c", "ab"])?));
/// assert_eq!((summary.items, summary.duplicates, summary.fields[0].nodes), (3, 1, 5));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Summary {
    /// The number of items.
    pub items: usize,
    /// The items that equal an earlier one in every field; for graphs, up to isomorphism.
    pub duplicates: usize,
    /// Each distinct target with its count, whole numbers in their own order.
    pub targets: Vec<(String, usize)>,
    /// Each field's sizes.
    pub fields: Vec<FieldSummary>,
}

/// The sizes of one field.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FieldSummary {
    /// The field's name.
    pub name: String,
    /// What it holds, as a plural noun.
    pub kind: String,
    /// The nodes of all items.
    pub nodes: usize,
    /// The number of symbols or channels.
    pub features: usize,
    /// The nodes of the smallest item.
    pub smallest: usize,
    /// The nodes of the largest item.
    pub largest: usize,
    /// Counts that only some kinds of structure have, by name.
    pub details: Vec<(&'static str, usize)>,
}

impl Summary {
    /// Summarises `dataset`.
    pub fn of(dataset: &Dataset) -> Self {
        let first_equal = |field: &Field| match &field.structures {
            Structures::Graphs(graphs) if let Ok(forms) = graphs.canonical() => {
                Structures::from(forms).first_equal()
            }
            other => other.first_equal(),
        };
        let firsts: Vec<_> = dataset.fields().iter().map(first_equal).collect();
        let identity = |item: usize| firsts.iter().map(|first| first[item]).collect::<Vec<_>>();
        let distinct = (0..dataset.len()).map(identity).collect::<HashSet<_>>().len();

        let mut counts = BTreeMap::new();
        for target in dataset.targets().into_iter().flatten().flatten() {
            *counts.entry((target.parse::<i64>().ok(), target)).or_insert(0) += 1;
        }
        Self {
            items: dataset.len(),
            duplicates: dataset.len() - distinct,
            targets: counts.into_iter().map(|((_, name), count)| (name.clone(), count)).collect(),
            fields: dataset.fields().iter().map(FieldSummary::of).collect(),
        }
    }
}

impl FieldSummary {
    fn of(Field { name, structures }: &Field) -> Self {
        let sizes = (0..structures.len()).map(|item| structures.nodes(item).len());
        let details = match structures {
            Structures::Sequences(_) => Vec::new(),
            Structures::Graphs(graphs) => {
                let degrees = (0..graphs.labels().len()).map(|node| graphs.arcs(node).len());
                let symbols: HashSet<_> = graphs.arc_labels().symbols().iter().collect();
                vec![
                    (
                        if graphs.is_directed() { "directed_edges" } else { "edges" },
                        graphs.edge_count(),
                    ),
                    ("largest_degree", degrees.max().unwrap_or(0)),
                    ("edge_labels", if graphs.has_edge_labels() { symbols.len() } else { 0 }),
                    ("attributes", graphs.attributes().map_or(0, |rows| rows.width())),
                ]
            }
            Structures::Trees(forest) => vec![
                ("levels", forest.depths().into_iter().max().map_or(0, |it| it as usize + 1)),
                ("most_children", forest.widest()),
                ("distinct_subtrees", SubtreeDag::new(forest).len()),
            ],
        };
        Self {
            name: name.clone(),
            kind: structures.kind(),
            nodes: structures.labels().len(),
            features: structures.labels().width(),
            smallest: sizes.clone().min().unwrap_or(0),
            largest: sizes.max().unwrap_or(0),
            details,
        }
    }
}
