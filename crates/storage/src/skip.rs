use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Folders that a listing leaves out, with all that is below them. Clones share what was met.
#[derive(Clone, Debug, Default)]
pub struct Skip(Arc<[(Vec<u8>, AtomicBool)]>);

impl Skip {
    pub fn new(mut folders: Vec<Vec<u8>>) -> Self {
        folders.sort_unstable();
        folders.dedup_by(|later, earlier| later.starts_with(earlier));
        Self(folders.into_iter().map(|folder| (folder, AtomicBool::new(false))).collect())
    }

    /// The skipped folder that `path` is or lies in, which counts as met from now on.
    pub fn around(&self, path: &[u8]) -> Option<&[u8]> {
        // They are sorted and not nested, so only the last one up to `path` can hold it.
        let (folder, met) =
            self.0[..self.0.partition_point(|(folder, _)| folder[..] <= *path)].last()?;
        path.starts_with(folder).then(|| {
            met.store(true, Relaxed);
            &folder[..]
        })
    }

    /// The folders that no listing has come across.
    pub fn unmet(&self) -> Vec<Vec<u8>> {
        self.0
            .iter()
            .filter(|(_, met)| !met.load(Relaxed))
            .map(|(folder, _)| folder.clone())
            .collect()
    }
}
