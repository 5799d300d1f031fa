//! What may be deleted. These are the seven rules of `docs/safety.md`, and the first that fits
//! wins. A missed orphan costs cents and a wrong one costs a job its state, so by default a file
//! is an orphan only when its own running job shows that it has moved past it.

use std::time::Duration;

use crate::jobs::Job;
use crate::layout::{self, Area};
use crate::name::Name;
use crate::time::Time;
use crate::tree::File;
use crate::verdict::Reason;

/// What the user decides.
#[derive(Clone, Debug)]
pub struct Policy {
    /// The roots hold every checkpoint and savepoint that can refer to their files.
    pub complete: bool,
    /// How long Flink may take to name a file that it has written.
    pub grace: Duration,
    /// How long a job must have written nothing to count as abandoned.
    pub idle: Duration,
    /// Folders or job ids whose unknown references do not stop `complete`.
    pub accept_unreadable: Vec<Vec<u8>>,
    /// Folders that held a checkpoint until a plan dropped it. They still show where a job is.
    pub former_checkpoints: Vec<Vec<u8>>,
}

/// What is known about a file, apart from its job.
pub(crate) struct Evidence<'a> {
    pub(crate) file: File<'a>,
    pub(crate) area: Area,
    /// A `_metadata` or an HA record anywhere in the scan holds its name.
    pub(crate) named: bool,
    pub(crate) is_flink_metadata: bool,
}

pub(crate) fn decide(it: &Evidence<'_>, job: Option<&Job>, policy: &Policy, now: Time) -> Reason {
    let modified = it.file.modified;

    // 1. Needed, whichever job it is that needs it.
    if it.named {
        return Reason::Named;
    }
    if it.is_flink_metadata {
        return Reason::Metadata;
    }

    // 2. Neither a plain nor a working file.
    let (plain, working) = (it.is_plain(), it.is_working());
    let Some(job) = job.filter(|_| plain || working) else {
        return Reason::NotState;
    };

    // 3. What names it may be unread, or not written yet.
    if job.unsure {
        return Reason::UnsureJob;
    }
    if modified >= now.minus(policy.grace) {
        return Reason::Recent;
    }

    // 4. Its own running job has moved past it. A file from before the oldest one still in use
    //    may be an earlier run's, claimed by a job outside the scan; and any job may write to a
    //    folder with the all-zero id or none.
    if plain
        && job.running
        && job.has_own_id
        && job.newest_checkpoint.is_some_and(|newest| modified < newest.minus(policy.grace))
        && job.oldest_file_in_use.is_some_and(|oldest| modified >= oldest)
    {
        return Reason::LeftBehind;
    }

    // 5. Write-ahead sinks keep files here, and hide their references in opaque state.
    if it.area == Area::TaskOwned && job.has_checkpoint_without_changelog {
        return Reason::TaskOwned;
    }

    // 6. Garbage, unless a checkpoint outside the scan names it.
    if job.idle {
        return Reason::IdleJob;
    }
    // But a task that never heard of the newest checkpoint can reuse a file of the one before, for
    // as long as the job completes no other. And where jobs share a folder, their checkpoint ids
    // collide, and one can remove another's only `_metadata`.
    let may_be_reused =
        job.stalled_since.is_some_and(|it| (it.minus(policy.grace)..=it).contains(&modified));
    if plain && job.has_checkpoint && !may_be_reused && !job.may_hide_another {
        return Reason::Unreferenced;
    }

    // 7. A job that still writes can use it with no `_metadata` saying so.
    Reason::ActiveJob
}

impl Evidence<'_> {
    /// Flink names such a file within a few checkpoint timeouts, or never.
    fn is_plain(&self) -> bool {
        self.area == Area::Plain
            && match &self.file.name {
                Name::Uuid(_) => true,
                Name::Other(name) => name.starts_with(layout::UNFINISHED_METADATA_PREFIX),
            }
    }

    /// A running job can use such a file for months without naming it.
    fn is_working(&self) -> bool {
        matches!(self.area, Area::TaskOwned | Area::Working)
            && matches!(self.file.name, Name::Uuid(_))
    }
}
