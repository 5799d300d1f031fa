//! Finds the jobs that have no checkpoint of their own yet. Such a job may have been restored from
//! any checkpoint, and has yet to show from which.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::judgement::Judgement;
use super::origins::{Origin, StartingJobs};
use super::policy::Policy;
use crate::cluster::ClusterJob;
use crate::facts::Facts;
use crate::jobs::Job;
use crate::name::Name;
use crate::time::Time;
use crate::verdict::Verdict;
use crate::{layout, path};

/// What a plan knew of the jobs when it was made.
pub struct PlanHistory<'a> {
    /// The folders of the checkpoints that it drops.
    pub dropped: Vec<&'a [u8]>,
    /// The folders that had no checkpoint, and were not starting.
    pub without_checkpoint: HashSet<&'a [u8]>,
    /// The scan from just before those checkpoints were dropped, once they have been.
    pub before_dropping: Option<&'a Facts>,
}

impl Judgement {
    /// `made` tells when a folder was made. With `plan`, a job with no checkpoint also counts if it
    /// is new.
    pub fn starting_jobs(
        &self,
        made: impl Fn(&[u8]) -> Option<Time>,
        plan: Option<&PlanHistory<'_>>,
    ) -> StartingJobs {
        let (facts, jobs) = (&self.facts, self.jobs());

        // An earlier run of the plan may have taken a job's last checkpoint.
        let dropped = plan.iter().flat_map(|it| &it.dropped).map(|it| layout::job_of_metadata(it));
        let id_of = |job| Some(path::folder_name(job)).filter(|it| layout::is_distinct_job_id(it));
        let dropped: HashSet<_> =
            dropped.flat_map(|job| [job, id_of(job).unwrap_or(job)]).collect();
        let is_new = |job: &Job| {
            plan.is_some_and(|it| !it.without_checkpoint.contains(&job.folder[..]))
                && !dropped.contains(&job.folder[..])
                && !dropped.contains(job.name())
        };
        // On a file system, a job makes its folders at once, and writes only when it checkpoints.
        let is_recent = |job: &Job| {
            let made = || made(&job.folder).filter(|_| !dropped.contains(&job.folder[..]));
            job.last_write.or_else(made).is_some_and(|time| facts.is_fresh(time))
        };
        // One whose checkpoint was claimed has none either.
        let on_storage = jobs.iter().zip(self.claimants()).filter(|(job, claimant)| {
            job.lacks_checkpoint() && claimant.is_none() && (is_new(job) || is_recent(job))
        });
        let mut starting = BTreeSet::from_iter(on_storage.map(|(job, _)| &job.folder[..]));
        starting.extend(writing_without_checkpoints(self));

        if let Some(before) = plan.and_then(|it| it.before_dropping) {
            starting.retain(|job| !has_only_lost_its_checkpoints(job, before, facts));
        }

        // A cluster counts whether or not this scan is said to be complete.
        let policy = Policy { complete: true, ..self.policy.clone() };
        let mut found = StartingJobs::on_clusters(jobs, facts, &policy);
        let empty = jobs
            .iter()
            .enumerate()
            .filter(|(_, job)| job.last_write.is_none() && !dropped.contains(&job.folder[..]));
        found.made_empty = empty.filter_map(|(id, job)| Some((id, made(&job.folder)?))).collect();
        starting.into_iter().for_each(|folder| found.add(folder, self.origin_of(folder), &policy));
        found
    }

    /// Whether a starting job may have read a `_metadata` that has been removed since: that of one of
    /// `planned`, or one that an unfinished `apply` has noted. The files that it freed must then stay.
    pub fn may_have_read_dropped(&self, starting: &StartingJobs, planned: &[&[u8]]) -> bool {
        let unfinished = self.facts.trash.former_checkpoints.iter().map(Vec::as_slice);
        let mut gone = planned
            .iter()
            .copied()
            .chain(unfinished)
            .filter(|it| !self.facts.has_checkpoint_at(it));
        starting.hold_all()
            || gone.any(|it| starting.hold(self.job_around(it).map(|id| &self.jobs()[id])))
    }

    fn origin_of(&self, folder: &[u8]) -> Origin {
        let job = self.job_around(folder).map(|id| &self.jobs()[id]);
        let Some(job) = job.filter(|it| it.folder == folder) else { return Origin::Any };
        let alive = || job.reports(&self.facts).filter(|it| it.is_alive());
        let names_one = |it: &ClusterJob| it.checkpoints().next().is_some() && !it.is_outdated;
        match !job.can_be_shared() && alive().next().is_some() && alive().all(names_one) {
            true => Origin::Named,
            false => Origin::of(job.declared.as_ref()),
        }
    }
}

/// With a short `--idle`, a job whose checkpoints were just dropped looks like one that starts.
fn has_only_lost_its_checkpoints(job: &[u8], before: &Facts, now: &Facts) -> bool {
    let folders = now.tree.folders_under(job).iter();
    let mut files = folders.flat_map(|it| it.files().map(|(_, file)| file.name.path_in(it.path())));
    !before.checkpoints_under(job).is_empty() && files.all(|it| before.tree.find(&it).is_some())
}

/// The folders with a file of the last hour that nothing names, and no checkpoint as recent. They
/// may hold an earlier run's checkpoints, or have no job id and so not count as a job yet.
fn writing_without_checkpoints(judgement: &Judgement) -> impl Iterator<Item = &[u8]> {
    let is_fresh = |time| judgement.facts.is_fresh(time);
    judgement.facts.tree.folders().iter().enumerate().filter_map(move |(position, folder)| {
        // Unrelated jobs share the all-zero id, so there only a changelog can be taken for a side folder.
        let own = judgement.job_of_folder(position).map(|id| &judgement.jobs()[id]);
        let stands_alone = |job: &&Job| {
            job.can_be_shared() && path::folder_name(folder.path()) != layout::CHANGELOG
        };
        let main = || judgement.main_job_of_folder(position).map(|id| &judgement.jobs()[id]);
        let job = match own.filter(stands_alone).or_else(main) {
            Some(job) if job.is_savepoint || job.newest_checkpoint.is_some_and(is_fresh) => None,
            Some(job) => Some(&job.folder[..]),
            None => layout::likely_job(folder.path()),
        }?;
        let mut new = folder
            .files()
            .filter(|(_, it)| is_fresh(it.modified) && matches!(it.name, Name::Uuid(_)));
        new.any(|(id, _)| judgement.verdict(id) != Verdict::Live).then_some(job)
    })
}
