//! A job with no checkpoint yet may have been restored from any, and has yet to show from which.
//! While there is such a job, no checkpoint is dropped.

use chkscan_core::{Checkpoint, Job, Judgement, Time, layout, path};
use chkscan_storage::Store;
use foldhash::HashSet;

use crate::file::Plan;

/// The folder of each, or the id of one that only a cluster knows. With `plan`, any job with no
/// checkpoint counts that was not there when it was made.
pub fn starting_jobs(
    judgement: &Judgement<'_>,
    store: Option<&dyn Store>,
    plan: Option<&Plan<'_>>,
) -> Vec<Vec<u8>> {
    let (facts, jobs) = (judgement.facts, judgement.jobs());
    let is_accepted = |word: &[u8]| judgement.policy.accept_unreadable.iter().any(|it| it == word);

    // An earlier run of the plan may have taken a job's last checkpoint.
    let dropped = plan
        .iter()
        .flat_map(|it| &it.checkpoints)
        .map(|it| layout::job_of_metadata(path::split(it.path.as_bytes()).0));
    let dropped: HashSet<_> = dropped
        .flat_map(|job| {
            [
                job,
                Some(path::folder_name(job))
                    .filter(|it| layout::is_distinct_job_id(it))
                    .unwrap_or(job),
            ]
        })
        .collect();
    let is_new = |job: &Job| {
        plan.is_some_and(|it| {
            !it.jobs_without_checkpoint.contains(&*String::from_utf8_lossy(&job.folder))
        }) && !dropped.contains(&job.folder[..])
            && !dropped.contains(job.name())
    };
    // On a file system, a job makes its folders at once, and writes only when it checkpoints.
    let is_recent = |job: &Job| {
        let made = || {
            Some(Time(
                store.filter(|_| !dropped.contains(&job.folder[..]))?.folder_time(&job.folder)?,
            ))
        };
        job.last_write.or_else(made).is_some_and(|time| Checkpoint::is_fresh(time, facts.started))
    };
    // One whose checkpoint was claimed has none either.
    let claimants = judgement.claimants();
    let on_storage = jobs.iter().zip(claimants).filter(|(job, claimant)| {
        job.lacks_checkpoint()
            && claimant.is_none()
            && !is_accepted(&job.folder)
            && !is_accepted(job.name())
            && (is_new(job) || is_recent(job))
    });

    let known: HashSet<_> =
        jobs.iter().filter(|job| !job.checkpoints.is_empty()).map(Job::name).collect();
    let on_clusters = facts.surroundings.cluster_jobs.iter().filter(|job| {
        let id = job.id.as_bytes();
        job.is_alive()
            && job.state != "RUNNING"
            && job.checkpoints().next().is_none()
            && !known.contains(id)
            && !is_accepted(id)
    });
    on_storage
        .map(|(job, _)| job.folder.clone())
        .chain(on_clusters.map(|job| job.id.clone().into()))
        .collect()
}
