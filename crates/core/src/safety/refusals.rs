//! When the scan shows that `--complete` is false, or cannot tell.

use super::doubts::Doubt;
use super::policy::Policy;
use super::waivers::jobs_outside;
use crate::Scheme;
use crate::cluster::ClusterJob;
use crate::coverage::Coverage;
use crate::facts::Facts;

/// Why [`Policy::complete`] cannot be believed.
#[derive(Debug, PartialEq, Eq)]
pub enum Refusal {
    /// A root is, or lies in, this job-id folder.
    InsideJob(Vec<u8>),
    /// The scan could have missed a checkpoint that completed while it ran.
    NoSecondLook,
    /// A local root is empty or absent, as it is when its mount is missing.
    EmptyRoot(Vec<u8>),
    /// Flink's configuration names this place, and the scan left it out or did not find it.
    Unscanned(Vec<u8>),
    /// This job is alive, and its latest checkpoint is not under the roots.
    CheckpointsOutside(Box<ClusterJob>),
    /// References went unread, and could point anywhere.
    Unread(Vec<Doubt>),
}

impl Policy {
    /// The refusal that needs no scan.
    pub fn check(&self, coverage: &Coverage) -> Result<(), Refusal> {
        match coverage.job_without_neighbours() {
            Some(job) if self.complete => Err(Refusal::InsideJob(job.to_vec())),
            _ => Ok(()),
        }
    }
}

pub(super) fn check_complete(
    facts: &Facts,
    policy: &Policy,
    doubts: &[Doubt],
    has_second_look: bool,
) -> Result<(), Refusal> {
    policy.check(&facts.coverage)?;
    if !has_second_look {
        return Err(Refusal::NoSecondLook);
    }
    let is_empty = |root: &[u8]| match facts.tree.folders_under(root) {
        _ if !Scheme::Local.holds(root) => false,
        [only] => only.path() == root && only.file_count() == 0,
        folders => folders.is_empty(),
    };
    let mut roots = facts.coverage.roots().iter();
    if let Some(root) = roots.find(|root| is_empty(root) && !policy.waivers.allows_empty(root)) {
        return Err(Refusal::EmptyRoot(root.clone()));
    }
    if let Some(place) = facts.unscanned.iter().find(|it| !policy.waivers.allows_empty(it)) {
        return Err(Refusal::Unscanned(place.clone()));
    }
    if let Some(job) = jobs_outside(facts).find(|job| !policy.waivers.allows_outside(job)) {
        return Err(Refusal::CheckpointsOutside(job.clone().into()));
    }
    let unread: Vec<_> =
        doubts.iter().filter(|doubt| policy.waivers.is_stopped_by(doubt)).cloned().collect();
    if unread.is_empty() { Ok(()) } else { Err(Refusal::Unread(unread)) }
}
