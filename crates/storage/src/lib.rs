//! Lists, reads, writes, moves and deletes on storage in parallel. It knows nothing of verdicts.
//!
//! - [`Store`] is the one interface, and `tests/storage/conformance.rs` holds every store to it.
//! - [`Storage`] is the store that callers use. It sends each path to local disk, or to its
//!   bucket (`cloud/`) or NameNode (`hdfs/`), which share the listing code in `remote/`.
//! - [`locate`] turns what a user types into a path.
//!
//! A path is bytes in their full spelling, `/data/x` or `s3://bucket/x`, and a folder's path ends
//! in `/`. Keys are never normalized.

mod cloud;
mod error;
mod hdfs;
mod local;
mod options;
mod remote;
mod router;
mod skip;
mod store;

pub use chkscan_location::Location;
pub use cloud::azure::account_of as azure_account;
pub use cloud::is_a_reply;
pub use error::{Error, ErrorKind};
pub use hdfs::config::hadoop_properties;
pub use local::Replacement;
pub use options::{Access, AccessOf, Environment, Keys, Options};
pub use router::{Storage, locate};
pub use skip::Skip;
pub use store::{
    Doomed, Entry, EntryKind, Fate, KEYS_PER_LANDMARK, Known, Listing, OnRead, Part, Removed,
    Results, Sink, Store, real_clock_lead,
};
