//! Lists of files for other tools. One that a format cannot hold is refused before its first byte.

use std::io::{self, Write};

use chkscan_core::Verdict;

use crate::rows::{Cell, Rows};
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
                "has a name that is not UTF-8, which JSON, CSV and Parquet cannot hold"
            }
            _ => return Ok(()),
        };
        Err(Unfit { path: path.to_vec(), problem })
    }

    /// Writes one entry of a list that holds only paths.
    pub fn write_path(self, path: &[u8], out: &mut (impl Write + ?Sized)) -> io::Result<()> {
        match self {
            Self::Screen => out.write_all(text::shown(path).as_bytes())?,
            _ => out.write_all(path)?,
        }
        out.write_all(if self == Self::Nul { b"\0" } else { b"\n" })
    }
}

/// The orphans of a selection, known to fit their format.
pub struct Orphans<'a> {
    rows: Rows<'a>,
    format: Format,
}

impl<'a> Orphans<'a> {
    pub fn new(selection: &Selection<'a>, format: Format) -> Result<Self, Unfit> {
        let orphans = selection.judgement.files_with(Verdict::Orphan) & selection.files();
        Ok(Self { rows: Rows::new(selection.judgement, &orphans, format)?, format })
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let Self { rows, format } = self;
        if !matches!(format, Format::JsonLines | Format::Csv) {
            return rows.write(out, |row, bytes| format.write_path(row.path, bytes));
        }
        rows.write_records(
            *format,
            ["path", "size", "mtime", "job", "reason"],
            |row| {
                [
                    Cell::text(String::from_utf8_lossy(row.path)),
                    Cell::Number(row.file.size),
                    Cell::text(text::timestamp(row.file.modified)),
                    Cell::optional(row.job),
                    Cell::text(rows.judgement.reason(row.id).name()),
                ]
            },
            out,
        )
    }
}
