//! The keys are listed in `docs/commands.md`.

use std::borrow::Cow;
use std::io::{self, Write};

use chkscan_core::{Gap, GapKind, path};
use serde::Serialize;

use super::{Checked, Verification};
use crate::{SCHEMA_VERSION, text, write_json};

#[derive(Serialize)]
struct Document<'a> {
    schema_version: u32,
    started: String,
    checkpoints: Vec<Checkpoint<'a>>,
    unreadable: Vec<Unreadable<'a>>,
}

#[derive(Serialize)]
struct Checkpoint<'a> {
    folder: Cow<'a, str>,
    job: Cow<'a, str>,
    kind: &'static str,
    checkpoint_id: u64,
    mtime: String,
    status: &'static str,
    cause: Option<&'static str>,
    explanation: Option<String>,
    files: Vec<File<'a>>,
    moves: Vec<Move<'a>>,
}

#[derive(Serialize)]
struct Move<'a> {
    recorded: Cow<'a, str>,
    listed: Cow<'a, str>,
}

#[derive(Serialize)]
struct File<'a> {
    path: Cow<'a, str>,
    status: &'static str,
    needed_bytes: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    size: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    found_at: Option<String>,
}

#[derive(Serialize)]
struct Unreadable<'a> {
    path: Cow<'a, str>,
    cause: &'a str,
}

impl Verification<'_> {
    pub fn write_json(&self, only_latest: bool, out: &mut dyn Write) -> io::Result<()> {
        let checkpoints = match only_latest {
            true => {
                self.latest().filter_map(|it| it.restorable).map(|it| self.checkpoint(it)).collect()
            }
            false => self.checkpoints.iter().map(|it| self.checkpoint(it)).collect(),
        };
        let unreadable = self.unreadable.iter();
        let document = Document {
            schema_version: SCHEMA_VERSION,
            started: text::timestamp(self.judgement.facts.started),
            checkpoints,
            unreadable: unreadable
                .map(|&(file, cause)| Unreadable { path: path::display(file), cause })
                .collect(),
        };
        write_json(out, &document)
    }

    fn checkpoint<'v>(&'v self, checked: &'v Checked<'_>) -> Checkpoint<'v> {
        let (cause, explanation) = checked.cause.map(|cause| self.explain(cause)).unzip();
        Checkpoint {
            folder: path::display(&checked.checkpoint.folder),
            job: path::display(self.judgement.jobs()[checked.job].name()),
            kind: self.kind(checked),
            checkpoint_id: checked.checkpoint.outline.id,
            mtime: text::timestamp(checked.checkpoint.version.modified),
            status: checked.health.name(),
            cause,
            explanation,
            files: checked.gaps.iter().map(|gap| self.file(gap)).collect(),
            moves: checked
                .checkpoint
                .references
                .moves
                .iter()
                .map(|it| Move {
                    recorded: path::display(&it.recorded),
                    listed: path::display(&it.listed),
                })
                .collect(),
        }
    }

    fn file<'v>(&self, gap: &'v Gap) -> File<'v> {
        let (size, namesake) = match gap.kind {
            GapKind::Short { size } => (Some(size), None),
            GapKind::Missing { namesake } => (None, namesake),
            GapKind::Outside | GapKind::Unread | GapKind::Open => (None, None),
        };
        File {
            path: path::display(&gap.path),
            status: gap.kind.name(),
            needed_bytes: gap.length,
            size,
            found_at: namesake
                .map(|id| path::display(&self.judgement.facts.tree.path_of(id)).into()),
        }
    }
}
