//! chkscan's own folders in the model's storage, and the moves into and out of them.

use std::collections::BTreeMap;

use bytes::Bytes;
use chkscan_core::path;
use chkscan_storage::{Doomed, Entry, EntryKind, Error, Listing, Removed, Sink};
use chkscan_testkit::model::{FileId, Medium};

use crate::stage::{Occurrence, Stage};
use crate::store::{failure, text};

#[derive(Default)]
pub(crate) struct Trash {
    /// Locks and receipts, each with its time.
    pub(crate) own: BTreeMap<String, (Bytes, i64)>,
    /// Flink's files, by their paths in the trash.
    pub(crate) held: BTreeMap<String, FileId>,
    /// In a bucket, a file that has come back is dated as its copy.
    copied: BTreeMap<FileId, i64>,
}

impl Stage {
    pub(crate) fn listed_time(&self, file: FileId) -> i64 {
        self.trash.copied.get(&file).copied().unwrap_or(self.fleet.disk()[file].modified)
    }

    /// Removes a file, or with `to` moves it there.
    pub(crate) fn remove(&mut self, file: &Doomed, to: Option<&str>) -> Result<Removed, Error> {
        let path = text(&file.path);
        if self.removals_left == 0 {
            return Err(failure());
        }
        if let Some(own) = self.trash.own.remove(path) {
            self.trash.own.extend(to.map(|to| (to.into(), own)));
            return Ok(Removed::Done);
        }
        self.interlude();
        self.removals_left -= 1;
        if self.removals_left == 0 {
            self.record(Occurrence::ApplyInterrupted);
        }
        // A bucket has copied the file by then.
        let fails = self.removals_left == 0 || self.suffers(Occurrence::RemovalFailed);
        let is_bucket = self.fleet.medium() == Medium::Bucket;
        if fails && !(is_bucket && to.is_some()) {
            return Err(failure());
        }
        if let Some(&id) = self.trash.held.get(path) {
            if to.is_some() && !self.fleet.put_back(id) {
                return Err(failure());
            }
            self.trash.copied.extend((is_bucket && to.is_some()).then_some((id, self.fleet.now())));
            self.record(if to.is_some() {
                Occurrence::FileRestored
            } else {
                Occurrence::FilePurged
            });
            if !fails {
                self.trash.held.remove(path);
            }
        } else if let Some(id) = self.fleet.disk().find(path) {
            let found = &self.fleet.disk()[id];
            if !is_bucket && (found.size(), Some(found.modified)) != (file.size, file.modified) {
                return Err(failure());
            }
            self.trash.held.extend(to.map(|to| (to.into(), id)));
            if !fails {
                self.clean(id);
            }
        } else {
            return Ok(Removed::Absent);
        }
        if fails { Err(failure()) } else { Ok(Removed::Done) }
    }
}

/// Hands over chkscan's own files. No listing reaches the trashed ones, since all skip them.
pub(crate) fn list(own: BTreeMap<String, (Bytes, i64)>, listing: &Listing, sink: &dyn Sink) {
    for (path, (bytes, modified)) in &own {
        let (folder, name) = path::split(path.as_bytes());
        if listing.only.is_none()
            && listing.prefixes.iter().any(|it| path.as_bytes().starts_with(it))
        {
            let (size, modified, kind) = (bytes.len() as u64, *modified, EntryKind::File);
            sink.files(
                folder,
                &[Entry { name, size, modified, replicas: 1, class: "", tag: None, kind }],
            );
        }
    }
}
