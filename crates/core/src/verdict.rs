//! The words in which [`crate::judge`] answers.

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
    pub const ALL: [Self; 5] =
        [Self::Live, Self::Orphan, Self::Unproven, Self::Held, Self::Foreign];

    pub fn name(self) -> &'static str {
        match self {
            Self::Live => "live",
            Self::Orphan => "orphan",
            Self::Unproven => "unproven",
            Self::Held => "held",
            Self::Foreign => "foreign",
        }
    }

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
    Named,
    Metadata,
    NotState,
    UnsureJob,
    Recent,
    LeftBehind,
    TaskOwned,
    Unreferenced,
    IdleJob,
    ActiveJob,
}

impl Reason {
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
