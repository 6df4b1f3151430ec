use std::io::{self, Write};

use xifold_structures::{Dataset, Forest, Graphs, Labels, Structures, Visit};

use super::{push_joined, push_list, push_number};

pub(super) fn write(out: &mut impl Write, dataset: &Dataset) -> io::Result<()> {
    let fields: Vec<_> =
        dataset.fields().iter().map(|it| (&it.name, Writer::new(&it.structures))).collect();
    let mut line = Vec::new();
    for item in 0..dataset.len() {
        line.clear();
        line.push(b'{');
        let id = dataset.id(item);
        let id = (id != (item + 1).to_string()).then_some(&*id);
        let target = dataset.targets().and_then(|targets| targets[item].as_deref());
        for (key, text) in [("id", id), ("target", target)] {
            if let Some(text) = text {
                push_key(&mut line, key);
                push_string(&mut line, text);
                line.push(b',');
            }
        }
        match &fields[..] {
            [(name, only)] if *name == Dataset::DEFAULT_FIELD => only.push(&mut line, item),
            _ => {
                line.extend(b"\"fields\":{");
                push_joined(&mut line, b',', &fields, |line, (name, field)| {
                    push_key(line, name);
                    line.push(b'{');
                    field.push(line, item);
                    line.push(b'}');
                });
                line.push(b'}');
            }
        }
        line.extend(b"}\n");
        out.write_all(&line)?;
    }
    Ok(())
}

struct Writer<'a> {
    structures: &'a Structures,
    /// The name of each feature, as JSON.
    names: Vec<Vec<u8>>,
    characters: bool,
    directed: bool,
}

impl<'a> Writer<'a> {
    fn new(structures: &'a Structures) -> Self {
        let texts = || structures.labels().names().into_iter().flat_map(|names| names.texts());
        let names = texts().map(|text| serde_json::Value::from(text).to_string().into()).collect();
        let directed = matches!(structures, Structures::Graphs(graphs) if graphs.is_directed());
        Self {
            structures,
            names,
            characters: texts().all(|text| text.chars().count() == 1),
            directed,
        }
    }

    fn push(&self, line: &mut Vec<u8>, item: usize) {
        let nodes = self.structures.nodes(item);
        match (self.structures, self.structures.labels()) {
            (Structures::Trees(forest), _) => self.push_tree(line, forest, item),
            (Structures::Graphs(graphs), _) => self.push_graph(line, graphs, item),
            (_, Labels::Symbols(labels)) if self.characters => {
                push_key(line, "text");
                push_string(line, &nodes.map(|node| labels.text(node)).collect::<String>());
            }
            (_, Labels::Dense(_) | Labels::Sparse(_)) if nodes.len() == 1 => {
                push_key(line, "vector");
                self.push_label(line, nodes.start);
            }
            _ => {
                push_key(line, "sequence");
                push_list(line, nodes, |line, node| self.push_label(line, node));
            }
        }
        if item == 0 {
            self.push_features(line);
        }
    }

    /// What the labels themselves do not tell.
    fn push_features(&self, line: &mut Vec<u8>) {
        match self.structures.labels() {
            Labels::Dense(labels) if labels.values().is_empty() => {
                line.extend(format!(",\"channels\":{}", labels.width()).bytes());
            }
            Labels::Sparse(labels) => {
                line.extend(b",\"features\":");
                match labels.names() {
                    Some(_) => push_list(line, &self.names, |line, name| line.extend(name)),
                    None => push_number(line, labels.width() as f64),
                }
            }
            _ => {}
        }
    }

    fn push_tree(&self, line: &mut Vec<u8>, forest: &Forest, item: usize) {
        let (mut nodes, mut parents, mut slots) = (Vec::new(), Vec::new(), Vec::new());
        // For each open node, its position in `nodes` and its next slot.
        let mut open = vec![(-1.0, 0.0)];
        let mut has_gaps = false;
        for visit in forest.walk(item) {
            let Some((parent, slot)) = open.last_mut() else { break };
            match visit {
                Visit::Enter(node) => {
                    parents.push(*parent);
                    slots.push(*slot);
                    *slot += 1.0;
                    open.push((nodes.len() as f64, 0.0));
                    nodes.push(node);
                }
                Visit::Empty => {
                    *slot += 1.0;
                    has_gaps = !nodes.is_empty();
                }
                Visit::Leave(_) => drop(open.pop()),
            }
        }
        push_key(line, "tree");
        push_list(line, nodes, |line, node| self.push_label(line, node));
        line.extend(b",\"parents\":");
        push_list(line, parents, push_number);
        if has_gaps {
            line.extend(b",\"slots\":");
            push_list(line, slots, push_number);
        }
    }

    fn push_graph(&self, line: &mut Vec<u8>, graphs: &Graphs, item: usize) {
        let (nodes, names) = (graphs.nodes(item), graphs.arc_labels().vocabulary());
        push_key(line, "graph");
        push_list(line, nodes.clone(), |line, node| self.push_label(line, node));
        let arcs = nodes.clone().flat_map(|from| graphs.links(from).map(move |it| (from, it)));
        let edges = arcs.filter(|(from, link)| self.directed || *from <= link.0);
        line.extend(b",\"edges\":");
        push_list(line, edges.clone(), |line, (from, (to, _))| {
            push_list(line, [from, to].map(|node| (node - nodes.start) as f64), push_number);
        });
        let labels = edges.map(|(_, link)| names.text(link.1));
        if labels.clone().any(|label| !label.is_empty()) {
            line.extend(b",\"edge_labels\":");
            push_list(line, labels, push_string);
        }
        if self.directed {
            line.extend(b",\"directed\":true");
        }
        if let Some(rows) = graphs.attributes() {
            line.extend(b",\"attributes\":");
            push_list(line, nodes, |line, node| {
                push_list(line, rows.row(node).iter().copied(), push_number);
            });
        }
    }

    fn push_label(&self, line: &mut Vec<u8>, node: usize) {
        match self.structures.labels() {
            Labels::Symbols(labels) => line.extend(&self.names[labels.symbols()[node] as usize]),
            Labels::Dense(labels) => push_list(line, labels.row(node).iter().copied(), push_number),
            sparse @ Labels::Sparse(_) => {
                line.push(b'{');
                push_joined(line, b',', sparse.get(node).entries(), |line, (feature, value)| {
                    match self.names.get(feature as usize) {
                        Some(name) => line.extend(name),
                        None => push_string(line, &feature.to_string()),
                    }
                    line.push(b':');
                    push_number(line, value);
                });
                line.push(b'}');
            }
        }
    }
}

fn push_key(line: &mut Vec<u8>, key: &str) {
    push_string(line, key);
    line.push(b':');
}

fn push_string(line: &mut Vec<u8>, text: &str) {
    serde_json::to_writer(line, text).expect("a vector takes any string");
}
