//! The options that say how to read data.

use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use xifold_formats::{
    Format, ItemOptions, Language, Loaded, Missing, Names, NodeLabels, ReadAs, ReadOptions, Unit,
    read, read_batches,
};
use xifold_pipeline::{Model, pick_field};
use xifold_structures::{Dataset, Structures};

use crate::session::Session;

/// A parser for one of the formats crate's named choices, which lists them in the help.
macro_rules! choices {
    ($kind:ty) => {
        PossibleValuesParser::new(<$kind>::ALL.iter().map(|it| it.name()))
            .try_map(|it| it.parse::<$kind>())
    };
}

#[derive(clap::Args)]
#[command(next_help_heading = "Reading data")]
pub(crate) struct Reader {
    /// The format [default: from the extension and the first record]
    #[arg(long, value_parser = choices!(Format))]
    format: Option<Format>,
    /// The field to use, where items have several
    #[arg(long, value_name = "NAME")]
    pub(crate) field: Option<String>,
    /// The top-level key of a piano-roll file
    #[arg(long, value_name = "NAME")]
    split: Option<String>,
    /// Take each tree's root label as its class, and blank all inner labels
    #[arg(long)]
    class_from_root: bool,
    /// Take each FASTA header as the class
    #[arg(long)]
    class_from_header: bool,
    /// The table column that holds the items, by name or number
    #[arg(long, value_name = "NAME")]
    column: Option<String>,
    /// What that column holds
    #[arg(long = "as", value_name = "KIND", value_parser = choices!(ReadAs))]
    read_as: Option<ReadAs>,
    /// The column that holds the class or value to predict
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
    /// The column that holds each item's id
    #[arg(long, value_name = "NAME")]
    id: Option<String>,
    /// The table's first row names its columns
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// The table's first row is data
    #[arg(long)]
    no_header: bool,
    /// The character between a table's cells
    #[arg(long, value_name = "CHAR")]
    delimiter: Option<char>,
    /// A table's decimal mark
    #[arg(long, value_name = "CHAR")]
    decimal: Option<char>,
    /// How to fill gaps inside a time series
    #[arg(long, value_name = "HOW", value_parser = choices!(Missing))]
    missing: Option<Missing>,
    /// What the nodes of graphs carry [default: their symbols, else their attributes]
    #[arg(long, value_name = "KIND", value_parser = choices!(NodeLabels))]
    node_labels: Option<NodeLabels>,
    /// How much source code makes an item [default: function]
    #[arg(long, value_parser = choices!(Unit))]
    unit: Option<Unit>,
    /// Which identifiers in source code keep their text [default: used, which is all but variables]
    #[arg(long, value_name = "WHICH", value_parser = choices!(Names))]
    names: Option<Names>,
    /// Read source code in this language only [default: by each file's extension]
    #[arg(long, value_parser = choices!(Language))]
    language: Option<Language>,
    /// Leave out the molecules that cannot be read, and list them
    #[arg(long)]
    skip_bad: bool,
    /// The columns of the first table that was read, by which later ones are aligned.
    #[arg(skip)]
    vector_columns: OnceLock<Vec<String>>,
}

/// One field of a dataset.
pub(crate) struct Data {
    /// The items, with that field alone.
    pub(crate) dataset: Dataset,
    /// The field's name, if there were several.
    pub(crate) field: Option<String>,
}

impl Data {
    pub(crate) fn structures(&self) -> &Structures {
        &self.dataset.fields()[0].structures
    }
}

impl Reader {
    /// The options that shape an item, which a model remembers.
    pub(crate) fn item_options(&self) -> ItemOptions {
        ItemOptions {
            class_from_root: self.class_from_root.then_some(true),
            class_from_header: self.class_from_header.then_some(true),
            column: self.column.clone(),
            read_as: self.read_as,
            target: self.target.clone(),
            id: self.id.clone(),
            header: (self.header || self.no_header).then_some(self.header),
            delimiter: self.delimiter,
            decimal: self.decimal,
            missing: self.missing,
            node_labels: self.node_labels,
            vector_columns: self.vector_columns.get().cloned(),
            unit: self.unit,
            names: self.names,
        }
    }

    /// Reads all fields. Options that were not given are those that `model` was fitted with.
    pub(crate) fn load(
        &self,
        path: &Path,
        model: Option<&Model>,
        session: &Session,
    ) -> Result<Loaded> {
        self.load_with(path, model, Vec::new(), session)
    }

    /// Like [`load`](Self::load), with some table columns set `aside`.
    pub(crate) fn load_with(
        &self,
        path: &Path,
        model: Option<&Model>,
        aside: Vec<String>,
        session: &Session,
    ) -> Result<Loaded> {
        let options = ReadOptions { aside, ..self.options(model) };
        Ok(self.noted(read(path, &options, &session.control)?, session))
    }

    /// What [`load`](Self::load) reads, a few megabytes at a time. No batch is empty.
    pub(crate) fn batches(
        &self,
        path: &Path,
        model: Option<&Model>,
        session: &Session,
    ) -> impl Iterator<Item = Result<Dataset>> {
        read_batches(path, &self.options(model), &session.control)
            .map(|batch| Ok(self.noted(batch?, session).dataset))
            .filter(|batch| !batch.as_ref().is_ok_and(Dataset::is_empty))
    }

    fn options(&self, model: Option<&Model>) -> ReadOptions {
        let given = self.item_options();
        ReadOptions {
            allow_unlabelled: model.is_some() && given.target.is_none() && given.id.is_none(),
            item: model.iter().fold(given, |given, model| given.or(&model.reader)),
            format: self.format,
            language: self.language,
            split: self.split.clone(),
            skip_bad: self.skip_bad,
            aside: Vec::new(),
        }
    }

    fn noted(&self, loaded: Loaded, session: &Session) -> Loaded {
        loaded.notes.iter().for_each(|note| session.note(note));
        if let Some(columns) = &loaded.vector_columns {
            self.vector_columns.get_or_init(|| columns.clone());
        }
        loaded
    }

    /// The fields of `dataset` that `model` predicts from.
    pub(crate) fn fields_for(
        &self,
        dataset: Dataset,
        path: &Path,
        model: &Model,
    ) -> Result<Dataset> {
        Ok(match self.field.as_ref().or(model.field.as_ref()) {
            Some(_) => self.one_field(dataset, path, Some(model))?.dataset,
            None => dataset,
        })
    }

    /// Reads one field: the one given, else the one that `model` was fitted on, else the only one.
    pub(crate) fn load_field(
        &self,
        path: &Path,
        model: Option<&Model>,
        session: &Session,
    ) -> Result<Data> {
        self.one_field(self.load(path, model, session)?.dataset, path, model)
    }

    /// The field of `dataset` that [`load_field`](Self::load_field) would read.
    pub(crate) fn one_field(
        &self,
        dataset: Dataset,
        path: &Path,
        model: Option<&Model>,
    ) -> Result<Data> {
        let several = dataset.fields().len() > 1;
        let stored = model.and_then(|model| model.field.as_deref()).filter(|_| several);
        let picked = pick_field(&dataset, self.field.as_deref().or(stored));
        let name = picked.with_context(|| path.display().to_string())?.name.clone();
        Ok(Data {
            dataset: dataset.retain_fields(|it| it.name == name)?,
            field: several.then_some(name),
        })
    }
}
