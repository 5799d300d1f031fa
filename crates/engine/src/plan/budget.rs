//! The part of a choice that fits in `--max-bytes`.

use chkscan_core::{Dropped, FileId, Tally};
use foldhash::{HashMap, HashSet};
use roaring::RoaringBitmap;

use super::choice::Choice;

/// The checkpoints to drop, and the other files to remove. A leftover goes whole. A checkpoint goes
/// only together with all that it frees, and only after the older ones of its job.
pub(super) fn within<'a>(choice: &Choice<'a>, max_bytes: u64) -> (Vec<Dropped<'a>>, RoaringBitmap) {
    let (judgement, drops) = (choice.judgement(), &choice.drops);
    let size = |id: FileId| judgement.facts.tree.file(id).1.size;
    if judgement.totals_of(&drops.all()).all().bytes <= max_bytes {
        return (drops.checkpoints.clone(), drops.files.clone());
    }
    let mut room = max_bytes;
    let mut spend = |bytes: u64| room.checked_sub(bytes).map(|left| room = left).is_some();
    let fitting =
        drops.leftovers.iter().filter(|it| spend(judgement.totals_of(&it.files).all().bytes));
    let mut files = RoaringBitmap::from_iter(fitting.flat_map(|it| &it.files));
    let waiting = kept_by_records(choice, &files);
    let loose = (judgement.deletable(&[], &files) & &drops.files) - &files;
    files.extend(loose.iter().filter(|&id| spend(size(id))));

    // A file is paid for by the last checkpoint that holds it. One that nothing names, in
    // `taskowned/`, is held by the newest of its job.
    let freed = &drops.files - loose - drops.leftover_files();
    let mut unnamed: HashMap<_, RoaringBitmap> = HashMap::default();
    for (id, folder, _) in
        judgement.facts.tree.files(&freed).filter(|it| judgement.reference_count(it.0) == 0)
    {
        unnamed.entry(judgement.main_job_of_folder(folder)).or_default().insert(id);
    }
    let mut dropped = drops.checkpoints.clone();
    dropped.sort_by_key(|it| it.checkpoint.version.modified);
    let newest: HashMap<_, _> = dropped.iter().map(|it| (it.job, it.metadata)).collect();
    let held_by = |it: &Dropped<'_>| {
        let named = &it.checkpoint.references.files & &freed;
        unnamed
            .get(&Some(it.job))
            .filter(|_| newest[&it.job] == it.metadata)
            .into_iter()
            .fold(named, |all, more| all | more)
    };
    let mut holders: HashMap<FileId, usize> = HashMap::default();
    drops.checkpoints.iter().flat_map(held_by).for_each(|id| *holders.entry(id).or_default() += 1);

    let mut stopped_jobs = HashSet::default();
    dropped.retain(|it| {
        let held = held_by(it);
        let last_held = RoaringBitmap::from_iter(held.iter().filter(|id| holders[id] == 1));
        let Tally { bytes, .. } = judgement.totals_of(&last_held).all();
        if stopped_jobs.contains(&it.job)
            || !held.is_disjoint(&waiting)
            || !spend(bytes.saturating_add(size(it.metadata)))
        {
            stopped_jobs.insert(it.job);
            return false;
        }
        held.iter().for_each(|id| *holders.entry(id).or_default() -= 1);
        files |= last_held;
        true
    });
    (dropped, files)
}

/// The files of `choice` that HA records keep if only these `leftovers` go.
pub(super) fn kept_by_records(choice: &Choice<'_>, leftovers: &RoaringBitmap) -> RoaringBitmap {
    match *leftovers == choice.drops.leftover_files() {
        true => RoaringBitmap::new(),
        false => {
            &choice.drops.files - choice.judgement().deletable(&choice.drops.checkpoints, leftovers)
        }
    }
}
