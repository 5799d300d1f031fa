//! What Flink has forgotten and no verdict frees, and when a plan may remove it all the same.

use std::collections::BTreeSet;
use std::time::Duration;

use roaring::RoaringBitmap;

use super::judgement::{HaFolder, Judgement};
use super::proofs::present_run;
use crate::buckets::Upload;
use crate::facts::Checkpoint;
use crate::jobs::{Job, JobId, JobState};
use crate::layout::{self, Area};
use crate::name::Name;
use crate::path;
use crate::time::Time;
use crate::tree::Folder;
use crate::verdict::Reason;

/// Flink writes a record right after its `_metadata`. An older `_metadata` is an earlier checkpoint's.
const RECORD_DELAY: Duration = Duration::from_secs(60);

/// The kinds of [`Leftover`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LeftoverKind {
    /// The folder of a TaskManager's merged files or of a ForSt database, which no task uses.
    WorkingFolder,
    /// The HA folder of a cluster that is gone.
    HaFolder,
}

impl LeftoverKind {
    /// As a plan spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::WorkingFolder => "earlier-run",
            Self::HaFolder => "gone-cluster",
        }
    }
}

/// Files in one folder that look as if nothing will use them again.
#[derive(Debug)]
pub struct Leftover<'a> {
    /// What they are.
    pub kind: LeftoverKind,
    /// In its full spelling.
    pub folder: &'a [u8],
    /// The jobs that they are for.
    pub jobs: BTreeSet<JobId>,
    /// Not all the files of the folder need be among them.
    pub files: RoaringBitmap,
    /// Whether they are known to be unused, so that a plan with `--complete` may remove them.
    pub is_proven: bool,
}

impl Leftover<'_> {
    /// The part that is among `files`. An HA folder goes whole or not at all.
    pub(super) fn within(self, files: &RoaringBitmap) -> Option<Self> {
        let is_divisible = self.kind == LeftoverKind::WorkingFolder;
        (is_divisible || self.files.is_subset(files))
            .then(|| Self { files: &self.files & files, ..self })
    }
}

impl Judgement {
    /// The checkpoints that a running job seems to have forgotten, each with whether its cluster
    /// confirms that. Storage cannot: a job whose checkpoints failed for weeks still retains old ones.
    pub fn forgotten_checkpoints(&self, id: JobId) -> impl Iterator<Item = (&Checkpoint, bool)> {
        let job = &self.jobs()[id];
        let is_running =
            job.state() == JobState::Running && !job.is_savepoint && job.checkpoints.len() > 1;
        let run = is_running.then(|| present_run(job, &self.facts).ok()).flatten();
        let start = run.as_ref().and_then(|it| it.start_once_settled(self.policy.grace));
        let long_ago = job.newest_checkpoint.map(|newest| newest.minus(self.policy.idle));
        self.checkpoints_of(id).take_while(move |_| is_running).filter_map(move |it| {
            let (number, written) =
                (layout::checkpoint_number(&it.folder)?, Some(it.version.modified));
            let is_retained = run.as_ref().is_some_and(|run| run.retains(number));
            (!is_retained && written < start.max(long_ago)).then_some((it, written < start))
        })
    }

    /// The working folders and the HA folders that seem to be unused.
    pub fn leftovers(&self) -> Vec<Leftover<'_>> {
        let mut all = self.unused_working_folders();
        let is_stalled = |job: &Job| {
            !job.is_savepoint
                && job.state() != JobState::Idle
                && job.newest_checkpoint.is_some_and(|it| it < self.silent_since())
        };
        let has_stalled_job = self.jobs().iter().any(is_stalled);
        all.extend(
            self.ha_folders().iter().filter_map(|it| self.unused_ha_folder(it, has_stalled_job)),
        );
        all
    }

    /// A run opens its own merged files and databases, and reads an earlier run's only as far as its
    /// checkpoints name them. Within one run, nothing shows that a task has let go of a file.
    fn unused_working_folders(&self) -> Vec<Leftover<'_>> {
        let (mut all, mut last_job) = (Vec::new(), None);
        for (position, folder) in self.facts.tree.folders().iter().enumerate() {
            let is_working = self.area_of_folder(position) == Area::Working
                && path::folder_name(folder.path()) != layout::CHANGELOG;
            let Some(id) = self.job_of_folder(position).filter(|_| is_working) else { continue };
            let job = &self.jobs()[id];
            if last_job.is_none_or(|(last, _)| last != id) {
                let run = present_run(job, &self.facts)
                    .ok()
                    .filter(|_| !self.signs.starting.hold(Some(job)));
                last_job = Some((id, run.and_then(|it| it.start_once_settled(self.policy.grace))));
            }
            let start = last_job.and_then(|(_, start)| start);
            let unnamed = || folder.files().filter(|&(id, _)| self.reason(id) == Reason::ActiveJob);
            let earlier = RoaringBitmap::from_iter(
                unnamed().filter(|(_, it)| Some(it.modified) < start).map(|it| it.0),
            );
            let is_silent = || {
                folder.files().all(|(id, it)| {
                    it.modified < self.silent_since() && self.reason(id) != Reason::Named
                })
            };
            let is_proven = !earlier.is_empty();
            let files = if !is_proven && is_silent() {
                unnamed().map(|it| it.0).collect()
            } else {
                earlier
            };
            let (kind, folder, jobs) = (LeftoverKind::WorkingFolder, folder.path(), [id].into());
            all.extend((!files.is_empty()).then_some(Leftover {
                kind,
                folder,
                jobs,
                files,
                is_proven,
            }));
        }
        all
    }

    /// A job that checkpoints writes a record each time, so silence for `--idle` shows that it is
    /// gone, unless it is stalled and shows in other ways. A job with no record may run for months and
    /// write nothing.
    fn unused_ha_folder<'a>(
        &self,
        it: &'a HaFolder,
        has_stalled_job: bool,
    ) -> Option<Leftover<'a>> {
        let facts = &self.facts;
        let mut alive = facts.surroundings.cluster_jobs.iter().filter(|job| job.is_alive());
        let is_unused = it.last_write < Some(self.silent_since())
            && it.jobs.iter().all(|&job| self.jobs()[job].state() == JobState::Idle)
            && !alive.any(|job| it.job_ids.contains(job.id.as_bytes()))
            && it.files.is_disjoint(&self.protected)
            && facts.coverage.includes_all_of(&it.folder);
        let is_read = || !self.doubts().iter().any(|doubt| doubt.path.starts_with(&it.folder));
        let may_be_a_stalled_jobs = || it.has_record_of_unknown_job && has_stalled_job;
        // A record can be all that is left to restore from, if its job has lost its `_metadata`.
        let has_other_restore_point = |(&id, &recorded): (&JobId, &Time)| {
            let (job, application) = (&self.jobs()[id], self.applications().of(id));
            let is_later_run = |&other: &JobId| {
                let is_declared =
                    job.declared.is_some() && self.jobs()[other].declared == job.declared;
                (is_declared || self.claimants()[id] == Some(other))
                    && self.jobs()[other].newest_checkpoint > job.last_write
            };
            let runs =
                [id].into_iter().chain(application.jobs.iter().copied().filter(is_later_run));
            runs.flat_map(|run| self.checkpoints_of(run))
                .any(|it| it.version.modified.plus(RECORD_DELAY) >= recorded && self.restores(it))
        };
        let is_last_restore_point = || !it.recorded_jobs.iter().all(has_other_restore_point);
        (is_unused && is_read()).then(|| Leftover {
            kind: LeftoverKind::HaFolder,
            folder: &it.folder,
            jobs: it.jobs.clone(),
            files: it.files.clone(),
            is_proven: !it.has_job_without_record
                && !may_be_a_stalled_jobs()
                && !is_last_restore_point(),
        })
    }

    /// Whether nothing has come or gone in an empty folder for `--idle`. `changed` tells when a name
    /// in a folder last did. A bucket has the time of a marker in place of that.
    pub fn has_long_been_empty(
        &self,
        folder: &[u8],
        changed: impl Fn(&[u8]) -> Option<Time>,
    ) -> bool {
        self.facts.tree.folders_under(folder).iter().all(|it| {
            let time =
                it.files().next().map(|(_, marker)| marker.modified).or_else(|| changed(it.path()));
            time.is_some_and(|time| time < self.silent_since())
        })
    }

    /// The folders of idle jobs and of checkpoints that hold no file, each with its job.
    pub fn empty_folders(&self) -> Vec<(JobId, &[u8])> {
        let (facts, policy) = (&self.facts, &self.policy);
        let may_go = |folder: &[u8]| {
            let inside = facts.tree.folders_under(folder);
            !inside.is_empty()
                && inside.iter().flat_map(Folder::files).all(|(_, file)| file.is_folder_marker())
                && facts.coverage.includes_all_of(folder)
                && facts.coverage.root_of(folder) != Some(folder)
                && !policy
                    .protected
                    .iter()
                    .any(|it| it.starts_with(folder) || folder.starts_with(it))
        };
        let (mut all, mut asked) = (Vec::<(JobId, &[u8])>::new(), None);
        let without_files = facts
            .tree
            .folders()
            .iter()
            .enumerate()
            .filter(|(_, it)| it.files().all(|(_, file)| file.is_folder_marker()));
        for (position, folder) in without_files {
            let Some(id) = self.job_of_folder(position).filter(|&id| !self.jobs()[id].is_unsure)
            else {
                continue;
            };
            let (job, folder) = (&self.jobs()[id], folder.path());
            if all.last().is_some_and(|last| folder.starts_with(last.1)) {
                continue;
            }
            if asked.replace(id) != Some(id) && job.state() == JobState::Idle && may_go(&job.folder)
            {
                all.push((id, &job.folder));
            } else if path::parent(folder) == Some(&job.folder)
                && layout::checkpoint_number(folder).is_some()
                && may_go(folder)
            {
                all.push((id, folder));
            }
        }
        all
    }

    /// Whether `upload` is of a state file of an idle job. A file sink's uploads can be needed by a
    /// savepoint of any age, and have other names.
    pub fn is_dead_upload(&self, upload: &Upload) -> bool {
        let (facts, policy, (folder, name)) =
            (&self.facts, &self.policy, path::split(&upload.path));
        let Some(job) = layout::likely_job(folder) else { return false };
        let mut alive = facts.surroundings.cluster_jobs.iter().filter(|it| it.is_alive());
        let is_idle = match self.job_around(&upload.path) {
            Some(id) => self.jobs()[id].state() == JobState::Idle,
            None => {
                let name = path::folder_name(job);
                layout::is_savepoint_name(name)
                    || layout::is_job_id(name) && !alive.any(|it| it.id.as_bytes() == name)
            }
        };
        is_idle
            && (name == layout::METADATA || matches!(Name::new(name), Name::Uuid(_)))
            && upload.begun.is_some_and(|it| it < self.silent_since())
            && facts.coverage.includes(&upload.path)
            && !policy.protects(&upload.path)
    }

    fn silent_since(&self) -> Time {
        self.facts.started.minus(self.policy.idle.max(self.policy.grace))
    }
}
