//! `export`: one row for each file. The columns are listed in `docs/commands.md`.

mod parquet;

use std::io::{self, Write};

use chkscan_engine::Selection;
use chkscan_engine::text;

use crate::format::{Format, Unfit};
use crate::rows::{Cell, Rows};

const COLUMNS: [&str; 11] = [
    "path",
    "size",
    "mtime",
    "job",
    "verdict",
    "reason",
    "reference_count",
    "storage_class",
    "replicas",
    "group",
    "application",
];

/// The files of a selection, known to have paths that are text.
pub struct Export<'a>(Rows<'a>);

impl<'a> Export<'a> {
    pub fn new(selection: &'a Selection) -> Result<Self, Unfit> {
        Rows::new(&selection.judgement, &selection.files(), |path| Format::JsonLines.check(path))
            .map(|rows| Self(rows.with_owners(selection)))
    }

    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        self.write_text(Format::Csv, out)
    }

    pub fn write_json_lines(&self, out: &mut dyn Write) -> io::Result<()> {
        self.write_text(Format::JsonLines, out)
    }

    pub fn write_parquet(&self, out: &mut dyn Write) -> io::Result<()> {
        parquet::write(&self.0, out)
    }

    fn write_text(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        let judgement = self.0.judgement;
        self.0.write_records(
            format,
            COLUMNS,
            |row| {
                [
                    Cell::text(String::from_utf8_lossy(row.path)),
                    Cell::Number(row.file.size),
                    Cell::text(text::timestamp(row.file.modified)),
                    Cell::optional(row.job),
                    Cell::text(judgement.verdict(row.id).name()),
                    Cell::text(judgement.reason(row.id).name()),
                    Cell::Number(judgement.reference_count(row.id).into()),
                    Cell::text(row.file.class.name()),
                    Cell::Number(row.file.replicas.into()),
                    Cell::optional(row.group),
                    Cell::optional(row.application),
                ]
            },
            out,
        )
    }
}
