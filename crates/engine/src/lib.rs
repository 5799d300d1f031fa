//! chkscan as a library: it scans Apache Flink checkpoint trees, gives each file a verdict, and
//! plans and applies clean-ups. It never prints. Warnings are values in its results.
//!
//! - An [`Engine`] holds the way to storage and to the clusters.
//! - [`Engine::survey`] turns a [`Request`] into a [`Survey`]: the facts, the verdicts and the
//!   [`Warning`]s.
//! - [`plan`] chooses what to delete from a survey, writes that down, and carries it out.
//!
//! The rules themselves are in `chkscan-core`, whose types the results use. This lists the orphans
//! of a tree whose running jobs are on one cluster:
//!
//! ```no_run
#![doc = include_str!("../examples/orphans.rs")]
//! ```

#![warn(missing_docs)]

mod clusters;
mod engine;
mod error;
pub mod groups;
mod index_file;
pub mod plan;
mod remarks;
mod request;
mod scan;
mod selection;
pub mod text;
mod trash;
mod warning;

pub use chkscan_flink_rest::{Login, Secret};
pub use chkscan_index::{History, Index};
pub use clusters::{Clusters, RestClusters};
pub use engine::{Engine, Survey};
pub use error::Error;
pub use request::{IndexFile, Meant, Purpose, Request, Root, RootKind, Scope, Source};
pub use scan::{Progress, WHOLE, is_a_checkpoint};
pub use selection::{Filter, Selection, jobs_meant};
pub use trash::Receipt;
pub use warning::Warning;
