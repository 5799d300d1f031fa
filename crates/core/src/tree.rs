//! The listed files. One with a UUID for a name takes 32 bytes and no allocation of its own.

use std::borrow::Cow;
use std::ops::Range;

use dashmap::DashMap;
use rayon::prelude::*;

use crate::name::{Name, Uuid};
use crate::time::Time;

/// A file's position in its [`Tree`].
pub type FileId = u32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File<'a> {
    pub name: Name<'a>,
    pub size: u64,
    pub modified: Time,
    /// How many copies HDFS keeps; 1 elsewhere.
    pub replicas: u16,
}

#[derive(Debug)]
struct Stored<N> {
    name: N,
    /// The size, with the replicas in the bits below it.
    bulk: u64,
    modified: Time,
}

/// HDFS allows 512 replicas. That leaves room for sizes of 16 PiB.
const REPLICA_BITS: u32 = 10;
const MAX_REPLICAS: u64 = (1 << REPLICA_BITS) - 1;

impl<N> Stored<N> {
    fn new(name: N, file: &File<'_>) -> Self {
        let size = file.size.min(u64::MAX >> REPLICA_BITS);
        let bulk = size << REPLICA_BITS | u64::from(file.replicas).min(MAX_REPLICAS);
        Self { name, bulk, modified: file.modified }
    }

    #[inline]
    fn file<'a>(&self, name: Name<'a>) -> File<'a> {
        let (size, replicas) = (self.bulk >> REPLICA_BITS, (self.bulk & MAX_REPLICAS) as u16);
        File { name, size, modified: self.modified, replicas }
    }
}

#[derive(Debug, Default)]
struct Contents {
    others: Vec<Stored<Box<[u8]>>>,
    uuids: Vec<Stored<Uuid>>,
}

#[derive(Debug)]
pub struct Folder {
    path: Box<[u8]>,
    first_id: FileId,
    contents: Contents,
}

impl Folder {
    pub fn path(&self) -> &[u8] {
        &self.path
    }

    pub fn file_count(&self) -> usize {
        self.contents.others.len() + self.contents.uuids.len()
    }

    /// The files directly in this folder, in id order.
    pub fn files(&self) -> impl Iterator<Item = (FileId, File<'_>)> {
        (0..self.file_count()).map(|index| (self.first_id + index as FileId, self.file(index)))
    }

    pub(crate) fn par_files(&self) -> impl ParallelIterator<Item = (FileId, File<'_>)> {
        let indices = (0..self.file_count()).into_par_iter().with_min_len(4096);
        indices.map(|index| (self.first_id + index as FileId, self.file(index)))
    }

    #[inline]
    fn file(&self, index: usize) -> File<'_> {
        let Contents { others, uuids } = &self.contents;
        match others.get(index) {
            Some(other) => other.file(Name::Other(Cow::Borrowed(&other.name))),
            None => {
                let stored = &uuids[index - others.len()];
                stored.file(Name::Uuid(stored.name))
            }
        }
    }
}

/// Folders in path order, and in each the other names before the UUIDs, both sorted. So the same
/// listing gives the same ids.
#[derive(Debug)]
pub struct Tree {
    folders: Vec<Folder>,
    file_count: usize,
}

impl Tree {
    pub fn folders(&self) -> &[Folder] {
        &self.folders
    }

    pub fn file_count(&self) -> usize {
        self.file_count
    }

    /// `folder` and the folders below it, as far as they were listed.
    pub fn folders_under(&self, folder: &[u8]) -> &[Folder] {
        &self.folders[self.positions_under(folder)]
    }

    pub(crate) fn positions_under(&self, folder: &[u8]) -> Range<usize> {
        let start = self.folders.partition_point(|other| other.path() < folder);
        start
            ..start
                + self.folders[start..].partition_point(|other| other.path().starts_with(folder))
    }

    /// A file, and the position of its folder in [`Self::folders`].
    ///
    /// # Panics
    /// If the id is not from this tree.
    pub fn file(&self, id: FileId) -> (usize, File<'_>) {
        let position = self.folders.partition_point(|other| other.first_id <= id) - 1;
        let folder = &self.folders[position];
        (position, folder.file((id - folder.first_id) as usize))
    }
}

/// Takes files from any thread, in any order.
#[derive(Default)]
pub struct TreeBuilder {
    folders: DashMap<Box<[u8]>, Contents, foldhash::fast::RandomState>,
}

impl TreeBuilder {
    /// Adds files to `folder`, which exists from now on even if there are none.
    pub fn add<'a>(&self, folder: &[u8], files: impl IntoIterator<Item = File<'a>>) {
        let files = files.into_iter();
        let mut batch = Contents::default();
        let most = files.size_hint().1.unwrap_or(0);
        for file in files {
            match &file.name {
                Name::Uuid(name) => {
                    if batch.uuids.is_empty() {
                        batch.uuids.reserve_exact(most);
                    }
                    batch.uuids.push(Stored::new(*name, &file));
                }
                Name::Other(name) => batch.others.push(Stored::new((**name).into(), &file)),
            }
        }
        let mut contents = self.folders.entry(folder.into()).or_default();
        append(&mut contents.others, batch.others);
        append(&mut contents.uuids, batch.uuids);
    }

    /// What `pick` makes of the path of each folder so far.
    pub fn filter_map_folders<T, C: FromIterator<T>>(
        &self,
        pick: impl Fn(&[u8]) -> Option<T>,
    ) -> C {
        self.folders.iter().filter_map(|folder| pick(folder.key())).collect()
    }

    /// Returns `None` if there are more files than ids.
    pub fn finish(self) -> Option<Tree> {
        let folder = |(path, contents)| Folder { path, first_id: 0, contents };
        let mut folders: Vec<_> = self.folders.into_iter().map(folder).collect();
        folders.par_sort_unstable_by(|a, b| a.path.cmp(&b.path));
        folders.par_iter_mut().for_each(|folder| {
            sort_keeping_newest(&mut folder.contents.others);
            sort_keeping_newest(&mut folder.contents.uuids);
        });
        let mut next_id: FileId = 0;
        for folder in &mut folders {
            folder.first_id = next_id;
            next_id = next_id.checked_add(folder.file_count().try_into().ok()?)?;
        }
        Some(Tree { folders, file_count: next_id as usize })
    }
}

fn append<T>(all: &mut Vec<T>, mut more: Vec<T>) {
    if all.is_empty() {
        *all = more;
    } else {
        all.append(&mut more);
    }
}

/// A folder that changes while it is read can show a name twice.
fn sort_keeping_newest<N: Ord + Send>(files: &mut Vec<Stored<N>>) {
    files.par_sort_unstable_by(|a, b| a.name.cmp(&b.name).then(b.modified.cmp(&a.modified)));
    files.dedup_by(|later, earlier| later.name == earlier.name);
    files.shrink_to_fit();
}
