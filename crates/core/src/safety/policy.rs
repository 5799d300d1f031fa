use std::time::Duration;

use super::declared::AppBy;
use super::waivers::Waivers;
use crate::references::{Move, listed_place};

/// What the user decides.
#[derive(Clone, Debug)]
pub struct Policy {
    /// The roots hold everything that can refer to their files.
    pub complete: bool,
    /// How long Flink may take to name a file that it has written.
    pub grace: Duration,
    /// How long a job must have written nothing to count as abandoned.
    pub idle: Duration,
    /// Nothing in these folders goes. Each also stands for the file of its name.
    pub protected: Vec<Vec<u8>>,
    /// The guards that the user has lifted.
    pub waivers: Waivers,
    /// Where Flink sees folders under other paths than the scan does.
    pub mounts: Vec<Move>,
    /// Which runs and savepoints are one application.
    pub app_by: Option<AppBy>,
    /// The files will go to a trash, so a starting job need not hold all of them.
    pub uses_trash: bool,
}

/// The command's defaults: a grace of 24 hours, and idle after 7 days.
impl Default for Policy {
    fn default() -> Self {
        let (protected, waivers, mounts) = Default::default();
        let (grace, idle) = (Duration::from_hours(24), Duration::from_hours(7 * 24));
        Self {
            complete: false,
            grace,
            idle,
            protected,
            waivers,
            mounts,
            app_by: None,
            uses_trash: false,
        }
    }
}

impl Policy {
    /// Where the scan sees a path that Flink has recorded.
    pub fn mounted(&self, recorded: &[u8]) -> Vec<u8> {
        listed_place(&self.mounts, recorded).unwrap_or_else(|| recorded.into())
    }

    /// Whether `path` is in or among [`Self::protected`].
    pub fn protects(&self, path: &[u8]) -> bool {
        self.protected.iter().any(|folder| crate::path::is_in_or_is(path, folder))
    }
}
