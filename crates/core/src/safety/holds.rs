//! The files that stay although nothing names them. A hold only ever keeps files, so each can be
//! read by itself, and their order decides only which reason is shown.

use std::ops::RangeInclusive;

use super::origins::StartingJobs;
use super::policy::Policy;
use super::proofs::NoProof;
use crate::facts::{Checkpoint, Facts, RecordKind};
use crate::jobs::{JobId, Jobs, Liveness};
use crate::layout::{self, Area, Role};
use crate::name::Name;
use crate::time::Time;
use crate::tree::FileId;
use crate::verdict::Reason;

/// Keeps the files of one job that have one of these roles and were written in this span.
pub(super) struct Hold {
    roles: &'static [Role],
    span: RangeInclusive<Time>,
    pub(super) reason: Reason,
}

pub(super) type Holds = [Option<Hold>; 11];

const ALL: &[Role] = &[Role::Plain, Role::Working, Role::TaskOwned];
const PLAIN: &[Role] = &[Role::Plain];
const WORKING: &[Role] = &[Role::Working, Role::TaskOwned];
const TASK_OWNED: &[Role] = &[Role::TaskOwned];
const ALWAYS: RangeInclusive<Time> = Time::MIN..=Time::MAX;

impl Hold {
    #[inline]
    pub(super) fn covers(&self, role: Role, modified: Time) -> bool {
        self.span.contains(&modified) && self.roles.contains(&role)
    }
}

pub(super) fn on(
    id: JobId,
    jobs: &Jobs,
    lacking_proof: Option<NoProof>,
    signs: &Signs,
    policy: &Policy,
    now: Time,
) -> Holds {
    // The checkpoints that speak for a side folder are in its job's main folder.
    let (main, grace) = (jobs.main(id), policy.grace);
    let is_active = main.liveness != Liveness::Idle;
    // Unless unrelated jobs have that id, and this folder is another's.
    let speaker = Some(&jobs.all[id]).filter(|it| it.can_be_shared()).unwrap_or(main);
    let hold = |roles, span, reason| Some(Hold { roles, span, reason });
    [
        // What names the file may have gone unread.
        hold(ALL, ALWAYS, Reason::UnsureJob).filter(|_| jobs.all[id].is_unsure),
        // What names the file may not be written yet.
        hold(ALL, now.minus(grace)..=Time::MAX, Reason::Recent),
        // An operator can keep a file in `taskowned/` and its name in opaque state. Only the
        // changelog backend is known to name all that it keeps there.
        hold(TASK_OWNED, ALWAYS, Reason::TaskOwned)
            .filter(|_| main.has_checkpoint_without_changelog),
        // A write-ahead sink's state was not readable, so it can name any job's earlier file.
        signs
            .hidden_names_until
            .and_then(|time| hold(TASK_OWNED, Time::MIN..=time.plus(grace), Reason::TaskOwned)),
        // ForSt, file merging and the changelog use files for months without naming them.
        hold(WORKING, ALWAYS, Reason::ActiveJob).filter(|_| is_active),
        // A job runs on after it has lost its `_metadata`, and then nothing shows what it needs.
        hold(PLAIN, ALWAYS, Reason::ActiveJob)
            .filter(|_| is_active && speaker.checkpoints.is_empty()),
        // A task that never heard of the newest checkpoint can reuse a file of the one before,
        // for as long as the job completes no other.
        main.newest_checkpoint
            .filter(|_| is_active && !main.is_savepoint)
            .and_then(|newest| hold(PLAIN, newest.minus(grace)..=newest, Reason::Reusable)),
        // The next checkpoint may name it. Unlike the grace period, this holds whatever the clocks say.
        main.newest_checkpoint
            .filter(|_| is_active && !main.is_savepoint)
            .and_then(|newest| hold(PLAIN, newest..=Time::MAX, Reason::ActiveJob)),
        // Where jobs share a folder, their checkpoint ids collide, and one job can remove the only
        // `_metadata` of another.
        hold(PLAIN, ALWAYS, Reason::SharedFolder)
            .filter(|_| is_active && signs.may_hide_a_job[jobs.main_id(id)]),
        // A job that claims a checkpoint removes its `_metadata`, and goes on using its files.
        hold(PLAIN, ALWAYS, Reason::MaybeClaimed)
            .filter(|_| lacking_proof == Some(NoProof::CheckpointNotRead)),
        // The cluster was named to check `--complete`, and cannot until that job is initialized.
        hold(ALL, ALWAYS, Reason::StartingJob).filter(|_| signs.starting.hold(Some(main))),
    ]
}

/// What the holds need to know of the whole scan.
#[derive(Debug)]
pub(super) struct Signs {
    /// For each job: its folder can be shared, and has a recent file that nothing names or lacks the
    /// checkpoint that a cluster reports there.
    may_hide_a_job: Vec<bool>,
    hidden_names_until: Option<Time>,
    pub(super) starting: StartingJobs,
}

impl Signs {
    pub(super) fn read(
        jobs: &Jobs,
        facts: &Facts,
        policy: &Policy,
        is_named: impl Fn(FileId) -> bool,
    ) -> Self {
        let recent = facts.started.minus(policy.grace);
        let mut may_hide_a_job = vec![false; jobs.all.len()];
        for (folder, place) in facts.tree.folders().iter().zip(&jobs.places) {
            if let Some(id) = place.job.filter(|_| place.area == Area::Plain)
                && jobs.all[id].can_be_shared()
                && folder.files().any(|(id, file)| {
                    file.modified >= recent && matches!(file.name, Name::Uuid(_)) && !is_named(id)
                })
            {
                may_hide_a_job[jobs.main_id(id)] = true;
            }
        }
        // A later checkpoint in a shared folder may be another job's, and need not replace this one.
        for (id, job) in jobs.all.iter().enumerate().filter(|(_, job)| job.can_be_shared()) {
            let mut latest =
                job.reports(facts).filter(|it| it.is_alive()).flat_map(|it| &it.latest);
            may_hide_a_job[id] |= latest.any(|folder| {
                let is_it = |(number, _)| Some(number) == layout::checkpoint_number(folder);
                folder.starts_with(&job.folder)
                    && !facts.checkpoints_read_in(&job.folder).any(is_it)
            });
        }
        Self {
            may_hide_a_job,
            hidden_names_until: hidden_names_until(facts, facts.checkpoints.iter()),
            starting: StartingJobs::on_clusters(&jobs.all, facts, policy),
        }
    }
}

/// The time of the newest checkpoint whose write-ahead sink names files where chkscan cannot see,
/// among these and those that the clusters rely on.
pub(super) fn hidden_names_until<'a>(
    facts: &Facts,
    checkpoints: impl Iterator<Item = &'a Checkpoint>,
) -> Option<Time> {
    let in_use =
        facts.records.iter().filter(|it| it.kind == RecordKind::InUse { hides_names: true });
    let scanned = checkpoints.filter(|it| it.outline.hides_names).map(|it| it.version.modified);
    scanned.chain(in_use.map(|it| it.version.modified)).max()
}
