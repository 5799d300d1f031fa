//! The retention rules that the user gives.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::jobs::Job;

/// For the checkpoints or the savepoints of one declared application, or else of one job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rules {
    /// So many of the newest that restore stay.
    pub keep_last: Option<usize>,
    /// Those written this long before the scan, or later, stay.
    pub keep_within: Option<Duration>,
    /// All of them go after this long without a write, whatever `keep_last` says.
    pub drop_after: Option<Duration>,
}

/// The rules for one group of jobs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tier {
    /// For each job's `chk-N` folders.
    pub checkpoints: Rules,
    /// No other rule drops a savepoint.
    pub savepoints: Rules,
    /// A declared application goes whole after this long without a write.
    pub drop_application_after: Option<Duration>,
}

/// What the user decides, beyond a [`crate::Policy`]. All paths are folders.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Retention {
    /// For the jobs that are in no tier.
    pub general: Tier,
    /// The jobs that have rules of their own in place of those.
    pub tiers: BTreeMap<Vec<u8>, Tier>,
    /// Checkpoints that stay with all later ones of their job, while the earlier ones go.
    pub keep_from: Vec<Vec<u8>>,
    /// Jobs that go whole, if they are idle.
    pub drop_jobs: Vec<Vec<u8>>,
    /// The names of the declared applications that go whole, if they are idle.
    pub drop_applications: Vec<String>,
    /// Whether what `leftovers.rs` proves to be unused goes too.
    pub drops_leftovers: bool,
}

/// The rule by which a checkpoint goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DropRule {
    /// No keep rule keeps it.
    Superseded,
    /// Its job has been silent for [`Rules::drop_after`].
    Abandoned,
    /// Its job is among [`Retention::drop_jobs`].
    ByName,
    /// Its application is named, or has been silent for [`Tier::drop_application_after`].
    WholeApplication,
    /// Its running job no longer knows of it.
    Forgotten,
}

impl DropRule {
    /// As a plan spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Superseded => "superseded",
            Self::Abandoned => "abandoned",
            Self::ByName => "dropped-job",
            Self::WholeApplication => "dropped-application",
            Self::Forgotten => "forgotten",
        }
    }
}

impl Retention {
    /// Whether it can drop anything.
    pub fn has_rules(&self) -> bool {
        self.general != Tier::default()
            || !self.tiers.is_empty()
            || !self.keep_from.is_empty()
            || !self.drop_jobs.is_empty()
            || !self.drop_applications.is_empty()
            || self.drops_leftovers
    }

    /// These rules, with each value replaced by that of `other` where that one keeps more.
    pub fn or_stricter(&self, other: &Self) -> Self {
        let later = |own: Option<Duration>, other| own.and(own.max(other));
        let rules = |own: Rules, other: Rules| Rules {
            keep_last: own.keep_last.max(other.keep_last),
            keep_within: own.keep_within.max(other.keep_within),
            drop_after: later(own.drop_after, other.drop_after),
        };
        let tier = |job: Option<&Vec<u8>>| {
            let [own, other] = [self, other]
                .map(|it| *job.and_then(|job| it.tiers.get(job)).unwrap_or(&it.general));
            Tier {
                checkpoints: rules(own.checkpoints, other.checkpoints),
                savepoints: rules(own.savepoints, other.savepoints),
                drop_application_after: later(
                    own.drop_application_after,
                    other.drop_application_after,
                ),
            }
        };
        let jobs = self.tiers.keys().chain(other.tiers.keys());
        Self {
            general: tier(None),
            tiers: jobs.map(|job| (job.clone(), tier(Some(job)))).collect(),
            keep_from: [&self.keep_from[..], &other.keep_from].concat(),
            drops_leftovers: self.drops_leftovers && other.drops_leftovers,
            ..self.clone()
        }
    }

    pub(super) fn tier(&self, job: &Job) -> &Tier {
        self.tiers.get(&job.folder).unwrap_or(&self.general)
    }

    pub(super) fn rules(&self, job: &Job) -> Rules {
        if job.is_savepoint { self.tier(job).savepoints } else { self.tier(job).checkpoints }
    }
}
