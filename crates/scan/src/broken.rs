//! Tells broken checkpoints from those that only look so.
//!
//! A named file that the listing lacks may have been uploaded since, or its checkpoint may have
//! been subsumed since. So a checkpoint is broken only if, on asking again, the file is not there
//! and after that its `_metadata` still is.

use std::sync::Arc;
use std::time::Duration;

use chkscan_core::{Checkpoint, Facts, layout, path};
use chkscan_metadata::Handle;
use chkscan_storage::{ErrorKind, Location, Part, Store};
use foldhash::HashMap;

use crate::fetcher::{Fetch, Fetcher, WHOLE};
use crate::reading::final_name;

/// Flink deletes a subsumed checkpoint's files and its `_metadata` in no fixed order, and closes
/// a merged file only after the `_metadata` that names it.
const TIME_FOR_FLINK_TO_FINISH: Duration = Duration::from_secs(1);

/// Per checkpoint. One missing file is enough, and where all are missing, all would fill memory.
const MAX_FILES_TRIED: usize = 16;

/// A checkpoint, by its position in the facts, and a path.
type Suspect = (usize, Vec<u8>);

/// Sets [`Checkpoint::missing`]. Files outside the roots are not looked for, and a request that
/// fails proves nothing.
pub fn find_broken(store: Arc<dyn Store>, facts: &mut Facts) {
    let fetcher = Fetcher::new(store);
    let mut suspects =
        keep_if_exists(&fetcher, unlisted_files(&fetcher, facts), false, |(_, file)| file.clone());
    suspects.sort_unstable();
    suspects.dedup_by_key(|(position, _)| *position);
    let is_running =
        |checkpoint: &Checkpoint| Checkpoint::is_fresh(checkpoint.modified, facts.started);
    if !suspects.is_empty() && facts.checkpoints.iter().any(is_running) {
        std::thread::sleep(TIME_FOR_FLINK_TO_FINISH);
    }
    let suspects = keep_if_exists(&fetcher, suspects, false, |(_, file)| file.clone());
    let metadata = |(position, _): &Suspect| metadata_path(&facts.checkpoints[*position]);
    for (position, file) in keep_if_exists(&fetcher, suspects, true, metadata) {
        facts.checkpoints[position].missing = Some(file);
    }
}

fn metadata_path(checkpoint: &Checkpoint) -> Vec<u8> {
    [&checkpoint.folder, layout::METADATA].concat()
}

/// The scan kept only names, so the paths come from reading the `_metadata` again.
fn unlisted_files(fetcher: &Arc<Fetcher>, facts: &Facts) -> Vec<Suspect> {
    let checkpoints = facts.checkpoints.iter().enumerate();
    let doubtful: Vec<_> = checkpoints
        .filter(|(_, checkpoint)| checkpoint.unlisted > 0 && !checkpoint.subsumed)
        .collect();
    let fetches = doubtful.iter().map(|(_, checkpoint)| Fetch {
        path: metadata_path(checkpoint),
        part: WHOLE,
        expected_bytes: checkpoint.size,
    });
    let found = fetcher.fetch_all(fetches).filter_map(|(index, bytes)| {
        let (position, checkpoint) = doubtful[index];
        let files = unlisted_in_roots(&bytes.ok()?, checkpoint, facts)?;
        Some(files.into_iter().map(move |file| (position, file)))
    });
    found.flatten().collect()
}

fn unlisted_in_roots(bytes: &[u8], checkpoint: &Checkpoint, facts: &Facts) -> Option<Vec<Vec<u8>>> {
    let (_, handles) = chkscan_metadata::parse::<Vec<(usize, Handle<'_>)>>(bytes).ok()?;
    let listed = checkpoint.files.iter().map(|id| facts.tree.file(id));
    let listed: HashMap<_, _> =
        listed.map(|(folder, file)| (file.name, facts.tree.folders()[folder].path())).collect();

    // In a tree that was moved, the files that were found show where each folder is now.
    let mut moved_to: HashMap<Vec<u8>, &[u8]> = HashMap::default();
    let mut unlisted = Vec::new();
    for (_, handle) in handles {
        let Handle::File(file) = handle else { continue };
        let recorded = file.resolve(&checkpoint.folder);
        match listed.get(&final_name(file.path)) {
            Some(now) if !file.relative => {
                moved_to.insert(path::split(&recorded).0.into(), now);
            }
            Some(_) => {}
            None => unlisted.push(recorded),
        }
    }
    unlisted.sort_unstable();
    unlisted.dedup();

    let in_roots = unlisted.into_iter().filter_map(|recorded| {
        let (folder, name) = path::split(&recorded);
        let moved = moved_to.get(folder).map(|now| [now, name].concat());
        let as_recorded = match Location::parse(&recorded) {
            Ok(Location::Remote(uri)) => uri,
            _ => recorded,
        };
        [Some(as_recorded), moved].into_iter().flatten().find(|path| facts.coverage.includes(path))
    });
    Some(in_roots.take(MAX_FILES_TRIED).collect())
}

/// Keeps the suspects whose `file` storage shows to exist, or with `false` not to exist.
fn keep_if_exists(
    fetcher: &Arc<Fetcher>,
    suspects: Vec<Suspect>,
    exists: bool,
    file: impl Fn(&Suspect) -> Vec<u8>,
) -> Vec<Suspect> {
    let probe = |suspect| Fetch { path: file(suspect), part: Part::Head(1), expected_bytes: 0 };
    let kept = fetcher.fetch_all(suspects.iter().map(probe)).filter(|(_, result)| match result {
        Ok(_) => exists,
        Err(error) => !exists && error.kind == ErrorKind::NotFound,
    });
    kept.map(|(index, _)| suspects[index].clone()).collect()
}
