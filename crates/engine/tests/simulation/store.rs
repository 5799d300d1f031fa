//! The model's disk as a [`Store`]. No answer depends on the timing of threads.

use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use bytes::Bytes;
use chkscan_core::Time;
use chkscan_core::layout::is_in_trash;
use chkscan_storage::{
    Doomed, Error, ErrorKind, Listing, OnRead, Part, Removed, Results, Sink, Store,
};

use crate::stage::{Occurrence, Stage};

/// It is on a store of its own, which no job writes to and which never fails.
pub(crate) const INDEX: &[u8] = b"s3://indexes/fleet";

pub(crate) type Delivery = Box<dyn FnOnce() + Send>;

struct Read {
    path: Vec<u8>,
    part: Part,
    done: OnRead,
}

pub(crate) struct SimulatedStore {
    stage: Mutex<Stage>,
    /// While a listing runs: the reads that it has set off, and that its own thread will answer.
    waiting: Mutex<Option<Vec<Read>>>,
    /// Other reads are answered at once. Their callers expect to hear so from another thread.
    courier: Sender<Delivery>,
    index: Mutex<Option<Bytes>>,
}

impl SimulatedStore {
    pub(crate) fn new(stage: Stage, courier: Sender<Delivery>) -> Arc<Self> {
        Arc::new(Self {
            stage: Mutex::new(stage),
            waiting: Mutex::default(),
            courier,
            index: Mutex::default(),
        })
    }

    pub(crate) fn has_index(&self) -> bool {
        self.index.lock().unwrap().is_some()
    }

    pub(crate) fn stage(&self) -> MutexGuard<'_, Stage> {
        self.stage.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    /// Returns whether there was one.
    pub(crate) fn answer_a_read(&self) -> bool {
        let mut guard = self.waiting.lock().unwrap();
        let Some(waiting) = guard.as_mut().filter(|it| !it.is_empty()) else { return false };
        let read = waiting.swap_remove(self.stage().dice.usize(..waiting.len()));
        drop(guard);
        (read.done)(self.contents(&read.path, read.part));
        true
    }

    fn contents(&self, path: &[u8], part: Part) -> Result<Vec<u8>, Error> {
        if path == INDEX {
            return self
                .index
                .lock()
                .unwrap()
                .as_ref()
                .map(|bytes| cut(bytes, part))
                .ok_or_else(absent);
        }
        let mut stage = self.stage();
        if is_in_trash(path) {
            return stage.trash.own.get(text(path)).map(|it| cut(&it.0, part)).ok_or_else(absent);
        }
        stage.interlude();
        stage.fleet.note(|| format!("chkscan reads {}", text(path)));
        if stage.suffers(Occurrence::ReadFailed) {
            return Err(failure());
        } else if stage.suffers(Occurrence::ReadDenied) {
            return Err(Error::new(ErrorKind::Denied, "permission denied"));
        }
        let Some(file) = stage.fleet.disk().find(text(path)) else {
            stage.record(Occurrence::GoneWhenRead);
            return Err(absent());
        };
        Ok(cut(stage.fleet.disk()[file].content.bytes(), part))
    }
}

impl Store for SimulatedStore {
    fn list(&self, listing: &Listing, sink: Arc<dyn Sink>) -> Result<(), Error> {
        let own = self.stage().trash.own.clone();
        crate::trash::list(own, listing, &*sink);
        if listing.prefixes.iter().all(|it| is_in_trash(it)) {
            return Ok(());
        }
        *self.waiting.lock().unwrap() = Some(Vec::new());
        let result = crate::listing::list(self, listing, &*sink);
        while self.answer_a_read() {}
        *self.waiting.lock().unwrap() = None;
        result
    }

    fn read(&self, path: &[u8], part: Part, done: OnRead) {
        if let Some(waiting) = &mut *self.waiting.lock().unwrap() {
            return waiting.push(Read { path: path.into(), part, done });
        }
        let contents = self.contents(path, part);
        self.courier.send(Box::new(move || done(contents))).unwrap();
    }

    fn wait(&self, duration: Duration) {
        let mut stage = self.stage();
        stage.record(Occurrence::WaitForFlink);
        stage.fleet.pass(duration.as_millis() as i64);
        stage.interlude();
    }

    fn now(&self) -> Time {
        Time(self.stage().fleet.now())
    }

    fn write(&self, path: &[u8], bytes: Bytes) -> Result<(), Error> {
        if path == INDEX {
            *self.index.lock().unwrap() = Some(bytes);
            return Ok(());
        }
        assert!(is_in_trash(path), "{} is not chkscan's to write", text(path));
        let mut stage = self.stage();
        let (now, is_killed) = (stage.fleet.now(), stage.removals_left == 0);
        stage.trash.own.extend((!is_killed).then(|| (text(path).into(), (bytes, now))));
        if is_killed { Err(failure()) } else { Ok(()) }
    }

    fn remove(&self, files: &[Doomed]) -> Results {
        files.iter().map(|file| self.stage().remove(file, None)).collect()
    }

    fn relocate(&self, files: &[Doomed], from: &[u8], to: &[u8]) -> Results {
        files
            .iter()
            .map(|it| self.stage().remove(it, Some(text(&it.path_below(from, to)))))
            .collect()
    }

    fn remove_folder(&self, folder: &[u8]) -> Result<Removed, Error> {
        let mut stage = self.stage();
        stage.interlude();
        let is_removed = stage.removals_left > 0 && stage.fleet.clean_folder(text(folder));
        Ok(if is_removed { Removed::Done } else { Removed::Absent })
    }
}

pub(crate) fn text(path: &[u8]) -> &str {
    str::from_utf8(path).unwrap()
}

pub(crate) fn failure() -> Error {
    Error::new(ErrorKind::Other, "storage has failed")
}

fn absent() -> Error {
    Error::new(ErrorKind::NotFound, "it does not exist")
}

fn cut(bytes: &[u8], part: Part) -> Vec<u8> {
    match part {
        Part::Whole { .. } => bytes.to_vec(),
        Part::Slice { start, len } => {
            bytes.iter().skip(start as usize).take(len as usize).copied().collect()
        }
    }
}
