//! What a report says, in any format. This is also its JSON; `docs/nightly.md` lists the keys.

use std::collections::BTreeMap;

use chkscan_core::{Tally, Time, Verdict};
use serde::{Serialize, Serializer};

use super::prices::Rate;
use crate::text;

#[derive(Serialize)]
pub struct Report {
    /// Why the figures may be short of the truth. Empty for a whole scan.
    pub(crate) incomplete: Vec<String>,
    pub(crate) schema_version: u32,
    pub(crate) started: Moment,
    pub(crate) last_good_scan: Option<Moment>,
    pub(crate) roots: Vec<String>,
    /// The `--job` and `--group` that it is narrowed to.
    pub(crate) narrowed_to: Vec<String>,
    pub(crate) complete: bool,
    #[serde(flatten)]
    pub(crate) spend: Spend,
    pub(crate) saving: Saving,
    pub(crate) prices: Vec<Rate>,
    #[serde(skip)]
    pub(crate) unused_prices: Vec<String>,
    pub(crate) scan_cost: ScanCost,
    pub(crate) growth: Growth,
    /// When the scans that growth is measured from began.
    pub(crate) compared_with: Periods<Option<Moment>>,
    pub(crate) quota: Option<Quota>,
    pub(crate) limits: Vec<Limit>,
    /// Most urgent first.
    pub(crate) findings: Vec<Finding>,
    pub(crate) top_growers: Vec<Change>,
    pub(crate) appeared: Vec<Change>,
    pub(crate) went: Vec<Change>,
    pub(crate) trend: Vec<Point>,
    /// Costliest first, like `jobs`.
    pub(crate) groups: Vec<Group>,
    pub(crate) jobs: Vec<Job>,
    pub(crate) outside_jobs: Spend,
}

#[derive(Clone, Copy)]
pub(crate) struct Moment(pub(crate) Time);

impl std::fmt::Display for Moment {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&text::timestamp(self.0))
    }
}

impl Serialize for Moment {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[derive(Clone, Copy, Default, Serialize)]
pub(crate) struct Share {
    pub(crate) files: u64,
    pub(crate) bytes: u64,
    pub(crate) raw_bytes: u64,
    pub(crate) monthly_cost: f64,
}

impl Share {
    pub(crate) fn new(Tally { files, bytes, raw_bytes }: Tally, monthly_cost: f64) -> Self {
        Self { files, bytes, raw_bytes, monthly_cost }
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.files += other.files;
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.raw_bytes = self.raw_bytes.saturating_add(other.raw_bytes);
        self.monthly_cost += other.monthly_cost;
    }
}

/// The files in some folders, in all and for each verdict.
#[derive(Clone, Copy, Default, Serialize)]
pub(crate) struct Spend {
    pub(crate) total: Share,
    #[serde(serialize_with = "crate::amounts::by_verdict")]
    pub(crate) totals: [Share; Verdict::ALL.len()],
}

impl Spend {
    pub(crate) fn of(&self, verdict: Verdict) -> &Share {
        &self.totals[verdict as usize]
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.total.add(&other.total);
        self.totals.iter_mut().zip(&other.totals).for_each(|(sum, more)| sum.add(more));
    }
}

#[derive(Serialize)]
pub(crate) struct Saving {
    pub(crate) orphan: f64,
    /// On top of that, with `--complete`.
    pub(crate) unproven: f64,
}

#[derive(Serialize)]
pub(crate) struct ScanCost {
    pub(crate) lists: u64,
    pub(crate) reads: u64,
    pub(crate) cost: f64,
}

#[derive(Clone, Copy, Default, Serialize)]
pub(crate) struct Periods<T> {
    pub(crate) last_scan: T,
    pub(crate) days_7: T,
    pub(crate) days_30: T,
}

impl<T> Periods<T> {
    pub(crate) const NAMES: [&'static str; 3] = ["last_scan", "days_7", "days_30"];

    pub(crate) fn from_array([last_scan, days_7, days_30]: [T; 3]) -> Self {
        Self { last_scan, days_7, days_30 }
    }

    pub(crate) fn into_array(self) -> [T; 3] {
        [self.last_scan, self.days_7, self.days_30]
    }
}

/// In bytes. `None` where the history does not reach back so far.
pub(crate) type Growth = Periods<Option<i64>>;

#[derive(Serialize)]
pub(crate) struct Quota {
    pub(crate) bytes: u64,
    pub(crate) used_bytes: u64,
    /// `None` if nothing shows that it is filling.
    pub(crate) days_until_full: Option<u64>,
}

#[derive(Serialize)]
pub(crate) struct Limit {
    pub(crate) option: &'static str,
    pub(crate) exceeded: bool,
    pub(crate) message: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    BrokenCheckpoint,
    UnsureJob,
    StalledJob,
    CrowdedFolder,
    GrowingState,
    VersionedBucket,
    UnfinishedUploads,
    AbandonedJob,
    OldSavepoint,
    UncheckedBucket,
}

impl Kind {
    pub(crate) const ALL: [(Self, &'static str, &'static str); 10] = [
        (Self::BrokenCheckpoint, "broken-checkpoint", "Broken checkpoints"),
        (Self::UnsureJob, "unsure-job", "Jobs that were not read in full"),
        (Self::StalledJob, "stalled-job", "Jobs that write but complete no checkpoint"),
        (Self::CrowdedFolder, "crowded-folder", "Folders near HDFS's limit"),
        (Self::GrowingState, "growing-state", "State that only grows"),
        (Self::VersionedBucket, "versioned-bucket", "Versioned buckets"),
        (Self::UnfinishedUploads, "unfinished-uploads", "Unfinished uploads"),
        (Self::AbandonedJob, "abandoned-job", "Abandoned jobs"),
        (Self::OldSavepoint, "old-savepoint", "Old savepoints"),
        (Self::UncheckedBucket, "unchecked-bucket", "Bucket settings that were not checked"),
    ];

    pub(crate) fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    pub(crate) fn title(self) -> &'static str {
        Self::ALL[self as usize].2
    }
}

impl Serialize for Kind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.name().serialize(serializer)
    }
}

#[derive(Serialize)]
pub(crate) struct Finding {
    pub(crate) kind: Kind,
    pub(crate) path: String,
    pub(crate) message: String,
    /// What is at stake, where that is storage.
    pub(crate) bytes: u64,
    pub(crate) monthly_cost: f64,
}

#[derive(Serialize)]
pub(crate) struct Change {
    pub(crate) folder: String,
    pub(crate) bytes: i64,
}

#[derive(Serialize)]
pub(crate) struct Point {
    pub(crate) started: Moment,
    pub(crate) incomplete: bool,
    #[serde(serialize_with = "crate::amounts::by_verdict")]
    pub(crate) bytes: [u64; Verdict::ALL.len()],
}

#[derive(Default, Serialize)]
pub(crate) struct Group {
    pub(crate) name: String,
    pub(crate) labels: BTreeMap<String, String>,
    pub(crate) jobs: usize,
    #[serde(flatten)]
    pub(crate) spend: Spend,
    /// What its jobs need in other groups' folders, and what other groups need in its own.
    pub(crate) borrowed_bytes: u64,
    pub(crate) lent_bytes: u64,
    pub(crate) growth: Growth,
}

#[derive(Serialize)]
pub(crate) struct Job {
    pub(crate) id: String,
    /// If a cluster has told it.
    pub(crate) name: Option<String>,
    pub(crate) folder: String,
    pub(crate) kind: &'static str,
    pub(crate) state: &'static str,
    pub(crate) group: String,
    #[serde(flatten)]
    pub(crate) spend: Spend,
    pub(crate) borrowed_bytes: u64,
    pub(crate) lent_bytes: u64,
    pub(crate) depends_on: Vec<Link>,
    pub(crate) needed_by: Vec<Link>,
    pub(crate) growth: Growth,
    pub(crate) last_write: Option<Moment>,
    pub(crate) oldest_live_file: Option<Moment>,
    pub(crate) spacing_seconds: Option<u64>,
    pub(crate) more_checkpoints_fit: Option<u64>,
    /// Newest first.
    pub(crate) checkpoints: Vec<Checkpoint>,
    pub(crate) operators: Vec<Operator>,
}

#[derive(Clone, Serialize)]
pub(crate) struct Link {
    pub(crate) folder: String,
    pub(crate) bytes: u64,
}

#[derive(Serialize)]
pub(crate) struct Checkpoint {
    pub(crate) id: u64,
    pub(crate) mtime: Moment,
    pub(crate) broken: bool,
    pub(crate) full_bytes: u64,
    pub(crate) exclusive_bytes: u64,
}

#[derive(Serialize)]
pub(crate) struct Operator {
    pub(crate) name: String,
    pub(crate) bytes: u64,
}
