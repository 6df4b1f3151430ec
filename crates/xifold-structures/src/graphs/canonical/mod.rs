//! An order of the nodes that depends only on a graph's isomorphism class.
//!
//! Colours are refined, and the edges that they fully explain are dropped. If the graph then falls
//! apart, each piece is ordered alone and the pieces are sorted. That settles trees, twins and most
//! real graphs. A piece that holds together is searched, by individualising one node after another.

mod partition;
mod search;

use std::cmp::Ordering;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use self::partition::Partition;
use super::{Contacts, Graphs, GraphsBuilder};
use crate::{Labels, StructureError};

/// A coloured graph whose nodes count from 0. Every edge is listed at both ends, with a kind.
#[derive(Default)]
struct Piece {
    colours: Vec<u32>,
    ends: Vec<usize>,
    edges: Vec<(u32, u32)>,
}

impl Piece {
    fn len(&self) -> usize {
        self.colours.len()
    }

    fn push(&mut self, colour: u32, edges: impl Iterator<Item = (u32, u32)>) {
        self.colours.push(colour);
        self.edges.extend(edges);
        self.ends.push(self.edges.len());
    }

    #[inline]
    fn edges(&self, node: u32) -> &[(u32, u32)] {
        let node = node as usize;
        &self.edges[node.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[node]]
    }

    /// The whole piece, written with its nodes in `order`.
    fn certificate(&self, order: &[u32]) -> Vec<(u32, u32)> {
        let (places, mut all) = (inverse(order), Vec::with_capacity(self.len() + self.edges.len()));
        for &node in order {
            all.push((self.colours[node as usize], self.edges(node).len() as u32));
            let start = all.len();
            all.extend(self.edges(node).iter().map(|&(to, kind)| (places[to as usize], kind)));
            all[start..].sort_unstable();
        }
        all
    }

    /// The connected parts that remain without the edges of cells that are completely joined, each
    /// with its nodes here.
    fn parts(&self, cells: &Partition) -> Vec<(Vec<u32>, Self)> {
        let is_open = |node: u32| cells.size(cells.cell(node)) > 1;
        let open_edges = |from: u32| {
            let edges = self.edges(from).iter().filter(move |it| is_open(from) && is_open(it.0));
            edges.map(move |&(to, kind)| (to, kind, (cells.cell(from), cells.cell(to), kind)))
        };
        let mut counts = FxHashMap::<_, usize>::default();
        for from in 0..self.len() as u32 {
            let others = open_edges(from).filter(|edge| edge.0 != from);
            others.for_each(|edge| *counts.entry(edge.2).or_default() += 1);
        }
        let kept = |from: u32| {
            let counts = &counts;
            open_edges(from).filter(move |&(to, _, key @ (one, other, _))| {
                let complete = cells.size(one) * (cells.size(other) - usize::from(one == other));
                to == from || counts[&key] < complete
            })
        };
        let (mut places, mut parts) = (vec![u32::MAX; self.len()], Vec::new());
        for root in (0..self.len() as u32).filter(|&node| is_open(node)) {
            if places[root as usize] != u32::MAX {
                continue;
            }
            places[root as usize] = 0;
            let (mut nodes, mut part) = (vec![root], Self::default());
            while let Some(&node) = nodes.get(part.len()) {
                let edges = kept(node).map(|(to, kind, _)| {
                    if places[to as usize] == u32::MAX {
                        places[to as usize] = nodes.len() as u32;
                        nodes.push(to);
                    }
                    (places[to as usize], kind)
                });
                part.push(cells.cell(node), edges);
            }
            parts.push((nodes, part));
        }
        parts
    }

    /// The nodes in canonical order.
    fn into_order(self) -> Vec<u32> {
        struct Task {
            piece: Piece,
            /// The piece's nodes in the piece that it came from.
            nodes: Vec<u32>,
            order: Vec<u32>,
            cells: Vec<u32>,
            parts: usize,
        }
        let task = |(nodes, piece)| Task { piece, nodes, order: vec![0], cells: vec![], parts: 0 };
        let (mut tasks, mut next) = (vec![task((Vec::new(), self))], 0);
        while let Some(this) = tasks.get_mut(next) {
            next += 1;
            if this.piece.len() == 1 {
                continue;
            }
            let cells = Partition::refined(&this.piece);
            let parts = this.piece.parts(&cells);
            if matches!(&parts[..], [only] if only.0.len() == this.piece.len()) {
                this.order = search::best_order(&this.piece, cells);
                continue;
            }
            this.cells = (0..this.piece.len() as u32).map(|node| cells.cell(node)).collect();
            (this.order, this.parts) = (cells.into_order(), parts.len());
            tasks.extend(parts.into_iter().map(task));
        }
        // Each task's parts are the last tasks that remain when its turn comes.
        for at in (0..tasks.len()).rev() {
            let mut parts = tasks.split_off(tasks.len() - tasks[at].parts);
            parts.sort_by_cached_key(|part| part.piece.certificate(&part.order));
            let (this, mut filled) = (&mut tasks[at], FxHashMap::default());
            for node in parts.iter().flat_map(|it| it.order.iter().map(|&at| it.nodes[at as usize]))
            {
                let cell = this.cells[node as usize];
                let place = filled.entry(cell).or_insert(cell as usize);
                this.order[*place] = node;
                *place += 1;
            }
        }
        tasks.swap_remove(0).order
    }

    /// Breadth first, with every choice made by `order`. Most edges then span few steps.
    fn breadth_first(neighbors: &[Vec<u32>], order: &[u32]) -> Vec<u32> {
        let (places, mut seen) = (inverse(order), vec![false; order.len()]);
        let (mut visits, mut done) = (Vec::with_capacity(order.len()), 0);
        let mut is_new = |node: &u32| !std::mem::replace(&mut seen[*node as usize], true);
        for &root in order {
            visits.extend(Some(root).filter(&mut is_new));
            while let Some(&node) = visits.get(done) {
                let start = visits.len();
                visits.extend(neighbors[node as usize].iter().copied().filter(&mut is_new));
                visits[start..].sort_unstable_by_key(|&it| places[it as usize]);
                done += 1;
            }
        }
        visits
    }
}

fn inverse(order: &[u32]) -> Vec<u32> {
    let mut places = vec![0; order.len()];
    order.iter().zip(0..).for_each(|(&node, place)| places[node as usize] = place);
    places
}

/// Orders rows of finite numbers.
fn by_values<T: PartialOrd>(one: &T, other: &T) -> Ordering {
    one.partial_cmp(other).unwrap_or(Ordering::Equal)
}

impl Graphs {
    /// All nodes, graph after graph, in an order that does not depend on how they were numbered nor
    /// on the other graphs: isomorphic graphs become equal, and no others. Each graph is traversed
    /// breadth first.
    ///
    /// Time is about linear for graphs with little symmetry, for trees and for cliques, and about
    /// quadratic for regular ones. As with every known practical method, graphs built for the purpose
    /// can take exponential time.
    pub fn canonical_order(&self) -> Vec<usize> {
        let (contacts, labels) = (Contacts::new(self), self.labels());
        let edge_ranks = self.arc_labels.vocabulary().sorted().1;
        let ranks = labels.names().map(|names| names.sorted().1);
        let rank = |at: u32| ranks.as_ref().map_or(at, |ranks| ranks[at as usize]);
        let key = |node: usize| {
            let mut entries: Vec<_> = match labels {
                Labels::Symbols(labels) => return (rank(labels.symbols()[node]), Vec::new()),
                _ => labels.get(node).entries().map(|it| (rank(it.0), it.1)).collect(),
            };
            entries.sort_unstable_by(by_values);
            (0, entries)
        };
        let order_of = |item: usize| {
            let nodes = self.nodes(item);
            let row = |node| self.attributes().map(|rows| rows.row(node));
            let colours =
                dense_ranks(&nodes.clone().map(|it| (key(it), row(it))).collect::<Vec<_>>());
            // Ranks within the graph, so that the hashes of the search ignore the other graphs.
            let kind = |it: super::Contact| (edge_ranks[it.symbol as usize], it.way);
            let kinds: Vec<_> = nodes.clone().flat_map(|it| contacts.of(it).map(kind)).collect();
            let (mut kinds, mut piece) = (dense_ranks(&kinds).into_iter(), Piece::default());
            let mut neighbors = Vec::new();
            for (node, colour) in nodes.clone().zip(colours) {
                let own: Vec<_> =
                    contacts.of(node).map(|it| it.node - nodes.start as u32).collect();
                piece.push(colour, own.iter().copied().zip(&mut kinds));
                neighbors.push(own);
            }
            let order = Piece::breadth_first(&neighbors, &piece.into_order());
            order.into_iter().map(move |node| nodes.start + node as usize)
        };
        (0..self.len()).into_par_iter().flat_map_iter(order_of).collect()
    }

    /// The same graphs with their nodes in [`canonical_order`](Self::canonical_order).
    ///
    /// ```
    /// use xifold_structures::{GraphsBuilder, SymbolLabels};
    ///
    /// let path = |labels: [&str; 3], middle: usize| {
    ///     let mut builder = GraphsBuilder::default();
    ///     builder.graph(3)?;
    ///     (1..3).try_for_each(|step| builder.edge(middle, (middle + step) % 3, ""))?;
    ///     builder.finish(SymbolLabels::from_iter(labels))?.canonical()
    /// };
    /// assert_eq!(path(["C", "C", "O"], 1)?, path(["C", "O", "C"], 0)?);
    /// assert_ne!(path(["C", "C", "O"], 1)?, path(["C", "O", "C"], 1)?);
    /// # Ok::<(), xifold_structures::StructureError>(())
    /// ```
    pub fn canonical(&self) -> Result<Self, StructureError> {
        let order = self.canonical_order();
        let (mut places, mut builder) = (vec![0; order.len()], GraphsBuilder::default());
        order.iter().enumerate().for_each(|(place, &node)| places[node] = place);
        builder.append(self, |from, to, label| (places[from], places[to], label))?;
        let attributes = self.attributes().map(|rows| rows.select(order.iter().copied()));
        builder.finish(self.labels().select(order)?)?.with_attributes(attributes)
    }
}

/// For each key, how many distinct keys are smaller.
fn dense_ranks<T: PartialOrd>(keys: &[T]) -> Vec<u32> {
    let mut order: Vec<_> = (0..keys.len()).collect();
    order.sort_unstable_by(|&a, &b| by_values(&keys[a], &keys[b]));
    let mut ranks = vec![0; keys.len()];
    for (same, rank) in order.chunk_by(|&a, &b| keys[a] == keys[b]).zip(0..) {
        same.iter().for_each(|&at| ranks[at] = rank);
    }
    ranks
}
