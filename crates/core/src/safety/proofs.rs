//! Whose word makes a file an orphan.
//!
//! - **The user's word** is `--complete`. It covers every file that no hold covers.
//! - **The cluster's word** is that a job is `RUNNING`, and has been since a certain time. It
//!   covers the plain files that this very run wrote and no longer names. The run either never put
//!   such a file into a checkpoint or has tried to delete it, so the proof holds whatever lies
//!   outside the scan.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use crate::cluster::Run;
use crate::facts::Facts;
use crate::jobs::Job;
use crate::layout;
use crate::time::Time;

/// Stores round their times to seconds, and a clock can be set while a job runs. `--grace` picks
/// the allowance between these two.
const LEAST_ALLOWANCE: Duration = Duration::from_secs(2);
const MOST_ALLOWANCE: Duration = Duration::from_secs(15 * 60);

/// Why the cluster's word covers none of a job's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoProof {
    /// A cluster did not answer. It may run a job with this id, or one that names this job's files.
    SilentCluster,
    /// No cluster that was asked reports the job.
    NotReported,
    /// Its cluster does not report it as `RUNNING` with a completed checkpoint in this folder.
    NotRunningHere,
    /// Several jobs can write to the folder, so a file in it may be another job's.
    SharedFolder,
    /// The cluster's history of checkpoints is too short to show all that the job retains.
    ShortHistory,
    /// The scan did not find a checkpoint that the job retains. Another job may have claimed it.
    CheckpointNotRead,
}

/// A job's present run, as its cluster describes it and the scan confirms.
pub(super) struct PresentRun<'a> {
    run: &'a Run,
    /// The number of its latest checkpoint, and when that was written on storage's clock.
    latest: u64,
    written: Time,
}

/// The span of storage's time in which an unnamed plain file of `job` is its present run's own.
pub(super) fn own_run(job: &Job, facts: &Facts, grace: Duration) -> Result<Range<Time>, NoProof> {
    let PresentRun { run, written, .. } = present_run(job, facts)?;
    // The `_metadata` was written after its checkpoint was triggered, so storage's clock is ahead
    // of the cluster's by no more than this. Each end of the span must hold on both clocks.
    let most_ahead = run.latest_triggered.age_at(written);
    let since = run.started.plus(most_ahead).plus(grace.clamp(LEAST_ALLOWANCE, MOST_ALLOWANCE));
    Ok(since..written.min(run.latest_triggered).minus(grace))
}

impl PresentRun<'_> {
    /// What was written before this time on storage's clock is from an earlier run, and the present
    /// run has done with all that it recovered. `None` until the run has discarded a checkpoint of
    /// its own: Flink discards the oldest first, and its history omits the recovered ones.
    pub(super) fn start_once_settled(&self, grace: Duration) -> Option<Time> {
        let age = self.run.started.age_at(self.run.latest_triggered);
        // It must hold on both clocks. The latest checkpoint took no longer than `grace` to write.
        let started = self.written.minus(age).min(self.run.started);
        self.run.has_discarded.then(|| started.minus(grace.max(LEAST_ALLOWANCE)))
    }

    /// Whether the run retains the checkpoint of this number.
    pub(super) fn retains(&self, number: u64) -> bool {
        number == self.latest || self.run.earlier_retained.iter().flatten().any(|&it| it == number)
    }
}

pub(super) fn present_run<'a>(job: &Job, facts: &'a Facts) -> Result<PresentRun<'a>, NoProof> {
    if facts.has_silent_cluster() {
        return Err(NoProof::SilentCluster);
    }
    let alive = || job.reports(facts).filter(|it| it.is_alive());
    let (run, latest) = alive()
        .filter(|it| it.is_running() && it.writes_to(&job.folder))
        .find_map(|it| Some((it.run.as_ref()?, layout::checkpoint_number(it.latest.as_ref()?)?)))
        .ok_or_else(|| {
            job.reports(facts).next().map_or(NoProof::NotReported, |_| NoProof::NotRunningHere)
        })?;
    // One cluster under two addresses reports the same run twice, which does no harm.
    let has_namesake = alive().any(|it| it.run.as_ref().is_none_or(|it| it.started != run.started));
    if job.is_savepoint || job.can_be_shared() || has_namesake {
        return Err(NoProof::SharedFolder);
    }
    Ok(PresentRun { run, latest, written: time_of_latest(run, latest, job, facts)? })
}

/// When the run's latest checkpoint was written, if all that the run retains was read.
fn time_of_latest(run: &Run, latest: u64, job: &Job, facts: &Facts) -> Result<Time, NoProof> {
    let read: BTreeMap<u64, Time> = facts.checkpoints_read_in(&job.folder).collect();
    // The cluster's answer is seconds old. Each later checkpoint has replaced the oldest one.
    let later = read.iter().filter(|&(&number, &written)| {
        number > latest && written >= run.latest_triggered && facts.is_fresh(written)
    });
    let replaced = if run.has_discarded { later.clone().count() } else { 0 };
    let earlier = run.earlier_retained.as_ref().ok_or(NoProof::ShortHistory)?;
    let mut retained = earlier.iter().chain([&latest]).skip(replaced);
    let written = read.get(&latest).or(later.map(|(_, written)| written).min());
    let is_all_read = retained.all(|number| read.contains_key(number));
    written.copied().filter(|_| is_all_read).ok_or(NoProof::CheckpointNotRead)
}
