//! Local folders and mounts. `stat` is the cost, so it is spread over all threads, also within
//! one folder, and is relative to the folder's descriptor. Links are never followed.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::sync::{Arc, OnceLock};

use rayon::Scope;
use rustix::fs::{AtFlags, CWD, Dir, DirEntry, FileType, Mode, OFlags, Stat};
use rustix::io::Errno;

use crate::error::Error;
use crate::location::{into_folder, split_name};
use crate::store::{Entry, EntryKind, Listing, OnRead, Part, Sink, Store};

/// Entries of one folder that a thread takes at a time.
const BATCH: usize = 1024;
/// Each level holds a descriptor open. Flink's own layout is five deep.
const MAX_DEPTH: usize = 128;

pub(crate) struct Local {
    /// `None` for one per core.
    threads: Option<usize>,
}

impl Local {
    pub(crate) fn new(threads: Option<usize>) -> Self {
        Self { threads }
    }
}

impl Store for Local {
    fn list(&self, listing: &Listing, sink: Arc<dyn Sink>) -> Result<(), Error> {
        // The reads that `sink` starts run on this pool too, between the listing's own tasks.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads.unwrap_or(0)).build();
        let pool = pool.map_err(|error| Error::other(format!("cannot start threads: {error}")))?;
        let walk = Walk { listing, sink: &*sink, failure: OnceLock::new() };
        pool.scope(|scope| {
            for prefix in &listing.prefixes {
                let (path, name_prefix) = split_name(prefix);
                let walk = &walk;
                scope.spawn(move |scope| match open_folder(CWD, path) {
                    Err(Errno::NOENT | Errno::NOTDIR) => {}
                    opened => walk.enter(scope, opened, path.to_vec(), name_prefix, 0),
                });
            }
        });
        walk.failure.into_inner().map_or(Ok(()), Err)
    }

    fn read(&self, path: &[u8], part: Part, done: OnRead) {
        let path = path.to_vec();
        rayon::spawn(move || done(read(&path, part)));
    }
}

fn read(path: &[u8], part: Part) -> Result<Vec<u8>, Error> {
    // Without NONBLOCK, a pipe of this name would hang the scan.
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NOFOLLOW | OFlags::NONBLOCK;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    let found = file.metadata()?;
    if !found.is_file() {
        return Err(Error::other("it is not a regular file"));
    }
    let len = part.len_to_read(found.len())?;
    let mut bytes = Vec::with_capacity(len as usize);
    file.take(len).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Flink removes files and folders all the time. On NFS that can show as a stale handle, but so
/// can a broken mount, so the path is tried again.
fn is_gone(path: &[u8], errno: Errno) -> bool {
    errno == Errno::NOENT
        || errno == Errno::STALE && rustix::fs::lstat(path).err() == Some(Errno::NOENT)
}

fn open_folder(at: impl AsFd, path: impl rustix::path::Arg) -> Result<OwnedFd, Errno> {
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NOFOLLOW | OFlags::DIRECTORY;
    rustix::fs::openat(at, path, flags, Mode::empty())
}

struct Walk<'a> {
    listing: &'a Listing,
    sink: &'a dyn Sink,
    failure: OnceLock<Error>,
}

struct Folder {
    path: Vec<u8>,
    fd: OwnedFd,
    depth: usize,
}

impl Walk<'_> {
    fn enter<'s>(
        &'s self,
        scope: &Scope<'s>,
        opened: Result<OwnedFd, Errno>,
        path: Vec<u8>,
        name_prefix: &[u8],
        depth: usize,
    ) {
        if depth > MAX_DEPTH {
            let cause = format!("it is more than {MAX_DEPTH} folders deep; use --exclude");
            self.failure.get_or_init(|| Error::other(cause).listing(&path));
        }
        if self.failure.get().is_some() {
            return;
        }
        match opened {
            Ok(fd) => {
                let folder = Arc::new(Folder { path, fd, depth });
                if let Err(errno) = self.read_names(scope, &folder, name_prefix) {
                    self.on_error(&folder.path, errno);
                }
            }
            Err(errno) => self.on_error(&path, errno),
        }
    }

    fn on_error(&self, folder: &[u8], errno: Errno) {
        match errno {
            _ if is_gone(folder, errno) => self.sink.vanished(folder),
            Errno::ACCESS | Errno::PERM => {
                self.sink.files(folder, &[]);
                self.sink.denied(folder);
            }
            _ => drop(self.failure.get_or_init(|| Error::from(errno).listing(folder))),
        }
    }

    fn read_names<'s>(
        &'s self,
        scope: &Scope<'s>,
        folder: &Arc<Folder>,
        name_prefix: &[u8],
    ) -> Result<(), Errno> {
        let mut batch = Vec::new();
        for entry in Dir::new(rustix::io::fcntl_dupfd_cloexec(&folder.fd, 0)?)? {
            let entry = entry?;
            let name = entry.file_name().to_bytes();
            match entry.file_type() {
                _ if name == b"." || name == b".." || !name.starts_with(name_prefix) => {}
                FileType::Directory => self.descend(scope, folder, name),
                FileType::RegularFile if !self.listing.wants(name) => {}
                _ => batch.push(entry),
            }
            if batch.len() == BATCH {
                let (folder, batch) = (folder.clone(), std::mem::take(&mut batch));
                scope.spawn(move |scope| self.stat_all(scope, &folder, &batch));
            }
        }
        self.stat_all(scope, folder, &batch);
        Ok(())
    }

    fn descend<'s>(&'s self, scope: &Scope<'s>, parent: &Arc<Folder>, name: &[u8]) {
        let path = [&parent.path, name, b"/"].concat();
        if self.listing.skip.around(&path).is_none() {
            let parent = parent.clone();
            scope.spawn(move |scope| {
                let opened = open_folder(&parent.fd, &path[parent.path.len()..path.len() - 1]);
                self.enter(scope, opened, path, b"", parent.depth + 1);
            });
        }
    }

    fn stat_all<'s>(&'s self, scope: &Scope<'s>, folder: &Arc<Folder>, batch: &[DirEntry]) {
        let mut entries = Vec::with_capacity(batch.len());
        for entry in batch {
            let name = entry.file_name().to_bytes();
            let stat = match rustix::fs::statat(
                &folder.fd,
                entry.file_name(),
                AtFlags::SYMLINK_NOFOLLOW,
            ) {
                Ok(stat) => stat,
                Err(errno) if is_gone(&[&folder.path, name].concat(), errno) => {
                    self.sink.vanished(&[&folder.path, name].concat());
                    continue;
                }
                Err(errno) => return self.on_error(&folder.path, errno),
            };
            // Some file systems leave the type out of their listing, so it is checked again.
            let kind = match FileType::from_raw_mode(stat.st_mode) {
                FileType::Directory => {
                    self.descend(scope, folder, name);
                    continue;
                }
                FileType::RegularFile if !self.listing.wants(name) => continue,
                FileType::RegularFile => EntryKind::File,
                _ => EntryKind::Special { leads_to: linked_folder(&[&folder.path, name].concat()) },
            };
            entries.push(Entry {
                name,
                size: stat.st_size as u64,
                modified: millis(&stat),
                replicas: 1,
                kind,
            });
        }
        self.sink.files(&folder.path, &entries);
    }
}

fn linked_folder(link: &[u8]) -> Option<Vec<u8>> {
    let link = OsStr::from_bytes(link);
    let target = match std::fs::canonicalize(link) {
        Ok(target) => target.is_dir().then_some(target)?,
        // What it leads to may just not be mounted.
        Err(_) => std::fs::read_link(link).ok()?,
    };
    Some(into_folder(target.into_os_string().into_vec()))
}

#[allow(clippy::unnecessary_cast)] // The fields' types differ between platforms.
fn millis(stat: &Stat) -> i64 {
    (stat.st_mtime as i64)
        .saturating_mul(1000)
        .saturating_add(stat.st_mtime_nsec as i64 / 1_000_000)
}
