//! Files that replace each other form a *series*, known by the prefix of their paths: a job's
//! `chk-`, the HA records of a folder, or a savepoint's one `_metadata`.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use chkscan_core::{layout, path};
use foldhash::HashMap;
use foldhash::quality::FixedState;

use crate::reading::Sighting;

pub(crate) type Series = Vec<u8>;

pub(crate) fn series_of(path: &[u8]) -> &[u8] {
    let (folder, name) = path::split(path);
    let own_name = path::folder_name(folder);
    if name.starts_with(layout::HA_RECORD_PREFIX) {
        &path[..folder.len() + layout::HA_RECORD_PREFIX.len()]
    } else if layout::is_checkpoint_name(own_name) {
        &path[..folder.len() - 1 - own_name.len() + layout::CHECKPOINT_PREFIX.len()]
    } else {
        path
    }
}

/// What a listing showed of each series. Sightings are only compared, so their hashes do.
#[derive(Default)]
pub(crate) struct Seen(HashMap<Series, BTreeSet<u64>>);

impl Seen {
    pub(crate) fn add(&mut self, sighting: &Sighting) {
        self.0.entry(series_of(&sighting.path).into()).or_default().insert(hash(sighting));
    }

    pub(crate) fn series(&self) -> impl Iterator<Item = Series> {
        self.0.keys().cloned()
    }

    /// Whether its series was listed, and without it.
    pub(crate) fn lacks(&self, sighting: &Sighting) -> bool {
        self.0.get(series_of(&sighting.path)).is_some_and(|seen| !seen.contains(&hash(sighting)))
    }

    /// Takes over what a later listing showed of `series`, and returns whether that is the same.
    pub(crate) fn update(&mut self, series: &Series, later: &mut Self) -> bool {
        let now = later.0.remove(series).unwrap_or_default();
        let before = self.0.entry(series.clone()).or_default();
        std::mem::replace(before, now) == *before
    }
}

fn hash(sighting: &Sighting) -> u64 {
    FixedState::default().hash_one(sighting)
}
