//! Which checkpoints take each other's place, and which of them is the newest.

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
    lineage.sort_by_key(|(_, it)| it.newest_first());
}

impl Judgement {
    /// Those of the jobs that pass `matters`, and those of all declared applications.
    pub(super) fn lineages(&self, matters: impl Fn(JobId) -> bool) -> Vec<Lineage<'_>> {
        let mut all: BTreeMap<_, Lineage<'_>> = BTreeMap::new();
        for (id, job) in self
            .jobs()
            .iter()
            .enumerate()
            .filter(|&(id, job)| job.declared.is_some() || matters(id))
        {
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

    /// Whether the checkpoint can stand in for those of other runs: Flink is not known to remove it
    /// when its job is cancelled.
    pub(super) fn lasts(&self, job: JobId, checkpoint: &Checkpoint) -> bool {
        let job = &self.jobs()[job];
        job.is_savepoint
            || job.state() == JobState::Idle
            || checkpoint.outline.retained_on_cancellation != Some(false)
    }

    /// With `--app-by`: each application's newest restore point, and what is newer and may be one. A
    /// guess protects too, so the runs that are not declared keep restore points of their own. The jobs
    /// in `leaving` do not count.
    pub(super) fn last_restore_points(&self, leaving: &[Vec<u8>]) -> Vec<&Checkpoint> {
        let mut kept = Vec::new();
        for application in self.policy.app_by.iter().flat_map(|_| &self.applications().all) {
            for part in self.applications().sure_parts(application, self) {
                let all = self.newest_first_among(
                    part.into_iter().filter(|&id| !leaving.contains(&self.jobs()[id].folder)),
                );
                let Some(newest) = all.first().map(|it| it.1.version.modified) else { continue };
                let best = |least| {
                    all.iter().find(|&&(job, it)| self.lasts(job, it) && self.health(it).0 <= least)
                };
                let since = best(Health::Moved).map(|it| it.1.version.modified);
                let is_kept = |it: &&Checkpoint| {
                    let written = it.version.modified;
                    !it.broken && Some(written) >= since || since.is_none() && written == newest
                };
                kept.extend(all.iter().map(|it| it.1).filter(is_kept));
                // A moved one restores only if Flink sees it under its old path.
                kept.extend(best(Health::Whole).map(|it| it.1));
                kept.extend(self.maybe_newest_if_copied(&all));
            }
        }
        kept
    }

    /// Ids restart, so time tells the newest. But a copy replaces the times, and that shows in a
    /// file that is newer than the `_metadata` that names it. Only merged files grow after that.
    /// Then the highest id may be the newest, in the lineage or in any one declared run of it.
    pub(super) fn maybe_newest_if_copied<'a>(&self, lineage: &Lineage<'a>) -> Vec<&'a Checkpoint> {
        let tree = &self.facts.tree;
        let is_copied = |checkpoint: &Checkpoint| {
            tree.files(checkpoint.references.resolved()).any(|(_, folder, file)| {
                file.modified > checkpoint.version.modified
                    && !layout::is_merging_folder(tree.folders()[folder].path())
            })
        };
        let run = |job: JobId| self.jobs()[job].declared.is_some().then_some(job);
        let mut highest: BTreeMap<_, u64> = BTreeMap::new();
        for &(job, it) in lineage {
            highest
                .entry(run(job))
                .and_modify(|id| *id = it.outline.id.max(*id))
                .or_insert(it.outline.id);
        }
        let is_in_doubt =
            highest.len() > 1 || highest.values().any(|&id| id != lineage[0].1.outline.id);
        if !is_in_doubt || !lineage.iter().any(|(_, it)| is_copied(it)) {
            return Vec::new();
        }
        lineage
            .iter()
            .filter(|(job, it)| highest[&run(*job)] == it.outline.id)
            .map(|it| it.1)
            .collect()
    }
}
