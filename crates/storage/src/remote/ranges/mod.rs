//! Lists an object store by many key ranges at once.
//!
//! A page takes about 100 ms, so the speed lies in having many under way. The ranges always
//! cover each key exactly once, wherever they are cut: a bad guess in [`planner`] costs time or
//! requests, and never a key.

mod planner;
mod spread;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use futures_util::future::{join, join_all};
use tokio::task::JoinSet;

use super::{Backend, Lister, Page, Query, crashed};
use crate::error::Error;

use planner::{Planner, Range, Step};

/// Sorts after nearly every name, and every store takes it. Keys beyond it are listed and dropped.
const LATE_NAME: &[u8] = b"~";

pub(super) async fn list<B: Backend>(
    lister: Arc<Lister<B>>,
    prefixes: Vec<Vec<u8>>,
) -> Result<(), Error> {
    let landmarks = lister.listing.landmarks.iter();
    let landmarks: Vec<_> =
        landmarks.filter_map(|path| path.strip_prefix(&lister.top[..])).collect();
    let (mut planner, mut ready) = Planner::start(prefixes, &landmarks);
    let mut steps = JoinSet::new();
    loop {
        for range in ready {
            steps.spawn(lister.clone().step(range));
        }
        let Some(step) = steps.join_next().await else { return Ok(()) };
        ready = planner.advance(step.map_err(crashed)??, lister.backend.concurrency());
    }
}

impl<B: Backend> Lister<B> {
    /// Lists the next page of `range`.
    async fn step(self: Arc<Self>, mut range: Range) -> Result<Step, Error> {
        let (prefix, after) = (&*range.prefix, &*range.after);
        let page = self.next_page(Query {
            prefix,
            after,
            token: range.token.as_deref(),
            by_folder: false,
        });
        let probes = join_all(range.probes.iter().map(|folder| self.probe(folder, after)));
        let (page, found) = join(page, probes).await;
        let page = page.map_err(|error| error.listing(&self.path(prefix)))?;

        let inside = page.keys().rposition(|key| range.reaches(key)).map_or(0, |last| last + 1);
        self.report(&page, inside);

        let mut skipped = false;
        if let Some(last) = page.keys().next_back() {
            range.after = last.to_vec();
            range.token = page.next.clone();
            if let Some(folder) = self.listing.skip.around(&self.path(last)) {
                let end = [&folder[self.top.len()..], LATE_NAME].concat();
                if end > range.after && end.len() <= planner::MAX_KEY_LEN {
                    (range.after, range.token, skipped) = (end, None, true);
                }
            }
        }
        let finished = page.next.is_none() || !range.goes_past(&range.after);
        Ok(Step { range, page, inside, finished, skipped, found })
    }

    /// The folders in `folder` that lie ahead. They only suggest cuts, so a failure is harmless.
    async fn probe(&self, folder: &[u8], after: &[u8]) -> Page {
        let query = Query { prefix: folder, after, token: None, by_folder: true };
        self.backend.page(&query).await.unwrap_or_default()
    }
}
