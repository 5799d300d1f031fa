//! A [`Report`] in each of its formats.

mod csv;
mod html;
mod markdown;
mod prometheus;

use std::io::{self, Write};

use chkscan_analysis::costs::Report;
use chkscan_analysis::costs::model::{Change, Finding, FindingKind};
use chkscan_engine::text::{self, count, money, signed_bytes};

use crate::write_json;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Html,
    Markdown,
    Csv,
    Json,
    Prometheus,
}

/// Findings of one kind, with their sums.
struct Section<'a> {
    kind: FindingKind,
    findings: &'a [Finding],
    /// Such as `3, with 1.5 GiB at $0.03 a month`.
    extent: String,
}

pub fn write(report: &Report, format: Format, out: &mut dyn Write) -> io::Result<()> {
    let report = &Worded(report);
    match format {
        Format::Html => html::write(report, out),
        Format::Markdown => markdown::write(report, out),
        Format::Csv => csv::write(report, out),
        Format::Json => write_json(out, report.0),
        Format::Prometheus => prometheus::write(report, out),
    }
}

/// A report, with the phrases that several formats share.
struct Worded<'a>(&'a Report);

impl std::ops::Deref for Worded<'_> {
    type Target = Report;

    fn deref(&self) -> &Report {
        self.0
    }
}

impl Worded<'_> {
    /// The warning that opens every format, if one is due.
    fn shortfall(&self) -> Option<String> {
        let causes = text::printable(&self.incomplete.join("; ")).into_owned();
        (!causes.is_empty()).then(|| format!("Incomplete scan: {causes}"))
    }

    fn subject(&self) -> String {
        let roots = if self.roots.len() > 3 {
            count(self.roots.len(), "root")
        } else {
            self.roots.join(", ")
        };
        let part = if self.narrowed_to.is_empty() {
            String::new()
        } else {
            format!("{} in ", self.narrowed_to.join(", "))
        };
        text::printable(&(part + &roots)).into()
    }

    fn sections(&self) -> Vec<Section<'_>> {
        let section = |findings| {
            let all: &[Finding] = findings;
            let (bytes, cost) = all.iter().fold((0u64, 0.0), |sum, it| {
                (sum.0.saturating_add(it.bytes), sum.1 + it.monthly_cost)
            });
            let stake = if bytes == 0 {
                String::new()
            } else {
                format!(", with {} at {} a month", text::bytes(bytes), money(cost))
            };
            Section {
                kind: all[0].kind,
                findings,
                extent: text::grouped(all.len() as u64) + &stake,
            }
        };
        self.findings.chunk_by(|a, b| a.kind == b.kind).map(section).collect()
    }

    /// Each period that the history reaches, with the growth in it.
    fn growths(&self) -> Vec<(String, String)> {
        let periods =
            self.growth.into_array().into_iter().zip(self.compared_with.into_array()).enumerate();
        let describe = |(nth, (bytes, since)): (
            usize,
            (Option<i64>, Option<chkscan_analysis::costs::model::Moment>),
        )| {
            let days = (since?.0.age_at(self.started.0).as_secs_f64() / 86_400.0).round();
            Some((
                if nth == 0 { "since the last scan".into() } else { format!("in {days} days") },
                signed_bytes(bytes?),
            ))
        };
        periods.filter_map(describe).collect()
    }

    /// Each kind of change since the last scan that there is any of.
    fn changes(&self) -> Vec<(&'static str, &[Change])> {
        let all = [
            ("Grew most", &self.top_growers[..]),
            ("Appeared", &self.appeared),
            ("Went", &self.went),
        ];
        all.into_iter().filter(|(_, changes)| !changes.is_empty()).collect()
    }

    /// What stands between deleting and saving.
    fn saving_caveat(&self) -> &'static str {
        if self.count(FindingKind::VersionedBucket) > 0 { ", once old versions expire" } else { "" }
    }

    /// The end of a sentence on what the orphans cost.
    fn saving_with_all_steps(&self) -> String {
        let all = self.ladder.last().map_or(0.0, |it| it.total.monthly_saving);
        match money(all) {
            all_in_words if all > self.saving.orphan + self.saving.unproven + 0.005 => {
                format!("; {all_in_words} with every step above")
            }
            _ => String::new(),
        }
    }

    fn quota_outlook(&self) -> Option<String> {
        let quota = self.quota.as_ref()?;
        let outlook = match quota.days_until_full {
            _ if quota.used_bytes >= quota.bytes => "it is full".into(),
            Some(days) => format!("full in {} at this pace", count(days, "day")),
            None => "it is not growing, or there is no earlier day to compare with".to_owned(),
        };
        Some(format!(
            "{} of {} used; {outlook}",
            text::bytes(quota.used_bytes),
            text::bytes(quota.bytes)
        ))
    }

    fn price_notes(&self) -> Vec<String> {
        let rates = self.prices.iter().map(|rate| {
            let label = if rate.assumed { "Assumed price" } else { "Price" };
            let number = format!("{:.5}", rate.per_gib_month);
            let number = number.trim_end_matches('0').trim_end_matches('.');
            format!("{label}: ${number} a GiB-month for {}.", text::printable(&rate.applies_to))
        });
        let scan = &self.scan_cost;
        let requests = (scan.lists + scan.reads > 0).then(|| {
            let (lists, reads) = (count(scan.lists, "listing"), count(scan.reads, "read"));
            format!("The scan took {lists} and {reads}: ${:.4} at S3's list prices.", scan.cost)
        });
        rates.chain(requests).collect()
    }
}
