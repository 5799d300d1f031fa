//! What a scan found, before any rule is applied.

use std::time::Duration;

use roaring::RoaringBitmap;

use crate::coverage::Coverage;
use crate::time::Time;
use crate::tree::Tree;

#[derive(Debug)]
pub struct Facts {
    /// When the scan began. Every age is measured from here.
    pub started: Time,
    pub coverage: Coverage,
    /// Whether checkpoints were looked for again after the listing had ended.
    pub second_look: bool,
    pub tree: Tree,
    /// Every readable `_metadata`, in path order.
    pub checkpoints: Vec<Checkpoint>,
    /// Files whose UUID is in the bytes of an HA record or of an unreadable `_metadata`.
    pub mentioned: RoaringBitmap,
    /// In path order.
    pub problems: Vec<Problem>,
}

/// A checkpoint or savepoint whose `_metadata` was read.
#[derive(Debug)]
pub struct Checkpoint {
    pub folder: Vec<u8>,
    pub id: u64,
    /// Size and time of the `_metadata`.
    pub size: u64,
    pub modified: Time,
    pub has_changelog: bool,
    /// Whether a later look no longer found it. What it names is kept all the same.
    pub subsumed: bool,
    /// The listed files that it names.
    pub files: RoaringBitmap,
    /// How many of its names no listed file bears. That alone does not make it broken.
    pub unlisted: u64,
    /// A file that it needs, if one was looked for again and found missing.
    pub missing: Option<Vec<u8>>,
}

impl Checkpoint {
    /// Whether a checkpoint written at `modified` shows that its job is running.
    pub fn is_fresh(modified: Time, scan_started: Time) -> bool {
        modified >= scan_started.minus(Duration::from_secs(3600))
    }
}

/// Something that the scan could not read or could not be sure of.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    /// A file, or a folder with its final `/`.
    pub path: Vec<u8>,
    pub trouble: Trouble,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trouble {
    /// A folder or file that is denied or cannot be fetched, with the cause.
    Unreachable(String),
    /// A `_metadata` of Flink's that cannot be parsed, with the cause.
    Unreadable(String),
    /// A `_metadata` that is empty or ends early.
    CutShort { modified: Time },
    /// The checkpoints in this folder changed under every listing.
    NeverSettled,
}
