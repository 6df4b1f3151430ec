//! From a tree-sitter parse to the items of a file.

use std::ops::ControlFlow;

use tree_sitter::{Node, ParseOptions, ParseState, Parser, TreeCursor};
use xifold_core::{Bytes, Control};

use super::grammar::{Grammar, Role, binds_closure, is_used_name};
use super::{CLOSE, GROWTH, Source};
use crate::read::fault::{Fault, Parsed};
use crate::{ItemOptions, Language, Names, Unit};

pub(super) fn parse(
    text: &str,
    language: Language,
    options: &ItemOptions,
    control: &Control,
) -> Parsed<Source> {
    control.reserve("parsing a source file", Bytes::of::<u8>(GROWTH * text.len() as f64))?;
    if u32::try_from(text.len()).is_err() {
        return Err(Fault::new("a source file holds at most 4 GB"));
    }
    let (grammar, mut parser) = (Grammar::of(language), Parser::new());
    parser.set_language(&grammar.language).map_err(|error| Fault::new(error.to_string()))?;
    let mut go_on = |_: &ParseState| match control.check() {
        Ok(()) => ControlFlow::Continue(()),
        Err(_) => ControlFlow::Break(()),
    };
    let mut from = |at: usize, _| text.as_bytes().get(at..).unwrap_or_default();
    let tree = parser.parse_with_options(
        &mut from,
        None,
        Some(ParseOptions::new().progress_callback(&mut go_on)),
    );
    control.check()?;
    let tree = tree.ok_or_else(|| Fault::new("the parser gave up"))?;

    let mut walk = Walk {
        text,
        grammar,
        by_file: options.unit == Some(Unit::File),
        names: options.names.unwrap_or(Names::Used),
        source: Source::default(),
        items: Vec::new(),
        parents: Vec::new(),
    };
    let mut cursor = tree.walk();
    loop {
        if walk.enter(&cursor) {
            if cursor.goto_first_child() {
                continue;
            }
            walk.leave();
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return Ok(walk.source);
            }
            walk.leave();
        }
    }
}

struct Walk<'a> {
    text: &'a str,
    grammar: &'a Grammar,
    by_file: bool,
    names: Names,
    source: Source,
    /// The items that are open, the innermost last.
    items: Vec<usize>,
    /// The kind and role of each open node, and whether it is the root of an item.
    parents: Vec<(&'a str, Role, bool)>,
}

impl Walk<'_> {
    /// Adds the cursor's node. Returns whether it stays open for its children.
    fn enter(&mut self, cursor: &TreeCursor<'_>) -> bool {
        let node = cursor.node();
        let (kind, role) = self.grammar.kind(node.kind_id());
        let (parent, parent_role, _) =
            self.parents.last().copied().unwrap_or(("", Role::Other, false));
        if node.is_error() || node.is_missing() {
            self.source.error.get_or_insert(node.start_position().row + 1);
        }
        let text = || self.text.get(node.byte_range()).unwrap_or(kind);
        let label = match role {
            // `a[:b]` and `a[b:]` differ in nothing else.
            Role::Dropped if kind == ":" && parent == "slice" => kind,
            Role::Dropped => return false,
            // The `if` of an `if_statement` says nothing new.
            Role::Token
                if kind == "def"
                    || parent.strip_prefix(kind).is_some_and(|it| it.starts_with('_')) =>
            {
                return false;
            }
            Role::Token => kind,
            Role::Identifier | Role::Name | Role::Literal if self.names == Names::All => text(),
            Role::Identifier | Role::Name | Role::Literal if self.names == Names::None => kind,
            Role::Literal => text(),
            Role::Identifier | Role::Name => {
                let field = cursor.field_name();
                let is_own_name =
                    field == Some("name") && matches!(parent_role, Role::Function | Role::Closure);
                let is_used = role == Role::Name
                    || is_used_name(field, parent)
                    || text().starts_with(char::is_uppercase);
                if is_used && !is_own_name { text() } else { "identifier" }
            }
            _ if self.is_docstring(node, kind) => return false,
            Role::Other
                if node.child_count() == 0
                    && !self.parents.is_empty()
                    && !node.byte_range().is_empty()
                    && !node.is_error() =>
            {
                text()
            }
            Role::Function | Role::Closure | Role::Other => {
                let starts_item = self.starts_item(node, role, parent);
                if starts_item {
                    // An inner function is an item of its own, and a leaf in the outer one.
                    self.leaf(kind);
                    self.items.push(self.source.items.len());
                    self.source.items.push((node.start_position().row + 1, Vec::new()));
                }
                self.open(kind);
                self.parents.push((kind, role, starts_item));
                return true;
            }
        };
        self.leaf(label);
        false
    }

    fn starts_item(&self, node: Node<'_>, role: Role, parent: &str) -> bool {
        let body = || node.child_by_field_name("body");
        match role {
            _ if self.by_file => self.parents.is_empty(),
            Role::Function => body().is_some(),
            Role::Closure if self.items.is_empty() => true,
            Role::Closure => {
                binds_closure(parent) && body().is_some_and(|it| it.kind() == "statement_block")
            }
            _ => false,
        }
    }

    /// A statement that is only a string, as Python's documentation is.
    fn is_docstring(&self, node: Node<'_>, kind: &str) -> bool {
        kind == "expression_statement"
            && node.child_count() == 1
            && node.child(0).is_some_and(|it| self.grammar.kind(it.kind_id()).0 == "string")
    }

    fn leave(&mut self) {
        self.close();
        if let Some((.., true)) = self.parents.pop() {
            self.items.pop();
        }
    }

    fn leaf(&mut self, label: &str) {
        self.open(label);
        self.close();
    }

    fn open(&mut self, label: &str) {
        if let Some(&item) = self.items.last() {
            let symbol = self.source.vocabulary.intern(label);
            self.source.items[item].1.push(symbol);
        }
    }

    fn close(&mut self) {
        if let Some(&item) = self.items.last() {
            self.source.items[item].1.push(CLOSE);
        }
    }
}
