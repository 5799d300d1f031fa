//! The interface of a store.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use chkscan_core::{Asked, Bucket, Coverage, Time, Upload};
use chkscan_location::Location;

use crate::error::Error;
use crate::skip::Skip;

pub trait Store: Send + Sync {
    /// Hands each file of the listing to `sink` once, and returns when that is done. A prefix
    /// that does not exist is empty. After an error, what `sink` got is not the whole listing.
    fn list(&self, listing: &Listing, sink: Arc<dyn Sink>) -> Result<(), Error>;

    /// Starts to read a file and returns at once.
    fn read(&self, path: &[u8], part: Part, done: OnRead);

    /// Reads a file and waits for it. Not for use on rayon's pool.
    fn read_now(&self, path: &[u8], part: Part) -> Result<Vec<u8>, Error> {
        let (sender, result) = std::sync::mpsc::channel();
        self.read(path, part, Box::new(move |bytes| drop(sender.send(bytes))));
        result.recv().unwrap_or_else(|_| Err(Error::other("the read crashed; please report this")))
    }

    /// The places that a path or URI stands for.
    fn locate(&self, text: &[u8]) -> Result<Vec<Location>, Error> {
        Ok(vec![Location::parse(text)?])
    }

    /// The folders that a path or URI stands for, whether or not they exist.
    fn folders(&self, text: &[u8]) -> Result<Vec<Vec<u8>>, Error> {
        self.locate(text)?.iter().map(|location| Ok(location.folder()?)).collect()
    }

    /// What the bucket `top` says of its settings, and of what its listings hide under the roots.
    /// `None` for a store that has no such questions.
    fn describe_bucket(&self, _top: &[u8], _coverage: &Coverage) -> Option<Bucket> {
        None
    }

    /// When a name in this folder last came or went, where the store has folders and tells.
    fn folder_time(&self, _folder: &[u8]) -> Option<i64> {
        None
    }

    /// The listings and the reads sent so far to the bucket of `path`.
    fn requests(&self, _path: &[u8]) -> Option<(u64, u64)> {
        None
    }

    /// How many milliseconds the clock of the store of `path` is ahead of [`Self::now`], if its
    /// replies so far have told.
    fn clock_lead(&self, _path: &[u8]) -> Option<i64> {
        None
    }

    /// A value that two paths share only if they are one folder under two mounts.
    fn identity(&self, _folder: &[u8]) -> Option<[i64; 3]> {
        None
    }

    /// The time on this machine.
    fn now(&self) -> Time {
        Time(now())
    }

    /// Gives those who write to the store time to go on.
    fn wait(&self, duration: Duration) {
        std::thread::sleep(duration);
    }

    /// Replaces a file in one step. After an error or a kill, the old one is untouched.
    fn write(&self, path: &[u8], bytes: Bytes) -> Result<(), Error>;

    /// Makes a folder in one that exists. A bucket needs none.
    fn make_folder(&self, _folder: &[u8]) -> Result<(), Error> {
        Ok(())
    }

    /// Deletes up to 1,000 files, and returns a result for each.
    fn remove(&self, files: &[Doomed]) -> Results;

    /// Moves up to 1,000 files from below `from` to the same paths below `to`. Where a store has
    /// folders, that keeps their times and overwrites nothing. In a bucket, it is a copy and then a
    /// delete, so after a kill a file can be in both places, and never in neither.
    fn relocate(&self, files: &[Doomed], from: &[u8], to: &[u8]) -> Results;

    /// For how long a file that is deleted below `folder` surely stays as an old version. `None` if
    /// the store keeps no versions there.
    fn keeps_versions(&self, _folder: &[u8]) -> Asked<Option<Duration>> {
        Ok(None)
    }

    /// Deals with the old versions that deleting these files has left, no later than `deleted`.
    fn settle_versions(&self, files: &[Doomed], _deleted: Time, _fate: Fate) -> Results {
        vec![Err(Error::other("this store keeps no versions")); files.len()]
    }

    /// Removes a folder if it is empty, or in a bucket its marker.
    fn remove_folder(&self, folder: &[u8]) -> Result<Removed, Error>;

    /// The same for up to 1,000 folders, none of which lies in another.
    fn remove_folders(&self, folders: &[Doomed]) -> Results {
        folders.iter().map(|it| self.remove_folder(&it.path)).collect()
    }

    /// The unfinished multipart uploads under the roots in the bucket `top`, and whether it has more
    /// than were listed.
    fn uploads(&self, _top: &[u8], _coverage: &Coverage) -> Asked<(Vec<Upload>, bool)> {
        Ok(Default::default())
    }

    /// Deletes the parts of an upload, for good.
    fn abort_upload(&self, _upload: &Upload) -> Result<Removed, Error> {
        Ok(Removed::Absent)
    }
}

/// One for each file.
pub type Results = Vec<Result<Removed, Error>>;

/// A file to remove or move. On disk, it stays unless it still has this size and time.
#[derive(Clone)]
pub struct Doomed {
    pub path: Vec<u8>,
    pub size: u64,
    /// `None` for a file of chkscan's own, which goes whatever its size and time.
    pub modified: Option<i64>,
}

impl Doomed {
    /// Where it is once it has moved from below `from` to below `to`.
    pub fn path_below(&self, from: &[u8], to: &[u8]) -> Vec<u8> {
        [to, &self.path[from.len()..]].concat()
    }
}

/// What is to become of an old version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It becomes the file again, with its old time.
    Revive,
    /// It is deleted for good.
    Purge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Removed {
    Done,
    /// There was nothing to remove or move.
    Absent,
}

/// Called exactly once, and never from within `read`. It may do work in proportion to the bytes,
/// but must not wait for another read.
pub type OnRead = Box<dyn FnOnce(Result<Vec<u8>, Error>) + Send>;

#[derive(Clone, Copy, Debug)]
pub enum Part {
    /// The whole file, which is an error if it has more bytes than this.
    Whole { at_most: u64 },
    /// `len` bytes (at least 1) from `start` on, or fewer if the file ends before.
    Slice { start: u64, len: u64 },
}

impl Part {
    pub const fn head(len: u64) -> Self {
        Self::Slice { start: 0, len }
    }

    /// What to read of a file that has `size` bytes.
    pub(crate) fn within(self, size: u64) -> Result<Range<u64>, Error> {
        match self {
            Self::Whole { at_most } if size > at_most => Err(Error::too_large(at_most)),
            Self::Whole { .. } => Ok(0..size),
            Self::Slice { start, len } => Ok(start.min(size)..start.saturating_add(len).min(size)),
        }
    }
}

/// `lead` in milliseconds, or 0 if it is so small that the rounding of a store's dates explains it.
pub fn real_clock_lead(lead: i64) -> i64 {
    if lead.abs() < 3000 { 0 } else { lead }
}

/// How the name of a file starts until it is whole.
pub(crate) const DRAFT_PREFIX: &str = ".chkscan-unfinished-";

pub const KEYS_PER_LANDMARK: usize = 100;

/// What to list.
#[derive(Clone, Default)]
pub struct Listing {
    /// Paths must start with one of these, and none may start with another. A prefix can end in
    /// the middle of a name, as `job/chk-` does.
    pub prefixes: Vec<Vec<u8>>,
    pub skip: Skip,
    /// If set, only files whose name passes are reported. Folders and links still are.
    pub only: Option<fn(&[u8]) -> bool>,
    /// Every [`KEYS_PER_LANDMARK`]th path of an earlier listing, sorted. They only save time.
    pub landmarks: Arc<[Vec<u8>]>,
}

impl Listing {
    pub(crate) fn wants(&self, name: &[u8]) -> bool {
        self.only.is_none_or(|only| only(name))
    }
}

/// Receives a listing, from many threads at once and in no order.
pub trait Sink: Send + Sync {
    /// Some of the files directly in `folder`. Every folder gets at least one call, also when it
    /// is empty or denied. Object stores have no folders, so there one with no key directly in it
    /// may get none.
    fn files(&self, folder: &[u8], entries: &[Entry<'_>]);

    /// A folder that may not be read. The listing goes on without it.
    fn denied(&self, folder: &[u8]);

    /// A file or folder whose name was read, and that was gone before more could be.
    fn vanished(&self, path: &[u8]);

    /// Whether [`Self::stamped`] is to be called for this folder.
    fn wants_stamp(&self, _folder: &[u8]) -> bool {
        false
    }

    /// Called before a folder is read, where the store can vouch that its stamp changes whenever
    /// a name in it comes or goes. A sink that knows the names for this stamp says so.
    fn stamped(&self, _folder: &[u8], _stamp: u64) -> Option<Known> {
        None
    }
}

/// What is left to list of a folder whose names are known. The store may report more.
pub struct Known {
    /// The names of the folders in it.
    pub subfolders: Vec<Vec<u8>>,
    /// The names of the files whose size or time may have changed.
    pub unsettled: Vec<Vec<u8>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry<'a> {
    /// Empty for an object whose key ends in `/`.
    pub name: &'a [u8],
    pub size: u64,
    /// Milliseconds since the Unix epoch.
    pub modified: i64,
    /// How many copies HDFS keeps; 1 elsewhere.
    pub replicas: u16,
    /// The storage class as the store spells it; empty if it has none.
    pub class: &'a str,
    /// With the size and time, it tells this file from any that takes its place. `None` if it is
    /// so new that another might look the same.
    pub tag: Option<u32>,
    pub kind: EntryKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EntryKind {
    File,
    /// A link, which is not followed, or a device, pipe or socket.
    Special {
        /// Where it leads, if it is a link to a folder or to nothing.
        leads_to: Option<Vec<u8>>,
    },
}

/// Milliseconds since the Unix epoch.
pub(crate) fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// For [`Entry::class`], where a store has modes and no classes.
pub(crate) fn class_of_mode(mode: u32) -> &'static str {
    if mode & 0o444 == 0 { chkscan_core::Class::NO_ACCESS.name() } else { "" }
}
