//! CSV and TSV: one column of texts, trees or molecules, or else the numeric columns as vectors.

mod grid;
mod header;
mod numbers;

use std::borrow::Cow;
use std::collections::HashSet;

use rayon::prelude::*;
use xifold_core::Control;
use xifold_structures::{Dataset, DenseLabels, Sequences, Structures};

use self::grid::{Grid, Quotes};
use self::header::{Header, same_name};
use self::numbers::{decimal_mark, is_numeric};
use super::column;
use super::context::Context;
use super::fault::{Fault, Parsed, quote};
use super::molecules::{self, Molecule};
use super::text::non_blank;
use crate::{Format, ItemOptions, Loaded, ReadAs, ReadOptions};

/// What statistics programs and spreadsheets write among numbers for one that is missing.
const ABSENT: [&str; 7] = ["", "NA", "N/A", "n/a", "#N/A", "?", "null"];

/// The rows that it takes to settle a table's layout, where there are so many.
const SETTLING_ROWS: usize = 128;

/// What the rows so far have settled.
#[derive(Clone)]
pub(super) struct Layout {
    delimiter: u8,
    quotes: Quotes,
    header: Header,
    /// The columns of numbers and of text.
    columns: Option<(Vec<usize>, Vec<usize>)>,
    mark: Option<char>,
    textual_target: bool,
    /// The rows called `Total`.
    totals: usize,
}

pub(super) fn read(
    text: &str,
    options: &ReadOptions,
    context: &mut Context,
    control: &Control,
) -> Parsed<Loaded> {
    let item = &options.item;
    let (table, mut layout) = Table::new(text, item, context)?;
    control.check()?;
    let find = |option: &str, wanted: &Option<String>, optional: bool| {
        let Some(wanted) = wanted else { return Ok(None) };
        match table.header.column(wanted)? {
            None if !optional => {
                let (wanted, choices) = (quote(wanted), table.header.choices());
                Err(Fault::new(format!("{option} {wanted} is not a column; {choices}")))
            }
            found => Ok(found),
        }
    };
    let is_smiles = |&at: &usize| match item.read_as {
        None | Some(ReadAs::Smiles) => {
            table.header.names.get(at).is_some_and(|it| molecules::smi::is_heading(it))
        }
        Some(_) => false,
    };
    let mut notes = Vec::new();
    let mut column = find("--column", &item.column, false)?;
    let target = find("--target", &item.target, options.allow_unlabelled)?;
    if column.is_none() && item.vector_columns.is_none() {
        let names =
            [&item.target, &item.id].map(|name| table.header.column(name.as_ref()?).ok()?);
        column = (0..table.header.width).filter(|&at| !names.contains(&Some(at))).find(is_smiles);
        let read = |at| format!("the molecules are read from column {}", table.header.describe(at));
        notes.extend(column.filter(|_| table.header.width > 1).map(read));
    }
    // pandas and R write their row names first, under a blank name.
    let row_names = table.header.names.first().is_some_and(String::is_empty).then_some(0);
    let row_names = row_names.filter(|_| column != row_names && target != row_names);
    let id = find("--id", &item.id, options.allow_unlabelled)?.or(row_names);
    if column.is_some() && column == target {
        return Err(Fault::new("--column and --target are the same column"));
    }

    let aside = options.aside.iter().map(|name| find("the name", &Some(name.clone()), false));
    let aside = aside.collect::<Parsed<Vec<_>>>()?;
    let is_free = |&at: &usize| {
        ![target, id, row_names].contains(&Some(at))
            && !aside.contains(&Some(at))
            && table.values(at).any(|it| !it.is_empty())
    };
    let named = item.vector_columns.as_ref().filter(|_| !table.header.names.is_empty());
    let found: (Vec<_>, Vec<_>) = match (column, named) {
        (Some(column), _) => (Vec::new(), vec![column]),
        (None, Some(names)) => {
            let numeric = table.header.columns_named(names)?;
            let used = HashSet::<_>::from_iter(numeric.clone());
            (
                numeric,
                (0..table.header.width).filter(|at| !used.contains(at)).filter(is_free).collect(),
            )
        }
        (None, None) => (0..table.header.width).filter(is_free).partition(|&at| {
            item.read_as.is_none() && table.values(at).any(|value| is_numeric(&value))
        }),
    };
    let (numeric, textual) = layout.columns.get_or_insert_with(|| found.clone()).clone();
    if let Some(&at) =
        found.0.iter().find(|at| numeric.binary_search(at).is_err() && named.is_none())
    {
        let row = table.rows().find(|row| is_numeric(&table.grid.value(row[at])));
        let (name, lines) = (table.header.describe(at), context.lines);
        let cause = format!("column {name} has a number here, but none in the first {lines} lines");
        return Err(Fault::at(row.map_or(text, |row| row[at]), cause));
    }
    let is_text = |value: Cow<'_, str>| !ABSENT.contains(&&*value) && !is_numeric(&value);
    layout.textual_target |= target.is_some_and(|at| table.values(at).any(is_text));
    let numeric_target = target.filter(|_| !layout.textual_target);
    layout.mark = match item.decimal.or(layout.mark) {
        Some(mark @ ('.' | ',')) => Some(mark),
        Some(other) => return Err(Fault::new(format!("--decimal is . or , but not {other:?}"))),
        None => {
            let columns = || numeric.iter().copied().chain(numeric_target);
            let cells = table.rows().flat_map(|row| columns().map(|at| row[at]));
            let mut cells = cells.map(|cell| (cell, table.grid.value(cell)));
            // Where no cell can hold a comma, the first point settles it.
            match text.contains(if layout.delimiter == b',' { '"' } else { ',' }) {
                true => decimal_mark(cells)?,
                false => cells.any(|it| it.1.contains('.')).then_some('.'),
            }
        }
    };

    let is_total = |row: &&[&str]| table.grid.text(row[0]).trim().eq_ignore_ascii_case("total");
    let is_no_item =
        |row: &&[&str]| !numeric.is_empty() || textual.iter().all(|&at| row[at].trim().is_empty());
    layout.totals += table.rows().filter(is_total).count();
    if let Some(row) =
        table.rows().last().filter(|it| layout.totals == 1 && is_total(it) && is_no_item(it))
    {
        return Err(Fault::unfinished(row[0], "the last row holds totals, not an item; remove it"));
    }
    let (mark, mut bad) = (layout.mark.unwrap_or('.'), Vec::new());
    let (structures, mut targets) = match textual[..] {
        _ if !numeric.is_empty() => {
            let left_out = textual.iter().map(|&at| table.header.describe(at));
            let why =
                if named.is_some() { "is not in the training table" } else { "holds no numbers" };
            notes.extend(left_out.map(|name| format!("column {name} {why} and is left out")));
            (table.vectors(&numeric, mark)?, Vec::new())
        }
        [column] if item.read_as == Some(ReadAs::Smiles) || is_smiles(&column) => {
            let cells: Vec<_> = table.rows().map(|row| row[column]).collect();
            let parse =
                |&cell: &_| Molecule::from_smiles(&table.grid.value(cell)).map_err(|it| (cell, it));
            let graphs;
            (graphs, bad) = molecules::collect(&cells, parse, control)?;
            (graphs.into(), Vec::new())
        }
        [column] => table.items(column, item, control)?,
        _ => {
            let choices = table.header.choices();
            return Err(Fault::new(format!("say which column to read with --column; {choices}")));
        }
    };
    if let Some(at) = numeric_target {
        targets = table.rows().map(|row| table.target(row, at, mark)).collect::<Parsed<_>>()?;
    } else if let Some(at) = target {
        targets = table.values(at).map(|value| non_blank(&value)).collect();
    }
    let ids = id.into_iter().flat_map(|at| table.values(at)).map(|value| non_blank(&value));
    let loaded = Loaded {
        dataset: context.annotate(Dataset::single(structures), ids.collect(), targets)?,
        format: Format::Table,
        notes,
        vector_columns: table.header.names_of(&numeric),
        aside: aside
            .iter()
            .flatten()
            .map(|&at| table.values(at).map(Cow::into_owned).collect())
            .collect(),
    };
    context.table = Some(layout);
    molecules::without_bad(loaded, &bad, "row", text, options, context)
}

/// The text after any line that declares the delimiter, and the delimiter.
fn delimited<'a>(text: &'a str, options: &ItemOptions) -> Parsed<(&'a str, u8)> {
    let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
    // Excel reads the delimiter from a first line such as `sep=;`.
    let declared = first.trim_end_matches('\r').strip_prefix("sep=").and_then(|it| it.parse().ok());
    let text = if declared.is_some() { rest } else { text };
    let delimiter = match options.delimiter.or(declared) {
        Some(given) if given.is_ascii() && !"\"\r\n".contains(given) => given as u8,
        Some(given) => return Err(Fault::new(format!("{given:?} cannot be a delimiter"))),
        None if options.column.as_ref().is_some_and(|name| same_name(first, name)) => b'\t',
        None => Grid::guess_delimiter(text).unwrap_or(b'\t'),
    };
    Ok((text, delimiter))
}

struct Table<'a> {
    grid: Grid<'a>,
    header: Header,
    /// The rows of data.
    rows: Vec<usize>,
}

impl<'a> Table<'a> {
    /// A table with a cell in every column of each row. Its first piece has at least one row.
    fn new(text: &'a str, options: &ItemOptions, context: &mut Context) -> Parsed<(Self, Layout)> {
        let no_rows = || Fault::unfinished(text, "the table has no rows of data");
        let (grid, mut layout, start) = match context.table.take() {
            Some(layout) => {
                (Grid::new(text, layout.delimiter, layout.quotes, context.more)?, layout, 0)
            }
            None => {
                if context.more {
                    // The delimiter is guessed from whole rows, so the piece must not end inside quotes.
                    Grid::expect_whole_rows(text)?;
                }
                let (text, delimiter) = delimited(text, options)?;
                let grid = Grid::new(text, delimiter, Quotes::Unseen, context.more)?;
                if grid.len() < if context.more { SETTLING_ROWS } else { 1 } {
                    return Err(no_rows());
                }
                let (header, start) = Header::find(&grid, options)?;
                let layout = Layout {
                    delimiter,
                    quotes: Quotes::Unseen,
                    header,
                    columns: None,
                    mark: None,
                    textual_target: false,
                    totals: 0,
                };
                (grid, layout, start)
            }
        };
        if layout.quotes == Quotes::Unseen && context.more {
            layout.quotes = grid.quotes();
        }
        let (header, delimiter) = (layout.header.clone(), layout.delimiter);
        let rows = (start..grid.len()).filter(|&row| !header.is_repeated_by(grid.row(row)));
        let rows: Vec<_> = rows.collect();
        for cells in rows.iter().map(|&row| grid.row(row)) {
            let extra = cells.get(header.width..);
            if !extra.is_some_and(|extra| extra.iter().all(|cell| cell.trim().is_empty())) {
                let (width, found, delimiter) = (header.width, cells.len(), char::from(delimiter));
                let cause = format!(
                    "expected {width} cells, found {found}; if {delimiter:?} is not what separates \
                     them, give --delimiter"
                );
                return Err(Fault::at(cells[0], cause));
            }
        }
        if rows.is_empty() && context.records == 0 {
            return Err(no_rows());
        }
        Ok((Self { grid, header, rows }, layout))
    }

    fn rows(&self) -> impl Iterator<Item = &[&'a str]> {
        self.rows.iter().map(|&row| self.grid.row(row))
    }

    fn values(&self, column: usize) -> impl Iterator<Item = Cow<'a, str>> {
        self.rows().map(move |row| self.grid.value(row[column]))
    }

    fn items(
        &self,
        at: usize,
        options: &ItemOptions,
        control: &Control,
    ) -> Parsed<(Structures, Vec<Option<String>>)> {
        let texts: Vec<_> = self.rows().map(|row| self.grid.text(row[at])).collect();
        let place = |item: usize, fault: Fault| fault.moved_to(self.grid.row(self.rows[item])[at]);
        column::read(texts.iter().map(|text| &**text), options, place, control)
    }

    fn vectors(&self, columns: &[usize], mark: char) -> Parsed<Structures> {
        let mut values = vec![0.0; self.rows.len() * columns.len()];
        let rows = values.par_chunks_mut(columns.len()).zip(&self.rows).with_min_len(64);
        let fault = rows.find_map_first(|(vector, &row)| {
            let fill = |(value, &at): (&mut f64, _)| {
                self.number(self.grid.row(row), at, mark).map(|number| *value = number)
            };
            vector.iter_mut().zip(columns).try_for_each(fill).err()
        });
        fault.map_or(Ok(()), Err)?;
        Ok(Sequences::from_vectors(DenseLabels::new(columns.len(), values)?)?.into())
    }

    fn number(&self, row: &[&'a str], column: usize, mark: char) -> Parsed<f64> {
        match fast_float2::parse::<f64, _>(row[column]) {
            Ok(value) if mark == '.' && value.is_finite() => Ok(value),
            _ => self.dressed_number(row, column, mark),
        }
    }

    /// A number with padding, quotes or marks other than a point, or the reason that it is none.
    #[inline(never)]
    fn dressed_number(&self, row: &[&'a str], column: usize, mark: char) -> Parsed<f64> {
        let text = self.grid.value(row[column]);
        let cause = match numbers::parse(&text, mark) {
            Some(value) if value.is_finite() => return Ok(value),
            Some(_) => "is not finite",
            None if ABSENT.contains(&&*text) => "is a missing value",
            None if is_numeric(&text) => "has another decimal mark than the rest; see --decimal",
            None => "is not a number; name a column of text with --id, --target or --column",
        };
        let (text, name) = (quote(&text), self.header.describe(column));
        Err(Fault::at(row[column], format!("{text} in column {name} {cause}")))
    }

    /// A number as a target keeps its digits, since it may name a class.
    fn target(&self, row: &[&'a str], column: usize, mark: char) -> Parsed<Option<String>> {
        let text = self.grid.value(row[column]);
        if ABSENT.contains(&&*text) {
            return Ok(None);
        }
        self.number(row, column, mark)?;
        Ok(numbers::plain(&text, mark).map(Cow::into_owned))
    }
}
