//! `--index`: reading the file, and replacing it only when that loses nothing.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use chkscan_core::{Facts, Folder};
use chkscan_index::{Census, HEAD_LEN, History, Index, RELEASE};
use chkscan_report::text::{count, shown};
use chkscan_storage::{ErrorKind, Part, Storage, Store};

use crate::exit::{Failure, say};
use crate::options::{Reach, Scope};
use crate::output::{check_name, check_writable};

/// What one request can upload. That is some 200 million files.
const LARGEST_REMOTE: u64 = 5 << 30;

pub(crate) struct IndexFile {
    path: Vec<u8>,
    storage: Arc<Storage>,
    /// Whether the user allows overwriting what cannot be built on.
    may_replace: bool,
}

/// A file's first bytes, and what all of them hold.
type Loaded = (Vec<u8>, Result<Index, chkscan_index::Error>);

/// What the file held when a scan began.
pub(crate) struct Earlier<'a> {
    file: &'a IndexFile,
    /// `None` if there was no file.
    head: Option<Vec<u8>>,
    index: Option<Index>,
}

impl IndexFile {
    pub(crate) fn new(
        given: &OsStr,
        may_replace: bool,
        reach: &Reach<'_>,
    ) -> Result<Self, Failure> {
        let (_, path) = reach.file(given, "--index")?;
        check_name(&path, true)?;
        Ok(Self { storage: reach.storage(std::slice::from_ref(&path))?, path, may_replace })
    }

    pub(crate) fn path(&self) -> &Vec<u8> {
        &self.path
    }

    fn local(&self) -> Option<&Path> {
        self.path.starts_with(b"/").then(|| Path::new(OsStr::from_bytes(&self.path)))
    }

    fn read(&self) -> Result<Index, Failure> {
        match self.load()? {
            Some((_, index)) => index.map_err(|error| self.refuse_bytes(&error)),
            None => {
                Err(self
                    .refuse("it does not exist", "give the roots too, to scan them and write it"))
            }
        }
    }

    /// The index, if its scan asked these clusters.
    pub(crate) fn read_with(&self, clusters: &[String]) -> Result<Index, Failure> {
        let index = self.read()?;
        match clusters.iter().find(|it| !index.facts.surroundings.clusters.contains(it)) {
            Some(cluster) => Err(self.refuse(
                format_args!("its scan did not ask {cluster}"),
                "scan the roots with that --flink-rest",
            )),
            None => Ok(index),
        }
    }

    /// For a scan that only borrows from it, and can do without.
    pub(crate) fn read_if_usable(&self) -> Option<Index> {
        self.load().ok()??.1.ok()
    }

    /// The index, if it can stand in for a scan of `scope`.
    pub(crate) fn read_for(&self, scope: &Scope) -> Result<Index, Failure> {
        let index = self.read_with(&scope.clusters)?;
        let (scanned, wanted) = (&index.facts.coverage, &scope.coverage);
        let fits = index.subject == scope.subject
            && wanted.roots().iter().all(|root| scanned.root_of(root).is_some())
            && BTreeSet::from_iter(scanned.excludes()) == BTreeSet::from_iter(wanted.excludes());
        fits.then_some(index).ok_or_else(|| {
            self.refuse("it is of other roots or excludes", "leave out --offline, to scan these")
        })
    }

    /// Fails now rather than after a long scan if the file is not to be replaced.
    pub(crate) fn read_to_update(&self, subject: &[Vec<u8>]) -> Result<Earlier<'_>, Failure> {
        let (head, index) = self.load()?.unzip();
        let index = match index {
            Some(Err(error)) if !self.may_replace => return Err(self.refuse_bytes(&error)),
            Some(Ok(index)) if !self.may_replace && index.subject != subject => {
                let roots = Vec::from_iter(index.subject.iter().map(|root| shown(root))).join(", ");
                return Err(self.refuse(
                    format_args!("it is of other roots ({roots})"),
                    "give those, or another file; --replace-index changes its roots and keeps its history",
                ));
            }
            index => index.and_then(Result::ok),
        };
        self.local().map(check_writable).transpose()?;
        Ok(Earlier { file: self, head, index })
    }

    /// `None` if there is no such file.
    fn load(&self) -> Result<Option<Loaded>, Failure> {
        let decode =
            |bytes: &[u8]| (bytes[..bytes.len().min(HEAD_LEN)].to_vec(), Index::decode(bytes));
        self.if_exists(match self.local().filter(|path| path.is_file()) {
            Some(path) => File::open(path)
                .and_then(|file| chkscan_index::map(&file))
                .map(|bytes| decode(bytes.as_ref()))
                .map_err(Into::into),
            None => {
                let whole = Part::Whole { at_most: LARGEST_REMOTE };
                self.storage.read_now(&self.path, whole).map(|bytes| decode(&bytes))
            }
        })
    }

    fn if_exists<T>(&self, read: Result<T, chkscan_storage::Error>) -> Result<Option<T>, Failure> {
        match read {
            Ok(value) => Ok(Some(value)),
            Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
            Err(error) if error.kind == ErrorKind::Usage => Err(error.into()),
            Err(error) => Err(Failure::stopped(format!(
                "cannot read the index {}: {error}",
                shown(&self.path)
            ))),
        }
    }

    pub(crate) fn refuse_bytes(&self, error: &chkscan_index::Error) -> Failure {
        let advice = match error {
            chkscan_index::Error::Foreign => {
                "give another file, or overwrite this one by a scan with --replace-index"
            }
            chkscan_index::Error::Newer(_) => "upgrade chkscan, or give another file",
            _ => "restore it from a backup, or lose its history by a scan with --replace-index",
        };
        self.refuse(error, advice)
    }

    fn refuse(&self, cause: impl std::fmt::Display, advice: &str) -> Failure {
        Failure::stopped(format!("cannot use the index {}: {cause}; {advice}", shown(&self.path)))
    }
}

impl Earlier<'_> {
    pub(crate) fn index(&self) -> Option<&Index> {
        self.index.as_ref()
    }

    /// Writes the new index, and returns its history.
    pub(crate) fn update(
        self,
        facts: Arc<Facts>,
        subject: &[Vec<u8>],
        mut census: Census,
    ) -> Result<History, Failure> {
        let Self { file, head, index } = self;
        let (old_facts, mut history) =
            index.map(|it| (Some(it.facts), it.history)).unwrap_or_default();
        let emptied = old_facts.as_ref().and_then(|old| emptied_root(old, &facts));
        let shortfall = match emptied {
            Some((root, files)) => {
                Some(format!("{} held {} and now holds none", shown(root), count(files, "file")))
            }
            None => census.is_partial.then(|| "some jobs are unsure".to_owned()),
        };
        census.is_partial = shortfall.is_some();
        history.add(census).map_err(|error| file.refuse_bytes(&error))?;
        let index = Index { facts, subject: subject.into(), release: RELEASE.into(), history };
        let (bytes, name) = (index.encode(), shown(&file.path));

        if file.if_exists(file.storage.read_now(&file.path, Part::head(HEAD_LEN as u64)))? != head {
            say(format_args!(
                "warning: another run wrote the index {name} during this scan, and that one stays"
            ));
            return Ok(index.history);
        }
        let written = file.storage.write(&file.path, bytes.into());
        written
            .map_err(|error| Failure::stopped(format!("cannot write the index {name}: {error}")))?;
        if let Some(shortfall) = shortfall {
            say(format_args!(
                "warning: the index {name} now holds an incomplete scan: {shortfall}"
            ));
        }
        // As with the new facts, freeing them would only delay the end.
        std::mem::forget(old_facts);
        Ok(index.history)
    }
}

/// A root that has lost all its files, as when its mount is missing, and how many it had.
fn emptied_root<'a>(old: &Facts, new: &'a Facts) -> Option<(&'a [u8], usize)> {
    let files =
        |facts: &Facts, root| facts.tree.folders_under(root).iter().map(Folder::file_count).sum();
    let empty = new.coverage.roots().iter().filter(|root| files(new, root) == 0);
    empty.map(|root| (&root[..], files(old, root))).find(|&(_, had)| had > 0)
}
