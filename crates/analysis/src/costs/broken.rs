//! Findings on the checkpoints that will not restore, and which of them are cause for alarm.

use chkscan_core::{JobId, JobState, Time};
use chkscan_engine::text::count;
use foldhash::HashMap;

use super::ReportInputs;
use super::findings::finding;
use super::model::{Finding, FindingKind};
use crate::cause::Cause;
use crate::verify::{Checked, Verification};

impl ReportInputs<'_> {
    pub(super) fn broken(&self) -> Vec<Finding> {
        let (judgement, verification) =
            (&self.selection.judgement, Verification::new(self.selection));
        let applications = judgement.applications();
        let mut newest_good: HashMap<usize, Option<(JobId, Time)>> = HashMap::default();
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
            let (kind, outlook) = match good {
                Some(good) if self.is_broken_by_successor(it, good) => (
                    FindingKind::SupersededCheckpoint,
                    " That is normal after a CLAIM, and its application has a newer restore point.",
                ),
                Some(_) => (FindingKind::BrokenCheckpoint, ""),
                None => (
                    FindingKind::BrokenCheckpoint,
                    " Its application has no other checkpoint or savepoint that is known to restore.",
                ),
            };
            let message = format!(
                "It lacks {lost} and will not restore.{}{outlook}",
                cause.unwrap_or_default()
            );
            finding(kind, &it.checkpoint.folder, message)
        };
        verification.broken().map(describe).collect()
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
