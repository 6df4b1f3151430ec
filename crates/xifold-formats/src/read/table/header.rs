//! Where a table's data starts, and what its columns are called.

use std::collections::HashMap;

use super::grid::Grid;
use super::numbers::is_numeric;
use crate::read::fault::{Fault, Parsed, list, quote};
use crate::read::molecules::Molecule;
use crate::{ItemOptions, ReadAs};

/// How many rows may stand above a header.
const TITLE_ROWS: usize = 20;

const USUAL_NAMES: [&str; 13] = [
    "id", "name", "class", "label", "target", "category", "text", "message", "sentence",
    "sequence", "seq", "tree", "smiles",
];

#[derive(Clone)]
pub(super) struct Header {
    /// Empty if the table has no header.
    pub(super) names: Vec<String>,
    pub(super) width: usize,
    /// The header's row as it is written.
    cells: Vec<String>,
}

impl Header {
    /// The header, and the first row of data.
    pub(super) fn find(grid: &Grid<'_>, options: &ItemOptions) -> Parsed<(Self, usize)> {
        let (width, top) = (grid.usual_width().0, 0..grid.len().min(TITLE_ROWS));
        let wanted: Vec<_> = [&options.column, &options.target, &options.id]
            .into_iter()
            .flatten()
            .filter(|name| name.trim().parse::<usize>().is_err())
            .collect();
        let is_title = |row: usize| {
            let cells = grid.row(row);
            cells.len() < width
                || cells.len() != width && cells[0].starts_with('#')
                || width > 1 && cells[1..].iter().all(|cell| cell.trim().is_empty())
        };
        let has_name = |&row: &usize| {
            let is_wanted = |cell| wanted.iter().any(|name| same_name(&grid.value(cell), name));
            !is_title(row) && grid.row(row).iter().copied().any(is_wanted)
        };
        let first = top.clone().find(|&row| !is_title(row)).unwrap_or(0);
        let header = match (options.header, top.clone().find(has_name)) {
            (Some(false), _) => None,
            (_, Some(row)) => Some(row),
            (Some(true), _) => Some(first),
            _ if !wanted.is_empty() => {
                looks_like_header(grid, first, options).unwrap_or(true).then_some(first)
            }
            _ => {
                let unclear = "cannot tell whether this row names the columns; \
                               give --header or --no-header";
                let guess = looks_like_header(grid, first, options);
                guess.ok_or_else(|| Fault::at(grid.row(first)[0], unclear))?.then_some(first)
            }
        };
        let Some(header) = header else {
            // A short first row may be data that is cut off, so only a comment is passed over.
            let start = (0..first).take_while(|&row| grid.row(row)[0].starts_with('#')).count();
            return Ok((Self { names: Vec::new(), width, cells: Vec::new() }, start));
        };
        let cells = grid.row(header);
        let mut names: Vec<_> = cells.iter().map(|cell| grid.value(cell).into_owned()).collect();
        while names.len() > width && names.pop_if(|name| name.is_empty()).is_some() {}
        let cells = cells.iter().map(|&cell| cell.to_owned()).collect();
        Ok((Self { width: names.len(), names, cells }, header + 1))
    }

    /// Files that were joined end to end repeat their header.
    pub(super) fn is_repeated_by(&self, row: &[&str]) -> bool {
        self.names.len() > 1 && self.cells == row
    }

    /// The column with that name, or else with that number from 1.
    pub(super) fn column(&self, wanted: &str) -> Parsed<Option<usize>> {
        for same in [|a: &str, b: &str| a == b, same_name] {
            let mut found = (0..self.names.len()).filter(|&at| same(&self.names[at], wanted));
            match (found.next(), found.next()) {
                (Some(one), Some(other)) => {
                    let (wanted, one, other) = (quote(wanted), one + 1, other + 1);
                    return Err(Fault::new(format!(
                        "columns {one} and {other} are both called {wanted}; give a number instead"
                    )));
                }
                (Some(only), None) => return Ok(Some(only)),
                _ => {}
            }
        }
        let number = wanted.trim().parse::<usize>().ok();
        Ok(number.filter(|number| (1..=self.width).contains(number)).map(|number| number - 1))
    }

    /// The names of `columns`, if there are any.
    pub(super) fn names_of(&self, columns: &[usize]) -> Option<Vec<String>> {
        let names: Option<Vec<_>> = columns.iter().map(|&at| self.names.get(at).cloned()).collect();
        names.filter(|names| !names.is_empty())
    }

    /// A column for each of `wanted`. A name that is repeated takes its columns from left to right.
    pub(super) fn columns_named(&self, wanted: &[String]) -> Parsed<Vec<usize>> {
        let mut columns = HashMap::<_, Vec<_>>::new();
        self.names
            .iter()
            .enumerate()
            .for_each(|(at, name)| columns.entry(folded(name)).or_default().push(at));
        let column = |name: &String| {
            let Some(alike) = columns.get_mut(&folded(name)).filter(|alike| !alike.is_empty())
            else {
                let (name, choices) = (quote(name), self.choices());
                return Err(Fault::new(format!(
                    "column {name} of the training table is missing; {choices}"
                )));
            };
            Ok(alike.remove(alike.iter().position(|&at| self.names[at] == *name).unwrap_or(0)))
        };
        wanted.iter().map(column).collect()
    }

    /// A column in a message.
    pub(super) fn describe(&self, column: usize) -> String {
        let name = self.names.get(column).filter(|name| !name.is_empty());
        name.map_or_else(|| (column + 1).to_string(), |name| quote(name))
    }

    /// All columns in a message.
    pub(super) fn choices(&self) -> String {
        if self.names.is_empty() {
            return format!("the table has no header, so its columns are 1 to {}", self.width);
        }
        format!("the columns are {}", list(self.names.iter().map(String::as_str)))
    }
}

pub(super) fn same_name(a: &str, b: &str) -> bool {
    folded(a) == folded(b)
}

fn folded(name: &str) -> String {
    let words = name.trim_start_matches('#').split(|it: char| it.is_whitespace() || it == '_');
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ").to_lowercase()
}

/// Whether `row` is unlike the rows below it, if anything tells.
fn looks_like_header(grid: &Grid<'_>, row: usize, options: &ItemOptions) -> Option<bool> {
    let cells: Vec<_> = grid.row(row).iter().map(|cell| grid.value(cell)).collect();
    let below = |column: usize| {
        let rows = (row + 1..grid.len()).filter(|&other| grid.row(other) != grid.row(row));
        let values = rows.filter_map(move |row| grid.row(row).get(column)).map(|it| grid.value(it));
        values.filter(|value| !value.is_empty())
    };
    let over_numbers = |(column, cell): (usize, &str)| {
        let mut values = below(column).take(100).peekable();
        !cell.is_empty()
            && !is_numeric(cell)
            && values.peek().is_some()
            && values.all(|it| is_numeric(&it))
    };
    let named = || cells.iter().map(|cell| &**cell).enumerate();
    // pandas numbers unnamed columns from 0, after a blank name for its index.
    let counts_from = |start| {
        cells.len() > 2 && named().skip(start).all(|(at, cell)| cell.parse() == Ok(at - start))
    };
    if named().any(over_numbers) || cells[0].is_empty() && counts_from(1) {
        Some(true)
    } else if counts_from(0) {
        None
    } else if cells.iter().any(|cell| is_numeric(cell))
        || named().any(|(column, cell)| below(column).any(|value| value == cell))
    {
        Some(false)
    } else if matches!(options.read_as, Some(ReadAs::Brackets | ReadAs::Newick)) {
        Some(!cells.iter().any(|cell| cell.starts_with('(')))
    } else if options.read_as == Some(ReadAs::Smiles) {
        Some(cells.iter().all(|cell| Molecule::from_smiles(cell).is_err()))
    } else {
        let usual = |cell: &str| USUAL_NAMES.iter().any(|name| name.eq_ignore_ascii_case(cell));
        cells.iter().any(|cell| usual(cell)).then_some(true)
    }
}
