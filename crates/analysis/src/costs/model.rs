//! What a report says, in any format. This is also its JSON; `docs/nightly.md` lists the keys.

use std::collections::BTreeMap;

use chkscan_core::{Tally, Time, Verdict};
use chkscan_engine::text;
use serde::{Serialize, Serializer};

use super::ladder::Rung;
use super::prices::Rate;

#[derive(Serialize)]
pub struct Report {
    /// Why the figures may be short of the truth. Empty for a whole scan.
    pub incomplete: Vec<String>,
    pub schema_version: u32,
    pub ladder: Vec<Rung>,
    #[serde(skip)]
    pub apply_command: String,
    pub ladder_remarks: Vec<String>,
    pub started: Moment,
    pub last_good_scan: Option<Moment>,
    pub roots: Vec<String>,
    /// The `--job` and `--group` that it is narrowed to.
    pub narrowed_to: Vec<String>,
    pub complete: bool,
    #[serde(flatten)]
    pub spend: Spend,
    /// Of all the roots, and in no other figure.
    pub trash_bytes: u64,
    pub saving: Saving,
    pub prices: Vec<Rate>,
    #[serde(skip)]
    pub unused_prices: Vec<String>,
    pub scan_cost: ScanCost,
    pub growth: Growth,
    /// When the scans that growth is measured from began.
    pub compared_with: Periods<Option<Moment>>,
    pub quota: Option<Quota>,
    pub limits: Vec<Limit>,
    /// Most urgent first.
    pub findings: Vec<Finding>,
    pub top_growers: Vec<Change>,
    pub appeared: Vec<Change>,
    pub went: Vec<Change>,
    pub trend: Vec<Point>,
    /// Costliest first, like `jobs`.
    pub groups: Vec<Group>,
    pub applications: Vec<Application>,
    pub jobs: Vec<Job>,
    pub outside_jobs: Spend,
}

#[derive(Clone, Copy)]
pub struct Moment(pub Time);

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
pub struct Share {
    pub files: u64,
    pub bytes: u64,
    pub raw_bytes: u64,
    pub monthly_cost: f64,
}

impl Share {
    pub fn new(Tally { files, bytes, raw_bytes }: Tally, monthly_cost: f64) -> Self {
        Self { files, bytes, raw_bytes, monthly_cost }
    }

    pub fn add(&mut self, other: &Self) {
        self.files += other.files;
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.raw_bytes = self.raw_bytes.saturating_add(other.raw_bytes);
        self.monthly_cost += other.monthly_cost;
    }
}

/// The files in some folders, in all and for each verdict.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Spend {
    pub total: Share,
    #[serde(serialize_with = "crate::amounts::by_verdict")]
    pub totals: [Share; Verdict::ALL.len()],
}

impl Spend {
    pub fn of(&self, verdict: Verdict) -> &Share {
        &self.totals[verdict as usize]
    }

    pub fn add(&mut self, other: &Self) {
        self.total.add(&other.total);
        self.totals.iter_mut().zip(&other.totals).for_each(|(sum, more)| sum.add(more));
    }
}

#[derive(Serialize)]
pub struct Saving {
    pub orphan: f64,
    /// On top of that, with `--complete`.
    pub unproven: f64,
}

#[derive(Serialize)]
pub struct ScanCost {
    pub lists: u64,
    pub reads: u64,
    pub cost: f64,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Periods<T> {
    pub last_scan: T,
    pub days_7: T,
    pub days_30: T,
}

impl<T> Periods<T> {
    pub const NAMES: [&'static str; 3] = ["last_scan", "days_7", "days_30"];

    pub fn from_array([last_scan, days_7, days_30]: [T; 3]) -> Self {
        Self { last_scan, days_7, days_30 }
    }

    pub fn into_array(self) -> [T; 3] {
        [self.last_scan, self.days_7, self.days_30]
    }
}

/// In bytes. `None` where the history does not reach back so far.
pub type Growth = Periods<Option<i64>>;

#[derive(Serialize)]
pub struct Quota {
    pub bytes: u64,
    pub used_bytes: u64,
    /// `None` if nothing shows that it is filling.
    pub days_until_full: Option<u64>,
}

#[derive(Serialize)]
pub struct Limit {
    pub option: &'static str,
    pub exceeded: bool,
    pub message: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum FindingKind {
    BrokenCheckpoint,
    NoRestorePoint,
    UnsureJob,
    SilentCluster,
    StalledJob,
    CrowdedFolder,
    GrowingState,
    VersionedBucket,
    UnfinishedUploads,
    AbandonedJob,
    OldSavepoint,
    SupersededCheckpoint,
    ForgottenCheckpoint,
    UnusedWorkingFolder,
    GoneCluster,
    EmptyFolder,
    Trash,
    UncheckedBucket,
}

impl FindingKind {
    pub const ALL: [(Self, &'static str, &'static str); 18] = [
        (Self::BrokenCheckpoint, "broken-checkpoint", "Broken checkpoints"),
        (Self::NoRestorePoint, "no-restore-point", "Applications with nothing to restore from"),
        (Self::UnsureJob, "unsure-job", "Jobs that were not read in full"),
        (Self::SilentCluster, "silent-cluster", "Clusters that do not answer"),
        (Self::StalledJob, "stalled-job", "Jobs that write but complete no checkpoint"),
        (Self::CrowdedFolder, "crowded-folder", "Folders near HDFS's limit"),
        (Self::GrowingState, "growing-state", "State that only grows"),
        (Self::VersionedBucket, "versioned-bucket", "Versioned buckets"),
        (Self::UnfinishedUploads, "unfinished-uploads", "Unfinished uploads"),
        (Self::AbandonedJob, "abandoned-job", "Abandoned jobs"),
        (Self::OldSavepoint, "old-savepoint", "Old savepoints"),
        (
            Self::SupersededCheckpoint,
            "superseded-checkpoint",
            "Superseded checkpoints that a successor has broken",
        ),
        (
            Self::ForgottenCheckpoint,
            "forgotten-checkpoint",
            "Checkpoints that a running job has forgotten",
        ),
        (
            Self::UnusedWorkingFolder,
            "unused-working-folder",
            "Merged files and ForSt databases that no checkpoint uses",
        ),
        (Self::GoneCluster, "gone-cluster", "HA folders of clusters that are gone"),
        (Self::EmptyFolder, "empty-folder", "Empty folders"),
        (Self::Trash, "trash", "The trash"),
        (Self::UncheckedBucket, "unchecked-bucket", "Bucket settings that were not checked"),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    pub fn title(self) -> &'static str {
        Self::ALL[self as usize].2
    }
}

impl Serialize for FindingKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.name().serialize(serializer)
    }
}

#[derive(Serialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub path: String,
    pub message: String,
    /// What is at stake, where that is storage.
    pub bytes: u64,
    pub monthly_cost: f64,
}

#[derive(Serialize)]
pub struct Change {
    pub folder: String,
    pub bytes: i64,
}

#[derive(Serialize)]
pub struct Point {
    pub started: Moment,
    pub incomplete: bool,
    #[serde(serialize_with = "crate::amounts::by_verdict")]
    pub bytes: [u64; Verdict::ALL.len()],
}

#[derive(Default, Serialize)]
pub struct Group {
    pub name: String,
    pub labels: BTreeMap<String, String>,
    pub jobs: usize,
    #[serde(flatten)]
    pub spend: Spend,
    /// What its jobs need in other groups' folders, and what other groups need in its own.
    pub borrowed_bytes: u64,
    pub lent_bytes: u64,
    pub growth: Growth,
    pub ladder: Vec<Rung>,
}

#[derive(Serialize)]
pub struct Application {
    pub name: String,
    pub declared: bool,
    pub group: String,
    pub runs: usize,
    pub savepoints: usize,
    /// Its HA folders are a part of this.
    #[serde(flatten)]
    pub spend: Spend,
    pub ha_bytes: u64,
}

#[derive(Serialize)]
pub struct Job {
    pub id: String,
    /// If a cluster has told it.
    pub name: Option<String>,
    pub folder: String,
    pub kind: &'static str,
    pub state: &'static str,
    pub group: String,
    pub application: String,
    #[serde(flatten)]
    pub spend: Spend,
    pub borrowed_bytes: u64,
    pub lent_bytes: u64,
    pub depends_on: Vec<Link>,
    pub needed_by: Vec<Link>,
    pub growth: Growth,
    pub last_write: Option<Moment>,
    pub oldest_live_file: Option<Moment>,
    pub spacing_seconds: Option<u64>,
    pub more_checkpoints_fit: Option<u64>,
    /// Newest first.
    pub checkpoints: Vec<Checkpoint>,
    pub operators: Vec<Operator>,
}

#[derive(Clone, Serialize)]
pub struct Link {
    pub folder: String,
    pub bytes: u64,
}

#[derive(Serialize)]
pub struct Checkpoint {
    pub id: u64,
    pub mtime: Moment,
    pub broken: bool,
    pub full_bytes: u64,
    pub exclusive_bytes: u64,
}

#[derive(Serialize)]
pub struct Operator {
    pub name: String,
    pub bytes: u64,
}
