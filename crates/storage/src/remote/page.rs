//! One page of a listing, whatever the store's wire format.

use std::borrow::Cow;
use std::collections::HashMap;

#[derive(Clone, Copy)]
pub(crate) struct Query<'a> {
    pub(crate) prefix: &'a [u8],
    /// Only keys above this one. Empty for all.
    pub(crate) after: &'a [u8],
    /// From the page before. It takes the place of `after` in the request.
    pub(crate) token: Option<&'a str>,
    /// Whether to report the folders directly under `prefix` instead of their keys.
    pub(crate) by_folder: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Object {
    pub(crate) size: u64,
    pub(crate) modified: i64,
    pub(crate) replicas: u16,
    /// From [`Page::class_number`]; 0 for none.
    pub(crate) class: u8,
    /// A checksum of the ETag.
    pub(crate) tag: Option<u32>,
}

impl Object {
    pub(crate) fn new(size: u64, modified: i64) -> Self {
        Self { size, modified, replicas: 1, class: 0, tag: None }
    }
}

#[derive(Default)]
pub(crate) struct Page {
    /// All keys, end to end.
    keys: Vec<u8>,
    /// Each with the end of its key.
    objects: Vec<(usize, Object)>,
    classes: Vec<String>,
    pub(crate) folders: Vec<Vec<u8>>,
    /// Where the store has them: each folder's time, and a checksum of who may read it.
    pub(crate) stamps: HashMap<Vec<u8>, (i64, u32)>,
    /// `None` on the last page.
    pub(crate) next: Option<String>,
}

impl Page {
    pub(crate) fn push(&mut self, key: &[u8], object: Object) {
        self.keys.extend_from_slice(key);
        self.objects.push((self.keys.len(), object));
    }

    pub(crate) fn class_number(&mut self, name: &str) -> u8 {
        let known = self.classes.iter().position(|class| class == name);
        let Ok(number) = u8::try_from(known.unwrap_or(self.classes.len()) + 1) else { return 0 };
        self.classes.extend(known.is_none().then(|| name.into()));
        number
    }

    pub(crate) fn class(&self, number: u8) -> &str {
        usize::from(number).checked_sub(1).map_or("", |position| &self.classes[position])
    }

    /// The number of keys.
    pub(crate) fn len(&self) -> usize {
        self.objects.len()
    }

    pub(crate) fn key(&self, index: usize) -> &[u8] {
        let start = index.checked_sub(1).map_or(0, |before| self.objects[before].0);
        &self.keys[start..self.objects[index].0]
    }

    pub(crate) fn keys(&self) -> impl DoubleEndedIterator<Item = &[u8]> + ExactSizeIterator {
        (0..self.len()).map(|index| self.key(index))
    }

    pub(crate) fn object(&self, index: usize) -> Object {
        self.objects[index].1
    }

    /// The page with each key and folder changed or left out.
    pub(crate) fn filter_map(self, change: impl Fn(&[u8]) -> Option<Cow<'_, [u8]>>) -> Self {
        let folders = self.folders.iter().filter_map(|folder| change(folder).map(Cow::into_owned));
        let mut changed = Self { folders: folders.collect(), ..Self::default() };
        for (key, &(_, object)) in self.keys().zip(&self.objects) {
            if let Some(key) = change(key) {
                changed.push(&key, object);
            }
        }
        Self { next: self.next, classes: self.classes, stamps: self.stamps, ..changed }
    }

    /// Whether the page is what was asked for. Splitting by range loses keys unless they are also
    /// in byte order.
    pub(crate) fn check(&self, query: &Query<'_>) -> Result<(), &'static str> {
        let is_subfolder = |folder: &Vec<u8>| {
            folder.strip_prefix(query.prefix).is_some_and(|rest| rest.ends_with(b"/"))
        };
        if !self.keys().all(|key| key.starts_with(query.prefix))
            || !self.folders.iter().all(is_subfolder)
        {
            Err("it has keys outside the prefix")
        } else if query.by_folder {
            Ok(())
        } else if !self.keys().is_sorted_by(|a, b| a < b) {
            Err("its keys are not in order")
        } else if self.keys().next().is_some_and(|first| first <= query.after) {
            Err("it starts too early, so the store ignores start-after or repeats a page")
        } else if !self.folders.is_empty() {
            Err("it has folders in place of their keys")
        } else {
            Ok(())
        }
    }
}
