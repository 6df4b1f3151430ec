//! What each kind of node in a tree-sitter grammar means for the tree that we keep.

use std::sync::LazyLock;

use crate::Language;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// Comments and punctuation.
    Dropped,
    /// An operator or a keyword.
    Token,
    Function,
    /// A function without a name of its own.
    Closure,
    /// An identifier that is a variable unless its place says otherwise.
    Identifier,
    /// The name of a member or a type.
    Name,
    Literal,
    Other,
}

pub(super) struct Grammar {
    pub(super) language: tree_sitter::Language,
    /// The name and role of each kind of node.
    kinds: Vec<(String, Role)>,
}

impl Grammar {
    pub(super) fn of(language: Language) -> &'static Self {
        macro_rules! grammar {
            ($name:ident) => {{
                static GRAMMAR: LazyLock<Grammar> =
                    LazyLock::new(|| Grammar::new($name::LANGUAGE.into()));
                &GRAMMAR
            }};
        }
        match language {
            Language::Python => grammar!(tree_sitter_python),
            Language::Rust => grammar!(tree_sitter_rust),
            Language::JavaScript => grammar!(tree_sitter_javascript),
            Language::C => grammar!(tree_sitter_c),
            Language::Java => grammar!(tree_sitter_java),
        }
    }

    fn new(language: tree_sitter::Language) -> Self {
        let kind = |id| {
            let name = language.node_kind_for_id(id).unwrap_or_default();
            (name.to_owned(), role(name, language.node_kind_is_named(id)))
        };
        let kinds = (0..language.node_kind_count() as u16).map(kind).collect();
        Self { language, kinds }
    }

    /// The name and role of a kind. That of syntax errors lies past the grammar's own.
    pub(super) fn kind(&self, id: u16) -> (&str, Role) {
        self.kinds.get(usize::from(id)).map_or(("ERROR", Role::Other), |it| (&it.0, it.1))
    }
}

fn role(kind: &str, named: bool) -> Role {
    match kind {
        "(" | ")" | "[" | "]" | "{" | "}" | "," | ";" | ":" | "." | "::" | "\"" | "'" | "`"
        | "\n"
            if !named =>
        {
            Role::Dropped
        }
        _ if !named => Role::Token,
        "string_start" | "string_end" | "line_continuation" | "hash_bang_line" | "shebang" => {
            Role::Dropped
        }
        _ if kind.ends_with("comment") => Role::Dropped,
        "function_definition"
        | "function_item"
        | "function_declaration"
        | "generator_function_declaration"
        | "method_definition"
        | "method_declaration"
        | "constructor_declaration"
        | "compact_constructor_declaration" => Role::Function,
        "function_expression" | "generator_function" | "arrow_function" => Role::Closure,
        "identifier" | "statement_identifier" => Role::Identifier,
        _ if kind.starts_with("shorthand_") && kind.contains("identifier") => Role::Identifier,
        _ if kind.ends_with("_identifier") && !kind.starts_with("scoped_") => Role::Name,
        "integer"
        | "float"
        | "number"
        | "string_content"
        | "string_fragment"
        | "multiline_string_fragment"
        | "escape_sequence"
        | "char_literal"
        | "character_literal"
        | "regex_pattern"
        | "jsx_text"
        | "preproc_arg" => Role::Literal,
        _ if ["integer_literal", "float_literal", "floating_point_literal", "number_literal"]
            .iter()
            .any(|it| kind.ends_with(it)) =>
        {
            Role::Literal
        }
        _ => Role::Other,
    }
}

/// Whether an identifier in this `field` of this `parent` names something other than a variable.
pub(super) fn is_used_name(field: Option<&str>, parent: &str) -> bool {
    matches!(field, Some("function" | "attribute" | "field" | "macro" | "constructor"))
        || field == Some("name") && matches!(parent, "method_invocation" | "keyword_argument")
        || matches!(
            parent,
            "scoped_identifier" | "scoped_type_identifier" | "type" | "decorator" | "dotted_name"
        )
}

/// Whether a closure under this `parent` gets a name from it.
pub(super) fn binds_closure(parent: &str) -> bool {
    matches!(parent, "variable_declarator" | "assignment_expression" | "pair" | "field_definition")
}
