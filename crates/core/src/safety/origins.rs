//! What a starting job holds. It holds all checkpoints, unless the files go to a trash and either its
//! cluster names its checkpoint or the user has declared its application.

use std::collections::{BTreeMap, BTreeSet};

use super::declared::{AppBy, is_own_name};
use super::policy::Policy;
use crate::facts::Facts;
use crate::jobs::{Job, JobId};
use crate::time::Time;

/// What one starting job may have been restored from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The checkpoint that its cluster names, which stays in any case.
    Named,
    /// A checkpoint of this application, or one that is in no declared application.
    Application(String),
    /// Any checkpoint.
    Any,
}

/// The jobs that are starting.
#[derive(Debug, Default)]
pub struct StartingJobs {
    /// By the job's folder, or by the id of a job that only a cluster knows.
    pub all: BTreeMap<Vec<u8>, Origin>,
    /// When the folders were made of the jobs that have written nothing at all.
    pub(super) made_empty: BTreeMap<JobId, Time>,
    applications: BTreeSet<String>,
    holds_all: bool,
}

impl StartingJobs {
    /// The jobs whose cluster cannot tell yet what they were restored from or where they write.
    /// Only `--complete` depends on that.
    pub(super) fn on_clusters(jobs: &[Job], facts: &Facts, policy: &Policy) -> Self {
        let mut found = Self::default();
        for job in
            facts.surroundings.cluster_jobs.iter().filter(|it| policy.complete && it.is_starting())
        {
            let application = match policy.app_by {
                Some(AppBy::Cluster(_)) => Some(&job.name).filter(|it| is_own_name(it)),
                _ => {
                    let is_own = |it: &&Job| it.name() == job.id.as_bytes() && !it.can_be_shared();
                    let names =
                        BTreeSet::from_iter(jobs.iter().filter(is_own).map(|it| &it.declared));
                    names.first().filter(|_| names.len() == 1).and_then(|it| it.as_ref())
                }
            };
            found.add(job.id.as_bytes(), Origin::of(application), policy);
        }
        found
    }

    pub(super) fn add(&mut self, job: &[u8], origin: Origin, policy: &Policy) {
        if policy.waivers.allows_starting(job) {
            return;
        }
        let origin = if policy.uses_trash { origin } else { Origin::Any };
        match &origin {
            Origin::Named => {}
            Origin::Application(name) => _ = self.applications.insert(name.clone()),
            Origin::Any => self.holds_all = true,
        }
        self.all.insert(job.into(), origin);
    }

    /// The same jobs, as if each may have been restored from any checkpoint.
    pub fn holding_all(mut self) -> Self {
        self.all.values_mut().for_each(|origin| *origin = Origin::Any);
        Self { holds_all: true, ..self }
    }

    /// Whether one of them may have been restored from any checkpoint.
    pub fn hold_all(&self) -> bool {
        self.holds_all
    }

    /// Whether one of them may have been restored from `job`. `None` stands for an unknown job.
    pub fn hold(&self, job: Option<&Job>) -> bool {
        self.holds_all
            || match job.and_then(|it| it.declared.as_ref()) {
                Some(name) => self.applications.contains(name),
                None => !self.applications.is_empty(),
            }
    }
}

impl Origin {
    pub(super) fn of(application: Option<&String>) -> Self {
        application.cloned().map_or(Self::Any, Self::Application)
    }
}
