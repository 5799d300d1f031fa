//! `verify`: whether each checkpoint and savepoint would restore.

use std::time::Duration;

use chkscan_core::{
    Application, Checkpoint, Gap, Health, JobId, Judgement, Liveness, Problem, Trouble,
};
use chkscan_engine::Selection;
use foldhash::HashMap;
use rayon::prelude::*;

use crate::cause::Cause;

/// Up to Flink 1.14, a `_metadata` is written in place.
const TIME_TO_WRITE: Duration = Duration::from_secs(60);

pub struct Verification<'a> {
    pub judgement: &'a Judgement,
    /// By job, or as [`Self::for_latest`] groups them, and in each the newest first.
    pub checkpoints: Vec<Checked<'a>>,
    /// What may be or hold a checkpoint and could not be read, with the cause.
    pub unreadable: Vec<(&'a [u8], &'a str)>,
}

pub struct Checked<'a> {
    pub job: JobId,
    /// It is the same for those that can take each other's place.
    family: JobId,
    pub checkpoint: &'a Checkpoint,
    pub health: Health,
    /// Losses first.
    pub gaps: Vec<Gap>,
    /// If it is broken.
    pub cause: Option<Cause>,
}

/// The newest whole checkpoint or savepoint of a job or an application.
pub struct Latest<'v, 'a> {
    pub restorable: Option<&'v Checked<'a>>,
    /// The newer ones.
    pub newer: &'v [Checked<'a>],
}

impl<'a> Verification<'a> {
    pub fn new(selection: &'a Selection) -> Self {
        Self::of(selection, selection.jobs().map(|(id, _)| id).collect())
    }

    /// With `--app-by`, a declared application's runs and savepoints stand together. With that option
    /// or `--job`, so do a job and the savepoints that it wrote.
    pub fn for_latest(selection: &'a Selection) -> Self {
        let (judgement, names_jobs) = (&selection.judgement, !selection.filter.jobs.is_empty());
        let jobs = judgement.jobs();
        let is_meant = |&id: &JobId| {
            selection.includes(Some(id))
                || names_jobs && jobs[id].written_by.is_some_and(|it| selection.includes(Some(it)))
        };
        let mut found = Self::of(selection, (0..jobs.len()).filter(is_meant).collect());
        if names_jobs || judgement.policy.app_by.is_some() {
            let mut firsts = HashMap::default();
            for it in &mut found.checkpoints {
                it.family = match &jobs[it.job].declared {
                    Some(name) => *firsts.entry(name).or_insert(it.job),
                    None => jobs[it.job]
                        .written_by
                        .filter(|&id| jobs[id].declared.is_none())
                        .unwrap_or(it.job),
                };
            }
            found.checkpoints.sort_by_key(|it| (it.family, it.checkpoint.newest_first()));
        }
        found
    }

    fn of(selection: &'a Selection, jobs: Vec<JobId>) -> Self {
        let (judgement, facts) = (&selection.judgement, &*selection.judgement.facts);
        let of_job = |job: JobId| {
            judgement.newest_first(job).into_iter().map(move |checkpoint| {
                let (health, mut gaps) = judgement.health(checkpoint);
                gaps.sort_by_key(|gap| !gap.is_loss());
                Checked { job, family: job, checkpoint, health, gaps, cause: None }
            })
        };
        let mut checkpoints: Vec<_> = jobs.into_par_iter().flat_map_iter(of_job).collect();

        for checked in checkpoints.iter_mut().filter(|it| it.health == Health::Broken) {
            let claimant = judgement.claimants()[checked.job];
            let cause = |gap| Cause::of(judgement, checked.job, checked.checkpoint, gap, claimant);
            checked.cause = checked.gaps.first().map(cause);
        }
        let problems = facts.problems.iter().map(|it| (it, judgement.job_around(&it.path)));
        let unreadable = problems
            .filter(|&(problem, job)| {
                problem.is_with_cluster()
                    || selection.includes(job) && !is_being_written(judgement, problem, job)
            })
            .map(|(problem, _)| (&problem.path[..], problem.trouble.cause()));
        Self { judgement, checkpoints, unreadable: unreadable.collect() }
    }

    pub fn has_finding(&self) -> bool {
        !self.unreadable.is_empty() || self.checkpoints.iter().any(|it| it.health != Health::Whole)
    }

    /// What is unreadable, less each `_metadata` that is older than a restorable one of its job.
    pub fn unreadable_and_maybe_newest(&self) -> impl Iterator<Item = &(&'a [u8], &'a str)> {
        let judgement = self.judgement;
        self.unreadable.iter().filter(move |(path, _)| {
            let record = judgement.facts.records.iter().rfind(|it| it.path == *path);
            let Some((record, job)) = record.zip(judgement.job_around(path)) else { return true };
            !judgement
                .checkpoints_of(job)
                .any(|it| !it.broken && it.version.modified > record.version.modified)
        })
    }

    pub fn broken(&self) -> impl Iterator<Item = &Checked<'a>> {
        self.checkpoints.iter().filter(|it| it.health == Health::Broken)
    }

    pub fn latest(&self) -> impl Iterator<Item = Latest<'_, 'a>> {
        self.checkpoints.chunk_by(|a, b| a.family == b.family).map(|of_job| {
            let (newer, rest) =
                of_job.split_at(of_job.iter().take_while(|it| it.health != Health::Whole).count());
            Latest { restorable: rest.first(), newer }
        })
    }

    pub fn kind(&self, checked: &Checked<'_>) -> &'static str {
        if self.judgement.jobs()[checked.job].is_savepoint { "savepoint" } else { "checkpoint" }
    }
}

/// The selected applications of `--app-by` that have files, and no checkpoint or savepoint.
pub fn applications_without_checkpoint(
    selection: &Selection,
) -> impl Iterator<Item = &Application> {
    let judgement = &selection.judgement;
    let applications = judgement.policy.app_by.iter().flat_map(|_| &judgement.applications().all);
    applications.filter(move |it| {
        it.is_declared
            && it.last_write.is_some()
            && it.jobs.iter().any(|&id| selection.includes(Some(id)))
            && it.jobs.iter().all(|&id| judgement.jobs()[id].checkpoints.is_empty())
    })
}

fn is_being_written(judgement: &Judgement, problem: &Problem, job: Option<JobId>) -> bool {
    let (Trouble::CutShort { modified }, Some(job)) = (&problem.trouble, job) else { return false };
    let (job, now) = (&judgement.jobs()[job], judgement.facts.started);
    *modified >= now.minus(TIME_TO_WRITE)
        && job.liveness == Liveness::Running
        && job.newest_checkpoint.is_some_and(|it| it <= *modified)
}
