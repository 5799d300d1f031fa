//! What keeps a checkpoint although a rule asks to drop it.

use foldhash::{HashMap, HashSet};

use super::rules::{DropRule, Retention};
use crate::facts::Checkpoint;
use crate::jobs::{JobId, JobState};
use crate::safety::judgement::Judgement;
use crate::safety::leftovers::Leftover;
use crate::safety::origins::StartingJobs;
use crate::time::Time;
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
    /// The same, for a run that `--app-by` does not declare.
    LastOfUndeclared,
    /// Jobs of its declared application run or ran at the same time, so they are not successive runs.
    MixedUp,
    /// A job that is starting may have been restored from it.
    Starting,
    /// An HA record that stays names its files.
    HaRecord,
    /// A copy has replaced the times, so it may be the newest.
    Copied,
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
    mixed_up: HashSet<&'a str>,
    /// By declared application: the last write of a job that has no checkpoint to show
    /// what it was restored from.
    unexplained_writes: HashMap<Option<&'a str>, Option<Time>>,
}

impl<'s, 'a> Guards<'s, 'a> {
    pub(super) fn new(
        judgement: &'a Judgement,
        retention: &Retention,
        starting: &'s StartingJobs,
    ) -> Self {
        let in_use =
            judgement.facts.surroundings.cluster_jobs.iter().flat_map(|job| job.checkpoints());
        let applications =
            judgement.policy.app_by.iter().flat_map(|_| &judgement.applications().all);
        let mixed_up =
            applications.filter(|it| judgement.mixup_in(it).is_some_and(|it| it.is_certain));
        let mut unexplained_writes = HashMap::default();
        for (id, job) in judgement.jobs().iter().enumerate().filter(|(_, it)| it.lacks_checkpoint())
        {
            let is_explained = judgement
                .cluster_job(id)
                .is_some_and(|it| !it.is_alive() || it.checkpoints().next().is_some());
            if !is_explained
                && judgement.claimants()[id].is_none()
                && !judgement.policy.waivers.allows_starting(&job.folder)
            {
                let last = unexplained_writes.entry(job.declared.as_deref()).or_default();
                *last = job.last_write.or(starting.made_empty.get(&id).copied()).max(*last);
            }
        }
        Self {
            unexplained_writes,
            judgement,
            starting,
            in_use: in_use.map(|folder| job_and_checkpoint_name(folder)).collect(),
            last_restore_points: judgement
                .last_restore_points(&retention.drop_jobs)
                .into_iter()
                .map(|it| &it.folder[..])
                .collect(),
            mixed_up: mixed_up.map(|it| &*it.name).collect(),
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
        if job.is_savepoint && job.state() != JobState::Idle {
            let is_later = |last: &Option<Time>| *last > Some(version.modified);
            let may_be_its_source = match job.declared.as_deref() {
                Some(name) => [Some(name), None]
                    .iter()
                    .filter_map(|it| self.unexplained_writes.get(it))
                    .any(is_later),
                None => self.unexplained_writes.values().any(is_later),
            };
            stays_if(may_be_its_source, Obstacle::Starting)?;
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
                if job.declared.is_some() {
                    Obstacle::LastRestorePoint
                } else {
                    Obstacle::LastOfUndeclared
                },
            )?;
            let is_doubtful = job.declared.as_deref().is_some_and(|it| self.mixed_up.contains(it));
            stays_if(is_doubtful, Obstacle::MixedUp)?;
        }
        stays_if(
            self.starting.hold(Some(job)) || self.judgement.signs.starting.hold(Some(job)),
            Obstacle::Starting,
        )?;
        Ok(metadata)
    }

    /// Whether a starting job may be recovering from `leftover`.
    pub(super) fn keep_leftover(&self, leftover: &Leftover<'_>) -> bool {
        let mut jobs = leftover.jobs.iter().map(|&id| &self.judgement.jobs()[id]);
        leftover.jobs.is_empty() && self.starting.hold(None)
            || jobs.any(|job| self.starting.hold(Some(job)))
    }
}

/// The job's name and the checkpoint's, since a cluster may see them under another path.
fn job_and_checkpoint_name(folder: &[u8]) -> &[u8] {
    &folder[path::parent(layout::job_of_metadata(folder)).map_or(0, <[u8]>::len)..]
}
