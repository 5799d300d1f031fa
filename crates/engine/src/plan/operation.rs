//! What all changes to storage have in common: locks, batches, pace and the log.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use chkscan_core::{Tally, Time, path};
use chkscan_storage::{Doomed, Removed, Results, Store};

use super::pace::Pace;
use crate::engine::{Engine, Survey};
use crate::error::Error;
use crate::request::{Request, Source};
use crate::trash::{Locks, Receipt};
use crate::warning::Warning;

/// As many as one request to S3 takes. When pacing, a quarter of a second's worth at most.
const LARGEST_BATCH: usize = 1000;
const BATCHES_AT_ONCE: usize = 64;

/// It is told of each batch before that starts, and again when it has ended. After an error from
/// it, no further batch starts.
pub type Log<'a> = &'a (dyn Fn(&[Event<'_>]) -> io::Result<()> + Sync);

/// What is done to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// It is deleted with no trash.
    Delete,
    /// It moves to the trash.
    Trash,
    /// It moves back from the trash.
    Restore,
    /// It is deleted from the trash.
    Purge,
    /// It is an empty folder, or the marker of one, and is deleted.
    RemoveFolder,
    /// Its unfinished uploads are aborted.
    AbortUpload,
}

/// What is to become, or has become, of one file or folder.
pub struct Event<'a> {
    /// What is done.
    pub action: Action,
    /// Its place outside the trash, in its full spelling.
    pub path: &'a [u8],
    /// In bytes.
    pub size: u64,
    /// `None` until it has been tried. A failure stops no other file.
    pub result: Option<&'a Result<Removed, chkscan_storage::Error>>,
}

/// What was done.
#[derive(Debug, Default)]
pub struct Outcome {
    /// Deleted or trashed, the `_metadata` files among them.
    pub removed: Tally,
    /// Moved back from the trash.
    pub restored: Tally,
    /// Deleted from the trash.
    pub purged: Tally,
    /// How many lost their `_metadata`.
    pub checkpoints: usize,
    /// The empty folders that were removed.
    pub folders: Tally,
    /// The files whose unfinished uploads were aborted.
    pub uploads: Tally,
    /// How many files and folders storage refused.
    pub failed: usize,
    /// What [`super::Limits::max_bytes`] left for another run.
    pub deferred: Tally,
    /// The receipts of what went to the trash.
    pub receipts: Vec<Vec<u8>>,
    /// Whether a `_metadata` or an HA record has come back, whose files only a new survey shows.
    pub has_restored_metadata: bool,
    /// Where less was done than asked for, or with less care.
    pub warnings: Vec<Warning>,
}

/// One run of `apply`, which is the only code that changes scanned storage.
pub struct Operation<'a> {
    pub(super) engine: &'a Engine,
    pub(super) locks: Locks,
    /// So far. It is worth showing after an error too.
    pub outcome: Outcome,
    pub(super) unlocked: Vec<Vec<u8>>,
    rate: Option<u32>,
    pace: Pace,
    log: Log<'a>,
    last_id: Time,
}

impl<'a> Operation<'a> {
    /// `rate` is in files a second; `None` for as fast as storage goes.
    pub fn new(engine: &'a Engine, rate: Option<u32>, log: Log<'a>) -> Self {
        let (locks, outcome, pace) =
            (Locks::new(engine.storage.clone()), Outcome::default(), Pace::new(rate));
        Self { engine, locks, outcome, unlocked: Vec::new(), rate, pace, log, last_id: Time(0) }
    }

    /// Locks the roots and each trash below them, and surveys them under those locks. Only such a
    /// survey may be acted on. A root that cannot be written stays unlocked, and its trash unused.
    pub fn survey(&mut self, request: &Request) -> Result<Survey, Error> {
        let mut request = request.clone();
        let Source::Storage(scope) = &request.source else { return self.engine.survey(&request) };
        let mut bases = scope.coverage(request.policy.complete).roots().to_vec();
        let mut survey = None;
        loop {
            let mut is_any_new = false;
            for base in &bases {
                match self.locks.take(base) {
                    Err(Error::TrashUnwritable(..)) => self.unlocked.push(base.clone()),
                    is_new => is_any_new |= is_new?,
                }
            }
            if let Some(survey) = survey.filter(|_| !is_any_new) {
                return Ok(survey);
            }
            if let Source::Storage(scope) = &mut request.source {
                scope.clock_leads = self.locks.clock_leads().clone();
            }
            let new = self.engine.survey(&request)?;
            bases = new.trashed().map(|it| it.base().to_vec()).collect();
            survey = Some(new);
        }
    }

    pub(super) fn store(&self) -> &'a dyn Store {
        &*self.engine.storage
    }

    /// The time on the store of `path`, and an id made of it that none of `known` has.
    pub(super) fn new_id(&mut self, path: &[u8], known: &[Receipt]) -> (Time, String) {
        let now = self.locks.now(path);
        loop {
            self.last_id = now.max(Time(self.last_id.0 + 1));
            let time = jiff::Timestamp::from_millisecond(self.last_id.0).unwrap_or_default();
            let id = time.strftime("%Y%m%dT%H%M%S%.3fZ").to_string();
            if !known.iter().any(|it| it.path.ends_with(format!("{id}.json").as_bytes())) {
                return (now, id);
            }
        }
    }

    /// Has `act` deal with `files`, which are named by their places outside the trash. Returns for
    /// each what came of that, or `None` after an error.
    pub(super) fn run(
        &mut self,
        action: Action,
        files: &[Doomed],
        act: impl Fn(&[Doomed]) -> Results + Sync,
    ) -> Result<Vec<Option<Removed>>, Error> {
        let largest =
            self.rate.map_or(LARGEST_BATCH, |rate| (rate as usize / 4).clamp(1, LARGEST_BATCH));
        let by_store = files.chunk_by(|a, b| path::top(&a.path) == path::top(&b.path));
        let batches = Vec::from_iter(by_store.flat_map(|files| files.chunks(largest)));
        let (next, stopped) = (AtomicUsize::new(0), AtomicBool::new(false));
        let (results, pace, log) =
            (Mutex::new(vec![Vec::new(); batches.len()]), &self.pace, self.log);
        let locks = &self.locks;
        let work = || {
            while let nth = next.fetch_add(1, Relaxed)
                && let Some(&batch) = batches.get(nth)
            {
                pace.wait(batch.len());
                if stopped.load(Relaxed) || !locks.are_fresh() {
                    break;
                }
                let tell = |results: &Results| {
                    let event = |(nth, file): (usize, _)| event(action, file, results.get(nth));
                    let events = Vec::from_iter(batch.iter().enumerate().map(event));
                    log(&events).inspect_err(|_| stopped.store(true, Relaxed))
                };
                tell(&Vec::new())?;
                let done = act(batch);
                let logged = tell(&done);
                results.lock().unwrap_or_else(PoisonError::into_inner)[nth] = done;
                logged?;
            }
            Ok(())
        };
        let logged = std::thread::scope(|scope| {
            let workers =
                Vec::from_iter((0..batches.len().min(BATCHES_AT_ONCE)).map(|_| scope.spawn(work)));
            workers.into_iter().try_for_each(|worker| {
                worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        });

        let results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
        let tally = match action {
            Action::Delete | Action::Trash => &mut self.outcome.removed,
            Action::Restore => &mut self.outcome.restored,
            Action::Purge => &mut self.outcome.purged,
            Action::RemoveFolder => &mut self.outcome.folders,
            Action::AbortUpload => &mut self.outcome.uploads,
        };
        let tried =
            batches.iter().zip(&results).flat_map(|(batch, results)| batch.iter().zip(results));
        for (file, result) in tried {
            match result {
                Ok(Removed::Done) => *tally += Tally::new(1, file.size, 1),
                Ok(Removed::Absent) => {}
                Err(_) => self.outcome.failed += 1,
            }
        }
        logged.map_err(Error::Log)?;
        // Callers match the results by position, so a batch that was skipped must end the run.
        if !self.locks.are_fresh() || results.iter().any(Vec::is_empty) {
            return Err(Error::LockLost);
        }
        Ok(results.iter().flatten().map(|it| it.as_ref().ok().copied()).collect())
    }
}

fn event<'a>(
    action: Action,
    file: &'a Doomed,
    result: Option<&'a Result<Removed, chkscan_storage::Error>>,
) -> Event<'a> {
    Event { action, path: &file.path, size: file.size, result }
}

/// The same files, as they are below `to` and not `from`.
pub(super) fn moved(files: &[Doomed], from: &[u8], to: &[u8]) -> Vec<Doomed> {
    files.iter().map(|file| Doomed { path: file.path_below(from, to), ..*file }).collect()
}
