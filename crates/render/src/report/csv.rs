//! One row for each job, and one for the files in none, so that the columns add up to the totals.
//! The rows of the savings ladder come first, and have their figures in columns of their own.

use std::io::{self, Write};

use chkscan_analysis::costs::ladder::Rung;
use chkscan_analysis::costs::model::{Growth, Job, Periods, Spend};
use chkscan_core::Verdict;
use chkscan_engine::groups::NO_JOB;
use chkscan_engine::text::printable;

use super::Worded;
use crate::ladder::worth_showing;
use crate::rows::{csv_writer, inert};

type Column<T> = (&'static str, fn(&T) -> Option<String>);

const NAMES: [Column<Job>; 6] = [
    ("job", |it| Some(it.id.clone())),
    ("name", |it| it.name.clone()),
    ("group", |it| Some(it.group.clone())),
    ("folder", |it| Some(it.folder.clone())),
    ("kind", |it| Some(it.kind.into())),
    ("state", |it| Some(it.state.into())),
];
const DETAILS: [Column<Job>; 10] = [
    ("borrowed_bytes", |it| Some(it.borrowed_bytes.to_string())),
    ("lent_bytes", |it| Some(it.lent_bytes.to_string())),
    ("checkpoints", |it| Some(it.checkpoints.len().to_string())),
    ("broken_checkpoints", |it| {
        Some(it.checkpoints.iter().filter(|it| it.broken).count().to_string())
    }),
    ("newest_checkpoint", |it| Some(it.checkpoints.first()?.mtime.to_string())),
    ("newest_full_bytes", |it| Some(it.checkpoints.first()?.full_bytes.to_string())),
    ("spacing_seconds", |it| Some(it.spacing_seconds?.to_string())),
    ("more_checkpoints_fit", |it| Some(it.more_checkpoints_fit?.to_string())),
    ("oldest_live_file", |it| Some(it.oldest_live_file?.to_string())),
    ("application", |it| Some(name(&it.application))),
];
const LADDER: [Column<Rung>; 7] = [
    ("step", |it| Some(it.step.into())),
    ("step_added_bytes", |it| Some(it.added.bytes.to_string())),
    ("step_added_monthly_saving", |it| Some(format!("{:.6}", it.added.monthly_saving))),
    ("step_total_bytes", |it| Some(it.total.bytes.to_string())),
    ("step_total_monthly_saving", |it| Some(format!("{:.6}", it.total.monthly_saving))),
    ("step_risk", |it| Some(it.risk.into())),
    ("step_command", |it| Some(it.command.clone())),
];

fn name(text: &str) -> String {
    inert(printable(text)).into_owned()
}

pub(super) fn write(report: &Worded<'_>, out: &mut dyn Write) -> io::Result<()> {
    let mut header = Vec::from(NAMES.map(|(name, _)| name.to_owned()));
    header.extend(["files", "bytes", "raw_bytes", "monthly_cost", "price"].map(Into::into));
    header.extend(Verdict::ALL.map(|verdict| format!("{}_bytes", verdict.name())));
    header.extend(Periods::<()>::NAMES.map(|period| format!("growth_{period}")));
    header.extend(DETAILS.map(|(name, _)| name.to_owned()));
    let before_ladder = header.len();
    header.extend(LADDER.map(|(name, _)| name.to_owned()));

    let price = if report.has_assumed_price() { "assumed" } else { "given" };
    let figures = |spend: &Spend, growth: Growth| {
        let total = spend.total;
        let sums = [total.files, total.bytes, total.raw_bytes].map(|it| it.to_string());
        let cost = [format!("{:.6}", total.monthly_cost), price.into()];
        let growth = growth.into_array().map(|it| it.map_or(String::new(), |it| it.to_string()));
        sums.into_iter()
            .chain(cost)
            .chain(spend.totals.map(|it| it.bytes.to_string()))
            .chain(growth)
    };
    let (mut csv, width) = (csv_writer(Vec::new()), header.len());
    let mut add = |cells: &mut dyn Iterator<Item = String>| {
        csv.write_record(cells.chain(std::iter::repeat(String::new())).take(width))
    };
    add(&mut header.into_iter())?;
    report.shortfall().into_iter().try_for_each(|shortfall| add(&mut [shortfall].into_iter()))?;
    let of_groups = report.groups.iter().filter(|_| report.groups.len() > 1);
    for (group, rungs) in
        [("", &report.ladder)].into_iter().chain(of_groups.map(|it| (&*it.name, &it.ladder)))
    {
        for rung in worth_showing(rungs) {
            let names = NAMES.iter().map(|(column, _)| match *column {
                "group" => name(group),
                "kind" => "saving".into(),
                _ => String::new(),
            });
            let start = names
                .chain(figures(&Spend::default(), Growth::default()))
                .chain(std::iter::repeat(String::new()))
                .take(before_ladder);
            add(&mut start.chain(LADDER.iter().map(|(_, cell)| cell(rung).unwrap_or_default())))?;
        }
    }
    for job in &report.jobs {
        let names = NAMES.iter().map(|(_, cell)| name(&cell(job).unwrap_or_default()));
        add(&mut names
            .chain(figures(&job.spend, job.growth))
            .chain(DETAILS.iter().map(|(_, cell)| cell(job).unwrap_or_default())))?;
    }
    // It also takes the growth of the jobs that are gone.
    let of_jobs =
        |nth: usize| report.jobs.iter().filter_map(|it| it.growth.into_array()[nth]).sum::<i64>();
    let rest: [_; 3] =
        std::array::from_fn(|nth| report.growth.into_array()[nth].map(|all| all - of_jobs(nth)));
    if report.outside_jobs.total.files > 0 || rest.iter().flatten().any(|&bytes| bytes != 0) {
        let names = NAMES
            .iter()
            .map(|(name, _)| if matches!(*name, "job" | "group") { NO_JOB } else { "" }.to_owned());
        add(&mut names.chain(figures(&report.outside_jobs, Periods::from_array(rest))))?;
    }
    out.write_all(&csv.into_inner().map_err(|error| error.into_error())?)
}
