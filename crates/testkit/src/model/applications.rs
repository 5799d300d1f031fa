//! The applications that the runs truly belong to.

use std::collections::{BTreeMap, BTreeSet};

use super::fleet::Fleet;
use super::job::Job;

impl Job {
    pub(super) fn name(&self) -> String {
        format!("app-{}", self.settings.application)
    }

    fn has_own_folder(&self) -> bool {
        self.settings.folder.contains(&self.settings.id)
            && !self.settings.id.ends_with("0000000000000000")
    }
}

impl Fleet {
    /// By job id, as an index would have them that has seen every run. `None` if the names of this
    /// fleet do not tell its applications.
    pub fn job_names(&self) -> Option<BTreeMap<String, String>> {
        let names = self.jobs.iter().map(|job| (job.settings.id.clone(), job.name()));
        self.keeps_applications_apart.then(|| names.collect())
    }

    /// The applications that have a whole checkpoint or savepoint. Those with a run in a folder that
    /// jobs can share are left out, since no name tells whose that folder is.
    pub fn restorable_applications(&self) -> BTreeSet<String> {
        let whole = self.world.disk.checkpoints().filter(|it| self.world.would_be_whole(it));
        let mut names = BTreeSet::from_iter(whole.map(|it| self.jobs[it.writer].name()));
        self.jobs
            .iter()
            .filter(|job| !job.has_own_folder())
            .for_each(|job| _ = names.remove(&job.name()));
        names
    }
}
