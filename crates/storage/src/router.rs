use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crate::error::Error;
use crate::local::Local;
use crate::location::S3_SCHEME;
use crate::s3::S3;
use crate::store::{Listing, OnRead, Part, Sink, Store};

// No `Debug`: the environment holds secrets.
#[derive(Clone)]
pub struct Options {
    /// The most requests to S3 at once, and the number of threads that list local folders.
    /// `None` means 256 requests, and a thread for each core.
    pub concurrency: Option<usize>,
    /// How long to retry a throttled request. Other failures get a quarter of that.
    pub retry_for: Duration,
    /// Environment variables, such as `AWS_REGION`.
    pub environment: HashMap<String, String>,
}

/// Every kind of store behind one. Each is set up when a path first needs it.
pub struct Storage {
    options: Options,
    local: Local,
    s3: OnceLock<Result<S3, Error>>,
}

impl Storage {
    pub fn new(options: Options) -> Self {
        Self { local: Local::new(options.concurrency), s3: OnceLock::new(), options }
    }

    fn store_for(&self, path: &[u8]) -> Result<&dyn Store, Error> {
        if !path.starts_with(S3_SCHEME) {
            return Ok(&self.local);
        }
        match self.s3.get_or_init(|| S3::new(&self.options)) {
            Ok(s3) => Ok(s3),
            Err(error) => Err(error.clone()),
        }
    }
}

impl Store for Storage {
    fn list(&self, listing: &Listing, sink: Arc<dyn Sink>) -> Result<(), Error> {
        let wanted = listing.prefixes.iter().filter(|prefix| listing.skip.around(prefix).is_none());
        let (remote, local): (Vec<_>, Vec<_>) =
            wanted.cloned().partition(|prefix| prefix.starts_with(S3_SCHEME));
        let list = |prefixes: Vec<Vec<u8>>| {
            let Some(first) = prefixes.first() else { return Ok(()) };
            let store = self.store_for(first)?;
            let part = Listing { prefixes, skip: listing.skip.clone(), only: listing.only };
            store.list(&part, sink.clone())
        };
        std::thread::scope(|scope| {
            let remote = (!remote.is_empty()).then(|| scope.spawn(|| list(remote)));
            let local = list(local);
            let remote = remote.map_or(Ok(Ok(())), |thread| thread.join());
            local.and(remote.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }

    fn read(&self, path: &[u8], part: Part, done: OnRead) {
        match self.store_for(path) {
            Ok(store) => store.read(path, part, done),
            Err(error) => rayon::spawn(|| done(Err(error))),
        }
    }
}
