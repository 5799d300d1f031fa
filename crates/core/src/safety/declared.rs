//! The applications that the user declares with `--app-by`. Only these let a rule count across runs.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use crate::facts::Facts;
use crate::jobs::{Job, Jobs};
use crate::pattern::Pattern;
use crate::{layout, path};

/// Flink gives these names to jobs whose authors gave none, so unrelated jobs have them.
const DEFAULT_NAMES: [&str; 5] =
    ["", "Flink Streaming Job", "Flink Exec Table Job", "Flink SQL Job", "collect"];

/// How the user says which runs and savepoints are one application.
#[derive(Clone, Debug)]
pub enum AppBy {
    /// Those of which the pattern makes the same name.
    Path(Pattern),
    /// Those that the clusters call the same. The map adds names by job id to those of the scan.
    Cluster(BTreeMap<String, String>),
}

impl AppBy {
    /// `cluster`, or a pattern.
    pub fn new(text: &str) -> Result<Self, String> {
        match text.trim().eq_ignore_ascii_case("cluster") {
            true => Ok(Self::Cluster(BTreeMap::new())),
            false => Pattern::new(text).map(Self::Path),
        }
    }

    /// In a spelling that [`Self::new`] takes.
    pub fn text(&self) -> &str {
        match self {
            Self::Path(pattern) => pattern.text(),
            Self::Cluster(_) => "cluster",
        }
    }
}

impl Facts {
    /// By job id: the names that clusters have given, in this scan or an earlier one.
    pub fn job_names(&self) -> impl Iterator<Item = (&String, &String)> {
        let reported = self.surroundings.cluster_jobs.iter().rev().map(|it| (&it.id, &it.name));
        self.surroundings.remembered_names.iter().chain(reported)
    }
}

/// A side folder is in the application of its job.
pub(super) fn assign(jobs: &mut Jobs, facts: &Facts, app_by: &AppBy) {
    let names = match app_by {
        AppBy::Path(pattern) => jobs.all.iter().map(|job| by_path(job, pattern, facts)).collect(),
        AppBy::Cluster(known) => {
            by_cluster(&jobs.all, facts, known.iter().chain(facts.job_names()))
        }
    };
    for id in 0..jobs.all.len() {
        jobs.all[id].declared = names[jobs.main_id(id)].clone();
    }
}

/// Whether a cluster's name for a job tells which application the job is a run of.
pub(super) fn is_own_name(name: &str) -> bool {
    !DEFAULT_NAMES.contains(&name)
}

/// A name that ends in a job id or a savepoint's own name says nothing of other runs.
fn by_path(job: &Job, pattern: &Pattern, facts: &Facts) -> Option<String> {
    let name = pattern.apply(&job.folder, &facts.coverage)?.name;
    let last = path::split(name.as_bytes()).1;
    (!layout::is_job_id(last) && !layout::is_savepoint_name(last)).then_some(name)
}

/// A name goes with a job id, so a folder that jobs can share has none.
fn by_cluster<'a>(
    jobs: &[Job],
    facts: &Facts,
    names: impl Iterator<Item = (&'a String, &'a String)>,
) -> Vec<Option<String>> {
    let distinct = names
        .map(|(id, name)| (id.as_bytes(), name))
        .filter(|(id, _)| layout::is_distinct_job_id(id));
    let by_id: HashMap<_, _> = distinct.collect();
    // For the savepoints of jobs whose folders are gone. `None` where several jobs fit.
    let mut by_start = HashMap::default();
    let folders = jobs.iter().map(Job::name).filter(|it| layout::is_distinct_job_id(it));
    for (id, name) in
        by_id.iter().map(|(&id, &name)| (id, Some(name))).chain(folders.map(|id| (id, None)))
    {
        by_start.entry(&id[..layout::ID_IN_SAVEPOINT]).and_modify(|it| *it = None).or_insert(name);
    }
    let name = |job: &Job| match job.written_by {
        Some(writer) => by_id.get(jobs[writer].name()).copied(),
        None if job.is_savepoint => *by_start.get(layout::writer_of_savepoint(&job.folder)?)?,
        None => by_id.get(job.name()).copied(),
    };
    let names = Vec::from_iter(jobs.iter().map(|job| name(job).filter(|it| is_own_name(it))));

    // Six digits can fit by chance, so such a savepoint must also have the operators of another run.
    let program = |job: &Job| job.program(facts);
    let mut writers: HashMap<_, HashSet<&[u8]>> = HashMap::default();
    for (job, name) in jobs.iter().zip(&names).filter(|(_, name)| name.is_some()) {
        let start = layout::writer_of_savepoint(&job.folder)
            .unwrap_or(&job.name()[..layout::ID_IN_SAVEPOINT]);
        writers.entry((name, program(job))).or_default().insert(start);
    }
    let is_confirmed = |job: &Job, name| {
        !job.is_savepoint
            || job.written_by.is_some()
            || writers.get(&(name, program(job))).is_some_and(|it| it.len() > 1)
    };
    jobs.iter()
        .zip(&names)
        .map(|(job, name)| name.filter(|_| is_confirmed(job, name)).cloned())
        .collect()
}
