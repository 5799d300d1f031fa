//! The jobs in a tree, and the facts about each.

mod clusters;
mod discover;
mod savepoints;
mod side_folders;

use rayon::prelude::*;

use crate::cluster::ClusterJob;
use crate::facts::Facts;
use crate::layout::{self, Area};
use crate::path;
use crate::time::Time;
use crate::tree::FileId;

use discover::JobFolders;

/// A position in the list of jobs, which is in path order.
pub type JobId = usize;

/// A job's folder, or a savepoint's.
#[derive(Debug, Default)]
pub struct Job {
    /// In its full spelling.
    pub folder: Vec<u8>,
    /// A savepoint is a job of its own, with one checkpoint.
    pub is_savepoint: bool,
    /// Its readable checkpoints, as positions in [`Facts::checkpoints`].
    pub checkpoints: Vec<usize>,
    /// The time of the newest. Ids restart, so they do not tell which that is.
    pub newest_checkpoint: Option<Time>,
    /// The time of its newest file, side folders included.
    pub last_write: Option<Time>,
    /// The time of the oldest file in its own folder.
    pub first_write: Option<Time>,
    /// For a savepoint: the job that wrote it, if the savepoint's name and operators fit only one.
    pub written_by: Option<JobId>,
    /// The application that `--app-by` puts it in, by `safety/declared.rs`.
    pub declared: Option<String>,
    /// For a side folder (changelog, entropy prefix): the folder with the job's checkpoints.
    pub side_of: Option<JobId>,
    /// What `safety/liveness.rs` makes of these facts.
    pub liveness: Liveness,
    /// Whether `safety/doubts.rs` finds that a part of the job went unread.
    pub is_unsure: bool,
    /// The positions of the cluster jobs that have this folder's id, or checkpoint into it.
    reports: Vec<usize>,
    /// A file with an impossible date, which counts for neither of the times above.
    pub(crate) misdated: Option<FileId>,
    pub(crate) has_checkpoint_without_changelog: bool,
}

/// What storage and the clusters show of a job's life.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Liveness {
    /// Its cluster says so, or it has a checkpoint of the last hour and is not known to have ended.
    Running,
    /// It is neither running nor idle.
    #[default]
    Stopped,
    /// It has written nothing for [`crate::Policy::idle`], and no cluster reports it as alive.
    Idle,
}

/// A job's [`Liveness`] as the output shows it, where being unsure outranks the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobState {
    /// See [`Liveness::Running`].
    Running,
    /// See [`Liveness::Stopped`].
    Stopped,
    /// See [`Liveness::Idle`].
    Idle,
    /// Part of it was not read.
    Unsure,
}

impl JobState {
    /// In the order of reports.
    pub const ALL: [Self; 4] = [Self::Running, Self::Stopped, Self::Idle, Self::Unsure];

    /// In any letter case.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|state| state.name().eq_ignore_ascii_case(name))
    }

    /// As the output spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Stopped => "stopped",
            Self::Idle => "idle",
            Self::Unsure => "unsure",
        }
    }
}

impl Job {
    /// The folder's name: the job id, if it has one.
    pub fn name(&self) -> &[u8] {
        path::folder_name(&self.folder)
    }

    /// Whether it is a job of its own with no readable checkpoint, so that nothing shows what it needs.
    pub fn lacks_checkpoint(&self) -> bool {
        self.checkpoints.is_empty() && self.side_of.is_none() && !self.is_savepoint
    }

    /// `job` or `savepoint`
    pub fn kind(&self) -> &'static str {
        if self.is_savepoint { "savepoint" } else { "job" }
    }

    /// What the output shows.
    pub fn state(&self) -> JobState {
        match self.liveness {
            _ if self.is_unsure => JobState::Unsure,
            Liveness::Running => JobState::Running,
            Liveness::Stopped => JobState::Stopped,
            Liveness::Idle => JobState::Idle,
        }
    }

    /// Whether unrelated jobs can write to this folder: it has no job id, or one that many get.
    pub fn can_be_shared(&self) -> bool {
        !self.is_savepoint && !layout::is_distinct_job_id(self.name())
    }

    /// See [`crate::Outline::program`].
    pub(crate) fn program(&self, facts: &Facts) -> Option<u64> {
        Some(facts.checkpoints[*self.checkpoints.first()?].outline.program)
    }

    /// Of several reports with the job's id, one that is alive counts.
    pub(crate) fn report<'a>(&self, facts: &'a Facts) -> Option<&'a ClusterJob> {
        let is_meant = |it: &&ClusterJob| !self.can_be_shared() || it.writes_to(&self.folder);
        self.reports(facts).filter(is_meant).max_by_key(|it| (it.is_alive(), !it.is_outdated))
    }

    pub(crate) fn reports<'a>(&self, facts: &'a Facts) -> impl Iterator<Item = &'a ClusterJob> {
        self.reports.iter().map(|&at| &facts.surroundings.cluster_jobs[at])
    }
}

/// Where a folder stands in the nearest job.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PlaceInJob {
    pub(crate) job: Option<JobId>,
    pub(crate) area: Area,
}

#[derive(Debug)]
pub(crate) struct Jobs {
    pub(crate) all: Vec<Job>,
    /// One for each folder of the tree.
    pub(crate) places: Vec<PlaceInJob>,
}

impl Jobs {
    pub(crate) fn find(facts: &Facts) -> Self {
        let (mut all, folders) = JobFolders::discover(facts);
        let places =
            facts.tree.folders().par_iter().map(|folder| match folders.nearest(folder.path()) {
                Some(id) => {
                    let within = &folder.path()[all[id].folder.len()..];
                    PlaceInJob { job: Some(id), area: Area::of(within, all[id].is_savepoint) }
                }
                None => PlaceInJob { job: None, area: Area::Other },
            });
        let places: Vec<_> = places.collect();

        for (position, checkpoint) in facts.checkpoints.iter().enumerate() {
            if let Some(id) = folders.nearest(layout::job_of_metadata(&checkpoint.folder)) {
                let job = &mut all[id];
                job.checkpoints.push(position);
                job.has_checkpoint_without_changelog |= !checkpoint.outline.has_changelog;
                let written = Some(checkpoint.version.modified).filter(|&it| it <= facts.horizon);
                job.newest_checkpoint = job.newest_checkpoint.max(written);
            }
        }
        for (folder, place) in facts.tree.folders().iter().zip(&places) {
            if let Some(job) = place.job.map(|id| &mut all[id]) {
                for (id, file) in folder.files() {
                    job.first_write =
                        Some(job.first_write.map_or(file.modified, |it| it.min(file.modified)));
                    match file.modified > facts.horizon {
                        true => job.misdated = Some(id),
                        false => job.last_write = job.last_write.max(Some(file.modified)),
                    }
                }
            }
        }
        side_folders::connect(&mut all);
        savepoints::connect(&mut all, facts);
        clusters::connect(&mut all, &folders, &facts.surroundings.cluster_jobs);
        Self { all, places }
    }

    /// The job that `path` is or lies in.
    pub(crate) fn around(&self, path: &[u8]) -> Option<JobId> {
        let at = |folder: &[u8]| self.all.binary_search_by(|job| job.folder[..].cmp(folder)).ok();
        path::ancestors(path::split(path).0).find_map(at)
    }

    /// The job itself, or for a side folder the job that it is a part of.
    pub(crate) fn main_id(&self, job: JobId) -> JobId {
        self.all[job].side_of.unwrap_or(job)
    }

    pub(crate) fn main(&self, job: JobId) -> &Job {
        &self.all[self.main_id(job)]
    }
}
