//! One line of jsonl, as it is written.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

/// An item, or one of its fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object")]
pub(super) struct Record<'a> {
    pub(super) id: Option<Value>,
    pub(super) target: Option<Value>,
    #[serde(borrow)]
    pub(super) fields: Option<Pairs<'a, Record<'a>>>,
    pub(super) text: Option<String>,
    pub(super) sequence: Option<Vec<Node<'a>>>,
    pub(super) vector: Option<Node<'a>>,
    pub(super) tree: Option<Vec<Node<'a>>>,
    pub(super) parents: Option<Vec<Option<i64>>>,
    pub(super) slots: Option<Vec<u32>>,
    pub(super) graph: Option<Vec<Node<'a>>>,
    pub(super) edges: Option<Vec<[usize; 2]>>,
    pub(super) edge_labels: Option<Vec<String>>,
    pub(super) directed: Option<bool>,
    pub(super) attributes: Option<Vec<Vec<f64>>>,
    pub(super) channels: Option<u32>,
    pub(super) features: Option<Features>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "\"features\" is a count or a list of names")]
pub(super) enum Features {
    Count(u32),
    Names(Vec<String>),
}

/// One node's label.
pub(super) enum Node<'a> {
    Symbol(Cow<'a, str>),
    Number(f64),
    Dense(Vec<f64>),
    Sparse(Pairs<'a, f64>),
}

impl<'de: 'a, 'a> Deserialize<'de> for Node<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a label: a string, a number, a list of numbers or an object of numbers")
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(Node::Symbol(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Node::Symbol(text.to_owned().into()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Self::Value, E> {
        Ok(Node::Number(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Self::Value, E> {
        Ok(Node::Number(value as f64))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Self::Value, E> {
        Ok(Node::Number(value as f64))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, values: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(values)).map(Node::Dense)
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<Self::Value, A::Error> {
        Pairs::deserialize(MapAccessDeserializer::new(entries)).map(Node::Sparse)
    }
}

/// An object's entries, in their order.
pub(super) struct Pairs<'a, T>(pub(super) Vec<(Cow<'a, str>, T)>);

impl<'de: 'a, 'a, T: Deserialize<'de>> Deserialize<'de> for Pairs<'a, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(PairsVisitor(PhantomData)).map(|pairs| Self(pairs.0))
    }
}

struct PairsVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for PairsVisitor<T> {
    type Value = Pairs<'de, T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        let mut pairs = Vec::new();
        while let Some((Node::Symbol(key), value)) = entries.next_entry()? {
            pairs.push((key, value));
        }
        Ok(Pairs(pairs))
    }
}
