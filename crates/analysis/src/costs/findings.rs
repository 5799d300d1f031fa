//! What someone should look at.

use std::time::Duration;

use chkscan_core::{Folder, JobState, Scheme, Time, Verdict, layout, path};
use chkscan_engine::text::{self, age, grouped};
use foldhash::HashMap;

use super::ReportInputs;
use super::model::{Finding, FindingKind, Job};
use crate::summary::Row;

/// Well above the default checkpoint timeout.
const STALL: Duration = Duration::from_secs(3600);
const SPACINGS_UNTIL_STALL: u32 = 3;
const CROWDED_PERCENT: usize = 80;

pub(super) fn finding(kind: FindingKind, path: &[u8], message: String) -> Finding {
    Finding { kind, path: path::display(path).into(), message, bytes: 0, monthly_cost: 0.0 }
}

impl ReportInputs<'_> {
    /// `jobs` has one for each of `rows`.
    pub(super) fn findings(&self, rows: &[Row<'_>], jobs: &[Job]) -> Vec<Finding> {
        let judgement = &self.selection.judgement;
        let mut all = self.broken();
        all.extend(self.without_restore_point());
        all.extend(self.selection.doubts().map(|it| match it.is_cluster {
            true => finding(
                FindingKind::SilentCluster,
                &it.path,
                format!("It does not answer, so no cluster's word is a proof: {}.", it.cause),
            ),
            false => finding(
                FindingKind::UnsureJob,
                &it.path,
                format!("Its job's files are kept: {}.", it.cause),
            ),
        }));
        for (row, job) in rows.iter().zip(jobs) {
            all.extend(
                [self.stalled(row, job), self.growing(row, job), self.unused(row, job)]
                    .into_iter()
                    .flatten(),
            );
        }
        all.extend(super::leftovers::find(self.selection).into_iter().map(|it| Finding {
            monthly_cost: self.bill.cost_in(it.path.as_bytes(), it.bytes),
            kind: it.kind,
            path: it.path,
            message: it.message,
            bytes: it.bytes,
        }));
        all.extend(self.crowded());
        all.extend(self.trash());
        all.extend(
            judgement.facts.surroundings.buckets.iter().flat_map(|bucket| self.hidden(bucket)),
        );
        all.sort_by(|a, b| a.kind.cmp(&b.kind).then(b.monthly_cost.total_cmp(&a.monthly_cost)));
        all
    }

    pub(super) fn age(&self, time: Time) -> Duration {
        time.age_at(self.selection.judgement.facts.started)
    }

    /// It belongs to no job, so a report for some jobs leaves it out.
    fn trash(&self) -> Option<Finding> {
        let facts = &self.selection.judgement.facts;
        let size =
            Some(facts.trash.size).filter(|it| it.files > 0 && !self.selection.is_narrowed())?;
        let has_trash = |root: &&Vec<u8>| {
            facts.tree.folder(&[root, layout::TRASH.as_bytes()].concat()).is_some()
        };
        let root =
            facts.coverage.roots().iter().find(has_trash).or(facts.coverage.roots().first())?;
        let message = format!(
            "The trash of the roots holds {}, which no other figure counts. `chkscan apply --yes` deletes what is older than --keep-trash.",
            text::amount(size)
        );
        Some(Finding {
            bytes: size.bytes,
            monthly_cost: self.bill.cost_in(root, size.bytes),
            ..finding(FindingKind::Trash, root, message)
        })
    }

    fn stalled(&self, row: &Row<'_>, job: &Job) -> Option<Finding> {
        let last_write = row.job.last_write.filter(|_| {
            matches!(row.job.state(), JobState::Running | JobState::Stopped)
                && !row.job.is_savepoint
        })?;
        let (since, what) = match row.job.newest_checkpoint {
            Some(newest) => (newest, "its newest checkpoint"),
            // A job whose checkpoint was claimed has none either.
            None if job.needed_by.is_empty() => {
                let files = self
                    .selection
                    .judgement
                    .facts
                    .tree
                    .folders_under(&row.job.folder)
                    .iter()
                    .flat_map(Folder::files);
                (
                    files.map(|(_, file)| file.modified).min()?,
                    "its first file, and it has no checkpoint",
                )
            }
            None => return None,
        };
        let usual = SPACINGS_UNTIL_STALL * Duration::from_secs(job.spacing_seconds.unwrap_or(0));
        let gap = Some(since.age_at(last_write)).filter(|&gap| gap > STALL.max(usual))?;
        let message = format!(
            "It was last written to {} ago, which is {} after {what}.",
            age(self.age(last_write)),
            age(gap)
        );
        Some(finding(FindingKind::StalledJob, &row.job.folder, message))
    }

    fn growing(&self, row: &Row<'_>, job: &Job) -> Option<Finding> {
        let (climb, live) = (self.trends.climb(&row.job.folder)?, job.spend.of(Verdict::Live));
        let message = format!(
            "Its live state has only grown for {}, from {} to {}; is a state TTL missing?",
            age(self.age(climb.since)),
            text::bytes(climb.from),
            text::bytes(live.bytes)
        );
        Some(Finding {
            bytes: live.bytes,
            monthly_cost: live.monthly_cost,
            ..finding(FindingKind::GrowingState, &row.job.folder, message)
        })
    }

    fn unused(&self, row: &Row<'_>, job: &Job) -> Option<Finding> {
        let silence = self.age(row.job.last_write?);
        let (kind, mut message) = match row.job.is_savepoint {
            true if silence > self.settings.old_savepoint => {
                (FindingKind::OldSavepoint, format!("It is {} old.", age(silence)))
            }
            false if row.job.state() == JobState::Idle => (
                FindingKind::AbandonedJob,
                format!("Nothing was written to it for {}.", age(silence)),
            ),
            _ => return None,
        };
        if job.lent_bytes > 0 {
            message += &format!(
                " Other jobs still need {} more in its folder.",
                text::bytes(job.lent_bytes)
            );
        }
        let (total, bytes) =
            (job.spend.total, job.spend.total.bytes.saturating_sub(job.lent_bytes));
        let monthly_cost = total.monthly_cost * bytes as f64 / total.bytes.max(1) as f64;
        Some(Finding { bytes, monthly_cost, ..finding(kind, &row.job.folder, message) })
    }

    fn crowded(&self) -> Vec<Finding> {
        let (judgement, limit) = (&self.selection.judgement, self.settings.folder_limit);
        let on_hdfs = judgement
            .facts
            .tree
            .folders()
            .iter()
            .enumerate()
            .filter(|(_, it)| Scheme::Hdfs.holds(it.path()));
        let mut entries: HashMap<&[u8], usize> = HashMap::default();
        for (_, folder) in on_hdfs.clone() {
            *entries.entry(folder.path()).or_default() += folder.file_count();
            path::parent(folder.path())
                .into_iter()
                .for_each(|parent| *entries.entry(parent).or_default() += 1);
        }
        let selected = on_hdfs
            .filter(|&(position, _)| self.selection.includes(judgement.job_of_folder(position)));
        let counted = selected.map(|(_, folder)| (folder.path(), entries[folder.path()]));
        let describe = |(folder, entries): (&[u8], usize)| {
            let (entries, limit) = (grouped(entries as u64), grouped(limit as u64));
            finding(
                FindingKind::CrowdedFolder,
                folder,
                format!(
                    "It has {entries} entries. At {limit} (dfs.namenode.fs-limits.max-directory-items), HDFS refuses new files, and checkpoints fail."
                ),
            )
        };
        counted
            .filter(|&(_, entries)| entries * 100 >= limit * CROWDED_PERCENT)
            .map(describe)
            .collect()
    }
}
