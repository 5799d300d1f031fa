//! Which checkpoints take each other's place, and which of them is the newest.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::facts::Checkpoint;
use crate::integrity::Health;
use crate::jobs::{Job, JobId, JobState};
use crate::layout;
use crate::safety::judgement::Judgement;

/// Newest first.
pub(super) type Lineage<'a> = Vec<(JobId, &'a Checkpoint)>;

/// What the checkpoints of one lineage have in common.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum LineageKey<'a> {
    Application { name: &'a str, of_savepoints: bool },
    Path { start: &'a [u8], program: u64 },
}

impl<'a> LineageKey<'a> {
    fn of(job: &'a Job, checkpoint: &'a Checkpoint) -> Self {
        let (start, program) = match &job.declared {
            Some(name) => return Self::Application { name, of_savepoints: job.is_savepoint },
            None if job.is_savepoint => {
                (layout::lineage_of_savepoint(&job.folder), checkpoint.outline.program)
            }
            // Nothing shows that two checkpoints here are one job's. Even equal operator ids do
            // not, since they depend only on the shape of the pipeline.
            None if job.can_be_shared() => (&checkpoint.folder[..], 0),
            None => (&job.folder[..], 0),
        };
        Self::Path { start, program }
    }

    /// `--keep-from` reaches as far as a declared application's checkpoints, or else one folder.
    pub(super) fn for_keep_from(job: &'a Job) -> Self {
        match job.declared.as_deref().filter(|_| !job.is_savepoint) {
            Some(name) => Self::Application { name, of_savepoints: false },
            None => Self::Path { start: &job.folder, program: 0 },
        }
    }
}

fn sort_newest_first(lineage: &mut Lineage<'_>) {
    lineage.sort_by_key(|(_, it)| Reverse((it.version.modified, it.outline.id)));
}

impl Judgement {
    pub(super) fn lineages(&self) -> Vec<Lineage<'_>> {
        let mut all: BTreeMap<_, Lineage<'_>> = BTreeMap::new();
        for (id, job) in self.jobs().iter().enumerate() {
            for checkpoint in self.checkpoints_of(id) {
                all.entry(LineageKey::of(job, checkpoint)).or_default().push((id, checkpoint));
            }
        }
        all.values_mut().for_each(sort_newest_first);
        all.into_values().collect()
    }

    /// The checkpoints of these jobs and savepoints, each with its job.
    pub fn newest_first_among(
        &self,
        jobs: impl Iterator<Item = JobId>,
    ) -> Vec<(JobId, &Checkpoint)> {
        let mut all = jobs.flat_map(|id| self.checkpoints_of(id).map(move |it| (id, it))).collect();
        sort_newest_first(&mut all);
        all
    }

    /// Whether the checkpoint has all its files.
    pub fn restores(&self, checkpoint: &Checkpoint) -> bool {
        self.health(checkpoint).0 <= Health::Moved
    }

    /// Whether the checkpoint can stand in for those of other runs: it restores, and Flink is not
    /// known to remove it when its job is cancelled.
    pub(super) fn is_restore_point(&self, job: JobId, checkpoint: &Checkpoint) -> bool {
        let job = &self.jobs()[job];
        let lasts = job.is_savepoint
            || job.state() == JobState::Idle
            || checkpoint.outline.retained_on_cancellation != Some(false);
        lasts && self.restores(checkpoint)
    }

    /// With `--app-by`: each application's newest restore point, and what is newer and may be one. A
    /// guess protects too, so the runs that are not declared keep a restore point of their own.
    pub(super) fn last_restore_points(&self) -> impl Iterator<Item = &Checkpoint> {
        let applications = self.policy.app_by.iter().flat_map(|_| &self.applications().all);
        let parts = applications.flat_map(move |application| {
            [true, false].map(|is_declared| {
                let is_in_part = |&id: &JobId| self.jobs()[id].declared.is_some() == is_declared;
                self.newest_first_among(application.jobs.iter().copied().filter(is_in_part))
            })
        });
        parts.filter(|all| !all.is_empty()).flat_map(move |all| {
            let sure = all.iter().find(|&&(job, it)| self.is_restore_point(job, it));
            let (since, newest) = (sure.map(|it| it.1.version.modified), all[0].1.version.modified);
            let highest_id = self.highest_id_if_copied(&all);
            all.into_iter().map(|it| it.1).filter(move |it| {
                let written = it.version.modified;
                !it.broken && Some(written) >= since
                    || since.is_none() && written == newest
                    || highest_id == Some(it.outline.id)
            })
        })
    }

    /// Ids restart, so time tells the newest. But a copy replaces the times, and that shows in a
    /// file that is newer than the `_metadata` that names it. Only merged files grow after that.
    pub(super) fn highest_id_if_copied(&self, lineage: &Lineage<'_>) -> Option<u64> {
        let tree = &self.facts.tree;
        let is_copied = |checkpoint: &Checkpoint| {
            tree.files(checkpoint.references.resolved()).any(|(_, folder, file)| {
                file.modified > checkpoint.version.modified
                    && !layout::is_merging_folder(tree.folders()[folder].path())
            })
        };
        let highest = lineage.iter().map(|(_, it)| it.outline.id).max()?;
        (highest != lineage[0].1.outline.id && lineage.iter().any(|(_, it)| is_copied(it)))
            .then_some(highest)
    }
}
