//! All that decides whether a file may be deleted, in the words of `docs/safety.md`.
//!
//! Storage alone cannot prove a file dead, because a job outside the roots may have claimed it.
//! So an orphan always rests on the word of a cluster or of the user. Read in this order:
//!
//! 1. `decision.rs` gives a file its verdict in four steps.
//! 2. `holds.rs` keeps the files that a job may use although nothing names them.
//! 3. `proofs.rs` says whose word makes a file an orphan, and `refusals.rs` when the user's word
//!    cannot be believed.
//! 4. `liveness.rs` says whether a job is running, stopped or idle, and `doubts.rs` whether the scan
//!    has read all of it. `answers.rs` says what the clusters' answers show.
//! 5. `policy.rs`, `protection.rs`, `declared.rs` and `waivers.rs` hold what the user decides.
//!    `mixups.rs` says when a declaration cannot be believed.
//! 6. `retention/` drops the checkpoints of idle jobs, unless `starting.rs` finds a job that may
//!    have been restored from one, as `origins.rs` has it. `health.rs` says which checkpoints count as restoring.
//! 7. `leftovers.rs` finds what Flink has forgotten and no verdict frees.
//!
//! `judgement/` applies the steps to every file, and adds up the result by job and by application.

mod answers;
mod decision;
mod declared;
mod doubts;
mod health;
mod holds;
mod judgement;
mod leftovers;
mod liveness;
mod mixups;
mod origins;
mod policy;
mod proofs;
mod protection;
mod refusals;
mod retention;
mod starting;
mod waivers;

pub use answers::combine_answers;
pub use declared::AppBy;
pub use doubts::Doubt;
pub use judgement::{Application, Applications, HaFolder, Judgement, forecast, judge};
pub use leftovers::{Leftover, LeftoverKind};
pub use mixups::Mixup;
pub use origins::{Origin, StartingJobs};
pub use policy::Policy;
pub use proofs::NoProof;
pub use refusals::Refusal;
pub use retention::{DropRule, Dropped, Drops, Obstacle, Retention, Rules, Tier};
pub use starting::PlanHistory;
pub use waivers::{EmptyRoot, GoneCluster, OutsideJob, StartingJob, UnreadJob, Waivers};
