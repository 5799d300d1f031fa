//! One file that loads nothing. The headlines and findings are in its markup. `report.js` draws
//! the charts and the large tables from rows of bare values, which keeps 20,000 jobs small.

use std::io::{self, Write};

use askama::Template;
use chkscan_analysis::costs::model::{Change, FindingKind, Job, Moment, Spend};
use chkscan_core::Verdict;
use chkscan_engine::text::{self, grouped, money, printable, signed_bytes};
use foldhash::HashMap;
use serde_json::{Value, json};

use super::Section;
use super::Worded;
use crate::ladder::worth_showing;

const EXAMPLES_SHOWN: usize = 100;
/// Only the costliest jobs bring their operators, and more than their newest checkpoint.
const JOBS_IN_DETAIL: usize = 2000;
const GROUP_LADDERS_SHOWN: usize = 500;
const CHECKPOINTS_SHOWN: usize = 10;

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    report: &'a Worded<'a>,
    sections: Vec<Section<'a>>,
    changes: Vec<(&'static str, &'a [Change])>,
    data: Value,
}

pub(super) fn write(report: &Worded<'_>, out: &mut dyn Write) -> io::Result<()> {
    Page { report, sections: report.sections(), changes: report.changes(), data: data(report) }
        .write_into(out)
}

/// `report.js` names the fields of each row, in this order.
fn data(report: &Worded<'_>) -> Value {
    let groups: HashMap<_, _> =
        report.groups.iter().enumerate().map(|(nth, it)| (&*it.name, nth)).collect();
    let jobs: HashMap<_, _> =
        report.jobs.iter().enumerate().map(|(nth, it)| (&*it.folder, nth)).collect();
    let age = |time: Option<Moment>| time.map(|it| it.0.age_at(report.started.0).as_secs());
    let spend = |it: &Spend| {
        json!([
            it.total.files,
            (it.total.monthly_cost * 1e7).round() / 1e7,
            it.totals.map(|it| it.bytes)
        ])
    };

    let mut parents: HashMap<&str, usize> = HashMap::default();
    let mut rows = Vec::new();
    for (rank, job) in report.jobs.iter().enumerate() {
        let (parent, next) = (job.folder.strip_suffix(&job.id).unwrap_or_default(), parents.len());
        let checkpoints =
            job.checkpoints.iter().take(if rank < JOBS_IN_DETAIL { CHECKPOINTS_SHOWN } else { 1 });
        let checkpoints = checkpoints.map(|it| {
            json!([
                it.id,
                age(Some(it.mtime)),
                it.full_bytes,
                it.exclusive_bytes,
                u8::from(it.broken)
            ])
        });
        let operators = job
            .operators
            .iter()
            .filter(|_| rank < JOBS_IN_DETAIL)
            .map(|it| json!([printable(&it.name), it.bytes]));
        let links = job.depends_on.iter().map(|it| {
            json!([
                jobs.get(&*it.folder).map_or(json!(printable(&it.folder)), |nth| json!(nth)),
                it.bytes
            ])
        });
        rows.push(json!([
            parents.entry(parent).or_insert(next),
            printable(&job.id),
            groups[&*job.group],
            state(job),
            spend(&job.spend),
            job.growth.into_array(),
            job.checkpoints.len(),
            Value::from_iter(checkpoints),
            job.spacing_seconds,
            age(job.oldest_live_file),
            job.more_checkpoints_fit,
            job.lent_bytes,
            Value::from_iter(links),
            Value::from_iter(operators),
            job.name.as_deref().map(printable),
        ]));
    }
    let mut parents = Vec::from_iter(parents);
    parents.sort_unstable_by_key(|&(_, nth)| nth);
    let group = |it: &chkscan_analysis::costs::model::Group| {
        let labels =
            Vec::from_iter(it.labels.iter().map(|(label, value)| format!("{label}={value}")))
                .join(", ");
        json!([
            printable(&it.name),
            printable(&labels),
            it.jobs,
            spend(&it.spend),
            it.growth.into_array(),
            it.borrowed_bytes,
            it.lent_bytes
        ])
    };
    json!({
        "parents": Value::from_iter(parents.into_iter().map(|(parent, _)| printable(parent))),
        "jobs": rows,
        "groups": Value::from_iter(report.groups.iter().map(group)),
        "days": report.compared_with.into_array().map(|it| age(it).map(|seconds| (seconds + 43_200) / 86_400)),
        "trend": Value::from_iter(report.trend.iter().map(|it| json!([it.started.0.0, it.incomplete, it.bytes]))),
        "quota": report.quota.as_ref().map(|it| it.bytes as f64 * report.spend.total.bytes as f64 / it.used_bytes.max(1) as f64),
    })
}

fn state(job: &Job) -> &'static str {
    match job.checkpoints.first() {
        Some(newest) if newest.broken => "broken",
        _ if job.kind == "savepoint" && job.state != "unsure" => job.kind,
        _ => job.state,
    }
}
