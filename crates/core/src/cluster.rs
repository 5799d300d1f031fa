//! What a Flink cluster says of its jobs. That only ever keeps more files.

use crate::facts::Facts;
use crate::references::listed_place;
use crate::{layout, path};

/// A job as a cluster's REST API reports it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClusterJob {
    /// 32 hex digits.
    pub id: String,
    /// As its author chose it, so any text.
    pub name: String,
    /// As Flink spells it, such as `RUNNING`. Empty for what is only remembered of it.
    pub state: String,
    /// The folder of its latest checkpoint, if it is alive and has one on storage.
    pub latest: Option<Vec<u8>>,
    /// The same for what it was last restored from.
    pub restored: Option<Vec<u8>>,
}

impl ClusterJob {
    /// A state that is unknown counts as alive.
    pub fn is_alive_in(state: &str) -> bool {
        !matches!(state, "" | "FINISHED" | "CANCELED" | "FAILED")
    }

    /// Whether it runs, or can come to run again.
    pub fn is_alive(&self) -> bool {
        Self::is_alive_in(&self.state)
    }

    /// The folders of those that it relies on.
    pub fn checkpoints(&self) -> impl Iterator<Item = &Vec<u8>> {
        self.latest.iter().chain(&self.restored)
    }
}

impl Facts {
    /// Puts the job's paths as the scan sees them, where its own checkpoints show that its tree
    /// is mounted elsewhere.
    pub fn see_from_here(&self, job: &mut ClusterJob) {
        let outside = [&mut job.latest, &mut job.restored].into_iter().flatten();
        for folder in outside.filter(|folder| !self.coverage.includes(folder)) {
            let own = self.checkpoints.iter().filter(|it| {
                path::folder_name(layout::job_of_metadata(&it.folder)) == job.id.as_bytes()
            });
            let mut running = own.filter(|it| self.is_in_running_job(it));
            if let Some(listed) = running.find_map(|it| {
                listed_place(&it.references.moves, folder).filter(|it| self.coverage.includes(it))
            }) {
                *folder = listed;
            }
        }
    }

    /// Keeps the names that clusters gave an earlier scan and have since forgotten.
    pub fn remember_names(&mut self, earlier: &Self) {
        let known = &earlier.surroundings.cluster_jobs;
        let folders = self
            .tree
            .folders()
            .iter()
            .filter(|_| !known.is_empty())
            .flat_map(|it| path::ancestors(it.path()));
        let mut unnamed: foldhash::HashSet<_> =
            folders.map(path::folder_name).filter(|name| layout::is_job_id(name)).collect();
        self.surroundings.cluster_jobs.iter().for_each(|job| _ = unnamed.remove(job.id.as_bytes()));
        let remembered = known.iter().filter(|job| unnamed.remove(job.id.as_bytes()));
        let name_only = |job: &ClusterJob| ClusterJob {
            state: String::new(),
            latest: None,
            restored: None,
            ..job.clone()
        };
        self.surroundings.cluster_jobs.extend(remembered.map(name_only));
    }
}
