//! From what a scan saw to a verdict for each file. No I/O and no clock.
//!
//! - A [`Tree`] holds the listed files under dense ids. A [`TreeBuilder`] fills it from many
//!   threads, while a [`NameTable`] interns the names that checkpoints refer to.
//! - [`Facts`] is everything that a scan found, with one bitmap of files per [`Checkpoint`].
//! - [`judge`] is a pure function of the facts and a [`Policy`]. It finds the [`Job`]s, counts
//!   references and gives each file a [`Reason`]. The rules themselves are in `rules.rs`.
//! - A checkpoint's [`Gap`]s and [`Health`] tell whether it restores, and its [`Holding`] what it costs.
//! - A [`Retention`] says which checkpoints can be dropped, and so what else can go.
//! - An [`Inspection`] sums up one checkpoint by itself.
//!
//! Paths are bytes in their full spelling (`/data/x`, `s3://bucket/x`); see [`path`].
//!
//! A job with one checkpoint, which names the first of its two files:
//!
//! ```
//! use std::time::Duration;
//! use chkscan_core::*;
//!
//! let (now, day) = (Time(1_800_000_000_000), Duration::from_secs(86_400));
//! let job = "s3://bucket/c5fc598e707e729138f4d74b0b0b6279";
//! let [shared, folder] = ["shared", "chk-7"].map(|it| format!("{job}/{it}/").into_bytes());
//! let needed = Name::new(b"0f8c2a9e-5d1b-4c7a-9e3f-6b2d8a4c1e70");
//! let left = Name::new(b"7d1e4b60-93aa-4f02-8c55-e1b7a0c3d948");
//! let file = |name: &Name<'static>, modified| {
//!     File { name: name.clone(), size: 100, modified, replicas: 1, class: Class::STANDARD }
//! };
//!
//! // These two take the listing and the parsed references, in any order.
//! let (tree, table) = (TreeBuilder::default(), NameTable::default());
//! tree.add(&shared, [file(&needed, now.minus(9 * day)), file(&left, now.minus(3 * day))]);
//! tree.add(&folder, [file(&Name::new(layout::METADATA), now)]);
//! let names = table.intern([(table.source(&shared), needed, 100)]);
//!
//! let tree = tree.finish().unwrap();
//! let coverage = Coverage::new(vec![b"s3://bucket/".to_vec()], Vec::new());
//! let checkpoint = Checkpoint {
//!     references: Linker::new(table, &tree, &coverage).references(&names, &folder),
//!     folder,
//!     version: Version { modified: now, size: 100, tag: None },
//!     outline: Outline::default(),
//!     subsumed: false,
//!     broken: false,
//! };
//! let facts = Facts {
//!     started: now,
//!     coverage,
//!     second_look: false,
//!     tree,
//!     checkpoints: vec![checkpoint],
//!     records: Vec::new(),
//!     problems: Vec::new(),
//!     surroundings: Surroundings::default(),
//! };
//! let policy = Policy {
//!     complete: false,
//!     grace: day,
//!     idle: 7 * day,
//!     accept_unreadable: Vec::new(),
//!     former_checkpoints: Vec::new(),
//! };
//!
//! let orphans = judge(&facts, &policy).unwrap().files_with(Verdict::Orphan);
//! let paths = Vec::from_iter(orphans.iter().map(|id| facts.tree.path_of(id)));
//! assert_eq!(paths, [left.path_in(&shared)]);
//! ```

#![warn(missing_docs)]

mod buckets;
mod class;
mod cluster;
mod coverage;
mod facts;
mod holdings;
mod inspection;
mod integrity;
mod jobs;
mod judgement;
pub mod layout;
mod name;
pub mod path;
mod references;
mod retention;
mod rules;
mod tally;
mod time;
mod tree;
mod verdict;

pub use buckets::{Asked, Bucket, Due, Effect, Hidden, LifecycleRule, Requests};
pub use class::Class;
pub use cluster::ClusterJob;
pub use coverage::Coverage;
pub use facts::{
    Checkpoint, Facts, Outline, Problem, Record, RecordKind, Surroundings, Trouble, Version,
};
pub use holdings::Holding;
pub use inspection::{Dependency, Inspection, OperatorState};
pub use integrity::{Cause, Gap, GapKind, Health};
pub use jobs::{Doubt, Job, JobId, JobState};
pub use judgement::{Judgement, Refusal, judge};
pub use name::{Name, Uuid};
pub use references::{Carrier, Linker, Move, NameSet, NameTable, Reference, References, SourceId};
pub use retention::{DropRule, Dropped, Retention, Rules, Tier};
pub use rules::Policy;
pub use tally::{Tally, Totals};
pub use time::Time;
pub use tree::{File, FileId, Files, Folder, Tree, TreeBuilder};
pub use verdict::{Reason, Verdict};
