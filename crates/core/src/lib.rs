//! From what a scan saw to a verdict for each file. No I/O and no clock.
//!
//! - A [`Tree`] holds the listed files under dense ids. A [`TreeBuilder`] fills it from many
//!   threads, while a [`NameTable`] interns the names that checkpoints refer to.
//! - [`Facts`] is everything that a scan found, with one bitmap of files per [`Checkpoint`].
//! - [`judge`] is a pure function of the facts and a [`Policy`]. It finds the [`Job`]s, counts
//!   references and gives each file a [`Reason`]. The rules themselves are in `safety/`.
//! - A checkpoint's [`Gap`]s and [`Health`] tell whether it restores.
//! - [`Applications`] says which jobs and savepoints are the runs of one program.
//! - A [`Retention`] says which checkpoints can be dropped, and so what else can go.
//!
//! Paths are bytes in their full spelling (`/data/x`, `s3://bucket/x`); see [`path`].

#![warn(missing_docs)]

mod buckets;
mod class;
mod cluster;
mod coverage;
mod facts;
mod integrity;
mod jobs;
pub mod layout;
mod name;
mod pattern;
mod references;
mod safety;
mod tally;
mod time;
mod trash;
mod tree;
mod verdict;

pub use buckets::{Asked, Bucket, Due, Effect, Hidden, LifecycleRule, Requests, Upload};
pub use chkscan_location::{Scheme, path};
pub use class::Class;
pub use cluster::{ClusterJob, Run};
pub use coverage::Coverage;
pub use facts::{
    Checkpoint, Facts, Outline, Problem, Record, RecordKind, Surroundings, Trouble, Version,
};
pub use integrity::{Gap, GapKind, Health};
pub use jobs::{Job, JobId, JobState, Liveness};
pub use name::{Name, Uuid};
pub use pattern::{Pattern, PatternMatch};
pub use references::{
    Carrier, Linker, Move, NameSet, NameTable, Recheck, RecordedFolder, Reference, References,
};
pub use safety::{
    AppBy, Application, Applications, Doubt, DropRule, Dropped, Drops, EmptyRoot, GoneCluster,
    HaFolder, Judgement, Leftover, LeftoverKind, Mixup, NoProof, Obstacle, Origin, OutsideJob,
    PlanHistory, Policy, Refusal, Retention, Rules, StartingJob, StartingJobs, Tier, UnreadJob,
    Waivers, combine_answers, forecast, judge,
};
pub use tally::{Tally, Totals};
pub use time::Time;
pub use trash::{Trash, Wanted};
pub use tree::{File, FileId, Files, Folder, Tree, TreeBuilder};
pub use verdict::{Reason, Verdict};
