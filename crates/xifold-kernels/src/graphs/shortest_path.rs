use std::ops::Range;

use xifold_core::{Bytes, Control};
use xifold_structures::Graphs;

use super::fragments::{self, FRAGMENT_BYTES, Fragments, START};
use super::{graphs, symbols};
use crate::{Batch, Features, Kernel, Result};

/// The shortest-path kernel: every ordered pair of different nodes with a path between them gives the
/// feature (first label, last label, length). Edge labels replace the length by the labels along the
/// path; of several shortest paths, the first in their alphabetical order counts.
///
/// Features take a breadth-first search from every node, up to 64 at once without edge labels. They
/// are named like `C|3|O`, or with edge labels `C|3:-,-,=|O`.
#[derive(Debug, Clone, Copy)]
pub struct ShortestPath {
    edge_labels: bool,
}

impl Default for ShortestPath {
    fn default() -> Self {
        Self { edge_labels: true }
    }
}

impl ShortestPath {
    /// Whether edge labels count, as they do by default.
    #[must_use]
    pub fn edge_labels(self, edge_labels: bool) -> Self {
        Self { edge_labels }
    }
}

impl Kernel for ShortestPath {
    fn features(&self, batch: &Batch) -> Result<Features> {
        let graphs = graphs("shortest_path", batch, self.edge_labels)?;
        let (labels, labelled) = (symbols("shortest_path", &graphs)?, graphs.has_edge_labels());
        let (edges, ranks) = graphs.arc_labels().vocabulary().sorted();
        // A fragment is a link for each edge, and then one of both labels.
        let (features, catalogue) = fragments::count(batch, |item| {
            let (nodes, control) = (graphs.nodes(item), batch.control());
            let search = Search { graphs: &graphs, labels: labels.symbols(), nodes, control };
            if labelled { search.one_by_one(&ranks) } else { search.together() }
        })?;
        let nodes = labels.vocabulary().clone();
        Ok(features.with_names(move |feature| {
            let mut links = catalogue.links(feature);
            let [first, last] = links.pop().unwrap_or_default().map(|label| nodes.text(label));
            let path = links.iter().map(|link| if labelled { edges.text(link[0]) } else { "" });
            let path: Vec<_> = path.collect();
            match path.iter().all(|label| label.is_empty()) {
                true => format!("{first}|{}|{last}", path.len()),
                false => format!("{first}|{}:{}|{last}", path.len(), path.join(",")),
            }
        }))
    }
}

struct Search<'a> {
    graphs: &'a Graphs,
    labels: &'a [u32],
    nodes: Range<usize>,
    control: &'a Control,
}

impl Search<'_> {
    fn may_go_on(&self, found: &Fragments) -> Result<()> {
        self.control.check()?;
        if found.len() > 1 << 20 {
            let needed = Bytes::of::<u8>(FRAGMENT_BYTES * found.len() as f64);
            self.control.reserve("listing the shortest paths", needed)?;
        }
        Ok(())
    }

    /// Searches from up to 64 nodes of one label at once, with a bit for each.
    fn together(&self) -> Result<Fragments> {
        let (first, labels) = (self.nodes.start, &self.labels[self.nodes.clone()]);
        let mut sources: Vec<_> = (0..labels.len()).collect();
        sources.sort_by_key(|&node| labels[node]);
        let (mut kinds, mut names) = (vec![0; labels.len()], Vec::new());
        for same in sources.chunk_by(|&a, &b| labels[a] == labels[b]) {
            same.iter().for_each(|&node| kinds[node] = names.len());
            names.push(labels[same[0]]);
        }
        let (mut found, mut lengths) = (Fragments::default(), Vec::new());
        let (mut seen, mut fresh) = (vec![0_u64; labels.len()], vec![0_u64; labels.len()]);
        let (mut frontier, mut reached) = (Vec::new(), vec![0; labels.len() + 1]);
        let (mut counts, mut met) = (vec![0; names.len()], Vec::new());
        for sources in
            sources.chunk_by(|&a, &b| labels[a] == labels[b]).flat_map(|it| it.chunks(64))
        {
            self.may_go_on(&found)?;
            seen.fill(0);
            frontier.extend(sources.iter().enumerate().map(|(bit, &node)| (node, 1 << bit)));
            frontier.iter().for_each(|&(node, bit)| seen[node] = bit);
            for length in 0.. {
                let mut count = 0;
                for (from, bits) in frontier.drain(..) {
                    for &to in self.graphs.neighbors(first + from) {
                        let to = to as usize - first;
                        let new = bits & !seen[to];
                        reached[count] = to;
                        count += usize::from((new != 0) & (fresh[to] == 0));
                        fresh[to] |= new;
                    }
                }
                if count == 0 {
                    break;
                }
                for &node in &reached[..count] {
                    let bits = std::mem::take(&mut fresh[node]);
                    seen[node] |= bits;
                    frontier.push((node, bits));
                    met.extend((counts[kinds[node]] == 0).then_some(kinds[node]));
                    counts[kinds[node]] += u64::from(bits.count_ones());
                }
                if length == lengths.len() {
                    lengths
                        .push(found.add([lengths.last().copied().unwrap_or(START), 0, START], 0.0));
                }
                for kind in met.drain(..) {
                    let count = std::mem::take(&mut counts[kind]) as f64;
                    found.add([lengths[length], labels[sources[0]], names[kind]], count);
                }
            }
        }
        Ok(found)
    }

    /// Searches from each node in turn, taking edges in the alphabetical order of the whole path.
    fn one_by_one(&self, ranks: &[u32]) -> Result<Fragments> {
        let (first, mut found) = (self.nodes.start, Fragments::default());
        let mut seen_from = vec![usize::MAX; self.nodes.len()];
        let (mut queue, mut edges) = (Vec::new(), Vec::new());
        for source in self.nodes.clone() {
            self.may_go_on(&found)?;
            seen_from[source - first] = source;
            queue.clear();
            queue.push((START, source));
            let mut done = 0;
            while let Some(&(path, _)) = queue.get(done) {
                edges.clear();
                for &(_, from) in queue[done..].iter().take_while(|it| it.0 == path) {
                    let new =
                        self.graphs.links(from).filter(|it| seen_from[it.0 - first] != source);
                    edges.extend(new.map(|(to, symbol)| (ranks[symbol as usize], to)));
                    done += 1;
                }
                edges.sort_unstable();
                for &(rank, to) in &edges {
                    if std::mem::replace(&mut seen_from[to - first], source) != source {
                        let longer = found.add([path, rank, START], 0.0);
                        found.add([longer, self.labels[source], self.labels[to]], 1.0);
                        queue.push((longer, to));
                    }
                }
            }
        }
        Ok(found)
    }
}
