//! What a parser knows about the text before the piece that it is given.

use xifold_structures::Dataset;

use super::collect::annotate;
use super::fault::{Fault, Parsed};
use super::{jsonl, svmlight, table, ts};

/// A whole file is one piece, read in the default context.
#[derive(Clone, Default)]
pub(super) struct Context {
    /// Whether more text follows the piece.
    pub(super) more: bool,
    /// The lines before the piece.
    pub(super) lines: usize,
    /// The records so far, those that were skipped included.
    pub(super) records: usize,
    /// The records so far that were skipped.
    pub(super) skipped: usize,
    /// The options, such as `--target`, for which some record had a value.
    pub(super) matched: Vec<&'static str>,
    pub(super) jsonl: Option<jsonl::Schema>,
    pub(super) smiles_header: Option<String>,
    pub(super) svmlight: Vec<svmlight::FieldKey>,
    pub(super) table: Option<table::Layout>,
    pub(super) ts: Option<ts::Header>,
}

impl Context {
    /// Counts the piece's records, and gives them their ids and targets. One without an id gets
    /// its position in the file.
    pub(super) fn annotate(
        &mut self,
        dataset: Dataset,
        mut ids: Vec<Option<String>>,
        targets: Vec<Option<String>>,
    ) -> Parsed<Dataset> {
        if self.records > 0 {
            ids.resize(dataset.len(), None);
            for (id, position) in ids.iter_mut().zip(self.records + 1..) {
                id.get_or_insert_with(|| position.to_string());
            }
        }
        self.records += dataset.len();
        annotate(dataset, ids, targets)
    }

    /// Whether the file ends with no record that has a value for `option`.
    pub(super) fn never_matches(
        &mut self,
        option: &'static str,
        values: &[Option<String>],
    ) -> bool {
        if !self.matched.contains(&option) && values.iter().any(Option::is_some) {
            self.matched.push(option);
        }
        !self.more && !self.matched.contains(&option)
    }

    /// If `fault` says that the piece ends inside a record and more follows, the next piece starts
    /// at `record`.
    pub(super) fn in_record(&self, record: &str, fault: Fault) -> Fault {
        match fault {
            Fault::Unfinished(..) if self.more => fault.moved_to(record),
            _ => fault,
        }
    }
}
