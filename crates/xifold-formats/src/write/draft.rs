//! A file that gets its name only when it is whole.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use tempfile::{NamedTempFile, TempPath};

#[derive(Debug)]
pub(super) struct Draft {
    pub(super) file: File,
    /// Its hidden name, where the system cannot do without one.
    name: Option<TempPath>,
}

impl Draft {
    /// An empty file in `folder`, with the permissions that `path` has or would get.
    pub(super) fn new(folder: &Path, path: &Path) -> io::Result<Self> {
        let draft = match unnamed::create(folder) {
            Some(file) => Self { file, name: None },
            None => {
                let (file, name) = hidden(folder, |it| File::create_new(it))?.into_parts();
                Self { file, name: Some(name) }
            }
        };
        if let Ok(old) = fs::metadata(path) {
            // Some file systems have no permissions to set.
            let _ = draft.file.set_permissions(old.permissions());
        }
        Ok(draft)
    }

    /// Puts the file in the place of `path`, in one step.
    pub(super) fn publish(self, folder: &Path, path: &Path) -> io::Result<()> {
        let name = match self.name {
            Some(name) => name,
            // A link cannot replace a file, but a rename can.
            None => hidden(folder, |name| unnamed::link(&self.file, name))?.into_temp_path(),
        };
        Ok(name.persist(path)?)
    }
}

fn hidden<T>(
    folder: &Path,
    make: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<NamedTempFile<T>> {
    tempfile::Builder::new().prefix(".xifold-").make_in(folder, make)
}

/// Files without a name, of which even a kill leaves nothing.
#[cfg(target_os = "linux")]
mod unnamed {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    use super::*;

    pub(super) fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666)).ok()?);
        Path::new(&handle(&file)).exists().then_some(file)
    }

    pub(super) fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, handle(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn handle(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use super::*;

    pub(super) fn create(_: &Path) -> Option<File> {
        None
    }

    pub(super) fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
