//! `--flink-rest`: from what the clusters say to facts.

use chkscan_core::{ClusterJob, Facts};
use chkscan_flink_rest::Job;

use crate::exit::Failure;
use crate::options::Reach;

/// The addresses in their one spelling, each once.
pub(crate) fn addresses<'a>(
    given: impl IntoIterator<Item = &'a String>,
) -> Result<Vec<String>, Failure> {
    let addresses = given.into_iter().map(|text| {
        chkscan_flink_rest::address(text).map_err(|problem| Failure::Usage(problem.into()))
    });
    Ok(Vec::from_iter(addresses.collect::<Result<std::collections::BTreeSet<_>, _>>()?))
}

pub(crate) fn ask(clusters: &[String], reach: &Reach<'_>) -> Result<Vec<ClusterJob>, Failure> {
    // A place that chkscan cannot reach is known only by its scheme, since the rest may hold a key.
    let folder = |path: String| {
        let found = reach.folders([&path]).ok().and_then(|mut folders| folders.pop());
        found.unwrap_or_else(|| {
            format!("{}://unreachable/", path.split(':').next().unwrap_or_default()).into()
        })
    };
    let job = |Job { id, name, state, latest, restored }| ClusterJob {
        id,
        name,
        state,
        latest: latest.map(folder),
        restored: restored.map(folder),
    };
    let jobs =
        chkscan_flink_rest::jobs(clusters, ClusterJob::is_alive_in).map_err(Failure::stopped)?;
    Ok(jobs.into_iter().map(job).collect())
}

/// Asks again, for the jobs that started during the scan. One that was alive `before` it counts
/// even if it has ended since.
pub(crate) fn consult(
    clusters: &[String],
    before: Vec<ClusterJob>,
    reach: &Reach<'_>,
    facts: &mut Facts,
) -> Result<(), Failure> {
    let mut jobs = ask(clusters, reach)?;
    let is_covered = |old: &ClusterJob| {
        jobs.iter().any(|it| it.id == old.id && it.is_alive() && it.checkpoints().next().is_some())
    };
    let ended = Vec::from_iter(before.into_iter().filter(|old| old.is_alive() && !is_covered(old)));
    // What such a job relied on is kept too, but Flink may have removed that.
    for old in ended {
        jobs.push(ClusterJob { latest: None, restored: None, ..old.clone() });
        jobs.push(ClusterJob { state: String::new(), ..old });
    }
    let places = Vec::from_iter(jobs.iter().flat_map(ClusterJob::checkpoints).cloned());
    chkscan_scan::pin(reach.storage(&places)?, facts, jobs);
    facts.surroundings.clusters = clusters.into();
    Ok(())
}
