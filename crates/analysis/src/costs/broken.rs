//! Findings on the checkpoints that will not restore, and which of them are cause for alarm.

use chkscan_core::{JobId, JobState, Time};
use chkscan_engine::text::count;
use foldhash::{HashMap, HashSet};

use super::ReportInputs;
use super::findings::finding;
use super::model::{Finding, FindingKind};
use crate::cause::Cause;
use crate::verify::{Checked, Verification, applications_without_checkpoint};

impl ReportInputs<'_> {
    pub(super) fn broken(&self) -> Vec<Finding> {
        let (judgement, verification) =
            (&self.selection.judgement, Verification::new(self.selection));
        let applications = judgement.applications();
        let mut newest_good: HashMap<usize, Option<(JobId, Time)>> = HashMap::default();
        let jobs: HashSet<_> = verification.broken().map(|it| it.job).collect();
        let forgotten = jobs.into_iter().flat_map(|id| judgement.forgotten_checkpoints(id));
        let forgotten: HashSet<_> = forgotten.map(|(it, _)| &it.folder).collect();
        let describe = |it: &Checked<'_>| {
            let good = *newest_good.entry(applications.position_of(it.job)).or_insert_with(|| {
                let all =
                    judgement.newest_first_among(applications.of(it.job).jobs.iter().copied());
                all.into_iter()
                    .find(|(_, it)| judgement.restores(it))
                    .map(|(job, it)| (job, it.version.modified))
            });
            let lost = count(it.gaps.iter().filter(|gap| gap.is_loss()).count(), "file");
            let cause =
                it.cause.map(|cause| format!(" Likely cause: {}.", cause.explain(judgement).1));
            let is_forgotten = forgotten.contains(&it.checkpoint.folder);
            let (kind, outlook) = match good {
                Some(good) if is_forgotten || self.is_broken_by_successor(it, good) => {
                    (FindingKind::SupersededCheckpoint, " That is normal once a later run has taken over its files, and its application has a newer restore point.".into())
                }
                Some(_) => (FindingKind::BrokenCheckpoint, cause.unwrap_or_default()),
                None => (FindingKind::BrokenCheckpoint, cause.unwrap_or_default() + " Its application has no other checkpoint or savepoint that is known to restore."),
            };
            let message = format!("It lacks {lost} and will not restore.{outlook}");
            finding(kind, &it.checkpoint.folder, message)
        };
        verification.broken().map(describe).collect()
    }

    /// The declared applications that are not idle and have no checkpoint or savepoint at all. One
    /// that began within the hour is only starting.
    pub(super) fn without_restore_point(&self) -> impl Iterator<Item = Finding> {
        let judgement = &self.selection.judgement;
        applications_without_checkpoint(self.selection).filter_map(move |application| {
            let runs = || application.jobs.iter().map(|&id| &judgement.jobs()[id]).filter(|it| !it.is_savepoint);
            let active = runs().find(|it| matches!(it.state(), JobState::Running | JobState::Stopped))?;
            let began = runs().filter_map(|it| it.first_write).min()?;
            let message = format!("The application {} has state files, and no checkpoint or savepoint to restore from.", application.name);
            (!judgement.facts.is_fresh(began)).then(|| finding(FindingKind::NoRestorePoint, &active.folder, message))
        })
    }

    /// A successor shows by the files that it has claimed, until it has replaced them all. From then
    /// on, only `--app-by` tells.
    fn is_broken_by_successor(
        &self,
        it: &Checked<'_>,
        (successor, written): (JobId, Time),
    ) -> bool {
        let jobs = self.selection.judgement.jobs();
        let (job, is_declared) = (&jobs[it.job], jobs[successor].declared.is_some());
        let fits_a_claim = match it.cause {
            Some(Cause::ClaimedBy(_)) => true,
            Some(Cause::AncestorCleaned) => {
                self.selection.judgement.claimants()[it.job].is_some()
                    || is_declared && job.declared.is_some()
            }
            Some(Cause::Discarded | Cause::DeletedFromOutside) => {
                is_declared && job.declared.is_some()
            }
            _ => false,
        };
        // After a fork, the job that was claimed from goes on, and its loss is its own.
        let has_ended = match self.selection.judgement.cluster_job(it.job) {
            Some(reported) => !reported.is_alive(),
            None => {
                job.last_write < Some(written)
                    && (job.state() != JobState::Running
                        || job.last_write <= jobs[successor].first_write)
            }
        };
        fits_a_claim && has_ended && successor != it.job && written > it.checkpoint.version.modified
    }
}
