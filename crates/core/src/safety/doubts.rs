//! What makes a job unsure.

use foldhash::HashSet;

use crate::facts::{Facts, Problem, Trouble};
use crate::jobs::{JobId, Jobs};
use crate::{layout, path};

/// A reason to keep all of a job's files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Doubt {
    /// `None` if what was not read lies in no known job.
    pub job: Option<JobId>,
    /// The job's folder, or else the folder that might be one.
    pub folder: Vec<u8>,
    /// Whether `folder` is one of the roots.
    pub is_root: bool,
    /// Whether `folder` and `path` are the address of a cluster that did not answer.
    pub is_cluster: bool,
    /// What was not read: `folder`, or something in it.
    pub path: Vec<u8>,
    /// In words.
    pub cause: String,
    /// Whether references that could point anywhere went unread.
    pub hides_references: bool,
}

/// Also marks the jobs that they make unsure.
pub(super) fn collect(facts: &Facts, jobs: &mut Jobs) -> Vec<Doubt> {
    let unread = facts.problems.iter().filter_map(|problem| from_problem(problem, facts, jobs));
    let partial =
        jobs.all.iter().enumerate().filter(|(_, job)| !facts.coverage.includes_all_of(&job.folder));
    let partly_listed = partial.map(|(id, job)| Doubt {
        job: Some(id),
        folder: job.folder.clone(),
        is_root: facts.coverage.roots().contains(&job.folder),
        is_cluster: false,
        path: job.folder.clone(),
        cause: "the roots and excludes cover only a part of this job's folder".into(),
        hides_references: false,
    });
    let misdated = jobs.all.iter().enumerate().filter_map(|(id, job)| {
        Some(Doubt {
            job: Some(id),
            folder: job.folder.clone(),
            is_root: facts.coverage.roots().contains(&job.folder),
            is_cluster: false,
            path: facts.tree.path_of(job.misdated?),
            cause:
                "it is dated in the future; check this machine's clock, or correct the file's time"
                    .into(),
            hides_references: false,
        })
    });
    let doubts = Vec::from_iter(unread.chain(partly_listed).chain(misdated));

    // What was not read in one folder may be all that names the files in others with the same id.
    let unsure = || doubts.iter().filter_map(|doubt| doubt.job);
    let names = unsure().map(|id| jobs.all[id].name()).filter(|name| layout::is_job_id(name));
    let ids = HashSet::from_iter(names.map(<[u8]>::to_vec));
    for job in jobs.all.iter_mut().filter(|job| job.checkpoints.is_empty()) {
        job.is_unsure = ids.contains(job.name());
    }
    unsure().for_each(|id| jobs.all[id].is_unsure = true);
    doubts
}

fn from_problem(problem: &Problem, facts: &Facts, jobs: &Jobs) -> Option<Doubt> {
    let (folder, _) = path::split(&problem.path);
    let (job, jobs) = (jobs.around(folder), &jobs.all);
    let (cause, hides_references) = match &problem.trouble {
        Trouble::Unreachable(_) | Trouble::Unreadable(_) | Trouble::NeverSettled => {
            let may_be_foreign = job.is_none() && facts.coverage.root_of(&problem.path).is_some();
            let advice = if may_be_foreign { "; if it is not Flink's, --exclude it" } else { "" };
            ([problem.trouble.cause(), advice].concat(), true)
        }
        // It was never completed, so nothing was restored from it. But it may be the newest
        // one, still being written.
        Trouble::CutShort { modified } => {
            let newest = job.and_then(|id| jobs[id].newest_checkpoint);
            if newest.is_some_and(|newest| newest > *modified) {
                return None;
            }
            (format!("{}, and the job has no newer checkpoint", problem.trouble.cause()), false)
        }
    };
    let folder = job.map_or(layout::job_of_metadata(folder), |id| &jobs[id].folder).to_vec();
    Some(Doubt {
        job,
        is_root: facts.coverage.roots().contains(&folder),
        is_cluster: problem.is_with_cluster(),
        folder,
        path: problem.path.clone(),
        cause,
        hides_references,
    })
}
