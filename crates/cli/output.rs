//! Where results go. A file appears whole or not at all.

use std::fs::{File, Permissions};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use chkscan_core::{Uuid, layout};
use chkscan_report::list::Format;
use chkscan_storage::Location;
use tempfile::NamedTempFile;

use crate::exit::Failure;

const BUFFER: usize = 256 << 10;

pub(crate) enum Output {
    Stdout,
    File(PathBuf),
    /// A pipe or a device such as `/dev/null`, which must not be replaced.
    Stream(PathBuf),
}

impl Output {
    /// Fails now rather than after a long scan if the file cannot be written.
    pub(crate) fn new(path: Option<PathBuf>) -> Result<Self, Failure> {
        let Some(path) = path.filter(|path| path != Path::new("-")) else {
            return Ok(Self::Stdout);
        };
        let Location::Local(path) = Location::parse(path.as_os_str().as_bytes())? else {
            return Err(Failure::Usage("--output takes a local file".into()));
        };
        let name = path.file_name().unwrap_or_default().as_bytes();
        if layout::holds_references(name) || Uuid::parse(name).is_some() && path.exists() {
            return Err(Failure::Usage(format!(
                "{} is named like a file of Flink's; write to another",
                path.display()
            )));
        }
        match path.metadata() {
            Ok(found) if found.is_dir() => {
                Err(Failure::Usage(format!("{} is a folder; give a file to write", path.display())))
            }
            Ok(found) if !found.is_file() || names_a_descriptor(&path) => Ok(Self::Stream(path)),
            _ => {
                let path = path.canonicalize().unwrap_or(path);
                draft_beside(&path).map_err(|error| failure(&path.display(), &error))?;
                Ok(Self::File(path))
            }
        }
    }

    /// The way to write one path a line here.
    pub(crate) fn lines(&self) -> Format {
        match self {
            Self::Stdout if io::stdout().is_terminal() => Format::Screen,
            _ => Format::Lines,
        }
    }

    pub(crate) fn write(
        &self,
        content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Failure> {
        let (path, written) = match self {
            Self::Stdout => (Path::new("the output"), buffered(io::stdout().lock(), content)),
            Self::Stream(path) => {
                let stream = File::options().append(true).open(path);
                (&**path, stream.and_then(|stream| buffered(stream, content)))
            }
            Self::File(path) => (&**path, replace(path, content)),
        };
        written.map_err(|error| failure(&path.display(), &error))
    }
}

/// These lead to a regular file if that is what the shell has opened.
fn names_a_descriptor(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"].iter().any(|it| path.starts_with(it))
}

fn buffered(
    out: impl Write,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(BUFFER, out);
    content(&mut out)?;
    out.flush()
}

fn replace(path: &Path, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let draft = draft_beside(path)?;
    if let Ok(old) = path.metadata() {
        draft.as_file().set_permissions(old.permissions())?;
    }
    buffered(draft.as_file(), content)?;
    draft.as_file().sync_all()?;
    draft.persist(path).map(drop).map_err(|failed| failed.error)
}

fn draft_beside(path: &Path) -> io::Result<NamedTempFile> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    // The umask still applies, as for any new file.
    let anyone = Permissions::from_mode(0o666);
    let draft = tempfile::Builder::new()
        .prefix(".chkscan-unfinished-")
        .permissions(anyone)
        .tempfile_in(folder.unwrap_or(Path::new(".")));
    // tempfile's own message would name the draft.
    draft.map_err(|error| error.kind().into())
}

fn failure(target: &dyn std::fmt::Display, error: &io::Error) -> Failure {
    match error.kind() {
        io::ErrorKind::BrokenPipe => Failure::PipeClosed,
        io::ErrorKind::NotFound => {
            Failure::stopped(format!("cannot write {target}: its folder does not exist"))
        }
        _ => Failure::stopped(format!("cannot write {target}: {error}")),
    }
}
