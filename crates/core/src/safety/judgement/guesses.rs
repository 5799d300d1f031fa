//! Which runs and savepoints probably belong together.

use std::hash::Hash;
use std::time::Duration;

use foldhash::HashMap;

use super::Judgement;
use crate::jobs::{Job, JobId};
use crate::time::Time;
use crate::{layout, path};

/// A run that is being replaced may write for this long beside its successor.
const HANDOVER: Duration = Duration::from_secs(3600);

/// Sets of jobs that can be joined. A set with a declared job has one at its head.
struct Sets<'a> {
    jobs: &'a [Job],
    heads: Vec<JobId>,
}

/// For each job, a number that it shares with the jobs that files and ids tie it to, and one that it
/// shares with all the jobs of its application.
pub(super) fn link(judgement: &Judgement) -> [Vec<usize>; 2] {
    let jobs = judgement.jobs();
    let mut sets = Sets { jobs, heads: (0..jobs.len()).collect() };
    // The surest links come first, since a later one cannot join two declared applications.
    sets.join_by(|job| job.declared.as_deref());
    sets.join_pairs(jobs.iter().map(|job| job.side_of.or(job.written_by)));
    sets.join_by(|job| Some(job.name()).filter(|it| layout::is_distinct_job_id(it)));
    sets.join_by(|job| job.is_savepoint.then(|| layout::lineage_of_savepoint(&job.folder)));
    sets.join_pairs(judgement.claimants().iter().copied());
    let tied = (0..jobs.len()).map(|id| sets.head(id)).collect();
    for runs in successive_runs_of_one_program(judgement) {
        runs.windows(2).for_each(|pair| sets.join(pair[0], pair[1]));
    }
    [tied, (0..jobs.len()).map(|id| sets.head(id)).collect()]
}

/// Equal operator ids show only that pipelines have one shape. So they link the runs in one folder,
/// and only if no two of those runs wrote at the same time.
fn successive_runs_of_one_program(judgement: &Judgement) -> Vec<Vec<JobId>> {
    type Runs<'a> = HashMap<&'a [u8], (Time, Time, JobId)>;
    let mut by_program: HashMap<_, Runs<'_>> = HashMap::default();
    for (id, job) in judgement.jobs().iter().enumerate().filter(|(_, job)| job.written_by.is_none())
    {
        let (Some(checkpoint), Some(first), Some(last)) =
            (judgement.checkpoints_of(id).next(), job.first_write, job.last_write)
        else {
            continue;
        };
        let first = judgement
            .cluster_job(id)
            .and_then(|it| it.run.as_ref())
            .map_or(first, |run| run.started.min(first));
        let program = (path::parent(&job.folder), checkpoint.outline.program, job.is_savepoint);
        let runs = by_program.entry(program).or_default();
        let run =
            runs.entry(layout::lineage_of_savepoint(&job.folder)).or_insert((first, last, id));
        *run = (first.min(run.0), last.max(run.1), run.2);
    }
    let successive = |runs: Runs<'_>| {
        let mut runs = Vec::from_iter(runs.into_values());
        runs.sort_unstable();
        let is_in_turn = runs.windows(2).all(|pair| pair[0].1 <= pair[1].0.plus(HANDOVER));
        is_in_turn.then(|| runs.iter().map(|run| run.2).collect())
    };
    let mut all: Vec<Vec<JobId>> = by_program.into_values().filter_map(successive).collect();
    all.sort_unstable();
    all
}

impl<'a> Sets<'a> {
    fn head(&mut self, mut id: JobId) -> JobId {
        while self.heads[id] != id {
            self.heads[id] = self.heads[self.heads[id]];
            id = self.heads[id];
        }
        id
    }

    fn join(&mut self, one: JobId, other: JobId) {
        let (one, other) = (self.head(one), self.head(other));
        match (&self.jobs[one].declared, &self.jobs[other].declared) {
            (Some(own), Some(others)) if own != others => {}
            (None, Some(_)) => self.heads[one] = other,
            _ => self.heads[other] = one,
        }
    }

    /// `others` has an entry for each job.
    fn join_pairs(&mut self, others: impl Iterator<Item = Option<JobId>>) {
        others
            .enumerate()
            .filter_map(|(id, other)| Some((other?, id)))
            .for_each(|(one, other)| self.join(one, other));
    }

    fn join_by<K: Hash + Eq>(&mut self, key: impl Fn(&'a Job) -> Option<K>) {
        let (jobs, mut firsts) = (self.jobs, HashMap::default());
        self.join_pairs(
            jobs.iter().enumerate().map(|(id, job)| Some(*firsts.entry(key(job)?).or_insert(id))),
        );
    }
}
