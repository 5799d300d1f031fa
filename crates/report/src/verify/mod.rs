//! `verify`: whether each checkpoint and savepoint would restore.

mod json;
mod table;

use std::time::Duration;

use chkscan_core::{
    Cause, Checkpoint, Gap, GapKind, Health, JobId, Judgement, Problem, Trouble, path,
};
use rayon::prelude::*;

use crate::selection::Selection;

/// Up to Flink 1.14, a `_metadata` is written in place.
const TIME_TO_WRITE: Duration = Duration::from_secs(60);

pub struct Verification<'a> {
    judgement: &'a Judgement<'a>,
    /// By job, and in each the newest first.
    pub(crate) checkpoints: Vec<Checked<'a>>,
    /// What may be or hold a checkpoint and could not be read, with the cause.
    pub(crate) unreadable: Vec<(&'a [u8], &'a str)>,
}

pub struct Checked<'a> {
    pub job: JobId,
    pub checkpoint: &'a Checkpoint,
    pub health: Health,
    /// Losses first.
    pub(crate) gaps: Vec<Gap>,
    /// If it is broken.
    pub(crate) cause: Option<Cause>,
}

impl Checked<'_> {
    /// Whether it is broken, or may be for all that storage would tell.
    pub fn is_suspect(&self) -> bool {
        self.gaps.iter().any(|gap| gap.is_loss() || gap.kind == GapKind::Unread)
    }
}

/// A job's newest checkpoint that is not known to be broken.
pub struct Latest<'v, 'a> {
    pub restorable: Option<&'v Checked<'a>>,
    /// The newer ones.
    pub broken: &'v [Checked<'a>],
}

impl<'a> Verification<'a> {
    pub fn new(selection: &Selection<'a>) -> Self {
        let (judgement, facts) = (selection.judgement, selection.judgement.facts);
        let jobs = Vec::from_iter(selection.jobs().map(|(id, _)| id));
        let of_job = |job: JobId| {
            judgement.newest_first(job).into_iter().map(move |checkpoint| {
                let mut gaps = facts.gaps(checkpoint);
                gaps.sort_by_key(|gap| !gap.is_loss());
                Checked {
                    job,
                    checkpoint,
                    health: Health::of(checkpoint, &gaps),
                    gaps,
                    cause: None,
                }
            })
        };
        let mut checkpoints: Vec<_> = jobs.into_par_iter().flat_map_iter(of_job).collect();

        let mut claimants = None;
        for checked in checkpoints.iter_mut().filter(|it| it.health == Health::Broken) {
            let claimant = claimants.get_or_insert_with(|| judgement.claimants())[checked.job];
            let cause = |gap| judgement.cause(checked.job, checked.checkpoint, gap, claimant);
            checked.cause = checked.gaps.first().map(cause);
        }
        let problems = facts.problems.iter().map(|it| (it, judgement.job_around(&it.path)));
        let unreadable = problems
            .filter(|&(problem, job)| {
                selection.includes(job) && !is_being_written(judgement, problem, job)
            })
            .map(|(problem, _)| (&problem.path[..], problem.trouble.cause()));
        Self { judgement, checkpoints, unreadable: unreadable.collect() }
    }

    pub fn has_finding(&self) -> bool {
        !self.unreadable.is_empty() || self.checkpoints.iter().any(Checked::is_suspect)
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
        self.checkpoints.chunk_by(|a, b| a.job == b.job).map(|of_job| {
            let (broken, rest) =
                of_job.split_at(of_job.iter().take_while(|it| it.health == Health::Broken).count());
            Latest { restorable: rest.first(), broken }
        })
    }

    /// A short name for a cause, and what it means.
    pub(crate) fn explain(&self, cause: Cause) -> (&'static str, String) {
        let folder = |job: JobId| path::display(&self.judgement.jobs()[job].folder);
        match cause {
            Cause::ClaimedSavepoint(savepoint) => (
                "claimed-native-savepoint",
                format!(
                    "the job claimed the native savepoint {}, and Flink recorded that one's files as if \
                 they were in the checkpoint's folder (FLINK-39964); copy them there, and it restores",
                    folder(savepoint)
                ),
            ),
            Cause::Moved => (
                "moved",
                "the files were moved, and Flink looks for them where they were; copy them back"
                    .into(),
            ),
            Cause::CutShort => ("cut-short", "a copy or an upload was interrupted".into()),
            Cause::ClaimedBy(job) => (
                "claimed",
                format!(
                    "{} was restored from this job in CLAIM mode, and deletes the files that it no longer needs",
                    folder(job)
                ),
            ),
            Cause::AncestorCleaned => (
                "ancestor-cleaned",
                "the files were in the folder of an earlier \
                job that this one was restored from, which looked abandoned and was cleaned up"
                    .into(),
            ),
            Cause::Discarded => (
                "discarded",
                "Flink moved on to a newer checkpoint and left this \
                _metadata behind, or a clean-up took files that only this one needs"
                    .into(),
            ),
            Cause::DeletedFromOutside => (
                "deleted",
                "something other than Flink deleted the files, \
                such as a lifecycle rule or a clean-up by age"
                    .into(),
            ),
        }
    }

    pub(crate) fn kind(&self, checked: &Checked<'_>) -> &'static str {
        if self.judgement.jobs()[checked.job].is_savepoint { "savepoint" } else { "checkpoint" }
    }
}

fn is_being_written(judgement: &Judgement<'_>, problem: &Problem, job: Option<JobId>) -> bool {
    let (Trouble::CutShort { modified }, Some(job)) = (&problem.trouble, job) else { return false };
    let (job, now) = (&judgement.jobs()[job], judgement.facts.started);
    *modified >= now.minus(TIME_TO_WRITE)
        && job.newest_checkpoint.is_some_and(|it| it <= *modified && Checkpoint::is_fresh(it, now))
}
