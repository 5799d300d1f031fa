//! What makes a job unsure.

use super::discover::JobFolders;
use super::{Job, JobId};
use crate::facts::{Facts, Problem, Trouble};
use crate::{layout, path};

/// A reason to keep all of a job's files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Doubt {
    /// `None` if what was not read lies in no known job.
    pub job: Option<JobId>,
    /// The job's folder, or else the folder that might be one.
    pub folder: Vec<u8>,
    /// What was not read: `folder`, or something in it.
    pub path: Vec<u8>,
    /// In words.
    pub cause: String,
    /// Whether references that could point anywhere went unread.
    pub hides_references: bool,
}

impl Doubt {
    /// Whether the user named it: by job id, by the job's folder or by a path in between. A
    /// folder further up does not count, since it would also accept tomorrow's problems.
    pub(crate) fn is_accepted_by(&self, given: &[u8]) -> bool {
        let path = [self.path.strip_suffix(b"/").unwrap_or(&self.path), b"/"].concat();
        given == path::folder_name(&self.folder)
            || given.starts_with(&self.folder) && path.starts_with(given)
    }
}

pub(super) fn collect(facts: &Facts, jobs: &[Job], folders: &JobFolders<'_>) -> Vec<Doubt> {
    let unread = facts.problems.iter().filter_map(|problem| from_problem(problem, jobs, folders));
    let partial =
        jobs.iter().enumerate().filter(|(_, job)| !facts.coverage.includes_all_of(&job.folder));
    let partly_listed = partial.map(|(id, job)| Doubt {
        job: Some(id),
        folder: job.folder.clone(),
        path: job.folder.clone(),
        cause: "the roots and excludes cover only a part of this job's folder".into(),
        hides_references: false,
    });
    unread.chain(partly_listed).collect()
}

fn from_problem(problem: &Problem, jobs: &[Job], folders: &JobFolders<'_>) -> Option<Doubt> {
    let (folder, _) = path::split(&problem.path);
    let job = folders.nearest(folder);
    let (cause, hides_references) = match &problem.trouble {
        Trouble::Unreachable(_) | Trouble::Unreadable(_) | Trouble::NeverSettled => {
            (problem.trouble.cause().into(), true)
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
    Some(Doubt {
        job,
        folder: job.map_or(layout::job_of_metadata(folder), |id| &jobs[id].folder).to_vec(),
        path: problem.path.clone(),
        cause,
        hides_references,
    })
}
