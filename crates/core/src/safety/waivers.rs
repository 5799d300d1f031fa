//! What the user accepts although it would otherwise stop a clean-up. Each waiver lifts one guard.

use super::doubts::Doubt;
use crate::cluster::ClusterJob;
use crate::coverage::Coverage;
use crate::facts::Facts;
use crate::{layout, path};

/// This job's checkpoints could not be read, and name no file of another job. It holds the job's
/// id, its folder, or a path from there down to what went unread.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnreadJob(pub Vec<u8>);

/// This root is meant to be empty or absent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EmptyRoot(pub Vec<u8>);

/// The job with this id has its checkpoints in the roots, under another path than its cluster gives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OutsideJob(pub Vec<u8>);

/// The job with this id or folder was restored from none of the checkpoints that are dropped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StartingJob(pub Vec<u8>);

/// The cluster at this address no longer exists. It counts only if no server of Flink's answers there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GoneCluster(pub String);

/// All that the user has accepted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Waivers {
    pub unread_jobs: Vec<UnreadJob>,
    pub empty_roots: Vec<EmptyRoot>,
    pub outside_jobs: Vec<OutsideJob>,
    pub starting_jobs: Vec<StartingJob>,
    pub gone_clusters: Vec<GoneCluster>,
}

impl Waivers {
    /// Adds what a value of `--accept-unreadable` stands for: a root, or else one job.
    pub fn accept(&mut self, word: Vec<u8>, coverage: &Coverage) {
        if coverage.roots().contains(&word) {
            return self.empty_roots.push(EmptyRoot(word));
        }
        self.outside_jobs.extend(layout::is_job_id(&word).then(|| OutsideJob(word.clone())));
        self.unread_jobs.push(UnreadJob(word.clone()));
        self.starting_jobs.push(StartingJob(word));
    }

    /// A word that lifts a guard for an unread or an outside job was given for that guard, and
    /// says nothing of what a job of the same name is restored from.
    pub(super) fn keep_to_their_guards(&mut self, facts: &Facts, doubts: &[Doubt]) {
        let outside = Vec::from_iter(jobs_outside(facts));
        self.starting_jobs.retain(|StartingJob(word)| {
            !outside.iter().any(|job| job.id.as_bytes() == word)
                && !doubts.iter().any(|doubt| doubt.hides_references && names(word, doubt))
        });
    }

    /// Whether `doubt` stands in the way of `--complete`. A folder above the job's does not waive
    /// it, since that would also accept tomorrow's problems.
    pub fn is_stopped_by(&self, doubt: &Doubt) -> bool {
        doubt.hides_references && !self.unread_jobs.iter().any(|it| names(&it.0, doubt))
    }

    /// Whether the user has said that this root may hold nothing.
    pub fn allows_empty(&self, root: &[u8]) -> bool {
        self.empty_roots.iter().any(|it| it.0 == root)
    }

    pub(super) fn allows_outside(&self, job: &ClusterJob) -> bool {
        self.outside_jobs.iter().any(|it| it.0 == job.id.as_bytes())
    }

    /// `job` is a folder or an id.
    pub(super) fn allows_starting(&self, job: &[u8]) -> bool {
        self.starting_jobs.iter().any(|it| it.0 == job || it.0 == path::folder_name(job))
    }
}

fn names(word: &[u8], doubt: &Doubt) -> bool {
    word == path::folder_name(&doubt.folder)
        || word.starts_with(&doubt.folder)
            && path::into_folder(doubt.path.clone()).starts_with(word)
}

/// The live jobs whose latest checkpoint is not under the roots.
pub(super) fn jobs_outside(facts: &Facts) -> impl Iterator<Item = &ClusterJob> {
    facts.surroundings.cluster_jobs.iter().filter(|job| {
        job.is_alive() && job.latest.as_ref().is_some_and(|it| !facts.coverage.includes(it))
    })
}
