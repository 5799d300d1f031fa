//! Lists and reads storage in parallel. It knows nothing of verdicts.
//!
//! - [`Store`] is the one interface, and `tests/storage/conformance.rs` holds every store to it.
//! - [`Storage`] is the store that callers use: it sends each path to local disk or to S3.
//! - [`Location`] turns what a user types into a path.
//!
//! A path is bytes in their full spelling, `/data/x` or `s3://bucket/x`, and a folder's path ends
//! in `/`. Keys are never normalized.

mod error;
mod local;
mod location;
mod ranges;
mod router;
mod s3;
mod skip;
mod store;
mod throttle;

pub use error::{Error, ErrorKind};
pub use location::Location;
pub use router::{Options, Storage};
pub use skip::Skip;
pub use store::{Entry, EntryKind, Listing, OnRead, Part, Sink, Store};
