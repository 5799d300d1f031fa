//! `scan --format json`. The keys are listed in `docs/commands.md`.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Write};

use chkscan_analysis::SCHEMA_VERSION;
use chkscan_analysis::amounts::Amounts;
use chkscan_analysis::costs::ladder::{Ladder, Rung};
use chkscan_analysis::costs::leftovers::{self, LeftoverNote};
use chkscan_analysis::summary::{ApplicationRow, Row, Summary};
use chkscan_core::{Reason, Tally, path};
use chkscan_engine::text;
use serde::Serialize;

use crate::write_json;

#[derive(Serialize)]
struct Document<'a> {
    schema_version: u32,
    ladder: &'a [Rung],
    ladder_by_group: &'a BTreeMap<String, Vec<Rung>>,
    ladder_remarks: &'a [String],
    started: String,
    roots: Vec<Cow<'a, str>>,
    complete: bool,
    grace_seconds: u64,
    idle_seconds: u64,
    totals: Amounts,
    trash: Tally,
    reasons: BTreeMap<&'static str, Tally>,
    unsure: Vec<Unsure<'a>>,
    leftovers: Vec<LeftoverNote>,
    applications: Vec<Application<'a>>,
    jobs: Vec<Job<'a>>,
}

#[derive(Serialize)]
struct Application<'a> {
    name: &'a str,
    declared: bool,
    group: String,
    folders: Vec<Cow<'a, str>>,
    ha_folders: Vec<Cow<'a, str>>,
    totals: Amounts,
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
    name: Option<&'a str>,
    cluster_state: Option<&'a str>,
    folder: Cow<'a, str>,
    group: String,
    application: &'a str,
    application_declared: bool,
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
    missing: String,
}

pub fn write(summary: &Summary<'_>, ladder: &Ladder, out: &mut dyn Write) -> io::Result<()> {
    let policy = &summary.selection.judgement.policy;
    let unsure = summary.selection.doubts().map(|doubt| Unsure {
        folder: path::display(&doubt.folder),
        path: path::display(&doubt.path),
        cause: &doubt.cause,
        stops_complete: policy.waivers.is_stopped_by(doubt),
    });
    let mut reasons: BTreeMap<_, Tally> = BTreeMap::new();
    for reason in Reason::ALL {
        *reasons.entry(reason.name()).or_default() += summary.totals.for_reason(reason);
    }
    let document = Document {
        schema_version: SCHEMA_VERSION,
        ladder: &ladder.rungs,
        ladder_by_group: &ladder.by_group,
        ladder_remarks: &ladder.remarks,
        started: text::timestamp(summary.facts.started),
        roots: summary.facts.coverage.roots().iter().map(|root| path::display(root)).collect(),
        complete: policy.complete,
        grace_seconds: policy.grace.as_secs(),
        idle_seconds: policy.idle.as_secs(),
        totals: Amounts::by_verdict(&summary.totals, policy),
        trash: summary.facts.trash.size,
        reasons,
        unsure: unsure.collect(),
        leftovers: leftovers::find(summary.selection),
        applications: summary
            .applications()
            .into_iter()
            .map(|it| application(summary, it))
            .collect(),
        jobs: summary.rows.iter().map(|row| job(summary, row)).collect(),
    };
    write_json(out, &document)
}

fn application<'a>(summary: &Summary<'a>, it: ApplicationRow<'_, 'a>) -> Application<'a> {
    let judgement = &summary.selection.judgement;
    Application {
        name: &it.application.name,
        declared: it.application.is_declared,
        group: it.group,
        folders: it.rows.iter().map(|row| path::display(&row.job.folder)).collect(),
        ha_folders: it
            .application
            .ha_folders
            .iter()
            .map(|&at| path::display(&judgement.ha_folders()[at].folder))
            .collect(),
        totals: Amounts::by_verdict(&it.totals, &judgement.policy),
    }
}

fn job<'a>(summary: &Summary<'a>, row: &Row<'a>) -> Job<'a> {
    let broken = summary.broken(row).map(|(checkpoint, missing)| Broken {
        checkpoint: path::display(&checkpoint.folder),
        missing: path::display(&missing).into(),
    });
    let reported = summary.selection.judgement.cluster_job(row.id);
    Job {
        id: path::display(row.job.name()),
        name: summary.selection.judgement.cluster_name(row.id),
        cluster_state: reported.map(|it| &*it.state),
        folder: path::display(&row.job.folder),
        group: summary.selection.group(row.id).name,
        application: &summary.selection.judgement.applications().of(row.id).name,
        application_declared: row.job.declared.is_some(),
        kind: row.job.kind(),
        state: row.job.state().name(),
        side_folders: row.side_folders,
        checkpoints: summary.checkpoints(row).count(),
        newest_checkpoint: row.job.newest_checkpoint.map(text::timestamp),
        last_write: row.job.last_write.map(text::timestamp),
        broken: broken.collect(),
        totals: Amounts::by_verdict(&row.totals, &summary.selection.judgement.policy),
    }
}
