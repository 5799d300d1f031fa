//! From storage to the [`Facts`](chkscan_core::Facts) of a checkpoint tree.
//!
//! [`scan`] makes one pass over the roots, in which listing, fetching and parsing overlap: each
//! `_metadata` is fetched as soon as it is listed, and parsed as soon as it arrives. A listing is
//! no snapshot, so `settle.rs` then looks again wherever a checkpoint may have been missed.
//! Given the facts of an earlier scan, `earlier.rs` spares it what has not changed.
//! [`find_broken`], [`pin`] and [`describe_buckets`] are further steps, for callers that need them.

mod broken;
mod buckets;
mod earlier;
mod fetcher;
mod handles;
mod linking;
mod pass;
mod pinning;
mod progress;
mod reading;
mod scanner;
mod series;
mod settle;

pub use broken::find_broken;
pub use buckets::describe_buckets;
pub use fetcher::WHOLE;
pub use pinning::pin;
pub use progress::Progress;
pub use reading::is_a_checkpoint;
pub use scanner::{Error, Request, Scan, Stamps, scan};
