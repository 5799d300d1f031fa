//! Gauges for node_exporter's textfile collector or a Pushgateway. No label holds a job id.

use std::borrow::Cow;
use std::io::{self, Write};

use chkscan_analysis::costs::ladder::Gain;
use chkscan_analysis::costs::model::{FindingKind, Group, Moment, Periods, Share, Spend};
use chkscan_core::{JobState, Verdict};
use chkscan_engine::text::printable;

use super::Worded;

/// The cheaper ones share one series.
const MOST_GROUPS: usize = 50;
const OTHER_GROUPS: &str = "(rest)";

struct Metrics<'a>(&'a mut dyn Write);

impl Metrics<'_> {
    /// Each sample has its labels as they stand between the braces.
    fn gauge<V: std::fmt::Display>(
        &mut self,
        name: &str,
        help: &str,
        samples: impl IntoIterator<Item = (String, V)>,
    ) -> io::Result<()> {
        let mut samples = samples.into_iter().peekable();
        if samples.peek().is_some() {
            writeln!(self.0, "# HELP chkscan_{name} {help}\n# TYPE chkscan_{name} gauge")?;
        }
        samples.try_for_each(|(labels, value)| match labels.is_empty() {
            true => writeln!(self.0, "chkscan_{name} {value}"),
            false => writeln!(self.0, "chkscan_{name}{{{labels}}} {value}"),
        })
    }

    fn single(
        &mut self,
        name: &str,
        help: &str,
        value: Option<impl std::fmt::Display>,
    ) -> io::Result<()> {
        self.gauge(name, help, value.map(|value| (String::new(), value)))
    }
}

fn label(name: &str, value: &str) -> String {
    format!("{name}=\"{}\"", value.replace('\\', r"\\").replace('"', "\\\""))
}

pub(super) fn write(report: &Worded<'_>, out: &mut dyn Write) -> io::Result<()> {
    report.shortfall().into_iter().try_for_each(|shortfall| writeln!(out, "# {shortfall}"))?;
    let (mut out, seconds) = (Metrics(out), |it: Moment| it.0.0 / 1000);
    write_ladder(report, &mut out)?;
    out.single(
        "scan_incomplete",
        "1 if part of the tree was not read.",
        Some(u8::from(!report.incomplete.is_empty())),
    )?;
    out.single("scan_timestamp_seconds", "When the scan began.", Some(seconds(report.started)))?;
    let last_good = report.last_good_scan.map_or(0, seconds);
    out.single(
        "last_good_scan_timestamp_seconds",
        "When the last whole scan began; 0 if none is known.",
        Some(last_good),
    )?;
    let requests = [("list", report.scan_cost.lists), ("read", report.scan_cost.reads)];
    out.gauge(
        "scan_requests",
        "Requests that the scan sent to buckets.",
        requests.map(|(kind, it)| (label("kind", kind), it)),
    )?;
    out.single(
        "scan_cost_dollars",
        "What those requests cost at S3's list prices.",
        Some(report.scan_cost.cost),
    )?;

    let shares = |spend: &Spend| {
        Verdict::ALL.map(|verdict| (label("verdict", verdict.name()), *spend.of(verdict)))
    };
    fn values<V>(
        shares: &[(String, Share)],
        value: fn(&Share) -> V,
    ) -> impl Iterator<Item = (String, V)> {
        shares.iter().map(move |(labels, share)| (labels.clone(), value(share)))
    }
    let all = shares(&report.spend);
    out.gauge("files", "Files by verdict.", values(&all, |it| it.files))?;
    out.gauge("size_bytes", "Bytes by verdict.", values(&all, |it| it.bytes))?;
    out.gauge(
        "raw_size_bytes",
        "Bytes by verdict, counting each replica.",
        values(&all, |it| it.raw_bytes),
    )?;
    out.gauge(
        "monthly_cost_dollars",
        "The cost of a month by verdict.",
        values(&all, |it| it.monthly_cost),
    )?;
    out.single(
        "trash_size_bytes",
        "Bytes that apply keeps in the trash.",
        Some(report.trash_bytes),
    )?;
    let savings = [("orphan", report.saving.orphan), ("unproven", report.saving.unproven)];
    out.gauge(
        "monthly_saving_dollars",
        "What deleting these files saves.",
        savings.map(|(name, it)| (label("verdict", name), it)),
    )?;
    out.single(
        "price_assumed",
        "1 if some price is an assumption.",
        Some(u8::from(report.has_assumed_price())),
    )?;

    // Two names can look alike once they are made printable, and a series must not repeat.
    let mut groups = std::collections::BTreeMap::<_, Spend>::new();
    for (rank, group) in report.groups.iter().enumerate() {
        groups.entry(group_name(rank, group)).or_default().add(&group.spend);
    }
    let by_group = groups.iter().flat_map(|(name, spend)| {
        shares(spend).map(|(verdict, it)| (format!("{},{verdict}", label("group", name)), it))
    });
    let by_group = Vec::from_iter(by_group);
    out.gauge("group_size_bytes", "Bytes by group and verdict.", values(&by_group, |it| it.bytes))?;
    out.gauge(
        "group_monthly_cost_dollars",
        "The cost of a month by group and verdict.",
        values(&by_group, |it| it.monthly_cost),
    )?;

    let growth = Periods::<()>::NAMES.into_iter().zip(report.growth.into_array());
    out.gauge(
        "growth_bytes",
        "Growth over a period.",
        growth.filter_map(|(period, it)| Some((label("period", period), it?))),
    )?;
    let (savepoints, jobs): (Vec<_>, Vec<_>) =
        report.jobs.iter().partition(|it| it.kind == "savepoint");
    let in_state = |state: JobState| {
        (label("state", state.name()), jobs.iter().filter(|it| it.state == state.name()).count())
    };
    out.gauge("jobs", "Jobs by state.", JobState::ALL.map(in_state))?;
    out.single("savepoints", "Savepoints.", Some(savepoints.len()))?;
    out.gauge(
        "findings",
        "Findings by kind.",
        FindingKind::ALL.map(|(kind, name, _)| (label("kind", name), report.count(kind))),
    )?;
    let limits =
        report.limits.iter().map(|it| (label("limit", &it.option[2..]), u8::from(it.exceeded)));
    out.gauge("limit_exceeded", "1 if a limit is passed.", limits)?;
    let quota = report.quota.as_ref();
    out.single("quota_bytes", "The quota.", quota.map(|it| it.bytes))?;
    let days = quota.and_then(|it| it.days_until_full);
    out.single(
        "quota_full_in_seconds",
        "The time until the quota is full at this pace.",
        days.map(|days| days.saturating_mul(86_400)),
    )
}

fn write_ladder(report: &Worded<'_>, out: &mut Metrics<'_>) -> io::Result<()> {
    let all = Vec::from_iter(report.ladder.iter().map(|it| (label("step", it.step), it.added)));
    let mut by_group = std::collections::BTreeMap::<_, Gain>::new();
    for (rank, group) in report.groups.iter().enumerate() {
        for it in &group.ladder {
            let sum = by_group
                .entry(format!(
                    "{},{}",
                    label("group", &group_name(rank, group)),
                    label("step", it.step)
                ))
                .or_default();
            sum.bytes = sum.bytes.saturating_add(it.added.bytes);
            sum.monthly_saving += it.added.monthly_saving;
        }
    }
    for (start, scope, gains) in
        [("", "", all), ("group_", " in a group", Vec::from_iter(by_group))]
    {
        let help = format!("What a step of the savings ladder adds to the earlier ones{scope}.");
        out.gauge(
            &format!("{start}step_saving_bytes"),
            &help,
            gains.iter().map(|(labels, it)| (labels.clone(), it.bytes)),
        )?;
        out.gauge(
            &format!("{start}step_monthly_saving_dollars"),
            &help,
            gains.iter().map(|(labels, it)| (labels.clone(), it.monthly_saving)),
        )?;
    }
    Ok(())
}

/// `rank` counts from the costliest group.
fn group_name(rank: usize, group: &Group) -> Cow<'_, str> {
    printable(if rank < MOST_GROUPS { &group.name } else { OTHER_GROUPS })
}
