//! `--node-labels`: what the nodes of graphs carry.

use xifold_structures::{Dataset, Field, Graphs, Labels, Structures, SymbolLabels};

use super::collect::annotate;
use super::fault::{Fault, Parsed};
use crate::{Loaded, NodeLabels, ReadOptions};

pub(super) fn apply(loaded: Loaded, options: &ReadOptions) -> Parsed<Loaded> {
    let Some(choice) = options.item.node_labels else { return Ok(loaded) };
    let old = &loaded.dataset;
    if !old.fields().iter().any(|field| matches!(field.structures, Structures::Graphs(_))) {
        let kind = old.fields()[0].structures.kind();
        return Err(Fault::new(format!("--node-labels is for graphs, but this holds {kind}")));
    }
    let fields = old.fields().iter().map(|Field { name, structures }| {
        let structures = match structures {
            Structures::Graphs(graphs) => relabelled(graphs, choice)?.into(),
            other => other.clone(),
        };
        Ok(Field { name: name.clone(), structures })
    });
    let ids = (0..old.len()).map(|item| Some(old.id(item).into_owned())).collect();
    let targets = old.targets().unwrap_or_default().to_vec();
    let dataset = annotate(Dataset::new(fields.collect::<Parsed<_>>()?)?, ids, targets)?;
    Ok(Loaded { dataset, ..loaded })
}

fn relabelled(graphs: &Graphs, choice: NodeLabels) -> Parsed<Graphs> {
    let lacking = |what| Fault::new(format!("--node-labels {choice}: the nodes have no {what}"));
    Ok(match (choice, graphs.labels(), graphs.attributes()) {
        (NodeLabels::Degree, labels, attributes) => {
            let degrees = (0..labels.len()).map(|node| graphs.arcs(node).len().to_string());
            let vectors = if let Labels::Dense(vectors) = labels { Some(vectors) } else { None };
            let relabelled = graphs.with_labels(degrees.collect::<SymbolLabels>())?;
            relabelled.with_attributes(attributes.or(vectors).cloned())?
        }
        (NodeLabels::Symbol, Labels::Symbols(_), _) => graphs.clone(),
        (NodeLabels::Symbol, ..) => return Err(lacking("symbols")),
        (NodeLabels::Vector, Labels::Symbols(_), None) => return Err(lacking("attributes")),
        (NodeLabels::Vector, Labels::Symbols(_), Some(attributes)) => {
            graphs.with_labels(attributes.clone())?.with_attributes(None)?
        }
        (NodeLabels::Vector, ..) => graphs.clone(),
    })
}
