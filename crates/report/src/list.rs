//! Lists of files for other tools. One that a format cannot hold is refused before its first byte.

use std::io::{self, Write};

use chkscan_core::{File, Name, Reason, Verdict, path};
use serde::Serialize;

use crate::selection::Selection;
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Lines,
    /// Lines for a terminal, with control characters spelled out.
    Screen,
    Nul,
    JsonLines,
    Csv,
}

#[derive(Debug, thiserror::Error)]
#[error("{} {problem}", text::shown(.path))]
pub struct Unfit {
    path: Vec<u8>,
    problem: &'static str,
}

impl Format {
    /// Whether this format can hold `path` byte for byte.
    pub fn check(self, path: &[u8]) -> Result<(), Unfit> {
        let problem = match self {
            Self::Lines if path.contains(&b'\n') || path.contains(&b'\r') => {
                "has a line break in its name, which a list of lines cannot hold"
            }
            Self::Nul if path.contains(&0) => "has a NUL in its name, which this list cannot hold",
            Self::JsonLines | Self::Csv if str::from_utf8(path).is_err() => {
                "has a name that is not UTF-8, which JSON and CSV cannot hold"
            }
            _ => return Ok(()),
        };
        Err(Unfit { path: path.to_vec(), problem })
    }

    /// Writes one entry of a list that holds only paths.
    pub(crate) fn write_path(self, path: &[u8], out: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::Screen => out.write_all(text::shown(path).as_bytes())?,
            _ => out.write_all(path)?,
        }
        out.write_all(if self == Self::Nul { b"\0" } else { b"\n" })
    }
}

/// The orphans of a selection, known to fit their format.
pub struct Orphans<'a> {
    selection: &'a Selection<'a>,
    format: Format,
}

#[derive(Serialize)]
struct Record<'a> {
    path: &'a str,
    size: u64,
    mtime: String,
    job: &'a str,
    reason: &'static str,
}

struct Orphan<'a> {
    path: &'a [u8],
    job: &'a str,
    file: File<'a>,
    reason: Reason,
}

impl<'a> Orphans<'a> {
    pub fn new(selection: &'a Selection<'a>, format: Format) -> Result<Self, Unfit> {
        let judgement = selection.judgement;
        for (folder, _) in judgement.folders().filter(|&(_, job)| selection.includes(job)) {
            for (position, (file, _)) in judgement.files_with(Verdict::Orphan, folder).enumerate() {
                if position == 0 {
                    format.check(folder.path())?;
                }
                // UUIDs fit anywhere, and come last in a folder.
                let Name::Other(name) = file.name else { break };
                format.check(&[folder.path(), &name].concat())?;
            }
        }
        Ok(Self { selection, format })
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        match self.format {
            Format::JsonLines => self.for_each(|orphan| {
                orphan.as_record(orphan.job, |record| serde_json::to_writer(&mut *out, &record))?;
                out.write_all(b"\n")
            }),
            Format::Csv => {
                let mut csv = csv::WriterBuilder::new().has_headers(false).from_writer(out);
                csv.write_record(["path", "size", "mtime", "job", "reason"]).map_err(csv_to_io)?;
                self.for_each(|orphan| {
                    // A spreadsheet would run such a name. Paths start with `/` or a scheme.
                    let is_formula = orphan.job.starts_with(['=', '+', '-', '@', '\t', '\r']);
                    let quoted = is_formula.then(|| format!("'{}", orphan.job));
                    let job = quoted.as_deref().unwrap_or(orphan.job);
                    orphan.as_record(job, |record| csv.serialize(record)).map_err(csv_to_io)
                })?;
                csv.flush()
            }
            format => self.for_each(|orphan| format.write_path(orphan.path, out)),
        }
    }

    fn for_each(&self, mut visit: impl FnMut(Orphan<'_>) -> io::Result<()>) -> io::Result<()> {
        let judgement = self.selection.judgement;
        let mut path = Vec::new();
        for (folder, job) in judgement.folders() {
            let Some(job) = job.filter(|_| self.selection.includes(job)) else { continue };
            let job = path::display(judgement.jobs()[job].name());
            for (file, reason) in judgement.files_with(Verdict::Orphan, folder) {
                path.clear();
                path.extend_from_slice(folder.path());
                file.name.append_to(&mut path);
                visit(Orphan { path: &path, job: &job, file, reason })?;
            }
        }
        Ok(())
    }
}

impl Orphan<'_> {
    fn as_record<T>(&self, job: &str, write: impl FnOnce(Record<'_>) -> T) -> T {
        write(Record {
            path: &String::from_utf8_lossy(self.path),
            size: self.file.size,
            mtime: text::timestamp(self.file.modified),
            job,
            reason: self.reason.name(),
        })
    }
}

/// Keeps the kind of an I/O error, which tells a closed pipe from a full disk.
fn csv_to_io(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}
