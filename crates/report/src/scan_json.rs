//! `scan --format json`. The keys are listed in `docs/commands.md`.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Write};

use chkscan_core::{Reason, Tally, Totals, Verdict, path};
use serde::Serialize;

use crate::summary::{Row, Summary};
use crate::{SCHEMA_VERSION, text, write_json};

#[derive(Serialize)]
struct Document<'a> {
    schema_version: u32,
    started: String,
    roots: Vec<Cow<'a, str>>,
    complete: bool,
    grace_seconds: u64,
    idle_seconds: u64,
    totals: Amounts,
    reasons: Amounts,
    unsure: Vec<Unsure<'a>>,
    jobs: Vec<Job<'a>>,
}

type Amounts = BTreeMap<&'static str, Amount>;

#[derive(Serialize)]
struct Amount {
    files: u64,
    bytes: u64,
    raw_bytes: u64,
}

#[derive(Serialize)]
struct Unsure<'a> {
    folder: Cow<'a, str>,
    path: Cow<'a, str>,
    cause: &'a str,
    stops_complete: bool,
}

#[derive(Serialize)]
struct Job<'a> {
    id: Cow<'a, str>,
    folder: Cow<'a, str>,
    kind: &'static str,
    state: &'static str,
    side_folders: usize,
    checkpoints: usize,
    newest_checkpoint: Option<String>,
    last_write: Option<String>,
    broken: Vec<Broken<'a>>,
    totals: Amounts,
}

#[derive(Serialize)]
struct Broken<'a> {
    checkpoint: Cow<'a, str>,
    missing: Cow<'a, str>,
}

pub fn write(summary: &Summary<'_>, out: &mut dyn Write) -> io::Result<()> {
    let policy = summary.selection.judgement.policy;
    let unsure = summary.selection.doubts().map(|doubt| Unsure {
        folder: path::display(&doubt.folder),
        path: path::display(&doubt.path),
        cause: &doubt.cause,
        stops_complete: policy.is_stopped_by(doubt),
    });
    let reasons =
        Reason::ALL.map(|reason| (reason.name(), amount(summary.totals.for_reason(reason))));
    let document = Document {
        schema_version: SCHEMA_VERSION,
        started: text::timestamp(summary.facts.started),
        roots: summary.facts.coverage.roots().iter().map(|root| path::display(root)).collect(),
        complete: policy.complete,
        grace_seconds: policy.grace.as_secs(),
        idle_seconds: policy.idle.as_secs(),
        totals: by_verdict(summary, &summary.totals),
        reasons: reasons.into(),
        unsure: unsure.collect(),
        jobs: summary.rows.iter().map(|row| job(summary, row)).collect(),
    };
    write_json(out, &document)
}

fn job<'a>(summary: &Summary<'a>, row: &Row<'a>) -> Job<'a> {
    let broken = summary.broken(row.job).map(|(checkpoint, missing)| Broken {
        checkpoint: path::display(&checkpoint.folder),
        missing: path::display(missing),
    });
    Job {
        id: path::display(row.job.name()),
        folder: path::display(&row.job.folder),
        kind: if row.job.is_savepoint { "savepoint" } else { "job" },
        state: row.job.state().name(),
        side_folders: row.side_folders,
        checkpoints: summary.checkpoints(row.job).count(),
        newest_checkpoint: row.job.newest_checkpoint.map(text::timestamp),
        last_write: row.job.last_write.map(text::timestamp),
        broken: broken.collect(),
        totals: by_verdict(summary, &row.totals),
    }
}

fn by_verdict(summary: &Summary<'_>, totals: &Totals) -> Amounts {
    Verdict::ALL
        .map(|verdict| (verdict.name(), amount(summary.selection.tally(totals, verdict))))
        .into()
}

fn amount(Tally { files, bytes, raw_bytes }: Tally) -> Amount {
    Amount { files, bytes, raw_bytes }
}
