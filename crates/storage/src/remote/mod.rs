//! Makes a [`Store`] of anything that can list a page and fetch a file over the network.
//!
//! A store that lists in key order is cut into [`ranges`]. Any other is walked by [`folders`].

mod folders;
mod page;
mod ranges;
pub(crate) mod throttle;

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use bytes::Bytes;
use chkscan_core::{Asked, Bucket, Coverage, Time, Upload};
use chkscan_location::path;
use futures_util::future::join_all;
use tokio::runtime::Runtime;
use tokio::task::JoinError;

use crate::error::Error;
use crate::store::{
    Doomed, Entry, EntryKind, Fate, Listing, OnRead, Part, Removed, Results, Sink, Store, now,
};

pub(crate) use page::{Object, Page, Query};

/// Stores may return empty pages, as S3 does among delete markers, but not for ever.
const MAX_EMPTY_PAGES: usize = 10_000;

/// Such a file is parsed in less time than it takes to wake another thread.
const SMALL_FILE: usize = 64 << 10;

/// How far, in milliseconds, a server's clock may be behind this machine's.
const CLOCK_SKEW: i64 = 5 * 60 * 1000;

/// Never dropped, since the last user of a store can be one of its own tasks.
static RUNTIME: LazyLock<std::io::Result<Runtime>> =
    LazyLock::new(|| tokio::runtime::Builder::new_multi_thread().enable_all().build());

/// One bucket or NameNode. Keys are paths less its top. Each call makes its own retries.
pub(crate) trait Backend: Send + Sync + 'static {
    /// Whether a folder exists with nothing in it, as in a file system.
    const HAS_FOLDERS: bool = false;

    /// Whether keys come in byte order, from wherever a query asks them to start.
    fn lists_ranges(&self) -> impl Future<Output = Result<bool, Error>> + Send;

    /// A page that has passed [`Page::check`].
    fn page(&self, query: &Query<'_>) -> impl Future<Output = Result<Page, Error>> + Send;

    fn get(&self, key: &[u8], part: Part) -> impl Future<Output = Result<Vec<u8>, Error>> + Send;

    fn put(&self, key: &[u8], bytes: Bytes) -> impl Future<Output = Result<(), Error>> + Send;

    /// One result for each key. A key that ends in `/` is a folder, which goes only if it is empty.
    fn remove(&self, keys: &[&[u8]]) -> impl Future<Output = Results>;

    /// Puts `file`, which has its full path, at the key `to`: by a rename where the store has
    /// folders, and else by a copy.
    fn transfer(&self, file: &Doomed, to: &[u8]) -> impl Future<Output = Result<Removed, Error>>;

    /// Makes what is missing of the folder `key`, like the folders at the end of the key `model`.
    fn make_folder(&self, _key: &[u8], _model: &[u8]) -> impl Future<Output = Result<(), Error>> {
        async { Ok(()) }
    }

    /// See [`Store::keeps_versions`].
    fn keeps_versions(&self, _folder: &[u8]) -> impl Future<Output = Asked<Option<Duration>>> {
        async { Ok(None) }
    }

    /// See [`Store::settle_versions`].
    fn settle_version(
        &self,
        _file: &Doomed,
        _deleted: Time,
        _fate: Fate,
    ) -> impl Future<Output = Result<Removed, Error>> {
        async { Err(Error::other("this store keeps no versions")) }
    }

    /// See [`Store::clock_lead`].
    fn clock_lead(&self) -> Option<i64> {
        None
    }

    /// See [`Store::describe_bucket`].
    fn describe(&self, _top: &[u8], _coverage: &Coverage) -> impl Future<Output = Option<Bucket>> {
        async { None }
    }

    /// See [`Store::uploads`].
    fn uploads(
        &self,
        _top: &[u8],
        _: &Coverage,
    ) -> impl Future<Output = Asked<(Vec<Upload>, bool)>> {
        async { Ok(Default::default()) }
    }

    /// See [`Store::abort_upload`].
    fn abort_upload(&self, _key: &[u8], _id: &str) -> impl Future<Output = Result<Removed, Error>> {
        async { Ok(Removed::Absent) }
    }

    fn folder_time(&self, _key: &[u8]) -> impl Future<Output = Option<i64>> {
        async { None }
    }

    /// See [`Store::requests`].
    fn requests(&self) -> Option<(u64, u64)> {
        None
    }

    /// How many requests it takes at once, for now.
    fn concurrency(&self) -> usize;
}

struct Remote<B> {
    runtime: &'static Runtime,
    top: Vec<u8>,
    backend: Arc<B>,
    /// Whatever changes from now on gets a later time than this.
    settled: i64,
}

pub(crate) fn open<B: Backend>(
    top: &[u8],
    connect: impl Future<Output = Result<B, Error>>,
) -> Result<Arc<dyn Store>, Error> {
    let runtime =
        RUNTIME.as_ref().map_err(|error| Error::other(format!("cannot start threads: {error}")))?;
    let backend = Arc::new(runtime.block_on(connect)?);
    Ok(Arc::new(Remote { runtime, top: top.to_vec(), backend, settled: now() - CLOCK_SKEW }))
}

impl<B: Backend> Store for Remote<B> {
    fn list(&self, listing: &Listing, sink: Arc<dyn Sink>) -> Result<(), Error> {
        let (top, backend, settled) = (self.top.clone(), self.backend.clone(), self.settled);
        let lister = Arc::new(Lister { top, backend, settled, listing: listing.clone(), sink });
        let prefixes =
            listing.prefixes.iter().map(|path| path[self.top.len()..].to_vec()).collect();
        // As a task, it is woken without a switch of threads.
        let listing = self.runtime.spawn(async {
            match lister.backend.lists_ranges().await {
                Ok(true) => ranges::list(lister, prefixes).await,
                Ok(false) => folders::list(lister, prefixes).await,
                Err(error) => Err(error.listing(&lister.top)),
            }
        });
        self.runtime.block_on(listing).map_err(crashed)?
    }

    fn read(&self, path: &[u8], part: Part, done: OnRead) {
        let (backend, key) = (self.backend.clone(), path[self.top.len()..].to_vec());
        self.runtime.spawn(async move {
            let bytes = backend.get(&key, part).await;
            match &bytes {
                Ok(small) if small.len() <= SMALL_FILE => done(bytes),
                _ => rayon::spawn(|| done(bytes)),
            }
        });
    }

    fn describe_bucket(&self, top: &[u8], coverage: &Coverage) -> Option<Bucket> {
        self.runtime.block_on(self.backend.describe(top, coverage))
    }

    fn folder_time(&self, folder: &[u8]) -> Option<i64> {
        self.runtime.block_on(self.backend.folder_time(&folder[self.top.len()..]))
    }

    fn requests(&self, _: &[u8]) -> Option<(u64, u64)> {
        self.backend.requests()
    }

    fn clock_lead(&self, _: &[u8]) -> Option<i64> {
        self.backend.clock_lead()
    }

    fn make_folder(&self, folder: &[u8]) -> Result<(), Error> {
        let key = &folder[self.top.len()..];
        self.runtime.block_on(self.backend.make_folder(key, b""))
    }

    fn remove(&self, files: &[Doomed]) -> Results {
        let keys = Vec::from_iter(files.iter().map(|file| &file.path[self.top.len()..]));
        self.runtime.block_on(self.backend.remove(&keys))
    }

    /// A bucket only copies. The sources may be in another, so the router deletes them.
    fn relocate(&self, files: &[Doomed], from: &[u8], to: &[u8]) -> Results {
        let to = &to[self.top.len()..];
        let of_one_folder = async |files: &[Doomed]| {
            let source = path::split(&files[0].path).0;
            let (target, model) =
                ([to, &source[from.len()..]].concat(), &source[path::top(source).len()..]);
            if let Err(error) = self.backend.make_folder(&target, model).await {
                return vec![Err(error); files.len()];
            }
            let transfer =
                async |file: &Doomed| self.backend.transfer(file, &file.path_below(from, to)).await;
            join_all(files.iter().map(transfer)).await
        };
        let folders = files.chunk_by(|a, b| path::split(&a.path).0 == path::split(&b.path).0);
        self.runtime.block_on(join_all(folders.map(of_one_folder))).concat()
    }

    fn keeps_versions(&self, folder: &[u8]) -> Asked<Option<Duration>> {
        self.runtime.block_on(self.backend.keeps_versions(folder))
    }

    fn settle_versions(&self, files: &[Doomed], deleted: Time, fate: Fate) -> Results {
        let each = files.iter().map(|file| self.backend.settle_version(file, deleted, fate));
        self.runtime.block_on(join_all(each))
    }

    fn remove_folder(&self, folder: &[u8]) -> Result<Removed, Error> {
        self.runtime.block_on(self.backend.remove(&[&folder[self.top.len()..]])).remove(0)
    }

    fn remove_folders(&self, folders: &[Doomed]) -> Results {
        self.remove(folders)
    }

    fn uploads(&self, top: &[u8], coverage: &Coverage) -> Asked<(Vec<Upload>, bool)> {
        self.runtime.block_on(self.backend.uploads(top, coverage))
    }

    fn abort_upload(&self, upload: &Upload) -> Result<Removed, Error> {
        self.runtime.block_on(self.backend.abort_upload(&upload.path[self.top.len()..], &upload.id))
    }

    fn write(&self, path: &[u8], bytes: Bytes) -> Result<(), Error> {
        self.runtime.block_on(self.backend.put(&path[self.top.len()..], bytes))
    }
}

/// One listing under way.
struct Lister<B> {
    top: Vec<u8>,
    backend: Arc<B>,
    settled: i64,
    listing: Listing,
    sink: Arc<dyn Sink>,
}

impl<B: Backend> Lister<B> {
    fn path(&self, key: &[u8]) -> Vec<u8> {
        [&self.top, key].concat()
    }

    /// The next page that is not empty, or else the last.
    async fn next_page(&self, query: Query<'_>) -> Result<Page, Error> {
        let mut tokens: Vec<String> = query.token.map(Into::into).into_iter().collect();
        while tokens.len() < MAX_EMPTY_PAGES {
            let token = tokens.last().map(String::as_str);
            match self.backend.page(&Query { token, ..query }).await? {
                page if page.len() + page.folders.len() > 0 => return Ok(page),
                Page { next: Some(token), .. } if tokens.contains(&token) => break,
                Page { next: Some(token), .. } => tokens.push(token),
                last => return Ok(last),
            }
        }
        Err(Error::other("the store sends empty pages without end"))
    }

    /// Hands the first `count` keys to the sink, a folder at a time.
    fn report(&self, page: &Page, count: usize) {
        let mut keys = page.keys().take(count).map(path::split).enumerate().peekable();
        let mut entries = Vec::with_capacity(count);
        while let Some(&(_, (folder, _))) = keys.peek() {
            entries.clear();
            while let Some((index, (_, name))) = keys.next_if(|(_, (other, _))| *other == folder) {
                if self.listing.wants(name) {
                    let Object { size, modified, replicas, class, tag } = page.object(index);
                    let tag = tag.or((modified < self.settled).then_some(0));
                    let (class, kind) = (page.class(class), EntryKind::File);
                    entries.push(Entry { name, size, modified, replicas, class, tag, kind });
                }
            }
            let folder = self.path(folder);
            if self.listing.skip.around(&folder).is_none() {
                self.sink.files(&folder, &entries);
            }
        }
    }
}

fn crashed(panic: JoinError) -> Error {
    Error::other(format!("a listing crashed: {panic}"))
}
