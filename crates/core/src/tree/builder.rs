use std::sync::Arc;

use dashmap::DashMap;
use rayon::prelude::*;

use super::{File, Files, Folder, Tree};

/// Takes files from any thread, in any order.
#[derive(Default)]
pub struct TreeBuilder {
    folders: DashMap<Box<[u8]>, Draft, foldhash::fast::RandomState>,
}

#[derive(Default)]
struct Draft {
    listed: Files,
    /// From an earlier scan. What is listed now takes the place of its namesakes here.
    kept: Option<Arc<Files>>,
    stamp: Option<u64>,
}

impl TreeBuilder {
    /// Adds files to `folder`, which exists from now on even if there are none.
    pub fn add<'a>(&self, folder: &[u8], files: impl IntoIterator<Item = File<'a>>) {
        let batch = files.into_iter().collect();
        self.folders.entry(folder.into()).or_default().listed.append(batch);
    }

    /// Adds the files of another tree's folder, without copying them.
    pub fn keep(&self, earlier: &Folder) {
        self.folders.entry(earlier.path.clone()).or_default().kept = Some(earlier.files.clone());
    }

    /// Sets [`Folder::stamp`].
    pub fn stamp(&self, folder: &[u8], stamp: u64) {
        self.folders.entry(folder.into()).or_default().stamp = Some(stamp);
    }

    /// Takes the stamp back, for a folder that was not listed whole.
    pub fn unstamp(&self, folder: &[u8]) {
        self.folders.alter(folder, |_, draft| Draft { stamp: None, ..draft });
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
        let mut drafts = Vec::with_capacity(self.folders.len());
        drafts.extend(self.folders);
        drafts.par_sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        let folders = drafts.into_par_iter().map(|(path, draft)| Folder {
            path,
            stamp: draft.stamp,
            first_id: 0,
            files: draft.into_files(),
        });
        Tree::numbered(folders.collect())
    }
}

impl Draft {
    fn into_files(self) -> Arc<Files> {
        let Self { mut listed, kept, .. } = self;
        listed.sort();
        let Some(kept) = kept else { return Arc::new(listed) };
        let is_kept =
            |file: File<'_>| kept.position(&file.name).is_some_and(|at| kept.get(at) == file);
        if listed.iter().all(is_kept) {
            return kept;
        }
        let rest = kept.iter().filter(|file| listed.position(&file.name).is_none()).collect();
        listed.append(rest);
        listed.sort();
        Arc::new(listed)
    }
}
