//! Where results go. A file appears whole or not at all.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use chkscan_core::{Uuid, layout, path};
use chkscan_report::list::Format;
use chkscan_report::text::shown;
use chkscan_storage::{Location, Replacement};

use crate::exit::Failure;
use crate::index_file::IndexFile;

const BUFFER: usize = 256 << 10;

pub(crate) enum Output {
    Stdout,
    File(PathBuf),
    /// A pipe or a device such as `/dev/null`, which must not be replaced.
    Stream(PathBuf),
}

impl Output {
    pub(crate) fn new(path: Option<PathBuf>, index: Option<&IndexFile>) -> Result<Self, Failure> {
        let Some(path) = path.filter(|path| path != Path::new("-")) else {
            return Ok(Self::Stdout);
        };
        let Location::Local(path) = Location::parse(path.as_os_str().as_bytes())? else {
            return Err(Failure::Usage("--output takes a local file".into()));
        };
        if index.map(IndexFile::path) == Some(&Location::Local(path.clone()).path()?) {
            return Err(Failure::Usage("--output is the index; write to another file".into()));
        }
        check_name(path.as_os_str().as_bytes(), path.exists())?;
        match path.metadata() {
            Ok(found) if found.is_dir() => {
                Err(Failure::Usage(format!("{} is a folder; give a file to write", path.display())))
            }
            Ok(found) if !found.is_file() || names_a_descriptor(&path) => Ok(Self::Stream(path)),
            _ => {
                let path = path.canonicalize().unwrap_or(path);
                check_writable(&path)?;
                Ok(Self::File(path))
            }
        }
    }

    pub(crate) fn is_terminal(&self) -> bool {
        matches!(self, Self::Stdout) && io::stdout().is_terminal()
    }

    /// The way to write one path a line here.
    pub(crate) fn lines(&self) -> Format {
        if self.is_terminal() { Format::Screen } else { Format::Lines }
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
    let replacement = Replacement::start(path)?;
    buffered(replacement.file(), content)?;
    replacement.finish()
}

/// Fails now rather than after a long scan if the file cannot be replaced.
pub(crate) fn check_writable(path: &Path) -> Result<(), Failure> {
    Replacement::start(path).map(drop).map_err(|error| failure(&path.display(), &error))
}

/// Refuses to write where a file of Flink's is, or would be taken for one.
pub(crate) fn check_name(path: &[u8], exists: bool) -> Result<(), Failure> {
    let name = path::split(path).1;
    if layout::holds_references(name) || Uuid::parse(name).is_some() && exists {
        return Err(Failure::Usage(format!(
            "{} is named like a file of Flink's; write to another",
            shown(path)
        )));
    }
    Ok(())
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

pub(crate) fn format_by_ending<F: clap::ValueEnum>(file: &Path) -> Option<F> {
    F::from_str(file.extension()?.to_str()?, true).ok()
}
