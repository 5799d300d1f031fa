//! Signs that `--app-by` has joined unrelated jobs into one application.

use std::time::Duration;

use super::judgement::{Application, Judgement};
use crate::facts::Outline;
use crate::jobs::{Job, JobId, JobState};

/// A new version of a program may be tried beside the old one for this long.
const LONGEST_TRIAL: Duration = Duration::from_hours(24);

/// Two jobs or savepoints of one declared application that do not look like runs of one program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mixup {
    /// The two.
    pub jobs: [JobId; 2],
    /// Both are running, or they share no operator and ran side by side. Otherwise they only share no
    /// operator, as also happens when a program is rewritten.
    pub is_certain: bool,
}

impl Judgement {
    /// The gravest one in `application`.
    pub fn mixup_in(&self, application: &Application) -> Option<Mixup> {
        let jobs = self.jobs();
        let mut declared = Vec::from_iter(
            application.jobs.iter().copied().filter(|&id| jobs[id].declared.is_some()),
        );
        let mut running = declared
            .iter()
            .filter(|&&id| !jobs[id].is_savepoint && jobs[id].state() == JobState::Running);
        if let Some((&one, &other)) = running.next().zip(running.next()) {
            return Some(Mixup { jobs: [one, other], is_certain: true });
        }

        // Each is compared with the one that was still writing, or had last written, when it began.
        let outline = |id| self.checkpoints_of(id).next().map(|it| &it.outline);
        declared.retain(|&id| outline(id).is_some());
        declared.sort_by_key(|&id| jobs[id].first_write);
        let (mut last, mut found) = (*declared.first()?, None);
        for id in declared {
            if outline(last).zip(outline(id)).is_some_and(|(one, other)| share_no_state(one, other))
            {
                // The times of a folder that several programs have used say nothing of one of them.
                let has_one_program = |id: JobId| {
                    !jobs[id].can_be_shared()
                        && self
                            .checkpoints_of(id)
                            .all(|it| Some(it.outline.program) == jobs[id].program(&self.facts))
                };
                let is_certain = ran_side_by_side(&jobs[last], &jobs[id])
                    && has_one_program(last)
                    && has_one_program(id);
                found = found
                    .filter(|it: &Mixup| it.is_certain)
                    .or(Some(Mixup { jobs: [last, id], is_certain }));
            }
            if jobs[id].last_write > jobs[last].last_write {
                last = id;
            }
        }
        found
    }
}

/// A run keeps the ids of its stateful operators for as long as it is restored from the one before.
fn share_no_state(one: &Outline, other: &Outline) -> bool {
    let is_shared = |(name, _): &(String, u64)| other.operators.iter().any(|it| it.0 == *name);
    one.program != other.program
        && !one.operators.is_empty()
        && !other.operators.is_empty()
        && !one.operators.iter().any(is_shared)
}

/// `later` began after `earlier` did. A savepoint shows that its job ran at that moment.
fn ran_side_by_side(earlier: &Job, later: &Job) -> bool {
    later.first_write.map(|it| it.plus(LONGEST_TRIAL)) < earlier.last_write
}
