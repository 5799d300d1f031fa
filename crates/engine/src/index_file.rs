//! Reading the index, and replacing it only when that loses nothing.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fmt::Display;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use chkscan_core::{Facts, Scheme};
use chkscan_index::{Census, HEAD_LEN, History, Index, RELEASE};
use chkscan_storage::{ErrorKind, Part, Store};

use crate::error::Error;
use crate::request::{Purpose, Scope};
use crate::text::{shell_word, shown};
use crate::warning::Warning;

/// What one request can upload. That is some 200 million files.
const LARGEST_REMOTE: u64 = 5 << 30;

/// A file's first bytes, and what all of them hold.
type Loaded = (Vec<u8>, Result<Index, chkscan_index::Error>);

pub(crate) fn read(
    storage: &dyn Store,
    path: &[u8],
    clusters: &[String],
    scope: Option<&Scope>,
) -> Result<Index, Error> {
    let absent =
        || refuse(path, "it does not exist", "give the roots too, to scan them and write it");
    let index = load(storage, path)?.ok_or_else(absent)?.1.map_err(|it| refuse_bytes(path, &it))?;
    if let Some(cluster) =
        clusters.iter().find(|it| !index.facts.surroundings.clusters.contains(it))
    {
        return Err(refuse(
            path,
            format!("its scan did not ask {cluster}"),
            "scan the roots with that --flink-rest",
        ));
    }
    let fits = scope.map(|it| it.coverage(false)).is_none_or(|wanted| {
        let excludes =
            [index.facts.coverage.excludes(), wanted.excludes()].map(BTreeSet::from_iter);
        index.subject == wanted.roots() && excludes[0] == excludes[1]
    });
    let other =
        || refuse(path, "it is of other roots or excludes", "leave out --offline, to scan these");
    fits.then_some(index).ok_or_else(other)
}

/// What the index held when a scan began.
pub(crate) struct Earlier<'a> {
    storage: &'a dyn Store,
    /// `None` unless the scan is to write the index.
    path: Option<&'a [u8]>,
    subject: Vec<Vec<u8>>,
    /// `None` if there was no file.
    head: Option<Vec<u8>>,
    index: Option<Index>,
}

impl<'a> Earlier<'a> {
    /// Fails now rather than after a long scan if the file is not to be replaced.
    pub(crate) fn read(
        storage: &'a dyn Store,
        scope: &'a Scope,
        purpose: Purpose,
    ) -> Result<Self, Error> {
        let subject = scope.coverage(false).roots().to_vec();
        let none = Self { storage, path: None, subject, head: None, index: None };
        let Some(file) = &scope.index else { return Ok(none) };
        if purpose == Purpose::Apply {
            return Ok(Self {
                index: load(storage, &file.path).ok().flatten().and_then(|it| it.1.ok()),
                ..none
            });
        }
        let (head, index) = load(storage, &file.path)?.unzip();
        match &index {
            _ if file.may_replace => {}
            Some(Err(error)) => return Err(refuse_bytes(&file.path, error)),
            Some(Ok(index)) if index.subject != none.subject => {
                let roots = Vec::from_iter(index.subject.iter().map(|root| shown(root))).join(", ");
                return Err(refuse(
                    &file.path,
                    format!("it is of other roots ({roots})"),
                    "give those, or another file; --replace-index changes its roots and keeps its history",
                ));
            }
            _ => {}
        }
        Ok(Self { path: Some(&file.path), head, index: index.and_then(Result::ok), ..none })
    }

    pub(crate) fn index(&self) -> Option<&Index> {
        self.index.as_ref()
    }

    /// Writes the new index if there is to be one, and returns its history.
    pub(crate) fn update(
        self,
        facts: &Arc<Facts>,
        census: impl FnOnce() -> Census,
        warnings: &mut Vec<Warning>,
    ) -> Result<History, Error> {
        let Self { storage, path: Some(path), subject, head, index } = self else {
            return Ok(History::default());
        };
        let (mut history, census) = (index.map(|it| it.history).unwrap_or_default(), census());
        let shortfall = match facts.emptied_roots.first() {
            Some(root) => Some(format!(
                "{} held files and now holds none; if that is right, add --accept-unreadable {}",
                shown(root),
                shell_word(root)
            )),
            None if facts.has_silent_cluster() => Some("a cluster did not answer".into()),
            None => census.is_partial.then(|| "some jobs are unsure".to_owned()),
        };
        let census = Census { is_partial: shortfall.is_some(), ..census };
        history.add(census).map_err(|error| refuse_bytes(path, &error))?;
        let index = Index { facts: facts.clone(), subject, release: RELEASE.into(), history };
        let bytes = index.encode();

        if if_exists(path, storage.read_now(path, Part::head(HEAD_LEN as u64)))? != head {
            warnings.push(Warning::IndexOvertaken(path.into()));
        } else {
            let failure =
                |error| Error::Index(format!("cannot write the index {}: {error}", shown(path)));
            storage.write(path, bytes.into()).map_err(failure)?;
            warnings.extend(shortfall.map(|cause| Warning::IndexIncomplete(path.into(), cause)));
        }
        Ok(index.history)
    }
}

/// `None` if there is no such file.
fn load(storage: &dyn Store, path: &[u8]) -> Result<Option<Loaded>, Error> {
    let decode = |bytes: &[u8]| (bytes[..bytes.len().min(HEAD_LEN)].to_vec(), Index::decode(bytes));
    let local = Path::new(OsStr::from_bytes(path));
    if_exists(
        path,
        match Scheme::Local.holds(path) && local.is_file() {
            true => File::open(local)
                .and_then(|file| chkscan_index::map(&file))
                .map(|bytes| decode(bytes.as_ref()))
                .map_err(Into::into),
            false => storage
                .read_now(path, Part::Whole { at_most: LARGEST_REMOTE })
                .map(|it| decode(&it)),
        },
    )
}

fn if_exists<T>(path: &[u8], read: Result<T, chkscan_storage::Error>) -> Result<Option<T>, Error> {
    match read {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
        Err(error) if error.kind == ErrorKind::Usage => Err(error.into()),
        Err(error) => Err(Error::Index(format!("cannot read the index {}: {error}", shown(path)))),
    }
}

fn refuse_bytes(path: &[u8], error: &chkscan_index::Error) -> Error {
    let advice = match error {
        chkscan_index::Error::Foreign => {
            "give another file, or overwrite this one by a scan with --replace-index"
        }
        chkscan_index::Error::Newer(_) => "upgrade chkscan, or give another file",
        _ => "restore it from a backup, or lose its history by a scan with --replace-index",
    };
    refuse(path, error, advice)
}

fn refuse(path: &[u8], cause: impl Display, advice: &str) -> Error {
    Error::Index(format!("cannot use the index {}: {cause}; {advice}", shown(path)))
}
