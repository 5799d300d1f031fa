//! What chkscan's tests and benchmarks run against. It shares no code with chkscan itself.
//!
//! A [`Tree`] is a set of files in memory: built by a test, [generated](generate) with a known
//! answer, or taken from the [`corpus`] that real Flink wrote. It can be written to disk, served
//! by the S3 [`Simulator`], or uploaded to a real [`Bucket`].

mod bucket;
pub mod corpus;
mod generator;
mod ids;
mod sample;
mod simulator;
mod snapshot;
mod tree;

pub use bucket::Bucket;
pub use generator::{Generated, Shape, generate};
pub use ids::Ids;
pub use sample::sample;
pub use simulator::{Action, Call, Counts, Settings, Simulator};
pub use snapshot::Snapshot;
pub use tree::{DAY, HOUR, MINUTE, Object, Tree};
