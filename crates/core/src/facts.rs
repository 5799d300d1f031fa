//! What a scan found, before any rule is applied.

use std::collections::BTreeMap;
use std::time::Duration;

use chkscan_metadata::Kind;
use foldhash::HashSet;
use roaring::RoaringBitmap;

use crate::buckets::{Bucket, Requests};
use crate::cluster::ClusterJob;
use crate::coverage::Coverage;
use crate::name::{Name, Uuid};
use crate::references::{References, listed_place};
use crate::time::Time;
use crate::trash::Trash;
use crate::tree::Tree;
use crate::{layout, path};

/// All that a scan found. An index stores just this.
#[derive(Debug, PartialEq, Eq)]
pub struct Facts {
    /// When the scan began, on the slowest of the stores' clocks. Every age is measured from here.
    pub started: Time,
    /// No listed file can have been written later than this, so a later date is wrong.
    pub horizon: Time,
    /// What it was asked to list.
    pub coverage: Coverage,
    /// Whether checkpoints were looked for again after the listing had ended.
    pub second_look: bool,
    /// Places where Flink's configuration says that checkpoints are or may be, and which the scan
    /// left out or did not find.
    pub unscanned: Vec<Vec<u8>>,
    /// The roots that had files in an earlier scan of the same index, and have none now.
    pub emptied_roots: Vec<Vec<u8>>,
    /// What it found in the trash.
    pub trash: Trash,
    /// What it listed.
    pub tree: Tree,
    /// Every readable `_metadata`, in path order.
    pub checkpoints: Vec<Checkpoint>,
    /// The other files that were read, in path order.
    pub records: Vec<Record>,
    /// In path order.
    pub problems: Vec<Problem>,
    /// What buckets and clusters told it.
    pub surroundings: Surroundings,
}

impl Facts {
    /// Those in `folder` or below it.
    pub fn checkpoints_under(&self, folder: &[u8]) -> &[Checkpoint] {
        let rest =
            &self.checkpoints[self.checkpoints.partition_point(|it| it.folder[..] < *folder)..];
        &rest[..rest.partition_point(|it| it.folder.starts_with(folder))]
    }

    /// Those in `folder` or below it.
    pub fn records_under(&self, folder: &[u8]) -> &[Record] {
        let rest = &self.records[self.records.partition_point(|it| it.path[..] < *folder)..];
        &rest[..rest.partition_point(|it| it.path.starts_with(folder))]
    }

    /// The listed files that a restore from `checkpoint` reads, its `_metadata` among them.
    pub fn needed_by(&self, checkpoint: &Checkpoint) -> RoaringBitmap {
        let mut files = checkpoint.references.resolved();
        files.extend(self.tree.find(&checkpoint.metadata_path()));
        files
    }

    /// Whether `modified` is within the hour before the scan or later, and can be true.
    pub fn is_fresh(&self, modified: Time) -> bool {
        Checkpoint::is_fresh(modified, self.started) && modified <= self.horizon
    }

    /// Whether a `_metadata` in this very folder was read.
    pub fn has_checkpoint_at(&self, folder: &[u8]) -> bool {
        self.checkpoints_under(folder).first().is_some_and(|it| it.folder == folder)
    }

    /// The number and the time of each `chk-N` in a job's folder that was read, whether by the
    /// scan itself or because a cluster relies on it.
    pub fn checkpoints_read_in(&self, job: &[u8]) -> impl Iterator<Item = (u64, Time)> {
        let in_use = self.records_under(job).iter();
        let in_use = in_use.filter(|it| matches!(it.kind, RecordKind::InUse { .. }));
        let scanned = self.checkpoints_under(job).iter().map(|it| (&it.folder[..], it.version));
        let all = scanned.chain(in_use.map(|it| (path::split(&it.path).0, it.version)));
        all.filter(move |(folder, _)| path::parent(folder) == Some(job))
            .filter_map(|(folder, it)| Some((layout::checkpoint_number(folder)?, it.modified)))
    }

    /// The listed files in `taskowned/` whose names are in the inline state of `checkpoints`.
    pub fn named_in_state<'a>(
        &self,
        checkpoints: impl Iterator<Item = &'a Checkpoint>,
    ) -> RoaringBitmap {
        let names: HashSet<_> = checkpoints.flat_map(|it| &it.outline.names_in_state).collect();
        let folders = if names.is_empty() { &[] } else { self.tree.folders() };
        let folders =
            folders.iter().filter(|it| path::folder_name(it.path()) == layout::TASK_OWNED);
        let files = folders.flat_map(|folder| folder.files());
        let named =
            files.filter(|(_, it)| matches!(it.name, Name::Uuid(it) if names.contains(&it)));
        named.map(|(id, _)| id).collect()
    }

    /// Puts the job's paths as the scan sees them, where its own checkpoints of the last hour show
    /// that its tree is mounted elsewhere.
    pub fn see_from_here(&self, job: &mut ClusterJob) {
        let outside = [&mut job.latest, &mut job.restored].into_iter().flatten();
        for folder in outside.filter(|folder| !self.coverage.includes(folder)) {
            let mut own = self.checkpoints.iter().filter(|it| {
                Checkpoint::is_fresh(it.version.modified, self.started)
                    && path::folder_name(layout::job_of_metadata(&it.folder)) == job.id.as_bytes()
            });
            if let Some(listed) = own.find_map(|it| {
                listed_place(&it.references.moves, folder).filter(|it| self.coverage.includes(it))
            }) {
                *folder = listed;
            }
        }
    }

    /// Keeps the names that clusters gave an earlier scan, for the jobs that still have a folder or a savepoint.
    pub fn remember_names(&mut self, earlier: &Self) {
        let Surroundings { cluster_jobs, remembered_names, .. } = &earlier.surroundings;
        let mut known = remembered_names.clone();
        known.extend(cluster_jobs.iter().map(|job| (job.id.clone(), job.name.clone())));
        let folders = if known.is_empty() { &[] } else { self.tree.folders() };
        let traces =
            folders.iter().flat_map(|it| path::ancestors(it.path())).filter_map(|folder| {
                let id = Some(path::folder_name(folder)).filter(|it| layout::is_job_id(it));
                id.or_else(|| layout::writer_of_savepoint(folder))
            });
        let traces: HashSet<_> = traces.collect();
        known.retain(|id, _| {
            let id = id.as_bytes();
            layout::is_distinct_job_id(id)
                && (traces.contains(id) || traces.contains(&id[..layout::ID_IN_SAVEPOINT]))
        });
        self.surroundings.remembered_names = known;
    }
}

/// What is known beyond the files. Each part is empty unless it was asked for.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Surroundings {
    /// One for each bucket.
    pub requests: Vec<Requests>,
    /// Those that were asked about their settings.
    pub buckets: Vec<Bucket>,
    /// The addresses of the clusters that were asked.
    pub clusters: Vec<String>,
    /// What they answered.
    pub cluster_jobs: Vec<ClusterJob>,
    /// By job id: the names that clusters gave an earlier scan.
    pub remembered_names: BTreeMap<String, String>,
}

/// Tells a file from another that its path holds later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// When it was last written.
    pub modified: Time,
    /// In bytes.
    pub size: u64,
    /// From the ETag or the like. `None` if the file could change with no trace in this version.
    pub tag: Option<u32>,
}

/// A checkpoint or savepoint whose `_metadata` was read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    /// The one that holds the `_metadata`.
    pub folder: Vec<u8>,
    /// Of the `_metadata`.
    pub version: Version,
    /// What it says of itself.
    pub outline: Outline,
    /// The files that it names.
    pub references: References,
    /// Whether a later look no longer found it. What it names is kept all the same.
    pub subsumed: bool,
    /// Whether storage, asked again, confirmed that it lacks a file.
    pub broken: bool,
}

impl Checkpoint {
    /// Whether `modified` is within the hour before the scan, or later.
    pub fn is_fresh(modified: Time, scan_started: Time) -> bool {
        modified >= scan_started.minus(Duration::from_secs(3600))
    }

    /// A key to sort by. Ids restart, so time comes first.
    pub fn newest_first(&self) -> impl Ord + use<> {
        std::cmp::Reverse((self.version.modified, self.outline.id))
    }

    /// In its full spelling.
    pub fn metadata_path(&self) -> Vec<u8> {
        [&self.folder, layout::METADATA].concat()
    }
}

/// What a `_metadata` says, apart from its files.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outline {
    /// Flink's counter, which can restart.
    pub id: u64,
    /// `None` if the file does not tell.
    pub kind: Option<Kind>,
    /// `None` if the file does not tell.
    pub retained_on_cancellation: Option<bool>,
    /// The changelog backend wrote some of its state.
    pub has_changelog: bool,
    /// It holds records that were on their way between tasks, so it is unaligned.
    pub has_in_flight_data: bool,
    /// It holds the files of a RocksDB or ForSt database as they are.
    pub has_database_files: bool,
    /// It names parts of merged files, which can be longer than it needs.
    pub has_segments: bool,
    /// The files in `taskowned/` that its inline state mentions, as a write-ahead sink's does.
    pub names_in_state: Box<[Uuid]>,
    /// A write-ahead sink keeps further such names in a state file, or compressed.
    pub hides_names: bool,
    /// A checksum of its operators' ids, which tells one program from another.
    pub program: u64,
    /// The few with the most state, largest first: a name or id, and bytes.
    pub operators: Vec<(String, u64)>,
}

/// A file that was read and is no readable checkpoint.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// In its full spelling.
    pub path: Vec<u8>,
    /// As it was listed.
    pub version: Version,
    /// Why it is no checkpoint.
    pub kind: RecordKind,
    /// Every UUID in its bytes.
    pub mentions: References,
}

/// What a [`Record`] turned out to be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RecordKind {
    /// A `completedCheckpoint*` file, from which a job recovers.
    HighAvailability,
    /// Other software also names files `_metadata`.
    NotFlinks,
    /// It should have been readable, and is also a [`Problem`].
    Troubled(Trouble),
    /// A checkpoint that a cluster's job relies on, read apart from the scan.
    InUse {
        /// See [`Outline::hides_names`].
        hides_names: bool,
    },
}

/// Something that the scan could not read or could not be sure of.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    /// A file, or a folder with its final `/`.
    pub path: Vec<u8>,
    /// What went wrong there.
    pub trouble: Trouble,
}

impl Facts {
    /// Whether a cluster that was asked did not answer.
    pub fn has_silent_cluster(&self) -> bool {
        let first = self.problems.partition_point(|it| &it.path[..] < b"http");
        self.problems.get(first).is_some_and(Problem::is_with_cluster)
    }
}

impl Problem {
    /// For a cluster that did not answer. Its address stands in place of a folder.
    pub fn with_cluster(address: &str, cause: String) -> Self {
        Self { path: path::into_folder(address.into()), trouble: Trouble::Unreachable(cause) }
    }

    /// Whether it is such a one.
    pub fn is_with_cluster(&self) -> bool {
        self.path.starts_with(b"http://") || self.path.starts_with(b"https://")
    }
}

/// The kinds of [`Problem`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trouble {
    /// A folder or file that is denied or cannot be fetched, with the cause.
    Unreachable(String),
    /// A `_metadata` of Flink's that cannot be parsed, with the cause.
    Unreadable(String),
    /// A `_metadata` that is empty or ends early.
    CutShort {
        /// It may still be being written, unless its job has a newer one.
        modified: Time,
    },
    /// The checkpoints in this folder changed under every listing.
    NeverSettled,
}

impl Trouble {
    /// In words, to follow a path and a colon.
    pub fn cause(&self) -> &str {
        match self {
            Self::Unreachable(cause) | Self::Unreadable(cause) => cause,
            Self::CutShort { .. } => "it is empty or cut short",
            Self::NeverSettled => "its checkpoints changed under every listing",
        }
    }
}
