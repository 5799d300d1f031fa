//! What keeps a checkpoint although a rule asks to drop it.

use foldhash::HashSet;

use super::asked::DropRule;
use crate::facts::Checkpoint;
use crate::jobs::{JobId, JobState};
use crate::safety::judgement::Judgement;
use crate::safety::leftovers::Leftover;
use crate::safety::starting::StartingJobs;
use crate::tree::FileId;
use crate::{layout, path};

/// Why a checkpoint stays although a rule asks to drop it, or seems to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    /// Its job is running, and prunes its own checkpoints.
    Running,
    /// Its job has written within `--idle` or is alive on a cluster, and may come back.
    NotIdle,
    /// Its job was not read in full, or its `_metadata` is not the file that was read.
    Unsure,
    /// The user protects it.
    Protected,
    /// A cluster's job would fall back on it.
    InUse,
    /// It was written within `--grace`.
    Recent,
    /// Its application has no newer checkpoint or savepoint that restores and lasts.
    LastRestorePoint,
    /// Several jobs of its declared application are running, so they are not successive runs.
    SeveralRunning,
    /// A job that is starting may have been restored from it.
    Starting,
    /// An HA record that stays names its files.
    HaRecord,
    /// It looks forgotten, and no cluster confirms that.
    Unconfirmed,
    /// Its folder can be shared, so nothing shows that the newer checkpoints there are its job's.
    SharedFolder,
    /// Only a guess says that the newer ones are of its application.
    Undeclared,
}

pub(super) struct Guards<'s, 'a> {
    judgement: &'a Judgement,
    starting: &'s StartingJobs,
    in_use: HashSet<&'a [u8]>,
    /// The folders of those that stay as their applications' newest.
    last_restore_points: HashSet<&'a [u8]>,
    /// The names of declared applications.
    with_several_running: HashSet<&'a str>,
}

impl<'s, 'a> Guards<'s, 'a> {
    pub(super) fn new(judgement: &'a Judgement, starting: &'s StartingJobs) -> Self {
        let in_use =
            judgement.facts.surroundings.cluster_jobs.iter().flat_map(|job| job.checkpoints());
        let running = judgement.jobs().iter().filter(|it| {
            it.state() == JobState::Running && !it.is_savepoint && it.side_of.is_none()
        });
        let mut seen = HashSet::default();
        let repeated =
            running.filter_map(|it| it.declared.as_deref()).filter(|&it| !seen.insert(it));
        Self {
            judgement,
            starting,
            in_use: in_use.map(|folder| job_and_checkpoint_name(folder)).collect(),
            last_restore_points: judgement.last_restore_points().map(|it| &it.folder[..]).collect(),
            with_several_running: repeated.collect(),
        }
    }

    /// Returns the checkpoint's `_metadata` if `rule` may drop it.
    pub(super) fn pass(
        &self,
        id: JobId,
        checkpoint: &Checkpoint,
        rule: DropRule,
    ) -> Result<FileId, Obstacle> {
        let Judgement { facts, policy, protected, .. } = self.judgement;
        let (job, version) = (&self.judgement.jobs()[id], checkpoint.version);
        let stays_if = |applies: bool, obstacle| if applies { Err(obstacle) } else { Ok(()) };

        // What was read must be the file that is listed, and no checkpoint may name that file.
        let metadata = facts.tree.find(&checkpoint.metadata_path()).filter(|&id| {
            let file = facts.tree.file(id).1;
            (file.size, file.modified) == (version.size, version.modified)
                && self.judgement.reference_count(id) == 0
        });
        let metadata = metadata.filter(|_| !job.is_unsure).ok_or(Obstacle::Unsure)?;

        // A live job's newest checkpoint may never have been committed, and Flink prunes its own.
        // A savepoint is the user's as soon as it is written.
        if !job.is_savepoint && rule != DropRule::Forgotten {
            stays_if(job.state() == JobState::Running, Obstacle::Running)?;
            stays_if(job.state() != JobState::Idle, Obstacle::NotIdle)?;
        }
        stays_if(protected.contains(metadata), Obstacle::Protected)?;
        stays_if(
            self.in_use.contains(job_and_checkpoint_name(&checkpoint.folder)),
            Obstacle::InUse,
        )?;
        // Its files would be held as recent, and would only lose their `_metadata`.
        stays_if(version.modified >= facts.started.minus(policy.grace), Obstacle::Recent)?;

        // Only a rule that names a job or takes whole applications says outright that none need be left.
        if !matches!(rule, DropRule::ByName | DropRule::WholeApplication) {
            stays_if(
                self.last_restore_points.contains(&checkpoint.folder[..]),
                Obstacle::LastRestorePoint,
            )?;
            let is_doubtful =
                job.declared.as_deref().is_some_and(|it| self.with_several_running.contains(it));
            stays_if(is_doubtful, Obstacle::SeveralRunning)?;
        }
        stays_if(self.starting.hold(Some(job)), Obstacle::Starting)?;
        Ok(metadata)
    }

    /// Whether a starting job may be recovering from `leftover`.
    pub(super) fn hold(&self, leftover: &Leftover<'_>) -> bool {
        let mut jobs = leftover.jobs.iter().map(|&id| &self.judgement.jobs()[id]);
        leftover.jobs.is_empty() && self.starting.hold(None)
            || jobs.any(|job| self.starting.hold(Some(job)))
    }
}

/// The job's name and the checkpoint's, since a cluster may see them under another path.
fn job_and_checkpoint_name(folder: &[u8]) -> &[u8] {
    &folder[path::parent(layout::job_of_metadata(folder)).map_or(0, <[u8]>::len)..]
}
