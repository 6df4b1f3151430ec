//! The TU Dortmund format: a few text files that share a prefix, with a line per edge, node or graph.

use xifold_core::{Bytes, Control};
use xifold_structures::{Dataset, DenseLabels, GraphsBuilder, Labels, SymbolLabels};

use super::collect::annotate;
use super::fault::{Fault, Parsed, list, quote};
use super::text::{Input, all_lines, finite_number, non_blank};
use crate::{Format, Loaded, ReadError, ReadOptions};

const INDICATOR: &str = "_graph_indicator.txt";

/// `path` without `suffix`, whatever its case and whether or not it is gzipped.
fn stem<'a>(path: &'a str, suffix: &str) -> Option<&'a str> {
    let path = path.strip_suffix(".gz").unwrap_or(path);
    let (stem, end) = path.split_at_checked(path.len().checked_sub(suffix.len())?)?;
    end.eq_ignore_ascii_case(suffix).then_some(stem)
}

/// Whether `paths` include the files of a set of graphs.
pub(super) fn is_among(paths: &[String]) -> bool {
    paths.iter().any(|path| stem(path, INDICATOR).is_some())
}

struct File {
    name: String,
    text: String,
}

impl File {
    fn parse<'a, T>(&'a self, parse: impl FnOnce(&'a str) -> Parsed<T>) -> Result<T, ReadError> {
        parse(&self.text).map_err(|fault| fault.located_in(&self.text).in_file(&self.name))
    }

    /// Its lines, of which there must be one for each of `count` `things`.
    fn lines(&self, count: usize, things: &str) -> Result<Vec<&str>, ReadError> {
        self.parse(|text| {
            let lines: Vec<_> = records(text).collect();
            let cause = format!("there are {} lines for {count} {things}", lines.len());
            if lines.len() == count { Ok(lines) } else { Err(Fault::new(cause)) }
        })
    }
}

/// The lines that hold anything. There are no comments, since `#` may be a label.
fn records(text: &str) -> impl Iterator<Item = &str> {
    all_lines(text).map(str::trim_ascii).filter(|line| cells(line).next().is_some())
}

fn cells(line: &str) -> impl Iterator<Item = &str> {
    line.split([',', ' ', '\t', ';', '"']).filter(|cell| !cell.is_empty())
}

/// The number in `cell`, which counts from 1 to `count`, as an index.
#[inline]
fn index(cell: &str, count: usize, thing: &str) -> Parsed<usize> {
    // NumPy writes whole numbers as floats unless it is told otherwise.
    let whole = || finite_number(cell).ok().filter(|it| it.fract() == 0.0).map(|it| it as usize);
    match cell.parse().ok().or_else(whole) {
        Some(number) if (1..=count).contains(&number) => Ok(number - 1),
        _ => Err(Fault::at(cell, format!("{} is not a {thing} from 1 to {count}", quote(cell)))),
    }
}

/// Reads the set among `paths`, which lie below `root`. `load` makes text of the file at a position.
pub(super) fn read(
    root: &str,
    paths: &[String],
    mut load: impl FnMut(usize, &dyn Fn(Parsed<Input<'_>>) -> Parsed<String>) -> Parsed<String>,
    options: &ReadOptions,
    control: &Control,
) -> Result<Loaded, ReadError> {
    let refuse = |cause: String| Fault::new(cause).in_file(root);
    let prefix = match paths.iter().filter_map(|it| stem(it, INDICATOR)).collect::<Vec<_>>()[..] {
        [only] => only,
        [] => return Err(refuse(format!("no file in it ends in {INDICATOR}"))),
        ref all => {
            return Err(refuse(format!("it holds several sets of graphs: {}", list(all.to_vec()))));
        }
    };
    let find =
        |part: &str| paths.iter().position(|it| stem(it, &format!("_{part}.txt")) == Some(prefix));
    let mut size = 0.0;
    let mut file = |part: &str| -> Result<Option<File>, ReadError> {
        let Some(at) = find(part) else { return Ok(None) };
        let name = format!("{}/{}", root.trim_end_matches('/'), paths[at]);
        let text = load(at, &|input| input?.into_text(&name, control));
        let text = text.map_err(|fault| fault.in_file(&name))?;
        size += text.len() as f64;
        control.reserve(&format!("reading {root}"), Bytes::of::<u8>(8.0 * size))?;
        Ok(Some(File { name, text }))
    };
    let mut required =
        |part: &str| file(part)?.ok_or_else(|| refuse(format!("{prefix}_{part}.txt is missing")));
    let (indicator, edges) = (required("graph_indicator")?, required("A")?);
    let (classes, values) = (file("graph_labels")?, file("graph_attributes")?);

    // Graphs without nodes appear only in the files of targets.
    let listed = classes.as_ref().or(values.as_ref()).map(|it| records(&it.text).count());
    let owners: Vec<_> = indicator.parse(|text| {
        let most = listed.unwrap_or(0).max(records(text).count());
        records(text).map(|line| index(line, most, "graph")).collect()
    })?;
    let count = owners.iter().max().map_or(0, |last| last + 1).max(listed.unwrap_or(0));
    if count == 0 {
        return Err(refuse("it holds no graphs".into()));
    }
    let mut order: Vec<_> = (0..owners.len()).collect();
    order.sort_by_key(|&node| owners[node]);
    let (mut places, mut sizes) = (vec![0; order.len()], vec![0; count]);
    order.iter().enumerate().for_each(|(place, &node)| places[node] = place);
    owners.iter().for_each(|&owner| sizes[owner] += 1);

    let (mut builder, edge_labels) = (GraphsBuilder::default(), file("edge_labels")?);
    let edge_labels =
        edge_labels.as_ref().map(|it| it.lines(records(&edges.text).count(), "edges"));
    let edge_labels = edge_labels.transpose()?.unwrap_or_default();
    edges.parse(|text| {
        sizes.iter().try_for_each(|&nodes| builder.graph(nodes).map(drop))?;
        for (at, line) in records(text).enumerate() {
            let mut cells = cells(line);
            let (Some(from), Some(to), None) = (cells.next(), cells.next(), cells.next()) else {
                return Err(Fault::at(line, format!("expected two nodes, found {}", quote(line))));
            };
            let (from, to) = (index(from, order.len(), "node")?, index(to, order.len(), "node")?);
            if owners[from] != owners[to] {
                let (one, other) = (owners[from] + 1, owners[to] + 1);
                return Err(Fault::at(line, format!("the edge joins graphs {one} and {other}")));
            }
            builder.arc(places[from], places[to], edge_labels.get(at).unwrap_or(&""))?;
        }
        Ok(())
    })?;

    let attributes = file("node_attributes")?.map(|file| {
        let lines = file.lines(order.len(), "nodes")?;
        file.parse(|_| vectors(order.iter().map(|&node| lines[node])))
    });
    // Without nodes, the attributes have no width.
    let attributes = attributes.transpose()?.filter(|_| !order.is_empty());
    let (labels, attributes): (Labels, _) = match (file("node_labels")?, attributes) {
        (Some(file), attributes) => {
            let lines = file.lines(order.len(), "nodes")?;
            (order.iter().map(|&node| lines[node]).collect::<SymbolLabels>().into(), attributes)
        }
        (None, Some(attributes)) => (attributes.into(), None),
        (None, None) => (order.iter().map(|_| "").collect::<SymbolLabels>().into(), None),
    };
    let targets = targets(classes, values, count, options, root)?;
    let whole = || {
        let graphs = builder.finish(labels)?.with_attributes(attributes)?;
        let one_way = "some edges are listed in one direction only, so the graphs are directed";
        let notes = [
            graphs.is_directed().then_some(one_way),
            find("edge_attributes").map(|_| "the edge attributes are left out"),
        ];
        let dataset = annotate(Dataset::single(graphs), Vec::new(), targets)?;
        let notes = notes.into_iter().flatten().map(str::to_owned).collect();
        super::relabel::apply(Loaded { notes, ..Loaded::new(dataset, Format::Tu) }, options)
    };
    whole().map_err(|fault: Fault| fault.in_file(root))
}

fn vectors<'a>(lines: impl Iterator<Item = &'a str>) -> Parsed<DenseLabels> {
    let (mut values, mut width) = (Vec::new(), None);
    for line in lines {
        let start = values.len();
        cells(line).try_for_each(|cell| finite_number(cell).map(|value| values.push(value)))?;
        let found = values.len() - start;
        let expected = *width.get_or_insert(found);
        if found != expected {
            return Err(Fault::at(
                line,
                format!("a node has {found} attributes, others {expected}"),
            ));
        }
    }
    Ok(DenseLabels::new(width.unwrap_or(1), values)?)
}

/// The classes or else the attribute of the graphs. `--target` numbers one of several.
fn targets(
    classes: Option<File>,
    values: Option<File>,
    count: usize,
    options: &ReadOptions,
    root: &str,
) -> Result<Vec<Option<String>>, ReadError> {
    let wanted = options.item.target.as_deref();
    let file = if wanted.is_some() { values.or(classes) } else { classes.or(values) };
    let Some(file) = file else {
        let none = || Fault::new("--target is given, but the graphs have no targets").in_file(root);
        return if wanted.is_none() || options.allow_unlabelled {
            Ok(Vec::new())
        } else {
            Err(none())
        };
    };
    let lines = file.lines(count, "graphs")?;
    file.parse(|_| {
        let width = lines[0].split(',').count();
        let column = match wanted {
            Some(wanted) => index(wanted, width, "--target column")?,
            None if width == 1 => 0,
            // Unsupervised work needs no choice.
            None => return Ok(Vec::new()),
        };
        Ok(lines.iter().map(|line| non_blank(line.split(',').nth(column)?)).collect())
    })
}
