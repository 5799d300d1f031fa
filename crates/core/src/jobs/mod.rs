//! The jobs in a tree, and what the rules need to know about each.

mod clusters;
mod discover;
mod doubts;
mod side_folders;
mod suspicions;

use rayon::prelude::*;

use crate::facts::{Checkpoint, Facts};
use crate::layout::{self, Area};
use crate::path;
use crate::rules::Policy;
use crate::time::Time;

use discover::JobFolders;
pub use doubts::Doubt;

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
    /// For a side folder (changelog, entropy prefix): the folder with the job's checkpoints.
    pub side_of: Option<JobId>,
    /// A position among the facts' cluster jobs.
    pub(crate) cluster_job: Option<usize>,
    /// Its folder is named after a job id, and not the all-zero one.
    pub(crate) has_own_id: bool,
    pub(crate) running: bool,
    pub(crate) idle: bool,
    pub(crate) unsure: bool,
    pub(crate) has_checkpoint: bool,
    pub(crate) has_checkpoint_without_changelog: bool,
    /// Another job may be writing to this folder, with no `_metadata` to show for it.
    pub(crate) may_hide_another: bool,
    /// The time of the newest checkpoint, if the job is up and has long completed no other.
    pub(crate) stalled_since: Option<Time>,
    /// If it is running: the time of the oldest file in this folder that the newest checkpoint names.
    pub(crate) oldest_file_in_use: Option<Time>,
}

/// What storage shows of a job's life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobState {
    /// It has a checkpoint of the last hour.
    Running,
    /// Neither running nor idle.
    Stopped,
    /// Nothing was written to it for [`Policy::idle`].
    Idle,
    /// Part of it was not read.
    Unsure,
}

impl JobState {
    /// In the order of reports.
    pub const ALL: [Self; 4] = [Self::Running, Self::Stopped, Self::Idle, Self::Unsure];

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

    /// Being unsure outranks the others.
    pub fn state(&self) -> JobState {
        match self {
            Self { unsure: true, .. } => JobState::Unsure,
            Self { running: true, .. } => JobState::Running,
            Self { idle: true, .. } => JobState::Idle,
            _ => JobState::Stopped,
        }
    }
}

/// Where a folder stands in the nearest job.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub(crate) job: Option<JobId>,
    pub(crate) area: Area,
}

#[derive(Debug)]
pub(crate) struct Jobs {
    pub(crate) all: Vec<Job>,
    /// One for each folder of the tree.
    pub(crate) places: Vec<Place>,
    pub(crate) doubts: Vec<Doubt>,
}

impl Jobs {
    pub(crate) fn survey(facts: &Facts, policy: &Policy) -> Self {
        let (mut all, folders) = JobFolders::discover(facts, policy);
        let places =
            facts.tree.folders().par_iter().map(|folder| match folders.nearest(folder.path()) {
                Some(id) => {
                    let within = &folder.path()[all[id].folder.len()..];
                    Place { job: Some(id), area: Area::of(within, all[id].is_savepoint) }
                }
                None => Place { job: None, area: Area::Other },
            });
        let places: Vec<_> = places.collect();

        for (position, checkpoint) in facts.checkpoints.iter().enumerate() {
            if let Some(id) = folders.nearest(layout::job_of_metadata(&checkpoint.folder)) {
                all[id].add_checkpoint(position, checkpoint, facts.started);
            }
        }
        read_file_times(&mut all, &places, facts);
        let doubts = doubts::collect(facts, &all, &folders);
        for id in doubts.iter().filter_map(|doubt| doubt.job) {
            all[id].unsure = true;
        }
        side_folders::connect(&mut all, policy.complete);

        let idle_before = facts.started.minus(policy.idle);
        for job in &mut all {
            job.idle = job.last_write.is_none_or(|time| time < idle_before);
        }
        clusters::connect(&mut all, &folders, &facts.surroundings.cluster_jobs);
        Self { all, places, doubts }
    }
}

impl Job {
    fn add_checkpoint(&mut self, position: usize, checkpoint: &Checkpoint, now: Time) {
        self.checkpoints.push(position);
        self.has_checkpoint = true;
        self.has_checkpoint_without_changelog |= !checkpoint.outline.has_changelog;
        self.running |= Checkpoint::is_fresh(checkpoint.version.modified, now);
        self.newest_checkpoint = self.newest_checkpoint.max(Some(checkpoint.version.modified));
    }
}

fn read_file_times(jobs: &mut [Job], places: &[Place], facts: &Facts) {
    for (folder, place) in facts.tree.folders().iter().zip(places) {
        if let Some(job) = place.job.map(|id| &mut jobs[id]) {
            job.last_write =
                job.last_write.max(folder.files().map(|(_, file)| file.modified).max());
        }
    }
    let jobs = jobs.par_iter_mut().enumerate();
    jobs.filter(|(_, job)| job.running && !job.is_savepoint).for_each(|(id, job)| {
        let oldest_named_here = |checkpoint: &Checkpoint| {
            let files = facts.tree.files(&checkpoint.references.files);
            let here = files.filter(|&(_, folder, _)| places[folder].job == Some(id));
            here.map(|(_, _, file)| file.modified).min()
        };
        let checkpoints = job.checkpoints.iter().map(|&position| &facts.checkpoints[position]);
        let newest = checkpoints.filter(|it| Some(it.version.modified) == job.newest_checkpoint);
        // On a tie there is no telling which is newer, so the one that keeps most counts.
        job.oldest_file_in_use =
            newest.map(oldest_named_here).reduce(|a, b| Some(a?.max(b?))).flatten();
    });
}
