//! What makes a report fail, for cron and CI.

use chkscan_core::Verdict;
use chkscan_engine::text::{self, count, money, signed_bytes};

use super::model::{FindingKind, Limit, Report};

#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    pub orphan_bytes: Option<u64>,
    /// Since the last scan.
    pub growth: Option<GrowthLimit>,
    pub monthly_cost: Option<f64>,
    pub no_broken: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum GrowthLimit {
    Bytes(u64),
    Percent(f64),
}

impl Limits {
    pub(super) fn check(&self, report: &Report) -> Vec<Limit> {
        let limit = |option, exceeded, message| Limit { option, exceeded, message };
        let (total, orphans) = (report.spend.total, report.spend.of(Verdict::Orphan).bytes);
        let broken = report.count(FindingKind::BrokenCheckpoint);
        let without = report.count(FindingKind::NoRestorePoint);
        let more = if without > 0 {
            format!(", and {} with no restore point", count(without, "application"))
        } else {
            String::new()
        };
        let growth = |most: GrowthLimit| {
            let Some(grown) = report.growth.last_scan else {
                return limit(
                    "--max-growth",
                    false,
                    "there is no earlier scan to measure growth from".into(),
                );
            };
            let (most, words) = match most {
                GrowthLimit::Bytes(bytes) => (bytes as f64, text::bytes(bytes)),
                GrowthLimit::Percent(percent) => {
                    ((total.bytes as f64 - grown as f64) * percent / 100.0, format!("{percent}%"))
                }
            };
            limit(
                "--max-growth",
                grown as f64 > most,
                format!("{} since the last scan, with a limit of {words}", signed_bytes(grown)),
            )
        };
        let all = [
            self.no_broken.then(|| {
                limit(
                    "--fail-on-broken",
                    broken + without > 0,
                    count(broken, "broken checkpoint") + &more,
                )
            }),
            self.orphan_bytes.map(|most| {
                limit(
                    "--max-orphan-bytes",
                    orphans > most,
                    format!(
                        "{} of orphans, with a limit of {}",
                        text::bytes(orphans),
                        text::bytes(most)
                    ),
                )
            }),
            self.growth.map(growth),
            self.monthly_cost.map(|most| {
                limit(
                    "--max-cost",
                    total.monthly_cost > most,
                    format!(
                        "{} a month, with a limit of {}",
                        money(total.monthly_cost),
                        money(most)
                    ),
                )
            }),
        ];
        all.into_iter().flatten().collect()
    }
}
