//! The files of one folder. One with a UUID for a name takes 32 bytes and no allocation of its own.

use std::borrow::Cow;

use rayon::prelude::*;

use crate::class::Class;
use crate::name::{Name, Uuid};
use crate::time::Time;

/// A listed file, without its folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File<'a> {
    /// Its final name.
    pub name: Name<'a>,
    /// In bytes, up to 512 TiB.
    pub size: u64,
    /// When it was last written.
    pub modified: Time,
    /// How many copies HDFS keeps; 1 elsewhere.
    pub replicas: u16,
    /// [`Class::STANDARD`] where the store has no classes.
    pub class: Class,
}

impl File<'_> {
    /// An empty object whose key ends in `/`.
    pub fn is_folder_marker(&self) -> bool {
        self.size == 0 && matches!(&self.name, Name::Other(name) if name.is_empty())
    }
}

#[derive(Debug, PartialEq, Eq)]
struct Stored<N> {
    name: N,
    /// The size, with the class and the replicas in the bits below it.
    bulk: u64,
    modified: Time,
}

/// HDFS allows 512 replicas. With the class, that leaves room for sizes of 512 TiB.
const REPLICA_BITS: u32 = 10;
const MAX_REPLICAS: u64 = (1 << REPLICA_BITS) - 1;
const SIZE_SHIFT: u32 = REPLICA_BITS + Class::BITS;

impl<N> Stored<N> {
    #[inline]
    fn new(name: N, file: &File<'_>) -> Self {
        let bulk = file.size.min(u64::MAX >> SIZE_SHIFT) << SIZE_SHIFT
            | u64::from(file.class.number()) << REPLICA_BITS
            | u64::from(file.replicas).min(MAX_REPLICAS);
        Self { name, bulk, modified: file.modified }
    }

    #[inline]
    fn file<'a>(&self, name: Name<'a>) -> File<'a> {
        File {
            name,
            size: self.bulk >> SIZE_SHIFT,
            modified: self.modified,
            replicas: (self.bulk & MAX_REPLICAS) as u16,
            class: Class::numbered((self.bulk >> REPLICA_BITS) as u8),
        }
    }
}

/// Those with other names come before those with UUIDs.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Files {
    others: Vec<Stored<Box<[u8]>>>,
    uuids: Vec<Stored<Uuid>>,
}

impl<'a> FromIterator<File<'a>> for Files {
    #[inline]
    fn from_iter<I: IntoIterator<Item = File<'a>>>(files: I) -> Self {
        let (files, mut all) = (files.into_iter(), Self::default());
        let most = files.size_hint().1.unwrap_or(0);
        files.for_each(|file| match &file.name {
            Name::Uuid(name) => {
                if all.uuids.is_empty() {
                    all.uuids.reserve_exact(most.saturating_sub(all.others.len()));
                }
                all.uuids.push(Stored::new(*name, &file));
            }
            Name::Other(name) => {
                // Most often it is a `_metadata`, and the only one.
                all.others.reserve_exact(usize::from(all.others.is_empty()));
                all.others.push(Stored::new((**name).into(), &file));
            }
        });
        all
    }
}

impl Files {
    /// Joins pieces of one folder, each sorted and in order.
    pub fn concat(mut pieces: Vec<Self>) -> Self {
        if pieces.len() <= 1 {
            return pieces.pop().unwrap_or_default();
        }
        let mut all = Self::default();
        all.uuids.reserve_exact(pieces.iter().map(|piece| piece.uuids.len()).sum());
        for mut piece in pieces {
            all.others.append(&mut piece.others);
            all.uuids.append(&mut piece.uuids);
        }
        all
    }

    pub(super) fn append(&mut self, more: Self) {
        fn append<T>(all: &mut Vec<T>, mut more: Vec<T>) {
            if all.is_empty() { *all = more } else { all.append(&mut more) }
        }
        append(&mut self.others, more.others);
        append(&mut self.uuids, more.uuids);
    }

    pub(super) fn len(&self) -> usize {
        self.others.len() + self.uuids.len()
    }

    #[inline]
    pub(super) fn get(&self, index: usize) -> File<'_> {
        match self.others.get(index) {
            Some(other) => other.file(Name::Other(Cow::Borrowed(&other.name))),
            None => {
                let stored = &self.uuids[index - self.others.len()];
                stored.file(Name::Uuid(stored.name))
            }
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = File<'_>> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// The files must be sorted.
    pub(super) fn position(&self, name: &Name<'_>) -> Option<usize> {
        match name {
            Name::Other(name) => self.others.binary_search_by(|it| (*it.name).cmp(name)).ok(),
            Name::Uuid(name) => {
                Some(self.others.len() + self.uuids.binary_search_by(|it| it.name.cmp(name)).ok()?)
            }
        }
    }

    pub(super) fn is_sorted(&self) -> bool {
        self.others.is_sorted_by(|a, b| a.name < b.name)
            && self.uuids.is_sorted_by(|a, b| a.name < b.name)
    }

    /// A folder that changes while it is read can show a name twice. The newer entry stays.
    pub(super) fn sort(&mut self) {
        fn sort<N: Ord + Send>(files: &mut Vec<Stored<N>>) {
            files
                .par_sort_unstable_by(|a, b| a.name.cmp(&b.name).then(b.modified.cmp(&a.modified)));
            files.dedup_by(|later, earlier| later.name == earlier.name);
            files.shrink_to_fit();
        }
        sort(&mut self.others);
        sort(&mut self.uuids);
    }
}
