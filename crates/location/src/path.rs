//! Paths as bytes, in their full spelling. A folder's path ends in `/`, so that `starts_with`
//! means "lies in". Nothing is normalized: an object key may hold `//` or `..`.

use std::borrow::Cow;

use crate::Scheme;

/// The folder, and the final name in it.
pub fn split(path: &[u8]) -> (&[u8], &[u8]) {
    path.split_at(memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1))
}

/// The folder above `folder` and its name there, or `None` for `/` and `s3://bucket/`.
fn split_folder(folder: &[u8]) -> Option<(&[u8], &[u8])> {
    let (parent, name) = split(folder.strip_suffix(b"/")?);
    let is_scheme = || parent.strip_suffix(b"://").is_some_and(|scheme| !scheme.contains(&b'/'));
    (!parent.is_empty() && !is_scheme()).then_some((parent, name))
}

/// `None` at the top of a store.
pub fn parent(folder: &[u8]) -> Option<&[u8]> {
    split_folder(folder).map(|(parent, _)| parent)
}

/// A folder's own name; empty at the top.
pub fn folder_name(folder: &[u8]) -> &[u8] {
    split_folder(folder).map_or(&[], |(_, name)| name)
}

/// `folder` and each folder above it, nearest first.
pub fn ancestors(folder: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::successors(Some(folder), |folder| parent(folder))
}

/// The outermost folder of a path: `/`, or such as `s3://bucket/`.
pub fn top(path: &[u8]) -> &[u8] {
    let slashes = if path.starts_with(b"/") { 0 } else { 2 };
    &path[..memchr::memchr_iter(b'/', path).nth(slashes).map_or(path.len(), |slash| slash + 1)]
}

/// The bucket, the container with its account, or the NameNode. Empty for a local path.
pub fn authority(path: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(top(path).split(|&byte| byte == b'/').nth(2).unwrap_or_default())
}

/// Whether a folder can exist with nothing in it on the store of `path`. A bucket has only keys.
pub fn has_folders(path: &[u8]) -> bool {
    matches!(Scheme::of(path), Some(Scheme::Local | Scheme::Hdfs))
}

/// With a final `/`.
pub fn into_folder(mut path: Vec<u8>) -> Vec<u8> {
    if !path.ends_with(b"/") {
        path.push(b'/');
    }
    path
}

/// Whether `path` lies in `folder`, or is the file of that name.
pub fn is_in_or_is(path: &[u8], folder: &[u8]) -> bool {
    path.starts_with(folder) || folder.strip_suffix(b"/") == Some(path)
}

/// The path for people to read: as text, and without a folder's final `/`.
pub fn display(path: &[u8]) -> Cow<'_, str> {
    let trimmed = path.strip_suffix(b"/").filter(|trimmed| !trimmed.is_empty());
    String::from_utf8_lossy(trimmed.unwrap_or(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn all(folder: &str) -> Vec<&str> {
        ancestors(folder.as_bytes()).map(|path| str::from_utf8(path).unwrap()).collect()
    }

    #[test]
    fn ancestors_end_at_the_top_of_the_store() {
        assert_eq!(all("/a/b/"), ["/a/b/", "/a/", "/"]);
        assert_eq!(all("s3://b/a/"), ["s3://b/a/", "s3://b/"]);
    }

    #[test]
    fn empty_segments_are_folders_too() {
        assert_eq!(all("s3://b/x://y/"), ["s3://b/x://y/", "s3://b/x://", "s3://b/x:/", "s3://b/"]);
    }
}
