//! `report`: what the checkpoints cost, whose they are, what grew, and what is wrong. This builds
//! the one [`Report`] that is written in each format.

mod broken;
mod buckets;
mod findings;
mod gains;
mod jobs;
pub mod ladder;
pub mod leftovers;
mod limits;
pub mod model;
pub mod prices;
pub(crate) mod trends;

use std::time::Duration;

use chkscan_core::{Totals, Verdict, path};
use chkscan_engine::Selection;
use chkscan_engine::groups::Membership;
use chkscan_engine::text::count;
use chkscan_index::{Error, History};
use rayon::prelude::*;

use crate::SCHEMA_VERSION;
use crate::summary::Summary;
use ladder::{Ladder, Offers};

use jobs::Loans;
use model::{FindingKind, Moment, Quota, Saving, ScanCost, Share};
use prices::{Bill, Usage, cost_of_requests};
use trends::Trends;

pub use limits::{GrowthLimit, Limits};
pub use model::Report;
pub use prices::Price;

const DOUBTS_NAMED: usize = 3;

pub struct Settings {
    pub prices: Vec<Price>,
    /// For the selected bytes, replicas included.
    pub quota: Option<u64>,
    pub old_savepoint: Duration,
    /// The most entries that HDFS allows in a folder.
    pub folder_limit: usize,
    pub limits: Limits,
    pub offers: Offers,
}

/// What every part of a report draws on.
struct ReportInputs<'a> {
    selection: &'a Selection,
    settings: &'a Settings,
    bill: Bill<'a>,
    trends: Trends,
    loans: Loans,
    /// One for each job.
    memberships: Vec<Membership>,
}

impl Report {
    pub fn new(
        selection: &Selection,
        history: &History,
        settings: &Settings,
    ) -> Result<Self, Error> {
        let (judgement, facts) = (&selection.judgement, &*selection.judgement.facts);
        let ((bill, mut ladder), (trends, loans)) = rayon::join(
            || {
                let bill = Bill::new(judgement, &settings.prices);
                let ladder = Ladder::new(selection, &settings.offers, &bill);
                (bill, ladder)
            },
            || (Trends::new(selection, history), Loans::new(judgement)),
        );
        let memberships =
            (0..judgement.jobs().len()).into_par_iter().map(|id| selection.group(id)).collect();
        let inputs =
            ReportInputs { selection, settings, bill, trends: trends?, loans, memberships };
        let (bill, trends, summary) = (&inputs.bill, &inputs.trends, Summary::new(selection));
        let Summary { rows, totals, .. } = &summary;
        let mut applications =
            Vec::from_par_iter(summary.applications().par_iter().map(|it| inputs.application(it)));
        applications
            .sort_by(|a, b| b.spend.total.monthly_cost.total_cmp(&a.spend.total.monthly_cost));

        let (outside_totals, mut usage) = match selection.includes(None) {
            true => (*judgement.totals(None), bill.usage[judgement.jobs().len()].clone()),
            false => (Totals::default(), Usage::default()),
        };
        let outside_jobs = inputs.spend(&outside_totals, &usage);
        rows.iter().for_each(|row| usage.add(&bill.usage[row.id]));
        let spend = inputs.spend(totals, &usage);
        let quota = settings.quota.map(|bytes| quota(bytes, &spend.total, trends));
        let free = quota.as_ref().map(|it| it.bytes.saturating_sub(it.used_bytes));

        let mut jobs: Vec<_> = rows
            .par_iter()
            .map(|row| inputs.job(row, &inputs.memberships[row.id].name, free))
            .collect();
        let (mut groups, findings) = rayon::join(
            || inputs.groups(rows, &jobs, &outside_jobs),
            || inputs.findings(rows, &jobs),
        );
        jobs.sort_by(|a, b| b.spend.total.monthly_cost.total_cmp(&a.spend.total.monthly_cost));
        groups.sort_by(|a, b| b.spend.total.monthly_cost.total_cmp(&a.spend.total.monthly_cost));

        groups
            .iter_mut()
            .for_each(|it| it.ladder = ladder.by_group.remove(&it.name).unwrap_or_default());

        let requests = &facts.surroundings.requests;
        let orphan = bill.saving(&usage, &[Verdict::Orphan]);
        let [top_growers, appeared, went] = trends.changes();
        let mut report = Self {
            incomplete: shortfalls(selection, trends),
            schema_version: SCHEMA_VERSION,
            ladder: ladder.rungs,
            apply_command: ladder.apply_command,
            ladder_remarks: ladder.remarks,
            started: Moment(facts.started),
            last_good_scan: trends.points.iter().rfind(|it| !it.incomplete).map(|it| it.started),
            roots: facts.coverage.roots().iter().map(|root| path::display(root).into()).collect(),
            narrowed_to: selection.words(),
            complete: judgement.policy.complete,
            spend,
            trash_bytes: facts.trash.size.bytes,
            saving: Saving {
                orphan,
                unproven: bill.saving(&usage, &[Verdict::Orphan, Verdict::Unproven]) - orphan,
            },
            prices: bill.rates(&usage),
            unused_prices: bill.unused_prices(),
            scan_cost: ScanCost {
                lists: requests.iter().map(|it| it.lists).sum(),
                reads: requests.iter().map(|it| it.reads).sum(),
                cost: cost_of_requests(requests),
            },
            growth: trends.growth(),
            compared_with: trends.compared_with(),
            quota,
            limits: Vec::new(),
            findings,
            top_growers,
            appeared,
            went,
            trend: inputs.trends.points,
            groups,
            applications,
            jobs,
            outside_jobs,
        };
        report.limits = settings.limits.check(&report);
        Ok(report)
    }

    /// Each limit that is passed: its option, and by how much.
    pub fn exceeded(&self) -> impl Iterator<Item = String> {
        self.limits
            .iter()
            .filter(|it| it.exceeded)
            .map(|it| format!("{}: {}", it.option, it.message))
    }

    pub fn is_incomplete(&self) -> bool {
        !self.incomplete.is_empty()
    }

    /// What each given price is for, if it applies to nothing.
    pub fn unused_prices(&self) -> &[String] {
        &self.unused_prices
    }

    pub fn has_assumed_price(&self) -> bool {
        self.prices.iter().any(|it| it.assumed)
    }

    pub fn count(&self, kind: FindingKind) -> usize {
        self.findings.iter().filter(|it| it.kind == kind).count()
    }
}

fn quota(bytes: u64, total: &Share, trends: &Trends) -> Quota {
    let free = bytes.saturating_sub(total.raw_bytes);
    let replicas = total.raw_bytes as f64 / total.bytes.max(1) as f64;
    let days = trends
        .bytes_per_day()
        .filter(|&it| it > 0.0)
        .map(|it| (free as f64 / (it * replicas)) as u64);
    Quota {
        bytes,
        used_bytes: total.raw_bytes,
        days_until_full: if free == 0 { Some(0) } else { days },
    }
}

/// Of the whole scan, since what went unread in one job can name the files of any.
pub(crate) fn shortfalls(selection: &Selection, trends: &Trends) -> Vec<String> {
    let doubts = selection.judgement.doubts();
    let mut all = Vec::from_iter(
        doubts
            .iter()
            .take(DOUBTS_NAMED)
            .map(|it| format!("{}: {}", path::display(&it.path), it.cause)),
    );
    if doubts.len() > DOUBTS_NAMED {
        all.push(format!("and {}", count(doubts.len() - DOUBTS_NAMED, "more problem")));
    }
    if all.is_empty() && trends.points.last().is_some_and(|now| now.incomplete) {
        all.push("a root has lost all its files since an earlier scan; is a mount missing?".into());
    }
    all
}
