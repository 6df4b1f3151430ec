//! A JSON object per item. Trees are flat lists of labels and parents.

mod graph;
mod record;

use serde_json::Value;
use xifold_core::{Bytes, Control};
use xifold_structures::{
    Dataset, Field, ForestBuilder, Sequences, SparseLabels, Structures, Vocabulary,
};

use self::record::{Features, Node, Record};
use super::collect::{AnyLabels, Children};
use super::context::Context;
use super::fault::{Fault, Parsed, list, quote};
use super::text::records;

/// Every key of a record.
pub(super) const KEYS: [&str; 16] = [
    "id",
    "target",
    "fields",
    "text",
    "sequence",
    "vector",
    "tree",
    "parents",
    "slots",
    "channels",
    "features",
    "graph",
    "edges",
    "edge_labels",
    "directed",
    "attributes",
];

pub(super) fn read(text: &str, context: &mut Context, control: &Control) -> Parsed<Dataset> {
    let mut items = context.jsonl.take().map_or_else(Items::default, Items::following);
    for line in records(text) {
        control.check()?;
        items.add(line, control).map_err(|fault| fault.moved_to(line))?;
    }
    if items.fields.is_empty() {
        return Err(Fault::unfinished(text, super::NO_ITEMS));
    }
    context.jsonl = Some(Schema {
        names: items.names.clone(),
        fields: items.fields.iter().map(Collection::schema).collect(),
    });
    let fields = items
        .names
        .texts()
        .zip(items.fields)
        .map(|(name, field)| Ok(Field { name: name.to_owned(), structures: field.finish()? }));
    context.annotate(Dataset::new(fields.collect::<Parsed<_>>()?)?, items.ids, items.targets)
}

/// What the items so far have settled about the fields.
#[derive(Clone)]
pub(super) struct Schema {
    names: Vocabulary,
    fields: Vec<FieldSchema>,
}

#[derive(Clone)]
struct FieldSchema {
    shape: Option<Shape>,
    /// Without any label.
    labels: AnyLabels,
    attributes: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Sequences,
    Trees,
    Graphs,
}

#[derive(Default)]
struct Items {
    names: Vocabulary,
    fields: Vec<Collection>,
    ids: Vec<Option<String>>,
    targets: Vec<Option<String>>,
}

impl Items {
    fn following(schema: Schema) -> Self {
        let collection = |FieldSchema { shape, labels, attributes }| Collection {
            shape,
            declared: Some(labels.clone()).filter(|it| matches!(it, AnyLabels::Sparse(_))),
            labels,
            graphs: graph::Shapes::with_attributes(attributes),
            ..Collection::default()
        };
        let fields = schema.fields.into_iter().map(collection).collect();
        Self { names: schema.names, fields, ..Self::default() }
    }
    fn add(&mut self, line: &str, control: &Control) -> Parsed<()> {
        let mut record: Record<'_> = serde_json::from_str(line)?;
        let item = self.ids.len();
        self.ids.push(scalar(record.id.take(), "id")?);
        self.targets.push(scalar(record.target.take(), "target")?);
        let fields = match record.fields.take() {
            Some(_) if structures_in(&record) > 0 => {
                return Err(Fault::new("an item has \"fields\" or a structure, not both"));
            }
            Some(fields) => fields.0,
            None => vec![(Dataset::DEFAULT_FIELD.into(), record)],
        };
        if self.fields.is_empty() {
            self.names = fields.iter().map(|field| &field.0).collect();
            self.fields.resize_with(self.names.len(), Collection::default);
        }
        let differ = || {
            Fault::new(format!(
                "every item needs the fields {}, once each",
                list(self.names.texts())
            ))
        };
        if fields.is_empty() {
            return Err(Fault::new("an item needs a field"));
        }
        if fields.len() != self.names.len() {
            return Err(differ());
        }
        for (name, record) in fields {
            let field = self.names.get(&name).map(|at| &mut self.fields[at as usize]);
            field.filter(|field| field.len() == item).ok_or_else(differ)?.add(record, control)?;
        }
        Ok(())
    }
}

fn scalar(value: Option<Value>, key: &str) -> Parsed<Option<String>> {
    match value {
        Some(Value::String(text)) => Ok(Some(text)),
        Some(Value::Array(_) | Value::Object(_)) => {
            Err(Fault::new(format!("\"{key}\" is a string or a number")))
        }
        other => Ok(other.map(|value| value.to_string())),
    }
}

fn structures_in(record: &Record<'_>) -> usize {
    let Record { text, sequence, vector, tree, graph, .. } = record;
    [text.is_some(), sequence.is_some(), vector.is_some(), tree.is_some(), graph.is_some()]
        .map(usize::from)
        .iter()
        .sum()
}

/// One field of all items so far: sequences, trees or graphs.
#[derive(Default)]
struct Collection {
    shape: Option<Shape>,
    /// The sparse features that the first item listed.
    declared: Option<AnyLabels>,
    labels: AnyLabels,
    lengths: Vec<usize>,
    trees: ForestBuilder,
    graphs: graph::Shapes,
    empty_slots: f64,
}

impl Collection {
    fn len(&self) -> usize {
        self.lengths.len() + self.trees.trees() + self.graphs.builder.graphs()
    }

    fn schema(&self) -> FieldSchema {
        let labels = self.declared.clone().unwrap_or_else(|| match &self.labels {
            AnyLabels::Unknown => AnyLabels::Unknown,
            AnyLabels::Symbols(_) => AnyLabels::Symbols(Default::default()),
            AnyLabels::Dense(width, _) => AnyLabels::Dense(*width, Vec::new()),
            AnyLabels::Sparse(_) => AnyLabels::Sparse(SparseLabels::named(Vocabulary::default())),
        });
        FieldSchema { shape: self.shape, labels, attributes: self.graphs.attribute_width }
    }

    fn add(&mut self, mut record: Record<'_>, control: &Control) -> Parsed<()> {
        if structures_in(&record) != 1 {
            return Err(Fault::new(
                "expected one of \"text\", \"sequence\", \"vector\", \"tree\" and \"graph\"",
            ));
        }
        if record.id.is_some() || record.target.is_some() || record.fields.is_some() {
            return Err(Fault::new(
                "\"id\", \"target\" and \"fields\" belong to the item, not a field",
            ));
        }
        if let AnyLabels::Unknown = self.labels {
            self.labels = match (record.features.take(), record.channels) {
                (Some(Features::Count(width)), _) => {
                    AnyLabels::Sparse(SparseLabels::numbered(width as usize))
                }
                (Some(Features::Names(names)), _) => {
                    AnyLabels::Sparse(SparseLabels::named(names.try_into()?))
                }
                (None, Some(width)) => AnyLabels::Dense(width as usize, Vec::new()),
                (None, None) => AnyLabels::Unknown,
            };
            self.declared =
                Some(self.labels.clone()).filter(|it| matches!(it, AnyLabels::Sparse(_)));
        }
        let shape = match (&record.tree, &record.graph) {
            (Some(_), _) => Shape::Trees,
            (_, Some(_)) => Shape::Graphs,
            _ => Shape::Sequences,
        };
        if *self.shape.get_or_insert(shape) != shape {
            return Err(Fault::new("a field holds sequences, trees or graphs, not a mixture"));
        }
        let Record { edges, edge_labels, directed, attributes, .. } = &record;
        let of_graph =
            edges.is_some() || edge_labels.is_some() || directed.is_some() || attributes.is_some();
        if of_graph && record.graph.is_none() {
            return Err(Fault::new("edges and attributes go with \"graph\""));
        }
        if let Some(nodes) = &record.tree {
            self.add_tree(
                nodes,
                record.parents.as_deref().unwrap_or_default(),
                record.slots.as_deref(),
                control,
            )?;
        } else if record.parents.is_some() || record.slots.is_some() {
            return Err(Fault::new("\"parents\" and \"slots\" go with \"tree\""));
        } else if let Some(nodes) = &record.graph {
            nodes.iter().try_for_each(|node| self.push(node))?;
            self.graphs.add(&record, nodes.len())?;
        } else if let Some(text) = &record.text {
            text.chars().try_for_each(|it| self.labels.push_symbol(it.encode_utf8(&mut [0; 4])))?;
            self.lengths.push(text.chars().count());
        } else {
            let steps = record.sequence.as_deref().unwrap_or(record.vector.as_slice());
            steps.iter().try_for_each(|step| self.push(step))?;
            self.lengths.push(steps.len());
        }
        Ok(())
    }

    fn add_tree(
        &mut self,
        nodes: &[Node<'_>],
        parents: &[Option<i64>],
        slots: Option<&[u32]>,
        control: &Control,
    ) -> Parsed<()> {
        if parents.len() != nodes.len() || slots.is_some_and(|slots| slots.len() != nodes.len()) {
            let count = nodes.len();
            return Err(Fault::new(format!(
                "\"parents\" and \"slots\" need an entry for each of the {count} nodes"
            )));
        }
        if nodes.is_empty() {
            return Ok(self.trees.empty()?);
        }
        let parents = parents.iter().map(|it| it.filter(|&it| it != -1).map(|it| it as usize));
        let children = Children::new(&parents.collect::<Vec<_>>())?;
        // Each entry is a node with the empty slots before it, or else the end of a node.
        let mut work = vec![Some((children.root, 0))];
        while let Some(next) = work.pop() {
            let Some((node, gap)) = next else {
                self.trees.close()?;
                continue;
            };
            if gap > 0 {
                self.empty_slots += gap as f64;
                control.reserve("the empty slots", Bytes::of::<u32>(3.0 * self.empty_slots))?;
                (0..gap).try_for_each(|_| self.trees.empty())?;
            }
            self.trees.open()?;
            self.push(&nodes[node])?;
            work.push(None);
            let slot_of = |(rank, &child): (usize, &usize)| {
                (slots.map_or(rank, |slots| slots[child] as usize), child)
            };
            let mut placed: Vec<_> = children.of(node).iter().enumerate().map(slot_of).collect();
            placed.sort_unstable();
            while let Some((slot, child)) = placed.pop() {
                let gap = slot.checked_sub(placed.last().map_or(0, |before| before.0 + 1));
                let shared =
                    || Fault::new(format!("two children of node {node} are in slot {slot}"));
                work.push(Some((child, gap.ok_or_else(shared)?)));
            }
        }
        Ok(())
    }

    fn push(&mut self, node: &Node<'_>) -> Parsed<()> {
        let entries = match node {
            Node::Symbol(text) => return self.labels.push_symbol(text),
            Node::Number(value) => return self.labels.push_dense(&[*value]),
            Node::Dense(values) => return self.labels.push_dense(values),
            Node::Sparse(entries) => entries.0.iter().map(|(name, value)| (name, *value)),
        };
        let labels = self.labels.sparse()?;
        if labels.names().is_some() {
            return Ok(labels.push_named(entries)?);
        }
        let numbered = entries.map(|(name, value)| match name.parse() {
            Ok(feature) => Ok((feature, value)),
            Err(_) => Err(Fault::new(format!("the features are numbered, unlike {}", quote(name)))),
        });
        Ok(labels.push(numbered.collect::<Parsed<Vec<_>>>()?)?)
    }

    fn finish(self) -> Parsed<Structures> {
        let labels = self.labels.finish()?;
        Ok(match self.shape {
            Some(Shape::Graphs) => self.graphs.finish(labels)?.into(),
            Some(Shape::Trees) => self.trees.finish(labels)?.into(),
            _ => Sequences::new(labels, self.lengths)?.into(),
        })
    }
}
