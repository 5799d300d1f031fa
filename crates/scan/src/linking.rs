//! From what was read to checkpoints and records whose references point into the tree.

use chkscan_core::{
    Carrier, Checkpoint, Coverage, Facts, Linker, NameSet, NameTable, Record, References, Tree,
    path,
};
use rayon::iter::Either;
use rayon::prelude::*;

use crate::reading::{Content, Names, Sighting};
use crate::settle::LastSeen;

enum Pending {
    Names(NameSet),
    /// With whether the checkpoint was found broken, which then still holds.
    Carried(References, bool),
}

/// Both come out in path order. Of two readings of one path, the later stays the later.
pub(crate) fn link(
    readings: Vec<(Sighting, Content)>,
    table: NameTable,
    tree: &Tree,
    coverage: &Coverage,
    earlier: Option<&Facts>,
    last_seen: &LastSeen,
) -> (Vec<Checkpoint>, Vec<Record>) {
    // What a reference resolves to depends on what the roots cover.
    let carrier =
        earlier.filter(|it| it.coverage == *coverage).map(|it| Carrier::new(&it.tree, tree));
    let pending = |names, is_checkpoint: bool| {
        let (position, earlier) = match (names, earlier) {
            (Names::Read(names), _) => return Pending::Names(names),
            (Names::Earlier(position), Some(earlier)) => (position, earlier),
            (Names::Earlier(_), None) => unreachable!("only an earlier scan has positions"),
        };
        let checkpoint = is_checkpoint.then(|| &earlier.checkpoints[position]);
        let old =
            checkpoint.map_or_else(|| &earlier.records[position].mentions, |it| &it.references);
        match carrier.as_ref().and_then(|carrier| carrier.carry(old)) {
            Some(references) => {
                Pending::Carried(references, checkpoint.is_some_and(|it| it.broken))
            }
            None if is_checkpoint => Pending::Names(table.intern_again(old, &earlier.tree)),
            None => Pending::Names(table.mention_again(old, &earlier.tree)),
        }
    };
    let sorted =
        readings.into_par_iter().with_max_len(64).filter_map(|(sighting, content)| match content {
            Content::Checkpoint(outline, names) => {
                Some(Either::Left((sighting, outline, pending(names, true))))
            }
            Content::Record(kind, names) => {
                Some(Either::Right((sighting, kind, pending(names, false))))
            }
            Content::Gone => None,
        });
    let (checkpoints, records): (Vec<_>, Vec<_>) = sorted.partition_map(|either| either);
    drop(carrier);

    let linker = Linker::new(table, tree, coverage);
    let checkpoints =
        checkpoints.into_par_iter().with_max_len(64).map(|(sighting, outline, pending)| {
            let folder = path::split(&sighting.path).0.to_vec();
            let (references, broken) = match pending {
                Pending::Names(names) => (linker.references(&names, &folder), false),
                Pending::Carried(references, broken) => (references, broken),
            };
            let subsumed = last_seen.lacks(&sighting);
            Checkpoint { folder, version: sighting.version, outline, references, subsumed, broken }
        });
    let records = records.into_par_iter().map(|(Sighting { path, version }, kind, pending)| {
        let mentions = match pending {
            Pending::Names(names) => linker.mentions(&names),
            Pending::Carried(references, _) => references,
        };
        Record { path, version, kind, mentions }
    });
    let (mut checkpoints, mut records): (Vec<_>, Vec<_>) =
        (checkpoints.collect(), records.collect());
    checkpoints.par_sort_by(|a, b| a.folder.cmp(&b.folder));
    records.par_sort_by(|a, b| a.path.cmp(&b.path));
    (checkpoints, records)
}
