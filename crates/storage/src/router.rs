use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use chkscan_core::{Asked, Bucket, Coverage, Time, Upload};
use chkscan_location::{Location, Scheme, path};

use crate::error::Error;
use crate::local::Local;
use crate::options::{Environment, Options};
use crate::store::{Doomed, Fate, Listing, OnRead, Part, Removed, Results, Sink, Store};
use crate::{cloud, hdfs, remote};

type Opened = Result<Arc<dyn Store>, Error>;

/// Reads a path or a URI, and looks up Hadoop's names. Only a view can stand for several.
pub fn locate(text: &[u8], environment: &Environment) -> Result<Vec<Location>, Error> {
    let location = Location::parse(text)?;
    let Some(parts) = location.hadoop_parts() else { return Ok(vec![location]) };
    let [scheme, authority, path] = parts
        .map(|part| str::from_utf8(part).map_err(|_| Error::usage("an HDFS path must be UTF-8")));
    let targets = hdfs::resolve(scheme?, authority?, path?, environment)?;
    targets.iter().map(|target| Ok(Location::parse(target.as_bytes())?)).collect()
}

/// Every store behind one. Each is opened when a path first needs it.
#[derive(Default)]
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

    fn by_store(
        &self,
        files: &[Doomed],
        act: impl Fn(&dyn Store, &[Doomed]) -> Results,
    ) -> Results {
        let of_one_store = |files: &[Doomed]| match self.store_at(path::top(&files[0].path)) {
            Ok(store) => act(&*store, files),
            Err(error) => vec![Err(error); files.len()],
        };
        let stores = files.chunk_by(|a, b| path::top(&a.path) == path::top(&b.path));
        stores.flat_map(of_one_store).collect()
    }

    /// The store of `to`, if it can take files from `from` without their passing through here.
    fn destination(&self, from: &[u8], to: &[u8]) -> Opened {
        let service = |top: &[u8]| {
            let (scheme, name) = (Scheme::of(top), path::authority(top));
            let host = match scheme {
                Some(Scheme::S3 | Scheme::Gcs) => "",
                _ => name.rsplit('@').next().unwrap_or_default(),
            };
            Ok::<_, Error>((scheme, host.to_owned(), (self.options.access)(top)?.endpoint))
        };
        if service(path::top(from))? != service(path::top(to))? {
            return Err(Error::other(
                "files move only within one file system, NameNode, endpoint or storage account",
            ));
        }
        self.store_at(path::top(to))
    }

    fn open(&self, top: &[u8]) -> Opened {
        let options = &self.options;
        let (access, name) = ((options.access)(top)?, path::authority(top));
        match Scheme::of(top).ok_or(Error::usage("chkscan does not support this kind of store"))? {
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
            by_top.entry(path::top(prefix)).or_default().push(prefix.clone());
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
        match self.store_at(path::top(path)) {
            Ok(store) => store.read(path, part, done),
            Err(error) => rayon::spawn(|| done(Err(error))),
        }
    }

    fn locate(&self, text: &[u8]) -> Result<Vec<Location>, Error> {
        locate(text, &self.options.environment)
    }

    fn describe_bucket(&self, top: &[u8], coverage: &Coverage) -> Option<Bucket> {
        self.store_at(top).ok()?.describe_bucket(top, coverage)
    }

    fn folder_time(&self, folder: &[u8]) -> Option<i64> {
        self.store_at(path::top(folder)).ok()?.folder_time(folder)
    }

    fn requests(&self, path: &[u8]) -> Option<(u64, u64)> {
        self.store_at(path::top(path)).ok()?.requests(path)
    }

    fn clock_lead(&self, path: &[u8]) -> Option<i64> {
        self.store_at(path::top(path)).ok()?.clock_lead(path)
    }

    fn identity(&self, folder: &[u8]) -> Option<[i64; 3]> {
        self.store_at(path::top(folder)).ok()?.identity(folder)
    }

    fn make_folder(&self, folder: &[u8]) -> Result<(), Error> {
        self.store_at(path::top(folder))?.make_folder(folder)
    }

    fn remove(&self, files: &[Doomed]) -> Results {
        self.by_store(files, |store, files| store.remove(files))
    }

    fn relocate(&self, files: &[Doomed], from: &[u8], to: &[u8]) -> Results {
        let mut results = match self.destination(from, to) {
            Ok(store) => store.relocate(files, from, to),
            Err(error) => return vec![Err(error); files.len()],
        };
        if path::has_folders(to) {
            return results;
        }
        let is_copied = |result: &Result<_, _>| matches!(result, Ok(Removed::Done));
        let copied = files.iter().zip(&results).filter(|(_, it)| is_copied(it));
        let removals = self.remove(&Vec::from_iter(copied.map(|(file, _)| file.clone())));
        for (result, removal) in results.iter_mut().filter(|it| is_copied(it)).zip(removals) {
            *result = removal.map(|_| Removed::Done);
        }
        results
    }

    fn keeps_versions(&self, folder: &[u8]) -> Asked<Option<Duration>> {
        self.store_at(path::top(folder)).map_err(|error| error.to_string())?.keeps_versions(folder)
    }

    fn settle_versions(&self, files: &[Doomed], deleted: Time, fate: Fate) -> Results {
        self.by_store(files, |store, files| store.settle_versions(files, deleted, fate))
    }

    fn remove_folder(&self, folder: &[u8]) -> Result<Removed, Error> {
        self.store_at(path::top(folder))?.remove_folder(folder)
    }

    fn remove_folders(&self, folders: &[Doomed]) -> Results {
        self.by_store(folders, |store, folders| store.remove_folders(folders))
    }

    fn uploads(&self, top: &[u8], coverage: &Coverage) -> Asked<(Vec<Upload>, bool)> {
        self.store_at(top).map_err(|error| error.to_string())?.uploads(top, coverage)
    }

    fn abort_upload(&self, upload: &Upload) -> Result<Removed, Error> {
        self.store_at(path::top(&upload.path))?.abort_upload(upload)
    }

    fn write(&self, path: &[u8], bytes: Bytes) -> Result<(), Error> {
        self.store_at(path::top(path))?.write(path, bytes)
    }
}
