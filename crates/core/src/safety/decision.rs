//! The four steps in which a file gets its verdict.

use std::ops::Range;

use super::holds::{self, Holds, Signs};
use super::policy::Policy;
use super::proofs::own_run;
use crate::facts::Facts;
use crate::jobs::{Job, JobId, Jobs, Liveness};
use crate::layout::{Area, Role};
use crate::time::Time;
use crate::tree::File;
use crate::verdict::Reason;

/// What is known about a file, apart from its job.
#[derive(Clone, Copy, Default)]
pub(super) struct Evidence {
    /// A `_metadata`, an HA record or a cluster's checkpoint holds the file's name.
    pub(super) is_named: bool,
    pub(super) is_flink_metadata: bool,
    pub(super) is_protected: bool,
}

/// The holds and the proof that apply to the files of one job.
struct JobRules<'a> {
    job: &'a Job,
    holds: Holds,
    own_run: Option<Range<Time>>,
}

/// Decides for one file after another, and keeps the rules of the job that it has come to.
pub(super) struct Decider<'a> {
    jobs: &'a Jobs,
    signs: &'a Signs,
    facts: &'a Facts,
    policy: &'a Policy,
    job: Option<JobId>,
    rules: Option<JobRules<'a>>,
}

impl<'a> Decider<'a> {
    pub(super) fn new(
        jobs: &'a Jobs,
        signs: &'a Signs,
        facts: &'a Facts,
        policy: &'a Policy,
    ) -> Self {
        Self { jobs, signs, facts, policy, job: None, rules: None }
    }

    /// `folder` is the position of the file's folder in the tree.
    #[inline]
    pub(super) fn decide(&mut self, folder: usize, file: &File<'_>, evidence: Evidence) -> Reason {
        let place = self.jobs.places[folder];
        if std::mem::replace(&mut self.job, place.job) != place.job {
            self.rules = place.job.map(|id| self.rules_of(id));
        }
        decide(file, place.area, evidence, self.rules.as_ref())
    }

    fn rules_of(&self, id: JobId) -> JobRules<'a> {
        let Self { jobs, signs, facts, policy, .. } = *self;
        let proof = own_run(&jobs.all[id], facts, policy.grace);
        let holds = holds::on(id, jobs, proof.clone().err(), signs, policy, facts.started);
        JobRules { job: &jobs.all[id], holds, own_run: proof.ok() }
    }
}

/// `rules` are those of the file's job, if the file is in one.
#[inline]
fn decide(file: &File<'_>, area: Area, it: Evidence, rules: Option<&JobRules<'_>>) -> Reason {
    // 1. Something names the file: it is live.
    if it.is_named {
        return Reason::Named;
    }
    if it.is_flink_metadata {
        return Reason::Metadata;
    }

    // 2. The file is not Flink state: it is foreign.
    let (Some(rules), Some(role)) = (rules, area.role_of(&file.name)) else {
        return Reason::NotState;
    };

    // 3. A hold covers the file: it is held.
    if it.is_protected {
        return Reason::Protected;
    }
    let modified = file.modified;
    if let Some(hold) = rules.holds.iter().flatten().find(|hold| hold.covers(role, modified)) {
        return hold.reason;
    }

    // 4. The cluster's word makes the file an orphan. Any other file is an orphan only on the
    //    user's word, `--complete`, and is unproven without it.
    if role == Role::Plain && rules.own_run.as_ref().is_some_and(|span| span.contains(&modified)) {
        return Reason::LeftByOwnRun;
    }
    match rules.job.liveness {
        Liveness::Running if !rules.job.is_savepoint => Reason::LeftBehind,
        Liveness::Running | Liveness::Stopped => Reason::Unreferenced,
        Liveness::Idle => Reason::IdleJob,
    }
}
