//! Keeps two runs of `apply` from working on one root at once.
//!
//! Not every store can make a file only if it is absent. So a run writes a lock of its own and then
//! lists the locks: of two that start together, at least one sees the other. The lock also shows
//! that the trash can be written, and what time it is on storage.

use std::collections::BTreeMap;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, SystemTime};

use chkscan_core::{Time, path};
use chkscan_storage::{Store, real_clock_lead};
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

use super::locked;
use super::receipt::{self, own_file};
use crate::error::Error;

const RENEWED_EVERY: Duration = Duration::from_secs(30);
/// After this long with no renewal, the lock's process on another machine counts as dead.
const EXPIRES_AFTER: Duration = Duration::from_secs(180);

/// The roots that this process may change. Dropping it releases them.
pub(crate) struct Locks {
    store: Arc<dyn Store>,
    held: Arc<Mutex<Vec<Vec<u8>>>>,
    /// In milliseconds, by the outermost folder of each store.
    clock_leads: BTreeMap<Vec<u8>, i64>,
    /// When all were last known to be fresh.
    renewed: Arc<Mutex<SystemTime>>,
    renewal: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Locks {
    /// It holds none yet.
    pub(crate) fn new(store: Arc<dyn Store>) -> Self {
        let (held, (stop, stopped)) = (Arc::new(Mutex::new(Vec::<Vec<u8>>::new())), channel());
        let renewed = Arc::new(Mutex::new(SystemTime::now()));
        let (its_store, its_held, its_renewed) = (store.clone(), held.clone(), renewed.clone());
        let thread = std::thread::spawn(move || {
            while stopped.recv_timeout(RENEWED_EVERY) == Err(RecvTimeoutError::Timeout)
                && is_fresh(&its_renewed)
            {
                let (now, locks) = (SystemTime::now(), locked(&its_held).clone());
                // Once they are stale they stay so, since another run may have been at work meanwhile.
                if locks.iter().all(|lock| its_store.write(lock, "".into()).is_ok())
                    && is_fresh(&its_renewed)
                {
                    *locked(&its_renewed) = now;
                }
            }
        });
        Self { store, held, clock_leads: BTreeMap::new(), renewed, renewal: Some((stop, thread)) }
    }

    /// Whether no other run can have taken them over, as it may after a long pause or outage.
    pub(crate) fn are_fresh(&self) -> bool {
        is_fresh(&self.renewed)
    }

    /// Fails unless `root` was locked before the scan, whose listing may otherwise be stale.
    pub(crate) fn require(&mut self, root: &[u8]) -> Result<(), Error> {
        if self.take(root)? || !self.are_fresh() { Err(Error::LockLost) } else { Ok(()) }
    }

    /// Locks the trash of `root`. Returns whether this process had yet to do that.
    pub(crate) fn take(&mut self, root: &[u8]) -> Result<bool, Error> {
        let (folder, store) = (receipt::folder(root), &*self.store);
        let prefix = [&folder, &b"lock-"[..]].concat();
        let of_this_host = [&prefix, host().as_bytes(), b"-"].concat();
        let own = [&of_this_host, std::process::id().to_string().as_bytes()].concat();
        if locked(&self.held).contains(&own) {
            return Ok(false);
        }
        let unwritable = |error| Error::TrashUnwritable(folder.clone(), error);
        store
            .make_folder(&folder)
            .and_then(|()| store.write(&own, "".into()))
            .map_err(unwritable)?;
        let now = store.now();
        locked(&self.held).push(own.clone());

        let mut others = super::list(store, prefix)?;
        let written = others.remove(&own).unwrap_or(now);
        let lead = real_clock_lead(written.0 - now.0);
        let least = self.clock_leads.entry(path::top(root).into()).or_insert(lead);
        *least = lead.min(*least);
        for (other, renewed) in others {
            let pid = || {
                Pid::from_raw(
                    str::from_utf8(other.strip_prefix(&of_this_host[..])?).ok()?.parse().ok()?,
                )
            };
            let has_died = pid().is_some_and(|pid| test_kill_process(pid) == Err(Errno::SRCH));
            if !has_died && renewed.age_at(written) < EXPIRES_AFTER {
                return Err(Error::Locked(other));
            }
            store.remove(&[own_file(&other)]).remove(0)?;
        }
        Ok(true)
    }

    /// For [`crate::Scope::clock_leads`].
    pub(crate) fn clock_leads(&self) -> &BTreeMap<Vec<u8>, i64> {
        &self.clock_leads
    }

    /// The time on the store of `path`, as far as it has told.
    pub(crate) fn now(&self, path: &[u8]) -> Time {
        let lead = self.store.clock_lead(path).or(self.clock_leads.get(path::top(path)).copied());
        Time(self.store.now().0 + lead.unwrap_or(0))
    }
}

impl Drop for Locks {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.renewal.take() {
            drop(stop);
            let _ = thread.join();
        }
        // A lock that stays expires by itself.
        for lock in locked(&self.held).iter() {
            let _ = self.store.remove(&[own_file(lock)]);
            if path::has_folders(lock) {
                let _ = self.store.remove_folder(path::split(lock).0);
            }
        }
    }
}

fn is_fresh(renewed: &Mutex<SystemTime>) -> bool {
    locked(renewed).elapsed().unwrap_or_default() < EXPIRES_AFTER - RENEWED_EVERY
}

/// Containers can share a host's name and not its processes, so their namespace is a part of it.
fn host() -> String {
    let name = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let namespace = std::fs::read_link("/proc/self/ns/pid").unwrap_or_default();
    let text = format!("{name}.{}", namespace.display());
    text.chars().filter(|it| it.is_ascii_alphanumeric() || matches!(it, '-' | '.')).collect()
}
