//! Lists an object store by many key ranges at once.
//!
//! A page takes about 100 ms, so the speed lies in having many under way. The ranges always
//! cover each key exactly once, wherever they are cut: a bad guess in [`planner`] costs time or
//! requests, and never a key.

mod page;
mod planner;
mod spread;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use futures_util::future::{join, join_all};
use tokio::task::JoinSet;

use crate::error::Error;
use crate::location::split_name;
use crate::store::{Entry, EntryKind, Listing, Sink};

pub(crate) use page::{Page, Pager, Query};
use planner::{Planner, Range, Step};

/// Sorts after any key that goes on from the same start with another character.
const HIGHEST_CHARACTER: &str = "\u{10FFFF}";
/// Stores may return empty pages, as S3 does among delete markers, but not for ever.
const MAX_EMPTY_PAGES: usize = 10_000;

/// One prefix of a listing.
pub(crate) struct Target {
    pub(crate) bucket: Vec<u8>,
    pub(crate) prefix: Vec<u8>,
}

struct Lister<P> {
    pager: Arc<P>,
    listing: Listing,
    sink: Arc<dyn Sink>,
}

pub(crate) async fn list<P: Pager>(
    pager: Arc<P>,
    targets: Vec<Target>,
    listing: &Listing,
    sink: Arc<dyn Sink>,
) -> Result<(), Error> {
    let lister = Arc::new(Lister { pager, listing: listing.clone(), sink });
    let (mut planner, mut ready) = Planner::start(targets);
    let mut steps = JoinSet::new();
    loop {
        for range in ready {
            steps.spawn(lister.clone().step(range));
        }
        let Some(step) = steps.join_next().await else { return Ok(()) };
        let step = step.map_err(|panic| Error::other(format!("a listing crashed: {panic}")))??;
        ready = planner.advance(step, lister.pager.concurrency());
    }
}

impl<P: Pager> Lister<P> {
    /// Lists the next page of `range`.
    async fn step(self: Arc<Self>, mut range: Range) -> Result<Step, Error> {
        let target = range.target.clone();
        let probes = join_all(range.probes.iter().map(|folder| self.probe(folder, &range)));
        let (page, found) = join(self.next_keys(&range), probes).await;
        let page =
            page.map_err(|error| error.listing(&[&target.bucket[..], &target.prefix].concat()))?;

        let inside = page.keys().rposition(|key| range.reaches(key)).map_or(0, |last| last + 1);
        self.report(&target.bucket, &page, inside);

        let mut skipped = false;
        if let Some(last) = page.keys().next_back() {
            range.after = last.to_vec();
            range.token = page.next.clone();
            if let Some(folder) = self.listing.skip.around(&[&target.bucket, last].concat()) {
                let end = [&folder[target.bucket.len()..], HIGHEST_CHARACTER.as_bytes()].concat();
                if end > range.after && end.len() <= planner::MAX_KEY_LEN {
                    (range.after, range.token, skipped) = (end, None, true);
                }
            }
        }
        let finished = page.next.is_none() || !range.goes_past(&range.after);
        Ok(Step { range, page, inside, finished, skipped, found })
    }

    /// The next page that has keys, or else the last.
    async fn next_keys(&self, range: &Range) -> Result<Page, Error> {
        let Target { bucket, prefix } = &*range.target;
        let mut tokens: Vec<String> = range.token.iter().cloned().collect();
        while tokens.len() < MAX_EMPTY_PAGES {
            let token = tokens.last().map(String::as_str);
            let query = Query { bucket, prefix, after: &range.after, token, by_folder: false };
            match self.pager.page(&query).await? {
                page if page.len() > 0 => return Ok(page),
                Page { next: Some(token), .. } if tokens.contains(&token) => break,
                Page { next: Some(token), .. } => tokens.push(token),
                last => return Ok(last),
            }
        }
        Err(Error::other("the store sends empty pages without end"))
    }

    /// The folders in `folder` that lie ahead. They only suggest cuts, so a failure is harmless.
    async fn probe(&self, folder: &[u8], range: &Range) -> Page {
        let (bucket, after) = (&range.target.bucket, &range.after);
        let query = Query { bucket, prefix: folder, after, token: None, by_folder: true };
        self.pager.page(&query).await.unwrap_or_default()
    }

    /// Hands the first `count` keys to the sink, a folder at a time.
    fn report(&self, bucket: &[u8], page: &Page, count: usize) {
        let mut keys = page.keys().take(count).map(split_name).enumerate().peekable();
        let mut entries = Vec::with_capacity(count);
        while let Some(&(_, (folder, _))) = keys.peek() {
            entries.clear();
            while let Some((index, (_, name))) = keys.next_if(|(_, (other, _))| *other == folder) {
                if self.listing.wants(name) {
                    let (size, modified) = page.size_and_time(index);
                    entries.push(Entry { name, size, modified, kind: EntryKind::File });
                }
            }
            let folder = [bucket, folder].concat();
            if self.listing.skip.around(&folder).is_none() {
                self.sink.files(&folder, &entries);
            }
        }
    }
}
