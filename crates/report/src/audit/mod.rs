//! `audit`: Flink's configuration against what storage shows, and what an expiry rule would break.

mod expiry;
mod retention;
mod state;
mod table;
mod timing;

use std::io::{self, Write};
use std::time::Duration;

use chkscan_core::{Checkpoint, Job, JobId, Judgement, path};
use chkscan_flink_conf::Checkpointing;
use chkscan_index::{Error, History};
use serde::Serialize;

use crate::costs::trends::Trends;
use crate::selection::Selection;
use crate::{SCHEMA_VERSION, text, write_json};

/// One cluster's settings.
pub struct Cluster {
    pub file: String,
    pub checkpointing: Checkpointing,
    /// Where it keeps checkpoints, if the file says.
    pub folders: Vec<Vec<u8>>,
}

/// The keys are listed in `docs/nightly.md`.
#[derive(Serialize)]
pub struct Audit {
    incomplete: Vec<String>,
    schema_version: u32,
    started: String,
    passed: bool,
    /// Worst first.
    findings: Vec<Finding>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    /// State can be lost.
    Fail,
    Warn,
    /// It may well be meant so.
    Note,
    Ok,
}

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    level: Level,
    /// The configuration file or the rule.
    source: String,
    reason: String,
    /// The setting to change, and how.
    change: String,
    jobs: Vec<String>,
    checkpoints: Vec<String>,
    files: Vec<String>,
}

impl Finding {
    fn new(
        check: &'static str,
        level: Level,
        reason: impl Into<String>,
        change: impl Into<String>,
    ) -> Self {
        let (source, jobs, checkpoints, files) = Default::default();
        Self {
            check,
            level,
            source,
            reason: reason.into(),
            change: change.into(),
            jobs,
            checkpoints,
            files,
        }
    }
}

/// What storage shows of a job.
struct Observed<'a> {
    id: JobId,
    job: &'a Job,
    /// Newest first.
    checkpoints: Vec<&'a Checkpoint>,
    spacing: Option<Duration>,
}

/// One cluster's settings, held against its jobs.
struct Checks<'a> {
    judgement: &'a Judgement<'a>,
    settings: &'a Checkpointing,
    jobs: Vec<&'a Observed<'a>>,
    findings: Vec<Finding>,
}

impl<'a> Checks<'a> {
    fn jobs_that(&self, test: impl Fn(&Observed<'a>) -> bool) -> Vec<&'a Observed<'a>> {
        self.jobs.iter().copied().filter(|job| test(job)).collect()
    }

    /// Adds the finding if there are such jobs. It is told how many.
    fn add_for(&mut self, jobs: &[&Observed<'_>], finding: impl FnOnce(String) -> Finding) {
        if !jobs.is_empty() {
            let folders = jobs.iter().map(|it| path::display(&it.job.folder).into()).collect();
            self.findings
                .push(Finding { jobs: folders, ..finding(text::count(jobs.len(), "job")) });
        }
    }

    fn add(
        &mut self,
        check: &'static str,
        level: Level,
        reason: impl Into<String>,
        change: impl Into<String>,
    ) {
        self.findings.push(Finding::new(check, level, reason, change));
    }
}

impl Audit {
    /// `expiry_days` are rules to try out, beside the buckets' own.
    pub fn new(
        selection: &Selection<'_>,
        history: &History,
        clusters: &[Cluster],
        expiry_days: &[u32],
    ) -> Result<Self, Error> {
        let (judgement, trends) = (selection.judgement, Trends::new(selection, history)?);
        let jobs = selection
            .jobs()
            .filter(|(_, job)| !job.is_savepoint && job.side_of.is_none())
            .map(|(id, job)| {
                let checkpoints = judgement.newest_first(id);
                Observed {
                    id,
                    job,
                    spacing: trends.spacing(&job.folder, &checkpoints),
                    checkpoints,
                }
            });
        let jobs = Vec::from_iter(jobs);

        let mut findings = expiry::check(selection, expiry_days);
        for cluster in clusters {
            let is_own = |it: &&Observed<'_>| {
                cluster.folders.iter().any(|folder| it.job.folder.starts_with(folder))
            };
            // A tree that is mounted elsewhere is under none of its folders.
            let own = match Vec::from_iter(jobs.iter().filter(is_own)) {
                own if own.is_empty() && clusters.len() == 1 => jobs.iter().collect(),
                own => own,
            };
            let mut checks = Checks {
                judgement,
                settings: &cluster.checkpointing,
                jobs: own,
                findings: Vec::new(),
            };
            if checks.jobs.is_empty() {
                let reason =
                    "No scanned job is in its checkpoint folder, so it was checked by itself.";
                checks.add(
                    "jobs",
                    Level::Note,
                    reason,
                    "scan the folder that execution.checkpointing.dir names",
                );
            }
            if checks.is_on() {
                checks.retention();
                checks.retained();
                checks.timing();
                checks.failures();
                checks.mode();
                checks.incremental();
            }
            findings.extend(
                checks
                    .findings
                    .into_iter()
                    .map(|it| Finding { source: cluster.file.clone(), ..it }),
            );
        }
        findings.sort_by_key(|it| it.level);
        Ok(Self {
            incomplete: crate::costs::shortfalls(selection, &trends),
            schema_version: SCHEMA_VERSION,
            started: text::timestamp(judgement.facts.started),
            passed: findings.iter().all(|it| it.level >= Level::Note),
            findings,
        })
    }

    pub fn passed(&self) -> bool {
        self.passed && self.incomplete.is_empty()
    }

    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        write_json(out, self)
    }
}
