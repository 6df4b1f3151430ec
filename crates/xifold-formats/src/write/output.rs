use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use super::draft::Draft;
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::WriteError;
use crate::format::{extension, is_gzip_name};

/// A buffered destination: a file or standard output.
///
/// A file appears under its name only at [`Output::commit`], whole. Until then the bytes go to a
/// file with no name (on Linux) or a hidden one, so an error or a kill leaves an older file as it was. Devices and pipes are
/// written directly, a symbolic link keeps pointing at the result, and a name in `.gz` is compressed.
///
/// ```
/// use std::io::Write;
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("result.txt");
/// let mut output = xifold_formats::Output::create(&path)?;
/// writeln!(output, "done")?;
/// assert!(!path.exists());
/// output.commit()?;
/// assert_eq!(std::fs::read_to_string(&path)?, "done\n");
/// # Ok::<(), xifold_formats::WriteError>(())
/// ```
#[derive(Debug)]
pub struct Output {
    path: Option<PathBuf>,
    writer: BufWriter<Encoder>,
    failed: bool,
}

#[derive(Debug)]
enum Encoder {
    Plain(Sink),
    Gzip(Box<GzEncoder<Sink>>),
}

/// Files open at the first write, so that work stopped before then leaves nothing behind.
#[derive(Debug)]
enum Sink {
    Stdout,
    Direct(PathBuf, Option<File>),
    Replace(PathBuf, Option<Draft>),
}

impl Output {
    /// The file at `path`, or standard output for `-`. Fails at once if it cannot be written.
    pub fn create(path: impl AsRef<Path>) -> Result<Self, WriteError> {
        let path = path.as_ref();
        if path == Path::new("-") {
            return Ok(Self::stdout());
        }
        let sink = Sink::at(path).map_err(|error| named(Some(path), &error))?;
        let encoder = match is_gzip_name(path) {
            true => Encoder::Gzip(Box::new(GzEncoder::new(sink, Compression::new(3)))),
            false => Encoder::Plain(sink),
        };
        Ok(Self::with(Some(path.to_owned()), encoder))
    }

    /// Standard output.
    pub fn stdout() -> Self {
        Self::with(None, Encoder::Plain(Sink::Stdout))
    }

    /// The file at `path` if there is one, or else standard output.
    pub fn new(path: Option<&Path>) -> Result<Self, WriteError> {
        path.map_or_else(|| Ok(Self::stdout()), Self::create)
    }

    fn with(path: Option<PathBuf>, encoder: Encoder) -> Self {
        Self { path, writer: BufWriter::with_capacity(1 << 16, encoder), failed: false }
    }

    /// The path as it was given, unless this is standard output.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The path's extension in lower case, looking past `.gz`.
    pub fn extension(&self) -> Option<String> {
        extension(self.path()?)
    }

    /// Ends the output and puts a file in its place. Dropping the output instead discards it.
    pub fn commit(self) -> Result<(), WriteError> {
        let finish = || {
            if self.failed {
                return Err(io::Error::other("an earlier write failed"));
            }
            match self.writer.into_inner().map_err(io::IntoInnerError::into_error)? {
                Encoder::Plain(sink) => sink.commit(),
                Encoder::Gzip(encoder) => encoder.finish()?.commit(),
            }
        };
        Ok(finish().map_err(|error| named(self.path.as_deref(), &error))?)
    }

    pub(super) fn is_plain_file(&self) -> bool {
        matches!(self.writer.get_ref(), Encoder::Plain(Sink::Replace(..)))
    }

    /// Replaces the first bytes of a plain file, after which nothing more may be written.
    pub(super) fn overwrite_start(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.flush()?;
        if let Encoder::Plain(Sink::Replace(_, Some(draft))) = self.writer.get_mut() {
            draft.file.rewind()?;
        }
        self.write_all(bytes)
    }

    fn checked<T>(&mut self, result: io::Result<T>) -> io::Result<T> {
        result.map_err(|error| {
            self.failed |= error.kind() != io::ErrorKind::Interrupted;
            named(self.path(), &error)
        })
    }
}

fn named(path: Option<&Path>, error: &io::Error) -> io::Error {
    let name = path.map_or("standard output".into(), Path::to_string_lossy);
    io::Error::new(error.kind(), format!("cannot write {name}: {error}"))
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let result = self.writer.write(bytes);
        self.checked(result)
    }

    fn flush(&mut self) -> io::Result<()> {
        let result = self.writer.flush();
        self.checked(result)
    }
}

impl Write for Encoder {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Plain(sink) => sink.write(bytes),
            Self::Gzip(encoder) => encoder.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Plain(sink) => sink.flush(),
            Self::Gzip(encoder) => encoder.flush(),
        }
    }
}

impl Sink {
    fn at(given: &Path) -> io::Result<Self> {
        let mut path = given.to_owned();
        for _ in 0..40 {
            if path == Path::new("/dev/stdout") {
                return Ok(Self::Stdout);
            }
            // These links stand for open descriptors, whose files must not be replaced.
            if path.starts_with("/dev/fd") || path.starts_with("/proc") {
                fs::metadata(&path)?;
                return Ok(Self::Direct(path, None));
            }
            let Ok(target) = fs::read_link(&path) else { break };
            path = folder_of(&path).join(target);
        }
        let is_folder = || io::Error::new(io::ErrorKind::IsADirectory, "it names a folder");
        match fs::metadata(&path) {
            Ok(old) if old.is_dir() => return Err(is_folder()),
            Ok(old) if !old.is_file() => return Ok(Self::Direct(path, None)),
            Ok(_) => drop(File::options().append(true).open(&path)?),
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            Err(_) if path.file_name().is_none() => return Err(is_folder()),
            Err(_) if path.to_string_lossy().ends_with(std::path::is_separator) => {
                return Err(is_folder());
            }
            Err(_) => {}
        }
        Draft::new(folder_of(&path), &path)?;
        Ok(Self::Replace(path, None))
    }

    fn commit(mut self) -> io::Result<()> {
        // An empty result is still a file.
        let _ = self.write(&[])?;
        self.flush()?;
        if let Self::Replace(path, Some(draft)) = self {
            draft.publish(folder_of(&path), &path)?;
        }
        Ok(())
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Stdout => io::stdout().write(bytes),
            Self::Direct(_, Some(file)) => file.write(bytes),
            Self::Replace(_, Some(draft)) => draft.file.write(bytes),
            Self::Direct(path, file) => {
                file.insert(File::options().append(true).open(path)?).write(bytes)
            }
            Self::Replace(path, draft) => {
                draft.insert(Draft::new(folder_of(path), path)?).file.write(bytes)
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        if let Self::Stdout = self { io::stdout().flush() } else { Ok(()) }
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
