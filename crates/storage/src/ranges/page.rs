//! One page of a listing in key order, whatever the store's wire format.

use crate::error::Error;

pub(crate) trait Pager: Send + Sync + 'static {
    /// Fetches a page, with retries. It has passed [`Page::check`].
    fn page(&self, query: &Query<'_>) -> impl Future<Output = Result<Page, Error>> + Send;

    /// How many requests the store takes at once, for now.
    fn concurrency(&self) -> usize;
}

pub(crate) struct Query<'a> {
    /// `s3://bucket/`: what makes a path of a key.
    pub(crate) bucket: &'a [u8],
    pub(crate) prefix: &'a [u8],
    /// Only keys above this one. Empty for all.
    pub(crate) after: &'a [u8],
    /// From the page before, which then ended at `after` or held no keys.
    pub(crate) token: Option<&'a str>,
    /// Whether to report the folders directly under `prefix` instead of their keys.
    pub(crate) by_folder: bool,
}

#[derive(Clone, Copy)]
struct Object {
    key_end: usize,
    size: u64,
    modified: i64,
}

#[derive(Default)]
pub(crate) struct Page {
    /// All keys, end to end.
    keys: Vec<u8>,
    objects: Vec<Object>,
    pub(crate) folders: Vec<Vec<u8>>,
    /// `None` on the last page.
    pub(crate) next: Option<String>,
}

impl Page {
    pub(crate) fn push(&mut self, key: &[u8], size: u64, modified: i64) {
        self.keys.extend_from_slice(key);
        self.objects.push(Object { key_end: self.keys.len(), size, modified });
    }

    pub(crate) fn len(&self) -> usize {
        self.objects.len()
    }

    pub(crate) fn key(&self, index: usize) -> &[u8] {
        let start = index.checked_sub(1).map_or(0, |before| self.objects[before].key_end);
        &self.keys[start..self.objects[index].key_end]
    }

    pub(crate) fn keys(&self) -> impl DoubleEndedIterator<Item = &[u8]> + ExactSizeIterator {
        (0..self.len()).map(|index| self.key(index))
    }

    pub(crate) fn size_and_time(&self, index: usize) -> (u64, i64) {
        (self.objects[index].size, self.objects[index].modified)
    }

    /// Splitting by range loses keys unless each page is what was asked for, in byte order.
    pub(crate) fn check(&self, query: &Query<'_>) -> Result<(), &'static str> {
        if !self.keys().all(|key| key.starts_with(query.prefix)) {
            Err("it has keys outside the prefix")
        } else if !self.keys().is_sorted_by(|a, b| a < b) {
            Err("its keys are not in order")
        } else if self.keys().next().is_some_and(|first| first <= query.after) {
            Err("it starts too early, so the store ignores start-after or repeats a page")
        } else if !query.by_folder && !self.folders.is_empty() {
            Err("it has folders in place of their keys")
        } else {
            Ok(())
        }
    }
}
