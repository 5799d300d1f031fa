use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use bytes::Bytes;

use crate::error::Error;
use crate::local::Local;
use crate::location::{Scheme, top_of};
use crate::options::Options;
use crate::store::{Disposal, Doomed, Listing, OnRead, Part, Removed, Sink, Store};
use crate::{cloud, hdfs, remote};

type Opened = Result<Arc<dyn Store>, Error>;

/// Every store behind one. Each is opened when a path first needs it.
pub struct Storage {
    options: Options,
    by_top: Mutex<HashMap<Vec<u8>, Arc<OnceLock<Opened>>>>,
}

impl Storage {
    pub fn new(options: Options) -> Self {
        Self { options, by_top: Mutex::default() }
    }

    fn store_at(&self, top: &[u8]) -> Opened {
        let mut by_top = self.by_top.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = by_top.entry(top.to_vec()).or_default().clone();
        drop(by_top);
        slot.get_or_init(|| self.open(top)).clone()
    }

    fn open(&self, top: &[u8]) -> Opened {
        let options = &self.options;
        let access = options.access.get(top).cloned().unwrap_or_default();
        let (scheme, name) = Scheme::and_authority(top);
        match scheme {
            Scheme::Local => Ok(Arc::new(Local::new(options.concurrency))),
            Scheme::S3 => remote::open(top, cloud::s3::connect(&name, access, options)),
            Scheme::Gcs => remote::open(top, async { cloud::gcs::connect(&name, access, options) }),
            Scheme::Azure => {
                remote::open(top, async { cloud::azure::connect(&name, access, options) })
            }
            Scheme::Hdfs => remote::open(top, hdfs::connect(&name, options)),
        }
    }
}

impl Store for Storage {
    fn list(&self, listing: &Listing, sink: Arc<dyn Sink>) -> Result<(), Error> {
        let mut by_top: BTreeMap<&[u8], Vec<Vec<u8>>> = BTreeMap::new();
        for prefix in listing.prefixes.iter().filter(|prefix| listing.skip.around(prefix).is_none())
        {
            by_top.entry(top_of(prefix)).or_default().push(prefix.clone());
        }
        // One that cannot be reached is to be reported before the others have been listed.
        let mut stores = Vec::new();
        for (top, prefixes) in by_top {
            stores
                .push((self.store_at(top).map_err(|error| error.listing(&prefixes[0]))?, prefixes));
        }
        let list = |(store, prefixes): (Arc<dyn Store>, _)| {
            store.list(&Listing { prefixes, ..listing.clone() }, sink.clone())
        };
        std::thread::scope(|scope| {
            let threads: Vec<_> =
                stores.into_iter().map(|part| scope.spawn(|| list(part))).collect();
            threads.into_iter().try_for_each(|thread| {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        })
    }

    fn read(&self, path: &[u8], part: Part, done: OnRead) {
        match self.store_at(top_of(path)) {
            Ok(store) => store.read(path, part, done),
            Err(error) => rayon::spawn(|| done(Err(error))),
        }
    }

    fn query(&self, path: &[u8], parameters: &[(&'static str, String)], done: OnRead) {
        match self.store_at(top_of(path)) {
            Ok(store) => store.query(path, parameters, done),
            Err(error) => rayon::spawn(|| done(Err(error))),
        }
    }

    fn folder_time(&self, folder: &[u8]) -> Option<i64> {
        self.store_at(top_of(folder)).ok()?.folder_time(folder)
    }

    fn requests(&self, path: &[u8]) -> Option<(u64, u64)> {
        self.store_at(top_of(path)).ok()?.requests(path)
    }

    fn remove(&self, files: &[Doomed], disposal: &Disposal) -> Vec<Result<Removed, Error>> {
        let of_one_store = |files: &[Doomed]| match self.store_at(top_of(&files[0].path)) {
            Ok(store) => store.remove(files, disposal),
            Err(error) => vec![Err(error); files.len()],
        };
        files.chunk_by(|a, b| top_of(&a.path) == top_of(&b.path)).flat_map(of_one_store).collect()
    }

    fn remove_folder(&self, folder: &[u8]) -> Result<Removed, Error> {
        self.store_at(top_of(folder))?.remove_folder(folder)
    }

    fn write(&self, path: &[u8], bytes: Bytes) -> Result<(), Error> {
        self.store_at(top_of(path))?.write(path, bytes)
    }
}
