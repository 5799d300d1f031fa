//! What can go once some checkpoints have.

use foldhash::HashSet;
use roaring::{MultiOps, RoaringBitmap};

use super::obstacles::Obstacle;
use super::{Dropped, Drops};
use crate::facts::{Checkpoint, Record, RecordKind};
use crate::jobs::{JobId, JobState};
use crate::name::Name;
use crate::safety::holds::hidden_names_until;
use crate::safety::judgement::Judgement;
use crate::verdict::{Reason, Verdict};

impl Judgement {
    /// The orphans, the `leftovers`, and what only `dropped` and the HA records among the leftovers
    /// need. The `_metadata` files of `dropped` are not among them, and must go first.
    pub fn deletable(&self, dropped: &[Dropped<'_>], leftovers: &RoaringBitmap) -> RoaringBitmap {
        let orphans = self.files_with(Verdict::Orphan);
        let frees_nothing =
            dropped.is_empty() && leftovers.is_empty() && self.facts.trash.released.is_empty();
        if frees_nothing || !self.policy.complete {
            orphans
        } else {
            orphans | leftovers | self.freed_by(dropped, leftovers)
        }
    }

    /// Holds each checkpoint whose files an HA record would keep for ever.
    pub(super) fn keep_for_high_availability(&self, drops: &mut Drops<'_>) {
        let (_, staying) = self.records_among(&drops.leftover_files());
        let staying = staying.into_iter().filter(|it| it.kind == RecordKind::HighAvailability);
        let mentioned: RoaringBitmap = staying.map(|it| &it.mentions.files).union();
        if mentioned.is_empty() {
            return;
        }
        let gone: HashSet<_> = drops.checkpoints.iter().map(|it| &it.checkpoint.folder).collect();
        let kept = self.facts.checkpoints.iter().filter(|it| !gone.contains(&it.folder));
        let stranded = mentioned - kept.map(|it| &it.references.files).union();
        let held = drops
            .checkpoints
            .extract_if(.., |it| !it.checkpoint.references.files.is_disjoint(&stranded));
        drops.held.extend(held.map(|it| (Obstacle::HaRecord, it.checkpoint)));
    }

    /// The records that are among `files`, and the others.
    fn records_among(&self, files: &RoaringBitmap) -> (Vec<&Record>, Vec<&Record>) {
        let is_among = |it: &&Record| {
            !files.is_empty() && self.facts.tree.find(&it.path).is_some_and(|id| files.contains(id))
        };
        self.facts.records.iter().partition(is_among)
    }

    fn freed_by(&self, dropped: &[Dropped<'_>], leftovers: &RoaringBitmap) -> RoaringBitmap {
        let (facts, policy) = (&self.facts, &self.policy);
        let gone: HashSet<_> = dropped.iter().map(|it| std::ptr::from_ref(it.checkpoint)).collect();
        let stays = |it: &Checkpoint| !gone.contains(&std::ptr::from_ref(it));
        let kept = || facts.checkpoints.iter().filter(|it| stays(it));
        let named_by = |checkpoints: Vec<&Checkpoint>| {
            let files: RoaringBitmap = checkpoints.iter().map(|it| &it.references.files).union();
            files | facts.named_in_state(checkpoints.into_iter())
        };
        let [unmentioned, mentioned] = <[_; 2]>::from(self.records_among(leftovers))
            .map(|records| records.iter().map(|it| &it.mentions.files).union());
        let meant: RoaringBitmap =
            dropped.iter().map(|it| it.checkpoint.references.resolved()).union()
                | &facts.trash.released;

        // With a job's last checkpoint goes the state that could hide references to `taskowned/`.
        let is_emptied = |job: &JobId| {
            !self.jobs()[*job].checkpoints.iter().any(|&at| stays(&facts.checkpoints[at]))
        };
        let mut emptied: HashSet<JobId> = dropped.iter().map(|it| it.job).collect();
        emptied.retain(is_emptied);
        let is_in_emptied_job =
            |folder| self.main_job_of_folder(folder).is_some_and(|job| emptied.contains(&job));
        let hidden_until = hidden_names_until(facts, kept()).map(|time| time.plus(policy.grace));

        let mut released = named_by(dropped.iter().map(|it| it.checkpoint).collect())
            | &facts.trash.released
            | unmentioned;
        let inside = self.files_in(is_in_emptied_job).into_iter();
        released.extend(inside.filter(|&id| self.reason(id) == Reason::TaskOwned));

        // Each is judged as if nothing named it. Only by being named does a file outside Flink's
        // usual folders, or in `taskowned/`, show that it is ordinary state.
        let is_idle =
            |job: Option<JobId>| job.is_none_or(|id| self.jobs()[id].state() == JobState::Idle);
        let released = self.as_if_unnamed(released - named_by(kept().collect()) - mentioned);
        let freed = released.filter(|(id, folder, file, reason)| match reason {
            Reason::TaskOwned
                if is_in_emptied_job(*folder) && Some(file.modified) > hidden_until =>
            {
                true
            }
            // A savepoint that an unfinished `apply` has dropped looks like one that is being written.
            Reason::ActiveJob
                if self.job_of_folder(*folder).is_some_and(|id| self.jobs()[id].is_savepoint) =>
            {
                facts.trash.released.contains(*id) && !self.signs.starting.hold(None)
            }
            Reason::NotState | Reason::TaskOwned => {
                meant.contains(*id)
                    && matches!(file.name, Name::Uuid(_))
                    && file.modified < facts.started.minus(policy.grace)
                    && is_idle(self.job_of_folder(*folder))
            }
            reason => reason.verdict(policy.complete) == Verdict::Orphan,
        });
        freed.map(|(id, ..)| id).collect()
    }
}
