//! What a plan and a new scan both select.

use std::collections::BTreeSet;

use chkscan_core::{Checkpoint, FileId, Job, Judgement, Retention, layout, path};
use rayon::prelude::*;
use roaring::RoaringBitmap;

use crate::choice::Choice;
use crate::file::{Entry, Plan};

/// Why an entry of the plan is not deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spared {
    Gone,
    /// Its size or time is not the plan's.
    Changed,
    /// The new scan does not select it.
    Needed,
}

pub struct Agreement<'a> {
    pub choice: Choice<'a>,
    pub spared: Vec<(Spared, &'a Entry<'a>)>,
    /// Jobs that may have been restored from any checkpoint, and have yet to show from which.
    /// While there is one, no checkpoint is dropped.
    pub starting: Vec<&'a Job>,
    pub(crate) plan: &'a Plan<'a>,
    pub(crate) retention: &'a Retention,
}

impl<'a> Agreement<'a> {
    pub fn new(plan: &'a Plan<'a>, judgement: &'a Judgement<'a>, retention: &'a Retention) -> Self {
        let tree = &judgement.facts.tree;
        let find = |entry: &Entry<'_>| {
            let id = tree.find(entry.path.as_bytes()).ok_or(Spared::Gone)?;
            let file = tree.file(id).1;
            ((file.size, file.modified) == (entry.size, entry.mtime))
                .then_some(id)
                .ok_or(Spared::Changed)
        };
        let found: Vec<Result<FileId, _>> =
            plan.checkpoints.par_iter().chain(&plan.files).map(find).collect();
        let planned: RoaringBitmap = found.iter().flatten().copied().collect();

        let starting =
            if plan.checkpoints.is_empty() { Vec::new() } else { starting_jobs(plan, judgement) };
        let choice = Choice::new(
            judgement,
            retention,
            |_, id| starting.is_empty() && planned.contains(id),
            &planned,
        );
        let all = choice.all();
        let spared =
            found.into_iter().zip(plan.entries()).filter_map(|(found, entry)| match found {
                Ok(id) => (!all.contains(id)).then_some((Spared::Needed, entry)),
                Err(why) => Some((why, entry)),
            });
        Self { spared: spared.collect(), choice, starting, plan, retention }
    }
}

fn starting_jobs<'a>(plan: &Plan<'_>, judgement: &'a Judgement<'a>) -> Vec<&'a Job> {
    let dropped = plan
        .checkpoints
        .iter()
        .map(|it| layout::job_of_metadata(path::split(it.path.as_bytes()).0));
    let (dropped, claimants) = (BTreeSet::from_iter(dropped), judgement.claimants());
    let is_starting = |&(id, job): &(usize, &Job)| {
        let is_new = !plan.jobs_without_checkpoint.contains(&*String::from_utf8_lossy(&job.folder));
        let is_writing =
            job.last_write.is_some_and(|time| Checkpoint::is_fresh(time, judgement.facts.started));
        let is_accepted = |given: &Vec<u8>| *given == job.folder || given == job.name();
        job.lacks_checkpoint()
            && (is_writing || is_new && !dropped.contains(&job.folder[..]))
            // Otherwise it is known where the job stands.
            && claimants[id].is_none()
            && judgement.cluster_job(id).is_none_or(|it| it.state.is_empty())
            && !judgement.policy.accept_unreadable.iter().any(is_accepted)
    };
    judgement.jobs().iter().enumerate().filter(is_starting).map(|(_, job)| job).collect()
}
