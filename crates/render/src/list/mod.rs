//! Lists of files for other tools. One that a format cannot hold is refused before its first byte.

mod consumers;

use std::io::{self, Write};

use chkscan_core::{FileId, Judgement, Scheme, Verdict};
use chkscan_engine::Selection;
use chkscan_engine::plan::Choice;
use chkscan_engine::text;
use roaring::RoaringBitmap;

use crate::format::{Format, Unfit};
use crate::rows::{Cell, Rows};

pub use consumers::{Consumer, Route};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Plain(Format),
    For(Consumer),
}

/// Files to delete, known to fit their format. Which parts there are depends only on the roots and
/// the format, so that no run leaves an earlier one's part behind.
pub struct List<'a> {
    /// In the order in which they must be used. There is at least one.
    pub parts: Vec<Part<'a>>,
}

pub struct Part<'a> {
    rows: Rows<'a>,
    kind: Kind,
    /// For a plan.
    choice: Option<&'a Choice<'a>>,
    /// Its bucket, if a list is for one; else empty.
    top: &'a [u8],
    label: String,
}

impl<'a> List<'a> {
    pub fn of_orphans(selection: &'a Selection, kind: Kind) -> Result<Self, Unfit> {
        let orphans = selection.judgement.files_with(Verdict::Orphan) & selection.files();
        Self::new(&selection.judgement, &[(None, &orphans)], None, kind)
    }

    /// The `_metadata` files come first, so that an interruption leaves orphans and no broken checkpoint.
    pub fn of_plan(choice: &'a Choice<'a>, kind: Kind) -> Result<Self, Unfit> {
        let steps = [
            (Some("1-metadata"), &choice.drops.metadata()),
            (Some("2-files"), &choice.drops.files),
        ];
        Self::new(choice.judgement(), &steps, Some(choice), kind)
    }

    fn new(
        judgement: &'a Judgement,
        steps: &[(Option<&str>, &RoaringBitmap)],
        choice: Option<&'a Choice<'a>>,
        kind: Kind,
    ) -> Result<Self, Unfit> {
        let check = |path: &[u8]| match kind {
            Kind::Plain(format) => format.check(path),
            Kind::For(consumer) => consumer
                .problem_with(path)
                .map_or(Ok(()), |problem| Err(Unfit { path: path.into(), problem })),
        };
        let (folders, mut tops) = (judgement.facts.tree.folders(), judgement.facts.coverage.tops());
        tops.retain(|top| matches!(kind, Kind::For(consumer) if consumer.is_per_store() && consumer.reaches(top)));
        let mut parts = Vec::new();
        for &(step, files) in steps {
            let rows = Rows::new(judgement, files, check)?;
            let part = |rows, top, store: Option<String>| {
                let label =
                    Vec::from_iter(step.map(String::from).into_iter().chain(store)).join(".");
                Part { rows, kind, choice, top, label }
            };
            if tops.len() <= 1 {
                parts.push(part(rows, tops.first().copied().unwrap_or_default(), None));
                continue;
            }
            for &top in &tops {
                let inside =
                    files & judgement.files_in(|folder| folders[folder].path().starts_with(top));
                let store = format!(
                    "{}{}",
                    if Scheme::Gcs.holds(top) { "gs-" } else { "" },
                    consumers::store_name(top)
                );
                parts.push(part(Rows::new(judgement, &inside, check)?, top, Some(store)));
            }
        }
        Ok(Self { parts })
    }
}

impl Part<'_> {
    /// What tells it from the other parts.
    pub fn label(&self) -> &str {
        &self.label
    }

    pub fn store(&self) -> &[u8] {
        self.top
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The shell command that deletes these files, once they are written to `list`.
    pub fn command(&self, list: &[u8], route: &Route) -> Option<String> {
        let is_local = || self.rows.judgement.facts.coverage.tops() == [b"/"];
        let consumer = match self.kind {
            _ if self.is_empty() => return None,
            Kind::For(consumer) => consumer,
            Kind::Plain(Format::Nul) if is_local() => Consumer::Xargs,
            Kind::Plain(_) => return None,
        };
        Some(consumer.command(list, self.top, route))
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let rows = &self.rows;
        let reason = |id: FileId| {
            self.choice.map_or_else(|| rows.judgement.reason(id).name(), |choice| choice.reason(id))
        };
        match self.kind {
            Kind::For(consumer) => consumer.write(rows, self.top, out),
            Kind::Plain(format @ (Format::JsonLines | Format::Csv)) => rows.write_records(
                format,
                ["path", "size", "mtime", "job", "reason"],
                |row| {
                    [
                        Cell::text(String::from_utf8_lossy(row.path)),
                        Cell::Number(row.file.size),
                        Cell::text(text::timestamp(row.file.modified)),
                        Cell::optional(row.job),
                        Cell::text(reason(row.id)),
                    ]
                },
                out,
            ),
            Kind::Plain(format) => rows.write(out, |row, bytes| format.write_path(row.path, bytes)),
        }
    }
}
