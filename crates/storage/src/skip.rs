use std::sync::Arc;

/// Folders that a listing leaves out, with all that is below them.
#[derive(Clone, Debug, Default)]
pub struct Skip(Arc<[Vec<u8>]>);

impl Skip {
    pub fn new(mut folders: Vec<Vec<u8>>) -> Self {
        folders.sort_unstable();
        folders.dedup_by(|later, earlier| later.starts_with(earlier));
        Self(folders.into())
    }

    /// The skipped folder that `path` is or lies in.
    pub(crate) fn around(&self, path: &[u8]) -> Option<&[u8]> {
        // They are sorted and not nested, so only the last one up to `path` can hold it.
        let candidate = self.0[..self.0.partition_point(|folder| folder[..] <= *path)].last()?;
        path.starts_with(candidate).then_some(candidate)
    }
}
