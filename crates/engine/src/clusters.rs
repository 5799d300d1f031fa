//! From what the clusters answer to facts.

use std::collections::BTreeMap;

use chkscan_core::{ClusterJob, GoneCluster, Problem, Run, Time};
use chkscan_flink_rest::{Answer, Error, Job, Login, Statistics};
use chkscan_storage::Store;

/// The way to ask Flink clusters for their jobs.
pub trait Clusters: Send + Sync {
    /// One answer for each of these addresses.
    fn jobs(&self, addresses: &[String]) -> Result<Vec<Answer>, Error>;
}

/// Asks through Flink's REST API.
#[derive(Default)]
pub struct RestClusters {
    /// By address, for the clusters that ask for credentials.
    pub logins: BTreeMap<String, Login>,
}

impl Clusters for RestClusters {
    fn jobs(&self, addresses: &[String]) -> Result<Vec<Answer>, Error> {
        chkscan_flink_rest::jobs(addresses, &self.logins, ClusterJob::is_alive_in)
    }
}

/// The jobs of the clusters that answer. Each other cluster leaves `addresses`, and becomes one of the
/// `problems` unless it is among those that are `gone`.
pub(crate) fn ask(
    clusters: &dyn Clusters,
    addresses: &mut Vec<String>,
    gone: &[GoneCluster],
    storage: &dyn Store,
    problems: &mut Vec<Problem>,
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
    let (answers, mut jobs) = (clusters.jobs(addresses)?, Vec::new());
    for (address, answer) in std::mem::take(addresses).into_iter().zip(answers) {
        match answer {
            Ok(own) => {
                jobs.extend(own.into_iter().map(job));
                addresses.push(address);
            }
            Err(silence) if silence.may_be_gone && gone.iter().any(|it| it.0 == address) => {}
            Err(silence) => problems.push(Problem::with_cluster(&address, silence.cause)),
        }
    }
    Ok(jobs)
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
