//! What the clusters' answers show, before any rule uses them.

use foldhash::HashSet;

use crate::cluster::{ClusterJob, Run};
use crate::layout;
use crate::time::Time;

impl Run {
    /// `earlier` has the id of each completed checkpoint before the latest in the cluster's history,
    /// and whether that checkpoint was discarded. `is_whole` says that the history starts with the run.
    pub fn from_history(
        started: Time,
        latest_triggered: Time,
        earlier: Vec<(u64, bool)>,
        is_whole: bool,
    ) -> Self {
        let mut retained = Vec::from_iter(earlier.iter().filter(|it| !it.1).map(|it| it.0));
        retained.sort_unstable();
        // Flink discards the oldest first, so a discarded one shows that no older one is retained.
        let has_discarded = retained.len() < earlier.len();
        let earlier_retained = (has_discarded || is_whole).then_some(retained);
        Self { started, latest_triggered, earlier_retained, has_discarded }
    }
}

/// The answers from `before` and `after` a scan. A job that was alive before counts even if it
/// has ended since.
pub fn combine_answers(mut before: Vec<ClusterJob>, mut after: Vec<ClusterJob>) -> Vec<ClusterJob> {
    let with_checkpoints =
        after.iter().filter(|it| it.is_alive() && it.checkpoints().next().is_some());
    // Where unrelated jobs have the same id, the later answer may be about another.
    let ids = with_checkpoints.map(|it| &it.id);
    let known: HashSet<_> = ids.filter(|id| layout::is_distinct_job_id(id.as_bytes())).collect();
    before.retain(|old| old.is_alive() && !known.contains(&old.id));
    after.extend(before.into_iter().map(|old| ClusterJob { run: None, is_outdated: true, ..old }));
    after
}
