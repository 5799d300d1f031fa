//! What a bucket says of itself, beyond its listing.

use crate::tally::Tally;
use crate::time::Time;

/// A store's answer, or the cause of there being none.
pub type Asked<T> = Result<T, String>;

/// The settings of a bucket that bear on cost and safety.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bucket {
    /// Such as `s3://bucket/`.
    pub top: Vec<u8>,
    /// If so, deleting a file frees nothing.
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
    /// As far as it was counted.
    pub found: Tally,
    /// For uploads: when the first was begun.
    pub oldest: Option<Time>,
    /// Whether counting stopped at a limit.
    pub has_more: bool,
}

/// A multipart upload that was begun and not finished.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Upload {
    /// Of the file that it would make, in its full spelling.
    pub path: Vec<u8>,
    /// The store's name for the upload.
    pub id: String,
    /// On the store's clock.
    pub begun: Option<Time>,
    /// Of its parts, as far as they were counted.
    pub bytes: u64,
}

/// One action of a lifecycle rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LifecycleRule {
    /// The rule's name, which several actions can share.
    pub id: String,
    /// In its full spelling.
    pub prefix: Vec<u8>,
    /// It applies to files of at least this size, and under the next.
    pub sizes: (u64, u64),
    /// It applies only to objects with certain tags, which a listing does not show.
    pub needs_tags: bool,
    /// What it does.
    pub effect: Effect,
    /// When it does that.
    pub due: Due,
}

/// What a lifecycle rule does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Deletes current objects.
    Expire,
    /// To a class from which an object cannot be read until it is restored.
    Archive,
    /// Deletes versions that were replaced or deleted.
    ExpireOldVersions,
    /// Removes unfinished multipart uploads.
    AbortUploads,
}

/// When a lifecycle rule acts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Due {
    /// Once an object is this old.
    AfterDays(u32),
    /// From this date on, whatever its age.
    On(Time),
}

/// The requests that a scan sent to one bucket, retries included.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Requests {
    /// Such as `s3://bucket/`.
    pub top: Vec<u8>,
    /// Billed at the price of a LIST.
    pub lists: u64,
    /// Billed at the price of a GET.
    pub reads: u64,
}
