//! The checkpoints that a rule asks to drop.

use std::cell::LazyCell;

use foldhash::{HashMap, HashSet};

use super::lineage::{Lineage, LineageKey};
use super::obstacles::{Guards, Obstacle};
use super::rules::{DropRule, Retention, Rules};
use super::{Dropped, Drops};
use crate::facts::Checkpoint;
use crate::integrity::Health;
use crate::jobs::{Job, JobId, JobState};
use crate::safety::judgement::Judgement;
use crate::time::Time;

/// How a checkpoint stands among the others of its lineage.
#[derive(Clone, Copy)]
struct Standing {
    is_newest: bool,
    /// How many newer ones stay and restore.
    restorable_kept: usize,
}

pub(super) struct RuleBook<'r, 'a> {
    judgement: &'a Judgement,
    retention: &'r Retention,
    /// For `--keep-from`: the time of the checkpoint to start from.
    starts: HashMap<LineageKey<'a>, Time>,
    /// The declared applications in which every run is idle, each with its last write.
    idle_applications: HashMap<&'a str, Option<Time>>,
    /// By folder, each with whether a cluster confirms it.
    forgotten: HashMap<&'a [u8], bool>,
}

impl<'r, 'a> RuleBook<'r, 'a> {
    pub(super) fn new(judgement: &'a Judgement, retention: &'r Retention) -> Self {
        let (jobs, facts) = (judgement.jobs(), &judgement.facts);
        let mut starts = HashMap::default();
        for folder in &retention.keep_from {
            let Some(job) = judgement.job_around(folder) else { continue };
            let start = facts
                .checkpoints_under(folder)
                .first()
                .filter(|it| it.folder == *folder && !it.subsumed);
            // If the one to start from is gone, there is no telling which came after it.
            let time = start.map_or(Time::MIN, |it| it.version.modified);
            let earliest = starts.entry(LineageKey::for_keep_from(&jobs[job])).or_insert(time);
            *earliest = time.min(*earliest);
        }
        let applications =
            judgement.policy.app_by.iter().flat_map(|_| &judgement.applications().all);
        let is_at_rest = |job: &Job| match job.is_savepoint {
            true => {
                !job.is_unsure && job.written_by.is_none_or(|id| jobs[id].state() == JobState::Idle)
            }
            false => job.state() == JobState::Idle,
        };
        let idle = applications
            .filter(|it| it.is_declared && it.jobs.iter().all(|&id| is_at_rest(&jobs[id])));
        let with_leftovers = (0..jobs.len()).filter(|_| retention.drops_leftovers);
        let forgotten = with_leftovers.flat_map(|id| judgement.forgotten_checkpoints(id));
        Self {
            judgement,
            retention,
            starts,
            idle_applications: idle.map(|it| (&*it.name, it.last_write)).collect(),
            forgotten: forgotten.map(|(it, is_proven)| (&it.folder[..], is_proven)).collect(),
        }
    }

    /// Whether the job is of a kind whose checkpoints a rule can drop.
    pub(super) fn can_lose_checkpoints(&self, id: JobId) -> bool {
        let job = &self.judgement.jobs()[id];
        let has_forgotten = || {
            self.judgement.checkpoints_of(id).any(|it| self.forgotten.contains_key(&it.folder[..]))
        };
        job.is_savepoint
            || job.state() == JobState::Idle
            || !self.forgotten.is_empty() && has_forgotten()
    }

    /// Adds each checkpoint that a rule asks for to `drops`, as dropped or as held.
    pub(super) fn sort_out(
        &self,
        lineage: &Lineage<'a>,
        guards: &Guards<'_, 'a>,
        drops: &mut Drops<'a>,
    ) {
        let judgement = self.judgement;
        let maybe_newest: HashSet<_> =
            judgement.maybe_newest_if_copied(lineage).into_iter().map(|it| &it.folder).collect();
        let wanted = lineage
            .iter()
            .map(|it| self.rules(it.0).keep_last.unwrap_or(1))
            .max()
            .unwrap_or(1)
            .max(1);
        let is_one_run = lineage.iter().all(|it| it.0 == lineage[0].0);
        let (mut whole_kept, mut moved_or_whole_kept) = (0, 0);
        for (nth, &(job, checkpoint)) in lineage.iter().enumerate() {
            let is_newest = checkpoint.version.modified == lineage[0].1.version.modified;
            // Checking a checkpoint takes long, so that is done only where it can matter.
            let health = LazyCell::new(|| judgement.health(checkpoint).0);
            // A moved one does not take the place of another run's whole one.
            let is_better =
                !is_one_run && whole_kept < moved_or_whole_kept && *health == Health::Whole;
            let restorable_kept = if is_better { whole_kept } else { moved_or_whole_kept };
            if let Some(rule) =
                self.rule_against(job, checkpoint, Standing { is_newest, restorable_kept })
            {
                let is_unconfirmed =
                    rule == DropRule::Forgotten && !self.forgotten[&checkpoint.folder[..]];
                match guards.pass(job, checkpoint, rule) {
                    _ if is_unconfirmed => drops.held.push((Obstacle::Unconfirmed, checkpoint)),
                    _ if rule == DropRule::Superseded
                        && maybe_newest.contains(&checkpoint.folder) =>
                    {
                        drops.held.push((Obstacle::Copied, checkpoint));
                    }
                    Err(obstacle) => drops.held.push((obstacle, checkpoint)),
                    Ok(metadata) => {
                        drops.checkpoints.push(Dropped { job, checkpoint, metadata, rule });
                        continue;
                    }
                }
            }
            if nth + 1 < lineage.len()
                && whole_kept < wanted
                && (is_one_run || judgement.lasts(job, checkpoint))
            {
                whole_kept += usize::from(*health == Health::Whole);
                moved_or_whole_kept += usize::from(*health <= Health::Moved);
            }
        }
    }

    /// The first row that fits wins.
    fn rule_against(
        &self,
        id: JobId,
        checkpoint: &Checkpoint,
        standing: Standing,
    ) -> Option<DropRule> {
        let (job, retention, rules) = (&self.judgement.jobs()[id], self.retention, self.rules(id));
        let is_before = |time: Option<Time>, span: Option<_>| {
            time.zip(span)
                .is_some_and(|(time, span)| time < self.judgement.facts.started.minus(span))
        };

        // 1. A keep rule asks for it by its time.
        if self.is_kept_by_time(id, checkpoint) {
            return None;
        }

        // 2. Its whole job or application goes.
        if !job.is_savepoint && retention.drop_jobs.contains(&job.folder) {
            return Some(DropRule::ByName);
        }
        if let Some(name) = &job.declared
            && let Some(&last_write) = self.idle_applications.get(&**name)
            && (retention.drop_applications.contains(name)
                || is_before(last_write, retention.tier(job).drop_application_after))
        {
            return Some(DropRule::WholeApplication);
        }
        if is_before(job.last_write, rules.drop_after) {
            return Some(DropRule::Abandoned);
        }

        // 3. The newest may be repairable, and a broken one does not take a good one's place.
        let is_among = |count: usize| !checkpoint.broken && standing.restorable_kept < count;
        if standing.is_newest || is_among(rules.keep_last.unwrap_or(0)) {
            return None;
        }

        // 4. Nothing keeps it.
        if self.forgotten.contains_key(&checkpoint.folder[..]) {
            return Some(DropRule::Forgotten);
        }
        (self.has_keep_rule(id) && !is_among(1)).then_some(DropRule::Superseded)
    }

    /// Keep rules count within one run unless an application is declared. This notes what else they
    /// would take if each probable application were.
    pub(super) fn note_what_app_by_would_drop(&self, drops: &mut Drops<'a>) {
        let (judgement, jobs) = (self.judgement, self.judgement.jobs());
        let asked = drops
            .checkpoints
            .iter()
            .map(|it| it.checkpoint)
            .chain(drops.held.iter().map(|it| it.1));
        let asked: HashSet<_> = asked.map(|it| &it.folder).collect();
        for application in &judgement.applications().all {
            for of_one_kind in
                application.jobs.chunk_by(|&a, &b| jobs[a].is_savepoint == jobs[b].is_savepoint)
            {
                let mut all = judgement.newest_first_among(of_one_kind.iter().copied());
                all.retain(|(_, it)| !asked.contains(&it.folder));
                for (nth, (id, checkpoint)) in all.into_iter().enumerate() {
                    let job = &jobs[id];
                    if job.declared.is_none()
                        && (job.is_savepoint || job.state() == JobState::Idle)
                        && self.has_keep_rule(id)
                        && nth >= self.rules(id).keep_last.unwrap_or(1)
                        && !self.is_kept_by_time(id, checkpoint)
                    {
                        let obstacle = if job.can_be_shared() {
                            Obstacle::SharedFolder
                        } else {
                            Obstacle::Undeclared
                        };
                        drops.held.push((obstacle, checkpoint));
                    }
                }
            }
        }
    }

    fn rules(&self, job: JobId) -> Rules {
        self.retention.rules(&self.judgement.jobs()[job])
    }

    fn start(&self, job: JobId) -> Option<Time> {
        self.starts.get(&LineageKey::for_keep_from(&self.judgement.jobs()[job])).copied()
    }

    fn has_keep_rule(&self, job: JobId) -> bool {
        let rules = self.rules(job);
        self.start(job).is_some() || rules.keep_last.is_some() || rules.keep_within.is_some()
    }

    fn is_kept_by_time(&self, job: JobId, checkpoint: &Checkpoint) -> bool {
        let recent =
            self.rules(job).keep_within.map(|span| self.judgement.facts.started.minus(span));
        recent.into_iter().chain(self.start(job)).any(|time| checkpoint.version.modified >= time)
    }
}
