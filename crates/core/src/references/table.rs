//! Dense ids for names, while the listing still runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use dashmap::DashMap;
use foldhash::fast::RandomState;
use rayon::prelude::*;
use roaring::RoaringBitmap;

use super::References;
use super::moves::recorded_place;
use crate::name::{Name, Uuid};
use crate::tree::Tree;

pub(super) type NameId = u32;

/// A folder as a `_metadata` records it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SourceId(pub(super) u32);

/// The source of a name that has only been mentioned.
const NO_SOURCE: SourceId = SourceId(u32::MAX);

/// The first reference to a name. Later ones nearly always say the same.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    pub(super) id: NameId,
    pub(super) source: SourceId,
    pub(super) length: u64,
}

/// References to the names of one [`NameTable`].
#[derive(Debug, Default)]
pub struct NameSet {
    /// Those that say what their name's slot says.
    pub(super) usual: RoaringBitmap,
    pub(super) variants: Vec<Slot>,
}

/// Gives each name that is referred to a dense id, from any thread.
#[derive(Default)]
pub struct NameTable {
    pub(super) uuids: DashMap<Uuid, Slot, RandomState>,
    pub(super) others: DashMap<Box<[u8]>, Slot, RandomState>,
    pub(super) sources: DashMap<Arc<[u8]>, SourceId, RandomState>,
    pub(super) next_name: AtomicU32,
    next_source: AtomicU32,
}

impl NameTable {
    pub fn source(&self, folder: &[u8]) -> SourceId {
        let fresh = || SourceId(self.next_source.fetch_add(1, Relaxed));
        *self.sources.entry(folder.into()).or_insert_with(fresh)
    }

    /// Each reference has a recorded folder, a name, and the fewest bytes that it needs.
    pub fn intern<'a>(
        &self,
        references: impl IntoIterator<Item = (SourceId, Name<'a>, u64)>,
    ) -> NameSet {
        let references = references.into_iter();
        let (mut usual, mut variants) = (Vec::with_capacity(references.size_hint().0), Vec::new());
        references.for_each(|(source, name, length)| {
            let slot = self.slot(name, source, length);
            if source == NO_SOURCE || (slot.source, slot.length) == (source, length) {
                usual.push(slot.id);
            } else {
                variants.push(Slot { id: slot.id, source, length });
            }
        });
        NameSet { usual: bitmap(usual), variants }
    }

    /// For names of which nothing more is known.
    pub fn mention<'a>(&self, names: impl IntoIterator<Item = Name<'a>>) -> NameSet {
        self.intern(names.into_iter().map(|name| (NO_SOURCE, name, 0)))
    }

    /// What [`Self::intern`] gave for the checkpoint that has these references into `tree`.
    pub fn intern_again(&self, references: &References, tree: &Tree) -> NameSet {
        let mut last = (usize::MAX, NO_SOURCE);
        let regular =
            tree.files(&references.files - &references.inexact).map(|(_, folder, file)| {
                if folder != last.0 {
                    let recorded = recorded_place(&references.moves, tree.folders()[folder].path());
                    last = (folder, self.source(&recorded));
                }
                (last.1, file.name.as_recorded(), file.size)
            });
        let irregular = references.irregular.iter();
        self.intern(
            regular
                .chain(irregular.map(|it| (self.source(&it.folder), it.name.clone(), it.length))),
        )
    }

    /// The same for [`Self::mention`].
    pub fn mention_again(&self, references: &References, tree: &Tree) -> NameSet {
        let listed = tree.files(&references.files).map(|(_, _, file)| file.name.as_recorded());
        self.mention(listed.chain(references.irregular.iter().map(|it| it.name.clone())))
    }

    #[inline]
    fn slot(&self, name: Name<'_>, source: SourceId, length: u64) -> Slot {
        let fresh = || Slot { id: self.next_name.fetch_add(1, Relaxed), source, length };
        let claim = |slot: &mut Slot| {
            if slot.source == NO_SOURCE {
                (slot.source, slot.length) = (source, length);
            }
            *slot
        };
        match name {
            Name::Uuid(uuid) => claim(&mut self.uuids.entry(uuid).or_insert_with(fresh)),
            Name::Other(name) => claim(&mut self.others.entry(name.into()).or_insert_with(fresh)),
        }
    }
}

pub(super) fn bitmap(mut ids: Vec<u32>) -> RoaringBitmap {
    ids.par_sort_unstable();
    ids.dedup();
    RoaringBitmap::from_sorted_iter(ids).expect("the ids were just sorted")
}
