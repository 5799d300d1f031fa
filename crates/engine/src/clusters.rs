//! From what the clusters answer to facts.

use chkscan_core::{ClusterJob, Run, Time};
use chkscan_flink_rest::{Error, Job, Statistics};
use chkscan_storage::Store;

/// The way to ask Flink clusters for their jobs.
pub trait Clusters: Send + Sync {
    /// The jobs of all the clusters at these addresses.
    fn jobs(&self, addresses: &[String]) -> Result<Vec<Job>, Error>;
}

/// Asks through Flink's REST API.
pub struct RestClusters;

impl Clusters for RestClusters {
    fn jobs(&self, addresses: &[String]) -> Result<Vec<Job>, Error> {
        chkscan_flink_rest::jobs(addresses, ClusterJob::is_alive_in)
    }
}

pub(crate) fn ask(
    clusters: &dyn Clusters,
    addresses: &[String],
    storage: &dyn Store,
) -> Result<Vec<ClusterJob>, Error> {
    // A place that chkscan cannot reach is known only by its scheme, since the rest may hold a key.
    let folder = |path: String| {
        let found = storage.folders(path.as_bytes()).ok().and_then(|mut folders| folders.pop());
        found.unwrap_or_else(|| {
            format!("{}://unreachable/", path.split(':').next().unwrap_or_default()).into()
        })
    };
    let job = |job: Job| {
        let (run, latest) = (run_of(&job), job.checkpoints.latest);
        let [latest, restored] = [latest.completed, latest.restored]
            .map(|it| it?.external_path.filter(|path| path.contains('/')).map(folder));
        let Job { id, name, state, .. } = job;
        ClusterJob { id, name, state, latest, restored, run, is_outdated: false }
    };
    Ok(clusters.jobs(addresses)?.into_iter().map(job).collect())
}

fn run_of(job: &Job) -> Option<Run> {
    let Statistics { latest, history, counts } = &job.checkpoints;
    let latest = latest.completed.as_ref()?;
    let earlier = history
        .iter()
        .filter(|it| it.id < latest.id && !it.is_savepoint && it.external_path.is_some());
    Some(Run::from_history(
        Time(job.start_time.filter(|&time| time > 0)?),
        Time(latest.trigger_timestamp?),
        earlier.map(|it| (it.id, it.discarded)).collect(),
        history.len() >= counts.total.max(1),
    ))
}
