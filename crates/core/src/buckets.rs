//! What a bucket says of itself, beyond its listing.

use crate::tally::Tally;
use crate::time::Time;

/// A store's answer, or the cause of there being none.
pub type Asked<T> = Result<T, String>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bucket {
    /// Such as `s3://bucket/`.
    pub top: Vec<u8>,
    pub keeps_versions: Asked<bool>,
    /// Under the roots. They stay when versioning is suspended.
    pub old_versions: Asked<Hidden>,
    /// Multipart uploads under the roots, those under way included.
    pub unfinished_uploads: Asked<Hidden>,
    /// Those that are switched on.
    pub rules: Asked<Vec<LifecycleRule>>,
}

/// Bytes that are billed and that no listing shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hidden {
    pub found: Tally,
    /// For uploads: when the first was begun.
    pub oldest: Option<Time>,
    /// Whether counting stopped at a limit.
    pub has_more: bool,
}

/// One action of a lifecycle rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LifecycleRule {
    pub id: String,
    /// In its full spelling.
    pub prefix: Vec<u8>,
    /// It applies to files of at least this size, and under the next.
    pub sizes: (u64, u64),
    /// It applies only to objects with certain tags, which a listing does not show.
    pub needs_tags: bool,
    pub effect: Effect,
    pub due: Due,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Expire,
    /// To a class from which an object cannot be read until it is restored.
    Archive,
    ExpireOldVersions,
    AbortUploads,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Due {
    AfterDays(u32),
    On(Time),
}

/// The requests that a scan sent to one bucket, retries included.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Requests {
    pub top: Vec<u8>,
    pub lists: u64,
    pub reads: u64,
}
