//! McKay's search: of all ways to individualise nodes until none are alike, the one with the least
//! traces and then the least certificate. Two equal leaves reveal an automorphism, which prunes.

use std::cmp::Ordering;

use petgraph::unionfind::UnionFind;

use super::Piece;
use super::partition::Partition;

/// The nodes that an automorphism moves, each with its image.
type Automorphism = Vec<(u32, u32)>;

/// A choice among the nodes of one cell.
struct Choice {
    cell: u32,
    mark: usize,
    tried: Vec<u32>,
    /// Made when a second node is needed, which most choices never come to.
    orbits: Option<Orbits>,
}

/// The orbits of a cell under the known automorphisms that fix the earlier choices.
struct Orbits {
    members: Vec<u32>,
    sets: UnionFind<usize>,
    /// How many automorphisms have been looked at, and how many members.
    merged: usize,
    passed: usize,
}

impl Choice {
    /// A node that is in the orbit of none that was tried.
    fn next(&mut self, cells: &Partition, known: &[Automorphism]) -> Option<u32> {
        if self.tried.is_empty() {
            return Some(cells.members(self.cell)[0]);
        }
        let orbits = self.orbits.get_or_insert_with(|| {
            let mut members = cells.members(self.cell).to_vec();
            members.sort_unstable();
            Orbits { sets: UnionFind::new(members.len()), members, merged: 0, passed: 0 }
        });
        let place = |node: u32| orbits.members.binary_search(&node).ok();
        // One that keeps every cell fixes the earlier choices, which are cells of one node.
        let keeps_cells =
            |moves: &&Automorphism| moves.iter().all(|it| cells.cell(it.0) == cells.cell(it.1));
        for &(from, to) in known[orbits.merged..].iter().filter(keeps_cells).flatten() {
            if let (Some(from), Some(to)) = (place(from), place(to)) {
                orbits.sets.union(from, to);
            }
        }
        let tried = self.tried.iter().filter_map(|&node| place(node));
        let mut tried: Vec<_> = tried.map(|at| orbits.sets.find_mut(at)).collect();
        tried.sort_unstable();
        let mut rest = orbits.passed..orbits.members.len();
        let found = rest.find(|&at| tried.binary_search(&orbits.sets.find_mut(at)).is_err())?;
        (orbits.merged, orbits.passed) = (known.len(), found + 1);
        Some(orbits.members[found])
    }
}

struct Leaf {
    path: Vec<u32>,
    order: Vec<u32>,
    certificate: Vec<(u32, u32)>,
}

pub(super) fn best_order(piece: &Piece, mut cells: Partition) -> Vec<u32> {
    let choice = |cell, cells: &Partition| Choice {
        cell,
        mark: cells.mark(),
        tried: Vec::new(),
        orbits: None,
    };
    let mut choices = Vec::from_iter(cells.first_open(0).map(|cell| choice(cell, &cells)));
    let (mut best, mut traces, mut known) = (None::<Leaf>, Vec::<u64>::new(), Vec::new());
    while let Some(last) = choices.last_mut() {
        cells.restore(last.mark);
        let Some(node) = last.next(&cells, &known) else {
            choices.pop();
            continue;
        };
        last.tried.push(node);
        let (cell, depth) = (last.cell, choices.len() - 1);
        let trace = cells.individualize(piece, node);
        match traces.get(depth).map(|least| trace.cmp(least)) {
            Some(Ordering::Equal) => {}
            Some(Ordering::Greater) => continue,
            None if best.is_some() => continue,
            _ => {
                traces.truncate(depth);
                traces.push(trace);
                best = None;
            }
        }
        if let Some(cell) = cells.first_open(cell) {
            choices.push(choice(cell, &cells));
            continue;
        }
        let path: Vec<_> = choices.iter().filter_map(|it| it.tried.last().copied()).collect();
        let certificate = piece.certificate(cells.order());
        let against = |it: &Leaf| (path.len(), &certificate).cmp(&(it.path.len(), &it.certificate));
        match best.as_ref().map(|best| (against(best), best)) {
            Some((Ordering::Greater, _)) => {}
            Some((Ordering::Equal, best)) => {
                let pairs = best.order.iter().copied().zip(cells.order().iter().copied());
                known.push(pairs.filter(|(from, to)| from != to).collect());
                // The rest of this branch mirrors the one that holds the best leaf.
                choices.truncate(
                    1 + path.iter().zip(&best.path).take_while(|it| it.0 == it.1).count(),
                );
            }
            _ => {
                traces.truncate(path.len());
                best = Some(Leaf { path, order: cells.order().to_vec(), certificate });
            }
        }
    }
    best.map_or_else(|| cells.into_order(), |best| best.order)
}
