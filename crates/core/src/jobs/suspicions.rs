//! Two signs that a job's checkpoints do not name all that is in use in its folders.

use super::Jobs;
use crate::facts::Facts;
use crate::layout::Area;
use crate::name::Name;
use crate::rules::Policy;
use crate::tree::FileId;

impl Jobs {
    pub(crate) fn raise_suspicions(
        &mut self,
        facts: &Facts,
        policy: &Policy,
        is_named: impl Fn(FileId) -> bool,
    ) {
        let (jobs, recent) = (&mut self.all, facts.started.minus(policy.grace));

        // A job that has lost its only `_metadata` shows only by new files that nothing names.
        for (folder, place) in facts.tree.folders().iter().zip(&self.places) {
            if let Some(id) = place.job.filter(|&id| !jobs[id].has_own_id && !jobs[id].is_savepoint)
                && place.area == Area::Plain
                && folder.files().any(|(id, file)| {
                    file.modified >= recent && matches!(file.name, Name::Uuid(_)) && !is_named(id)
                })
            {
                let main = jobs[id].side_of.unwrap_or(id);
                jobs[main].may_hide_another = true;
            }
        }

        for job in jobs.iter_mut().filter(|job| !job.running) {
            let writes = job.last_write > job.newest_checkpoint && job.last_write >= Some(recent);
            let is_alive =
                job.cluster_job.is_some_and(|at| facts.surroundings.cluster_jobs[at].is_alive());
            job.stalled_since = job.newest_checkpoint.filter(|_| writes || is_alive);
        }

        for id in 0..jobs.len() {
            if let Some(main) = jobs[id].side_of {
                jobs[id].may_hide_another = jobs[main].may_hide_another;
                jobs[id].stalled_since = jobs[main].stalled_since;
            }
        }
    }
}
