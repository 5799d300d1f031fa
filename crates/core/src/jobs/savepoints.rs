//! Which job wrote which savepoint.

use foldhash::HashMap;

use super::{Job, JobId};
use crate::facts::Facts;
use crate::layout;

pub(super) fn connect(jobs: &mut [Job], facts: &Facts) {
    if !jobs.iter().any(|job| job.is_savepoint) {
        return;
    }
    // `None` where several jobs have ids that start alike.
    let mut by_start: HashMap<&[u8], Option<JobId>> = HashMap::default();
    for (id, job) in jobs.iter().enumerate() {
        if job.side_of.is_none() && layout::is_distinct_job_id(job.name()) {
            let start = &job.name()[..layout::ID_IN_SAVEPOINT];
            by_start.entry(start).and_modify(|it| *it = None).or_insert(Some(id));
        }
    }
    let program = |job: &Job| job.program(facts);
    let writer = |savepoint: &Job| {
        let id = (*by_start.get(layout::writer_of_savepoint(&savepoint.folder)?)?)?;
        // Six digits can also fit by chance.
        program(savepoint)
            .zip(program(&jobs[id]))
            .is_none_or(|(own, other)| own == other)
            .then_some(id)
    };
    let writers = Vec::from_iter(jobs.iter().map(writer));
    jobs.iter_mut().zip(writers).for_each(|(job, writer)| job.written_by = writer);
}
