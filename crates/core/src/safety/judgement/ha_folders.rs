//! The folders in which clusters keep what high availability recovers from.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use roaring::RoaringBitmap;

use super::Judgement;
use crate::facts::RecordKind;
use crate::jobs::JobId;
use crate::name::Name;
use crate::time::Time;
use crate::{layout, path};

/// How the names of the files start that describe a job. Flink 2 has renamed the first.
const JOB_GRAPHS: [&[u8]; 2] = [b"submittedJobGraph", b"submittedExecutionPlan"];
const APPLICATION: &[u8] = b"submittedApplication";
/// Flink ends each of these names with so many random characters.
const RANDOM_LEN: usize = 12;

/// One cluster's folder below `high-availability.storageDir`.
#[derive(Debug, Default)]
pub struct HaFolder {
    /// In its full spelling.
    pub folder: Vec<u8>,
    /// Its checkpoint records, job graphs and blobs.
    pub files: RoaringBitmap,
    /// The time of the newest.
    pub last_write: Option<Time>,
    /// The scanned jobs that its records and blobs are for.
    pub jobs: BTreeSet<JobId>,
    /// The ids of the jobs that it has blobs for.
    pub(crate) job_ids: BTreeSet<Vec<u8>>,
    /// Whether it describes a job that no checkpoint record accounts for.
    pub(crate) has_job_without_record: bool,
    /// Whether a record names no listed file, as with inline state, so that it can be any job's.
    pub(crate) has_record_of_unknown_job: bool,
    /// The jobs whose files its records name, each with the time of its newest record.
    pub(crate) recorded_jobs: BTreeMap<JobId, Time>,
}

/// What an HA folder holds to describe its jobs.
#[derive(Default)]
struct Descriptions {
    graphs: usize,
    applications: usize,
    newest: Option<Time>,
}

/// The jobs that a folder's records are for, each with the time of its newest record.
type Recorded = BTreeMap<Option<JobId>, Time>;

pub(super) fn find(judgement: &Judgement) -> Vec<HaFolder> {
    let (facts, tree) = (&judgement.facts, &judgement.facts.tree);
    let is_of = |name: &[u8], start: &[u8]| {
        let rest = name.strip_prefix(start).unwrap_or_default();
        rest.len() == RANDOM_LEN && rest.iter().all(u8::is_ascii_alphanumeric)
    };
    let mut found: BTreeMap<&[u8], (HaFolder, Descriptions)> = BTreeMap::new();
    for folder in tree.folders() {
        let blobs = path::parent(folder.path()).filter(|it| path::folder_name(it) == b"blob");
        let job_id = path::folder_name(folder.path())
            .strip_prefix(b"job_")
            .filter(|it| layout::is_job_id(it));
        // The names that are no UUIDs come first.
        for (id, file) in folder.files() {
            let Name::Other(name) = &file.name else { break };
            let is_graph = JOB_GRAPHS.iter().any(|start| is_of(name, start));
            let is_application = is_of(name, APPLICATION);
            let top = match blobs.and_then(path::parent) {
                _ if is_graph || is_application || is_of(name, layout::HA_RECORD_PREFIX) => {
                    folder.path()
                }
                Some(top) if job_id.is_some() && name.starts_with(b"blob_") => top,
                _ => continue,
            };
            let (it, described) = found.entry(top).or_default();
            it.files.insert(id);
            it.last_write = it.last_write.max(Some(file.modified));
            it.job_ids.extend(job_id.map(<[u8]>::to_vec));
            described.graphs += usize::from(is_graph);
            described.applications += usize::from(is_application);
            described.newest = described.newest.max(is_graph.then_some(file.modified));
        }
    }

    // A record names the files of earlier jobs too, so only its newest file shows whose it is.
    let mut recorded: HashMap<&[u8], Recorded> = HashMap::default();
    for record in facts.records.iter().filter(|it| it.kind == RecordKind::HighAvailability) {
        let newest = tree.files(&record.mentions.files).max_by_key(|it| it.2.modified);
        let job = newest.and_then(|it| judgement.main_job_of_folder(it.1));
        let jobs = recorded.entry(path::split(&record.path).0).or_default();
        let newest = jobs.entry(job).or_insert(record.version.modified);
        *newest = record.version.modified.max(*newest);
    }
    let mut by_id: HashMap<&[u8], Vec<JobId>> = HashMap::default();
    for (id, job) in judgement.jobs().iter().enumerate().filter(|_| !found.is_empty()) {
        if job.side_of.is_none() && layout::is_distinct_job_id(job.name()) {
            by_id.entry(job.name()).or_default().push(id);
        }
    }
    let finish = |(top, (mut it, described)): (&[u8], (HaFolder, Descriptions))| {
        let recorded = recorded.remove(top).unwrap_or_default();
        let newest_record = recorded.values().max().copied();
        it.recorded_jobs = recorded.iter().filter_map(|(&job, &time)| Some((job?, time))).collect();
        it.jobs.extend(it.recorded_jobs.keys());
        it.has_record_of_unknown_job = recorded.contains_key(&None);
        // A record of an unknown job may be one more of a known job.
        let accounted = it.jobs.len().max(usize::from(!recorded.is_empty()));
        let mut ids = BTreeSet::from_iter(it.job_ids.iter().map(Vec::as_slice));
        ids.extend(
            it.jobs
                .iter()
                .map(|&id| judgement.jobs()[id].name())
                .filter(|it| layout::is_job_id(it)),
        );
        let jobs = described.graphs.max(described.applications);
        it.has_job_without_record =
            jobs > 0 && (jobs.max(ids.len()) > accounted || described.newest > newest_record);
        it.jobs.extend(it.job_ids.iter().filter_map(|id| by_id.get(&id[..])).flatten());
        HaFolder { folder: top.into(), ..it }
    };
    found.into_iter().map(finish).collect()
}
