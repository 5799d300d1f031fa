//! The interface of a store.

use std::sync::Arc;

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
}

/// Called exactly once, and never from within `read`. It may do work in proportion to the bytes,
/// but must not wait for another read.
pub type OnRead = Box<dyn FnOnce(Result<Vec<u8>, Error>) + Send>;

#[derive(Clone, Copy, Debug)]
pub enum Part {
    /// The whole file, which is an error if it has more bytes than this.
    Whole { at_most: u64 },
    /// This many bytes from the start (at least 1), or fewer if the file is shorter.
    Head(u64),
}

impl Part {
    /// How much to read of a file that has `len` bytes.
    pub(crate) fn len_to_read(self, len: u64) -> Result<u64, Error> {
        match self {
            Self::Whole { at_most } if len > at_most => Err(Error::too_large(at_most)),
            Self::Whole { .. } => Ok(len),
            Self::Head(wanted) => Ok(len.min(wanted)),
        }
    }
}

/// What to list.
#[derive(Clone, Default)]
pub struct Listing {
    /// Paths must start with one of these, and none may start with another. A prefix can end in
    /// the middle of a name, as `job/chk-` does.
    pub prefixes: Vec<Vec<u8>>,
    pub skip: Skip,
    /// If set, only files whose name passes are reported. Folders and links still are.
    pub only: Option<fn(&[u8]) -> bool>,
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
