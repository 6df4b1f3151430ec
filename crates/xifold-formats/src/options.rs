use serde::{Deserialize, Serialize};

use crate::format::choices;
use crate::{Format, Language};

choices! {
    /// What a piece of text holds.
    ReadAs {
        /// A sequence of characters.
        Text = "text",
        /// A sequence of the words between white space.
        Words = "words",
        /// A tree in brackets.
        Brackets = "brackets",
        /// A tree in Newick notation.
        Newick = "newick",
        /// A molecule.
        Smiles = "smiles",
    }
}

choices! {
    /// What the nodes of graphs carry.
    NodeLabels {
        /// Their symbols, with any attributes beside them.
        Symbol = "symbol",
        /// Their attributes.
        Vector = "vector",
        /// The number of edges that leave each, as a symbol.
        Degree = "degree",
    }
}

choices! {
    /// What stands in for a value that is missing inside a time series.
    Missing {
        /// A straight line between its neighbours; at either end, the nearest value.
        Interpolate = "interpolate",
        /// Zero.
        Zero = "zero",
    }
}

choices! {
    /// How much source code makes an item.
    Unit {
        /// A function or method. One that is nested in another is a leaf there.
        Function = "function",
        /// A whole file.
        File = "file",
    }
}

choices! {
    /// Which identifiers in source code keep their text.
    Names {
        /// All but variables: those of called functions, members and types.
        Used = "used",
        /// All of them.
        All = "all",
        /// None, and no literal does either.
        None = "none",
    }
}

/// The options that shape an item, which a model stores. A format ignores those it has no use for.
///
/// ```
/// use xifold_formats::ItemOptions;
///
/// let stored = ItemOptions { column: Some("text".into()), ..Default::default() };
/// let given = ItemOptions { id: Some("name".into()), ..Default::default() };
/// assert_eq!(given.or(&stored).column.as_deref(), Some("text"));
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ItemOptions {
    /// `--class-from-root`: a bracketed tree's root label is its class; inner labels are blanked.
    pub class_from_root: Option<bool>,
    /// `--class-from-header`: a FASTA header is the class, not the id.
    pub class_from_header: Option<bool>,
    /// `--column`: the table column that holds the items, by name or by number from 1.
    pub column: Option<String>,
    /// `--as`: what that column, a KeLP string or a text file in a folder holds.
    pub read_as: Option<ReadAs>,
    /// `--target`: the table column, SD property, CoNLL-U comment or XML root attribute that holds the target.
    pub target: Option<String>,
    /// `--id`: likewise for the id.
    pub id: Option<String>,
    /// `--header` or `--no-header`: whether a table names its columns.
    pub header: Option<bool>,
    /// `--delimiter`: the ASCII character between a table's cells.
    pub delimiter: Option<char>,
    /// `--decimal`: a table's decimal mark, `.` or `,`.
    pub decimal: Option<char>,
    /// `--missing`: how to fill gaps inside a time series, which are otherwise an error.
    pub missing: Option<Missing>,
    /// `--node-labels`: what the nodes of graphs carry. By default their symbols, else their attributes.
    pub node_labels: Option<NodeLabels>,
    /// The names of the table columns that make up a vector, in its order; see
    /// [`Loaded::vector_columns`](crate::Loaded::vector_columns). A table without a header is read by position.
    pub vector_columns: Option<Vec<String>>,
    /// `--unit`: how much source code makes an item. By default a function.
    pub unit: Option<Unit>,
    /// `--names`: which identifiers in source code keep their text. By default all but variables.
    pub names: Option<Names>,
}

impl ItemOptions {
    /// These options, with those that are not set taken from `stored`.
    #[must_use]
    pub fn or(self, stored: &Self) -> Self {
        let stored = stored.clone();
        Self {
            class_from_root: self.class_from_root.or(stored.class_from_root),
            class_from_header: self.class_from_header.or(stored.class_from_header),
            column: self.column.or(stored.column),
            read_as: self.read_as.or(stored.read_as),
            target: self.target.or(stored.target),
            id: self.id.or(stored.id),
            header: self.header.or(stored.header),
            delimiter: self.delimiter.or(stored.delimiter),
            decimal: self.decimal.or(stored.decimal),
            missing: self.missing.or(stored.missing),
            node_labels: self.node_labels.or(stored.node_labels),
            vector_columns: self.vector_columns.or(stored.vector_columns),
            unit: self.unit.or(stored.unit),
            names: self.names.or(stored.names),
        }
    }
}

/// How to read a dataset.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ReadOptions {
    /// What shapes an item.
    pub item: ItemOptions,
    /// `--format`. By default it follows from the extension and the first record.
    pub format: Option<Format>,
    /// `--language`: the only language of source code to read. By default each file's extension tells.
    pub language: Option<Language>,
    /// `--split`: the top-level key of a piano-roll file.
    pub split: Option<String>,
    /// `--skip-bad`: leaves out the molecules that cannot be read, and lists them in the notes.
    pub skip_bad: bool,
    /// Reads a table that lacks the target or id column, as new data for a stored model may.
    pub allow_unlabelled: bool,
    /// Table columns that are about the items but no part of them, such as groups or weights. Their
    /// cells go to [`Loaded::aside`](crate::Loaded::aside).
    pub aside: Vec<String>,
}

impl ReadOptions {
    /// The format that is given, or that a given language implies.
    pub(crate) fn given_format(&self) -> Option<Format> {
        self.format.or(self.language.map(|_| Format::Code))
    }
}
