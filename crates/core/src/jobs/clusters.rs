//! A job that a cluster reports as alive is never idle, however long it has written nothing. One
//! that it reports as ended is not running, however new its last checkpoint is.

use foldhash::HashMap;

use super::Job;
use super::discover::JobFolders;
use crate::cluster::ClusterJob;

pub(super) fn connect(jobs: &mut [Job], folders: &JobFolders<'_>, reported: &[ClusterJob]) {
    // An id can be on several clusters, and then one that is alive counts.
    let mut reported = Vec::from_iter(reported.iter().enumerate());
    reported.sort_by_key(|(_, it)| it.is_alive());
    let by_id: HashMap<_, _> =
        reported.iter().map(|&(at, it)| (it.id.as_bytes(), (at, it))).collect();
    let claim = |job: &mut Job, (position, it): (usize, &ClusterJob)| {
        job.cluster_job = Some(position);
        job.idle &= !it.is_alive();
        job.running &= it.is_alive() || it.state.is_empty();
    };
    for job in jobs.iter_mut() {
        by_id.get(job.name()).into_iter().for_each(|&it| claim(job, it));
    }
    // A folder need not be named after its job.
    for (position, it) in reported {
        if let Some(id) = it.latest.as_ref().and_then(|latest| folders.nearest(latest)) {
            claim(&mut jobs[id], (position, it));
        }
    }
}
