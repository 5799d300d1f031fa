//! A fleet of Flink jobs on a virtual clock, which knows at each moment what is needed.
//!
//! It follows what Flink does and knows nothing of chkscan's rules. A [`Fleet`] advances in steps
//! so small that storage can be looked at between any two writes. What a cleaner removes is only
//! hidden: the fleet goes on as if it were there, and reports [harm](Fleet::harm) on needing it.

mod applications;
mod checkpointing;
mod cluster;
mod disk;
mod event;
mod fleet;
mod harm;
mod job;
mod launch;
mod recovery;
mod state;
mod subsumption;
mod world;

pub use cluster::{Attempt, JobReport};
pub use disk::{Content, Disk, File, FileId, Medium, Presence};
pub use event::{Event, Journal};
pub use fleet::Fleet;
pub use world::{Checkpoint, DAY, HOUR, MINUTE, SECOND};
