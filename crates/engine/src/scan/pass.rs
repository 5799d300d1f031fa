//! One listing, with the reads that it sets off.

use std::borrow::Cow;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard};

use chkscan_core::{Class, Coverage, Facts, File, Name, NameTable, Problem, RecordKind, Time};
use chkscan_core::{TreeBuilder, Trouble, Version, layout, path};
use chkscan_metadata::MAGIC;
use chkscan_storage::{
    Entry, EntryKind, Error, ErrorKind, Known, Listing, Part, Sink, Skip, Store,
};
use crossbeam_channel::Sender;
use foldhash::HashSet;

use super::earlier::{self, Stamps};
use super::fetcher::{Fetch, Fetcher, WHOLE};
use super::progress::Progress;
use super::reading::{Content, ListedFile};
use super::series::Seen;

/// A `_metadata` that may be foreign is fetched unchecked only up to this size.
const SMALL_FILE: u64 = 1 << 20;

/// What all passes of a scan work on.
pub(super) struct Shared {
    pub(super) store: Arc<dyn Store>,
    pub(super) fetcher: Arc<Fetcher>,
    pub(super) coverage: Coverage,
    pub(super) excludes: Skip,
    pub(super) earlier: Option<Arc<Facts>>,
    pub(super) stamps: Stamps,
    pub(super) progress: Arc<Progress>,
    /// A store may keep its sink for a moment after a pass, so these cannot simply be moved out.
    /// The lock is taken for writing only to do that.
    pub(super) tables: RwLock<ScanTables>,
}

#[derive(Default)]
pub(super) struct ScanTables {
    pub(super) tree: TreeBuilder,
    pub(super) names: NameTable,
}

impl Shared {
    pub(super) fn tables(&self) -> RwLockReadGuard<'_, ScanTables> {
        self.tables.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn take_tables(&self) -> ScanTables {
        std::mem::take(&mut self.tables.write().unwrap_or_else(PoisonError::into_inner))
    }
}

#[derive(Default)]
pub(super) struct PassResult {
    /// Each file that holds references, and each `chk-N` folder: a checkpoint that came and went
    /// between two listings shows in those.
    pub(super) seen: Seen,
    pub(super) readings: Vec<(ListedFile, Content)>,
    pub(super) problems: Vec<Problem>,
    /// Links to folders outside the roots.
    pub(super) links: Vec<Vec<u8>>,
    /// The files directly in a trash folder, or the folder itself if that is denied.
    pub(super) trash: Vec<Vec<u8>>,
}

/// Lists, and reads each file that holds references unless it is among `already_read`.
pub(super) fn run(
    shared: &Arc<Shared>,
    listing: &Listing,
    already_read: HashSet<ListedFile>,
) -> Result<PassResult, Error> {
    let (sender, results) = crossbeam_channel::unbounded();
    let state = State { findings: PassResult::default(), sender: Some(sender), reads: 0 };
    let pass = Arc::new(Pass {
        shared: shared.clone(),
        lists_everything: listing.only.is_none(),
        already_read,
        state: Mutex::new(state),
    });
    shared.store.list(listing, pass.clone()).inspect_err(|_| shared.fetcher.cancel())?;

    let State { mut findings, reads, sender } = std::mem::take(&mut *pass.state());
    drop(sender);
    let expected = findings.readings.len() + reads;
    findings.readings.reserve_exact(reads);
    findings.readings.extend(results);
    if findings.readings.len() != expected {
        return Err(Error::new(ErrorKind::Other, "a read crashed; please report this"));
    }
    Ok(findings)
}

struct Pass {
    shared: Arc<Shared>,
    lists_everything: bool,
    already_read: HashSet<ListedFile>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    findings: PassResult,
    /// `None` once the listing is over.
    sender: Option<Sender<(ListedFile, Content)>>,
    reads: usize,
}

impl Sink for Pass {
    fn files(&self, folder: &[u8], entries: &[Entry<'_>]) {
        if layout::is_in_trash(folder) {
            let is_top = self.lists_everything && folder.ends_with(layout::TRASH.as_bytes());
            let paths = entries.iter().filter(|_| is_top).map(|it| [folder, it.name].concat());
            return self.state().findings.trash.extend(paths);
        }
        // The store skips excluded folders. An exclude can also be one file.
        let excludes = self.shared.coverage.excludes().iter();
        let here = excludes.filter(|exclude| path::parent(exclude) == Some(folder));
        let excluded: Vec<_> = here.map(|exclude| path::folder_name(exclude)).collect();
        // Asking `around` marks the exclude as met.
        let is_excluded = |name: &[u8]| {
            excluded.contains(&name)
                && self.shared.excludes.around(&[folder, name, b"/"].concat()).is_some()
        };
        let entries = entries.iter().filter(|entry| !is_excluded(entry.name));

        self.shared.tables().tree.add(folder, entries.clone().map(file));
        if self.lists_everything {
            self.shared.progress.files_listed.fetch_add(entries.clone().count() as u64, Relaxed);
        }
        if layout::is_checkpoint_name(path::folder_name(folder)) {
            self.state().findings.seen.add(&ListedFile::of_path(folder));
        }
        for entry in entries {
            match &entry.kind {
                EntryKind::File if layout::holds_references(entry.name) => {
                    let path = [folder, entry.name].concat();
                    let (modified, size, tag) = (Time(entry.modified), entry.size, entry.tag);
                    self.read(ListedFile { path, version: Version { modified, size, tag } });
                }
                EntryKind::File => {}
                EntryKind::Special { leads_to } => self.note_link(folder, entry.name, leads_to),
            }
        }
    }

    fn denied(&self, folder: &[u8]) {
        if layout::is_in_trash(folder) {
            let is_top = self.lists_everything && folder.ends_with(layout::TRASH.as_bytes());
            return self.state().findings.trash.extend(is_top.then(|| folder.to_vec()));
        }
        self.note_unreachable(folder.to_vec(), "permission denied; run as a user who may read it");
    }

    fn vanished(&self, path: &[u8]) {
        let (folder, name) = path::split(path);
        if layout::is_in_trash(folder) {
            return;
        }
        if name.is_empty() && layout::is_checkpoint_name(path::folder_name(folder))
            || layout::holds_references(name)
        {
            self.state().findings.readings.push((ListedFile::of_path(path), Content::Gone));
        } else if layout::is_checkpoint_name(name) {
            self.vanished(&[path, b"/"].concat());
        }
    }

    fn wants_stamp(&self, folder: &[u8]) -> bool {
        self.lists_everything
            && !layout::is_in_trash(folder)
            && self.shared.stamps != Stamps::Unused
            && earlier::may_be_kept(folder)
            && self.shared.coverage.includes_all_of(folder)
    }

    fn stamped(&self, folder: &[u8], stamp: u64) -> Option<Known> {
        let tables = self.shared.tables();
        tables.tree.stamp(folder, stamp);
        let facts =
            self.shared.earlier.as_ref().filter(|_| self.shared.stamps == Stamps::Trusted)?;
        let (kept, known) = earlier::folder(facts, folder, stamp)?;
        tables.tree.keep(kept);
        let spared = kept.file_count() - known.unsettled.len();
        self.shared.progress.files_listed.fetch_add(spared as u64, Relaxed);
        Some(known)
    }
}

fn file<'a>(entry: &Entry<'a>) -> File<'a> {
    let name = match entry.kind {
        EntryKind::File => Name::new(entry.name),
        // Flink writes no links, so whatever its name, this is not one of its files.
        EntryKind::Special { .. } => Name::Other(Cow::Borrowed(entry.name)),
    };
    let class = match entry.class {
        "" | "STANDARD" => Class::STANDARD,
        name => Class::named(name).unwrap_or(Class::OTHER),
    };
    File { name, size: entry.size, modified: Time(entry.modified), replicas: entry.replicas, class }
}

impl Pass {
    fn read(&self, listed_file: ListedFile) {
        let known = self.shared.earlier.as_ref().and_then(|it| earlier::content(it, &listed_file));
        let mut state = self.state();
        state.findings.seen.add(&listed_file);
        let Some(sender) = state.sender.clone() else { return };
        if self.already_read.contains(&listed_file) {
            return;
        }
        if let Some(content) = known {
            return state.findings.readings.push((listed_file, content));
        }
        state.reads += 1;
        drop(state);

        self.shared.progress.bytes_to_read.fetch_add(listed_file.version.size, Relaxed);
        let check_first = listed_file.version.size > SMALL_FILE && listed_file.may_be_foreign();
        let part = if check_first { Part::head(MAGIC.len() as u64) } else { WHOLE };
        fetch(self.shared.clone(), listed_file, part, sender);
    }

    /// Checkpoints behind a link go unread, though the user may think that the roots hold them.
    fn note_link(&self, folder: &[u8], name: &[u8], leads_to: &Option<Vec<u8>>) {
        const CAUSE: &str = "it is a link or a special file, and those are not followed";
        if layout::holds_references(name) {
            return self.note_unreachable([folder, name].concat(), CAUSE);
        }
        if leads_to.as_ref().is_some_and(|target| self.shared.coverage.includes(target)) {
            return;
        }
        let path = [folder, name, b"/"].concat();
        if layout::is_job_id(name)
            || layout::is_checkpoint_name(name)
            || layout::is_savepoint_name(name)
            || layout::is_data_name(name) && layout::is_job_id(path::folder_name(folder))
        {
            self.note_unreachable(path, CAUSE);
        } else if leads_to.is_some() {
            self.state().findings.links.push(path);
        }
    }

    fn note_unreachable(&self, path: Vec<u8>, cause: &str) {
        let trouble = Trouble::Unreachable(cause.into());
        self.state().findings.problems.push(Problem { path, trouble });
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn fetch(
    shared: Arc<Shared>,
    listed_file: ListedFile,
    part: Part,
    sender: Sender<(ListedFile, Content)>,
) {
    let is_head = matches!(part, Part::Slice { .. });
    let expected_bytes = if is_head { 0 } else { listed_file.version.size };
    let request = Fetch { path: listed_file.path.clone(), part, expected_bytes };
    let fetcher = shared.fetcher.clone();
    let done = move |bytes: Result<Vec<u8>, Error>| {
        let content = match &bytes {
            Ok(head) if is_head && MAGIC.starts_with(head) => {
                return fetch(shared, listed_file, WHOLE, sender);
            }
            Ok(_) if is_head => Content::unread(RecordKind::NotFlinks),
            _ => listed_file.interpret(bytes, &shared.tables().names),
        };
        shared.progress.bytes_read.fetch_add(listed_file.version.size, Relaxed);
        // Nobody listens after a failed listing.
        let _ = sender.send((listed_file, content));
    };
    fetcher.fetch(request, Box::new(done));
}
