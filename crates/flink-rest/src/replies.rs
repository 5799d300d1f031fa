//! What the REST API answers, as far as chkscan reads it.

use serde::Deserialize;

/// A job, with the names and the times in milliseconds that the REST API uses.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Job {
    #[serde(rename = "jid")]
    pub id: String,
    pub name: String,
    pub state: String,
    /// When the job was submitted, or recovered by a new JobManager. `None` if the job failed
    /// or was restarted while the cluster was being asked.
    #[serde(rename = "start-time")]
    pub start_time: Option<i64>,
    /// Empty for a job that has ended, is still initializing, or takes no checkpoints.
    #[serde(skip)]
    pub checkpoints: Statistics,
}

#[derive(Deserialize)]
pub(crate) struct Overview {
    pub(crate) jobs: Vec<Job>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Statistics {
    pub latest: Latest,
    #[serde(default)]
    pub counts: Counts,
    /// The last few checkpoints and savepoints that were triggered, ten by default.
    #[serde(default)]
    pub history: Vec<Snapshot>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Latest {
    pub completed: Option<Snapshot>,
    pub restored: Option<Snapshot>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Counts {
    /// Of all that this JobManager has triggered.
    pub total: usize,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Snapshot {
    pub id: u64,
    pub is_savepoint: bool,
    pub trigger_timestamp: Option<i64>,
    /// Only a completed one has this and the next.
    pub external_path: Option<String>,
    pub discarded: bool,
}
