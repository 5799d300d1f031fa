//! The model's clusters, answering as Flink's REST API does.

use chkscan_engine::Clusters;
use chkscan_flink_rest::{Answer, Counts, Error, Job, Latest, Snapshot, Statistics};
use chkscan_testkit::model::{Attempt, JobReport};

use crate::store::SimulatedStore;

/// A cluster's address is its number.
impl Clusters for SimulatedStore {
    fn jobs(&self, addresses: &[String]) -> Result<Vec<Answer>, Error> {
        let (mut stage, mut jobs) = (self.stage(), Vec::new());
        for address in addresses {
            let reports = Vec::from_iter(stage.fleet.jobs_of_cluster(address.parse().unwrap()));
            stage.fleet.note(|| format!("chkscan asks cluster {address}: {reports:?}"));
            jobs.push(Ok(reports.into_iter().map(job).collect()));
            // So the answer is no longer true when chkscan reads it.
            stage.interlude();
        }
        Ok(jobs)
    }
}

fn job(JobReport { id, name, state, statistics }: JobReport) -> Job {
    let snapshot = |it: Attempt| Snapshot {
        id: it.id,
        is_savepoint: it.is_savepoint,
        trigger_timestamp: Some(it.triggered),
        external_path: it.folder,
        discarded: it.is_discarded,
    };
    let restored =
        statistics.restored.map(|it| Snapshot { external_path: Some(it), ..Snapshot::default() });
    let checkpoints = Statistics {
        latest: Latest { completed: statistics.latest.map(snapshot), restored },
        counts: Counts { total: statistics.triggered },
        history: statistics.history.into_iter().map(snapshot).collect(),
    };
    Job { name, id, state: state.into(), start_time: Some(statistics.started), checkpoints }
}
