//! What a job's JobManager tells through the REST API.

use std::collections::VecDeque;

use super::fleet::Fleet;
use super::job::{Job, Status};
use super::world::{HOUR, World};

/// Flink's default for `web.checkpoints.history`.
const HISTORY: usize = 10;

/// A job in a cluster's answer. The times are on that cluster's clock.
#[derive(Clone, Debug)]
pub struct JobReport {
    pub id: String,
    pub name: String,
    pub state: &'static str,
    pub statistics: Statistics,
}

/// A JobManager holds these in memory, so the next one starts afresh.
#[derive(Clone, Debug, Default)]
pub struct Statistics {
    pub started: i64,
    pub triggered: usize,
    pub history: VecDeque<Attempt>,
    pub latest: Option<Attempt>,
    /// The folder, as the job spells it.
    pub restored: Option<String>,
}

/// A checkpoint or savepoint that was triggered.
#[derive(Clone, Debug)]
pub struct Attempt {
    pub id: u64,
    pub is_savepoint: bool,
    pub triggered: i64,
    /// Once it has completed.
    pub folder: Option<String>,
    pub is_discarded: bool,
}

impl Job {
    pub(super) fn spelled(&self, world: &World, folder: &str) -> String {
        [self.settings.spelling, folder[world.medium.top().len()..].trim_end_matches('/')].concat()
    }

    /// A new JobManager takes the job on.
    pub(super) fn initialize(&mut self, world: &World) {
        self.status = Status::Initializing;
        self.statistics =
            Statistics { started: world.now + self.settings.clock_lead, ..Statistics::default() };
    }

    pub(super) fn note_trigger(&mut self, id: u64, is_savepoint: bool, now: i64) {
        let (triggered, history) = (now + self.settings.clock_lead, &mut self.statistics.history);
        history.push_front(Attempt {
            id,
            is_savepoint,
            triggered,
            folder: None,
            is_discarded: false,
        });
        history.truncate(HISTORY);
        self.statistics.triggered += 1;
    }

    pub(super) fn note_completion(
        &mut self,
        id: u64,
        is_savepoint: bool,
        triggered: i64,
        folder: String,
    ) {
        let triggered = triggered + self.settings.clock_lead;
        let attempt =
            Attempt { id, is_savepoint, triggered, folder: Some(folder), is_discarded: false };
        self.statistics
            .history
            .iter_mut()
            .filter(|it| it.id == id)
            .for_each(|it| *it = attempt.clone());
        if !is_savepoint {
            self.statistics.latest = Some(attempt);
        }
    }

    pub(super) fn note_discard(&mut self, id: u64) {
        self.statistics
            .history
            .iter_mut()
            .filter(|it| it.id == id)
            .for_each(|it| it.is_discarded = true);
    }

    /// `None` if its cluster does not list it.
    pub(super) fn reported_state(&self, now: i64) -> Option<&'static str> {
        match self.status {
            Status::Initializing => Some("INITIALIZING"),
            Status::Running => Some("RUNNING"),
            Status::Restarting => Some("RESTARTING"),
            Status::Suspended => None,
            Status::Ended => self.cancelled.filter(|time| now - time < HOUR).map(|_| "CANCELED"),
        }
    }
}

impl Fleet {
    /// Each job runs on one of so many clusters.
    pub const CLUSTERS: usize = 2;

    pub fn jobs_of_cluster(&self, cluster: usize) -> impl Iterator<Item = JobReport> {
        self.jobs.iter().filter(move |job| job.settings.cluster == cluster).filter_map(|job| {
            let statistics = match job.status {
                Status::Running | Status::Restarting => job.statistics.clone(),
                _ => Statistics { started: job.statistics.started, ..Statistics::default() },
            };
            let state = job.reported_state(self.world.now)?;
            Some(JobReport { id: job.settings.id.clone(), name: job.name(), state, statistics })
        })
    }
}
