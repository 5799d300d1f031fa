//! Which files a checkpoint names.
//!
//! References match by final name alone. That survives every other spelling of a location, and
//! since names are random UUIDs, a false match is rare and only keeps a file.
//!
//! Checkpoints are parsed while the listing still runs, so their names are interned first
//! ([`NameTable`]) and turned into file ids once the tree is known ([`Linker`]).

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use dashmap::DashMap;
use foldhash::HashMap;
use foldhash::fast::RandomState;
use rayon::prelude::*;
use roaring::RoaringBitmap;

use crate::name::{Name, Uuid};
use crate::tree::{FileId, Tree};

type NameId = u32;
/// No file has this id: a tree ends just before it.
const NO_FILE: FileId = FileId::MAX;

/// A set of names from one [`NameTable`].
#[derive(Debug, Default)]
pub struct NameSet(RoaringBitmap);

/// Gives each name that is referred to a dense id, from any thread.
#[derive(Default)]
pub struct NameTable {
    uuids: DashMap<Uuid, NameId, RandomState>,
    others: DashMap<Box<[u8]>, NameId, RandomState>,
    next_id: AtomicU32,
}

impl NameTable {
    pub fn intern<'a>(&self, names: impl IntoIterator<Item = Name<'a>>) -> NameSet {
        let fresh_id = || self.next_id.fetch_add(1, Relaxed);
        let ids = names.into_iter().map(|name| match name {
            Name::Uuid(uuid) => *self.uuids.entry(uuid).or_insert_with(fresh_id),
            Name::Other(name) => *self.others.entry(name.into()).or_insert_with(fresh_id),
        });
        NameSet(bitmap(ids.collect()))
    }

    /// Finds the files in `tree` that bear each name.
    pub fn link(self, tree: &Tree) -> Linker {
        // With no locks to take, the look-ups' cache misses overlap.
        let (uuids, others) = (self.uuids.into_read_only(), self.others.into_read_only());
        let id_of = |name: &Name<'_>| match name {
            Name::Uuid(uuid) => uuids.get(uuid).copied(),
            // A link is stored by its text even if that is a UUID.
            Name::Other(name) => {
                Uuid::parse(name).map_or(others.get(&**name), |uuid| uuids.get(&uuid)).copied()
            }
        };
        let name_count = self.next_id.into_inner();
        let first: Vec<_> = (0..name_count).map(|_| AtomicU32::new(NO_FILE)).collect();
        let files = tree.folders().par_iter().flat_map(|folder| folder.par_files());
        let repeats: Vec<(NameId, FileId)> = files
            .filter_map(|(file_id, file)| {
                let name_id = id_of(&file.name)?;
                let taken = first[name_id as usize].swap(file_id, Relaxed);
                (taken != NO_FILE).then_some((name_id, taken))
            })
            .collect();

        let mut copies: HashMap<NameId, Vec<FileId>> = HashMap::default();
        for (name_id, file_id) in repeats {
            copies.entry(name_id).or_default().push(file_id);
        }
        Linker { first: first.into_iter().map(AtomicU32::into_inner).collect(), copies }
    }
}

/// Turns sets of names into sets of files.
pub struct Linker {
    first: Vec<FileId>,
    /// Further files of the same name, as in a tree that holds a backup of itself.
    copies: HashMap<NameId, Vec<FileId>>,
}

impl Linker {
    /// The listed files that bear one of `names`, and how many names no listed file bears.
    pub fn files(&self, names: &NameSet) -> (RoaringBitmap, u64) {
        let mut files = Vec::with_capacity(names.0.len() as usize);
        let mut unlisted = 0;
        names.0.iter().for_each(|name_id| match self.first[name_id as usize] {
            NO_FILE => unlisted += 1,
            file_id => {
                files.push(file_id);
                files.extend(self.copies.get(&name_id).into_iter().flatten());
            }
        });
        (bitmap(files), unlisted)
    }
}

fn bitmap(mut ids: Vec<u32>) -> RoaringBitmap {
    ids.par_sort_unstable();
    ids.dedup();
    RoaringBitmap::from_sorted_iter(ids).expect("the ids were just sorted")
}
