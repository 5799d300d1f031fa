//! Removes what holds no file: empty folders and unfinished uploads.

use chkscan_core::{DropRule, JobState, LeftoverKind, Scheme, Tally, Upload, layout, path};
use chkscan_storage::Doomed;
use foldhash::HashMap;
use roaring::RoaringBitmap;

use super::agreement::Agreement;
use super::operation::{Action, Operation};
use crate::error::Error;
use crate::trash::receipt::own_file;

impl Operation<'_> {
    /// `gone` are the files of the survey that this operation has removed.
    pub(super) fn remove_folders(
        &mut self,
        agreement: &Agreement<'_>,
        gone: &RoaringBitmap,
    ) -> Result<(), Error> {
        let (store, mut folders) = (self.store(), emptied_folders(agreement, gone));
        // A folder can go only after those in it, so each depth takes its own batches.
        let depth = |folder: &[u8]| path::ancestors(folder).count();
        folders.sort_by_cached_key(|folder| (std::cmp::Reverse(depth(folder)), *folder));
        folders.dedup();
        for level in folders.chunk_by(|a, b| depth(a) == depth(b)) {
            let level = Vec::from_iter(level.iter().map(|folder| own_file(folder)));
            self.run(Action::RemoveFolder, &level, |folders| store.remove_folders(folders))?;
        }
        Ok(())
    }

    /// No more than `room` bytes go.
    pub(super) fn abort_uploads(&mut self, uploads: &[Upload], mut room: u64) -> Result<(), Error> {
        let mut by_path: HashMap<&[u8], Vec<&Upload>> = HashMap::default();
        uploads.iter().for_each(|it| by_path.entry(&it.path).or_default().push(it));
        let size = |all: &[&Upload]| all.iter().fold(0, |sum, it| it.bytes.saturating_add(sum));
        let mut files = Vec::from_iter(
            by_path.iter().map(|(path, all)| Doomed { size: size(all), ..own_file(path) }),
        );
        files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        files.retain(|file| match room.checked_sub(file.size) {
            Some(left) => {
                room = left;
                true
            }
            None => {
                self.outcome.deferred += Tally::new(1, file.size, 1);
                false
            }
        });
        let store = self.store();
        let abort = |file: &Doomed| {
            let mut results = by_path[&file.path[..]].iter().map(|it| store.abort_upload(it));
            results.try_fold(chkscan_storage::Removed::Absent, |_, result| result)
        };
        self.run(Action::AbortUpload, &files, |files| files.iter().map(abort).collect()).map(drop)
    }
}

/// The folders that were empty already, and those that the plan has emptied: an HA folder, a `chk-N`,
/// and all of an idle job that has nothing left.
fn emptied_folders<'a>(agreement: &Agreement<'a>, gone: &RoaringBitmap) -> Vec<&'a [u8]> {
    let judgement = agreement.choice.judgement();
    let (tree, coverage) = (&judgement.facts.tree, &judgement.facts.coverage);
    let is_idle = |folder: &&[u8]| {
        judgement.job_around(folder).is_none_or(|id| judgement.jobs()[id].state() == JobState::Idle)
    };
    let is_empty = |folder: &&[u8]| {
        let mut files = tree.folders_under(folder).iter().flat_map(|it| it.files());
        coverage.includes_all_of(folder)
            && files.all(|(id, file)| gone.contains(id) || file.is_folder_marker())
    };
    let (choice, jobs) = (&agreement.choice, agreement.plan.jobs.iter().map(String::as_bytes));
    let mut tops = Vec::from_iter(jobs.chain(agreement.plan.dropped()).filter(is_idle));
    tops.extend(choice.empty_folders.iter().map(|it| it.1));
    let need_not_be_idle = |it: &&chkscan_core::Dropped<'_>| {
        it.rule == DropRule::Forgotten || judgement.jobs()[it.job].is_savepoint
    };
    tops.extend(
        choice
            .drops
            .checkpoints
            .iter()
            .filter(need_not_be_idle)
            .map(|it| &it.checkpoint.folder[..]),
    );
    tops.extend(
        choice
            .drops
            .leftovers
            .iter()
            .filter(|it| it.kind == LeftoverKind::HaFolder)
            .map(|it| it.folder),
    );
    tops.retain(is_empty);
    let folders = tops.iter().flat_map(|folder| tree.folders_under(folder));
    // A bucket has no folders, only markers for some. Azure can have both.
    let exists = |it: &&chkscan_core::Folder| {
        path::has_folders(it.path())
            || Scheme::Azure.holds(it.path())
            || it.files().any(|(_, file)| file.is_folder_marker())
    };
    let mut folders = Vec::from_iter(folders.filter(exists).map(|it| it.path()));
    // Azure's listing shows no directory that holds only directories.
    folders.extend(tops.iter().filter(|it| Scheme::Azure.holds(it)));
    folders.retain(|folder| {
        coverage.root_of(folder) != Some(folder)
            && !folder.ends_with(layout::TRASH.as_bytes())
            && !judgement.policy.protects(folder)
    });
    folders
}
