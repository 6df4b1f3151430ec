//! Folders and zips of data files. A subfolder names the class of all that it holds.

use std::collections::HashMap;
use std::io::{Cursor, Read};
use std::path::Path;

use xifold_core::{Bytes, Control};

use super::collect::annotate;
use super::fault::{Fault, Parsed};
use super::text::Input;
use super::{Contents, Loaded, code, detect, join, open, tu};
use crate::{Format, ReadError, ReadOptions};

pub(super) const ZIP_MAGIC: &[u8] = b"PK\x03\x04";

/// The files of a folder or zip, read but not yet parsed.
struct Files<'a> {
    root: &'a str,
    options: &'a ReadOptions,
    control: &'a Control,
    /// Each file's path below the root, with `/` between its parts.
    files: Vec<(String, Contents)>,
    size: Bytes,
}

pub(super) fn read_folder(
    folder: &Path,
    options: &ReadOptions,
    control: &Control,
) -> Result<Loaded, ReadError> {
    let root = folder.display().to_string();
    let mut files = Files::new(&root, options, control);
    let (mut paths, mut places, mut failures) = (Vec::new(), Vec::new(), Vec::new());
    let below = |path: &Path| {
        let parts = path.strip_prefix(folder).unwrap_or(path).iter();
        parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
    };
    let walk = walkdir::WalkDir::new(folder).follow_links(true).min_depth(1).into_iter();
    for entry in walk.filter_entry(|entry| !is_hidden(&entry.file_name().to_string_lossy())) {
        control.check()?;
        match entry {
            Ok(entry) if entry.file_type().is_file() => {
                paths.push(below(entry.path()));
                places.push(entry.into_path());
            }
            Ok(_) => {}
            Err(error) => failures.push(error),
        }
    }
    if is_code(&paths, options) && failures.iter().all(|error| error.depth() > 0) {
        let unreadable = failures.iter().filter_map(|error| error.path()).map(below);
        let unreadable = unreadable.filter(|path| code::is_vendored(path).is_none()).collect();
        let paths: Vec<_> = paths.iter().map(String::as_str).collect();
        return code::read_files(
            &root,
            &paths,
            |at, bytes| bytes(open(&places[at]).1),
            unreadable,
            options,
            control,
        );
    }
    if let Some(error) = failures.pop() {
        return Err(Fault::Io(error.into()).in_file(&root));
    }
    if options.format.map_or(tu::is_among(&paths), |it| it == Format::Tu) {
        return tu::read(&root, &paths, |at, text| text(open(&places[at]).1), options, control);
    }
    for (path, place) in paths.into_iter().zip(places) {
        files.add(path, || open(&place).1)?;
    }
    files.parse(0)
}

pub(super) fn read_zip(
    name: &str,
    input: Input<'_>,
    options: &ReadOptions,
    control: &Control,
) -> Result<Loaded, ReadError> {
    let damaged =
        |error| Fault::new(format!("the zip is damaged or cut short: {error}")).in_file(name);
    let bytes = input.into_bytes(name, control).map_err(|fault| fault.in_file(name))?;
    let mut zip = zip::ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    if ["[Content_Types].xml", "mimetype"].iter().any(|it| zip.index_for_name(it).is_some()) {
        return Err(Fault::new("this is an office document; save it as CSV").in_file(name));
    }
    let mut files = Files::new(name, options, control);
    let (mut paths, mut places) = (Vec::new(), Vec::new());
    for index in 0..zip.len() {
        let entry = zip.by_index(index).map_err(damaged)?;
        let path = entry.name().map_err(damaged)?.into_owned();
        let parts: Vec<_> =
            path.split(['/', '\\']).filter(|it| !matches!(*it, "" | "." | "..")).collect();
        if !entry.is_dir() && !parts.iter().any(|part| is_hidden(part)) {
            paths.push(parts.join("/"));
            places.push(index);
        }
    }
    if options.format.map_or(tu::is_among(&paths), |it| it == Format::Tu) {
        return tu::read(
            name,
            &paths,
            |at, text| text(Input::new(zip.by_index(places[at]).map_err(std::io::Error::from)?, 0)),
            options,
            control,
        );
    }
    if is_code(&paths, options) {
        let shared = enclosing(paths.iter());
        let paths: Vec<_> = paths.iter().map(|path| &path[shared..]).collect();
        return code::read_files(
            name,
            &paths,
            |at, bytes| {
                bytes(Input::new(zip.by_index(places[at]).map_err(std::io::Error::from)?, 0))
            },
            Vec::new(),
            options,
            control,
        );
    }
    for (path, index) in paths.into_iter().zip(places) {
        let mut entry = zip.by_index(index).map_err(damaged)?;
        files.add(path, || Input::new(entry.by_ref(), 0))?;
    }
    let shared = enclosing(files.files.iter().map(|file| &file.0));
    files.parse(shared)
}

/// The length of the folders that enclose all `paths`: a zip of a folder holds that folder.
fn enclosing<'a>(paths: impl Iterator<Item = &'a String> + Clone) -> usize {
    let first = paths.clone().next().map_or("", String::as_str);
    let mut prefixes = first.rmatch_indices('/').map(|(at, _)| &first[..=at]);
    prefixes.find(|prefix| paths.clone().all(|path| path.starts_with(prefix))).map_or(0, str::len)
}

fn is_code(paths: &[String], options: &ReadOptions) -> bool {
    let implied =
        || options.item.unit.is_some() || options.item.names.is_some() || code::is_among(paths);
    options.given_format().map_or_else(implied, |format| format == Format::Code)
}

fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || ["__MACOSX", "Thumbs.db", "desktop.ini"].contains(&name)
}

/// Whether a file describes the data beside it.
pub(super) fn is_documentation(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let stem = name.strip_suffix(".md").or(name.strip_suffix(".txt")).unwrap_or(&name);
    ["readme", "license", "licence", "copying"].contains(&stem) || name == "source.md"
}

impl<'a> Files<'a> {
    fn new(root: &'a str, options: &'a ReadOptions, control: &'a Control) -> Self {
        Self { root, options, control, files: Vec::new(), size: Bytes(0) }
    }

    fn name_of(&self, path: &str) -> String {
        format!("{}/{path}", self.root.trim_end_matches('/'))
    }

    fn add<'b>(
        &mut self,
        path: String,
        input: impl FnOnce() -> Parsed<Input<'b>>,
    ) -> Result<(), ReadError> {
        if is_documentation(&path) {
            return Ok(());
        }
        let name = self.name_of(&path);
        let contents =
            input().and_then(|input| Contents::new(&name, input, self.options, self.control));
        let contents = contents.map_err(|fault| fault.in_file(&name))?;
        // Each file is parsed, and then copied into the whole.
        self.size = self.size + contents.parsed_size() + contents.parsed_size();
        self.control.reserve(&format!("reading {}", self.root), self.size)?;
        self.files.push((path, contents));
        Ok(())
    }

    /// The format of the files whose extension says nothing: what most of them look like, or else
    /// plain text. Prose may start like any format, so no single file decides.
    fn unnamed_format(&self) -> Format {
        let item = &self.options.item;
        if item.read_as.is_some() && item.column.is_none() {
            return Format::Text;
        }
        let (mut votes, mut voters) = (HashMap::new(), 0);
        for (path, contents) in &self.files {
            if let (None, Contents::Text(text)) = (Format::from_path(path), contents) {
                let format = detect::format(path, text, item, false);
                let format = format.filter(|&it| it != Format::Table || item.column.is_some());
                *votes.entry(format.unwrap_or(Format::Text)).or_insert(0) += 1;
                voters += 1;
            }
        }
        votes.into_iter().find(|vote| 2 * vote.1 > voters).map_or(Format::Text, |vote| vote.0)
    }

    /// The items of all files, whose paths count from byte `start`.
    fn parse(mut self, start: usize) -> Result<Loaded, ReadError> {
        self.files.sort_by(|a, b| a.0.cmp(&b.0));
        let mut for_named = self.options.clone();
        let mut for_unnamed = ReadOptions {
            format: self.options.format.or_else(|| Some(self.unnamed_format())),
            ..self.options.clone()
        };
        let (mut parts, mut ids, mut targets) = (Vec::new(), Vec::new(), Vec::new());
        let (mut first_format, mut all_notes, mut all_aside) = (None, Vec::new(), Vec::new());
        let (files, stage) = (self.files.len(), self.control.stage("reading", self.files.len()));
        for (path, contents) in std::mem::take(&mut self.files) {
            let (name, path) = (self.name_of(&path), &path[start..]);
            let class = path.split_once('/').map(|(class, _)| class);
            let alone = files == 1 && class.is_none();
            let unnamed = !alone && Format::from_path(path).is_none();
            let loaded = contents.parse(
                &name,
                if unnamed { &for_unnamed } else { &for_named },
                self.control,
            )?;
            if alone {
                return Ok(loaded);
            }
            let Loaded { dataset, format, notes, vector_columns, aside } = loaded;
            if for_named.item.vector_columns.is_none() {
                for_named.item.vector_columns.clone_from(&vector_columns);
                for_unnamed.item.vector_columns = vector_columns;
            }
            all_aside.resize(aside.len().max(all_aside.len()), Vec::new());
            all_aside.iter_mut().zip(aside).for_each(|(all, cells)| all.extend(cells));
            let alike = parts.first().map_or(Ok(()), |first| join::expect_alike(first, &dataset));
            alike.map_err(|fault| fault.in_file(&name))?;
            let has_ids = (0..dataset.len()).any(|item| dataset.id(item) != (item + 1).to_string());
            for item in 0..dataset.len() {
                ids.push(Some(match dataset.len() {
                    _ if has_ids => dataset.id(item).into_owned(),
                    1 => path.to_owned(),
                    _ => format!("{path}:{}", item + 1),
                }));
                targets.push(class.map(str::to_owned).or_else(|| dataset.targets()?[item].clone()));
            }
            first_format.get_or_insert(format);
            all_notes.extend(notes);
            parts.push(dataset);
            stage.advance(1)?;
        }
        let whole = || {
            let format = first_format.ok_or_else(|| Fault::new("there are no data files in it"))?;
            all_notes.sort_unstable();
            all_notes.dedup();
            Ok(Loaded {
                dataset: annotate(join::join(&parts)?, ids, targets)?,
                format,
                notes: all_notes,
                vector_columns: for_named.item.vector_columns,
                aside: all_aside,
            })
        };
        whole().map_err(|fault: Fault| fault.in_file(self.root))
    }
}
