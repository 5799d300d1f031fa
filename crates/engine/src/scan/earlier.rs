//! What an earlier scan spares this one: reading a file again, listing a folder again, and
//! guessing where to cut a bucket's keys.

use std::sync::Arc;
use std::time::Duration;

use chkscan_core::{Facts, Folder, Name, RecordKind, Trouble, layout, path};
use chkscan_storage::{KEYS_PER_LANDMARK, Known};

use super::reading::{Content, ListedFile, Names};

/// Writing to a file does not change its folder. One that had been still for this long is done.
const TIME_TO_SETTLE: Duration = Duration::from_secs(24 * 3600);

/// What to do with the stamps that prove a folder unchanged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stamps {
    Unused,
    /// They are taken for a later scan, and every folder is listed.
    Recorded,
    /// They are taken, and a folder that has the earlier scan's stamp is not listed again.
    Trusted,
}

/// What was read from this very file.
pub(super) fn content(earlier: &Facts, listed_file: &ListedFile) -> Option<Content> {
    let ListedFile { path, version } = listed_file;
    version.tag?;
    let (folder, name) = path::split(path);
    let first = earlier.checkpoints.partition_point(|it| it.folder[..] < *folder);
    let mut here = earlier.checkpoints[first..].iter().take_while(|it| it.folder == folder);
    if let Some(nth) = here.position(|it| it.version == *version && name == layout::METADATA) {
        let outline = earlier.checkpoints[first + nth].outline.clone();
        return Some(Content::Checkpoint(outline, Names::Earlier(first + nth)));
    }
    let first = earlier.records.partition_point(|it| it.path < *path);
    let mut here = earlier.records[first..].iter().take_while(|it| it.path == *path);
    let position = first + here.position(|it| it.version == *version)?;
    match &earlier.records[position].kind {
        RecordKind::Troubled(Trouble::Unreachable(_)) | RecordKind::InUse { .. } => None,
        kind => Some(Content::Record(kind.clone(), Names::Earlier(position))),
    }
}

/// Only a job's own data folders are worth it. Checkpoints do not appear in them, and the files
/// that stay open for long (merged files, ForSt's database) are in folders below.
pub(super) fn may_be_kept(folder: &[u8]) -> bool {
    layout::is_data_name(path::folder_name(folder))
}

/// The folder as it was, and what is left to list of it, if it still has the same stamp.
pub(super) fn folder<'a>(
    earlier: &'a Facts,
    path: &[u8],
    stamp: u64,
) -> Option<(&'a Folder, Known)> {
    let (folder, below) = earlier.tree.folders_under(path).split_first()?;
    if folder.path() != path || folder.stamp != Some(stamp) {
        return None;
    }
    // A file that was too short may have been mended in place.
    if earlier.checkpoints_under(path::parent(path)?).iter().any(|it| it.broken) {
        return None;
    }
    let children = below.iter().map(Folder::path).filter(|it| path::parent(it) == Some(path));
    let settled = earlier.started.minus(TIME_TO_SETTLE);
    // HDFS lists an open file as empty, and nothing is known of how others' files are written.
    let unsettled = folder.files().filter(|(_, file)| {
        file.modified >= settled || file.size == 0 || matches!(file.name, Name::Other(_))
    });
    let known = Known {
        subfolders: children.map(|child| path::folder_name(child).into()).collect(),
        unsettled: unsettled.map(|(_, file)| file.name.path_in(b"")).collect(),
    };
    Some((folder, known))
}

pub(super) fn landmarks(earlier: &Facts) -> Arc<[Vec<u8>]> {
    let has_keys = |root: &&Vec<u8>| !path::has_folders(root);
    let roots = earlier.coverage.roots().iter().filter(has_keys);
    let ids = roots.flat_map(|root| earlier.tree.folders_under(root)).flat_map(Folder::ids);
    let ids = ids.skip(KEYS_PER_LANDMARK - 1).step_by(KEYS_PER_LANDMARK);
    let mut paths: Vec<_> = ids.map(|id| earlier.tree.path_of(id)).collect();
    paths.sort_unstable();
    paths.into()
}
