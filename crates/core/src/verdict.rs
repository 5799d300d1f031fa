//! The words in which [`crate::judge`] answers.

/// What to do with a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// A checkpoint needs it.
    Live,
    /// It can be deleted.
    Orphan,
    /// It can be deleted if no checkpoint outside the scan needs it.
    Unproven,
    /// No checkpoint names it, but Flink may still use it.
    Held,
    /// It is not Flink state.
    Foreign,
}

impl Verdict {
    /// In the order of reports.
    pub const ALL: [Self; 5] =
        [Self::Live, Self::Orphan, Self::Unproven, Self::Held, Self::Foreign];

    /// As the output spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Live => "live",
            Self::Orphan => "orphan",
            Self::Unproven => "unproven",
            Self::Held => "held",
            Self::Foreign => "foreign",
        }
    }

    /// A few words for a legend.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Live => "a checkpoint needs it",
            Self::Orphan => "can be deleted",
            Self::Unproven => "can go unless a checkpoint elsewhere needs it",
            Self::Held => "recent, or maybe still in use",
            Self::Foreign => "not Flink state",
        }
    }
}

/// Which rule decided, in the order of the rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// A `_metadata` or an HA record holds its name.
    Named,
    /// It is a `_metadata` of Flink's.
    Metadata,
    /// It is not where, or not called what, Flink's state files are.
    NotState,
    /// What names it may have gone unread.
    UnsureJob,
    /// What names it may not be written yet.
    Recent,
    /// Its own running job has moved past it.
    LeftBehind,
    /// A write-ahead sink may hold it in opaque state.
    TaskOwned,
    /// Its job has a checkpoint, and none names it.
    Unreferenced,
    /// Its job has written nothing for long.
    IdleJob,
    /// Its job may still use it without naming it.
    ActiveJob,
}

impl Reason {
    /// Each at the position of its number.
    pub const ALL: [Self; 10] = [
        Self::Named,
        Self::Metadata,
        Self::NotState,
        Self::UnsureJob,
        Self::Recent,
        Self::LeftBehind,
        Self::TaskOwned,
        Self::Unreferenced,
        Self::IdleJob,
        Self::ActiveJob,
    ];

    /// `complete` is the user's statement that the scan holds every checkpoint that matters.
    pub fn verdict(self, complete: bool) -> Verdict {
        match self {
            Self::Named | Self::Metadata => Verdict::Live,
            Self::NotState => Verdict::Foreign,
            Self::UnsureJob | Self::Recent | Self::TaskOwned | Self::ActiveJob => Verdict::Held,
            Self::LeftBehind => Verdict::Orphan,
            Self::Unreferenced | Self::IdleJob if complete => Verdict::Orphan,
            Self::Unreferenced | Self::IdleJob => Verdict::Unproven,
        }
    }

    /// As the output spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Named => "named",
            Self::Metadata => "metadata",
            Self::NotState => "not-state",
            Self::UnsureJob => "unsure-job",
            Self::Recent => "recent",
            Self::LeftBehind => "left-behind",
            Self::TaskOwned => "task-owned",
            Self::Unreferenced => "unreferenced",
            Self::IdleJob => "idle-job",
            Self::ActiveJob => "active-job",
        }
    }
}
