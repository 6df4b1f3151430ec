//! A machine's weight vector, laid out as a structure with a vector label at each route.

use std::collections::BTreeMap;

use xifold_core::{Bytes, Control};
use xifold_learn::Machine;
use xifold_structures::{
    DenseLabels, EMPTY, ForestBuilder, Labels, Sequences, SparseLabels, Structures,
};

use crate::Result;

/// One route. Routes are numbered from the empty one, 0.
#[derive(Default)]
struct Route {
    label: BTreeMap<u32, f64>,
    /// The route that each child position extends this one to.
    branches: BTreeMap<usize, usize>,
}

/// Lays the support items over each other, each times its coefficient.
fn overlay(support: &Structures, machine: &Machine) -> Vec<Route> {
    let mut routes = vec![Route::default()];
    for &(item, coefficient) in &machine.terms {
        let nodes = support.nodes(item as usize);
        let mut open: Vec<_> =
            nodes.clone().next_back().map(|root| (root, 0)).into_iter().collect();
        while let Some((node, route)) = open.pop() {
            for (feature, value) in support.labels().get(node).entries() {
                *routes[route].label.entry(feature).or_default() += coefficient * value;
            }
            let before = [if node > nodes.start { node as u32 - 1 } else { EMPTY }];
            let children = match support {
                Structures::Trees(forest) => forest.children(node),
                _ => &before,
            };
            for (position, &child) in children.iter().enumerate().filter(|slot| *slot.1 != EMPTY) {
                let next = routes.len();
                let below = *routes[route].branches.entry(position).or_insert(next);
                routes.resize_with(next.max(below + 1), Route::default);
                open.push((child as usize, below));
            }
        }
    }
    routes
}

/// Adds the tree of `routes` to `builder`, and returns them in the order they were opened.
fn add_tree(routes: &[Route], builder: &mut ForestBuilder) -> Result<Vec<usize>> {
    let (mut order, mut open) = (vec![0], vec![(routes[0].branches.iter(), 0)]);
    builder.open()?;
    while let Some((branches, filled)) = open.last_mut() {
        if let Some((&position, &below)) = branches.next() {
            (std::mem::replace(filled, position + 1)..position)
                .try_for_each(|_| builder.empty())?;
            builder.open()?;
            order.push(below);
            open.push((routes[below].branches.iter(), 0));
        } else {
            builder.close()?;
            open.pop();
        }
    }
    Ok(order)
}

/// A structure per machine, whose root row of Ξ is the machine's weight vector.
pub(crate) fn weight_structures(
    support: &Structures,
    machines: &[Machine],
    control: &Control,
) -> Result<Structures> {
    let (width, trees) = (support.labels().width(), matches!(support, Structures::Trees(_)));
    let names = support.labels().names().cloned();
    let mut sparse = names.map_or(SparseLabels::numbered(width), SparseLabels::named);
    let (mut builder, mut lengths, mut entries) = (ForestBuilder::default(), Vec::new(), 0);
    for machine in machines {
        let routes = overlay(support, machine);
        entries += routes.iter().map(|route| 1 + route.label.len()).sum::<usize>();
        control.reserve("the weight vectors", Bytes::of::<[f64; 4]>(entries as f64))?;
        control.check()?;
        // A sequence's routes go back from its last step.
        let order = if trees {
            add_tree(&routes, &mut builder)?
        } else {
            (0..routes.len()).rev().collect()
        };
        lengths.push(order.len());
        for route in order {
            sparse.push(routes[route].label.iter().map(|(&feature, &value)| (feature, value)))?;
        }
    }
    let mut labels = Labels::from(sparse);
    if let Labels::Dense(_) = support.labels() {
        let mut values = vec![0.0; labels.len() * width];
        for (node, row) in values.chunks_mut(width).enumerate() {
            labels.get(node).entries().for_each(|(feature, value)| row[feature as usize] = value);
        }
        labels = DenseLabels::new(width, values)?.into();
    }
    Ok(if trees { builder.finish(labels)?.into() } else { Sequences::new(labels, lengths)?.into() })
}
